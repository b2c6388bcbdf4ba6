"""Networks: a graph of operators, the passes that simplify it, and the back ends that run it."""
