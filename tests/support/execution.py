"""Real executions of our own programs: every instruction that ran under qemu-user, as objdump reads it."""

from __future__ import annotations

import os
import re
import subprocess
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from support.binaries import Binary

SOURCE = Path(__file__).with_name("traced.c")


class Flow(Enum):
    PLAIN = auto()
    CONDITIONAL = auto()
    JUMP = auto()
    CALL = auto()
    INDIRECT_JUMP = auto()
    INDIRECT_CALL = auto()
    RETURN = auto()
    SYSTEM_CALL = auto()
    BARRIER = auto()  # Arm's ISB, which trace marks as it does a branch


PATTERNS = {
    "aarch64": [(Flow.CONDITIONAL, r"b\.|[ct]bn?z\s"), (Flow.JUMP, r"b\s"), (Flow.CALL, r"bl\s"),
                (Flow.INDIRECT_JUMP, r"br\s"), (Flow.INDIRECT_CALL, r"blr\s"), (Flow.RETURN, r"ret\b"),
                (Flow.SYSTEM_CALL, r"svc\s"), (Flow.BARRIER, r"isb\b")],
    "x86_64": [(Flow.INDIRECT_JUMP, r"jmp +\*"), (Flow.INDIRECT_CALL, r"call +\*"), (Flow.JUMP, r"jmp "),
               (Flow.CALL, r"call "), (Flow.CONDITIONAL, r"j|loop"), (Flow.RETURN, r"ret\b"),
               (Flow.SYSTEM_CALL, r"syscall")],
}


class Step(NamedTuple):
    pc: int
    size: int
    flow: Flow
    to: int  # the instruction that ran next; 0 after the last

    @property
    def after(self) -> int:
        return self.pc + self.size

    @property
    def taken(self) -> bool:
        return self.flow is not Flow.CONDITIONAL or self.to != self.after


def _output(*command: str | Path) -> str:
    return subprocess.run(command, text=True, stdout=subprocess.PIPE, check=True, env={"PATH": os.environ["PATH"]}).stdout


class Execution:
    """Builds a static program for `arch` ("aarch64" or "x86_64") in `folder`, and runs it."""

    def __init__(self, folder: Path, arch: str, source: Path = SOURCE, options: Iterable[str] = ()) -> None:
        self.arch = arch
        self.path = folder / f"{source.stem}-{arch}"
        tools = os.environ.get("CROSS", "aarch64-linux-gnu-") if arch == "aarch64" else "x86_64-linux-gnu-"
        _output(tools + ("g++" if source.suffix == ".cc" else "gcc"), "-O1", "-g", "-static", "-no-pie", "-Wl,--build-id", *options, source, "-o", self.path)
        self.binary = Binary(self.path)
        segment = re.search(r"LOAD +(\w+) (\w+) \w+ (\w+) \w+ R E", _output(tools + "readelf", "-lW", self.path))
        assert segment
        self.offset, self.start, self.length = (int(number, 16) for number in segment.groups())
        listing = re.findall(r"^ +(\w+):\t([\w ]+)\t(?:(?:notrack|bnd|addr32|repz) +)?(.*)",
                             _output(tools + "objdump", "-dw", self.path), re.M)
        self._code = {int(pc, 16): (len(raw.replace(" ", "")) // 2, text) for pc, raw, text in listing}
        self.steps = self._run(folder / "qemu.log")

    def _run(self, log: Path) -> list[Step]:
        qemu = f"qemu-{self.arch}"
        one_by_one = "-one-insn-per-tb" if "-one-insn-per-tb" in _output(qemu, "-h") else "-singlestep"
        _output(qemu, one_by_one, "-d", "exec,nochain", "-D", log, self.path)
        pcs = [int(pc, 16) for pc in re.findall(r"^Trace .*?\[\w+/(\w+)/", log.read_text(), re.M)]
        log.unlink()
        # QEMU's own page holds the code through which an AArch64 signal handler returns.
        self._code |= {pc: (4, "svc #0" if pc - 4 in pcs else "mov") for pc in set(pcs) - set(self._code)}
        flows = {pc: next((flow for flow, pattern in PATTERNS[self.arch] if re.match(pattern, self._code[pc][1])), Flow.PLAIN)
                 for pc in set(pcs)}
        # QEMU logs each turn of a REP instruction.
        return [Step(pc, self._code[pc][0], flows[pc], to) for pc, to in zip(pcs, pcs[1:] + [0]) if to != pc]

    def expand(self, ranges: Iterable[tuple[int, int]]) -> list[int]:
        """The address of each instruction, given the first address and the count of each range."""
        pcs = []
        for pc, count in ranges:
            for _ in range(count):
                pcs.append(pc)
                pc += self._code[pc][0]
        return pcs

    def counts(self, steps: Iterable[Step]) -> Counter[str]:
        """Instructions by function, for the functions that have just one name."""
        functions = self.binary.functions
        starts = [function.start for function in functions]
        found = ((step.pc, functions[bisect_right(starts, step.pc) - 1]) for step in steps)
        return Counter(function.name for pc, function in found if 0 <= pc - function.start < function.size)

    def within(self, name: str) -> list[Step]:
        """From the first instruction of a function's first call to its return."""
        first = next(n for n, step in enumerate(self.steps) if step.pc == self.binary[name])
        last = next(n for n in range(first, len(self.steps)) if self.steps[n].to == self.steps[first - 1].after)
        return self.steps[first:last + 1]
