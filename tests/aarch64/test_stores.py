"""A store that was written on one architecture gives the same results on the other."""

import os
import subprocess

from support.case import PROGRAM
from support.crowd import CrowdCase

NATIVE = os.environ["NATIVE_SPESCOPE"]


class Stores(CrowdCase):
    def output(self, program, *arguments):
        done = subprocess.run([program, *map(str, arguments)], cwd=self.folder, env=self.env, capture_output=True, timeout=120)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout.decode()

    def test_the_two_programs_differ(self):
        self.assertRegex(self.output(PROGRAM, "doctor"), r"^Machine +aarch64")
        self.assertNotRegex(self.output(NATIVE, "doctor"), r"^Machine +aarch64")

    def test_each_reads_the_store_of_the_other(self):
        """Only stores are named, so neither program can decode the capture again in silence."""
        for capture in self.trace, self.chains:
            self.output(NATIVE, "import", capture, "--store", f"{capture.stem}.native")
            self.output(PROGRAM, "import", capture, "--store", f"{capture.stem}.arm")
            capture.unlink()
        for capture, options in self.questions():
            with self.subTest(options):
                expected, *crossed = (self.output(reader, "report", f"{capture.stem}.{writer}", "--format", "csv", *options)
                                      for reader, writer in ((NATIVE, "native"), (NATIVE, "arm"), (PROGRAM, "native")))
                for found in crossed:
                    self.assert_same_table(found, expected)
