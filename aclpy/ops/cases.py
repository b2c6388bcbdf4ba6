"""The cases on which every plan is checked, by the tests and by `aclpy selftest`: each family's `cases.CASES`.

Sizes differ on every axis, since equal ones hide swapped axes. Most are primes, which leave every
tile a ragged edge; the multiples of 4, 8 and 16 reach wide vectors. Types and layouts are spread
over the cases and not multiplied with them, since each new set of defines costs a build.
"""

import importlib
import pkgutil

from aclpy import ops
from aclpy.ops.case import Case

_FOLDERS = tuple(found.name for found in pkgutil.iter_modules(ops.__path__) if found.ispkg and found.name != "common")
CASES: tuple[Case, ...] = tuple(
    case for family in _FOLDERS for case in importlib.import_module(f"aclpy.ops.{family}.cases").CASES
)
