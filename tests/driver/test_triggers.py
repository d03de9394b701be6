"""Triggers on arm64, whose kernel must step over each breakpoint. The workload calls `inner` twice in its first thread, and
once in a later one."""

from driver.case import DriverCase


class Triggers(DriverCase):
    def test_each_call_is_one_hit_and_the_program_goes_on(self):
        for prefix, command in ("", "spin 3 1"), ("as-user", "sh -c 'spin 3 1; true'"):
            with self.subTest(prefix):
                self.machine()
                _, log = self.shell(f"{prefix} spescope record -S --trigger inner -- {command}")
                self.assertIn("ended with status 0. inner was called 3 times.", log)
                rows = self.fetch()
                self.check_threads(rows)
                self.assertIn("hot_loop", {row["symbol"] for row in rows})
                self.assertEqual(sorted(row["hit_tid"] == row["hit_pid"] for row in self.report("--view", "snapshots")), [False, True, True])

    def test_a_frequent_function_of_a_library(self):
        self.machine()
        _, log = self.shell("spescope record -S --trigger clock_gettime --trigger-interval 1s -- spin 4 1")
        self.assertRegex(log, r"ended with status 0\. clock_gettime was called")
        self.fetch_capture()
        self.assertIn(self.health()["trigger_hits"], range(2, 30))
