"""PoCL's programs, which are cached as the files that it makes in the process's folder."""

from __future__ import annotations

import contextlib
import shutil
from pathlib import Path

import pyopencl as cl

from aclpy.runtime.compilation.binaries import Entry
from aclpy.runtime.compilation.programs import Program
from aclpy.runtime.drivers.driver import Driver


class PoclProgram(Program):
    """PoCL finds the files again by its own hash of the source."""

    def __init__(self, context: cl.Context, driver: Driver, text: str, root: Path, kernel: str) -> None:
        self._root, self._name = root, kernel
        self._parts: Entry = {}
        self._folders, self._saved_files = set[Path](), set[Path]()
        super().__init__(context, driver, text)

    def unsaved_entry(self) -> Entry | None:
        """Bitcode, and a library for each group size that has run. PoCL writes each whole."""
        with contextlib.suppress(OSError):
            files = {
                file for folder in self._folders for name in ("program.bc", "**/*.so") for file in folder.glob(name)
            }
            if files - self._saved_files:
                self._saved_files = files
                return self._parts | {file.relative_to(self._root).as_posix(): file.read_bytes() for file in files}
        return None

    def _build(self, text: str, entry: Entry) -> cl.Program:
        self._unpack(entry)
        handle, folders = self._compiled(text)
        self._folders = folders or {file.parent for file in self._saved_files if file.name == "program.bc"}
        return handle

    def _unpack(self, entry: Entry) -> None:
        """Puts the files where PoCL looks for them."""
        files = {self._root / name: contents for name, contents in entry.items() if "/" in name}
        self._saved_files = set(files)
        for file, contents in files.items():
            if not file.exists():
                file.parent.mkdir(parents=True, exist_ok=True)
                draft = self._root / "draft"
                draft.write_bytes(contents)
                draft.replace(file)

    def _compiled(self, text: str) -> tuple[cl.Program, set[Path]]:
        """The program, and the folder that PoCL made for it, unless it had one."""
        before = set(self._root.glob("??/*/"))
        return self._driver.compile(self._context, text), set(self._root.glob("??/*/")) - before


class BitcodeProgram(PoclProgram):
    """On the wheel. It is made from its bitcode, so a warm start neither runs clang nor loads the built-ins.

    PoCL knows the machine code of such a program by the kernel's name alone, so that gets a hash of the text.
    """

    def __init__(self, context: cl.Context, driver: Driver, text: str, root: Path, kernel: str) -> None:
        self._suffix = f"_{driver.cache_key(text)[:24]}"
        name = kernel + self._suffix  # A macro would rename the word in pragmas too, as in `interleave(disable)`.
        super().__init__(context, driver, text.replace(f"void {kernel}(", f"void {name}("), root, name)

    def kernel(self, name: str) -> cl.Kernel:
        return super().kernel(name + self._suffix)

    def _build(self, text: str, entry: Entry) -> cl.Program:
        self._unpack(entry)
        self._folders = {self._root / self._name}
        if "bitcode" in entry:
            self._parts = {"bitcode": entry["bitcode"]}
            return self._driver.compile(self._context, entry["bitcode"])
        handle, folders = self._compiled(text)
        for folder in folders:  # The others are failed builds, or the user's.
            with contextlib.suppress(FileNotFoundError):
                if self._name.encode() in (bitcode := (folder / "program.bc").read_bytes()):
                    shutil.rmtree(folder)
                    return self._build(text, entry | {"bitcode": bitcode})
        return handle
