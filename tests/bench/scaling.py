"""Measures the serial parts of an import on two cores, and predicts its time on more.

    SPESCOPE=build/spescope PYTHONPATH=tests python3 -m bench.scaling CAPTURE [OPTIONS OF IMPORT]

What runs on one thread takes as long as it does here. A parallel phase takes its CPU time over the number of threads, but
no less than its busiest mutex is held, nor than its writes take, which Linux serializes for each file. The prediction
leaves out memory bandwidth, the disk, and the cost of contention, so it is an upper bound.
"""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from bench.timing import PROGRAM, RUNS

SPE_THREADS = 32  # as in src/import/import.c


class Phase(NamedTuple):
    cpu: float
    locked: float
    writing: float

    def on(self, cores: int) -> float:
        return max(self.cpu / min(cores, SPE_THREADS), self.locked, self.writing)


class Import(NamedTuple):
    cpu: float
    phases: list[Phase]

    def alone(self) -> float:
        return self.cpu - sum(phase.cpu for phase in self.phases)

    def on(self, cores: int) -> float:
        return self.alone() + sum(phase.on(cores) for phase in self.phases)


def measure(folder: Path, arguments: list[str]) -> Import:
    (folder / "store").unlink(missing_ok=True)
    result = subprocess.run([PROGRAM, "import", *arguments, "--jobs", "2", "--store", folder / "store"], capture_output=True, text=True,
                            env={**os.environ, "LD_PRELOAD": str(folder / "serial_time.so")})
    if result.returncode:
        sys.exit(result.stderr)
    lines = [[int(word) / 1e9 for word in line.split()[2:]] for line in result.stderr.splitlines() if line.startswith("serial_time ")]
    return Import(lines[-1][0], [Phase(*line) for line in lines[:-1]])


def main() -> None:
    with tempfile.TemporaryDirectory(dir=os.environ.get("TMPDIR", "/var/tmp")) as name:
        folder = Path(name)
        subprocess.run([os.environ.get("CC", "cc"), "-O2", "-D_GNU_SOURCE", "-shared", "-fPIC", Path(__file__).with_name("serial_time.c"),
                        "-o", folder / "serial_time.so", "-ldl"], check=True)
        # A thread that is preempted under a lock inflates its time, so the least disturbed run counts.
        best = min((measure(folder, sys.argv[1:]) for _ in range(RUNS)), key=lambda run: run.on(SPE_THREADS))
    longest = max(best.phases, default=Phase(0, 0, 0))
    print(f"{best.cpu:.3f} s of CPU, of which {best.alone():.3f} s on one thread: a serial fraction of {best.alone() / best.cpu:.1%}")
    print(f"the longest parallel phase has {longest.cpu:.3f} s of CPU, {longest.locked:.3f} s under one mutex and {longest.writing:.3f} s of writes")
    for cores in 2, 8, 64, 192:
        print(f"predicted on {cores:3} cores: {best.on(cores):.3f} s, {best.cpu / best.on(cores):.1f} times as fast as on one")


if __name__ == "__main__":
    main()
