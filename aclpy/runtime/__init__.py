"""Runs plans on OpenCL devices. It knows no operator, and alone imports pyopencl."""
