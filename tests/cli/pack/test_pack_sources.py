"""Packs of each kind of synthetic capture: traces, the kernel, JIT code, and time off the CPU."""

import sqlite3
import unittest
from contextlib import closing
from struct import pack

from cli.decode import test_coresight as coresight
from cli.decode import test_off_cpu as off_cpu
from cli.decode import test_pt as intel_pt
from support import etm
from support.binaries import Binary, cross
from support.case import MACHINE, Case, pick
from support.crowd import ChainWriter
from support.jitdump import Dump
from support.ordinary import CALLCHAIN, SOFTWARE, Event, SampleWriter
from support.perfdata import Task, Writer
from support.scene import BASE, ONE, compile_program
from support.spe import Record
from support.tracecase import END, TraceCase
from support.tracedata import CoreSightWriter, PtWriter

OF_TRACES = ["profile", "annotate --symbol work", "lines", "branches", "targets", "stacks"]


class PackedCase(Case):
    def assert_packed_alike(self, views, *terms, gone=()):
        expected = [self.report("--view", *view.split(), *terms) for view in views]
        self.run_program("pack", *terms, "-o", "one")
        for path in self.capture, self.store, *gone:
            path.unlink()
        for view, rows in zip(views, expected):
            self.assertTrue(rows, view)
            self.assertEqual(self.report("one", "--view", *view.split(), *terms), rows)


class OtherCaptures(PackedCase):
    def write_intervals(self):
        with SampleWriter(self.capture, [Event("cycles"), Event("off-cpu", SOFTWARE, 3, fields=CALLCHAIN | off_cpu.RAW)]) as out:
            out.name(ONE, "app")
            out.map(ONE.pid, 0x2000, 0x2000, "/library")
            out.record(68, b"SPESCOPE" + pack("<QQ", 1, 1))
            off_cpu.put(out, 0, ONE, 10**11, 7)
            for end, off, state in (104, 3, off_cpu.BLOCKED), (107, 2, off_cpu.PREEMPTED), (110, 2, off_cpu.BLOCKED):
                off_cpu.put(out, 1, ONE, end * 10**9, off * 10**9, off_cpu.chain(0x2000, 0x3000) + pack("<IIQ", 12, state, 10**9), 0x2000)

    def test_a_filter_on_time_with_a_gap_leaves_two_pieces_of_an_interval(self):
        self.write_intervals()
        terms = "--filter", "time_ns=101s-102s,103s-104s"
        timeline = self.report("--view", "thread-timeline", "--interval", "1s", *terms)
        self.assertEqual([round(int(row["blocked_ns"]) / 1e9) for row in timeline if row["start_ns"][:3] in ("101", "103")], [1, 1])
        self.assert_packed_alike(["thread-timeline", "tasks --columns weight"], *terms)
        self.assertEqual(pick(self.report("one", "--view", "samples"), "time_ns", "weight"),
                         [(str(101 * 10**9), str(10**9 + 1)), (str(103 * 10**9), str(10**9))])

    def test_intervals_that_a_filter_on_time_cuts(self):
        self.write_intervals()
        self.assert_packed_alike(["samples --filter event=off-cpu", "stacks --filter event=off-cpu", "thread-timeline"], "--time", "102.5,106.0")
        self.assertEqual(pick(self.report("one", "--view", "samples"), "time_ns", "weight"),
                         [(str(102_500_000_000), str(1_500_000_000)), (str(105_000_000_000), str(1_000_000_001))])
        self.assertEqual(self.report("one", "--view", "thread-timeline"), self.report("one", "--view", "thread-timeline", "--time", "102.5,106.0"))
        self.assertIn("time off the CPU", self.run_program("pack", "--list", "one")[0])
        self.assertIn("only time off the CPU", self.run_program("report", "one", "--view", "lines")[0])

    def test_redacting_takes_the_folders_of_relative_and_windows_paths(self):
        names = {"JS:*a home/private/a.js:1:14": "JS:*a /redacted/a.js:1:14", "JS:*b private/../b.js:2": "JS:*b /redacted/b.js:2",
                 "JS:*c C:\\Users\\private one\\c.js:3:4": "JS:*c C:/redacted\\c.js:3:4", "py::d:private/d.py": "py::d:/redacted/d.py",
                 "JS:*e private\\e.js:5": "JS:*e /redacted\\e.js:5", "App\\F::f /private/f.php:6": "App\\F::f /redacted/f.php:6"}
        names |= {r"C:\Users\private\i.js": r"C:/redacted\i.js", r"\\private\My Share\j.js:2": r"/redacted\j.js:2"}
        names |= {kept: kept for kept in ("com/acme/K.k(K.java:12)", "ns::operator/<(lambda at a.cc:3:4)>", "java/lang/String.hashCode", "JS:*g node:internal/fs/utils:7:8", "operator/", "App\\H::h")}
        (self.folder / f"perf-{ONE.pid}.map").write_text("".join(f"{0x10000 + 16 * n:x} 10 {name}\n" for n, name in enumerate(names)))
        with SampleWriter(self.capture, [Event("cycles")]) as out:
            out.name(ONE, "app")
            out.map(ONE.pid, 0x10000, 0x1000, "//anon")
            for n in range(len(names)):
                out.sample(ONE, 1 + n, 0x10000 + 16 * n)
        self.run_program("pack", "--symfs", ".", "--redact", "-o", "public")
        self.assertEqual(self.samples("symbol", "public"), [(name,) for name in names.values()])
        self.assertNotIn(b"private", (self.folder / "public").read_bytes())

    def test_each_version_of_jit_code(self):
        dump, path, start = Dump(ONE.pid, counter=True), self.folder / "jit-100.dump", 0xFFFF70000000
        for time, name, code in (100, "old", "1f2003d5c0035fd6"), (200, "new", "000440f9c0035fd6"):
            dump.lines(time, start, [(0, time, b"/srv/app.js"), (4, time + 1, b"/srv/app.js")])
            dump.load(time, start, name, bytes.fromhex(code))
        path.write_bytes(dump.data)
        with Writer(self.capture) as out:
            out.name(ONE, "runtime")
            out.map(ONE.pid, 0x1000, 0x1000, path)
            out.map(ONE.pid, start, 4096, "//anon")
            out.trace(0, [Record(start, ticks, ONE.tid) for ticks in (150, 250)])
        self.assertEqual(sorted(pick(self.report("--symfs", ".", "--view", "lines"), "symbol", "line")), [("new", "200"), ("old", "100")])
        self.assert_packed_alike(["lines", "annotate --symbol old", "annotate --symbol new"], gone=[path])

    def test_data_that_was_taken_for_a_caller_is_left_out(self):
        program, secrets = compile_program(self.folder), [b"password", b"\1\2\3\4\5\6\7\xF0"]
        with ChainWriter(self.capture, [Event("cycles")]) as out:
            out.map(ONE.pid, BASE, program.text_size, program.path)
            for at, secret in enumerate(secrets, 1):
                out.chain(ONE, at, 0, [BASE + program["reader"], int.from_bytes(secret, "little"), BASE + program["counter"] + 4], 1)
        self.run_program("import")
        addresses = "SELECT max(length(data)) FROM location_blocks"
        with closing(sqlite3.connect(self.store)) as db:
            before = db.execute(addresses).fetchone()
        self.assert_packed_alike(["stacks", "profile"])
        with closing(sqlite3.connect(self.folder / "one")) as db:
            self.assertLess(db.execute(addresses).fetchone()[0], before[0] - 16)  # no column is 64 bits wide any more

    def test_the_kernels_data_without_its_code(self):
        (self.folder / "k.c").write_text("struct { long x, y; } count; long f(void) { return count.y++; }")
        cross("gcc", "-g", "-nostdlib", "-static", "-Wl,-e,f,-Ttext-segment=0xffff800008000000", self.folder / "k.c", "-o", self.folder / "vmlinux")
        kernel, listed = Binary(self.folder / "vmlinux"), 0xFFFF800009000000
        (self.folder / "kallsyms").write_text(f"{kernel['f']:x} T _text\n{listed:x} D run_queue\n{listed + 64:x} D end\n")
        with Writer(self.capture) as out:
            out.trace(0, [Record(pc, n, 0, vaddr=address & (1 << 56) - 1)
                          for n, (pc, address) in enumerate([(kernel["f"], 8), (0x1000, kernel["count"] + 8), (0x1000, listed)], 1)])
        self.assertEqual(self.samples("object", "--vmlinux", "vmlinux", "--kallsyms", "kallsyms", "--filter", "pc=0x1000"), [("count.y",), ("run_queue",)])
        self.assert_packed_alike(["data", "fields"], "--filter", "pc=0x1000", gone=[kernel.path, self.folder / "kallsyms"])


class CoreSight(PackedCase, TraceCase):
    arch = "aarch64"

    def test_ranges_of_instructions(self):
        with CoreSightWriter(self.capture, {0: 0x10}) as writer:
            writer.process(ONE, self.execution)
            writer.runs(0, [etm.frames([(0x10, coresight.encode(self.execution.steps))])], END)
        self.assert_packed_alike(OF_TRACES, gone=[self.execution.path])


@unittest.skipUnless(MACHINE == "x86_64", "Debian has libipt only for x86")
class IntelPt(PackedCase, TraceCase):
    arch = "x86_64"

    def test_ranges_of_instructions(self):
        with PtWriter(self.capture, switches=True) as writer:
            writer.process(ONE, self.execution)
            writer.switch(0, Task(0, 0), ONE, 500)
            writer.runs(0, [intel_pt.encode(self.execution.steps)], END)
        self.assert_packed_alike(OF_TRACES, gone=[self.execution.path])
