"""`python -m aclpy`."""

import sys

from aclpy.cli import main

sys.exit(main())
