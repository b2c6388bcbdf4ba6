"""Plans for normalization."""
