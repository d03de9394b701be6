"""A small compiled program, and a capture of it that a test fills with samples one at a time."""

from __future__ import annotations

import re
import subprocess
from collections import defaultdict
from pathlib import Path
from typing import Any

from support.binaries import Binary, cross
from support.perfdata import NEOVERSE_N1, Task, Writer
from support.spe import Record

BASE = 0xAAAA_0000_0000
L1, L2, PEER_CORE, SYSTEM_CACHE, REMOTE_CHIP, DRAM = 0, 8, 9, 11, 13, 14
ONE, TWO, OTHER = Task(100, 100), Task(100, 101), Task(200, 200)

SOURCE = """\
struct slot { long key; int lock; char tag; struct { short x, y; }; };
struct slot slots[8];
_Alignas(64) struct { long hits, misses; union { long word; char bytes[8]; } either; } stats;
int grid[4][5];
struct slot huge[10000];
long plain = 1;

static inline __attribute__((always_inline)) long peek(volatile long *at)
{
    return *at; /* peek */
}

long reader(long *at)
{
    long first = peek(at); /* call */
    return first + ((volatile long *)at)[9]; /* second */
}

int counter(void)
{
    static volatile int calls;
    return ++calls; /* count */
}
"""


def line_of(comment: str) -> int:
    return next(number for number, line in enumerate(SOURCE.split("\n"), 1) if f"/* {comment} */" in line)


def compile_program(folder: Path, *options: str) -> Binary:
    (folder / "src").mkdir(parents=True)
    (folder / "src" / "program.c").write_text(SOURCE)
    cross("gcc", "-O1", "-fPIC", "-shared", "-nostdlib", "-Wl,--build-id", *(options or ("-g",)), folder / "src" / "program.c",
          "-o", folder / "program")
    return Binary(folder / "program")


def disassembly(path: Path, function: str, objdump: str = "") -> list[tuple[int, str]]:
    """Each instruction's address and text, as binutils has them."""
    arguments: list[str | Path] = ["--no-show-raw-insn", f"--disassemble={function}", path]
    text = subprocess.check_output([objdump, *arguments], text=True) if objdump else cross("objdump", *arguments)
    return [(int(address, 16), " ".join(rest.split())) for address, rest in re.findall(r"^ *(\w+):\t(.*)", text, re.M)]


class Scene(Writer):
    """Each task runs on a CPU of its own, and its process has the program at BASE."""

    def __init__(self, path: Path, program: Binary, tasks: tuple[Task, ...] = (ONE, TWO, OTHER), model: int = NEOVERSE_N1) -> None:
        super().__init__(path, [model] * len(tasks))
        self.tasks, self.ticks = tasks, 0
        self.records: dict[int, list[Record]] = defaultdict(list)
        for task in tasks:
            self.name(task, f"thread-{task.tid}")
            if task.pid == task.tid:
                self.map(task.pid, BASE, program.text_size, program.path)

    def add(self, count: int = 1, task: Task = ONE, pc: int = 0x100, **fields: Any) -> None:
        """`pc` is an address in the program."""
        for _ in range(count):
            self.ticks += 1
            values: dict[str, Any] = {"ticks": self.ticks, "tid": task.tid, **fields}
            self.records[self.tasks.index(task)].append(Record(BASE + pc, **values))

    def __enter__(self) -> Scene:
        return self

    def __exit__(self, *details: object) -> None:
        for cpu, records in sorted(self.records.items()):
            self.trace(cpu, records)
        self.round()
        super().__exit__(*details)
