"""Plans for reductions."""
