"""How the benchmarks' commands end."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from typing import NoReturn

from aclpy.errors import AclError


def run(main: Callable[[Sequence[str]], int | None]) -> NoReturn:
    """Exits with the status that `main` returns, or with the message of aclpy's error."""
    try:
        sys.exit(main(sys.argv[1:]))
    except AclError as error:
        sys.exit(str(error))
