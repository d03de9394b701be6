"""AArch64 programs and libraries to point samples at, as the cross binutils see them."""

from __future__ import annotations

import os
import re
import subprocess
from collections import Counter
from functools import cached_property
from pathlib import Path
from typing import NamedTuple


def cross(tool: str, *arguments: str | Path, source: str | None = None) -> str:
    command = [os.environ.get("CROSS", "aarch64-linux-gnu-") + tool, *arguments]
    return subprocess.run(command, input=source, text=True, stdout=subprocess.PIPE, check=True).stdout


class Function(NamedTuple):
    name: str
    start: int
    size: int


class Binary:
    def __init__(self, path: Path) -> None:
        self.path = path.resolve()

    @classmethod
    def library(cls, name: str) -> Binary:
        return cls(Path(cross("gcc", f"-print-file-name={name}").strip()))

    @classmethod
    def of_functions(cls, path: Path, names: list[str], *link_options: str) -> Binary:
        """A shared library with a function of 64 bytes for each name."""
        source = "".join(f'.globl "{n}"\n.type "{n}", %function\n"{n}": .fill 16, 4, 0xd503201f\n.size "{n}", 64\n' for n in names)
        return cls.of_assembly(path, source, *link_options)

    @classmethod
    def of_assembly(cls, path: Path, source: str, *link_options: str) -> Binary:
        path.parent.mkdir(parents=True, exist_ok=True)
        options = link_options or ("-shared", "-Wl,--build-id")
        cross("gcc", "-x", "assembler", "-", "-nostdlib", *options, "-o", path, source=source + "\n")
        return cls(path)

    @cached_property
    def build_id(self) -> bytes:
        return bytes.fromhex("".join(re.findall(r"Build ID: (\w+)", cross("readelf", "-n", self.path))))

    @cached_property
    def _symbols(self) -> set[tuple[str, Function]]:
        rows = re.findall(r"^ *\d+: (\w+) +(\w+) (\w+) .* \d+ ([^@\s]+)", cross("readelf", "-sW", self.path), re.M)
        return {(kind, Function(name, int(start, 16), int(size, 0))) for start, size, kind, name in rows}

    @cached_property
    def functions(self) -> list[Function]:
        """Those that have exactly one name, in address order."""
        code = [symbol for kind, symbol in self._symbols if kind in ("FUNC", "IFUNC") and symbol.size]
        names = Counter(function.start for function in code)
        return sorted((function for function in code if names[function.start] == 1), key=lambda f: f.start)

    @property
    def text_size(self) -> int:
        last = self.functions[-1]
        return (last.start + last.size + 0xFFF) & ~0xFFF

    def __getitem__(self, name: str) -> int:
        return next(symbol.start for _, symbol in self._symbols if symbol.name == name)
