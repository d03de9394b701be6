"""A test that runs the real program in a folder of its own."""

from __future__ import annotations

import csv
import io
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any

PROGRAM = os.environ.get("SPESCOPE", "build/spescope")
EMULATED = os.environ.get("EMULATED")  # the machine that qemu-user makes for PROGRAM, if it runs there
MACHINE = EMULATED or os.uname().machine
Rows = list[dict[str, str]]


def affordable(count: int) -> int:
    """A number of cases or of records, cut down under emulation, which is more than ten times slower."""
    return max(count // 10, 1) if EMULATED else count


def parse_csv(text: str) -> Rows:
    return list(csv.DictReader(io.StringIO(text, newline=""), strict=True))


def pick(rows: Rows, *names: str) -> list[tuple[str, ...]]:
    return [tuple(row[name] for name in names) for row in rows]


class Case(unittest.TestCase):
    shared: Path  # lasts for the whole class

    @classmethod
    def setUpClass(cls) -> None:
        cls.shared = Path(tempfile.mkdtemp(prefix="spescope-test-")).resolve()
        cls.addClassCleanup(shutil.rmtree, cls.shared)

    def setUp(self) -> None:
        self.folder = Path(tempfile.mkdtemp(dir=self.shared))
        self.capture = self.folder / "perf.data"
        self.store = self.folder / "perf.data.spescope"
        (self.folder / "tmp").mkdir()
        self.env = {**os.environ, "XDG_CACHE_HOME": str(self.folder / "cache"), "TMPDIR": str(self.folder / "tmp"),
                    "LC_ALL": "C.UTF-8", "XDG_CONFIG_HOME": str(self.folder / "config"),
                    "PERF_BUILDID_DIR": str(self.shared / "debug")}
        for name in ("NO_COLOR", "DEBUGINFOD_URLS"):
            self.env.pop(name, None)

    def run_program(self, *arguments: object, status: int = 0, **options: Any) -> tuple[str, str]:
        """Returns standard output and standard error."""
        options = {"stdout": subprocess.PIPE, **options}
        done = subprocess.run([PROGRAM, *map(str, arguments)], cwd=self.folder, env=self.env, stderr=subprocess.PIPE,
                              timeout=120, **options)
        self.assertEqual(done.returncode, status, done.stderr)
        return (done.stdout or b"").decode(), done.stderr.decode()

    def refusal(self, *arguments: object, status: int = 1, **options: Any) -> str:
        """The one line that the program fails with."""
        output, message = self.run_program(*arguments, status=status, **options)
        self.assertEqual((output, message.count("\n")), ("", 1), message)
        return message

    def peak_memory(self, *arguments: object) -> int:
        """In bytes. Measured from a fresh process, because a child's peak starts at that of its parent."""
        script = ("import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
                  "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)")
        command = [sys.executable, "-c", script, PROGRAM, *map(str, arguments)]
        done = subprocess.run(command, cwd=self.folder, env=self.env, capture_output=True)
        self.assertEqual(done.returncode, 0, done.stderr)
        return int(done.stdout) << 10

    @staticmethod
    def is_sanitized() -> bool:
        return re.search(rb"__[at]san_init", Path(PROGRAM).read_bytes()) is not None

    def need_perf_events(self) -> None:
        if EMULATED:
            self.skipTest("qemu-user has no perf_event_open")
        if "yes:" not in self.run_program("doctor")[0]:
            self.skipTest("this user may not open perf events; see 'spescope doctor'")

    def report(self, *arguments: object) -> Rows:
        return parse_csv(self.run_program("report", "--format", "csv", *arguments)[0])

    def samples(self, columns: str, *arguments: object) -> list[tuple[str, ...]]:
        return pick(self.report("--view", "samples", "--columns", columns, *arguments), *columns.split(","))

    def health(self, *arguments: object) -> dict[str, int]:
        return {row["item"]: int(row["count"]) for row in self.report("--view", "health", *arguments)}

    def assert_same(self, found: list[Any], expected: list[Any]) -> None:
        """Like assertEqual, without its slow search for a small difference between long lists."""
        for index, (one, other) in enumerate(zip(found, expected)):
            self.assertEqual(one, other, f"at index {index}")
        self.assertEqual(len(found), len(expected))
