"""Watches a process from outside: its CPU time, the bytes that it reads, and whether it has finished its work."""

import time
from collections.abc import Callable
from pathlib import Path


def cpu_seconds(pid: int) -> float:
    """Of all its threads, with those that have ended."""
    return time.clock_gettime(~pid << 3 | 2)  # what clock_getcpuclockid gives


def bytes_read(pid: int) -> int:
    return int(Path(f"/proc/{pid}/io").read_text().split()[1])


def is_asleep(pid: int) -> bool:
    try:
        return all((task / "stat").read_text().rpartition(")")[2].split()[0] == "S" for task in Path(f"/proc/{pid}/task").iterdir())
    except (FileNotFoundError, ProcessLookupError):  # a thread has just ended
        return False


def wait_for_idle(pid: int, pause: Callable[[float], object] = time.sleep, seconds: float = 600) -> None:
    """Until every thread sleeps, and none has run between two looks."""
    deadline, before = time.monotonic() + seconds, None
    while time.monotonic() < deadline:
        now = cpu_seconds(pid) if is_asleep(pid) else None
        if now is not None and now == before:
            return
        before = now
        pause(0.01)
    raise TimeoutError(f"process {pid} is still busy after {seconds} s")
