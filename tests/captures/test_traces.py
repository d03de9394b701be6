"""CoreSight and Intel PT recordings from real machines. CAPTURES names their folder, and PROGRAMS, if it is set, one
with the programs that the CoreSight recordings traced: etm_test_loop and etm_test_loop_small."""

import os
import platform
import re
import subprocess
import unittest
from collections import Counter
from pathlib import Path

from support.case import Case

CAPTURES, PROGRAMS = Path(os.environ["CAPTURES"]), os.environ.get("PROGRAMS")
# The trace ID of each CPU that wrote trace, and the instructions that perf 6.12 finds with the program at hand.
CORESIGHT = {
    "perf_etm.data": ({7: 0x1E}, 944),
    "perf_with_unformatted_trace.data": ({0: 0x10}, 944),
    "perf_v0_multicpu.data": ({0: 0x10, 2: 0x14, 3: 0x16, 4: 0x18}, 944),
    "perf_for_small_binary.data": ({0: 0x10}, 49_387),
    "perf_with_missing_aux_data.data": ({}, 0),
}


class RealTraces(Case):
    def view(self, name, capture, *arguments):
        return self.report(capture, "--store", f"{capture.name}.spescope", "--view", name, *arguments)

    def facts(self, capture, *arguments):
        return {row["item"]: (int(row["count"]), row["detail"]) for row in self.view("health", capture, *arguments)}

    def test_coresight_without_the_programs(self):
        self.assertEqual({path.name for path in (CAPTURES / "coresight").iterdir()}, set(CORESIGHT))
        for name, (ids, instructions) in CORESIGHT.items():
            with self.subTest(name):
                facts = self.facts(CAPTURES / "coresight" / name)
                found = re.findall(r"(0x\w+) is CPU (\d+)", facts["trace_ids"][1])
                self.assertEqual({int(cpu): int(trace_id, 16) for trace_id, cpu in found}, ids)
                self.assertEqual([facts[item][0] for item in ("instructions", "bad_packets", "unknown_trace_id")], [0, 0, 0])
                self.assertEqual("/etm_test_loop" in facts["missing_code"][1], instructions > 0)
                self.assertEqual("missing_trace" in facts, not ids)

    @unittest.skipUnless(PROGRAMS, "PROGRAMS does not name a folder")
    def test_coresight_with_the_programs(self):
        for name, (ids, instructions) in CORESIGHT.items():
            with self.subTest(name):
                capture = CAPTURES / "coresight" / name
                facts = self.facts(capture, "--symfs", PROGRAMS)
                self.assertEqual((facts["mismatches"][0], facts["unattributed"][0]), (0, 0))
                cpus = self.view("cpus", capture)
                self.assertEqual(sum(int(row["weight"] or 0) for row in cpus), instructions)
                self.assertLessEqual({(int(row["cpu"]), int(row["trace_id"], 0)) for row in cpus}, set(ids.items()))

    @unittest.skipUnless(PROGRAMS, "PROGRAMS does not name a folder")
    def test_coresight_stacks(self):
        """The C library, which calls main, is not at hand."""
        rows = self.view("stacks", CAPTURES / "coresight" / "perf_etm.data", "--symfs", PROGRAMS)
        self.assertEqual({row["stack"]: int(row["weight"]) for row in rows},
                         {"_start": 2, "_start_main": 18, "_start_main;__libc_init@plt": 4, "[unknown];main": 10, "[unknown];main;Loop": 910})

    def intel_pt(self):
        if platform.machine() != "x86_64":
            self.skipTest("Debian has libipt only for x86")
        captures = sorted((CAPTURES / "intel-pt").iterdir())
        self.assertEqual(len(captures), 2)
        return captures

    def test_intel_pt_names_the_files_to_supply(self):
        for capture in self.intel_pt():
            with self.subTest(capture.name):
                facts = self.facts(capture, "--symfs", self.folder)
                self.assertEqual([facts[item][0] for item in ("instructions", "bad_packets", "mismatches")], [0, 0, 0])
                for path in "/usr/bin/coreutils", "/lib64/libc-2.23.so", "[kernel.kallsyms]":
                    self.assertIn(path, facts["missing_code"][1])

    def test_intel_pt_packets_are_those_that_perf_lists(self):
        capture = self.intel_pt()[0]
        kinds = r"^[. ] +[0-9a-f]{8}: [0-9a-f ]* (PSB|PSBEND|TNT|TIP|TIP\.PGE|TIP\.PGD|FUP|TSC|MTC|PIP|OVF)(?: |$)"
        theirs = subprocess.run(["perf", "report", "-f", "-D", "-i", capture], capture_output=True, text=True).stdout
        ours = self.run_program("dump", capture)[0]
        self.assertGreater(len(re.findall(kinds, ours, re.M)), 10_000)
        self.assertEqual(Counter(re.findall(kinds, ours, re.M)), Counter(re.findall(kinds, theirs, re.M)))
