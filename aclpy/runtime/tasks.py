"""The text of a relay's program: each kernel as a function of task.h, and relay.cl to call them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from aclpy.plan import Launch
from aclpy.runtime.sources import program_text

_KERNEL = re.compile(
    r"^KERNEL\b[^{;]*?\bvoid (?P<name>\w+)\((?P<parameters>[^{;]*?)\)(?P<body>\n\{\n.*?^\})", re.M | re.S
)

_FILE_SCOPE = [
    re.compile(pattern, re.M)
    for pattern in (r"^INLINE .*?(\w+)\((?!VEC|[A-Z]+\) )", r"^(?:typedef.*|\}) \**(\w+);", r"^[A-Z_]+\((\w+)[,)]")
]
"""The names of functions, of types, and of what macros define."""
_ENUMERATION = re.compile(r"^enum \{(.*?)\};", re.M | re.S)
_MACRO = re.compile(r"^#define (\w+)", re.M)


class Task(NamedTuple):
    """A kernel with its defines."""

    file: str
    kernel: str
    defines: tuple[tuple[str, int | str], ...]

    @classmethod
    def of(cls, launch: Launch) -> Task:
        return cls(launch.file, launch.kernel, tuple(sorted(launch.defines.items())))


def relay_text(tasks: Sequence[Task]) -> str:
    """One program, in which a task's number is its place in `tasks`."""
    numbers = " ".join(f"X({number})" for number in range(len(tasks)))
    units = (_isolated(_as_function(task, number), number) for number, task in enumerate(tasks))
    return "".join([program_text("task.h", {}), *units, program_text("relay.cl", {"TASKS": numbers})])


def _isolated(text: str, number: int) -> str:
    """Each kernel gives the same names its own meanings. So they get a suffix, and its macros end with it."""
    names = {name for pattern in _FILE_SCOPE for name in pattern.findall(text)} - {f"task_{number}"}
    names |= {
        name for body in _ENUMERATION.findall(text) for name in re.findall(r"(?:^|,)\s*(\w+)", re.sub("//.*", "", body))
    }
    macros = set(_MACRO.findall(text))
    renames = (f"#define {name} {name}_{number}\n" for name in sorted(names))
    endings = (f"#undef {name}\n" for name in sorted(names | macros))
    return "".join([*renames, text, *endings, "#pragma OPENCL FP_CONTRACT ON\n"])


def _as_function(task: Task, number: int) -> str:
    """The kernel's file, with that kernel as the function `task_<number>` and without its others."""

    def rewritten(kernel: re.Match[str]) -> str:
        if kernel["name"] != task.kernel:
            return "\n" * kernel[0].count("\n")
        declarations = [" ".join(parameter.split()) for parameter in kernel["parameters"].split(",")]
        names = [re.split(r"[ *]", declaration)[-1] for declaration in declarations]
        reads = " ".join(f"{declaration} = {_next(declaration)};" for declaration in declarations)
        return (
            f"INLINE void {task.kernel}(const Item item_, {kernel['parameters']}){kernel['body']} "
            f"TASK(task_{number}) {{ {reads} for (; item_.id < end_; item_.id++) {task.kernel}(item_, {', '.join(names)}); }}"
        )

    return _KERNEL.sub(rewritten, program_text(task.file, dict(task.defines)))


def _next(declaration: str) -> str:
    if "*" in declaration:
        return "NEXT_LOCAL" if "__local" in declaration else "NEXT_GLOBAL"
    return f"NEXT_VALUE({declaration.rpartition(' ')[0]})"
