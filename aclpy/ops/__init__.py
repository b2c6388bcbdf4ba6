"""The operators, each defined once: its shape rule, its NumPy reference and its plans.

They need no device. Images are rank-4 tensors in NumPy's order, and pairs are (y, x).
"""
