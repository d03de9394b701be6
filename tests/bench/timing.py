"""Runs commands, and measures their wall-clock time and peak memory."""

from __future__ import annotations

import os
import statistics
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple

PROGRAM = os.environ["SPESCOPE"]
MEASURE = str(Path(PROGRAM).parent / "bench/measure")
CPUS = sorted(os.sched_getaffinity(0))
RUNS = int(os.environ.get("RUNS") or 7)
SLOW_RUNS = min(RUNS, 3)


class Failure(Exception):
    """A figure cannot be had, or would not be a fair one."""


class Run(NamedTuple):
    seconds: float
    mebibytes: float
    output: str = ""


def start(command: Sequence[str], figures: IO[str], **options: Any) -> subprocess.Popen[bytes]:
    try:
        return subprocess.Popen([MEASURE, str(figures.fileno()), *command], pass_fds=[figures.fileno()], **options)
    except OSError as error:
        raise Failure(str(error)) from error


def finish(process: subprocess.Popen[bytes], figures: IO[str]) -> Run:
    """Zeros if the command has failed."""
    if process.wait():
        return Run(0, 0)
    figures.seek(0)
    seconds, kibibytes = figures.read().split()
    return Run(float(seconds), int(kibibytes) / 1024)


def run(command: Sequence[str], keep: bool = False) -> Run:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors, tempfile.TemporaryFile("w+") as figures:
        process = start(command, figures, stdin=subprocess.DEVNULL, stdout=output if keep else subprocess.DEVNULL, stderr=errors)
        result = finish(process, figures)
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            raise Failure(f"{' '.join(command)} failed:\n{errors.read()}")
        return result._replace(output=output.read())


def browse(command: Sequence[str]) -> Run:
    """Goes to the last row of each numbered view. The explorer holds each key back until it can act on it."""
    ours, theirs = os.openpty()
    with tempfile.TemporaryFile("w+") as figures:
        process = start(command, figures, stdin=theirs, stdout=theirs, env={**os.environ, "TERM": "xterm"})
        os.close(theirs)
        try:
            os.read(ours, 1)
            os.write(ours, b"".join(b"%d\x1bOF\x1bOA" % view for view in range(1, 10)) + b"q")
            while os.read(ours, 1 << 16):
                pass
        except OSError:  # how a terminal says that the other end has closed
            pass
        result = finish(process, figures)
    os.close(ours)
    if process.returncode:
        raise Failure(f"{' '.join(command)} failed")
    return result


def medians(*rivals: Callable[[], Run], times: int = RUNS) -> list[Run]:
    """The median time and the largest memory of each. They take turns, so that a change in the machine's load hits all."""
    turns = [[once() for once in rivals] for _ in range(times)]
    return [Run(statistics.median(one.seconds for one in runs), max(one.mebibytes for one in runs), runs[-1].output) for runs in zip(*turns)]


def median(once: Callable[[], Run], times: int = RUNS) -> Run:
    return medians(once, times=times)[0]
