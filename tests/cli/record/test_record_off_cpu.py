"""record --off-cpu on this machine, against the workload's own clock."""

import os
import shutil
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

from support.case import PROGRAM, Case, pick
from support.terminal import wait_until

SOURCE = Path(__file__).parents[2] / "support" / "sleeper.c"
OFF = ("--filter", "event=off-cpu")


def said(output):
    """The name, tid, nanoseconds of the calls, and nanoseconds on a CPU of each line that the workload printed."""
    return [(name, tid, int(elapsed), int(ran)) for name, tid, elapsed, ran in map(str.split, output.splitlines())]


def is_asleep_reading(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "S"


class OffCpu(Case):
    def setUp(self):
        super().setUp()
        self.need_perf_events()
        self.sleeper = self.shared / "sleeper"
        if not self.sleeper.exists():
            subprocess.run(["cc", "-D_GNU_SOURCE", "-O1", "-g", "-fno-omit-frame-pointer", "-pthread", SOURCE, "-o", self.sleeper], check=True)

    def need_stacks(self):
        if os.geteuid() != 0:
            self.skipTest("that takes privileges")

    def record(self, *arguments):
        return said(self.run_program("record", "--off-cpu", "-e", "cpu-clock", *arguments)[0])

    def spawn(self, *command):
        process = subprocess.Popen(list(map(str, command)), cwd=self.folder, env=self.env, text=True, stdin=subprocess.PIPE,
                                   stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)
        return process

    def start(self, *arguments):
        recorder = self.spawn(PROGRAM, "record", "--off-cpu", "-e", "cpu-clock:u", *arguments)
        while "recording to" not in recorder.stderr.readline():
            self.assertIsNone(recorder.poll())
        return recorder

    def waiter(self):
        task = self.spawn(self.sleeper, "wait")
        task.stdout.readline()
        wait_until(lambda: is_asleep_reading(task.pid))
        return task

    def wake(self, task):
        task.stdin.write("x")
        task.stdin.flush()
        task.stdout.readline()
        wait_until(lambda: is_asleep_reading(task.pid))

    def off(self, tid, *terms):
        return sum(int(weight) for weight, in self.samples("weight", *OFF, "--tid", tid, *terms))

    def test_sleeps_have_their_length_and_their_callers(self):
        self.need_stacks()
        for stacks in (), ("-g",), ("--call-graph", "dwarf"), ("--per-thread",), ("-a",), ("-S",):
            with self.subTest(stacks):
                (_, tid, slept, _), = self.record(*stacks, "--", self.sleeper, 3, 60)
                if "--per-thread" in stacks:
                    self.assertGreater(sum(int(weight) for weight, in self.samples("weight", *OFF)), 170e6)
                    continue
                self.assertAlmostEqual(self.off(tid, "--filter", "stack~serve;wait_for_backend;") / slept, 1, delta=0.03)
                top = self.report(*OFF, "--tid", tid, "--filter", "state=blocked")[0]
                self.assertIn("nanosleep", top["symbol"])
                self.assertEqual(top["samples"], "3")

    def test_perf_reads_the_same_time(self):
        self.record("--", self.sleeper, 2, 20)
        lines = subprocess.check_output(["perf", "script", "-f", "-i", self.capture, "-F", "period,event"], env=self.env, text=True)
        self.assertEqual(sum(int(line.split()[0]) for line in lines.splitlines() if "off-cpu" in line),
                         sum(int(weight) for weight, in self.samples("weight", *OFF)))

    def test_threads_that_share_a_cpu_are_preempted_and_all_their_time_is_told(self):
        threads = self.record("--", self.sleeper, "contend", 200)
        rows = self.report("--view", "thread-timeline")
        for _, tid, elapsed, ran in threads:
            own = Counter()
            for row in rows:
                own.update({state: int(row[state + "_ns"] or 0) for state in ("running", "waiting", "blocked") if row["tid"] == tid})
            self.assertEqual(own["waiting"], self.off(tid, "--filter", "state=preempted"))
            self.assertGreater(own["running"], ran * 0.8)
            self.assertGreater(own["running"] + own["waiting"], elapsed * 0.97)
        self.assertGreater(sum(int(row["waiting_ns"] or 0) for row in rows), 100e6)

    def test_a_thread_that_sleeps_from_before_the_start_until_after_the_end(self):
        for option in "-p", "-t":
            task = self.waiter()
            before = time.monotonic_ns()
            self.record(option, task.pid, "--duration", "200ms")
            (state, symbol, weight), = self.samples("state,symbol,weight")
            self.assertEqual(state, "blocked")
            self.assertTrue(200e6 <= int(weight) <= time.monotonic_ns() - before, weight)
            if os.geteuid() == 0:
                self.assertIn("read", symbol)

    def test_snapshots_share_a_sleep_whose_stack_is_older_than_the_rings(self):
        self.need_stacks()
        task = self.waiter()
        recorder = self.start("-S", "-p", task.pid)
        self.wake(task)
        for number in 1, 2:
            time.sleep(0.1)
            recorder.send_signal(signal.SIGUSR2)
            self.assertIn(f"took snapshot {number}", recorder.stderr.readline())
        recorder.terminate()
        recorder.wait()
        first, second = self.samples("snapshot,time_ns,weight", *OFF, "--filter", "stack~main;wait_for_input; weight>50000000")
        self.assertEqual((first[0], second[0], int(first[1]) + int(first[2])), ("1", "2", int(second[1])))

    def test_a_flood_of_stacks_costs_a_sleep_neither_time_nor_callers(self):
        """They pass what a flight recorder keeps, and the largest may not fit in their ring."""
        self.need_stacks()
        for options in ("-S", "--call-graph", "dwarf"), ("--call-graph", "dwarf,32768", "-S"):
            (_, tid, slept, _), = self.record(*options, "-F", 10, "--", self.sleeper, "busy", 400)
            self.assertAlmostEqual(self.off(tid, "--filter", "stack~serve;wait_for_backend;") / slept, 1, delta=0.03)
            health = self.health()
            self.assertEqual((health["lost"], health["off_cpu"] > 10000), (0, True))

    def test_no_thread_is_off_the_cpu_after_its_exit_and_the_idle_task_never_is(self):
        self.need_stacks()
        (_, tid, slept, _), = self.record("-a", "--", "sh", "-c", f"{self.sleeper} 1 20; sleep 0.3")
        self.assertAlmostEqual(self.off(tid, "--filter", "state=blocked"), slept, delta=100e6)
        self.assertEqual(self.samples("tid", *OFF, "--filter", "tid=0,none"), [])

    def test_without_rights_the_time_has_no_stack(self):
        if os.geteuid() != 0 or Path("/proc/sys/kernel/perf_event_paranoid").read_text().strip() != "2":
            self.skipTest("that takes privileges")
        self.shared.chmod(0o755)
        self.folder.chmod(0o777)
        self.env["PERF_BUILDID_DIR"] = "/dev/null"
        done = subprocess.run([shutil.copy(PROGRAM, self.folder), "record", "--off-cpu", "--call-graph", "dwarf", "--", self.sleeper, "2", "200"],
                              cwd=self.folder, env=self.env, user=65534, capture_output=True, text=True, check=True)
        self.assertIn("without stacks", done.stderr)
        (_, tid, slept, _), = said(done.stdout)
        self.assertAlmostEqual(self.off(tid) / slept, 1, delta=0.25)
        self.assertEqual(set(pick(self.report(*OFF), "symbol")), {("[unknown]",)})
        self.assertEqual(self.health()["off_cpu_without_stack"], self.health()["off_cpu"])
