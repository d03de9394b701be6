"""Writes the benchmark's synthetic capture: by default a 32-CPU server running 12 processes of 6 threads.

Records are as long as their packets, rounded up to 8 bytes or to --align, and point into the AArch64 C and C++ libraries.
"""

from __future__ import annotations

import argparse
import random
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from support import spe
from support.binaries import Binary
from support.perfdata import NEOVERSE_N1, Task, Writer
from support.workload import library_base, random_record

THREADS = 6
TEMPLATES = 480_000  # for all processes together
CHUNK_RECORDS = 20_000


def templates(rng: random.Random, libraries: list[Binary], pid: int, count: int, align: int) -> list[tuple[bytes, int, bytes]]:
    """Each is a record's start, how many random bytes of data address follow, and the rest up to its context."""
    code = [(n, function) for n, library in enumerate(libraries) for function in library.functions]
    random.Random(0).shuffle(code)
    made = []
    for _ in range(count):
        n, function = code[int(len(code) * rng.random() ** 4)]
        record = random_record(rng, library_base(pid, n) + function.start + 4 * rng.randrange(function.size // 4))
        body = b"".join(record.packets())
        padding = bytes(-(len(body) + 14) % align)
        made.append((body, 0, padding) if record.vaddr is None else (body[:-7], 2, body[-5:] + padding))
    return made


class Chunk(NamedTuple):
    """As little-endian integers, so that one addition moves all its timestamps."""

    cpu: int
    size: int
    trace: int
    timestamps: int  # 1 in the lowest bit of each


def chunk_of(cpu: int, parts: list[bytes]) -> Chunk:
    """A record has five parts, and the last is its timestamp."""
    trace = b"".join(parts)
    timestamps = bytearray(len(trace))
    for at in list(accumulate(map(len, parts)))[3::5]:
        timestamps[at] = 1
    return Chunk(cpu, len(trace), int.from_bytes(trace, "little"), int.from_bytes(timestamps, "little"))


def write_again(out: Writer, chunks: list[Chunk], ticks_later: int) -> None:
    for chunk in chunks:
        out.trace(chunk.cpu, [(chunk.trace + chunk.timestamps * ticks_later).to_bytes(chunk.size, "little")])
        if chunk.cpu == len(out.models) - 1:
            out.round()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("--records", type=int, default=10_000_000)
    parser.add_argument("--cpus", type=int, default=32)
    parser.add_argument("--processes", type=int, default=12)
    parser.add_argument("--slice", type=int, default=400, help="mean records between context switches")
    parser.add_argument("--align", type=int, default=8, help="pad records to a multiple of this many bytes")
    parser.add_argument("--attribution", choices=("context", "switch"), default="context")
    parser.add_argument("--copies", type=int, default=1,
                        help="write the records this many times, each later than the last: quick, but repeats flatter rollups")
    arguments = parser.parse_args()
    cpus, processes, switches = arguments.cpus, arguments.processes, arguments.attribution == "switch"
    if switches and arguments.copies > 1:
        parser.error("--copies does not repeat switch records")

    rng = random.Random(1)
    libraries = [Binary.library(name) for name in ("libc.so.6", "libm.so.6", "libstdc++.so.6")]
    pools = {pid: templates(rng, libraries, pid, TEMPLATES // processes, arguments.align) for pid in range(500, 500 + 20 * processes, 20)}
    tasks = [Task(pid, pid + n) for pid in pools for n in range(THREADS)]
    with Writer(arguments.output, [NEOVERSE_N1] * cpus, switches=switches) as out:
        for task in tasks:
            out.name(task, f"server-{task.pid}")
        for n, library in enumerate(libraries):
            out.build_ids[str(library.path)] = library.build_id
            for pid in pools:
                out.map(pid, library_base(pid, n), library.text_size, library.path)
        clocks, running = [1000] * cpus, [Task(0, 0)] * cpus
        chunks = []
        for chunk, first in enumerate(range(0, arguments.records, CHUNK_RECORDS)):
            cpu, left, parts = chunk % cpus, min(CHUNK_RECORDS, arguments.records - first), []
            while left:
                task, count, now = rng.choice(tasks), min(left, rng.randrange(1, 2 * arguments.slice)), clocks[cpu]
                tail = (bytes(5) if switches else spe.packet(0x65, task.tid)) + b"\x71"
                if switches:
                    out.switch(cpu, running[cpu], task, now + 10)
                running[cpu] = task
                noise = rng.randbytes(count + 2)
                for i, (start, scattered, rest) in enumerate(rng.choices(pools[task.pid], k=count)):
                    now += 20 + noise[i]
                    parts += [start, noise[i + 1 : i + 1 + scattered], rest, tail, now.to_bytes(8, "little")]
                clocks[cpu], left = now, left - count
            out.trace(cpu, [b"".join(parts)])
            if cpu == cpus - 1:
                out.round()
            if arguments.copies > 1:
                chunks.append(chunk_of(cpu, parts))
        for copy in range(1, arguments.copies):
            write_again(out, chunks, copy * max(clocks))


if __name__ == "__main__":
    main()
