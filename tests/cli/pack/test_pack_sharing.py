"""A pack that lacks some who use a cache line never contradicts its capture. The captures are synthetic."""

from support.case import Case, parse_csv, pick
from support.perfdata import Task, ns
from support.scene import BASE, PEER_CORE, REMOTE_CHIP, Scene, compile_program

THREADS = Task(100, 100), Task(100, 101), Task(100, 102), Task(100, 103)


class PartialLines(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.program = compile_program(cls.shared)

    def write(self, uses, source=PEER_CORE):
        """Each thread writes and reads at an offset in one line, so many times a round."""
        load = self.program["reader"]
        with Scene(self.capture, self.program, THREADS) as scene:
            for _ in range(60):
                for task, (offset, count) in zip(THREADS, uses):
                    address = BASE + self.program["stats"] + offset
                    scene.add(count, task, load + 4, op="store", vaddr=address)
                    scene.add(count, task, load, vaddr=address, source=source, total=200)

    def verdicts(self, *arguments):
        return [row["verdict"] for row in self.report(*arguments, "--view", "sharing")]

    def kinds(self, *arguments):
        return {row["kind"] for row in self.report(*arguments, "--view", "findings")}

    def test_the_rest_would_seem_to_share_falsely(self):
        self.write([(0, 1), (32, 1), (0, 5), (0, 5)])
        self.run_program("pack", "--tid", "100,101", "-o", "two")
        self.run_program("pack", "two", "--redact", "-o", "again")
        self.assertEqual(self.verdicts("--tid", "100,101"), ["true"])
        for pack in "two", "again":
            self.assertEqual(self.verdicts(pack), ["true"])
            self.assertEqual(self.verdicts(pack, "--time", f",{ns(700)}"), ["unclear"])
            self.assertLessEqual(self.kinds(pack), self.kinds("--tid", "100,101"))
            self.assertNotIn("false", [row["verdict"] for row in self.report(pack, "--view", "function-sharing")])
        self.assertIn("may have no finding", self.run_program("report", "two", "--view", "findings")[0])

    def test_a_verdict_that_the_rest_bear_out_keeps_its_finding(self):
        self.write([(0, 1), (16, 1), (32, 1)])
        self.run_program("pack", "--tid", "100,101", "-o", "two")
        self.assertEqual((self.verdicts("two"), self.kinds("two")), (["false"], {"false-sharing"}))

    def test_one_thread_is_neither_fixed_nor_short_of_local_memory(self):
        self.write([(0, 1), (32, 1)], REMOTE_CHIP)
        self.run_program("pack", "--tid", 100, "-o", "one")
        self.assertEqual(self.verdicts("one"), self.verdicts("--tid", 100))
        self.assertLessEqual(self.kinds("one"), self.kinds("--tid", 100))
        self.write([(0, 1), (32, 1)])
        self.run_program("pack", "--tid", 100, "-o", "one")
        rows = parse_csv(self.run_program("diff", "perf.data", "one", "--tid", 100, "--view", "findings", "--format", "csv")[0])
        self.assertEqual(pick(rows, "kind", "change"), [("false-sharing", "unclear")])
