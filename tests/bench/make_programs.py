"""Writes two synthetic captures of one run of Debian's RocksDB, clang and Python, side by side under tests/emulator/.

No record is repeated. The second capture has every tenth record of the first, as if sampled at a tenth of the rate.
"""

from __future__ import annotations

import argparse
import mmap
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from itertools import compress, count, groupby, zip_longest
from pathlib import Path
from typing import NamedTuple

from emulator.capture import PID, record_of, write_process
from emulator.run import SAMPLE, Run, Sample, run_program
from support.perfdata import NEOVERSE_N1, Writer

PERIOD = 32  # instructions; short enough to give more samples than are kept
ROUND_TICKS = 5_000_000
# The fill has one thread: each writer would spend its first 19 million instructions making values, and then spin.
DB_BENCH = ("--benchmarks=filluniquerandom,flush,readrandom,seekrandom", "--threads=24", "--num=3000", "--reads=250", "--seed=1",
            "--stats_interval=1000000")
SOURCE = """
#include <algorithm>
void order(int *first, int *last) { std::make_heap(first, last); }
"""
Round = dict[int, list[bytes]]  # the records of each CPU


class Process(NamedTuple):
    run: Run
    samples: Path
    pid: int
    first_cpu: int


def emulate_programs(sysroot: Path, folder: Path) -> list[Process]:
    (folder / "order.cc").write_text(SOURCE)
    commands = [("db_bench", f"--db={folder}/db", *DB_BENCH),
                ("clang++", f"--sysroot={sysroot}", "-std=c++98", "-O2", "-g", "-c", f"{folder}/order.cc", "-o", f"{folder}/order.o"),
                ("python3-dbg", "-I", "-S", "-B", "-c", "import keyword")]
    processes: list[Process] = []
    for number, (name, *arguments) in enumerate(commands):
        samples = folder / f"{name}.samples"
        run = run_program([sysroot / "usr/bin" / name, *arguments], period=PERIOD, sysroot=sysroot, samples_file=samples, timeout=3600)
        print(f"{name}: {run.instructions:,} instructions, {len(run.threads)} threads", flush=True)
        processes.append(Process(run, samples, PID + 1000 * number, sum(len(earlier.run.threads) for earlier in processes)))
    return processes


def rounds_of(process: Process, share: float) -> Iterator[Round]:
    """Keeps that share of the samples, evenly."""
    with process.samples.open("rb") as file:
        rows = SAMPLE.iter_unpack(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    kept = compress(rows, (n * share % 1 < share for n in count()))
    for _, samples in groupby(map(Sample._make, kept), lambda sample: sample.time // ROUND_TICKS):
        records: Round = defaultdict(list)
        for sample in samples:
            records[process.first_cpu + sample.thread].append(record_of(sample, process.pid))
        yield records


def write_captures(processes: list[Process], records: int, whole_path: Path, tenth_path: Path) -> None:
    share = min(1, records * SAMPLE.size / sum(process.samples.stat().st_size for process in processes))
    models, period = [NEOVERSE_N1] * sum(len(process.run.threads) for process in processes), round(PERIOD / share)
    with Writer(whole_path, models, period=period) as whole, Writer(tenth_path, models, period=10 * period) as tenth:
        for process in processes:
            write_process(process.run, whole, process.pid)
            write_process(process.run, tenth, process.pid)
        written = 0
        for rounds in zip_longest(*(rounds_of(process, share) for process in processes)):
            for cpu, own in sorted(chunk for one in rounds if one for chunk in one.items()):
                whole.trace(cpu, own)
                if thinned := own[-written % 10::10]:
                    tenth.trace(cpu, thinned)
                written += len(own)
            whole.round()
            tenth.round()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sysroot", type=Path, help="where the arm64 packages are unpacked; the captures name its files")
    parser.add_argument("whole", type=Path)
    parser.add_argument("tenth", type=Path)
    parser.add_argument("--records", type=int, default=10_000_000, help="about how many to keep")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        write_captures(emulate_programs(arguments.sysroot.resolve(), Path(folder)), arguments.records, arguments.whole, arguments.tenth)


if __name__ == "__main__":
    main()
