"""Triggers beside the simulated SPE PMU. The workload calls `inner` twice in its first thread, and once in a later one."""

from guest.case import SPIN, GuestCase


class Triggers(GuestCase):
    def test_an_unprivileged_user(self):
        self.reset("insmod /spe.ko context=N")
        _, log = self.shell("as-user spescope record -S --trigger inner -- spin 3 1")
        self.assertIn("inner was called 3 times.", log)
        self.fetch_capture()
        hits = self.report("--view", "snapshots", "--symfs", SPIN.parent)
        self.assertEqual(sorted(row["hit_tid"] == row["hit_pid"] for row in hits), [False, True, True])
        self.assertEqual(self.report("--filter", "el=0")[0]["symbol"], "hot_loop")
        self.assertEqual(self.report("--filter", "el=0 baseline!=none")[0]["symbol"], "hot_loop")
