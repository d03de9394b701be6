"""Recording in the real explorer, and snapshots."""

import os
import re
import signal
from pathlib import Path

from support.case import PROGRAM, Case, pick
from support.perfdata import Task, Writer
from support.spe import Record
from support.terminal import Terminal, wait_until

SPIN = Path(PROGRAM).with_name("spin")


class Live(Case):
    def start(self, *arguments):
        terminal = Terminal(self.folder, self.env, [PROGRAM, *map(str, arguments)])
        self.addCleanup(terminal.close)
        return terminal

    def record(self, script):
        self.need_perf_events()
        return self.start("browse", "--live", "-e", "cpu-clock:u", "--", "sh", "-c", script)

    def count(self, terminal):
        return re.search(r"hot_loop +spin +([\d,]+)", terminal.expect(r"hot_loop +spin +\d"))[1]

    def count_changes(self, terminal):
        held = self.count(terminal)
        return wait_until(lambda: self.count(terminal) != held, seconds=1)

    def test_views_fill_and_stay_when_the_command_ends(self):
        terminal = self.record(f"echo noise; echo more noise >&2; {SPIN} 600 & echo $! > spinner; wait")
        first = self.count(terminal)
        self.assertTrue(wait_until(lambda: self.count(terminal) != first))
        self.assertNotIn("noise", terminal.expect("REC"))
        terminal.press("Space")
        terminal.expect("PAUSED")
        self.assertTrue(wait_until(lambda: not self.count_changes(terminal)))  # a refresh may have been under way
        self.assertFalse(self.count_changes(terminal))
        terminal.press("Space", "F5")
        terminal.expect("Took snapshot 1")
        terminal.press("S")
        terminal.expect("row 1 of 1")
        terminal.type("Rwarm-up\r1")
        self.count(terminal)
        os.kill(int((self.folder / "spinner").read_text()), 9)
        terminal.expect("ended with status 0. The command's output is in perf.data.log")
        terminal.expect("REC|Finishing", present=False)
        terminal.expect(rf"hot_loop +spin +{int(self.report()[0]['samples']):,}(?![\d,])")
        terminal.press("q")
        terminal.expect("status=0\nmodes restored")
        self.assertEqual((self.folder / "perf.data.log").read_text(), "noise\nmore noise\n")
        self.assertEqual(pick(self.report("--view", "snapshots", "--rebuild"), "snapshot", "name"), [("1", "warm-up")])

    def test_the_flame_graph_grows_and_keeps_its_zoom(self):
        self.need_perf_events()
        terminal = self.start("browse", "--live", "-g", "-e", "cpu-clock:u", "--view", "flame", SPIN, 600)
        terminal.expect("hot_loop")
        terminal.type("/hot_loop\r\r")

        def samples():
            return re.search(r"s, ([\d,]+) samples?\n Code", terminal.expect(r"zoomed[\s\S]*▶hot_loop"))[1]

        first = samples()
        self.assertTrue(wait_until(lambda: samples() != first))
        terminal.press("q")
        terminal.expect("modes restored")

    def test_a_triggers_hits_are_counted(self):
        self.need_perf_events()
        terminal = self.start("browse", "--live", "-S", "--trigger", "hot_loop", "-e", "cpu-clock:u", SPIN, 600)
        terminal.expect(r"REC .* [1-9][\d,]* hits?, [\d,]+ skipped")
        terminal.press("S")
        terminal.expect("called the trigger at")
        terminal.press("q")
        terminal.expect("modes restored")

    def check_names_survive_kill_9(self, *mode):
        self.need_perf_events()
        terminal = self.start("browse", "--live", *mode, "-e", "cpu-clock:u", SPIN, 600)
        terminal.expect("REC|rings hold")
        for number in 1, 2:
            terminal.press("F5")
            terminal.expect(f"Took snapshot {number}")
        terminal.press("S")
        terminal.expect("row 1 of 2")
        terminal.type("Rfirst try\rR\x15warm-up!\r")
        self.assertTrue(wait_until(lambda: b"warm-up!" in self.capture.read_bytes()))
        terminal.press("F5")
        terminal.expect("Took snapshot 3")
        os.kill(terminal.pid, signal.SIGKILL)
        terminal.expect("status=137")
        self.assertEqual(pick(self.report("--view", "snapshots"), "snapshot", "name"), [("1", "warm-up!"), ("2", ""), ("3", "")])

    def test_names_of_intervals_survive_kill_9(self):
        self.check_names_survive_kill_9()

    def test_names_of_a_flight_recorders_snapshots_survive_kill_9(self):
        self.check_names_survive_kill_9("-S")

    def test_the_explorer_shows_a_commands_failure_and_exits_with_its_own_status(self):
        terminal = self.record("kill -SEGV $$")
        terminal.expect("ended by a signal")
        terminal.press("q")
        terminal.expect("status=0")

    def test_a_snapshot_while_paused_and_what_came_since(self):
        terminal = self.record(f"{SPIN} 600")
        self.count(terminal)
        terminal.press("Space", "F5")
        terminal.expect("Took snapshot 1. S lists them, once Space resumes")
        terminal.press("Space", "S")
        terminal.expect("row 1 of 1")
        terminal.press("Escape", "F9", "Enter")
        terminal.expect("since the last snapshot")
        terminal.press("Enter")
        terminal.expect(r"snapshot=1 → snapshot=none[\s\S]*hot_loop")
        terminal.press("q")
        terminal.expect("status=0")

    def test_a_timeline_is_counted_against_the_store_that_it_shows(self):
        terminal = self.record(f"{SPIN} 600")
        self.count(terminal)
        terminal.type("9[")  # a range that is being chosen keeps the timeline as it is
        seconds = int(re.search(r"REC (\d+)", terminal.expect("in this lane"))[1])
        screen = terminal.expect(rf"REC (?!({seconds}|{seconds + 1}) )\d")
        self.assertRegex(screen, r"\d samples? +\S* ?REC")
        terminal.press("q")
        terminal.expect("status=0")

    def test_the_status_leaves_room_for_the_filter(self):
        self.need_perf_events()
        terminal = self.start("browse", "--live", "-S", "-e", "cpu-clock:u", "--filter", "symbol=hot_loop", SPIN, 600)
        terminal.expect(r"rings hold (?!0\.000)")
        terminal.press("F5")
        self.count(terminal)
        terminal.press("Space")
        terminal.expect("^ symbol=hot_loop .*PAUSED.* rings hold")

    def test_quitting_ends_the_command(self):
        terminal = self.record(f"{SPIN} 600 & echo $! > spinner; wait")
        self.count(terminal)
        os.kill(terminal.pid, signal.SIGUSR2)
        terminal.expect("Took snapshot 1")
        terminal.press("q")
        terminal.expect("status=0")
        self.assertFalse(os.path.exists(f"/proc/{int((self.folder / 'spinner').read_text())}/exe"))
        self.assertNotIn("damaged_file", self.health())

    def test_a_command_that_cannot_run_costs_no_file(self):
        (self.folder / "perf.data.log").write_text("precious")
        self.start("browse", "--live", "./absent").expect("status=1")
        self.assertEqual([path.read_text() for path in self.folder.glob("perf.data*")], ["precious"])

    def test_record_on_a_terminal_ends_the_commands_children(self):
        self.need_perf_events()
        self.start("record", "--duration", 1, "sh", "-c", f"{SPIN} 600 & echo $! > spinner; wait").expect("status=0")
        self.assertFalse(os.path.exists(f"/proc/{int((self.folder / 'spinner').read_text())}/exe"))

    def test_on_a_file_f5_saves_the_filter(self):
        with Writer(self.capture) as out:
            for pid in 1, 2:
                out.name(Task(pid, pid), f"task{pid}")
            out.trace(0, (Record(4, n, 1 + n % 3 // 2) for n in range(30)))
        terminal = self.start()
        terminal.type("p2\rsxSRthe second\r")
        terminal.expect(r"1 +the second +10 ")
        terminal.press("Enter")
        terminal.expect(r"pid=2 \(task2\) +10 samples")
        terminal.press("q")
        terminal.expect("status=0")
        self.capture.touch()
        for options in [], ["--every", 1, "--cpu-model", "v2"], ["--rebuild"]:
            self.assertEqual(pick(self.report("--view", "snapshots", *options), "snapshot", "name", "samples", "filter"),
                             [("1", "the second", "10", "pid=2")])
        self.assertEqual(self.samples("pid", "--filter", "snapshot=1"), [("2",)] * 10)
        with Writer(self.capture) as out:
            out.trace(0, [Record(4, 1)])
        self.assertEqual(self.report("--view", "snapshots"), [])
