"""Prints measurements as they come, and then the table of targets."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from bench.timing import Run

MEBIBYTES = 128


class Target(NamedTuple):
    title: str
    limit: float
    unit: str
    at_most: bool = False

    def is_met(self, value: float) -> bool:
        return value <= self.limit if self.at_most else value >= self.limit

    def __str__(self) -> str:
        return f"{'at most' if self.at_most else 'at least'} {self.limit:g}{self.unit}"


class Figure(NamedTuple):
    value: float
    case: str = ""  # which of several was the worst, or what else qualifies it


class Row(NamedTuple):
    target: Target
    figures: Sequence[Figure | str]  # one for each workload, or why there is none


def mark(met: bool) -> str:
    return "" if met else "  MISSED"


def show(name: str, result: Run, remark: str = "", met: bool = True) -> None:
    print(f"  {name:<52}{result.seconds:9.4f} s{result.mebibytes:6.0f} MiB  {remark}{mark(met)}".rstrip(), flush=True)


def show_faster(name: str, ours: Run, rival: Run, target: float) -> Figure:
    ratio = rival.seconds / ours.seconds
    show(name, ours, f"{ratio:7.2f} times as fast (target {target:g})", ratio >= target)
    return Figure(ratio, name)


def show_longer(name: str, ours: Run, base: Run, target: float) -> Figure:
    ratio = ours.seconds / base.seconds
    show(name, ours, f"{ratio:7.2f} times as long (target {target:g})", ratio <= target)
    return Figure(ratio, name)


def cell(target: Target, figure: Figure | str) -> str:
    if isinstance(figure, str):
        return figure
    digits = 0 if figure.value >= 100 else 1 if figure.value >= 10 else 2 if figure.value >= 0.1 else 3
    return f"{figure.value:.{digits}f}{target.unit}{'' if target.is_met(figure.value) else ' MISSED'}" + f" ({figure.case})" * bool(figure.case)


def print_table(workloads: Sequence[str], rows: Sequence[Row]) -> None:
    """As Markdown, for docs/performance.md."""
    lines = [["", "Target", *workloads], *([row.target.title, str(row.target), *(cell(row.target, one) for one in row.figures)] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines)]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        print("| " + " | ".join(text.ljust(width) for text, width in zip(line, widths)) + " |")
