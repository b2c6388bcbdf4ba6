"""Device memory: buffers, the pools that models share, and pyopencl's arrays."""
