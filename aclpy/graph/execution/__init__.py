"""Running a graph: its memory plan, its schedule of launches, and the two back ends."""
