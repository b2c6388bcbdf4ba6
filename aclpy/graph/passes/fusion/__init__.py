"""Passes that merge several layers into one."""
