"""What the explorer shows of events and gaps, and what its prompts take. The captures are synthetic."""

import re

from support.case import PROGRAM, Case, parse_csv, pick
from support.ordinary import Event, SampleWriter
from support.perfdata import Task
from support.terminal import Terminal


class Queries(Case):
    def start(self, *arguments, ready=r"row \d+ of"):
        terminal = Terminal(self.folder, self.env, [PROGRAM, *arguments])
        self.addCleanup(terminal.close)
        terminal.expect(ready)
        return terminal

    def test_chosen_columns_keep_the_event_and_the_unit(self):
        with SampleWriter(self.capture, (Event("cycles"), Event("cpu-clock", config=3))) as out:
            for at in range(4):
                out.sample(Task(1, 1), at, event=at % 2)
        terminal = self.start("--columns", "symbol,weight,samples")
        terminal.press("F2")
        terminal.type("samples \r")
        terminal.expect(r"EVENT .* SYMBOL +WEIGHT *\n")
        terminal.type("e\r")
        terminal.expect("Exported 2 rows")
        self.assertEqual(pick(parse_csv((self.folder / "profile.csv").read_text()), "event"), [("cpu-clock",), ("cycles",)])
        terminal.type("fEvent=CPU-clock\r")
        terminal.expect("DURATION")

    def test_prompts_take_what_is_pasted_and_f5_saves_what_it_meant(self):
        with SampleWriter(self.capture) as out:
            for pid, comm in enumerate(("java", "sshd", "top"), 1):
                out.name(Task(pid, pid), comm)
                out.sample(Task(pid, pid), pid, latency=600 * pid)
        terminal = self.start("--view", "tasks")
        terminal.type("/ 'sshd' \r")
        terminal.expect("row 2 of 3")
        terminal.type("p1 2\r")
        terminal.expect("pid=1,2 .* 2 samples")
        terminal.type("f\x15'Comm=JAVA, SSHD,total_lat>1,000'\r")
        terminal.expect("total_lat>1000 .* 1 sample")
        terminal.type("gPID Comm\rs")
        terminal.expect("Saved this filter")
        self.assertEqual(pick(self.report("--view", "snapshots"), "filter", "samples"), [("comm=java,sshd total_lat>1000", "1")])

    def gaps(self, view):
        screen = self.start("--view", view, ready="▏").screen()
        return {lane: strip.count("x") for lane, strip in re.findall(r"^ +(\d+) (.*)", screen, re.M) if re.search("[▁-█]", strip)}

    def write_threads(self):
        """Threads 11 and then 12 run on CPU 0, and 13 on CPU 1."""
        out = SampleWriter(self.capture)
        for at in range(1000):
            if not 700 < at < 800:
                out.sample(Task(1, 11 + (at >= 500)), at, cpu=0)
            out.sample(Task(1, 13), at, cpu=1)
        return out

    def test_a_cpus_gap_is_drawn_for_the_thread_that_ran_there(self):
        with self.write_threads() as out:
            out.lost(0, 5, 200)
            out.lost(0, 5, 600)
            out.lost(0, 5, 750)
        self.assertEqual(self.gaps("thread-timeline"), {"11": 1, "12": 2, "13": 0})

    def test_a_threads_gap_is_drawn_for_its_cpu_and_hides_no_other(self):
        with self.write_threads() as out:
            out.event(2, bytes(16), Task(1, 13), 100, 2**32 - 1)
            out.lost(0, 5, 300)
            out.lost(2**32 - 1, 5, 300)
        self.assertEqual(self.gaps("timeline"), {"0": 1, "1": 2})
