"""Runs an AArch64 program under qemu-user, and reads what our plugin saw it do."""

from __future__ import annotations

import hashlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from struct import Struct, unpack_from
from typing import NamedTuple

from support.binaries import Binary
from support.case import PROGRAM

HERE = Path(__file__).parent
PAGE = 4096
OTHER, LOAD, STORE, BRANCH, CONDITIONAL, ATOMIC, STACK = range(7)
SAMPLE = Struct("<3Q2H4BQ")
CALL = Struct("<2Q")


class Sample(NamedTuple):
    time: int  # instructions since the start; with stacks, cycles
    pc: int
    address: int  # of the data, or of the instruction after a branch
    thread: int  # from 0, in order of creation
    size: int  # of the data; 0 if there is none
    operation: int
    source: int
    missed_tlb: int
    noise: int  # a random byte
    call: int = 0  # with stacks: for Run.callers


class Mapping(NamedTuple):
    time: int
    start: int
    length: int
    name: str  # a path, [heap], [stack] or //anon
    offset: int = 0
    is_code: bool = False
    is_stack: bool = False


@dataclass
class Block:
    """What one call of the allocator returned."""

    address: int
    size: int
    time: int
    thread: int
    callers: list[int]  # return addresses, innermost first
    replaces: int | None  # the index of the block that realloc was given
    freed: int | None = None
    freed_by: int = 0


class Thread(NamedTuple):
    time: int
    parent: int


@dataclass
class Run:
    program: Path
    period: int
    output: str
    samples: list[Sample] = field(default_factory=list)
    threads: list[Thread] = field(default_factory=lambda: [Thread(0, 0)])
    mappings: list[Mapping] = field(default_factory=list)
    blocks: list[Block] = field(default_factory=list)
    instructions: int = 0
    stacks: list[Sample] = field(default_factory=list)  # sampled by cycles
    stack_cycles: int = 0
    calls: list[tuple[int, int]] = field(default_factory=lambda: [(0, 0)])  # the call before, and the return address

    def callers(self, sample: Sample) -> list[int]:
        """The true return addresses, innermost first."""
        found, call = [], sample.call
        while call:
            call, address = self.calls[call]
            found.append(address)
        return found

    def code_of(self, path: Path) -> range:
        """The addresses of a file's instructions."""
        code = next(m for m in self.mappings if m.is_code and m.name == str(path.resolve()))
        return range(code.start, code.start + code.length)


def library(name: str, compiler: str, *sources: str) -> Path:
    """Built once for each version of the sources, in the build folder."""
    digest = hashlib.sha1(b"".join(path.read_bytes() for path in sorted(HERE.glob("*.[ch]")))).hexdigest()[:12]
    path = Path(PROGRAM).resolve().parent / "emulator" / f"{name}-{digest}.so"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(f".{os.getpid()}")
        subprocess.run([compiler, "-O2", "-D_GNU_SOURCE", "-shared", "-fPIC", "-fno-optimize-sibling-calls", *sources, "-o", partial],
                       cwd=HERE, check=True)
        partial.replace(path)
    return path


def qemu_command(cpu: str = "neoverse-n1", sysroot: Path | None = None) -> list[str]:
    return ["qemu-aarch64", "-cpu", cpu, "-L", str(sysroot or Binary.library("libc.so.6").path.parent.parent)]


def round_up(address: int) -> int:
    return -(-address // PAGE) * PAGE


def segments_of(path: str, base: int) -> Iterator[Mapping]:
    """As Linux maps an ELF file. QEMU's own maps do not tell code from data."""
    with open(path, "rb") as file:
        image = file.read(PAGE)
    if image[:4] != b"\x7fELF" or unpack_from("<H", image, 18) != (183,):
        return
    (first,), (count,) = unpack_from("<Q", image, 32), unpack_from("<H", image, 56)
    loads = [header for n in range(count) if (header := unpack_from("<II5Q", image, first + 56 * n))[0] == 1]
    for _, flags, offset, address, _, in_file, in_memory in loads:
        address += base - loads[0][3]
        start, end = address // PAGE * PAGE, round_up(address + in_file)
        yield Mapping(0, start, end - start, path, offset // PAGE * PAGE, bool(flags & 1))
        if address + in_memory > end:
            yield Mapping(0, end, round_up(address + in_memory) - end, "//anon")


def first_mappings(maps: str, stack: int) -> Iterator[Mapping]:
    seen = set()
    for line in maps.splitlines():
        span, _, _, _, _, *name = line.split(maxsplit=5)
        start, end = (int(address, 16) for address in span.split("-"))
        if start <= stack < end:
            yield Mapping(0, start, end - start, "[stack]", is_stack=True)
        elif name and name[0] not in seen and os.path.isfile(name[0]):
            seen.add(name[0])
            yield from segments_of(name[0], start)


def read_events(run: Run, folder: Path) -> None:
    latest: dict[int, int] = {}  # the last block at each address
    heap = 0
    for line in (folder / "events").read_text().splitlines():
        words, path = line.split("\t", 1)
        kind, *numbers = words.split()
        time, thread, *values = map(int, numbers)
        if kind == "allocate":
            run.blocks.append(Block(values[0], values[1], time, thread, [pc for pc in values[3:] if pc], latest.get(values[2])))
            latest[values[0]] = len(run.blocks) - 1
        elif kind == "free" and values[0] in latest:
            block = run.blocks[latest[values[0]]]
            block.freed, block.freed_by = time, thread
        elif kind == "map":
            start, length, offset, is_code, is_stack = values
            run.mappings.append(Mapping(time, start, round_up(length), path or "//anon", offset, bool(is_code), bool(is_stack)))
        elif kind == "break":
            heap = heap or values[0] // PAGE * PAGE
            if values[0] > heap:
                run.mappings.append(Mapping(time, heap, round_up(values[0]) - heap, "[heap]"))
        elif kind == "stack":
            run.mappings += first_mappings((folder / "maps").read_text(), values[0])
        elif kind == "thread":
            run.threads.append(Thread(time, thread))
        elif kind == "end":
            run.instructions = time


def run_program(command: Sequence[str | Path], *, period: int = 64, seed: int = 1, allocations: bool = False,
                cache_kib: tuple[int, int, int] = (64, 1024, 8192), cpu: str = "neoverse-n1", name: str = "",
                timeout: int = 600, stack_cycles: int = 0, sysroot: Path | None = None, samples_file: Path | None = None) -> Run:
    """`period` is the mean number of instructions between samples, and `cache_kib` sizes L1, L2 and the system cache.
    `name` replaces argv[0]. With `stack_cycles`, each sample has its true callers, and a stack is sampled once in that many
    cycles. Frames that longjmp or an exception leaves stay until a caller of theirs returns. `sysroot` has the
    program's libraries. With `samples_file`, the samples are left there, as SAMPLE packs them, and the run has none.

    With `allocations` the run has the blocks of a program that is linked dynamically to glibc's allocator. A run is
    repeatable unless the program depends on the clock, or a thread waits with a timeout or for input. Child processes
    are not followed. QEMU reports no accesses for SVE, which the default CPU lacks, or for DC ZVA.
    """
    plugin = library("plugin", "gcc", "plugin.c", "sampler.c", "scheduler.c", "caches.c", "calls.c")
    preloaded = library("allocations", os.environ.get("CROSS", "aarch64-linux-gnu-") + "gcc", "allocations.c") if allocations else None
    with tempfile.TemporaryDirectory() as folder:
        settings = "{},folder={},period={},seed={},l1={},l2={},system={},stacks={}".format(plugin, folder, period, seed, *cache_kib, stack_cycles)
        options = ["-0", name or str(command[0]), "-seed", str(seed), "-plugin", settings, "-U", "PATH", *(["-E", f"LD_PRELOAD={preloaded}"] if preloaded else [])]
        done = subprocess.run([*qemu_command(cpu, sysroot), *options, *command], env={"PATH": os.environ["PATH"]}, stdout=subprocess.PIPE,
                              check=True, timeout=timeout)
        run = Run(Path(command[0]).resolve(), period, done.stdout.decode(errors="replace"))
        read_events(run, Path(folder))
        if not run.instructions:
            raise RuntimeError(f"{command[0]} replaced itself with another program")
        if samples_file:
            shutil.move(Path(folder, "samples"), samples_file)
            return run
        ours = run.code_of(preloaded) if preloaded and run.blocks else range(0)
        run.samples = [Sample._make(row) for row in SAMPLE.iter_unpack(Path(folder, "samples").read_bytes()) if row[1] not in ours]
        if stack_cycles:
            run.calls += [(before, address) for before, address in CALL.iter_unpack(Path(folder, "calls").read_bytes())]
            run.stack_cycles, run.stacks = stack_cycles, [sample for sample in run.samples if sample.operation == STACK]
            run.samples = [sample for sample in run.samples if sample.operation != STACK]
    return run
