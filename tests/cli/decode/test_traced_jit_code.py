"""Synthetic instruction trace of a real execution, whose code is only in a jitdump."""

import unittest

from support import etm, pt
from support.case import MACHINE
from support.jitdump import AARCH64, X86_64, Dump
from support.perfdata import IDLE
from support.tracecase import END, ONE, TraceCase
from support.tracedata import CoreSightWriter, PtWriter


class JitTraceCase(TraceCase):
    def describe(self, writer, machine, loads):
        """Each load is a time, a name, and whether its code is the execution's."""
        run, dump, path = self.execution, Dump(ONE.pid, machine, counter=True), self.folder / f"jit-{ONE.pid}.dump"
        code = run.path.read_bytes()[run.offset:run.offset + run.length]
        for time, name, real in loads:
            dump.load(time, run.start, name, code if real else bytes(len(code)))
        path.write_bytes(dump.data)
        writer.name(ONE, "runtime")
        writer.map(ONE.pid, 0x1000, 0x1000, path)
        writer.map(ONE.pid, run.start, run.length, "//anon")


class CoreSight(JitTraceCase):
    arch = "aarch64"

    def write(self, loads):
        with CoreSightWriter(self.capture, {0: 0x10}) as writer:
            self.describe(writer, AARCH64, loads)
            trace = bytes(etm.Encoder(etm.CONTEXT_ID).run(self.execution.steps, ONE.tid))
            writer.runs(0, [etm.frames([(0x10, trace)])], END)

    def test_trace_without_times_follows_only_code_that_was_never_replaced(self):
        self.write([(1, "only", True)])
        self.assert_ran(self.execution.steps, "--symfs", ".")
        self.write([(1, "first", True), (END - 1, "second", False)])
        self.assertEqual(self.executed("--symfs", ".", "--store", "other"), [])


@unittest.skipUnless(MACHINE == "x86_64", "Debian has libipt only for x86")
class IntelPt(JitTraceCase):
    arch = "x86_64"

    def test_trace_follows_the_code_of_its_time(self):
        with PtWriter(self.capture, switches=True) as writer:
            self.describe(writer, X86_64, [(1, "before", False), (400, "during", True), (END - 1, "after", False)])
            writer.switch(0, IDLE, ONE, 500)
            writer.runs(0, [bytes(pt.Encoder(pt.DEFAULT).run(self.execution.steps))], END)
        self.assert_ran(self.execution.steps, "--symfs", ".")
        self.assertEqual(set(self.samples("symbol")), {("during",)})
