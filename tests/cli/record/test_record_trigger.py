"""record -S --trigger on this machine's hardware breakpoints."""

import os
import re
import resource
import shutil
import signal
import subprocess
from pathlib import Path

from support.case import PROGRAM, Case, pick
from support.terminal import wait_until

SOURCES = Path(__file__).with_name("trigger")
RECORD = ("record", "-S", "-e", "cpu-clock:u")


class TriggerCase(Case):
    @classmethod
    def build(cls, name, source, *options):
        compiler = "g++" if source.endswith("pp") else "gcc"
        subprocess.run([compiler, "-D_GNU_SOURCE", "-O1", "-g", "-pthread", "-o", name, SOURCES / source, *options], cwd=cls.shared, check=True)
        return cls.shared / name

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.caller = cls.build("caller", "caller.c", "-fPIE", "-pie")

    def setUp(self):
        super().setUp()
        self.need_perf_events()

    def record(self, symbol, *arguments, **options):
        """Returns the words that the target printed."""
        output, self.log = self.run_program(*RECORD, "--trigger", symbol, *arguments, **options)
        return output.split()

    def hits(self, *arguments):
        return [row["hit_tid"] for row in self.report("--view", "snapshots", *arguments)]

    def check(self, count, symbol, *arguments):
        """Each call that the target reports has a snapshot, and there is no other."""
        threads = self.record(symbol, *arguments)
        self.assertEqual((self.hits(), len(threads)), (threads, count), self.log)

    def refused(self, symbol, *arguments, status=1):
        message = self.refusal(*RECORD, "--trigger", symbol, *arguments, status=status)
        self.assertEqual(list(self.folder.glob("perf.data*")), [])
        return message

    def spawn(self, *command):
        process = subprocess.Popen(list(map(str, command)), cwd=self.folder, env=self.env, text=True, stdin=subprocess.PIPE,
                                   stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)
        return process

    def start(self, *arguments):
        recorder = self.spawn(PROGRAM, *RECORD, "--trigger", "mark", *arguments)
        self.assertIn("recording to", recorder.stderr.readline())
        return recorder

    def count_by_perf(self, capture):
        return len(subprocess.check_output(["perf", "script", "-f", "-i", capture, "-F", "tid", "-G"], env=self.env).splitlines())


class Targets(TriggerCase):
    def test_one_snapshot_for_each_hit_in_any_thread_or_child(self):
        self.check(4, "mark", self.caller, "now", "thread", "fork", "call")
        self.assertEqual(len(set(self.hits())), 3)
        rows = self.report("--view", "snapshots")
        self.assertEqual([row["hit_pid"] == rows[0]["hit_pid"] for row in rows], [True, True, False, True])
        for row in rows[1:]:
            times = [int(time) for time, in self.samples("time_ns", "--symbol", "before", "--tid", row["hit_tid"])]
            self.assertLess(max(times), int(row["hit_ns"]))
        health = self.health()
        self.assertEqual((health["trigger_hits"], health["skipped_hits"]), (4, 0))
        self.assertEqual(health["samples"], self.count_by_perf(self.capture))

    def test_no_hit_is_no_snapshot(self):
        self.check(0, "mark", self.caller, "after")
        self.assertIn("mark was called 0 times", self.log)

    def test_a_program_that_is_static_or_at_a_fixed_address(self):
        for option in "-static", "-no-pie":
            self.check(1, "mark", self.build(f"caller{option}", "caller.c", option, "-DSTATIC"), "now")

    def test_wrappers(self):
        script = self.folder / "run"
        script.write_text(f"#!/bin/sh\n{self.caller} now\nexec env A=1 {self.caller} now\n")
        script.chmod(0o755)
        self.check(2, "mark", script)
        self.assertIn("looked for in each file as it is loaded", self.log)
        self.check(1, "mark", "env", "A=1", "nice", self.caller, "now")
        self.assertNotIn("looked for", self.log)
        self.record("marc", script, status=1)
        self.assertIn("marc was not a function of any program", self.log)

    def test_a_wrapper_keeps_its_signals_and_its_status(self):
        output = self.record("mark", "sh", "-c", f"trap 'echo caught' USR1; kill -USR1 $$; {self.caller} 1; exit 7", status=7)
        self.assertEqual((output, len(self.hits())), (["caught"], 1))

    def test_an_ordinary_users_command_may_start_a_set_uid_program(self):
        """The program belongs to a third user, and says whose rights it has."""
        if os.geteuid() != 0 or os.statvfs(self.folder).f_flag & os.ST_NOSUID:
            self.skipTest("that takes privileges")
        self.shared.chmod(0o755)
        self.folder.chmod(0o777)
        self.env["PERF_BUILDID_DIR"] = "/dev/null"
        whose = shutil.copy(shutil.which("id"), self.folder / "whose")
        os.chown(whose, 65533, 65533)
        os.chmod(whose, 0o4755)

        def run(script):
            return subprocess.run([shutil.copy(PROGRAM, self.folder), *RECORD, "--trigger", "mark", "sh", "-c", f"{self.caller} 1; {script}"],
                                  cwd=self.folder, env=self.env, user=65534, capture_output=True, text=True, check=True)

        done = run(f"./whose -u; env {whose} -u; exec ./whose -u")
        self.assertEqual((done.stdout.split(), "set-uid" in done.stderr), (["65533"] * 3, False))
        done = run("for i in $(seq 2000); do echo >/dev/null; done; ./whose -u; exec ./whose -u")
        self.assertEqual(done.stdout.split(), ["65533", "65534"])
        self.assertIn("whose ran without its set-uid rights", done.stderr)

    def test_a_program_that_execs_itself(self):
        """Nothing holds it the second time, so it calls until the breakpoint is there."""
        recorder = self.start(self.caller, "exec", "ready", *["read", "1"] * 2000)
        self.assertEqual(recorder.stdout.readline(), "ready\n")
        self.assertTrue(wait_until(lambda: print(file=recorder.stdin, flush=True) or self.hits()))

    def test_libraries(self):
        library = self.build("libtrigger.so", "caller.c", "-DLIBRARY", "-shared", "-fPIC")
        linked = self.build("linked", "caller.c", "-Wl,--no-as-needed", library)
        self.assertIn("give --trigger-dso", self.refused("in_library", self.caller))
        self.check(1, "in_library", linked)
        self.check(1, "in_library", "sh", "-c", linked)
        for name in library, "libtrigger":
            self.check(1, "in_library", "--trigger-dso", name, self.caller, library)

    def test_a_running_process_or_one_thread_of_it(self):
        for option, kept in ("-p", slice(3)), ("-t", slice(1)):
            task = self.spawn(self.caller, "ready", "read", "call", "thread", "fork")
            task.stdout.readline()
            recorder = self.start(option, task.pid)
            threads = task.communicate("\n")[0].split()
            self.assertEqual(recorder.wait(), 0)
            self.assertEqual(self.hits(), threads[kept])

    def test_a_running_program_that_has_been_deleted(self):
        task = self.spawn(shutil.copy(self.caller, self.folder / "gone"), "ready", "read", "call")
        task.stdout.readline()
        (self.folder / "gone").unlink()
        recorder = self.start("-p", task.pid)
        threads = task.communicate("\n")[0].split()
        self.assertEqual((recorder.wait(), self.hits()), (0, threads))


class Names(TriggerCase):
    def test_what_cannot_be_a_trigger_is_refused_before_the_command_starts(self):
        self.assertIn("marc is not a function of", self.refused("marc", self.caller, "now"))
        self.assertIn("only inlined", self.refused("only_inlined", self.caller, "now"))
        self.assertIn("is an indirect function", self.refused("strlen", "--trigger-dso", "libc", self.caller, "now"))
        self.assertIn("needs -- COMMAND, -p or -t", self.refused("mark", "-a", status=2))
        self.assertIn("is not a size", self.refused("mark", "--max-size", "1X", "true", status=2))
        self.assertIn("needs -S", self.refusal("record", "--trigger", "mark", "true", status=2))
        self.assertIn("need --trigger", self.refusal("record", "-S", "--max-snapshots", 1, "true", status=2))

    def test_partial_inlining_is_remarked_on(self):
        self.record("partly_inlined", self.caller)
        self.assertIn("Some calls of partly_inlined are inlined", self.log)
        self.record("mark", self.caller)
        self.assertNotIn("inlined", self.log)

    def test_two_static_functions_of_one_name(self):
        (self.folder / "other.c").write_text("static void __attribute__((used)) act(void) {}\n")
        program = self.build("twice", "caller.c", "-fno-inline", self.folder / "other.c")
        address = re.search(r"ambiguous.* act at (0x\w+) in caller.c", self.refused("act", program, "now"))[1]
        self.check(1, address, program, "now")

    def test_cxx(self):
        program = self.build("names", "names.cpp")
        self.assertRegex(self.refused("shop::cart::add", program), r"ambiguous.*shop::cart::add\(char const\*\) at 0x")
        for name in "shop::cart::pay", "pay", "_ZN4shop4cart3payEv", "shop::cart::add(int)", "ship", "shop::ship<long>", "cart::cart":
            self.record(name, program)
            self.assertIn("was called 1 time.", self.log)

    def test_a_separate_debug_file(self):
        program = shutil.copy(self.caller, self.folder / "bare")
        subprocess.run("objcopy --only-keep-debug bare symbols && strip bare", shell=True, cwd=self.folder, check=True)
        self.assertIn("stripped", self.refused("mark", program, "now"))
        subprocess.run("objcopy --add-gnu-debuglink symbols bare", shell=True, cwd=self.folder, check=True)
        self.assertIn("only inlined", self.refused("only_inlined", program))
        self.check(1, "mark", program, "now")


class Limits(TriggerCase):
    def test_skipped_hits_are_counted_exactly(self):
        self.record("mark", "--trigger-interval", "1h", self.caller, 300)
        health = self.health()
        self.assertEqual((health["trigger_hits"], health["skipped_hits"]), (1, 299))
        self.assertIn("called 300 times; skipped 299 hits", self.log)

    def test_hits_do_not_pile_up_behind_a_slow_recorder(self):
        task = self.spawn(self.caller, "ready", "read", 300)
        task.stdout.readline()
        recorder = self.start("--trigger-interval", "1us", "-p", task.pid)
        recorder.send_signal(signal.SIGSTOP)
        os.waitpid(recorder.pid, os.WUNTRACED)
        task.communicate("\n")
        recorder.send_signal(signal.SIGCONT)
        self.assertEqual(recorder.wait(), 0)
        health = self.health()
        self.assertEqual((health["trigger_hits"], health["skipped_hits"]), (64, 236))

    def test_a_hot_function_is_disarmed_and_its_count_is_a_lower_bound(self):
        calls = 100_000_000  # with a trap for each, far more than the test may take
        self.record("mark", self.caller, calls)
        rows = {row["item"]: row for row in self.report("--view", "health")}
        self.assertIn("lower bound", rows["skipped_hits"]["detail"])
        self.assertIn(int(rows["skipped_hits"]["count"]), range(900, calls // 100))
        self.assertRegex(self.log, r"called at least \d+ times")

    def test_a_delay_shows_what_follows_and_the_end_cuts_it_short(self):
        self.check(1, "mark", "--trigger-delay", "1h", self.caller, "call", "after")
        self.assertEqual({row["symbol"] for row in self.report("--filter", "snapshot=1", "--limit", 2)}, {"before", "after"})

    def test_a_delay_that_ends_takes_its_snapshot(self):
        recorder = self.start("--trigger-delay", "50ms", self.caller, "now", "read")
        self.assertIn("took snapshot 1", recorder.stderr.readline())

    def test_at_the_limit_the_command_runs_on(self):
        for limit, kept in (("--max-snapshots", 2), 2), (("--max-size", "1K"), 1), (("--max-size", "1kB"), 1):
            threads = self.record("mark", *limit, self.caller, "call", "thread", "fork", "call")
            self.assertEqual((self.hits(), self.health()["skipped_hits"]), (threads[:kept], 4 - kept))
            self.assertIn("limit on what is kept", self.log)

    def test_at_the_limit_an_attached_recorder_ends(self):
        task = self.spawn(self.caller, "ready", "read", "call", "read")
        task.stdout.readline()
        recorder = self.start("--max-snapshots", 1, "-p", task.pid)
        print(file=task.stdin, flush=True)
        self.assertEqual((recorder.wait(), self.hits(), task.poll()), (0, [str(task.pid)], None))

    def test_rotation_keeps_the_latest_in_two_whole_files(self):
        recorder = self.start("--max-snapshots", 2, "--rotate", self.caller, *["thread", "read"] * 5)
        threads = []
        for _ in range(5):
            threads.append(recorder.stdout.readline().strip())
            while "took snapshot" not in recorder.stderr.readline():
                self.assertIsNone(recorder.poll())
            print(file=recorder.stdin, flush=True)
        self.assertEqual(recorder.wait(), 0)
        for name, kept in ("perf.data.old", threads[2:4]), ("perf.data", threads[4:]):
            self.assertEqual(self.hits(name), kept)
            self.assertEqual(set(self.samples("tid,comm,dso", name, "--symbol", "before")), {(tid, "caller", "caller") for tid in kept})
            health = self.health(name)
            self.assertEqual((health["samples"], health["trigger_hits"], "damaged_file" in health),
                             (self.count_by_perf(self.folder / name), len(kept), False))

    def test_a_killed_recorder_leaves_its_snapshots(self):
        recorder = self.start(self.caller, "call", "read")
        self.assertIn("took snapshot 1", recorder.stderr.readline())
        thread = recorder.stdout.readline().strip()
        recorder.kill()
        self.assertTrue(wait_until(lambda: not os.path.exists(f"/proc/{thread}/exe")))
        self.assertEqual((self.hits(), self.report()[0]["symbol"]), ([thread], "before"))

    def test_a_full_disk_leaves_the_snapshots_that_fitted(self):
        self.env["PERF_BUILDID_DIR"] = "/dev/null"
        recorder = self.start(self.caller, "call", "read", *["call"] * 3, "read")
        self.assertIn("took snapshot 1", recorder.stderr.readline())
        resource.prlimit(recorder.pid, resource.RLIMIT_FSIZE, (self.capture.stat().st_size + 200,) * 2)
        print(file=recorder.stdin, flush=True)
        self.assertEqual(recorder.wait(), 1)
        self.assertEqual(pick(self.report("--view", "snapshots"), "hit_tid"), [(recorder.stdout.readline().strip(),)])
