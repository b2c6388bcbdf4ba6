"""The operators, in one folder for each family: shape rules, NumPy references, plans and cases.

They need no device. Images are rank-4 tensors in NumPy's order, and pairs are (y, x). A plan follows from the work and
from the `Target`, never from a particular shape.
"""
