"""Counts the false alarms and misses of `diff --fail-above` on recordings of real programs.

A trial records one program four times, in random order: twice with the same work, and with 1.3 and 2 times as much.
"""

from __future__ import annotations

import argparse
import csv
import io
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path

PROGRAM = os.environ.get("SPESCOPE", "build/spescope")
WORK = {"before": 1.0, "rerun": 1.0, "1.3 times the work": 1.3, "twice the work": 2.0}
LIMITS, RUNS = (5, 10, 20), (1, 3)
Trial = dict[str, Path]


def text_file(folder: Path, size: float) -> str:
    """Words of a made-up language, which compress about as text does."""
    path = folder / f"text-{int(size)}"
    if not path.exists():
        rng = random.Random(1)
        words = ["".join(rng.choices("etaoinshrdlucmfw", k=rng.randint(2, 9))) for _ in range(5000)]
        path.write_text(" ".join(rng.choices(words, k=int(size) // 5))[:int(size)])
    return str(path)


# Each takes 0.15 to 0.25 CPU-seconds at a work of 1.
COMMANDS: dict[str, Callable[[Path, float], list[str]]] = {
    "gzip": lambda folder, work: ["-c", text_file(folder, 4e6 * work)],
    "bzip2": lambda folder, work: ["-1", "-c", text_file(folder, 3e6 * work)],
    "xz": lambda folder, work: ["-0", "-T1", "-c", text_file(folder, 3e6 * work)],
    "sqlite3": lambda _, work: [":memory:", "with recursive n(i) as (select 1 union all select i + 1 from n "
                                f"where i < {int(4e5 * work)}) select sum(length(printf('%x', i * i))) from n"],
    "perl": lambda _, work: ["-e", f"$h{{$_ * 7919 % 5003}} += length for 1 .. {int(2e6 * work)}"],
}


def record_trial(folder: Path, name: str, number: int, rng: random.Random) -> Trial:
    trial = {}
    for case in rng.sample(list(WORK), len(WORK)):
        trial[case] = folder / f"{name}-{number}-{list(WORK).index(case)}.data"
        subprocess.run([PROGRAM, "record", "-e", "cpu-clock:u", "-o", str(trial[case]), "--", name, *COMMANDS[name](folder, WORK[case])],
                       check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return trial


def gate(trials: list[Trial], case: str, limit: int) -> tuple[int, dict[str, str]]:
    """The exit status, and the headline."""
    done = subprocess.run([PROGRAM, "diff", *(str(trial["before"]) for trial in trials), "--vs", *(str(trial[case]) for trial in trials),
                           "--fail-above", str(limit), "--totals", "--format", "csv"], capture_output=True, text=True)
    rows = list(csv.DictReader(io.StringIO(done.stdout)))
    if not rows:
        sys.exit(done.stderr)
    return done.returncode, rows[0]


def report(by_program: dict[str, list[Trial]]) -> None:
    print("| Runs a side | After | Comparisons | " + " | ".join(f"Limit {limit}%" for limit in LIMITS) + " |")
    for runs in RUNS:
        groups = [trials[at:at + runs] for trials in by_program.values() for at in range(0, len(trials) - runs + 1, runs)]
        for case in list(WORK)[1:]:
            counts = [Counter(gate(group, case, limit)[0] for group in groups) for limit in LIMITS]
            cells = [f"{count[3]} failed, {count[0]} passed, {count[1]} undecided" for count in counts]
            print(f"| {runs} | {case} | {len(groups)} | {' | '.join(cells)} |")
    for name, trials in by_program.items():
        rows = [gate([trial], "rerun", 0)[1] for trial in trials]
        changes = [abs(float(row["cost_change"])) for row in rows]
        print(f"{name}: {statistics.median(int(row['before_samples']) for row in rows):.0f} samples and "
              f"{statistics.median(int(row['before_cost']) for row in rows) / 1e9:.2f} s a run; reruns differ by "
              f"{statistics.median(changes):.1f}% at the median, and at most {max(changes):.1f}%")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=12, help="for each program")
    trials = parser.parse_args().trials
    missing = [name for name in COMMANDS if not shutil.which(name)]
    if missing:
        sys.exit(f"These programs are needed: {', '.join(missing)}")
    with tempfile.TemporaryDirectory(prefix="spescope-gate-") as folder:
        os.environ["PERF_BUILDID_DIR"] = f"{folder}/debug"
        rng = random.Random(1)
        by_program = {name: [record_trial(Path(folder), name, number, rng) for number in range(trials)] for name in COMMANDS}
        print(f"{os.cpu_count()} CPUs, with a load average of {os.getloadavg()[0]:.1f}")
        report(by_program)


if __name__ == "__main__":
    main()
