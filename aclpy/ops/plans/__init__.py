"""Which kernels run an operator, with what tiles and on what grid.

Every choice follows from the work and from the `Target`, never from a particular shape.
"""
