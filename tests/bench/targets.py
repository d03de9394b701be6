"""The project's targets for speed and size, and how each is measured on a workload."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from bench import duckdb_peer, one_chunk
from bench.capture import Capture, Workload
from bench.table import MEBIBYTES, Figure, Target, mark, show, show_faster, show_longer
from bench.timing import PROGRAM, Failure, Run, median, medians, run

KEPT_VIEWS = ("findings", "sharing")
TARGET_KEYS = ("moving", "paging", "going back")
GROWING = {"profile": ("--view", "profile"), "memory": ("--view", "memory"), "tasks": ("--view", "tasks"), "op=load": ("--filter", "op=load")}


def first_open(workload: Workload, target: float) -> Figure:
    perf = workload.usual.perf_report
    return Figure(show_faster("first open to profile", median(workload.usual.first_open), perf, target).value)


def broad_filters(capture: Capture) -> dict[str, str]:
    """One on each kind of column: the task, the operation, its latency, the CPU and the time."""
    first, last = (int(capture.rows("--view", "samples", "--columns", "time_ns", "--sort", f"time_ns:{way}", "--limit", "1")[0]["time_ns"])
                   for way in ("asc", "desc"))
    return {"pid!=busiest": f"pid!={capture.busiest_pid}", "op=load": "op=load", "total_lat>4": "total_lat>4", "cpu!=0": "cpu!=0",
            "all but the first tenth of the time": f"time_ns>{first + (last - first) // 10}"}


def broad_filter(workload: Workload, target: float) -> Figure:
    capture = workload.usual
    perf = capture.perf_report
    return min(show_faster(f"{view}, {name}", median(capture.report("--view", view, "--filter", terms)), perf, target)
               for name, terms in broad_filters(capture).items() for view in ("profile", "memory"))


def growth(workload: Workload, target: float) -> Figure:
    small, large = workload.small, workload.large
    if not 9.5 < large.records / small.records < 10.5:
        raise Failure(f"this needs a second capture, with ten times the records of {small.name}")
    figures = []
    for name, arguments in GROWING.items():
        few, many = medians(small.report(*arguments), large.report(*arguments))
        show(f"{name}, {small.size} records", few)
        figures.append(Figure(show_longer(f"{name}, {large.size} records", many, few, target).value, f"{name}, {small.size} to {large.size}"))
    return max(figures)


def second_time(workload: Workload, target: float) -> Figure:
    """The one row that is timed from kept results. The profile is timed from a store that never had any."""
    capture = workload.usual
    keeping = Capture(capture.path, capture.folder)
    keeping.reset()
    figures = []
    for view in KEPT_VIEWS:
        first = keeping.again("report", "--view", view, keep=True)
        second, profile = medians(lambda: keeping.again("report", "--view", view, keep=True), capture.report())
        if second.output != first.output:
            raise Failure(f"{view} differs the second time")
        show(f"{view}, the first time", first)
        show("profile", profile)
        figures.append(Figure(show_longer(f"{view}, the second time", second, profile, target).value, view))
    return max(figures)


def named_numbers(result: Run) -> dict[str, float]:
    """From a program that prints a name, a tab and a number on each line."""
    return {name: float(number) for name, number in (line.split("\t") for line in result.output.splitlines())}


def keys(workload: Workload, target: float) -> Figure:
    capture = workload.large
    capture.reset()
    result = run([sys.executable, "-B", "-m", "bench.keys", capture.path, "--store", str(capture.store)], keep=True)
    costs = named_numbers(capture.note(result, "browsing with filters"))
    for name, milliseconds in costs.items():
        remark = f" (target {target:g}){mark(milliseconds <= target)}" if name in TARGET_KEYS else ""
        print(f"  {name + ', ' + capture.size + ' records':<52}{milliseconds:9.1f} ms of CPU at worst{remark}")
    return max(Figure(costs[name], f"{name}, at {capture.size}") for name in TARGET_KEYS)


def live_refresh(workload: Workload, target: float) -> Figure:
    seconds = named_numbers(run([str(Path(PROGRAM).parent / "bench/live-refresh"), workload.usual.path], keep=True))
    for name, value in seconds.items():
        print(f"  {'a live refresh after one ' + name:<52}{value:9.4f} s of CPU")
    return Figure(seconds["hour"] / seconds["minute"])


def peak_of(capture: Capture, views: tuple[str, ...], target: float) -> Figure:
    """Earlier parts' commands count too."""
    results = {"first open": capture.first_open()} if capture.opened_at is None else {}
    results |= {view: capture.ask("report", "--view", view) for view in views}
    results["browsing views 1 to 9"] = capture.browse()
    for name, result in results.items():
        show(f"{name}, {capture.size} records", result, f"(target {target:g} MiB)", result.mebibytes <= target)
    return capture.peak


def memory(workload: Workload, target: float) -> Figure:
    return max(peak_of(capture, ("cachelines",), target) for capture in dict.fromkeys((workload.usual, workload.large)))


def memory_with_symbols(capture: Capture, target: float) -> Figure:
    return peak_of(capture, ("profile", "findings"), target)


def store_size(workload: Workload, target: float) -> Figure:
    capture = workload.usual
    records = capture.records
    capture.reset()
    at_first = capture.store.stat().st_size / records
    for view in (*KEPT_VIEWS, "types"):
        capture.again("report", "--view", view)
    size = capture.store.stat().st_size / records
    print(f"  {records:,} records of {os.path.getsize(capture.path) / records:.1f} bytes; the store takes {at_first:.2f} at first, and "
          f"{size:.2f} after findings, sharing and types (target {target:g}){mark(size <= target)}")
    return Figure(size)


class Part(NamedTuple):
    target: Target
    measure: Callable[[Workload, float], Figure]


# In the table's order, with memory after all that it counts.
PARTS = {
    "open": Part(Target("First open to profile, against `perf report`", 35, "×"), first_open),
    "filter": Part(Target("A broad filter, against the same", 250, "×"), broad_filter),
    "growth": Part(Target("profile, memory, tasks and `op=load`, time at 10× the records", 2, "×", at_most=True), growth),
    "second": Part(Target("findings and sharing the second time, over profile's time", 1, "×", at_most=True), second_time),
    "chunk": Part(Target("One raw chunk of trace on two cores, against one", 1.6, "×"),
                  lambda workload, target: one_chunk.two_cores_against_one(workload.usual, target)),
    "cachelines": Part(Target("cachelines, against DuckDB", 1.5, "×"), lambda workload, target: duckdb_peer.cachelines(workload.usual, target)),
    "sql": Part(Target("`sql` GROUP BY symbol, against DuckDB", 0.5, "×"),
                lambda workload, target: duckdb_peer.group_by_symbol(workload.usual, target)),
    "keys": Part(Target("Moving, paging or going back in the explorer, CPU time", 16, " ms", at_most=True), keys),
    "live": Part(Target("A live refresh after an hour, over one after a minute, CPU time", 2, "×", at_most=True), live_refresh),
    "store": Part(Target("Store, with rollups and kept results, for each record", 12, " bytes", at_most=True), store_size),
    "memory": Part(Target("Peak memory", MEBIBYTES, " MiB", at_most=True), memory),
}
SYMBOLS = Target("Peak memory with a million symbols", MEBIBYTES, " MiB", at_most=True)
