"""Operators whose positions come from a tensor."""
