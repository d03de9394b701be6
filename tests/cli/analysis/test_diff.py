"""Diffs and columns where events, periods or the total differ. The captures are synthetic."""

from struct import pack

from support.binaries import Binary
from support.case import Case, parse_csv, pick
from support.ordinary import Event, SampleWriter
from support.perfdata import Task, Writer
from support.spe import Record

BASE, TASK = 0xAAAA00000000, Task(1, 1)


class WithPeriod(Writer):
    period = 0

    def _events(self):
        (name, attr, ids), *rest = super()._events()
        return [(name, attr[:16] + pack("<Q", self.period) + attr[24:], ids), *rest]


class Captures(Case):
    def write(self, name, counts, events=("cpu-clock",), period=1000, latency=0):
        """Each event gets as many samples in each function as `counts` says."""
        library = Binary.of_functions(self.folder / f"{name}.so", list(counts))
        with SampleWriter(self.folder / name, [Event(event, config=n) for n, event in enumerate(events)]) as out:
            out.map(1, BASE, 1 << 20, library.path, build_id=library.build_id)
            for event in range(len(events)):
                for function, count in counts.items():
                    for at in range(count):
                        out.sample(TASK, at, BASE + library[function], event=event, period=period, latency=latency)

    def diff(self, columns, *arguments):
        output, self.notes = self.run_program("diff", "--format", "csv", *(arguments or ("a", "b")))
        return pick(parse_csv(output), *columns.split(","))


class Weights(Captures):
    def test_a_uniform_slowdown_is_no_noise(self):
        self.write("a", {"f": 300, "g": 100})
        self.write("b", {"f": 600, "g": 200})
        self.assertEqual(self.diff("symbol,change,noise,weight_change"), [("f", "more", "0", "100.0000"), ("g", "more", "0", "100.0000")])
        self.assertIn("total cpu-clock 400.0 us -> 800.0 us, +100.0% (", self.notes)
        self.assertEqual(self.diff("change,weight_change", "b", "a"), [("less", "-50.0000")] * 2)

    def test_a_shorter_period_is_no_slowdown(self):
        self.write("a", {"f": 300, "g": 100})
        self.write("b", {"f": 1230, "g": 390}, period=250)
        self.assertEqual(self.diff("change,noise"), [("noise", "1")] * 2)
        self.assertEqual(self.notes, "")

    def test_a_share_that_moves_with_the_total_is_told_from_the_weight(self):
        self.write("a", {"f": 1000, "g": 1000, "h": 1000})
        self.write("b", {"f": 6000, "g": 1010, "h": 1500})
        self.assertEqual(dict(self.diff("symbol,change")), {"f": "more", "g": "smaller share", "h": "more, smaller share"})

    def test_amount_and_latency_are_separate_words(self):
        self.write("a", {"f": 300}, latency=90)
        self.write("b", {"f": 900}, latency=30)
        self.assertEqual(self.diff("change"), [("more, faster",)])

    def test_spe_goes_by_its_period(self):
        for name, period, count in ("a", 2048, 300), ("b", 2048, 600), ("c", 1024, 600), ("d", 0, 600):
            with WithPeriod(self.folder / name) as out:
                out.period = period
                out.trace(0, [Record(0x1000, at, 1, total=10) for at in range(count)])
        self.assertEqual(self.diff("change,weight_change", "a", "b"), [("more", "100.0000")])
        self.assertEqual(self.diff("change,weight_change", "a", "c"), [("noise", "0.0000")])
        self.assertEqual(self.diff("weight_change", "a", "d"), [("",)])
        self.assertIn("period is not known", self.notes)

    def test_clones_that_two_builds_name_differently_are_matched(self):
        self.write("a", {"f.llvm.1": 100, "g": 100, "g.cold": 100, "h": 100})
        self.write("b", {"f.llvm.2": 100, "g": 100, "g.cold": 100, "h.constprop.0": 100})
        self.assertEqual(dict(self.diff("symbol,change")), dict.fromkeys(["f", "g", "g.cold", "h"], "noise"))


class Events(Captures):
    def test_different_events_are_not_matched(self):
        for before, after in (("cycles", "cache-misses"), ("cycles:u", "cycles:k"), ("cpu/event=0x3c/", "cpu/event=0xc0/"),
                              ("sched:sched_switch", "sched:sched_wakeup")):
            self.write("a", {"f": 100}, [before])
            self.write("b", {"f": 100}, [after])
            self.assertEqual(sorted(self.diff("event,before_samples,after_samples,percent_change")),
                             sorted([(before, "100", "0", ""), (after, "0", "100", "")]))
            self.assertIn(f"{before} was sampled only before", self.notes)

    def test_events_that_one_capture_lacks_come_last_and_are_neither_new_nor_gone(self):
        self.write("a", {"f": 300, "g": 100}, ["cpu-clock", "page-faults"])
        self.write("b", {"f": 300, "g": 101})
        for sides in ("a", "b"), ("b", "a"):
            self.assertEqual(self.diff("event,symbol,change,noise", *sides),
                             [("cpu-clock", "g", "noise", "1"), ("cpu-clock", "f", "noise", "1"),
                              ("page-faults", "f", "", ""), ("page-faults", "g", "", "")])

    def test_one_event_under_two_names_is_matched(self):
        for before, after in ("cycles:ppp", "cycles:P"), ("cpu-cycles", "armv8_pmuv3_0/cycles/"), ("cycles/period=5/", "cycles:u"):
            for more in [], ["instructions"]:
                self.write("a", {"f": 100}, [before, *more])
                self.write("b", {"f": 100}, [after, *more])
                self.assertEqual(self.diff("before_samples,after_samples"), [("100", "100")] * (1 + len(more)))

    def test_a_filter_on_each_side_compares_two_events_by_share(self):
        self.write("a", {"f": 100}, ["cycles", "instructions"])
        self.assertEqual(self.diff("before_samples,after_samples,weight_change", "a", "--before", "event=cycles", "--after", "event=instructions"),
                         [("100", "100", "")])

    def test_rows_of_several_events_say_which(self):
        self.write("perf.data", {"f": 10}, ["cycles", "page-faults"])
        for arguments in (["--columns", "symbol,percent"], ["--columns", "symbol", "--sort", "samples"], ["--columns", "event,symbol"],
                          ["--columns", "symbol", "--sort", "event"], ["--group-by", "event,symbol", "--columns", "samples"],
                          ["--view", "lines", "--columns", "symbol"], ["--view", "lines", "--sort", "event"],
                          ["--view", "timeline", "--interval", "1s", "--columns", "weight"]):
            with self.subTest(arguments):
                self.assertEqual(sorted(pick(self.report(*arguments), "event")), [("cycles",), ("page-faults",)])
        self.assertEqual(list(self.report("--view", "samples", "--columns", "pc,weight")[0]), ["pc", "weight", "event"])
        self.assertEqual(list(self.report("--columns", "symbol,percent", "--filter", "event=cycles")[0]), ["symbol", "percent"])
        self.assertEqual(sorted(self.diff("event", "perf.data", "perf.data", "--columns", "symbol,change")), [("cycles",), ("page-faults",)])

    def test_weight_has_a_unit_for_people(self):
        self.write("perf.data", {"f": 10}, ["cpu-clock:u", "cycles:P", "page-faults"])
        self.assertIn("; weight in ns for cpu-clock:u, cycles for cycles:P, events for page-faults\n", self.run_program("report")[0])
        self.assertIn("; weight in ns\n", self.run_program("report", "--filter", "event=cpu-clock")[0])
        self.assertNotIn("weight", self.run_program("report", "--columns", "symbol")[0])
        self.assertEqual(self.report()[0]["weight"], "10000")
