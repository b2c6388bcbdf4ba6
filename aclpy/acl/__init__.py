"""The mirror of ACL's API: its names, argument order, weight order and index rule."""
