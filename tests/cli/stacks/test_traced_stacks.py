"""Call stacks from the calls and returns in synthetic CoreSight and Intel PT trace of real executions."""

import subprocess
import unittest
from bisect import bisect_right
from itertools import groupby
from pathlib import Path

from support import etm, pt
from support.case import MACHINE
from support.execution import Execution, Flow
from support.perfdata import IDLE, TRUNCATED
from support.tracecase import END, ONE, TWO, TraceCase
from support.tracedata import RAW, CoreSightWriter, PtWriter

HERE = Path(__file__).parent
OURS = {"main", "work", "every_third", "dispatch", "descend", "compare", "leave", "falls_through", "fallen_into"}
UNKNOWN = "[unknown]"
TIMED = etm.CONTEXT_ID | etm.TIMESTAMPS


def distinct(paths):
    return [path for path, _ in groupby(paths)]


class TracedStacks:
    """`record` writes runs, each a CPU, a task, steps and perhaps AUX flags, one after another in time."""

    @classmethod
    def setUpClass(cls):
        super(TraceCase, cls).setUpClass()
        cls.execution = Execution(cls.shared, cls.arch, options=["-g0"])  # no inlined frames

    def build(self, source, *options):
        return Execution(self.folder, self.arch, HERE / source, ["-O2", "-g0", *options])

    def true_paths(self, steps, callers=()):
        """Of each step: the addresses of the calls that have not returned, and its own."""
        stack, paths = list(callers), []
        for step in steps:
            paths.append((*stack, step.pc))
            if step.flow in (Flow.CALL, Flow.INDIRECT_CALL):
                stack.append(step.pc)
            elif step.flow is Flow.RETURN and stack[-1:] != [None]:
                stack.pop()
        return paths

    def named(self, paths):
        """The C library's functions have many names each, so they all read as `-`."""
        ours = [function for function in self.execution.binary.functions if function.name in OURS]
        starts = [function.start for function in ours]

        def name(pc):
            function = ours[bisect_right(starts, pc or 0) - 1]
            return UNKNOWN if pc is None else function.name if 0 <= pc - function.start < function.size else "-"

        return distinct(tuple(map(name, path)) for path in paths)

    def found(self, *arguments):
        return distinct(tuple(name if name in OURS or name == UNKNOWN else "-" for name in stack.split(";"))
                        for stack, in self.samples("stack", *arguments))

    def until_longjmp(self):
        steps = self.execution.steps
        return steps[:next(n for n, step in enumerate(steps) if step.pc == self.execution.binary["leave"])]

    def cuts(self, steps, count):
        """Places after a conditional branch, at which either format can stop exactly."""
        places = [n + 1 for n, step in enumerate(steps) if step.flow is Flow.CONDITIONAL]
        return [places[len(places) * n // count] for n in range(1, count)]

    def test_a_whole_program(self):
        steps = self.until_longjmp()
        self.record([(0, ONE, steps)])
        self.assert_same(self.found(), self.named(self.true_paths(steps)))
        self.assertNotIn("partial_stacks", self.health())
        self.assertEqual(set(self.samples("stack_estimated")), {("0",)})

    def test_two_threads_that_switch_and_migrate(self):
        steps = self.until_longjmp()
        cuts = [0, *self.cuts(steps, 23), len(steps)]
        pieces = [steps[start:end] for start, end in zip(cuts, cuts[1:])]
        self.record([run for n, piece in enumerate(pieces) for run in (((3 - n) % 4 // 2 * 2, ONE, piece), (n % 3, TWO, piece))])
        for task, jobs in (ONE, 1), (TWO, 3):
            self.assert_same(self.found("--tid", task.tid, "--jobs", jobs, "--rebuild"), self.named(self.true_paths(steps)))

    def test_callers_from_before_the_trace_are_unknown(self):
        steps = self.execution.within("work")
        self.record([(0, ONE, steps[:-1])])
        self.assert_same(self.found(), self.named(self.true_paths(steps[:-1], [None])))
        health = self.health()
        self.assertEqual(health["partial_stacks"], health["samples"])

    def test_a_loss_on_another_cpu_empties_the_stack(self):
        """The thread goes on from the very instruction at which it was last seen, but 50 calls deeper."""
        steps = self.until_longjmp()
        entries = [n for n, step in enumerate(steps) if step.pc == self.execution.binary["descend"]]
        before, after = steps[:entries[10]], steps[entries[60]:entries[62]]
        self.record([(0, ONE, before), (1, TWO, steps[:self.cuts(steps, 9)[0]], TRUNCATED), (0, ONE, after)])
        self.assert_same(self.found("--tid", ONE.tid)[-2:], self.named(self.true_paths(after, [None])))

    def test_thinning_keeps_the_paths(self):
        self.record([(0, ONE, self.until_longjmp())])
        whole = self.samples("pc,stack")
        self.assert_same(self.samples("pc,stack", "--every", 7), whole[6::7])

    def probes(self, execution):
        """The paths to `probe`, from main."""
        self.record([(0, ONE, execution.steps)], execution)
        stacks = [stack for stack, in self.samples("stack", "--symbol", "probe")]
        self.assertEqual([stack for stack in stacks if not stack.startswith("_start;") or UNKNOWN in stack], [])
        return [stack.partition(";main;")[2] for stack in stacks]

    def test_tail_call_longjmp_signal_and_stub(self):
        tail, caught, handled, *rest = self.probes(self.build("unusual_flow.c"))
        self.assertEqual([tail, caught, *rest], ["tail_callee;probe", "catcher;probe", "signalled;probe", "through_stub;probe", "probe"])
        self.assertRegex(handled, r"^signalled;\w*(raise|gsignal);.*kill[^;]*;handler;probe$")

    def test_exception(self):
        """Linked so that it finds unwind tables by their index, and need not sort them."""
        indexed = "-Wl,--eh-frame-hdr,--wrap=__register_frame_info,--wrap=__deregister_frame_info"
        found = self.probes(self.build("thrown.cc", "-fno-reorder-blocks-and-partition", indexed))
        self.assertEqual(found, ["guarded;probe", "probe", "probe"])


@unittest.skipUnless(MACHINE == "x86_64", "Debian has libipt only for x86")
class IntelPtStacks(TracedStacks, TraceCase):
    arch = "x86_64"

    def record(self, runs, execution=None):
        with PtWriter(self.capture, switches=True) as writer:
            for task in ONE, TWO:
                writer.process(task, execution or self.execution)
            encoders, flags, now = {}, {}, 1000
            for cpu, task, steps, *flag in runs:
                writer.switch(cpu, IDLE, task, now)
                now = encoders.setdefault(cpu, pt.Encoder()).run(steps, now + 10).ticks + 1000
                writer.switch(cpu, task, IDLE, now - 500)
                flags[cpu] = sum(flag)
            for cpu, encoder in encoders.items():
                writer.runs(cpu, [bytes(encoder)], END, flags[cpu])

    def test_overflow_empties_the_stack(self):
        steps = self.execution.within("work")
        first, second, third, fourth = self.cuts(steps, 5)
        with PtWriter(self.capture, per_cpu=False) as writer:
            writer.process(ONE, self.execution)
            writer.runs(-1, [bytes(pt.Encoder().overflow(steps[:first], steps[third:fourth]))], END, task=ONE)
        self.assert_same(self.found(), self.named(self.true_paths(steps[:first], [None]) + self.true_paths(steps[third:fourth], [None])))

    def test_perf_finds_the_same_callers(self):
        self.record([(0, ONE, self.until_longjmp())])
        command = ["perf", "script", "-f", "-i", self.capture, "--itrace=i1ig256", "--max-stack", "256", "-F", "ip"]
        listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        chains = [[int(line.split()[0], 16) for line in chain.splitlines() if line.strip()] for chain in listing.strip().split("\n\n")]
        base = self.execution.start - self.execution.offset  # perf gives offsets in the file, and return addresses
        self.assert_same(self.found(), self.named((*(pc + base - 1 for pc in reversed(chain[1:])), chain[0] + base) for chain in chains))


class CoreSightStacks(TracedStacks, TraceCase):
    arch = "aarch64"

    def record(self, runs, execution=None):
        with CoreSightWriter(self.capture, {cpu: 0x10 + cpu for cpu in range(4)}, ete=True, config=TIMED, version=2) as writer:
            for task in ONE, TWO:
                writer.process(task, execution or self.execution)
            now = 1000
            for cpu, task, steps, *flags in runs:
                encoder = etm.Encoder(TIMED, now).run(steps, task.tid)
                now = encoder.ticks + 1000
                writer.runs(cpu, [bytes(encoder)], now - 500, RAW | sum(flags))
