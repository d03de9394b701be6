"""Profiles for BOLT and LLVM, from synthetic captures. tests/consumers/ gives them to those tools."""

import unittest
from collections import Counter
from struct import pack

from support import etm, pt, spe
from support.binaries import Binary, cross
from support.case import MACHINE, Case
from support.execution import Flow
from support.ordinary import BRANCH_STACK, SOFTWARE, Event, SampleWriter
from support.perfdata import IDLE, Task, Writer
from support.tracecase import END, ONE, TraceCase
from support.tracedata import CoreSightWriter, PtWriter

TASK, OTHER_TASK, BASE, ELSEWHERE, KERNEL = Task(5, 5), Task(6, 6), 0xAAAA00000000, 0xBBBB00000000, 0xFFFF800008000000
JUMP, CONDITIONAL, INDIRECT = (2, 0), (2, 1), (2, 2)
MISPREDICTED = 1 << 7
CODE = """
.globl outer, leaf
.type outer, %function
outer: nop
    cbz x0, 1f
    nop
    bl 2f
1:  nop
    ret
.size outer, . - outer
.type leaf, %function
leaf:
2:  nop
    ret
.size leaf, . - leaf
"""
SOURCE = """static inline __attribute__((always_inline)) void twice(volatile int *p)
{
    *p = 2;
}
void store(volatile int *p)
{
    *p = 1;
    twice(p);
}
"""


class Profiles(Case):
    def setUp(self):
        super().setUp()
        self.library = Binary.of_assembly(self.folder / "lib.so", CODE)
        self.outer, self.leaf = self.library["outer"], self.library["leaf"]

    def map(self, out):
        other = Binary.of_functions(self.folder / "other.so", ["other"])
        self.other = ELSEWHERE + other["other"]
        for task in TASK, OTHER_TASK:
            out.name(task, "app")
            out.map(task.pid, BASE, self.library.text_size, self.library.path, build_id=self.library.build_id)
            out.map(task.pid, ELSEWHERE, other.text_size, other.path, build_id=other.build_id)

    def write(self, *branches, **options):
        """Each is a source, a target, and then fields of its record. Addresses below 2^32 are the library's."""
        with Writer(self.capture, **options) as out:
            self.map(out)

            def place(address):
                return self.other if address == "other" else address if address is None or address >> 32 else BASE + address

            out.trace(0, [spe.Record(**{"pc": place(source), "target": place(target), "ticks": 10 + n, "tid": TASK.tid, "op": JUMP,
                                        "events": spe.RETIRED, **dict(*more)}) for n, (source, target, *more) in enumerate(branches)])

    def export(self, *arguments, format="bolt"):
        return self.run_program("export", "--format", format, "-o", "-", *arguments)

    def refused(self, *arguments, format="bolt"):
        message = self.refusal("export", "--format", format, "-o", "out", *arguments)
        self.assertFalse((self.folder / "out").exists())
        return message

    def assert_lines(self, expected, *arguments):
        """Addresses count from `outer`."""
        found = [[word if word == "X:0" else str(int(word, 16) - self.outer) for word in words[1:3]] + [words[0], *words[3:]]
                 for words in map(str.split, self.export("--dso", "lib.so", *arguments)[0].splitlines())]
        self.assertCountEqual([" ".join([words[2], *words[:2], *words[3:]]) for words in found], expected)

    def test_a_sampled_branch_counts_the_code_up_to_the_next(self):
        test = self.outer + 4
        self.write((test, test + 12, {"op": CONDITIONAL}), (test, test + 12, {"op": CONDITIONAL, "events": spe.RETIRED | MISPREDICTED}),
                   (test, None, {"op": CONDITIONAL, "events": spe.RETIRED | spe.NOT_TAKEN}), (self.leaf + 4, self.outer + 16, {"op": INDIRECT}))
        self.assert_lines(["B 4 16 2 1", "B 4 8 1 0", "F 8 12 1", "B 28 16 1 0", "f 16 16 1", "F 16 20 3"])

    def test_what_never_ran_or_is_no_branch_is_left_out(self):
        self.write((self.outer + 12, self.leaf), (self.outer + 4, self.outer + 16, {"op": CONDITIONAL, "events": 0}),
                   (self.outer, None, {"op": "load"}), (KERNEL, self.outer + 8), (self.outer + 20, None, {"op": INDIRECT}))
        self.assert_lines(["B 12 24 1 0", "F 24 28 1"])

    def test_only_a_conditional_branch_can_be_not_taken(self):
        self.write((self.outer + 12, None, {"events": spe.RETIRED | spe.NOT_TAKEN}))
        self.assert_lines(["B 12 24 1 0", "F 24 28 1"])

    def test_branches_from_and_to_other_binaries(self):
        self.write(("other", self.outer), (self.outer + 20, "other", {"op": INDIRECT}), ("other", "other"))
        self.assert_lines(["B X:0 0 1 0", "F 0 4 1", "B 20 X:0 1 0"])
        self.assertRegex(self.refused(), "--dso from (lib.so, other.so|other.so, lib.so)")
        self.assertRegex(self.refused(format="llvm"), "no binary was found with source lines .build with -g")
        self.run_program("pack", "perf.data", "-o", "packed.spescope")
        self.assertIn("export from the capture", self.refused("packed.spescope"))

    def test_the_filter_chooses_samples_and_whole_functions(self):
        self.write((self.outer + 12, self.leaf), (self.outer + 12, self.leaf, {"tid": OTHER_TASK.tid}), (self.leaf + 4, self.outer + 16))
        self.assert_lines(["B 12 24 1 0", "F 24 28 1"], "--pid", OTHER_TASK.pid)
        self.assert_lines(["B X:0 24 2 0", "F 24 28 2", "B 28 16 1 0"], "--symbol", "leaf")
        self.assert_lines(["B 12 24 2 0", "F 24 28 2", "B 28 16 1 0", "f 16 16 1", "F 16 20 1"], "--filter", "op=branch")
        self.assertIn("No sample", self.refused("--pid", 7))

    def test_branch_stacks_give_the_ranges_between_entries(self):
        def stack(*pairs):
            return [len(pairs), *(word for source, target in pairs for word in (BASE + self.outer + source, BASE + self.outer + target, 2))]

        with SampleWriter(self.capture, [Event("cycles", fields=BRANCH_STACK, branch_type=1 << 3)]) as out:
            self.map(out)
            out.sample(TASK, 1, BASE + self.outer, period=1000, words=stack((28, 16), (12, 24), (20, 0)))
            for at in range(2, 5):  # these skip a call, which cannot be
                out.sample(TASK, at, BASE + self.outer, period=9, words=stack((20, 16), (28, 0)))
        lines, notes = self.export()
        self.assertCountEqual([line for line in lines.splitlines() if line[0] == "F"],
                              [f"F {self.outer:x} {self.outer + 12:x} 1", f"F {self.leaf:x} {self.leaf + 4:x} 1"])
        self.assertIn(f"B {self.outer + 12:x} {self.leaf:x} 1 0\n", lines)
        self.assertIn("60% of the ranges", notes)

    def test_plain_samples_are_of_one_event(self):
        with SampleWriter(self.capture, [Event("cycles"), Event("page-faults", SOFTWARE, 2)]) as out:
            self.map(out)
            for at, (pc, period, event) in enumerate([(self.outer + 4, 3000, 0), (self.leaf, 500, 0), (self.leaf, 500, 0), (self.outer, 1, 1)]):
                out.sample(TASK, at + 1, BASE + pc, period=period, event=event)
        lines, notes = self.export()
        self.assertEqual(lines, "no_lbr cycles\n1 outer 4 2\n1 leaf 0 1\n")
        self.assertRegex(notes, "branch_filter=1.*without --pa")
        self.assertIn("page-faults do not say how often code ran", self.refused("--filter", "event=page-faults"))

    def test_a_capture_without_branches_says_what_to_record(self):
        self.write((self.outer, None, {"op": "load"}))
        for format in "bolt", "llvm":
            self.assertRegex(self.refused(format=format), "no branches of lib.so.*branch_filter=1")

    def test_hardware_filters_that_favour_some_branches_are_refused(self):
        class Filtered(Writer):
            def _events(self):
                return [(name, attr[:at] + bytes([value]) + attr[at + 1:] if "spe" in name else attr, ids) for name, attr, ids in super()._events()]

        config1, config2 = 56, 64
        for at, value, usable in (config1, MISPREDICTED, False), (config2, 20, False), (config1, spe.RETIRED, True):
            self.store.unlink(missing_ok=True)
            with Filtered(self.capture) as out:
                self.map(out)
                out.trace(0, [spe.Record(BASE + self.outer + 12, 10, TASK.tid, JUMP, spe.RETIRED, target=BASE + self.leaf)])
            if usable:
                self.assert_lines(["B 12 24 1 0", "F 24 28 1"])
            else:
                self.assertRegex(self.refused(), "event_filter or min_latency.*branch_filter=1")

    def test_units_of_differing_periods_count_in_the_shortest(self):
        class Hybrid(Writer):
            def _events(self):
                first, (name, attr, ids), *rest = super()._events()
                return [first, (name, attr[:16] + pack("<Q", 3 * 2048) + attr[24:], ids), *rest]

        with Hybrid(self.capture, (0x410FD0C0, 0x410FD4F0), info_version=2) as out:
            self.map(out)
            for cpu, source, target in (0, self.outer + 12, self.leaf), (1, self.outer + 4, self.outer + 16):
                out.trace(cpu, [spe.Record(BASE + source, 10 + n, TASK.tid, JUMP, spe.RETIRED, target=BASE + target) for n in range(2)])
        self.assert_lines(["B 12 24 2 0", "F 24 28 2", "B 4 16 6 0", "F 16 20 6"])

    def test_a_kernel_that_was_moved_has_the_addresses_of_its_image(self):
        kernel = Binary.of_assembly(self.folder / "vmlinux", ".globl _text\n_text:" + CODE, "-static", "-no-pie",
                                    f"-Wl,-e_text,-Ttext={KERNEL:#x},--build-id")
        text = KERNEL + (0x1234 << 21)
        with Writer(self.capture) as out:
            out.map(-1, text, 1 << 27, "[kernel.kallsyms]_text", offset=text)
            out.build_ids["[kernel.kallsyms]"] = kernel.build_id
            out.trace(0, [spe.Record(text + 12, 10, 0, JUMP, spe.RETIRED, target=text + 24)])
        self.assertIn("--vmlinux", self.refused())
        self.assertEqual(self.export("--vmlinux", "vmlinux")[0], f"B {KERNEL + 12:x} {KERNEL + 24:x} 1 0\nF {KERNEL + 24:x} {KERNEL + 28:x} 1\n")

    def test_jit_code_is_no_binary_to_choose(self):
        with SampleWriter(self.capture, [Event("cycles")]) as out:
            self.map(out)
            out.map(TASK.pid, 0x7000, 0x1000, "//anon")
            for at, pc in enumerate([BASE + self.leaf, 0x7010], 1):
                out.sample(TASK, at, pc)
        self.assertEqual(self.export()[0], "no_lbr cycles\n1 leaf 0 1\n")

    def test_it_needs_the_binary_and_its_lines(self):
        self.write((self.outer + 12, self.leaf))
        self.assertRegex(self.refused(format="llvm"), "lib.so has no source lines; build it with -g")
        self.library.path.unlink()
        self.assertRegex(self.refused(), "needs the binary.*--symfs.*lib.so")

    def test_lines_count_from_the_function_and_inlined_callees_nest(self):
        cross("gcc", "-x", "c", "-", "-O1", "-g", "-shared", "-nostdlib", "-Wl,--build-id", "-o", self.library.path, source=SOURCE)
        self.library = Binary(self.library.path)
        self.write(*[("other", self.library["store"])] * 3, (self.library["store"] + 16, "other", {"op": INDIRECT}))
        profile, notes = self.export(format="llvm")
        self.assertEqual(profile, "store:60:3\n 2: 3\n 4: 3\n 3: twice:24\n  2: 3\n")
        self.assertRegex(notes, "The profile is of lib.so, the only binary.*GCC")


class Traced:
    def test_counts_are_those_of_the_execution(self):
        self.write()
        steps, functions = self.execution.steps, {function.name: function for function in self.execution.binary.functions}
        lines = [line.split() for line in self.run_program("export", "--format", "bolt", "-o", "-")[0].splitlines()]
        for name in "work", "dispatch":
            code = range(functions[name].start, functions[name].start + functions[name].size)
            own = [step for step in steps if step.pc in code]
            self.assertEqual({(int(line[1], 16), int(line[2], 16)): int(line[3]) for line in lines
                              if line[0] == "B" and "X:0" not in line and int(line[1], 16) in code},
                             Counter((step.pc, step.to) for step in own if step.flow not in (Flow.PLAIN, Flow.SYSTEM_CALL, Flow.BARRIER)))
            ran = Counter(step.pc for step in own)
            self.assertEqual({pc: sum(int(line[3]) for line in lines if line[0] == "F" and int(line[1], 16) <= pc <= int(line[2], 16))
                              for pc in ran}, ran)
            entries = sum(step.to == code.start and step.pc not in code for step in steps)
            self.assertIn(f"\n{name}:{sum(step.size for step in own)}:{entries}\n",
                          "\n" + self.run_program("export", "--format", "llvm", "-o", "-")[0])


class CoreSightProfiles(Traced, TraceCase):
    arch = "aarch64"

    def write(self):
        with CoreSightWriter(self.capture, {0: 0x10}) as writer:
            writer.process(ONE, self.execution)
            writer.runs(0, [etm.frames([(0x10, bytes(etm.Encoder(etm.CONTEXT_ID).run(self.execution.steps, ONE.tid)))])], END)


@unittest.skipUnless(MACHINE == "x86_64", "Debian has libipt only for x86")
class IntelPtProfiles(Traced, TraceCase):
    arch = "x86_64"

    def write(self):
        with PtWriter(self.capture, switches=True) as writer:
            writer.process(ONE, self.execution)
            writer.switch(0, IDLE, ONE, 500)
            writer.runs(0, [bytes(pt.Encoder(pt.DEFAULT).run(self.execution.steps))], END)
