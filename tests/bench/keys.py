"""The CPU time, of all threads, that the explorer takes for a key: in each numbered view, with and without a filter.

A view is first opened and left to finish its reading, which is not counted. Prints the worst milliseconds for each kind
of key; -v lists every view, with medians and the peak memory, on stderr.
"""

from __future__ import annotations

import argparse
import csv
import fcntl
import os
import select
import statistics
import struct
import subprocess
import sys
import tempfile
import termios
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from support.idle import cpu_seconds, wait_for_idle

UP, DOWN, PAGE_UP, PAGE_DOWN, HOME, END, BACK = "\x1bOA", "\x1bOB", "\x1b[5~", "\x1b[6~", "\x1bOH", "\x1bOF", "\x7f"
SAMPLES, TIMELINE = "3", "9"


class Cost(NamedTuple):
    worst: float
    median: float


class Explorer:
    def __init__(self, command: list[str], folder: str) -> None:
        self.terminal, theirs = os.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 50, 160, 0, 0))
        env = {**os.environ, "TERM": "xterm", "XDG_CONFIG_HOME": folder}
        self.process = subprocess.Popen(command, stdin=theirs, stdout=theirs, env=env)
        os.close(theirs)
        os.read(self.terminal, 1)
        wait_for_idle(self.process.pid, self.drain)

    def drain(self, seconds: float) -> None:
        while select.select([self.terminal], [], [], seconds)[0]:
            os.read(self.terminal, 1 << 16)

    def press(self, keys: str) -> float:
        """Returns the milliseconds, to the end of all that the keys set off."""
        before = cpu_seconds(self.process.pid)
        os.write(self.terminal, keys.encode())
        while cpu_seconds(self.process.pid) == before:
            self.drain(0.002)
        wait_for_idle(self.process.pid, self.drain)
        return 1000 * (cpu_seconds(self.process.pid) - before)

    def peak_mebibytes(self) -> float:
        return int(Path(f"/proc/{self.process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024

    def close(self) -> None:
        self.process.terminate()
        self.process.wait()
        os.close(self.terminal)


def try_view(explorer: Explorer, view: str) -> dict[str, list[float]]:
    """Samples in a new order, and a search of them that goes far, are new queries; so they are left out."""
    explorer.press(view)
    costs = {"moving": [explorer.press(key) for key in [DOWN] * 6 + [UP] * 2],
             "paging": [explorer.press(key) for key in [PAGE_DOWN] * 30 + [END] + [PAGE_UP] * 2 + [HOME]]}
    if view not in (SAMPLES, TIMELINE):
        costs["sorting"] = [explorer.press(key) for key in "r>><<"]
        costs["searching"] = [explorer.press("/\x15no such name\r"), explorer.press("n")]
    explorer.press("S")
    costs["going back"] = [explorer.press(BACK)]
    return costs


def busiest_thread(program: str, store: list[str]) -> str:
    command = [program, "report", *store, "--view", "tasks", "--format", "csv", "--limit", "1"]
    return next(csv.DictReader(subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.splitlines()))["tid"]


def measure(program: str, capture: str, store: str, verbose: bool = False) -> dict[str, Cost]:
    """The milliseconds for each kind of key. The store must have been imported."""
    arguments = [capture, "--store", store]
    costs: dict[str, list[float]] = defaultdict(list)
    for terms in ("", f"tid={busiest_thread(program, arguments)}", "cpu!=0"):
        with tempfile.TemporaryDirectory() as folder:
            explorer = Explorer([program, "browse", *arguments, *(["--filter", terms] if terms else [])], folder)
            try:
                for view in "123456789":
                    own = try_view(explorer, view)
                    for kind, times in own.items():
                        costs[kind] += times
                    if verbose:
                        figures = "  ".join(f"{kind} {max(times):.1f}/{statistics.median(times):.1f}" for kind, times in own.items())
                        print(f"{view} {terms:10} {explorer.peak_mebibytes():4.0f} MiB  {figures}", file=sys.stderr)
                costs["switching"] += [explorer.press(view) for view in "123456789"]
            finally:
                explorer.close()
    return {kind: Cost(max(times), statistics.median(times)) for kind, times in costs.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("capture")
    parser.add_argument("--store", required=True)
    parser.add_argument("-v", "--verbose", action="store_true")
    options = parser.parse_args()
    for kind, cost in measure(os.environ["SPESCOPE"], options.capture, options.store, options.verbose).items():
        print(f"{kind}\t{cost.worst:.1f}")
        if options.verbose:
            print(f"{kind}: median {cost.median:.1f}", file=sys.stderr)


if __name__ == "__main__":
    main()
