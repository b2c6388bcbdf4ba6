"""Arm Compute Library's CL functions in Python, on any OpenCL device."""
from aclpy.errors import AclWarning as AclWarning
