"""Measures spescope beside perf and DuckDB, and prints the table of targets. It fails if a figure cannot be had, but not for a miss."""

from __future__ import annotations

import argparse
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from bench import views
from bench.call_paths import time_call_paths
from bench.capture import Capture, Workload
from bench.table import Figure, Row, print_table
from bench.targets import PARTS, SYMBOLS, memory_with_symbols
from bench.timing import CPUS, PROGRAM, RUNS, SLOW_RUNS, Failure

TABLE = [*PARTS, "symbols"]
OTHERS = ["views", "csv", "wide", "call-paths"]
FAILED, UNMEASURED = "FAILED", "not measured"
Result = TypeVar("Result")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=["table", *TABLE, *OTHERS], default=["table", *OTHERS])
    parser.add_argument("--capture", help="a generated capture")
    parser.add_argument("--large", help="one like it, with ten times the records")
    parser.add_argument("--real", help="a capture of real programs")
    parser.add_argument("--real-tenth", help="one like it, with a tenth of the records")
    parser.add_argument("--symbols", help="from make_symbols.py")
    parser.add_argument("--wide", help="one of many CPUs and tasks, attributed by switch records")
    parser.add_argument("--stacks", help="from make_stacks.py")
    return parser.parse_args()


def workloads_of(arguments: argparse.Namespace, folder: Path) -> list[Workload]:
    workloads = []
    if arguments.capture:
        usual = Capture(arguments.capture, folder)
        workloads.append(Workload("Generated", usual, usual, Capture(arguments.large, folder) if arguments.large else usual))
    if arguments.real:
        usual = Capture(arguments.real, folder)
        workloads.append(Workload("Real programs", usual, Capture(arguments.real_tenth, folder) if arguments.real_tenth else usual, usual))
    return workloads


def with_binaries_beside(path: str, folder: Path) -> Capture:
    return Capture(path, folder, ["--symfs", str(Path(path).parent)])


class Benchmark:
    """One part's failure does not stop the rest."""

    def __init__(self, arguments: argparse.Namespace, folder: Path) -> None:
        self.arguments, self.folder, self.workloads = arguments, folder, workloads_of(arguments, folder)
        self.chosen = set(arguments.only + TABLE * ("table" in arguments.only))
        self.has_failed = False

    def attempt(self, part: str, capture: Capture, measure: Callable[[], Result]) -> Result | str:
        print(f"{part}: {capture.name}", flush=True)
        try:
            return measure()
        except Failure as failure:
            print(f"  {FAILED}: {failure}", flush=True)
            self.has_failed = True
            return FAILED

    def measure(self, name: str, workload: Workload) -> Figure | str:
        if name == "growth" and workload.small is workload.large:
            return UNMEASURED
        return self.attempt(name, workload.usual, partial(PARTS[name].measure, workload, PARTS[name].target.limit))

    def measure_table(self) -> list[Row]:
        rows = [Row(part.target, [self.measure(name, one) for one in self.workloads]) for name, part in PARTS.items() if name in self.chosen]
        if "symbols" in self.chosen and self.arguments.symbols:
            capture = with_binaries_beside(self.arguments.symbols, self.folder)
            figure = self.attempt("symbols", capture, partial(memory_with_symbols, capture, SYMBOLS.limit))
            rows.append(Row(SYMBOLS, [figure, *[""] * (len(self.workloads) - 1)]))
        return rows

    def measure_others(self) -> None:
        wide, stacks = self.arguments.wide, self.arguments.stacks
        parts = {"views": (views.time_views, self.workloads[0].usual), "csv": (views.time_export, self.workloads[0].usual),
                 "wide": (views.time_wide, Capture(wide, self.folder) if wide else None),
                 "call-paths": (time_call_paths, with_binaries_beside(stacks, self.folder) if stacks else None)}
        for name, (measure, capture) in parts.items():
            if name in self.chosen and capture:
                self.attempt(name, capture, partial(measure, capture))


def main() -> None:
    arguments = parse_arguments()
    if not arguments.capture and not arguments.real:
        sys.exit("Name a capture: CAPTURE=FILE or REAL=FILE.")
    print(f"{len(CPUS)} CPUs. Whole commands, by the clock, with a warm page cache: medians of {RUNS} runs, or {SLOW_RUNS} of what takes seconds.")
    with tempfile.TemporaryDirectory(dir=Path(PROGRAM).parent) as folder:
        benchmark = Benchmark(arguments, Path(folder))
        benchmark.measure_others()  # first, so that their memory counts
        if rows := benchmark.measure_table():
            print("\nWhere a row has several cases, this is the worst.\n")
            print_table([f"{workload.name}: {workload.usual.name}" for workload in benchmark.workloads], rows)
    sys.exit(benchmark.has_failed)


if __name__ == "__main__":
    main()
