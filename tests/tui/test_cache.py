"""Keys that need no new rows read nothing from the store, and show what a new query would. The captures are synthetic."""

import re
import tempfile
from pathlib import Path

from support.case import PROGRAM, parse_csv
from support.crowd import CrowdCase
from support.idle import bytes_read, wait_for_idle
from support.terminal import Terminal, wait_until

MOVES = "Down", "Down", "NPage", "End", "Up", "Home"


class Cached(CrowdCase):
    def start(self, capture, *arguments):
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        terminal = Terminal(folder, self.env, [PROGRAM, "browse", str(capture), "--store", str(self.store), *arguments], (150, 40))
        self.addCleanup(terminal.close)
        terminal.expect(r"row [\d,]+ of")
        wait_for_idle(terminal.pid)
        return terminal

    def press(self, terminal, *keys):
        """Returns the screen after each."""
        screens = []
        for key in keys:
            wait_for_idle(terminal.pid)
            before = bytes_read(terminal.pid)
            terminal.press(key)
            self.assertTrue(wait_until(lambda: bytes_read(terminal.pid) != before))
            wait_for_idle(terminal.pid)
            screens.append(terminal.expect(""))
        return screens

    def fresh(self, capture, *arguments):
        return self.start(capture, *arguments).expect("")

    def rows(self, *arguments, capture=None):
        return parse_csv(self.run_program("report", capture or self.trace, "--store", self.store, "--format", "csv", "--limit", 0, *arguments)[0])

    def test_small_tables_read_nothing_but_the_keys(self):
        terminal = self.start(self.trace, "--filter", "cpu!=1")
        self.press(terminal, *"2459")
        before = bytes_read(terminal.pid)
        for view in "12459":
            self.press(terminal, view, *MOVES, "r")
        self.assertLess(bytes_read(terminal.pid) - before, 500)
        self.press(terminal, "x")
        self.assertGreater(bytes_read(terminal.pid) - before, 10_000)

    def test_every_numbered_view_goes_on_without_the_store(self):
        """Long tables do read, but from temporary files."""
        terminal = self.start(self.trace, "--tid", "100,101,200")
        first = [self.press(terminal, view)[0] for view in "234567891"]
        code = self.press(terminal, "Enter", "BSpace")[0]
        with self.store.open("r+b") as store:
            store.write(bytes(self.store.stat().st_size))
        self.assertEqual([self.press(terminal, view)[0] for view in "234567891"], first)
        self.assertEqual(self.press(terminal, "Enter")[0], code)
        screens = self.press(terminal, *MOVES, "BSpace")
        for view in "12345678":
            screens += self.press(terminal, view, *MOVES[1:4], "r", ">", "Down")
        for screen in screens:
            self.assertRegex(screen, r"row [\d,]+ of")
            self.assertNotRegex(screen, "damaged|database")
        self.assertRegex(self.press(terminal, "x")[0], "damaged|database")

    def test_a_new_order_and_other_columns_look_as_in_a_new_query(self):
        terminal = self.start(self.trace)
        for key, view, column in ("1", "profile", "mean_lat"), ("6", "data", "loads"), ("7", "sharing", "object"), ("8", "branches", "pc"):
            self.press(terminal, key, "F6")
            terminal.type(column + "\r")
            self.assertEqual(self.press(terminal, "C-l")[0], self.fresh(self.trace, "--view", view, "--sort", column))
        self.press(terminal, "4", "F2")
        terminal.type("comm \r")
        self.assertNotIn("COMM", screen := self.press(terminal, "C-l")[0])
        self.assertEqual(screen, self.fresh(self.trace, "--view", "tasks"))  # which has the same preferences

    def test_a_branchs_pane_has_its_targets(self):
        terminal = self.start(self.trace, "--view", "branches", "--sort", "samples", "--pid", "100")
        branches = self.rows("--view", "branches", "--sort", "samples", "--pid", "100")
        for screen in self.press(terminal, "Down", "Down", "End"):
            index = int(re.search(r"row ([\d,]+) of", screen)[1].replace(",", "")) - 1
            pc = branches[index]["pc"]
            found = re.findall(r"([\d.]+)% .*?(0x\w+|\(not taken\))", screen.rpartition("─")[2])
            targets = self.rows("--view", "targets", "--filter", f"pid=100 pc={pc}")
            self.assertEqual([target for _, target in found], [row["target"] or "(not taken)" for row in targets][:9])
            for (percent, _), row in zip(found, targets):
                self.assertAlmostEqual(float(percent), float(row["percent"]), delta=0.06)

    def test_a_lines_pane_is_that_of_its_accesses(self):
        terminal = self.start(self.trace, "--view", "sharing")
        for key in "Down", "End":
            of_many, alone, _ = (re.search(r"─\n(.*\n data .*\n)", screen)[1] for screen in self.press(terminal, key, "Enter", "BSpace"))
            self.assertEqual(of_many, alone)

    def test_lists_of_calls_take_one_scan_for_all_functions(self):
        terminal = self.start(self.chains, "--filter", "cpu!=1")
        self.press(terminal, "Down")
        before = bytes_read(terminal.pid)
        screen = self.press(terminal, "Down", "End")[-1]
        self.assertLess(bytes_read(terminal.pid) - before, 100)
        name = re.search(r"─ (\w+)", screen)[1]
        lists = [re.findall(r"([\d.]+)% [^%\w\[]*([\w\[\]]+)", line[90:]) for line in screen.rpartition("─")[2].splitlines()[2:-1]]
        expected = self.rows("--view", "callers", "--symbol", name, "--filter", "cpu!=1", capture=self.chains)
        self.assertEqual([line[0] for line in lists if line], [(f"{float(row['percent']):.1f}", row["symbol"]) for row in expected])

    def test_saving_and_naming_a_snapshot_shows_in_views_that_were_seen(self):
        terminal = self.start(self.trace, "--tid", "101")
        self.assertIn("row 1 of 3", self.press(terminal, "S")[0])
        self.assertIn("row 1 of 4", self.press(terminal, "BSpace", "F5", "S")[-1])
        terminal.type("Rwarm-up\r")
        terminal.expect("warm-up")
        self.assertIn("warm-up", self.press(terminal, "BSpace", "S")[-1])
