"""A test of where names come from, with a build-ID cache of its own."""

from __future__ import annotations

import shutil
from collections.abc import Iterable
from pathlib import Path

from support.binaries import Binary
from support.case import Case, pick
from support.perfdata import Task, Writer
from support.spe import Record

BASE = 0xAAAA00000000
RECORDED = "/opt/app/lib/libwork.so"
UNKNOWN = "[unknown]"

# A library with one function that it exports, and one that stripping hides.
TWO_FUNCTIONS = """
    .globl shown
    .irp name, shown, hidden
    .type \\name, %function
    \\name: nop; nop
    .size \\name, 8
    .endr
"""


class NamingCase(Case):
    def setUp(self) -> None:
        super().setUp()
        self.cache = self.folder / "debug"
        self.env["PERF_BUILDID_DIR"] = str(self.cache)

    def write(self, path: str | Path, offsets: Iterable[int], build_id: bytes = b"", in_map: bool = False,
              base: int = BASE, file_offset: int = 0) -> None:
        """A capture with one map, and a sample at each offset in its file."""
        with Writer(self.capture) as out:
            out.name(Task(1, 1), "app")
            out.map(1, base + file_offset, 1 << 20, path, offset=file_offset, build_id=build_id if in_map else b"")
            if build_id and not in_map:
                out.build_ids[str(path)] = build_id
            out.trace(0, (Record(base + offset, n, 1) for n, offset in enumerate(offsets)))

    def names(self, *arguments: object) -> list[str]:
        return [name for name, in self.samples("symbol", *arguments)]

    def notes(self, *arguments: object) -> str:
        return "\n".join(map(" ".join, pick(self.report("--view", "health", *arguments), "item", "count", "detail")))

    def library(self, path: str, name: str = "work") -> Binary:
        return Binary.of_functions(self.folder / path, [name])

    def put(self, source: Path | str, path: Path | str) -> Path:
        """Copies a file, or writes a text."""
        target = self.folder / path
        target.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(source, Path):
            shutil.copy(source, target)
        else:
            target.write_bytes(source.encode())
        return target

    def keep(self, source: Path | str, build_id: bytes, name: str = "elf", cache: Path | None = None) -> None:
        """Puts a file in the cache as perf does."""
        cache, text = cache or self.cache, build_id.hex()
        self.put(source, cache / "some/path" / text / name)
        link = cache / ".build-id" / text[:2] / text[2:]
        link.parent.mkdir(parents=True, exist_ok=True)
        if not link.is_symlink():
            link.symlink_to(f"../../some/path/{text}")
