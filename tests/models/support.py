"""What the tests of both formats share."""

import aclpy as acl


def on_reference(source):
    """The model in NumPy, which needs no kernel built."""
    return acl.load(source, backends=("reference",))
