"""Times what the table of targets leaves out: the other views, an export, and a capture of many tasks."""

from __future__ import annotations

from bench.capture import Capture
from bench.table import show, show_faster
from bench.timing import SLOW_RUNS, median, run

AGGREGATE_VIEWS = ("profile", "memory", "tasks", "cpus", "latency", "function-memory", "thread-memory", "data", "pages",
                   "cachelines", "sharing", "numa", "branches", "targets", "timeline", "thread-timeline", "findings")
COLUMNS = "comm,pid,tid,cpu,time_ns,pc,vaddr,symbol,dso"
PERF_FIELDS = "comm,pid,tid,cpu,time,ip,addr,sym,dso"


def time_views(capture: Capture) -> None:
    perf = capture.perf_report
    for view in AGGREGATE_VIEWS[:2]:
        show_faster(f"{view}, busiest pid", median(capture.report("--view", view, "--pid", capture.busiest_pid)), perf, 200)
    for view in AGGREGATE_VIEWS:
        show_faster(view, median(capture.report("--view", view), SLOW_RUNS), perf, 30)


def time_export(capture: Capture) -> None:
    export = median(lambda: capture.ask("export", "--view", "samples", "--columns", COLUMNS, "-o", "-"), SLOW_RUNS)
    script = run(["perf", "script", "-f", "-i", capture.path, "--itrace=i1i", "--ns", "-F", PERF_FIELDS])
    show("perf script", script)
    show_faster("all samples to CSV", export, script, 10)


def time_wide(capture: Capture) -> None:
    perf = capture.perf_report
    show_faster("first open to profile", median(capture.first_open), perf, 15)
