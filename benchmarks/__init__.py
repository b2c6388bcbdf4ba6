"""aclpy against the fastest native libraries. Run `python -m benchmarks --help` from the checkout."""
