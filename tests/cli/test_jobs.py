"""The number of jobs changes no result, of importing or of asking."""

from support.case import EMULATED
from support.crowd import CrowdCase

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
