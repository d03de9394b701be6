"""--off-cpu beside the simulated SPE PMU."""

from guest.case import SPIN, GuestCase

OFF = ("--filter", "event=off-cpu")


class OffCpuBesideSpe(GuestCase):
    def check(self, least):
        self.fetch_capture()
        longest = max(int(weight) for weight, in self.samples("weight", *OFF, "--filter", "comm=busybox state=blocked stack!=none", "--symfs", SPIN.parent))
        self.assertTrue(least < longest < 10e9, longest)
        self.assertEqual(self.report("--filter", "event!=off-cpu el=0", "--comm", "spin")[0]["symbol"], "hot_loop")
        health = self.health()
        self.assertEqual((health["bad_packets"], health["lost"]), (0, 0))
        self.assertEqual(sum(int(row["samples"]) for row in self.report("--view", "cpus")), health["samples"])

    def test_a_sleep_is_recorded_with_the_trace(self):
        self.reset("insmod /spe.ko")
        self.shell("spescope record --off-cpu -- sh -c 'spin 0.3; busybox sleep 0.5; spin 0.3'")
        self.check(495e6)

    def test_a_snapshot_has_a_sleep_that_is_older_than_its_trace(self):
        self.reset("insmod /spe.ko")
        self.shell("spescope record -S -m ,64K --off-cpu -- taskset 1 sh -c 'taskset 2 spin 100 & busybox sleep 2; kill $!'")
        self.check(300e6)
