"""The manual's walk-through of a slow request, on a small service that times its own sleep."""

import shlex

from cli.record.test_record_trigger import TriggerCase
from support.case import PROGRAM
from support.manual import blocks, section
from support.terminal import Terminal


class SlowRequest(TriggerCase):
    def test_the_limit_on_size_counts_time_off_the_cpu(self):
        service = self.build("service", "service.c")
        self.record("report_slow", "--off-cpu", service, 1)
        limit = self.capture.stat().st_size * 3 // 2
        self.record("report_slow", "--off-cpu", "--max-size", limit, service, 3)
        self.assertTrue(len(self.hits()) == 1 or self.capture.stat().st_size < limit + 50_000, self.log)

    def test_one_command_and_a_few_keys(self):
        service = self.build("service", "service.c", "-fno-omit-frame-pointer")
        command = next(line for line in blocks(section("triggers.md", "One slow request"), "text")[0].split("\n") if "record" in line)
        options = shlex.split(command.replace("latencyAddSample", "report_slow").split(" -p ")[0])[1:]
        # Small copies of the stack, so that the rings hold enough for a recorder that is slowed by a sanitizer.
        output, _ = self.run_program(*options, "--call-graph", "dwarf,1024", "-e", "cpu-clock:u", service, 2)
        self.assertEqual(self.hits(), output.split()[::2])
        health = self.health()
        has_stacks = health.get("off_cpu_without_stack", 0) < health["off_cpu"]

        for number, slept in enumerate(map(int, output.split()[1::2]), 1):
            rows = self.report("--view", "hit", "--filter", f"snapshot={number}")
            self.assertEqual(next(row for row in rows if not row["state"])["symbol"], "rehash")
            self.assertEqual(next(row for row in rows if row["state"] == "blocked")["symbol"], "clock_nanosleep" if has_stacks else "[unknown]")
            waits = self.samples("weight,stack", "--filter", f"hit={number} state=blocked")
            # A busy machine adds waits for a CPU to both figures, but not the same ones.
            weight, stack = max(waits, key=lambda wait: ("wait_for_disk" in wait[1], int(wait[0])))
            self.assertGreater(int(weight), 79_000_000)
            if has_stacks:
                self.assertLessEqual(int(weight), slept * 1.001)
                self.assertIn(";work;grow_table;wait_for_disk;", stack)

        terminal = Terminal(self.folder, self.env, [PROGRAM, "perf.data"])
        self.addCleanup(terminal.close)
        terminal.expect("look_up")
        terminal.press("S")
        terminal.expect("HIT TID")
        terminal.press("Enter")
        terminal.expect("USUALLY")
        terminal.expect(r"blocked +[\d,.]+( ms)? +" + ("clock_nanosleep" if has_stacks else r"\[unknown"))
        terminal.type("/rehash\r")
        terminal.press("Enter")
        terminal.expect("grow_table")
