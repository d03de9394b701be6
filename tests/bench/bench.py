"""Times spescope beside perf on one capture, and prints the ratios."""

from __future__ import annotations

import csv
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

RUNS, PERF_RUNS = 7, 3


class Run(NamedTuple):
    seconds: float
    mebibytes: float
    output: str


def run(command: list[str]) -> Run:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=output, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            sys.exit(f"{' '.join(command)} failed:\n{errors.read()}")
        return Run(seconds, usage.ru_maxrss / 1024, output.read())


def measure(command: list[str], times: int, remove: Path | None = None) -> Run:
    """The median time and the largest memory."""
    runs: list[Run] = []
    for _ in range(times):
        if remove:
            remove.unlink(missing_ok=True)
        runs.append(run(command))
    return Run(statistics.median(one.seconds for one in runs), max(one.mebibytes for one in runs), runs[-1].output)


def main(capture: str) -> None:
    program = Path(os.environ["SPESCOPE"])
    with tempfile.TemporaryDirectory(dir=program.parent) as folder:
        store = Path(folder) / "bench.spescope"
        report = [str(program), "report", capture, "--store", str(store)]
        # Also brings the capture into the page cache.
        processes = list(csv.DictReader(run([*report, "--group-by", "pid", "--format", "csv"]).output.splitlines()))
        samples = sum(int(row["samples"]) for row in processes)
        print(f"{capture}: {samples:,} records, {os.path.getsize(capture) / 1e6:,.0f} MB; "
              f"{len(os.sched_getaffinity(0))} CPUs; medians of {RUNS} runs ({PERF_RUNS} for perf)", flush=True)

        perf = measure(["perf", "report", "-f", "-i", capture, "--itrace=i1i", "--stdio", "-s", "sym"], PERF_RUNS)
        counted = re.search(r"Event count \(approx\.\): (\d+)", perf.output)
        if not counted or int(counted[1]) != samples:
            sys.exit(f"perf counts {counted[1] if counted else 'no'} samples and spescope {samples}: no fair comparison")
        results = {
            "perf report --itrace=i1i --stdio -s sym": perf,
            "spescope: no store to printed profile": measure(report, RUNS, remove=store),
            "spescope: profile from the store": measure(report, RUNS),
            "spescope: profile of one pid": measure([*report, "--pid", processes[0]["pid"] or "none"], RUNS),
            "spescope: memory view": measure([*report, "--view", "memory"], RUNS),
        }
        for name, result in results.items():
            ratio = "" if result is perf else f"{perf.seconds / result.seconds:7.1f} times faster"
            print(f"{name:<42}{result.seconds:8.3f} s{result.mebibytes:7.0f} MiB{ratio}")
        print(f"store: {store.stat().st_size / samples:.1f} bytes a record")


if __name__ == "__main__":
    main(sys.argv[1])
