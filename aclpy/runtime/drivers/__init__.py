"""What aclpy knows about particular OpenCL drivers."""
