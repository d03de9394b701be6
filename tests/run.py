"""Runs the unit-test program and the named folders of Python tests, and counts them together."""

from __future__ import annotations

import argparse
import itertools
import multiprocessing
import os
import signal
import subprocess
import sys
import time
import unittest
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

from expected_skips import is_expected

# The tests of each class, which share its fixtures. Workers inherit this list, since not every test can be pickled.
GROUPS: list[list[unittest.TestCase]] = []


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


class Outcome(NamedTuple):
    passed: int
    failed: int
    notes: list[str]
    seconds: float


def run_group(index: int) -> Outcome:
    result, began = unittest.TestResult(), time.monotonic()
    unittest.TestSuite(GROUPS[index]).run(result)
    # On a busy host, a guest of QEMU 7.2 can stop without a word when its kernel patches its own code, as opening a perf event makes it do.
    hangs = [trace for _, trace in result.errors if "GuestHung: " in trace]
    if hangs and not result.failures:
        print(f"\nThe guest hung, so this class of tests runs once more in a new one.\n{hangs[0]}")
        result = unittest.TestResult()
        unittest.TestSuite(GROUPS[index]).run(result)
    skips = [(test, reason) for test, reason in result.skipped if is_expected(reason)]
    faults = result.failures + result.errors + [(test, f"Skipped for a reason that tests/expected_skips.py does not allow here: {reason}")
                                                for test, reason in result.skipped if not is_expected(reason)]
    failed = len({getattr(test, "test_case", test).id() for test, _ in faults})
    for test, trace in faults:
        print(f"\nFAILED {test.id()}\n{trace}")
    passed = max(result.testsRun - failed - len(skips), 0)
    print("." * passed, end="", flush=True)
    return Outcome(passed, failed, [f"skipped {test.id()}: {reason}" for test, reason in skips], time.monotonic() - began)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--unit", help="the unit-test program")
    parser.add_argument("--only", default="", help="run only tests with one of these words in their names")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)), help="how many classes of tests to run at once")
    parser.add_argument("--slowest", type=int, default=0, metavar="N", help="list the N classes that took longest")
    parser.add_argument("folders", nargs="*")
    arguments = parser.parse_args()

    # A shell's background job ignores these, and so would the programs under test.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for number in signal.SIGQUIT, signal.SIGHUP:
        signal.signal(number, signal.SIG_DFL)
    top = Path(__file__).parent
    tests = list(unit_tests(arguments.unit)) if arguments.unit else []
    for folder in arguments.folders:
        tests += flatten(unittest.TestLoader().discover(str(top / folder), top_level_dir=str(top)))
    chosen = [test for test in tests if any(word in test.id() for word in arguments.only.split() or [""])]
    GROUPS.extend(list(group) for _, group in itertools.groupby(chosen, type))
    if arguments.jobs == 1:
        outcomes = list(map(run_group, range(len(GROUPS))))
    else:
        with ProcessPoolExecutor(arguments.jobs, multiprocessing.get_context("fork")) as pool:
            outcomes = list(pool.map(run_group, range(len(GROUPS))))
    print("", *(note for outcome in outcomes for note in outcome.notes), sep="\n")
    for outcome, group in sorted(zip(outcomes, GROUPS), key=lambda pair: -pair[0].seconds)[:arguments.slowest]:
        print(f"{outcome.seconds:6.1f} s  {group[0].id().rpartition('.')[0]}")
    passed, failed = sum(outcome.passed for outcome in outcomes), sum(outcome.failed for outcome in outcomes)
    print(f"{passed} passed, {failed} failed")
    return 1 if failed or not passed else 0


if __name__ == "__main__":
    sys.exit(main())
