"""The flame graph, and the keys that lead to and from it. The captures are synthetic."""

import re

from support.binaries import Binary
from support.case import PROGRAM, Case, parse_csv, pick
from support.ordinary import CALLCHAIN, USER_MARK, Event, SampleWriter, data_src
from support.perfdata import Task
from support.spe import Record
from support.terminal import Terminal

BASE = 0xAAAA00000000
MANGLED = "_ZN7storage6detail9PageCacheINS_10BufferPoolENS_17LeastRecentlyUsedENS_16ReaderWriterLockEE5evictEv"
WHOLE = "storage::detail::PageCache<storage::BufferPool, storage::LeastRecentlyUsed, storage::ReaderWriterLock>::evict"
L1, DRAM = data_src("load", "hit l1"), data_src("load", "hit loc_ram")
# A path, its samples, and the latency and source of each.
PATHS = [(("main", "parse", "copy"), 50, 4, L1), (("main", "parse"), 10, 4, L1), (("main", "lookup", "copy"), 20, 200, DRAM),
         (("main", "lookup", MANGLED), 20, 38, L1)]
FUNCTIONS = ["main", "parse", "lookup", "copy", MANGLED]


def widths(screen, name):
    """Of the frames with this label, in cells."""
    frames = (frame for line in screen.split("\n")[4:19] for frame in re.findall(r"[▏▶*|>][^▏▶*|>]*", line.ljust(80)))
    return [len(frame) for frame in frames if frame[1:].split()[:1] == [name]]


class FlameCase(Case):
    def write(self, paths=PATHS, events=("loads",)):
        library = Binary.of_functions(self.folder / "library.so", FUNCTIONS)
        with SampleWriter(self.capture, [Event(name, config=n, fields=CALLCHAIN) for n, name in enumerate(events)]) as out:
            out.map(1, BASE, 1 << 20, library.path, build_id=library.build_id)
            for event in range(len(events)):
                for path, count, latency, source in paths[2 * event:]:
                    chain = [BASE + library[name] + 4 for name in reversed(path)]
                    for at in range(count):
                        out.sample(Task(1, 1), at, chain[0], event=event, latency=latency, source=source,
                                   words=[len(chain) + 1, USER_MARK, *chain])

    def start(self, *arguments, ready="callees below", env=()):
        terminal = Terminal(self.folder, self.env, ["env", *env, PROGRAM, *arguments])
        self.addCleanup(terminal.close)
        terminal.expect(ready)
        return terminal

    def quit(self, terminal):
        terminal.press("q")
        terminal.expect("status=0")


class Graph(FlameCase):
    def test_widths_follow_the_metric_the_inversion_and_the_filter(self):
        self.write()
        terminal = self.start("--view", "flame")
        screen = terminal.expect("width: samples")
        self.assertEqual([widths(screen, name) for name in ("main", "parse", "lookup")], [[80], [48], [32]])
        terminal.press("m")
        self.assertEqual(widths(terminal.expect("width: latency"), "lookup"), [76])
        terminal.press("m", "F6")
        screen = terminal.expect("callers below · width: samples")
        self.assertEqual((widths(screen, "copy"), widths(screen, "lookup")), ([56], [16, 16]))
        terminal.type("rftotal_lat>100\r")
        screen = terminal.expect("20 samples, 20")
        self.assertEqual((widths(screen, "lookup"), widths(screen, "parse")), ([80], []))
        terminal.type("fop=store\r")
        terminal.expect("No sample matches")
        terminal.press("Down", "Right", "End", "Enter", "i", "n", "Escape")
        self.quit(terminal)

    def test_keys_typed_ahead_of_graphs_that_the_cache_has(self):
        self.write()
        terminal = self.start("--view", "flame")
        for key, shown in ("r", "callers below"), ("r", "callees below"):
            terminal.press(key)
            terminal.expect(shown)
        terminal.type("rrrrrq")
        terminal.expect("status=0")

    def test_a_caller_outside_every_map(self):
        """Code without frame pointers leaves such addresses in its call chains."""
        library = Binary.of_functions(self.folder / "library.so", FUNCTIONS)
        with SampleWriter(self.capture, [Event("loads", fields=CALLCHAIN)]) as out:
            out.map(1, BASE, 1 << 20, library.path, build_id=library.build_id)
            out.sample(Task(1, 1), 1, BASE + library["copy"], words=[3, USER_MARK, BASE + library["copy"], 0x1234])
        terminal = self.start("--view", "flame")
        terminal.press("Home", "Down")
        terminal.expect(r"─ \[unknown\] · \[unknown\]")
        for key, shown in ("C", "copy"), ("c", "Callers"), ("a", "Annotate"):
            terminal.press(key)
            terminal.expect(rf"(?s)^(?=.*{shown})(?!.*callees below).*symbol=\[unknown\]")
            terminal.press("Escape")
            terminal.expect("callees below")
        self.quit(terminal)

    def test_zoom_by_keys_and_by_mouse(self):
        self.write()
        terminal = self.start("--view", "flame")
        terminal.press("Down", "Right", "Enter")
        screen = terminal.expect("zoomed")
        self.assertEqual((widths(screen, "lookup"), widths(screen, "copy"), widths(screen, "parse")), ([80], [40], []))
        self.assertIn("40.0% of all, 0.0% in itself, 40 samples, latency 4,760 cycles", screen)
        terminal.press("Escape")
        terminal.expect("▏parse +▶lookup")
        terminal.click("parse")
        terminal.expect("60.0% of all, 10.0% in itself")
        terminal.click("parse")
        self.assertEqual(widths(terminal.expect("zoomed"), "parse"), [80])
        terminal.click("▏all")
        self.assertEqual(widths(terminal.expect(r"100.0% of all"), "parse"), [48])
        self.quit(terminal)

    def test_a_search_counts_a_sample_once_and_uses_whole_names(self):
        self.write([*PATHS, (("main", "parse", "parse", "parse"), 100, 4, L1)])
        terminal = self.start("--view", "flame")
        terminal.type("/PARSE\r")
        terminal.expect(r"\*PARSE: 80.0%")
        terminal.type("/copy\r")
        terminal.expect(r"\*copy: 35.0%[\s\S]*\*copy[\s\S]*25.0% of all")
        terminal.press("n")
        terminal.expect("10.0% of all")
        terminal.type("/LeastRecently\r")
        terminal.expect(r"─ storage::detail::PageCache<…>::evict")
        terminal.press("i")
        self.assertIn("storage::ReaderWriterLock>::evict", terminal.expect("called by +lookup"))
        terminal.press("Escape")
        terminal.type("/nothing\r")
        terminal.expect('No frame contains "nothing"')
        self.quit(terminal)

    def test_colours_are_data_sources(self):
        self.write()
        terminal = self.start("--view", "flame", env=["TERM=screen-256color"])
        terminal.press("Home")
        terminal.expect("l1 80% .* memory 20%")
        colours = terminal.screen(colours=True)
        self.assertRegex(colours, r"48;5;71m▏parse +\x1b\[48;5;167m▏lookup")
        self.quit(terminal)

    def test_letters_stand_in_for_colours(self):
        self.write()
        terminal = self.start("--view", "flame", env=["LC_ALL=C", "NO_COLOR=1"])
        screen = terminal.expect(r"\|parse +1\|lookup +m")
        self.assertTrue(screen.isascii() and "m memory 20%" in screen, screen)

    def test_exports_have_whole_names_and_the_widths_on_screen(self):
        self.write()
        terminal = self.start("--view", "flame")
        terminal.type("me\r")
        terminal.expect("Exported 4 rows to flame.folded")
        self.assertEqual(sorted((self.folder / "flame.folded").read_text().splitlines()),
                         ["main;lookup;copy 4000", f"main;lookup;{WHOLE} 760", "main;parse 40", "main;parse;copy 200"])
        terminal.type("e\x15paths.csv\r")
        terminal.expect("to paths.csv")
        self.assertIn((f"main;lookup;{WHOLE}", "20"), pick(parse_csv((self.folder / "paths.csv").read_text()), "stack", "samples"))

    def test_a_zoom_brings_in_what_was_too_narrow(self):
        self.write([(("main", "parse"), 1, 60000, L1), (("main", "lookup", "copy"), 1, 30, L1), (("main", "lookup", MANGLED), 1, 2, L1)])
        terminal = self.start("--view", "flame")
        terminal.press("m", "Down", "Right", "Enter")
        screen = terminal.expect(r"latency · zoomed[\s\S]*▶lookup")
        self.assertEqual((widths(screen, "copy"), widths(screen, "evi…")), ([75], [5]))
        terminal.press("Up")
        self.assertEqual(widths(terminal.expect("▶main"), "parse"), [80])
        self.quit(terminal)

    def test_estimated_stacks_are_marked(self):
        library = Binary.of_functions(self.folder / "library.so", FUNCTIONS)
        main, copy = BASE + library["main"] + 4, BASE + library["copy"] + 4
        with SampleWriter(self.capture, [Event("cycles", fields=CALLCHAIN)], spe=True) as out:
            out.name(Task(1, 1), "app")
            out.map(1, BASE, 1 << 20, library.path, build_id=library.build_id)
            out.sample(Task(1, 1), 1000, copy, words=[3, USER_MARK, copy, main])
            out.trace(0, [Record(pc=copy, tid=1, ticks=1000 + at) for at in range(20)])
        terminal = self.start("--view", "flame", ready=r"are estimates[\s\S]*~estimated callees below[\s\S]*~100.0% of all")
        terminal.tmux("resize-window", "-x", 140, "-y", 30)
        terminal.press("1")
        terminal.expect(r"Callers \(~estimated\)")
        terminal.press("G", "V")
        self.assertNotIn("estimat", terminal.expect(r"event=cycles[\s\S]*callees below"))

    def test_a_deep_path_scrolls(self):
        self.write([(("main", *["parse"] * 60, "copy"), 5, 4, L1), (("main", "lookup"), 4, 4, L1)])
        terminal = self.start("--view", "flame", ready="▼48 callees")
        terminal.press("End")
        terminal.expect(r"▲48 callees[\s\S]*▶copy")
        terminal.tmux("resize-window", "-x", 9, "-y", 5)
        terminal.press("PageUp", "Left", "Enter")
        terminal.tmux("resize-window", "-x", 80, "-y", 24)
        terminal.expect("▶parse")
        self.quit(terminal)


class Functions(FlameCase):
    def test_enter_and_esc_join_the_profile_to_callers_and_callees(self):
        self.write()
        terminal = self.start(ready=r"row 1 of")
        terminal.press("Enter")
        terminal.expect(r"Callers symbol=copy[\s\S]*parse[\s\S]*lookup")
        terminal.press("Down", "Enter")
        terminal.expect(r"Callers .*symbol=lookup[\s\S]*main")
        terminal.press("C")
        terminal.expect(r"Callees .*symbol=lookup[\s\S]*copy")
        terminal.press("Escape", "Escape", "Escape")
        terminal.expect("All processes")
        terminal.press("a")
        terminal.expect("Annotate symbol=copy")
        self.quit(terminal)

    def test_the_graph_opens_on_the_row_and_is_as_it_was_left(self):
        self.write()
        terminal = self.start(ready=r"PageCache[^\n]*::evict")
        terminal.press("Down", "G")
        terminal.expect("▶evict")
        terminal.press("Up", "Enter", "c")
        terminal.expect(r"Callers symbol=lookup[\s\S]*main")
        terminal.press("Escape")
        terminal.expect(r"zoomed[\s\S]*▶lookup")
        self.quit(terminal)

    def test_one_key_switches_the_event(self):
        self.write(events=("loads", "misses"))
        terminal = self.start("--view", "flame", ready="width: loads samples")
        terminal.press("V")
        self.assertEqual(widths(terminal.expect("event=misses +40 samples"), "lookup"), [80])
        terminal.press("V", "1")
        terminal.expect("event=loads")
        terminal.press("V", "V")
        terminal.expect(r"(?i)Several events[\s\S]*loads.*misses")
        self.quit(terminal)
