"""Every kernel compiles without warnings for machines that are not at hand."""

import functools
import subprocess
from dataclasses import replace

import pytest

from aclpy.core.plan import Effort
from aclpy.ops.cases import CASES
from aclpy.runtime.compilation.sources import needs_newer_language, program_text
from aclpy.runtime.compilation.twins import FEATURES
from aclpy.runtime.megakernel.launch import fits_a_megakernel
from aclpy.runtime.megakernel.source import Task, megakernel_text
from aclpy.runtime.tuning import roofline
from tests.portability.selection import ROOMY, sample, selected_plans, some_of
from tests.support import KERNEL_FILES, scaled

# clang 14 declares vload_half only where cl_khr_fp16 is on offer.
CLANG = "clang -x cl -Xclang -finclude-default-header -Xclang -cl-ext=+cl_khr_fp16 -O2 -Wall -Werror"
GPU_FLAGS = {
    "nvptx64": "-target nvptx64-nvidia-nvcl -march=sm_80 -Xclang -target-feature -Xclang +ptx70 -S",
    "amdgcn": "-target amdgcn-amd-amdhsa -mcpu=gfx1030 -nogpulib -c",
    "spir64": "-target spir64 -D__SPIRV64__ -emit-llvm -c",  # As Mesa, for which kernels have forms of their own.
}
CPU_FLAGS = {
    "aarch64": "-target aarch64-linux-gnu -emit-llvm -S",
    "skylake-avx512": "-target x86_64-linux-gnu -march=skylake-avx512 -c",
}
VECTOR_WIDTHS = {"aarch64": 4, "skylake-avx512": 16}
# PoCL renames built-ins by macros. These can be called as usual, but no width can be pasted to what they expand to.
RENAMES = "".join(f"#define {stem} ({stem})\n" for stem in ("vload", "vstore", "vload_half", "vstore_half"))


def compile_errors(text, machine):
    output, errors = run_clang(command_for(text, machine), text.encode())
    if machine == "aarch64" and not errors:
        # Its back end lacks the kernels' calling convention, which PoCL too takes off first.
        _, errors = run_clang("clang -x ir -target aarch64-linux-gnu -Werror -c", output.replace(b"spir_kernel", b""))
    return errors


def front_end_errors(text, machine):
    return run_clang(f"{command_for(text, machine)} -fsyntax-only -Wno-unused-command-line-argument", text.encode())[1]


def command_for(text, machine):
    language = "CL2.0" if machine != "nvptx64" and needs_newer_language(text) else "CL1.2"
    return f"{CLANG} -cl-std={language} {(GPU_FLAGS | CPU_FLAGS)[machine]}"


def run_clang(command, source):
    done = subprocess.run([*command.split(), "-o", "-", "-"], input=source, capture_output=True)
    return done.stdout, done.stderr.decode() or (f"clang exited with {done.returncode}" if done.returncode else "")


@functools.cache
def programs(machine):
    """The text of each program, with its file and with a case and a plan that need it."""
    is_cpu = machine in CPU_FLAGS
    target = replace(ROOMY, vector_width=VECTOR_WIDTHS[machine], vector_registers=32) if is_cpu else ROOMY
    measuring = roofline.launches(replace(target, family="cpu") if is_cpu else target)
    wanted = [(each.file, each.defines, "the roofline") for each in measuring]
    checks = [feature for feature in FEATURES if feature.file in KERNEL_FILES and not is_cpu]
    wanted += [(check.file, {check.define: is_native}, "the twins") for check in checks for is_native in (1, 0)]
    wanted += [
        (launch.file, launch.defines, f"{case.name} {plan.name}")
        for case in CASES
        for plan in (*sample(target)[case.name], *some_of(selected_plans(case, target), case))
        for launch in plan.launches
        if not (is_cpu and plan.name.startswith("gpu."))
    ]
    return {program_text(file, defines): (file, origin) for file, defines, origin in wanted}


def files_and_machines():
    return [(file, machine) for machine in GPU_FLAGS | CPU_FLAGS for file in sorted(files_built_for(machine))]


def files_built_for(machine):
    return {file for file, _ in programs(machine).values()}


@pytest.mark.parametrize(("file", "machine"), files_and_machines())
def test_kernels_compile_without_warnings(file, machine):
    """A few programs, spread over the file's, go on to machine code, and the others through the front end.

    The GPUs share theirs out, since no kernel tells one from another before its machine code is made.
    """
    texts = {text: origin for text, (its_file, origin) in programs(machine).items() if its_file == file}
    step = -(-len(texts) // scaled(3))
    takers = list(GPU_FLAGS) if machine in GPU_FLAGS else [machine]
    for number, (text, origin) in enumerate(texts.items()):
        if number % step == 0 or takers[number % len(takers)] == machine:
            errors = (front_end_errors if number % step else compile_errors)(RENAMES + text, machine)
            assert not errors, f"{origin}\n{errors}"


@pytest.mark.parametrize("machine", ["aarch64", "spir64"])
@pytest.mark.parametrize("lanes", [1, 4])
def test_built_ins_are_found_where_macros_rename_them(machine, lanes):
    header = program_text(
        "common/element.h", {"ELEMENT": "ushort", "HALF": 1, "QUANTIZED": 0, "SERIAL": 1, "VEC": lanes}
    )
    kernel = "KERNEL void twice(__global element *p) { STORE(ELEMENT, p, narrow(2 * widen(LOAD(ELEMENT, p)))); }"
    assert not front_end_errors(RENAMES + header + kernel, machine)


def test_nvidias_own_compiler_meets_no_built_in_on_halves():
    defines = {"ELEMENT": "ushort", "HALF": 1, "QUANTIZED": 0, "SERIAL": 0, "VEC": 4}
    lacking = "#undef as_half\n#pragma GCC poison as_half convert_half convert_half_rte\n"
    assert "poisoned" in front_end_errors(lacking + program_text("common/element.h", defines), "nvptx64")
    own = program_text("common/element.h", {**defines, "__NV_CL_C_VERSION": 120})
    assert not front_end_errors(lacking + own, "nvptx64")


@pytest.mark.parametrize("machine", CPU_FLAGS)
def test_groups_of_several_work_items_meet_no_inline_assembly(machine):
    """PoCL 6 aborts on it."""
    launches = (each for case in CASES for plan in selected_plans(case, ROOMY) for each in plan.launches)
    kinds = {
        (each.file, *map(each.defines.get, ("SERIAL", "HALF", "VEC"))): each for each in launches if each.group > 1
    }
    target = CPU_FLAGS[machine].removesuffix(" -emit-llvm -S").removesuffix(" -c")
    for launch in kinds.values():
        text = program_text(launch.file, launch.defines)
        output, errors = run_clang(f"clang -x cl -cl-no-stdinc -E {target}", text.encode())
        assert not errors
        assert b"__asm__" not in output, launch.file


@pytest.mark.parametrize("machine", GPU_FLAGS)
def test_every_file_is_compiled(machine):
    assert files_built_for(machine) == set(KERNEL_FILES) - {"runtime/megakernel.cl"}


@pytest.mark.parametrize("machine", CPU_FLAGS)
def test_every_cpu_kernel_can_join_a_megakernel(machine):
    """Side by side, they would clash in any name that the megakernel's text fails to keep apart."""
    target = replace(ROOMY, family="cpu", vector_width=VECTOR_WIDTHS[machine], vector_registers=32)
    plans = (plan for case in CASES for plan in case.operator.plans(case.inputs, target) if plan.effort is Effort.RAPID)
    tasks = list(
        dict.fromkeys(Task.of(launch) for plan in plans for launch in plan.launches if fits_a_megakernel(launch))
    )
    text = megakernel_text([*tasks, *{task.file: task for task in tasks}.values()])
    assert not front_end_errors(text, machine)
    assert not compile_errors(megakernel_text(tasks[:2]), machine)


@pytest.mark.parametrize("machine", GPU_FLAGS | CPU_FLAGS)
@pytest.mark.parametrize("errors", [compile_errors, front_end_errors])
def test_a_planted_warning_fails(machine, errors):
    assert "unused variable" in errors("__kernel void planted(void) { int idle; }", machine)
