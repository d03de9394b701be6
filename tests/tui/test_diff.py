"""spescope diff --browse. The captures are synthetic."""

from support.binaries import Binary
from support.case import PROGRAM, Case, parse_csv, pick
from support.ordinary import SOFTWARE, Event, SampleWriter
from support.perfdata import Task
from support.terminal import Terminal

BASE = 0xAAAA00000000


class Browsing(Case):
    def setUp(self):
        super().setUp()
        library = Binary.of_functions(self.folder / "library.so", ["parse", "lookup"])
        for name, counts in ("old.data", (400, 400)), ("new.data", (400, 1200)):
            with SampleWriter(self.folder / name, [Event("cpu-clock", SOFTWARE)]) as out:
                out.map(1, BASE, 1 << 20, library.path, build_id=library.build_id)
                for tid, (function, count) in enumerate(zip(("parse", "lookup"), counts), 1):
                    out.name(Task(1, tid), f"thread-{tid}")
                    for at in range(count):
                        out.sample(Task(1, tid), at, BASE + library[function], period=250_000)

    def start(self, *arguments):
        terminal = Terminal(self.folder, self.env, [PROGRAM, "diff", *arguments])
        self.addCleanup(terminal.close)
        return terminal

    def test_views_and_filters_apply_to_both_sides(self):
        terminal = self.start("old.data", "new.data", "--browse")
        terminal.expect(r"old.data → new.data[\s\S]*200.0 ms -> 400.0 ms, \+100.0%.*worse[\s\S]*\+200.0 .*lookup +300.0 ms +100.0 ms")
        terminal.press("4")
        terminal.expect(r"worse[\s\S]*\+200.0 .*thread-2")
        terminal.type("fsymbol=parse\r1")
        terminal.expect(r"100.0 ms -> 100.0 ms[\s\S]*row 1 of 1")
        terminal.press("x", "F9")
        terminal.expect(r"After alone[\s\S]*75.0% .*lookup")
        terminal.press("F9", "Enter")
        terminal.expect("Annotate After alone .*symbol=lookup")
        terminal.press("Escape", "e", "Enter")
        terminal.expect("Exported 2 rows")
        self.assertEqual(pick(parse_csv((self.folder / "diff.csv").read_text()), "symbol", "before_samples", "after_samples"),
                         [("lookup", "400", "1200"), ("parse", "400", "400")])
        terminal.press(*["Tab"] * 45, "1")
        terminal.expect(r"worse[\s\S]*lookup")
        terminal.press("q")
        terminal.expect("status=0")

    def test_the_terms_of_one_side_stay_on_that_side(self):
        terminal = self.start("new.data", "--before", "tid=1", "--after", "tid=2", "--browse")
        terminal.expect(r"tid=1 → tid=2\n.*100.0 ms -> 300.0 ms")
        terminal.type("fpid=1\r4")
        terminal.expect(r"pid=1 .* › tid=1 → pid=1 .* › tid=2\n.*100.0 ms -> 300.0 ms[\s\S]*thread-1")

    def test_without_the_option_a_terminal_gets_text(self):
        self.start("old.data", "new.data").expect(r"lookup[\s\S]*status=0")
