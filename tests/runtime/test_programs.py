"""Building programs, and their cache on disk. These pass on every driver."""

import os
from dataclasses import replace

import numpy as np
import pyopencl as cl
import pytest

from aclpy.errors import PlanError
from aclpy.runtime import folders
from aclpy.runtime.compilation import binaries, programs
from aclpy.runtime.context import Context
from aclpy.runtime.drivers import pocl_header
from aclpy.runtime.selection import choose_device


def test_the_cache_folder_is_the_named_one_or_the_users_or_a_private_one(cache, monkeypatch, tmp_path):
    assert folders.cache_folder() == cache
    monkeypatch.delenv("ACLPY_CACHE_DIR")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert folders.cache_folder() == tmp_path / "aclpy"
    monkeypatch.setenv("XDG_CACHE_HOME", "relative")
    assert folders.cache_folder() == folders.temporary_folder()
    assert folders.temporary_folder().stat().st_mode & 0o777 == 0o700


def test_a_damaged_or_misplaced_entry_is_not_loaded(cache):
    binaries.save({"a": {"binary": b"code"}})
    assert binaries.load("a") == {"binary": b"code"}
    whole = (cache / "programs" / "a").read_bytes()
    for key, contents in ("a", b""), ("a", whole[:-1]), ("a", whole.replace(b"code", b"mode")), ("b", whole):
        (cache / "programs" / key).write_bytes(contents)
        assert binaries.load(key) == {}


def test_the_least_recently_used_entries_go(cache, monkeypatch):
    monkeypatch.setattr(binaries, "MOST_BYTES", 3500)
    for age, key in enumerate("abc"):
        binaries.save({key: {"binary": bytes(1000)}})
        os.utime(cache / "programs" / key, (age, age))
    binaries.load("a")
    binaries.save({"d": {"binary": bytes(1000)}})
    assert sorted(os.listdir(cache / "programs")) == ["a", "c", "d"]


def stored_by(program, context):
    """What the kernel `store` writes."""
    kernel, result = program.kernel("store"), np.zeros(1, np.int32)
    kernel.set_arg(0, buffer := cl.Buffer(context.handle, cl.mem_flags.READ_WRITE, 4))
    cl.enqueue_nd_range_kernel(context.queue, kernel, (1,), (1,))
    cl.enqueue_copy(context.queue, result, buffer)
    return int(result[0])


def storing(expression):
    return f"#define PASTE(a, b) a##b\n__kernel void store(__global int *x) {{ *x = {expression}; }}"


@pytest.mark.parametrize("is_by_binary", [False, True])
def test_kernels_of_one_name_stay_apart_and_come_back_from_the_cache(cache, is_by_binary):
    context = Context.open(choose_device())
    make = programs.Program if is_by_binary else lambda *arguments: programs.build(*arguments, "store")
    for number in 3, 5:
        program = make(context.handle, context.device, storing(number))
        assert stored_by(program, context) == number
        if entry := program.unsaved_entry():
            binaries.save({program.key: entry})
    assert len(binaries.listing()) == 2 or "POCL_CACHE_DIR" in os.environ
    for number in 3, 5:
        program = make(context.handle, context.device, storing(number))
        assert (stored_by(program, context), program.unsaved_entry()) == (number, None)


def test_a_binary_that_the_driver_refuses_is_built_again(cache):
    context = Context.open(choose_device())
    binaries.save({programs.Program(context.handle, context.device, storing(3)).key: {"binary": b"foreign" * 20}})
    assert stored_by(programs.Program(context.handle, context.device, storing(3)), context) == 3


def test_a_key_depends_on_the_source_options_device_and_driver(cache, monkeypatch):
    monkeypatch.setattr(programs.Program, "_built", lambda *_: None)
    device = choose_device()
    others = [(device, "a"), (device, "b"), (replace(device, name="other"), "a"), (replace(device, driver="0"), "a")]
    keys = {programs.Program(None, *other).key for other in others}
    monkeypatch.setenv("PYOPENCL_BUILD_OPTIONS", "-g")
    assert len({*keys, programs.Program(None, device, "a").key}) == 5


def test_any_built_in_may_be_named_and_a_fault_comes_with_the_log(cache):
    context = Context.open(choose_device())
    program = programs.build(context.handle, context.device, storing("PASTE(pop, count)(*x | 7) > 2"), "store")
    assert stored_by(program, context) == 1
    with pytest.raises(PlanError, match="no_such_name"):
        programs.build(context.handle, context.device, storing("no_such_name"), "store")


def test_the_wheel_is_told_only_of_built_ins_that_a_program_can_name():
    declarations = pocl_header.declarations_for("fmax(JOIN(convert_, type)(x), JOIN(vload, VEC)(0, p))")
    for name in "fmax", "convert_float8", "vload16":
        assert f" {name}(" in declarations
    for name in "fmin", "convert_int8_sat", "vstore4", "read_imagef":
        assert f" {name}(" not in declarations
