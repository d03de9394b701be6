"""The real program, driven in tmux."""

import fcntl
import os
import re
import signal

from support.binaries import Binary
from support.case import PROGRAM, Case, parse_csv, pick
from support.perfdata import TRUNCATED, Task, Writer
from support.spe import Record
from support.terminal import Terminal, wait_until
from support.workload import write_workload


class Explorer(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        library = Binary.of_functions(cls.shared / "libwork.so", [f"work_{n:02}" for n in range(50)])
        cls.written = write_workload(cls.shared / "perf.data", [library], 60_000)

    def setUp(self):
        super().setUp()
        self.capture.symlink_to(self.shared / "perf.data")

    def start(self, *arguments, size=(80, 24), ready=r"row 1 of"):
        terminal = Terminal(self.folder, self.env, [PROGRAM, *arguments], size)
        self.addCleanup(terminal.close)
        terminal.expect(ready)
        return terminal

    def own_capture(self):
        self.capture.unlink()
        return Writer(self.capture)

    def export(self, terminal, name="out.csv"):
        terminal.press("F7", "C-u")
        terminal.type(name)
        terminal.press("Enter")
        terminal.expect(f"Exported .* to {name}")
        return parse_csv((self.folder / name).read_bytes().decode())

    def time_of(self, index):
        ns = self.written[index].row()["time_ns"]
        return rf"{ns[:-9]}\.{ns[-9:]}"

    def test_filter_by_pid_and_export(self):
        terminal = self.start("browse", "perf.data")
        terminal.press("p")
        terminal.expect(r"200 +[\d.]+% +job-200")
        terminal.type("200")
        terminal.press("Enter")
        terminal.expect(r"pid=200 \(job-200\)")
        rows = self.export(terminal)
        symbols = [sample.symbol for sample in self.written if sample.task.pid == 200]
        self.assertEqual(pick(rows, "symbol", "samples"),
                         [(name, str(symbols.count(name))) for name in sorted(set(symbols), key=lambda name: (-symbols.count(name), name))])
        self.assertEqual(rows, self.report("--pid", 200))

    def test_keys_typed_while_loading_are_kept(self):
        with open(self.folder / "perf.data.spescope.importing", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            terminal = self.start(ready="Waiting for another spescope")
            terminal.type("4p300\re\x15quick.csv\rq")
        terminal.expect("status=0")
        self.assertEqual(parse_csv((self.folder / "quick.csv").read_text()), self.report("--view", "tasks", "--pid", 300))

    def test_picking_a_pid_from_the_list(self):
        second = self.report("--group-by", "pid")[1]["pid"]
        terminal = self.start()
        terminal.press("p", "Down", "Enter")
        terminal.expect(f"pid={second} ")
        terminal.press("2")
        terminal.expect(rf"pid={second} [\s\S]*SOURCE")
        terminal.press("x")
        terminal.expect("pid=", present=False)

    def test_export_has_the_order_and_columns_on_screen(self):
        terminal = self.start("--view", "memory")
        terminal.press("F6")
        terminal.type("mean_lat")
        terminal.press("Enter", "r", "F2", "Down", "Down", "Space", "Enter")
        self.assertNotIn("INFERRED", terminal.expect("MEAN▲"))
        expected = self.report("--view", "memory", "--sort", "mean_lat:asc")
        self.assertEqual(self.export(terminal), [{name: cell for name, cell in row.items() if name != "inferred"} for row in expected])

    def test_export_asks_before_overwriting(self):
        (self.folder / "profile.csv").write_text("precious")
        terminal = self.start()
        terminal.press("F7")
        terminal.expect("Export to: profile.csv")
        terminal.press("Enter")
        terminal.expect("Overwrite")
        terminal.press("n")
        terminal.expect("F1Help")
        self.assertEqual((self.folder / "profile.csv").read_text(), "precious")
        terminal.press("e", "Enter", "y")
        terminal.expect("Exported 50 rows")
        self.assertEqual(parse_csv((self.folder / "profile.csv").read_text()), self.report())
        terminal.type("e\x15missing/x.csv\r")
        terminal.expect("cannot write missing/x.csv: No such file")

    def test_drilling_down_and_back(self):
        terminal = self.start("--view", "memory")
        row = self.report("--view", "memory")[2]
        terminal.press("Down", "Down", "Enter")
        terminal.expect(rf"op={row['op']} › source={row['source']} +{int(row['samples']):,} samples[\s\S]*SYMBOL")
        top = self.report("--filter", f"op={row['op']} source={row['source']}")[0]
        terminal.press("Enter")
        terminal.expect("INSTRUCTION")
        terminal.press("3")
        terminal.expect(rf"symbol={top['symbol']} [\s\S]*TIME▲[\s\S]*row 1 of {top['samples']}")
        terminal.press("Enter")
        terminal.expect(r"│ dso +libwork.so")
        terminal.press("Escape", "Escape", "Escape")
        terminal.expect(r"SOURCE[\s\S]*row 3 of 6")

    def test_the_detail_pane(self):
        top = self.report()[0]["symbol"]
        loads = [sample.record for sample in self.written if sample.symbol == top and sample.record.op == "load"]
        dram = [record.total for record in loads if record.source == 14]
        terminal = self.start()
        terminal.expect(rf"─ {top} · libwork.so [\s\S]*dram +{100 * len(dram) / len(loads):.1f}% .* {sum(dram) / len(dram):.0f}")
        terminal.press("d")
        terminal.expect("Loads came from", present=False)

    def test_scrolling_far_through_samples(self):
        terminal = self.start("--view", "samples")
        terminal.press("End")
        terminal.expect(rf"{self.time_of(-1)}.*\n.*row 60,000 of 60,000")
        terminal.tmux("send-keys", "-N", 500, "PPage")
        terminal.expect(rf"{self.time_of(53_999)}.*\n.*row 54,000 of")
        terminal.press("Home")
        terminal.tmux("send-keys", "-N", 800, "NPage")
        terminal.expect(rf"TIME.*\n.*{self.time_of(9_600)}[\s\S]*row 9,601 of")
        terminal.press("h", "Escape")
        terminal.expect(rf"TIME.*\n.*{self.time_of(9_600)}[\s\S]*row 9,601 of")
        terminal.type("h\x7fh\x7f")
        terminal.expect(rf"TIME.*\n.*{self.time_of(9_600)}[\s\S]*row 9,601 of")

    def test_a_sorted_column_is_always_in_sight(self):
        terminal = self.start()
        terminal.press("F6")
        terminal.type("mispredict\r")
        terminal.expect("MISPRED▼.*SYMBOL")

    def test_search_reaches_rows_that_are_not_loaded(self):
        index = next(n for n in range(50_000, 60_000) if self.written[n].record.vaddr)
        terminal = self.start("--view", "samples")
        terminal.type(f"/{self.written[index].record.vaddr:#x}\r")
        terminal.expect(f"row {index + 1:,} of")
        found = [n + 1 for n, sample in enumerate(self.written) if sample.symbol == "work_33" and n >= index]
        terminal.type("/WORK_33\rnnN")
        terminal.expect(f"row {found[1]:,} of")
        terminal.type("/nothing\r")
        terminal.expect('No row contains "nothing"')

    def test_a_wrong_filter_is_explained_and_kept(self):
        terminal = self.start()
        terminal.press("F4")
        terminal.type("op=lod\r")
        terminal.expect(r"there are: load, store, branch, other\n Filter: op=lod")
        terminal.press("Left", "a", "End")
        terminal.type(" total_lat>60000\r")
        terminal.expect(r"op=load › total_lat>60000[\s\S]*No sample matches the filter")

    def test_the_view_menu_and_grouping(self):
        terminal = self.start()
        terminal.type("vcpus\r")
        terminal.expect("Neoverse N1 +arm_spe_0")
        terminal.type("gop,cpu\r")
        terminal.expect(r"OP +CPU[\s\S]*row 1 of 16")

    def test_help(self):
        terminal = self.start()
        terminal.press("F1")
        terminal.expect(r"F4, f +edit the filter")
        terminal.press("End")
        terminal.expect(r"P99 \(p99_lat\)")
        terminal.press("Escape")
        terminal.expect("p99_lat", present=False)

    def test_the_mouse(self):
        terminal = self.start()
        terminal.click("Tasks")
        terminal.click("TID")
        terminal.expect("TID▲")
        terminal.click("job-201")
        terminal.expect("row 5 of 9")
        terminal.click("job-201")
        terminal.expect("tid=201")

    def test_resizing(self):
        terminal = self.start()
        for width, height, pattern in (200, 60, "DATA FROM.*MISPRED"), (12, 4, "perf"), (1, 1, ""), (80, 24, r"row 1 of 50[\s\S]*F10Quit\n\Z"):
            terminal.tmux("resize-window", "-x", width, "-y", height)
            terminal.expect(pattern)

    def test_warnings_empty_views_and_odd_names(self):
        with self.own_capture() as out:
            out.name(Task(1, 1), "\x1b]0;x\x07")
            out.name(Task(2, 2), "日本語")
            out.trace(0, [Record(4, 1, 1, "branch"), Record(4, 2, 2, "branch")])
            out.run(0, 0, 0, 3, TRUNCATED)
        terminal = self.start("--view", "tasks")
        terminal.expect(r"⚠ 1 truncated \(h\)[\s\S]* \\x1b\]0;x\\x07 {8}1.*\n.* 日本語 {14}1")
        terminal.press("2")
        terminal.expect("no loads or stores. Record")
        terminal.type("h/trunc\r")
        terminal.expect(r"!truncated +1 [\s\S]*larger buffer")

    def test_colours_come_from_the_theme(self):
        (self.folder / "mine.theme").write_text("# mine\r\ntitle = magenta underline\r\n")
        terminal = self.start("--theme", "mine.theme")
        self.assertRegex(terminal.screen(colours=True), r"\x1b\[35m(\x1b\[\d+m)* spescope")
        terminal.press("F8")
        terminal.expect("Theme: dark")
        self.assertRegex(terminal.screen(colours=True), r"\x1b\[36m(\x1b\[\d+m)* spescope")
        (self.folder / "mine.theme").write_text("\ntitle = mauve\n")
        self.assertIn("mine.theme:2: 'mauve'", self.refusal("--theme", "mine.theme", status=2))

    def test_plain_terminals(self):
        self.env.update(LC_ALL="C", NO_COLOR="1")
        terminal = self.start()
        self.assertTrue(terminal.expect("Loads came from").isascii())
        self.assertIsNone(re.search(r"\x1b\[[34][0-8]", terminal.screen(colours=True)))

    def check_restored(self, terminal, status):
        terminal.expect(rf"status={status}\nmodes restored")
        self.assertEqual(terminal.tmux("display", "-p", "#{alternate_on} #{cursor_flag} #{mouse_any_flag}"), "0 1 0\n")

    def test_the_terminal_is_restored_on_quitting(self):
        terminal = self.start()
        terminal.press("F10")
        self.check_restored(terminal, 0)

    def test_the_terminal_is_restored_on_ctrl_c(self):
        terminal = self.start()
        terminal.press("C-c")
        self.check_restored(terminal, 130)

    def test_the_terminal_is_restored_on_a_crash(self):
        terminal = self.start()
        os.kill(terminal.pid, signal.SIGABRT)
        self.check_restored(terminal, 134)

    def test_the_terminal_is_restored_on_an_error(self):
        terminal = self.start("absent.data", ready="spescope: absent.data: No such file")
        self.check_restored(terminal, 1)

    def test_it_ends_with_its_terminal(self):
        terminal = self.start()
        terminal.tmux("new-window", ";", "kill-window", "-t", ":0")
        status = f"/proc/{terminal.pid}/cmdline"
        self.assertTrue(wait_until(lambda: not os.path.exists(status) or not os.path.exists(f"/proc/{terminal.pid}/exe")))
