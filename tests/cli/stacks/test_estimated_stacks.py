"""SPE samples take their callers from the stacks of another event. All captures here are synthetic."""

import random
import shutil
from collections import Counter

from accuracy import callers
from support import spe
from support.binaries import Binary
from support.case import Case
from support.ordinary import CALLCHAIN, SOFTWARE, USER_MARK, Event, SampleWriter
from support.perfdata import NS_PER_TICK, Task

BASE = 0x400000
ONE, TWO = Task(100, 100), Task(100, 101)
SECOND = 1_000_000_000 // NS_PER_TICK
CYCLES = Event("cycles", fields=CALLCHAIN)


class EstimatedStacks(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.binary = Binary.of_functions(cls.shared / "program", ["main", "left", "right", "copy", "leaf", "rare"])

    def pc(self, name):
        return BASE + self.binary[name] + 8

    def write(self, stacks, samples, event=CYCLES, path=None):
        """A stack is a task, a time and a path. A sample is a task, a time, a function, and whether it missed."""
        with SampleWriter(self.capture, [event], spe=True) as writer:
            writer.name(ONE, "program")
            writer.name(TWO, "worker")
            writer.map(ONE.pid, BASE, self.binary.text_size, path or self.binary.path, build_id=self.binary.build_id)
            for task, time, stack in stacks:
                chain = [USER_MARK, *map(self.pc, reversed(stack.split(";")))]
                writer.sample(task, time, chain[1], words=[len(chain), *chain])
            records = [spe.Record(pc=self.pc(name) + 4, tid=task.tid, ticks=time, events=spe.L1_HIT | spe.L1D_MISS * missed)
                       for task, time, name, missed in samples]
            for number, first in enumerate(range(0, len(records), 5000)):
                writer.trace(number % 4, records[first:first + 5000])

    def paths(self, *arguments):
        return [stack if estimated else "" for event, stack, estimated in self.samples("event,stack,stack_estimated", *arguments)
                if event.startswith("arm_spe")]

    def test_a_stack_is_cut_at_the_function_and_stays_in_its_thread(self):
        self.write([(ONE, 1000, "main;left;copy;leaf"), (TWO, 1500, "right;copy;left;copy")],
                   [(ONE, 1490, "copy", 0), (ONE, 1491, "main", 0), (TWO, 1492, "copy", 0), (TWO, 1493, "leaf", 0), (ONE, 1494, "rare", 0),
                    (ONE, 2000 + SECOND, "copy", 0)])
        self.assertEqual(self.paths(), ["main;left;copy", "main", "right;copy;left;copy", "", "", ""])
        self.assertEqual(Counter(self.samples("stack_estimated")), {("1",): 3, ("0",): 2, ("",): 3})
        health = self.health()
        self.assertEqual((health["estimated_stacks"], health["unmatched_stacks"]), (3, 3))
        self.assertIn("are estimates", "".join(self.run_program("report", "--view", "stacks", "--filter", "event~arm_spe")))
        for command in "report --group-by stack", "report --view tasks --filter under=left", "diff --view stacks --before tid=100 --after tid=101":
            self.assertIn("are estimates", "".join(self.run_program(*command.split())), command)
        self.assertRegex(self.run_program("report")[0], r"Arm SPE, 1 x Neoverse \w+, ")

    def test_a_diff_does_not_take_missing_stacks_for_a_saving(self):
        samples = [(ONE, 1001 + n, name, 0) for n, name in enumerate(["main"] + 200 * ["copy"])]
        self.write([(ONE, 1000, "main;copy")], samples)
        self.capture.rename(self.folder / "with")
        self.write([], samples)
        said = self.run_program("diff", "with", "perf.data", "--filter", "under=main event~arm_spe", "--fail-above", 10, status=1)[1]
        self.assertIn("with has call stacks, and perf.data has none", said)

    def test_stacks_at_switches_are_not_used(self):
        self.write([(ONE, 1000, "main;copy")], [(ONE, 1001, "copy", 0)], Event("context-switches", SOFTWARE, 3, fields=CALLCHAIN))
        self.assertEqual(self.paths(), [""])

    def test_a_binary_that_turns_up_gives_the_stacks(self):
        self.write([(ONE, 1000, "main;left;copy")], [(ONE, 1001, "copy", 0)], path=self.folder / "later")
        self.assertEqual(self.paths(), [""])
        shutil.copy(self.binary.path, self.folder / "later")
        self.assertEqual(self.paths(), ["main;left;copy"])

    def test_one_slow_request_keeps_its_own_caller(self):
        """Two callers alternate at random, but for 20 stacks a third has the function to itself."""
        chance = random.Random(1)
        stacks = [(ONE, 100 * n, f"main;{'rare' if 500 <= n < 520 else chance.choice(['left', 'right'])};copy") for n in range(1, 1000)]
        self.write(stacks, [(ONE, time, "copy", 0) for time in range(40_000, 60_000, 10)])
        rare = [path == "main;rare;copy" for path in self.paths()]
        self.assertGreater(sum(rare[1000:1190]), 180)
        self.assertLess(sum(rare[:990] + rare[1200:]), 20)

    def test_more_than_a_window_whatever_the_jobs(self):
        chance = random.Random(2)
        self.write([(ONE, 100 * n, f"main;{chance.choice(['left', 'right'])};copy") for n in range(1, 1400)],
                   [(ONE, time, "copy", time % 7 == 0) for time in range(1, 140_000)])
        one, four = (self.run_program("report", "--view", "samples", "--columns", "time_ns,stack", "--format", "csv", "--rebuild",
                                      "--jobs", jobs)[0] for jobs in (1, 4))
        self.assertTrue(one == four)
        self.assertNotIn("unmatched_stacks", self.health())

    def test_the_misses_go_to_the_caller_that_causes_them(self):
        program = callers.build_two_callers(self.folder)
        for turn, least in (300, 97), (8, 75):
            with self.subTest(turn=turn):
                samples = callers.judge(self.folder, [program, str(turn), "20000"], period=256)
                self.assertGreater(callers.share_of_cold(samples, "estimated", True), least)
                self.assertAlmostEqual(callers.share_of_cold(samples, "estimated", False), callers.share_of_cold(samples, "true", False), delta=10)
