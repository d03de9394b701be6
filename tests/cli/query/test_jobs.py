"""The number of jobs changes no result, of importing or of asking."""

import json
import subprocess
import unittest

from support.case import EMULATED, PROGRAM, Case, affordable, parse_csv, pick
from support.crowd import CrowdCase
from support.perfdata import Task, Writer
from support.spe import Record

JOBS = (1, 7) if EMULATED else (1, 2, 7)


class Jobs(CrowdCase):
    def test_every_view(self):
        def answer(capture, options, jobs):
            return self.run_program("report", capture, "--store", f"{capture.stem}{jobs}", "--jobs", jobs, "--format", "csv", *options)[0]

        for capture, options in self.questions():
            with self.subTest(options):
                first, *others = (answer(capture, options, jobs) for jobs in JOBS)
                for other in others:
                    self.assert_same_table(other, first)


class LargeResults(Case):
    """Enough cache lines to outgrow the memory for groups, and rows for several threads to render."""

    def setUp(self):
        super().setUp()
        self.count = affordable(640_000)
        before, after = bytes(Record(0x1000, 1, 5, vaddr=0x55555555)).split(b"UUUU")
        self.addresses = [64 * (n * 7919 % (self.count - 10) + 1) for n in range(self.count)]
        with Writer(self.capture) as out:
            out.name(Task(5, 5), "five")
            out.trace(0, (before + address.to_bytes(4, "little") + after for address in self.addresses))

    def test_every_group_comes_out_once(self):
        twice = set(self.addresses[:10])
        expected = [(hex(address), str(1 + (address in twice))) for address in sorted(set(self.addresses))]
        for jobs in 1, 3:
            rows = self.report("--view", "cachelines", "--columns", "cache_line,samples", "--sort", "cache_line", "--jobs", jobs)
            self.assert_same(pick(rows, "cache_line", "samples"), expected)

    @unittest.skipIf(EMULATED, "these few groups fit in memory")
    def test_only_a_long_list_of_these_groups_needs_a_temporary_folder(self):
        self.run_program("import")
        self.env["TMPDIR"] = str(self.folder / "absent")
        self.assertEqual(pick(self.report("--view", "cachelines", "--limit", 10), "samples"), [("2",)] * 10)
        self.assertIn("absent", self.refusal("report", "--view", "cachelines", "--limit", 0))

    def test_rows_keep_their_order(self):
        for form, parse in ("csv", parse_csv), ("json", json.loads):
            for jobs in 1, 3:
                text = self.run_program("export", "--view", "samples", "--columns", "vaddr,comm", "--format", form, "-o", "-", "--jobs", jobs)[0]
                self.assert_same(pick(parse(text), "vaddr", "comm"), [(hex(address), "five") for address in self.addresses])

    def test_a_reader_that_leaves_ends_the_export(self):
        command = f"trap '' PIPE; {PROGRAM} export --view samples --jobs 3 -o - | head -c 1000000 | wc -c"
        done = subprocess.run(command, shell=True, cwd=self.folder, env=self.env, capture_output=True, text=True, timeout=120)
        self.assertEqual(done.stdout, "1000000\n")
        self.assertLessEqual(done.stderr.count("\n"), 1, done.stderr)
