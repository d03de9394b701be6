"""doctor --self-test: on this machine, and on synthetic recordings of its loops that are right, or wrong in one way."""

import os
import re
import shutil
import signal
import socket
import subprocess
import time
from dataclasses import replace

from support import spe
from support.binaries import Binary
from support.case import PROGRAM, Case
from support.perfdata import NEOVERSE_N1, NEOVERSE_N3, Task, Writer
from support.spe import Record

PID, TEXT, COUNT = 700, 0x400000, 100
L1, DRAM, LINE = 0x7000_0000, 0x1_0000_0000, 0x7100_0000
MAPS = {"selftest-l1": (L1, 4096), "selftest-dram": (DRAM, 512 << 20), "selftest-line": (LINE, 4096)}
THREADS = ("l1-loop", "dram-chase", "random-branch", "line-reader", "line-writer")
SYMBOLS = {thread: "selftest_" + thread.replace("-", "_") for thread in THREADS}
MISS = spe.L1_HIT | spe.L1D_MISS
BRANCH = Record(op="branch", events=spe.RETIRED)

THREAD, ADDRESSES, HITS = "samples name their thread", "addresses are in the loop's buffer", "the L1 loop hits L1"
SOURCES = ["the L1 loop's source is L1", "the chase's source is DRAM", "the contended line's source is a peer"]
LATENCIES = ["DRAM is slower than L1", "the contended line is slower than L1"]


def right_answers():
    steps = range(COUNT)
    return {
        "l1-loop": [Record(vaddr=L1 + 8 * n, total=7, source=0) for n in steps] + [BRANCH] * COUNT,
        "dram-chase": [Record(vaddr=DRAM + (n << 22), events=MISS | spe.LLC_MISS, total=300 + n, source=14) for n in steps],
        "random-branch": [replace(BRANCH, events=spe.RETIRED | spe.MISPREDICT * (n % 4 == 0)) for n in steps],
        "line-reader": [Record(vaddr=LINE, events=MISS, total=120, source=9) if n % 3 == 0 else Record(vaddr=LINE, total=7, source=0)
                        for n in steps],
        "line-writer": [Record(op="store", vaddr=LINE + 8)] * COUNT,
    }


def checks(report, verdict):
    return re.findall(rf"^{verdict} +([^:]+):", report, re.M)


class Synthetic(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.program = Binary.of_functions(cls.shared / "private-folder/spescope", list(SYMBOLS.values()))

    def judge(self, loops, status, model=NEOVERSE_N1, late=0):
        """Each loop has a turn of 1000 ticks on one CPU, and its records are stamped `late`."""
        with Writer(self.capture, [model], switches=True, period=16384) as writer:
            writer.name(Task(PID, PID), "self-test")
            writer.map(PID, TEXT, self.program.text_size, self.program.path, build_id=self.program.build_id)
            for inode, (name, (start, length)) in enumerate(MAPS.items(), 1):
                writer.map(PID, start, length, f"/memfd:{name} (deleted)", data=True, shared=True, inode=inode)
            records = []
            for turn, (thread, own) in enumerate(loops.items(), 1):
                task = Task(PID, PID + turn)
                writer.name(task, thread)
                writer.switch_in(0, task, 1000 * turn)
                writer.switch_out(0, task, 1000 * turn + 999)
                records += [replace(record, pc=record.pc or TEXT + self.program[SYMBOLS[thread]], ticks=1000 * turn + 1 + late + n)
                            for n, record in enumerate(own)]
            writer.trace(0, records)
        report = self.run_program("doctor", "--self-test", self.capture, status=status)[0]
        self.assertEqual(sorted(path.name for path in self.folder.rglob("*")), ["perf.data", "tmp"])
        self.assertNotIn("private-folder", report)
        return report

    @staticmethod
    def changed(threads, **fields):
        return {thread: [replace(record, **fields) if thread in threads else record for record in records]
                for thread, records in right_answers().items()}

    def test_right_answers_pass(self):
        report = self.judge(right_answers(), 0)
        self.assertTrue(report.endswith("\nSelf-test: 12 passed, 0 failed, 0 not checked.\n"), report)
        words = " ".join(report.split())
        self.assertIn("dram-chase 100 samples; 100 loads, median 349 cycles; sources dram=100%; raw 0xe=100%", words)
        self.assertIn("period 16384, Neoverse N1", words)

    def test_each_wrong_answer_fails_its_own_check(self):
        for thread, fields, failed in (
            ("dram-chase", {"vaddr": L1}, ADDRESSES),
            ("l1-loop", {"source": 8}, SOURCES[0]),
            ("dram-chase", {"source": 11}, SOURCES[1]),
            ("line-reader", {"source": 14}, SOURCES[2]),
            ("dram-chase", {"events": spe.L1_HIT}, "the chase misses L1"),
            ("l1-loop", {"events": MISS}, HITS),
            ("dram-chase", {"total": 9}, LATENCIES[0]),
            ("line-reader", {"total": 7}, LATENCIES[1]),
            ("random-branch", {"events": spe.RETIRED}, "the random branch is mispredicted"),
            ("random-branch", {"events": spe.RETIRED | spe.MISPREDICT}, "the random branch is mispredicted"),
            ("l1-loop", {"events": spe.L1_HIT | spe.MISPREDICT}, "the L1 loop's branch is predicted"),
        ):
            with self.subTest(thread=thread, fields=fields):
                self.assertEqual(checks(self.judge(self.changed([thread], **fields), 1), "FAILED"), [failed])

    def test_wrong_attribution_fails(self):
        self.assertEqual(checks(self.judge(right_answers(), 1, late=850), "FAILED"), [THREAD])
        self.assertIn("samples name their function", checks(self.judge(self.changed(["line-writer"], pc=0x1000), 1), "FAILED"))
        self.assertEqual(checks(self.judge(self.changed(THREADS, pc=0x1000), 1), "passed"), [])
        self.assertEqual(checks(self.judge({}, 1), "passed"), [])

    def test_operations_that_did_not_retire_are_left_out(self):
        loops = right_answers()
        loops["l1-loop"] += [Record(vaddr=0x1234, events=spe.L1D_ACCESS | spe.L1D_MISS, source=14)] * COUNT
        self.judge(loops, 0)

    def test_what_cannot_be_checked_is_said(self):
        one_cpu = dict(list(right_answers().items())[:3])
        small = self.changed(["dram-chase"], vaddr=DRAM, source=11)
        for loops, model, unchecked, why in (
            (self.changed(THREADS, source=None), NEOVERSE_N1, SOURCES, "writes no data-source packets"),
            (right_answers(), NEOVERSE_N3, SOURCES, "no table of this CPU's data sources"),
            (one_cpu, NEOVERSE_N1, [SOURCES[2], LATENCIES[1]], "needs two CPUs"),
            (small, NEOVERSE_N1, [SOURCES[1]], "too little memory"),
        ):
            with self.subTest(why):
                report = self.judge(loops, 0, model)
                self.assertEqual(checks(report, "not checked"), unchecked)
                self.assertIn(why, " ".join(report.split()))

    def test_wrong_usage(self):
        self.assertIn("takes no file", self.refusal("doctor", "perf.data", status=2))
        self.assertIn("--self-test", self.refusal("doctor", "-o", "kept.data", status=2))
        self.assertIn("absent.data", self.run_program("doctor", "--self-test", "absent.data", status=1)[1])
        self.assertEqual(list((self.folder / "tmp").iterdir()), [])


class ThisMachine(Case):
    def setUp(self):
        super().setUp()
        self.need_perf_events()
        self.env.update(HOME=str(self.folder), PERF_BUILDID_DIR=str(self.folder / "debug"))

    def files(self):
        return sorted(path.name for path in self.folder.rglob("*") if path.name != "tmp")

    def test_one_cpu_and_a_kept_recording(self):
        copy = shutil.copy(PROGRAM, self.shared / "private-name")
        cpu = min(os.sched_getaffinity(0))
        done = subprocess.run([copy, "doctor", "--self-test", "-o", "kept.data"], cwd=self.folder, env=self.env, text=True,
                              capture_output=True, preexec_fn=lambda: os.sched_setaffinity(0, {cpu}), timeout=120)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        self.assertEqual(checks(done.stdout, "passed")[:2], ["samples name their function", THREAD])
        self.assertIn(SOURCES[2], checks(done.stdout, "not checked"))
        self.assertNotRegex(done.stdout, rf"private-name|{self.shared.name}|\b{re.escape(socket.gethostname())}\b")
        self.assertEqual(self.files(), ["kept.data"])
        again = self.run_program("doctor", "--self-test", "kept.data")[0]
        self.assertEqual(again.split("Recorded")[1], done.stdout.split("Recorded")[1])

    def test_an_interrupt_leaves_nothing(self):
        with subprocess.Popen([PROGRAM, "doctor", "--self-test"], cwd=self.folder, env=self.env, stdout=subprocess.PIPE,
                              stderr=subprocess.PIPE, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
            while not os.listdir(self.folder / "tmp") and process.poll() is None:
                time.sleep(0.01)
            process.send_signal(signal.SIGINT)
            self.assertEqual(process.communicate(timeout=120)[0], b"")  # the workload has let go of the pipes too
        self.assertEqual((process.returncode, self.files()), (-signal.SIGINT, []))
