"""The entries of synthetic branch stacks, as perf record -b gives them."""

import re
import subprocess

from support.binaries import Binary
from support.case import Case, parse_csv, pick
from support.ordinary import BRANCH_STACK, Event, SampleWriter
from support.perfdata import Task, counted_string

TASK, BASE, KERNEL = Task(5, 5), 0xAAAA00000000, 0xFFFF800008000000
ANY, CALL_STACK, HW_INDEX, COUNTERS = 1 << 3, 1 << 11, 1 << 17, 1 << 19
MISSED, PREDICTED = 1, 2


def entry(source, target, prediction=PREDICTED, cycles=0, kind=0):
    return [source, target, prediction | cycles << 4 | kind << 20]


def stack(*entries):
    return [len(entries), *(word for one in entries for word in one)]


def cycles(branch_type=ANY):
    return [Event("cycles", fields=BRANCH_STACK, branch_type=branch_type)]


class BranchStacks(Case):
    def write(self):
        library = Binary.of_functions(self.folder / "lib.so", ["caller", "left", "right"])
        self.caller, self.left, self.right = (BASE + library[name] for name in ("caller", "left", "right"))
        with SampleWriter(self.capture, cycles()) as out:
            out.name(TASK, "app")
            out.map(5, BASE, library.text_size, library.path, build_id=library.build_id)
            out.sample(TASK, 1, self.left + 8, period=1000, words=stack(
                entry(self.caller + 4, self.left, MISSED, 30), entry(self.right + 60, self.caller, cycles=2), entry(0, 0)))
            out.sample(TASK, 2, self.left + 8, period=3000, words=stack(
                entry(self.caller + 4, self.left, cycles=10), entry(self.caller + 4, self.right, MISSED, 5)))

    def test_the_branch_views_answer_from_them(self):
        self.write()
        self.assertEqual(pick(self.report("--view", "branches"), "pc", "symbol", "samples", "taken", "mispredict", "target", "mean_lat"),
                         [(hex(self.caller + 4), "caller", "3", "3", "2", "", "15.00"),
                          (hex(self.right + 60), "right", "1", "1", "0", hex(self.caller), "2.00")])
        self.assertCountEqual(pick(self.report("--view", "targets"), "symbol", "target_symbol", "samples", "mispredict", "mean_lat"),
                              [("caller", "left", "2", "1", "20.00"), ("caller", "right", "1", "1", "5.00"),
                               ("right", "caller", "1", "0", "2.00")])
        self.assertRegex(self.run_program("report", "--view", "branches")[0], r"op=branch: 4 branches\n.*target.*mean_lat")

    def test_their_number_is_no_cost_for_the_gate(self):
        self.write()
        output, said = self.run_program("diff", "--filter", "op=branch", "--before", "symbol=caller", "--after", "symbol=right",
                                        "--fail-above", 10, status=1)
        self.assertIn("3 -> 1 branches: not comparable", output)
        self.assertIn("do not tell how often a branch ran", said)

    def test_findings_say_how_many_branches_they_looked_at(self):
        self.write()
        self.assertIn("op=branch: 4 branches\n", self.run_program("report", "--view", "findings", "--filter", "op=branch")[0])

    def test_no_rate_of_taking_follows_from_taken_branches_alone(self):
        self.write()
        self.assertEqual(pick(self.report("--view", "branches"), "taken_percent"), [("",), ("",)])

    def test_they_are_no_samples(self):
        self.write()
        self.assertEqual(pick(self.report(), "symbol", "samples", "weight", "mispredict", "total_lat"), [("left", "2", "4000", "", "")])
        self.assertEqual(len(self.samples("pc")), 2)
        self.assertEqual(pick(self.report("--view", "tasks"), "samples"), [("2",)])
        self.assertEqual(parse_csv(self.run_program("sql", self.capture, "SELECT count(*) n FROM samples", "--format", "csv")[0]), [{"n": "2"}])
        self.assertEqual({item: self.health()[item] for item in ("samples", "unresolved", "branch_entries")},
                         {"samples": 2, "unresolved": 0, "branch_entries": 4})
        text = self.run_program("report")[0]
        self.assertIn(", 2 samples; weight in cycles\n", text)
        self.assertNotRegex(text, "mispredict|mean_lat")

    def test_a_filter_lists_those_that_perf_does(self):
        self.write()
        listed = subprocess.run(["perf", "script", "-f", "-i", self.capture, "-F", "brstack"], env=self.env,
                                capture_output=True, text=True, check=True).stdout
        expected = [(pc, target, "mispredict" * (flag == "M"), count)
                    for pc, target, flag, count in re.findall(r"(0x\w+)/(0x\w+)/(.)/./.*?/(\d+)", listed) if pc != "0x0"]
        self.assertEqual((self.samples("pc,target,events,total_lat", "--filter", "op=branch"), len(expected)), (expected, 4))
        self.assertEqual(len(self.samples("pc", "--filter", "op=branch tid=5 symbol=caller")), 3)
        self.assertEqual(self.samples("pc", "--filter", "op=branch tid=6"), [])

    def test_what_the_hardware_does_not_give_is_absent(self):
        with SampleWriter(self.capture, cycles()) as out:
            out.sample(TASK, 1, words=stack(entry(0x1000, 0x2000, 0), entry(0x3000, 0), entry(0, 0x4000)))
        self.assertCountEqual(pick(self.report("--view", "targets"), "pc", "target", "mispredict", "mean_lat"),
                              [("0x1000", "0x2000", "", ""), ("0x3000", "", "0", ""), ("", "0x4000", "0", "")])

    def test_types_and_levels(self):
        with SampleWriter(self.capture, cycles()) as out:
            out.sample(TASK, 1, KERNEL, words=stack(entry(KERNEL, KERNEL + 8, kind=1), entry(0x1000, KERNEL, kind=7),
                                                    entry(0x2000, 0x1000, kind=5), entry(0x3000, 0x2000, kind=6)))
        self.assertEqual(self.samples("el,dso,op_flags", "--filter", "op=branch"),
                         [("1", "[kernel.kallsyms]", "conditional"), ("0", "[unknown]", ""), ("0", "[unknown]", "indirect|call"),
                          ("0", "[unknown]", "indirect|return")])

    def test_the_levels_of_a_32_bit_machine(self):
        with SampleWriter(self.capture, cycles()) as out:
            out.more_features[6] = counted_string("i686")
            out.sample(TASK, 1, 0xC1000000, kernel=True, words=stack(entry(0xC1000100, 0xC1000000), entry(0xB7000000, 0xC1000100)))
        self.assertEqual(self.samples("el", "--filter", "op=branch"), [("1",), ("0",)])

    def test_an_index_and_counters_around_the_entries(self):
        with SampleWriter(self.capture, cycles(ANY | HW_INDEX | COUNTERS)) as out:
            out.sample(TASK, 1, latency=9, words=[2, 31, *entry(0x10, 0x20), *entry(0x30, 0x40), 1, 1])
        self.assertEqual(self.samples("pc,target", "--filter", "op=branch"), [("0x10", "0x20"), ("0x30", "0x40")])
        self.assertEqual(self.samples("total_lat"), [("9",)])

    def test_many_blocks_of_them_and_thinning(self):
        with SampleWriter(self.capture, cycles()) as out:
            for at in range(1000):
                out.sample(TASK, at, words=stack(*(entry(0x1000 + 4 * n, 0x2000) for n in range(31))))
        self.assertEqual(pick(self.report("--view", "branches"), "samples"), [("1000",)] * 31)
        self.assertEqual((len(self.samples("pc")), len(self.samples("pc", "--filter", "op=branch"))), (1000, 31000))
        self.assertEqual(pick(self.report("--group-by", "op", "--filter", "op=branch", "--every", 10), "samples", "weight"),
                         [("3100", "31000")])

    def test_calls_in_progress_are_no_count_of_branches(self):
        with SampleWriter(self.capture, cycles(CALL_STACK)) as out:
            out.sample(TASK, 1, words=stack(entry(0x2000, 0x1000)))
        self.assertEqual(self.report("--view", "branches"), [])
        self.assertIn("--call-graph lbr", "".join(self.run_program("report", "--view", "branches")))

    def test_a_finding_does_not_take_the_cycles_before_a_branch_for_its_cost(self):
        with SampleWriter(self.capture, cycles()) as out:
            for at in range(100):
                out.sample(TASK, at, words=stack(entry(0x1000, 0x2000, MISSED, 500)))
        for terms in ("", "op=branch"):
            (kind, detail), = pick(self.report("--view", "findings", "--filter", terms), "kind", "detail")
            self.assertEqual((kind, "100 of 100" in detail, "500" in detail), ("mispredicts", True, False))
