"""What the benchmarks' commands share: the types of their options, and how they end."""

from __future__ import annotations

import argparse
import re
import sys
from collections.abc import Callable, Collection, Sequence
from typing import NoReturn

from aclpy.errors import AclError


def run(main: Callable[[Sequence[str]], int | None]) -> NoReturn:
    """Exits with the status that `main` returns, or with the message of aclpy's error."""
    try:
        sys.exit(main(sys.argv[1:]))
    except AclError as error:
        sys.exit(str(error))


def list_of(choices: Collection[str]) -> Callable[[str], list[str]]:
    def parse_list(text: str) -> list[str]:
        wanted = set(text.lower().split(","))
        if not wanted <= {choice.lower() for choice in choices}:
            raise argparse.ArgumentTypeError(f"{text!r} must be a comma-separated list of {', '.join(choices)}")
        return [choice for choice in choices if choice.lower() in wanted]

    return parse_list


def pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(f"{text!r} is no regular expression: {error}") from None
