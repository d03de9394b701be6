"""Runs the unit-test program and the named folders of Python tests, and counts them together."""

from __future__ import annotations

import argparse
import subprocess
import sys
import unittest
from collections.abc import Iterator
from pathlib import Path


def unit_tests(program: str) -> Iterator[unittest.TestCase]:
    """Each runs in a process of its own, so that a crash fails only that one."""

    class Unit(unittest.TestCase):
        def __init__(self, name: str) -> None:
            super().__init__()
            self.name = name

        def id(self) -> str:
            return f"unit.{self.name}"

        __str__ = id

        def runTest(self) -> None:
            done = subprocess.run([program, self.name], capture_output=True, text=True, timeout=600)
            self.assertEqual(done.returncode, 0, done.stderr)

    return map(Unit, subprocess.check_output([program], text=True).split())


def flatten(suite: unittest.TestSuite) -> Iterator[unittest.TestCase]:
    for test in suite:
        if isinstance(test, unittest.TestSuite):
            yield from flatten(test)
        else:
            yield test


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--unit", help="the unit-test program")
    parser.add_argument("--only", default="", help="run only tests with this in their names")
    parser.add_argument("folders", nargs="*")
    arguments = parser.parse_args()

    top = Path(__file__).parent
    tests = list(unit_tests(arguments.unit)) if arguments.unit else []
    for folder in arguments.folders:
        tests += flatten(unittest.TestLoader().discover(str(top / folder), top_level_dir=str(top)))
    chosen = unittest.TestSuite(test for test in tests if arguments.only in test.id())
    result = unittest.TextTestRunner(stream=sys.stdout).run(chosen)
    failed = len({getattr(test, "test_case", test).id() for test, _ in result.failures + result.errors})
    passed = max(result.testsRun - failed - len(result.skipped), 0)
    for test, reason in result.skipped:
        print(f"skipped {test.id()}: {reason}")
    print(f"{passed} passed, {failed} failed")
    return 1 if failed or not passed else 0


if __name__ == "__main__":
    sys.exit(main())
