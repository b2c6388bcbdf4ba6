"""The driver interface. `Driver` believes what OpenCL reports; a subclass holds one driver's quirks."""

from __future__ import annotations

import os
import platform
import re
import warnings
from dataclasses import dataclass, replace
from typing import Literal

import pyopencl as cl

from aclpy.core.plan import GpuFamily, Target
from aclpy.errors import PlanError
from aclpy.runtime.compilation import binaries
from aclpy.runtime.compilation.programs import Program
from aclpy.runtime.compilation.sources import needs_newer_language

Kind = Literal["gpu", "cpu", "simulator", "other"]

_OPTIONS = "-w"
_GPU_FAMILIES: dict[GpuFamily, str] = {
    "mali": "mali|immortalis",
    "adreno": "adreno|qualcomm",
    "powervr": "powervr|imagination",
    "nvidia": "nvidia",
    "amd": "amd|advanced micro",
    "intel": "intel",
    "apple": "apple",
}
"""What the device's or its vendor's name holds. The platform's says nothing under rusticl."""
_AMD_WITH_DOT4 = r"gfx(90[68a]|9[45]\d|101[12]|103\d|1[1-9]\d\d)\b"


@dataclass(frozen=True)
class Driver:
    """One device, as its driver presents it."""

    handle: cl.Device

    workers_are_threads = False
    """Work-groups run on the host's threads, so they may wait for each other."""

    def version(self) -> str:
        handle = self.handle
        return " ".join(f"{handle.driver_version}; {handle.version}; {handle.platform.version}".split())

    def kind(self) -> Kind:
        if self.handle.type & cl.device_type.GPU:
            return "gpu"
        return "cpu" if self.handle.type & cl.device_type.CPU else "other"

    def shares_host_memory(self) -> bool:
        try:
            return self.kind() == "cpu" or bool(self.handle.host_unified_memory)
        except cl.Error:  # The query is deprecated since OpenCL 2.0.
            return False

    def target(self) -> Target:
        handle, kind, lanes = self.handle, self.kind(), self._float_lanes()
        vector_width = 16 if lanes >= 16 else 8 if lanes >= 8 else 4
        is_arm64 = platform.machine().lower() in ("aarch64", "arm64")
        names = f"{handle.name} {handle.vendor}".casefold() if kind == "gpu" else ""
        gpu_family = next((family for family, pattern in _GPU_FAMILIES.items() if re.search(pattern, names)), None)
        has_local_memory = kind == "gpu" and handle.local_mem_type == cl.device_local_mem_type.LOCAL
        extensions = set(handle.extensions.split())
        streams = 8 if "intel" in handle.name.casefold() else 2 if vector_width == 8 else 1
        return Target(
            family="cpu" if kind == "cpu" else "gpu",
            compute_units=max(handle.max_compute_units, 1),
            vector_width=vector_width,
            vector_registers=32 if kind == "cpu" and (vector_width == 16 or is_arm64) else 16,
            cache_bytes=handle.global_mem_cache_size or Target.cache_bytes,
            max_group_size=min(handle.max_work_group_size, handle.max_work_item_sizes[0]),
            local_bytes=handle.local_mem_size,
            has_fast_local_memory=has_local_memory and gpu_family not in ("mali", "adreno", "powervr"),
            gpu_family=gpu_family,
            has_half="cl_khr_fp16" in extensions,
            has_int8_dot=bool(extensions & {"cl_khr_integer_dot_product", "cl_arm_integer_dot_product_int8"}),
            has_subgroups=bool(extensions & {"cl_khr_subgroup_shuffle", "cl_intel_subgroups"}),
            has_images=bool(handle.image_support),
            max_image_size=min(handle.image2d_max_width, handle.image2d_max_height),
            has_int64=handle.profile == "FULL_PROFILE" or "cles_khr_int64" in extensions,
            has_double="cl_khr_fp64" in extensions,
            read_streams=streams if kind == "cpu" else 1,
        )

    def fault(self) -> str | None:
        """Why the device cannot run kernels, and the remedy."""
        return None

    def missing_link_tools(self) -> list[str] | None:
        """What it needs from the system to link a kernel, and lacks. None if it needs no linker."""
        return None

    def needs_repair(self) -> bool:
        return False

    def repair(self) -> None:
        """Patches the loaded driver if it needs that, or raises `DeviceError`."""

    def build(self, context: cl.Context, text: str, kernel: str) -> Program:
        """A program that has `kernel`. Raises `PlanError` with the compiler's log."""
        return Program(context, self, text, is_cached=self.kind() != "simulator")

    def cache_key(self, text: str) -> str:
        options = f"{self._options(text)} {os.environ.get('PYOPENCL_BUILD_OPTIONS', '')}"  # pyopencl adds these.
        return binaries.key_of(text, options.strip(), self.handle.name.strip(), self.version())

    def compile(self, context: cl.Context, code: str | bytes, option: str = "") -> cl.Program:
        """From source text or a binary."""
        program = cl.Program(context, code) if isinstance(code, str) else cl.Program(context, [self.handle], [code])
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", cl.CompilerWarning)  # Some drivers log every build.
            warnings.filterwarnings("ignore", "Pre-build attribute access defeats compiler caching")
            program.get_info(cl.program_info.NUM_DEVICES)  # That is the aim: pyopencl's cache has no bound.
            try:
                program.build([self._options(code), option], [self.handle])
            except cl.Error as error:
                raise PlanError(str(error)) from error
        return program

    def _options(self, code: str | bytes) -> str:
        language = self._newest_language() if isinstance(code, str) and needs_newer_language(code) else "CL1.2"
        return f"-cl-std={language} {_OPTIONS}"

    def _newest_language(self) -> str:
        major = self.handle.version.removeprefix("OpenCL ")[:1]
        return {"1": "CL1.2", "2": "CL2.0"}.get(major, "CL3.0")

    def _float_lanes(self) -> int:
        return self.handle.native_vector_width_float


class Nvidia(Driver):
    """NVIDIA's own driver. It lists no extension for what it takes as inline PTX."""

    def target(self) -> Target:
        capability = self.handle.compute_capability_major_nv, self.handle.compute_capability_minor_nv
        return replace(
            super().target(),
            has_half=capability >= (5, 3) and capability != (6, 1),  # There it runs at a 64th of the rate.
            has_int8_dot=capability >= (6, 1),
            has_mma=capability >= (8, 0),
            has_subgroups=capability >= (3, 0),
        )

    def _newest_language(self) -> str:
        return "CL1.2"


class Amd(Driver):
    """AMD's own driver. Its LLVM compiler, the "LC" in its version, has built-ins that no extension names."""

    def target(self) -> Target:
        if "LC" not in self.handle.driver_version:
            return super().target()
        return replace(
            super().target(), has_int8_dot=bool(re.match(_AMD_WITH_DOT4, self.handle.name)), has_subgroups=True
        )


class Llvmpipe(Driver):
    """Mesa's CPU device. Unlike Mesa's GPUs it keeps large functions out of line, and crashes on some."""

    def build(self, context: cl.Context, text: str, kernel: str) -> Program:
        return super().build(context, f"#define inline inline __attribute__((always_inline))\n{text}", kernel)


class Oclgrind(Driver):
    """It claims to be both a CPU and a GPU, and computes wrongly on `half`."""

    def kind(self) -> Kind:
        return "simulator"

    def target(self) -> Target:
        return replace(super().target(), has_half=False)


_BY_PLATFORM = {"NVIDIA CUDA": Nvidia, "AMD Accelerated Parallel Processing": Amd, "Oclgrind": Oclgrind}


def driver_of(handle: cl.Device) -> Driver:
    """For any device but PoCL's CPU."""
    if handle.name.startswith("llvmpipe"):
        return Llvmpipe(handle)
    return _BY_PLATFORM.get(handle.platform.name.strip(), Driver)(handle)
