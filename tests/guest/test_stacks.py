"""`record -g` with the simulated SPE PMU. The guest has no cycles counter, so cpu-clock samples the stacks."""

import subprocess
from collections import Counter

from guest.case import SPIN, GuestCase


class StacksBesideSpe(GuestCase):
    def setUp(self):
        super().setUp()
        self.reset("insmod /spe.ko")

    def check(self, rows):
        paths = Counter((row["stack"].endswith("outer;inner;hot_loop"), row["stack_estimated"])
                        for row in rows if row["event"].startswith("arm_spe") and row["symbol"] == "hot_loop")
        self.assertGreater(paths[True, "1"], max(50, 0.8 * paths.total()), paths)
        self.assertEqual({row["stack_estimated"] for row in rows if row["event"].startswith("cpu-clock")}, {"0"})

    def check_capture(self):
        self.fetch_capture()
        rows = self.report("--view", "samples", "--columns", "event,symbol,stack,stack_estimated", "--symfs", SPIN.parent)
        self.check(rows)
        return rows

    def test_streaming_loses_no_record(self):
        for options in "", "--per-thread -c 4096 -F 300", "-a -F 300":
            with self.subTest(options):
                self.reset("insmod /spe.ko")
                written, log = self.shell(f"spescope record -g {options} -- spin 1; written")
                self.assertIn("estimated from samples of cpu-clock", log)
                rows = self.check_capture()
                self.assertEqual(sum(row["event"].startswith("arm_spe") for row in rows), int(written))
                subprocess.run(["perf", "script", "-f", "-i", self.capture, "-F", "ip"], capture_output=True, check=True, env=self.env)

    def test_a_snapshot_has_stacks_for_what_its_ring_holds(self):
        self.shell("spin 600 & sleep 0.5; start -g -F 500 -S -m ,32K -p $!; await '[ $(written) -gt 2000 ]'; snapshot 1; stop")
        self.check_capture()

    def test_a_live_view_has_them(self):
        self.shell("""
            spin 600 & sleep 0.5
            tmux -u new-session -d -x 120 -y 30 "spescope browse --live -g -F 300 -p $!; echo status=\\$?; sleep 600"
            await 'screen | grep -q hot_loop'; tmux send-keys h
            await 'screen | grep -q estimated_stacks || ! tmux send-keys End'
            tmux send-keys q; await 'screen | grep -q status=0'""")
        self.check_capture()
