"""Times spescope beside perf, and prints each result with its target."""

from __future__ import annotations

import argparse
import csv
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

PROGRAM = os.environ["SPESCOPE"]
RUNS, SLOW_RUNS = 7, 3
MEBIBYTES, BYTES_A_RECORD, GROWTH = 128, 16, 1.2
AGGREGATE_VIEWS = ("profile", "memory", "tasks", "cpus", "latency", "function-memory", "thread-memory", "data", "pages",
                   "cachelines", "sharing", "numa", "branches", "targets", "timeline", "thread-timeline", "findings")
COLUMNS = "comm,pid,tid,cpu,time_ns,pc,vaddr,symbol,dso"
PERF_FIELDS = "comm,pid,tid,cpu,time,ip,addr,sym,dso"


class Run(NamedTuple):
    seconds: float
    mebibytes: float
    output: str = ""


def finish(process: subprocess.Popen[bytes], start: float) -> Run:
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    return Run(time.perf_counter() - start, usage.ru_maxrss / 1024)


def run(command: list[str], keep: bool = False) -> Run:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=output if keep else subprocess.DEVNULL, stderr=errors)
        result = finish(process, start)
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            sys.exit(f"{' '.join(command)} failed:\n{errors.read()}")
        return result._replace(output=output.read())


def browse(command: list[str]) -> Run:
    """Goes to the last row of each numbered view. The explorer holds each key back until it can act on it."""
    ours, theirs = os.openpty()
    start = time.perf_counter()
    process = subprocess.Popen(command, stdin=theirs, stdout=theirs, env={**os.environ, "TERM": "xterm"})
    os.close(theirs)
    try:
        os.read(ours, 1)
        os.write(ours, b"".join(b"%d\x1bOF\x1bOA" % view for view in range(1, 10)) + b"q")
        while os.read(ours, 1 << 16):
            pass
    except OSError:  # how a terminal says that the other end has closed
        pass
    result = finish(process, start)
    os.close(ours)
    if process.returncode:
        sys.exit(f"{' '.join(command)} failed")
    return result


def median(once: Callable[[], Run], times: int) -> Run:
    """The median time and the largest memory."""
    runs = [once() for _ in range(times)]
    return Run(statistics.median(one.seconds for one in runs), max(one.mebibytes for one in runs), runs[-1].output)


def show(name: str, result: Run, remark: str = "", met: bool = True) -> None:
    print(f"  {name:<32}{result.seconds:8.3f} s{result.mebibytes:6.0f} MiB  {remark}{'' if met else '  MISSED'}", flush=True)


def compare(name: str, ours: Run, perf: Run, target: int) -> None:
    ratio = perf.seconds / ours.seconds
    show(name, ours, f"{ratio:6.1f} times faster (target {target})", ratio >= target and ours.mebibytes <= MEBIBYTES)


class Capture:
    def __init__(self, path: str, folder: str) -> None:
        self.path, self.store = path, Path(folder) / "bench.spescope"
        self.store.unlink(missing_ok=True)
        # Also brings the capture into the page cache.
        listing = run(self.command("report", "--group-by", "pid", "--format", "csv", "--limit", "0"), keep=True)
        self.processes = list(csv.DictReader(listing.output.splitlines()))
        self.records = sum(int(row["samples"]) for row in self.processes)
        size = self.store.stat().st_size / self.records
        print(f"{path}: {self.records:,} records, {os.path.getsize(path) / 1e6:,.0f} MB; the store takes {size:.1f} "
              f"bytes a record (target {BYTES_A_RECORD}){'' if size <= BYTES_A_RECORD else '  MISSED'}", flush=True)

    def command(self, verb: str, *more: str) -> list[str]:
        return [PROGRAM, verb, self.path, "--store", str(self.store), *more]

    def report(self, *more: str) -> Run:
        return median(lambda: run(self.command("report", *more)), RUNS)

    def from_nothing(self) -> Run:
        self.store.unlink()
        return run(self.command("report"))

    def perf_report(self) -> Run:
        command = ["perf", "report", "-f", "-i", self.path, "--itrace=i1i", "--stdio", "-s", "sym"]
        result = median(lambda: run(command, keep=True), SLOW_RUNS)
        counted = re.search(r"Event count \(approx\.\): (\d+)", result.output)
        if not counted or int(counted[1]) != self.records:
            sys.exit(f"perf counts {counted[1] if counted else 'no'} samples, not {self.records}: no fair comparison")
        show("perf report", result)
        return result

    def show_browsing(self) -> None:
        result = browse(self.command("browse"))
        show("browsing views 1 to 9", result, f"(target {MEBIBYTES} MiB)", result.mebibytes <= MEBIBYTES)


def time_questions(capture: Capture) -> Run:
    perf = capture.perf_report()
    first = median(capture.from_nothing, RUNS)
    compare("no store to printed profile", first, perf, 20)
    busiest = max(capture.processes, key=lambda row: int(row["samples"]))["pid"] or "none"
    for view in AGGREGATE_VIEWS[:2]:
        compare(f"{view}, busiest pid", capture.report("--view", view, "--pid", busiest), perf, 200)
        compare(f"{view}, all other pids", capture.report("--view", view, "--filter", f"pid!={busiest}"), perf, 100)
    for view in AGGREGATE_VIEWS:
        compare(view, capture.report("--view", view), perf, 30)
    script = run(["perf", "script", "-f", "-i", capture.path, "--itrace=i1i", "--ns", "-F", PERF_FIELDS])
    show("perf script", script)
    export = capture.command("export", "--view", "samples", "--columns", COLUMNS, "-o", "-")
    compare("all samples to CSV", median(lambda: run(export), SLOW_RUNS), script, 10)
    capture.show_browsing()
    return first


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("capture")
    parser.add_argument("--wide", help="one of many CPUs and tasks, attributed by switch records")
    parser.add_argument("--large", help="one like the first, but longer")
    arguments = parser.parse_args()
    print(f"{len(os.sched_getaffinity(0))} CPUs; medians of {RUNS} runs, or {SLOW_RUNS} of what takes seconds")
    with tempfile.TemporaryDirectory(dir=Path(PROGRAM).parent) as folder:
        usual = Capture(arguments.capture, folder)
        first = time_questions(usual)
        if arguments.wide:
            wide = Capture(arguments.wide, folder)
            perf = wide.perf_report()
            compare("no store to printed profile", median(wide.from_nothing, RUNS), perf, 15)
        if arguments.large:
            large = Capture(arguments.large, folder)
            result = median(large.from_nothing, SLOW_RUNS)
            ratio, target = result.seconds / first.seconds, GROWTH * large.records / usual.records
            show("no store to printed profile", result, f"{ratio:6.1f} times as long (target {target:.0f})",
                 ratio <= target and result.mebibytes <= MEBIBYTES)
            large.show_browsing()


if __name__ == "__main__":
    main()
