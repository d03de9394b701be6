"""Times two questions beside DuckDB, which has the same rows in a native table of its own, and checks both answers."""

from __future__ import annotations

import math
import os
import re
import shlex
import statistics
from collections.abc import Sequence
from functools import cache

from bench.capture import Capture, rows_of
from bench.table import Figure, show, show_faster
from bench.timing import CPUS, RUNS, Failure, medians, run

DUCKDB = os.environ.get("DUCKDB") or "duckdb"
# DuckDB is handed what spescope must work out from an address or a data source, and the narrowest types.
COLUMNS = {"symbol": "varchar", "data_pid": "integer", "mapping": "varchar", "cache_line": "ubigint", "op": "varchar", "peer": "boolean",
           "total_lat": "usmallint"}
LOAD = f"""
create temporary table incoming as from read_csv('/dev/stdin', header = true, auto_detect = false, columns = {COLUMNS});
create type symbols as enum (select distinct symbol from incoming where symbol is not null);
create type ops as enum (select distinct op from incoming where op is not null union values ('load'), ('store'));
create table samples as select * replace (symbol::symbols as symbol, op::ops as op) from incoming;
checkpoint"""
BY_SYMBOL = """select symbol, count(*) as samples, sum(total_lat) as cycles, avg(total_lat) as mean from samples
group by symbol order by samples desc"""
# The view's columns. Its `saturated` counts latencies at the limit of a counter of 12 or 16 bits.
CACHE_LINES = """select printf('0x%x', cache_line) as cache_line, * exclude (cache_line) from (
    select cache_line, data_pid as pid, count(*) as samples, sum(total_lat) as total_lat, avg(total_lat) as mean_lat,
        count_if(op = 'load') as loads, count_if(op = 'store') as stores, coalesce(count_if(peer), 0) as peer_loads, mapping,
        count_if(total_lat = 4095 or total_lat = 65535) as saturated, (count(total_lat) < 10)::integer as thin
    from samples where cache_line is not null group by data_pid, mapping, cache_line order by 4 desc limit {})
order by total_lat desc"""
SCREEN_ROWS = 30
Rows = list[dict[str, str]]


@cache
def duckdb_on(capture: Capture) -> list[str]:
    """Loads the table, and returns the command that reads it."""
    command = [DUCKDB, "-init", "/dev/null", "-bail", "-csv", "-nullvalue", "", "-cmd", f"set threads = {len(CPUS)}", str(capture.folder / "duckdb")]
    capture.reset()
    export = capture.command("export", "--view", "samples", "--columns", ",".join(COLUMNS), "--format", "csv", "-o", "-")
    run(["bash", "-o", "pipefail", "-c", f"{shlex.join(export)} | {shlex.join([*command, LOAD])}"])
    os.sync()
    return [*command, "-readonly"]


def is_same(ours: str, theirs: str | None) -> bool:
    """spescope rounds a mean to two places."""
    try:
        return ours == theirs or "." in ours and math.isclose(float(ours), float(theirs or ""), abs_tol=0.00501)
    except ValueError:
        return False


def check_among(ours: Rows, theirs: Rows, keys: Sequence[str]) -> None:
    by_key = {tuple(row[key] for key in keys): row for row in theirs}
    for row in ours:
        other = by_key.get(tuple(row[key] for key in keys), {})
        if not all(is_same(value, other.get(column)) for column, value in row.items()):
            raise Failure(f"spescope answers {row}, and DuckDB {other}")


def query_alone(duckdb: list[str], query: str) -> float:
    """The seconds that DuckDB's own timer gives, in a process that has the table in its buffers already."""
    output = run([*duckdb, "-c", ".output /dev/null", "-c", query, "-c", ".timer on", *["-c", query] * min(RUNS, 3)], keep=True).output
    return statistics.median(map(float, re.findall(r"Run Time \(s\): real ([\d.]+)", output)))


def race(capture: Capture, name: str, ours: Sequence[str], query: str, ranking: str, target: float) -> tuple[Figure, Rows, Rows]:
    """Both are timed as whole commands. Rows that tie may come in any order, but the column that ranks them must agree."""
    duckdb = duckdb_on(capture)
    own, peer = medians(lambda: capture.ask(*ours, "--format", "csv", keep=True), lambda: run([*duckdb, "-c", query], keep=True))
    own_rows, peer_rows = rows_of(own.output), rows_of(peer.output)
    if not own_rows or [row[ranking] for row in own_rows] != [row[ranking] for row in peer_rows]:
        raise Failure(f"{name}: spescope and DuckDB differ in {ranking}")
    alone = query_alone(duckdb, query)
    show(f"{name}, in DuckDB", peer, f"{alone:.3f} s for the query alone, repeated in one process")
    return Figure(show_faster(name, own, peer, target).value, f"{alone / own.seconds:.2f}× its query alone"), own_rows, peer_rows


def cachelines(capture: Capture, target: float) -> Figure:
    report = ("report", "--view", "cachelines", "--limit", str(SCREEN_ROWS))
    figure, ours, _ = race(capture, "cachelines", report, CACHE_LINES.format(SCREEN_ROWS), "total_lat", target)
    with_ties = run([*duckdb_on(capture), "-c", CACHE_LINES.format(100 * SCREEN_ROWS)], keep=True)
    check_among(ours, rows_of(with_ties.output), ("pid", "mapping", "cache_line"))
    return figure


def group_by_symbol(capture: Capture, target: float) -> Figure:
    figure, ours, theirs = race(capture, "sql GROUP BY symbol", ("sql", BY_SYMBOL), BY_SYMBOL, "samples", target)
    check_among(ours, theirs, ("symbol",))
    return figure
