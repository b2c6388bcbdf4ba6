"""What the families share, and the host's side of kernels/common."""
