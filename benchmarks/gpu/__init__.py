"""The stages of ci/gpu.sh that need more than aclpy: trained models, and PyTorch as a peer."""
