"""A type checker sees the signatures that the front doors derive."""

import re
import subprocess
import sys
from pathlib import Path

from tests.support import ROOT

PROGRAM = Path(__file__).with_name("typed_program.py")


def test_mypy_rejects_the_wrong_calls_and_no_others():
    lines = enumerate(PROGRAM.read_text().splitlines(), 1)
    marked = {(str(number), line.partition("  # ")[2]) for number, line in lines if "  # " in line}
    report = subprocess.run([sys.executable, "-m", "mypy", PROGRAM], cwd=ROOT, stdout=subprocess.PIPE, text=True).stdout
    print(report)
    assert marked
    assert set(re.findall(rf"{PROGRAM.name}:(\d+): error: .*\[([a-z-]+)\]$", report, re.MULTILINE)) == marked
