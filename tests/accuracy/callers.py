"""Measures estimated call paths against the true ones, on synthetic captures from the emulator.

With no command it runs two_callers.c at several speeds of turn. `nearest` is the plain method, for comparison: the
nearest stack in time that holds the function.
"""

from __future__ import annotations

import argparse
import subprocess
import tempfile
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from emulator.capture import emulate, write_capture
from support.binaries import cross
from support.case import PROGRAM, Rows, parse_csv

# As many SPE samples for each stack as `record -g` takes of a thread that runs at 3 GHz and an instruction a cycle.
PERIOD, STACK_CYCLES = 1024, 24_000
CYCLES_FOR_A_COLD_CALL = 720  # with its share of the warm ones


class Judged(NamedTuple):
    """An SPE sample, and its paths. One that is not known is empty."""

    symbol: str
    missed: bool
    true: str
    estimated: str
    nearest: str


def samples_of(capture: Path) -> tuple[Rows, Rows]:
    """Those of SPE, and the stacks."""
    command = [PROGRAM, "report", str(capture), "--view", "samples", "--format", "csv", "--columns", "event,time_ns,tid,symbol,events,stack,stack_estimated"]
    rows = parse_csv(subprocess.run(command, text=True, stdout=subprocess.PIPE, check=True).stdout)
    return [row for row in rows if row["event"] != "cycles"], [row for row in rows if row["event"] == "cycles"]


def nearest_paths(samples: Rows, stacks: Rows) -> list[str]:
    seen: dict[tuple[str, str], list[tuple[int, str]]] = defaultdict(list)
    for stack in stacks:
        frames = stack["stack"].split(";")
        for name, depth in {name: depth for depth, name in enumerate(frames)}.items():
            seen[stack["tid"], name].append((int(stack["time_ns"]), ";".join(frames[:depth + 1])))

    def nearest(sample: dict[str, str]) -> str:
        own, time = seen[sample["tid"], sample["symbol"]], int(sample["time_ns"])
        at = bisect_left(own, (time, ""))
        return min(own[max(at - 1, 0):at + 1], key=lambda stack: abs(stack[0] - time), default=(0, ""))[1]

    return list(map(nearest, samples))


def judge(folder: Path, command: Sequence[str | Path], period: int = PERIOD, stack_cycles: int = STACK_CYCLES, seed: int = 1) -> list[Judged]:
    """The true paths get their names from a second capture, in which each SPE sample is a stack."""
    run = emulate(folder / "perf.data", command, period=period, stack_cycles=stack_cycles, seed=seed)
    write_capture(replace(run, samples=[], stacks=run.samples), folder / "truth.data")
    (samples, stacks), (_, truth) = samples_of(folder / "perf.data"), samples_of(folder / "truth.data")
    assert [row["time_ns"] for row in samples] == [row["time_ns"] for row in truth]
    return [Judged(row["symbol"], "l1d-miss" in row["events"], true["stack"], row["stack"] if row["stack_estimated"] else "", nearest)
            for row, true, nearest in zip(samples, truth, nearest_paths(samples, stacks))]


def build_two_callers(folder: Path) -> Path:
    cross("gcc", "-O1", "-static", "-Wl,--build-id", Path(__file__).with_name("two_callers.c"), "-o", folder / "two_callers")
    return folder / "two_callers"


def share_of_cold(samples: Sequence[Judged], method: str, misses_only: bool) -> float:
    """In percent of add_up's samples or misses."""
    paths = [getattr(one, method) for one in samples if one.symbol == "add_up" and (one.missed or not misses_only)]
    return 100 * sum(";cold;" in path for path in paths) / len(paths)


def misplaced(samples: Sequence[Judged], method: str, depth: int) -> float:
    """The percentage of the samples that would have to move for the totals by the last `depth` frames to be right."""
    def totals(name: str) -> Counter[tuple[str, ...]]:
        return Counter(tuple(getattr(one, name).split(";")[-depth:]) for one in samples)

    return 100 * sum((totals(method) - totals("true")).values()) / len(samples)


def measure_two_callers(folder: Path, stacks: int, seed: int) -> None:
    program = build_two_callers(folder)
    print("turns in an interval | cold's misses: true, estimated, nearest | cold's samples: the same")
    for turn in 1000, 100, 33, 8, 1:
        samples = judge(folder, [program, str(turn), str(stacks * STACK_CYCLES // CYCLES_FOR_A_COLD_CALL)], seed=seed)
        shares = [f"{share_of_cold(samples, method, misses):5.1f}" for misses in (True, False) for method in ("true", "estimated", "nearest")]
        print(f"{STACK_CYCLES / (turn * CYCLES_FOR_A_COLD_CALL):20.2f} |", *shares[:3], "|", *shares[3:])


def measure_program(folder: Path, command: Sequence[str], seed: int) -> None:
    samples = judge(folder, command, seed=seed)
    matched = [one for one in samples if one.estimated and one.nearest]
    print(f"{len(samples)} samples; {100 * sum(not one.estimated for one in samples) / len(samples):.1f}% unmatched")
    for label, chosen in ("samples", matched), ("misses", [one for one in matched if one.missed]):
        for method in "estimated", "nearest":
            right = 100 * sum(getattr(one, method).split(";")[-2:] == one.true.split(";")[-2:] for one in chosen) / len(chosen)
            print(f"{len(chosen)} {label}, {method}: {right:.1f}% have the right caller; misplaced: "
                  f"{misplaced(chosen, method, 2):.1f}% by caller, {misplaced(chosen, method, 10_000):.1f}% by path")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stacks", type=int, default=6000, help="about how many two_callers.c is to run for")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("command", nargs="*", help="an AArch64 program, and its arguments")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if options.command:
            measure_program(Path(folder), options.command, options.seed)
        else:
            measure_two_callers(Path(folder), options.stacks, options.seed)


if __name__ == "__main__":
    main()
