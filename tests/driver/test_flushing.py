"""What it costs to keep trace coming, and what the recording says about how it was sampled."""

import re

from driver.case import DriverCase

SCRIPT = """
calls() { awk '/Function call/ { for (i = 2; i <= NF; i++) sum += $i } END { print sum }' /proc/interrupts; }
# The file's size would not do: under -C it also grows with the records of other tasks.
lines_so_far() { cp perf.data copy.data; spescope export copy.data --view samples --columns cpu -o - 2>/dev/null | wc -l; }
"""
SLOW = "operations_per_tick=65536"
RINGS = "-m ,16M"  # so that none reaches its wake-up mark within a test


class Flushing(DriverCase):
    def reset(self, script=""):
        self.addCleanup(self.shell, "killall -9 crowd; true")
        super().reset("killall -9 crowd\n" + script)

    def test_sleeping_threads_cost_no_interrupts(self):
        for target in "-- crowd sleep=100 spin", "-p $(pidof crowd)":
            with self.subTest(target):
                self.machine(SLOW)
                output, _ = self.shell(SCRIPT + f"""
                    {"crowd sleep=100 spin & await '[ -e crowded ]'" if "-p" in target else ""}
                    start {RINGS} {target}; await '[ -e crowded ]'; sleep 1
                    size=$(wc -c < perf.data); calls
                    await 'sleep 2; [ $(wc -c < perf.data) -gt $size ]'; calls; stop""")
                calls, later_calls = map(int, output.split())
                self.assertLess(later_calls - calls, 150, "one restart of one CPU's events would send that many")
                self.check_complete(least_known=0.99)

    def test_rings_without_trace_are_left_alone(self):
        self.machine()
        output, _ = self.shell("""
            crowd sleep=8 & await '[ -e crowded ]'; start -p $!
            touch calls; strace -f -p $recorder -o calls -e trace=ioctl,epoll_pwait,sched_setaffinity &
            await '[ $(grep -c epoll_pwait calls) -gt 60 ]'; kill $!; wait $!; tail -n 25 calls; stop""")
        self.assertEqual(set(re.findall(r"(\w+)\(", output)), {"epoll_pwait"})

    def test_a_killed_recorder_has_written_a_slow_threads_trace(self):
        """The thread never leaves its CPU. In a real-time class it does not even give way to the recorder."""
        for target, kind in ("-p $!", "spin"), ("-p $!", "fifo"), ("-C 3 -c 65536", "spin"), ("--per-thread -p $!", "spin"):
            with self.subTest(target=target, kind=kind):
                self.machine(SLOW)
                output, _ = self.shell(SCRIPT + f"""
                    taskset -p 7 $$ >/dev/null
                    crowd {kind} & await '[ -e crowded ]'; start {RINGS} {target}; more 50
                    goal=$(written); echo $goal; await '[ $(lines_so_far) -gt $goal ]'
                    killall -9 spescope crowd""")
                self.assertGreaterEqual(len(self.fetch()), int(output))


class Sampling(DriverCase, every_page_size=False):
    def detail(self, item):
        return next(row["detail"] for row in self.report("--view", "health") if row["item"] == item)

    def test_the_file_has_the_period_of_the_register(self):
        self.machine("min_interval=512 operations_per_tick=4096")
        for asked, used in (1000, 768), (300, 512), (2048, 2048):
            _, log = self.shell(f"spescope record -c {asked} -- taskset 1 spin 0.1")
            self.fetch_capture()
            self.assertEqual((self.counts("interval")[0], str(used) in log), (used, asked != used))
            self.assertIn(f"one operation in {used}.", self.detail("samples"))

    def test_perfs_file_gives_the_period_of_the_register(self):
        self.machine("min_interval=512 operations_per_tick=4096")
        for asked, used in (1000, 768), (300, 512):
            self.shell(f"perf record -N --no-bpf-event -c {asked} -e arm_spe_0//u -- taskset 1 spin 0.1")
            self.fetch_capture()
            self.assertEqual(self.counts("interval")[0], used)
            self.assertIn(f"one operation in {asked}, which the driver made one in {used}.", self.detail("samples"))

    def test_collisions_that_the_driver_never_looked_for_are_not_denied(self):
        self.machine("collide_every=3")
        self.shell("spescope record -- spin 0.5")
        self.fetch_capture()
        self.assertGreater(sum(self.counts("collisions")), 0)
        self.assertRegex(self.detail("collisions"), "^Not known")
        self.machine()
        self.shell("start -m ,32K -- spin 60; more 2000; stop")
        self.fetch_capture()
        self.assertRegex(self.detail("collisions"), r"^None in \d+% of the trace")

    def test_siblings_without_times_or_contexts_are_not_mistaken_for_each_other(self):
        self.machine("context=N")
        self.shell("spescope record -e arm_spe/ts_enable=0/u -- taskset 2 spin 2 3")
        rows = self.check_complete(least_known=0.1)
        self.assertEqual(len({row["pid"] for row in rows if row["symbol"] == "hot_loop"}), 1)
        self.assertGreater(self.health()["unknown_threads"], 0)

    def test_a_cpu_that_was_offline_at_the_start(self):
        for target in "-a", "-S -a", "-- sh -c 'until taskset 4 spin 60; do sleep 0.1; done 2>/dev/null'":
            with self.subTest(target):
                self.machine()
                self.shell(f"""
                    online 2 0; start -c 16384 {target}; online 2 1; taskset 4 spin 60 &
                    await '[ $(cut -d " " -f 3 /sys/module/spe/parameters/written) -gt 100 ]'; stop""")
                self.assertIn("2", {row["cpu"] for row in self.check_complete(least_known=0.9)})

    def test_discarding_is_refused(self):
        """This driver is too old for the option, so the guest shows it in sysfs as a newer one would."""
        self.machine()
        _, log = self.shell("""
            format=/sys/bus/event_source/devices/arm_spe_0/format
            mkdir format; cat $format/ts_enable > format/ts_enable; echo config:35 > format/discard; mount --bind format $format
            trap 'umount $format' EXIT
            spescope record -e arm_spe/discard=0/ -- true && spescope record -e arm_spe/discard=1/ -- true""", status=1)
        self.assertRegex(log, r"wrote[\s\S]*with discard=1 SPE writes no samples")
