"""Measuring: a plan's output and time, the tuner and its file, and a device's roofline."""
