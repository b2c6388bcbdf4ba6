"""Compiles programs for an NVIDIA, AMD or Intel GPU that is not at hand, and prints registers, spills and the hot loop.

Usage: python -m tools.offline sm_90|gfx1030|gfx1100|tgllp|dg2 FILE.cl...
It needs the variables that `tools/gpu-compilers.sh FOLDER offline` prints.
"""

from __future__ import annotations

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from tools.listings import hot_loop, keep, number

_FRONT_END = ("-x", "cl", "-cl-std=CL1.2", "-O3", "-w", "-S")


class Syntax(NamedTuple):
    """Patterns for the lines of a listing."""

    instruction: str
    branch: str
    float_product: str
    integer_product: str


_NVIDIA = Syntax(r"/\*\w{4,}\*/ +(?!NOP)", "BRA", r"FFMA|HFMA2(?!.*RZ, RZ)|[HI]MMA|IDP", "IMAD R")
_AMD = Syntax(
    r"\t(v|s|ds|global|buffer|scratch|flat)_(?!delay|waitcnt|clause)",
    "s_c?branch",
    "v_(pk_|dual_)?fma|v_dot|v_wmma",
    "v_mad_[iu]|v_mul_(lo|i32|u32)",
)
_INTEL = Syntax(r"(\(.*?\))? +(?!sync)[a-z]", "goto|jmpi|while", " mad .*:h?f | dp4a| dpas", " (mul|mad) .*:u?[dw] ")


def call(tool: str, *arguments: object, folder: str, **variables: str) -> str:
    """What the program that the variable `tool` names prints."""
    command = [os.environ[tool], *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, text=True, capture_output=True, env=os.environ | variables)
    if done.returncode:
        sys.exit(f"{' '.join(command)}\n{done.stdout}{done.stderr}")
    return done.stdout + done.stderr


def nvidia(gpu: str, file: Path, folder: str) -> tuple[str, str, Syntax]:
    inner = "-target-feature", "+ptx80", "-mlink-builtin-bitcode", f"{os.environ['LIBCLC']}/nvptx64--nvidiacl.bc"
    machine = "-target", "nvptx64-nvidia-nvcl", f"-march={gpu}", *(word for each in inner for word in ("-Xclang", each))
    call("CLANG", *_FRONT_END, *machine, file, "-o", "k.ptx", folder=folder)
    log = call("PTXAS", "-v", "-arch", gpu, "k.ptx", "-o", "k.cubin", folder=folder)
    facts = (number(pattern, log) for pattern in (r"Used (\d+) reg", r"(\d+) bytes stack", r"(\d+) bytes smem"))
    return "registers {} stack {} local {}".format(*facts), call("NVDISASM", "-c", "k.cubin", folder=folder), _NVIDIA


def amd(gpu: str, file: Path, folder: str) -> tuple[str, str, Syntax]:
    machine = "-target", "amdgcn-amd-amdhsa", f"-mcpu={gpu}", f"--rocm-device-lib-path={os.environ['ROCM_BITCODE']}"
    listing = call("CLANG", *_FRONT_END, *machine, file, "-o", "-", folder=folder)
    facts = (number(rf"; {name}: (\d+)", listing) for name in ("NumVgprs", "ScratchSize", "LDSByteSize", "Occupancy"))
    return "registers {} scratch {} local {} waves {}".format(*facts), listing, _AMD


def intel(gpu: str, file: Path, folder: str) -> tuple[str, str, Syntax]:
    dumps = {"IGC_ShaderDumpEnable": "1", "IGC_DumpToCurrentDir": "1"}
    call("OCLOC", "compile", "-file", file, "-device", gpu, "-options", "-cl-std=CL1.2 -w", folder=folder, **dumps)
    last = max(Path(folder).glob("*simd*.asm"), key=lambda path: path.stat().st_mtime)  # It retries after a spill.
    listing = last.read_text("utf-8")
    sizes = (number(rf"{name} size (\d+)", listing) for name in ("spill", "private memory"))
    return "simd {} spill {} private {}".format(number(r"simd(\d+)", last.name), *sizes), listing, _INTEL


def share_of_products(listing: str, syntax: Syntax, is_integer: bool) -> str:
    code, labels, loops = [], {}, []
    for line in listing.splitlines():
        if label := re.match(r"([.\w]+):", line):
            labels[label[1]] = len(code)
        elif re.match(rf"\s*{syntax.instruction}", line):
            code.append(line)
            targets = re.findall(r"[.\w]+", line) if re.search(syntax.branch, line) else []
            loops += [code[labels[target] :] for target in targets if target in labels]
    return hot_loop(code, loops, syntax.integer_product if is_integer else syntax.float_product)


if __name__ == "__main__":
    gpu = sys.argv[1]
    compiler = nvidia if gpu.startswith("sm_") else amd if gpu.startswith("gfx") else intel
    for file in map(Path, sys.argv[2:]):
        with tempfile.TemporaryDirectory() as folder:
            facts, listing, syntax = compiler(gpu, file.resolve(), folder)
        keep(gpu, file, listing)
        is_integer = bool(re.search(r"define QUANTIZED 1.*void convolution_", file.read_text("utf-8"), re.DOTALL))
        print(f"{file.stem:56}{facts:50}{share_of_products(listing, syntax, is_integer)}", flush=True)
