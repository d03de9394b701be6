"""Runs commands, and measures their wall-clock time and peak memory."""

from __future__ import annotations

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

PROGRAM = os.environ["SPESCOPE"]
CPUS = sorted(os.sched_getaffinity(0))
RUNS = int(os.environ.get("RUNS") or 7)
SLOW_RUNS = min(RUNS, 3)


class Failure(Exception):
    """A figure cannot be had, or would not be a fair one."""


class Run(NamedTuple):
    seconds: float
    mebibytes: float  # Linux counts this process's own memory too, until the command starts: so keep that small
    output: str = ""


def finish(process: subprocess.Popen[bytes], start: float) -> Run:
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    return Run(time.perf_counter() - start, usage.ru_maxrss / 1024)


def run(command: Sequence[str], keep: bool = False) -> Run:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        try:
            process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output if keep else subprocess.DEVNULL, stderr=errors)
        except OSError as error:
            raise Failure(str(error)) from error
        result = finish(process, start)
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            raise Failure(f"{' '.join(command)} failed:\n{errors.read()}")
        return result._replace(output=output.read())


def browse(command: Sequence[str]) -> Run:
    """Goes to the last row of each numbered view. The explorer holds each key back until it can act on it."""
    ours, theirs = os.openpty()
    start = time.perf_counter()
    process = subprocess.Popen(command, stdin=theirs, stdout=theirs, env={**os.environ, "TERM": "xterm"})
    os.close(theirs)
    try:
        os.read(ours, 1)
        os.write(ours, b"".join(b"%d\x1bOF\x1bOA" % view for view in range(1, 10)) + b"q")
        while os.read(ours, 1 << 16):
            pass
    except OSError:  # how a terminal says that the other end has closed
        pass
    result = finish(process, start)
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
