"""The text of a relay's program: each kernel as a function of task.h, and megakernel.cl to call them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from aclpy.core.plan import Argument, Launch, Local
from aclpy.runtime.compilation.sources import program_text

# A model's start searches half a megabyte with these. A pattern that begins with a newline is far quicker than `^`.
_KERNEL = re.compile(r"\nKERNEL\b[^{;]*?\bvoid (?P<name>\w+)\((?P<head>[^{;]*?)\)(?P<body>\n\{(?:\n.*)*?\n\})")
_MACRO = re.compile(r"\n#define (\w+)")

# What a kernel's text declares at file scope.
_FUNCTION = re.compile(r"\nINLINE .*?\b([a-z]\w*|[A-Z_]+(?=\(const|\(numberv))\(")
_TYPE = re.compile(r"\n(?:typedef.*|\}) \**(\w+);")
_MADE_BY_MACRO = re.compile(r"\n[A-Z_]+\((\w+)[,)]")
_ENUMERATION = re.compile(r"\nenum \{(.*?)\};", re.S)
_ENUMERATOR = re.compile(r"(?:^|,)\s*(\w+)")


class Task(NamedTuple):
    """A kernel with its defines."""

    file: str
    kernel: str
    defines: tuple[tuple[str, int | str], ...]
    readers: tuple[str, ...]
    """The macro of task.h that reads each argument."""

    @classmethod
    def of(cls, launch: Launch) -> Task:
        defines = tuple(sorted(launch.defines.items()))
        return cls(launch.file, launch.kernel, defines, tuple(map(_reader_of, launch.arguments.values())))


def relay_text(tasks: Sequence[Task]) -> str:
    """One program, in which a task's number is its place in `tasks`."""
    numbers = " ".join(f"X({number})" for number in range(len(tasks)))
    units = (_isolated(_as_function(task, number), number) for number, task in enumerate(tasks))
    return "".join(
        [program_text("runtime/task.h", {}), *units, program_text("runtime/megakernel.cl", {"TASKS": numbers})]
    )


def _reader_of(argument: Argument) -> str:
    if isinstance(argument, int | float | tuple):
        return "NEXT_VALUE"
    return "NEXT_LOCAL" if isinstance(argument, Local) else "NEXT_GLOBAL"


def _as_function(task: Task, number: int) -> str:
    """The kernel's file, with that kernel as the function `task_<number>` and without its others."""

    def rewritten(kernel: re.Match[str]) -> str:
        if kernel["name"] != task.kernel:
            return "\n" * kernel[0].count("\n")
        reads, names = [], ["item_"]
        for parameter, reader in zip(kernel["head"].split(","), task.readers, strict=True):
            *kind, name = parameter.replace("*", "* ").split()
            reads.append(f"{' '.join(kind)} {name} = {reader}({' '.join(kind)});")
            names.append(name)
        loop = f"for (; item_.id < end_; item_.id++) {task.kernel}({', '.join(names)});"
        function = f"INLINE void {task.kernel}(const Item item_, {kernel['head']}){kernel['body']}"
        return f"\n{function} TASK(task_{number}) {{ {' '.join(reads)} {loop} }}"

    return _KERNEL.sub(rewritten, "\n" + program_text(task.file, dict(task.defines)))


def _isolated(text: str, number: int) -> str:
    """Each kernel gives the same names its own meanings. So they get a suffix, and its macros end with it."""
    names = {name for pattern in (_FUNCTION, _TYPE, _MADE_BY_MACRO) for name in pattern.findall(text)}
    names.update(name for body in _ENUMERATION.findall(text) for name in _ENUMERATOR.findall(re.sub("//.*", "", body)))
    renames = (f"#define {name} {name}_{number}\n" for name in sorted(names))
    endings = (f"#undef {name}\n" for name in sorted({*names, *_MACRO.findall(text)}))
    return "".join([*renames, text, *endings, "#pragma OPENCL FP_CONTRACT ON\n"])
