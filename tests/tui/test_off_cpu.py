"""From the timeline to the call at which a thread blocked, and triggers. The capture is synthetic."""

from struct import pack

from support.binaries import Binary
from support.case import PROGRAM, Case
from support.ordinary import CALLCHAIN, FIRST_ID, SOFTWARE, USER_MARK, Event, SampleWriter, data_src
from support.perfdata import Task
from support.terminal import Terminal

BASE, RAW, MILLISECOND = 0xAAAA00000000, 1 << 10, 10**6
WORKER = Task(10, 11)
BLOCKED, PREEMPTED, RUNNING = range(3)


class States(Case):
    def setUp(self):
        """The worker runs from 1000 to 1100 ms, sleeps until 1400, runs until 1450, waits until 1500 and runs until 1590."""
        super().setUp()
        library = Binary.of_functions(self.folder / "library.so", ["serve", "flush", "sleep", "compute"])
        events = [Event("cycles", fields=CALLCHAIN), Event("off-cpu", SOFTWARE, 3, fields=CALLCHAIN | RAW)]
        with SampleWriter(self.capture, events) as out:
            def put(event, at, period, path, raw=b""):
                chain = [BASE + library[name] + 4 for name in reversed(path)]
                out.record(9, pack(f"<QQii{6 + len(chain)}Q", FIRST_ID + event, chain[0], *WORKER, at * MILLISECOND, 0, 1, period,
                                   1 + len(chain), USER_MARK, *chain) + raw + pack("<QQ", 0, data_src("na")), 2)

            out.name(WORKER, "worker")
            out.map(10, BASE, 1 << 20, library.path, build_id=library.build_id)
            out.record(68, b"SPESCOPE" + pack("<QQ", 1, 1))
            for at in range(1000, 1100, 10):
                put(0, at, 1000, ("serve", "compute"))
            put(0, 1410, 10, ("serve", "flush", "sleep"))
            for end, off, ran, state, path in ((1400, 300, 100, BLOCKED, ("serve", "flush", "sleep")),
                                               (1500, 50, 50, PREEMPTED, ("serve", "compute")), (1590, 0, 90, RUNNING, ("serve",))):
                put(1, end, off * MILLISECOND, path, pack("<IIQ", 12, state, ran * MILLISECOND))
            out.record(68, b"SPESCOPE" + pack("<5Q", 3, 1555 * MILLISECOND, *WORKER, 0))

    def start(self, *env):
        terminal = Terminal(self.folder, self.env, ["env", *env, PROGRAM])
        self.addCleanup(terminal.close)
        terminal.expect("row 1 of")
        return terminal

    def test_a_blocked_stretch_leads_to_its_call_and_callers(self):
        terminal = self.start()
        terminal.press("9")
        terminal.expect(r"11 worker +>█{10}─{30}█{5}▒{5}█{5}◆[\s\S]*◆1[\s\S]*hit of snapshot 1, at 1.555")
        terminal.press("b")
        terminal.expect("did not leave the CPU")
        terminal.press(*["Left"] * 18)
        terminal.expect(r"─ blocked 10.0 ms\n Off the CPU for 300.0 ms")
        terminal.press("Enter")
        terminal.expect(r"off-cpu time[\s\S]*serve\n.flush\n▶sleep[\s\S]*300.0 ms")
        terminal.press("Escape")
        terminal.expect("Off the CPU for 300.0 ms")
        terminal.press("[", "End")
        terminal.expect(r"running 140.0 ms .* waiting for a CPU 50.0 ms .* blocked 30.0 ms")
        terminal.press("m")
        terminal.expect("A full cell is 1 sample")
        terminal.press("q")
        terminal.expect("status=0")

    def test_states_in_ascii(self):
        terminal = self.start("LC_ALL=C")
        terminal.press("9")
        self.assertTrue(terminal.expect(r"@{10}b{30}@{5}w{5}@{5}!").isascii())

    def test_a_row_leads_to_the_callers_of_its_chief_event(self):
        terminal = self.start()
        terminal.type("/sleep\r")
        terminal.expect(r"─ sleep[\s\S]*Callers, by off-cpu.*\n 100.0% \S+ flush\n 100.0% \S+ ← serve")
        terminal.press("Enter")
        terminal.expect(r"Callers .*event=off-cpu › symbol=sleep[\s\S]*flush.*300.0 ms")

    def test_a_symbol_that_is_left_out_stays_out_among_callers(self):
        terminal = self.start()
        terminal.type("fsymbol!=compute event=off-cpu\r")
        terminal.expect(r"symbol!=compute[\s\S]*row 1 of 1")
        terminal.press("c")
        terminal.expect(r"Callers .*symbol!=compute.*symbol=sleep")

    def test_the_first_sort_by_the_main_event_has_the_largest_first(self):
        terminal = self.start()
        terminal.press(">")
        terminal.expect("cycles▼")

    def test_a_text_export_has_the_events_side_by_side(self):
        terminal = self.start()
        terminal.type("e\x15profile.txt\r")
        terminal.expect("Exported")
        self.assertEqual((self.folder / "profile.txt").read_text(), self.run_program("report")[0])

    def test_the_list_of_snapshots_names_the_hit(self):
        terminal = self.start()
        terminal.press("S")
        terminal.expect(r"thread 11 \(worker\) called the trigger at 1.555")
        terminal.press("Enter")
        terminal.expect("Around the hit snapshot=1")
