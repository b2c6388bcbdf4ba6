"""Builds programs with Mesa's compiler for Mali, Adreno or Apple, and prints registers, spills and the hot loop.

Usage: mali-python -m tools.mesa FILE.cl...    or    on-adreno|on-apple python -m tools.mesa FILE.cl...
Nothing is run. Mesa makes two variants of each kernel; equal lines are printed once.
"""

from __future__ import annotations

import ctypes
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pyopencl as cl

from tools.listings import hot_loop, keep, number


def driver_output(context: cl.Context, text: str) -> str:
    """The drivers print to both standard streams, from C."""
    with tempfile.TemporaryFile("w+") as log:
        saved = {stream: os.dup(stream) for stream in (1, 2)}
        for stream in saved:
            os.dup2(log.fileno(), stream)
        try:
            cl.Program(context, text).build("-cl-std=CL1.2 -w").all_kernels()
            ctypes.CDLL(None).fflush(None)
        finally:
            for stream, copy in saved.items():
                os.dup2(copy, stream)
                os.close(copy)
        log.seek(0)
        return log.read()


def mali(log: str) -> Iterator[tuple[str, str]]:
    for listing, summary in re.findall(r"(.*?)MESA_SHADER_KERNEL shader: ([^\n]*)", log, re.DOTALL):
        code = re.findall(r"^   [A-Z].*", listing.rsplit("\n}", 1)[-1], re.MULTILINE)
        jumps = ((end, number(r"BRANCH.*offset:-(\d+)", line)) for end, line in enumerate(code, 1))
        loops = [code[max(0, end - length) : end] for end, length in jumps if length]
        facts = ", ".join(re.findall(r"\S+ (?:registers|spills:fills|instrs|threads)", summary))
        yield facts, hot_loop(code, loops, r"FMA\.", "thread_local")


def adreno(log: str) -> Iterator[tuple[str, str]]:
    for part in log.replace("MESA: info: ", "").split("max_waves")[:-1]:
        code, labels, loops = [], {}, []
        for line in part.split("Native code")[-1].splitlines()[1:]:
            if line.endswith(":"):
                labels[line[:-1]] = len(code)
            elif line and not re.search(r"^[;@]|nop$", line):
                code += [line] * (1 + number(r"\(rpt(\d)", line))
                if (target := re.search(r"#(l\d+)", line)) and target[1] in labels:
                    loops.append(code[labels[target[1]] :])
        scratch, registers = number(r"scratch: (\d+)", part), 4 * number(r"(\d+) full", part)
        facts = f"{registers} registers, {scratch} scratch, {part.split()[-1]} waves"
        yield facts, hot_loop(code, loops, r"\bmad\.f", r"\b(ldp|stp)\.")


def apple(log: str) -> Iterator[tuple[str, str]]:
    for summary in re.findall(r"CS shader: (.*)", log):
        yield ", ".join(re.findall(r"\S+ (?:gprs|scratch|spills:fills|instrs)", summary)), ""


if __name__ == "__main__":
    device = cl.get_platforms()[0].get_devices()[0]
    context = cl.Context([device])
    read = mali if "Mali" in device.name else apple if "Apple" in device.name else adreno
    print(device.name, flush=True)
    for file in map(Path, sys.argv[1:]):
        output = driver_output(context, file.read_text("utf-8"))
        keep(read.__name__, file, output)
        for facts, loop in dict.fromkeys(read(output)) or [("no statistics were printed", "")]:
            print(f"{file.stem:56}{facts:60}{loop}".rstrip(), flush=True)
