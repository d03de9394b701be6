"""A capture under test, with a store that no timed command can leave a result in for the next."""

from __future__ import annotations

import csv
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from bench.table import Figure, show
from bench.timing import PROGRAM, SLOW_RUNS, Failure, Run, browse, median, run


def rows_of(text: str) -> list[dict[str, str]]:
    return list(csv.DictReader(text.splitlines()))


class Capture:
    """Imported when first asked about. `peak` is the most memory that any command has taken on it."""

    def __init__(self, path: str, parent: Path, options: Sequence[str] = ()) -> None:
        self.path, self.name, self.options = path, Path(path).name, options
        self.folder = Path(tempfile.mkdtemp(dir=parent))
        self.store, self.first_store = self.folder / "store", self.folder / "first"
        self.peak = Figure(0)
        self.opened_at: int | None = None

    def command(self, verb: str, *more: str) -> list[str]:
        return [PROGRAM, verb, self.path, "--store", str(self.store), *self.options, *more]

    def note(self, result: Run, doing: str) -> Run:
        self.peak = max(self.peak, Figure(result.mebibytes, f"{doing} of {self.name}"))
        return result

    def first_open(self, verb: str = "report") -> Run:
        self.store.unlink(missing_ok=True)
        result = self.note(run(self.command(verb)), "first open")
        if not self.first_store.exists():
            shutil.copyfile(self.store, self.first_store)
            os.sync()  # or writing the copy would slow the next command
        self.opened_at = self.store.stat().st_mtime_ns
        return result

    def reset(self) -> None:
        """Leaves the store as the first open did."""
        if self.opened_at is None:
            self.first_open()
        elif self.store.stat().st_mtime_ns != self.opened_at:
            shutil.copyfile(self.first_store, self.store)
            os.sync()
            self.opened_at = self.store.stat().st_mtime_ns

    def again(self, verb: str, *more: str, keep: bool = False) -> Run:
        """With whatever earlier commands have kept in the store."""
        return self.note(run(self.command(verb, *more), keep), more[more.index("--view") + 1] if "--view" in more else verb)

    def ask(self, verb: str, *more: str, keep: bool = False) -> Run:
        self.reset()
        return self.again(verb, *more, keep=keep)

    def report(self, *more: str) -> Callable[[], Run]:
        return lambda: self.ask("report", *more)

    def rows(self, *more: str) -> list[dict[str, str]]:
        return rows_of(self.ask("report", "--format", "csv", *more, keep=True).output)

    def browse(self) -> Run:
        self.reset()
        return self.note(browse(self.command("browse")), "browsing")

    @cached_property
    def processes(self) -> list[dict[str, str]]:
        return self.rows("--group-by", "pid", "--columns", "pid,samples", "--limit", "0")

    @property
    def records(self) -> int:
        return sum(int(row["samples"]) for row in self.processes)

    @property
    def size(self) -> str:
        return f"{self.records / 1e6:.3g}M"

    @property
    def busiest_pid(self) -> str:
        return max(self.processes, key=lambda row: int(row["samples"]))["pid"] or "none"

    @cached_property
    def perf_report(self) -> Run:
        records = self.records  # also brings the capture into the page cache
        command = ["perf", "report", "-f", "-i", self.path, "--itrace=i1i", "--stdio", "-s", "sym"]
        result = median(lambda: run(command, keep=True), SLOW_RUNS)
        counted = re.search(r"Event count \(approx\.\): (\d+)", result.output)
        if not counted or int(counted[1]) != records:
            raise Failure(f"perf counts {counted[1] if counted else 'no'} samples, not {records}: no fair comparison")
        show(f"perf report, {self.size} records", result)
        return result._replace(output="")


class Workload(NamedTuple):
    """A column of the table. `small` and `large` are alike but for their records, and one of them is `usual`."""

    name: str
    usual: Capture
    small: Capture
    large: Capture
