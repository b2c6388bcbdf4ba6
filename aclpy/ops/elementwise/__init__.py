"""Formulas of elements, and casts."""
