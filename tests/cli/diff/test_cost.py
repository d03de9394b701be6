"""Absolute cost, and the captures whose costs cannot be compared. The captures are synthetic."""

from struct import pack

from cli.diff.captures import BASE, TASK, DiffCase
from support import etm
from support.ordinary import EXCLUDE_KERNEL, PRECISE, RAW, SOFTWARE, Event, SampleWriter
from support.tracecase import END, ONE, TraceCase
from support.tracedata import CoreSightWriter

COSTS = "symbol,before_cost,after_cost,cost_change,cost_noise,cost_unit"
LOAD_FILTER = 1 << 33
KEEPS_ALL = 16  # a flag of our recorder's


class Cost(DiffCase):
    def test_ordinary_samples_cost_their_periods(self):
        self.write("a", {"f": 300, "g": 100})
        self.write("b", {"f": 1200, "g": 400}, period=500)
        self.assertEqual(self.diff(COSTS), [("f", "300000", "600000", "100.0000", "0", "ns"), ("g", "100000", "200000", "100.0000", "0", "ns")])
        self.assertRegex(self.run_program("diff", "a", "b")[0], r"\n# total cpu-clock 400.0 us -> 800.0 us, \+100.0% \(\+\d+.\d% to \+\d+.\d%\): worse\n")
        self.assertEqual(self.totals("event,before_cost,after_cost,outcome,gate,why", "b", "a"), [("cpu-clock", "800000", "400000", "better", "", "")])

    def test_spe_costs_its_latency(self):
        self.write_spe("a", {"f": (400, 300), "g": (400, 10)}, period=2048)
        self.write_spe("b", {"f": (200, 30), "g": (200, 10)}, period=4096)
        self.assertEqual(self.diff(COSTS), [("f", str(400 * 300 * 2048), str(200 * 30 * 4096), "-90.0000", "0", "cycles"),
                                            ("g", str(400 * 10 * 2048), str(200 * 10 * 4096), "0.0000", "1", "cycles")])
        self.assertEqual(self.totals("cost_unit,after_cost,outcome"), [("cycles", str(200 * 40 * 4096), "better"), ("operations", str(400 * 4096), "noise")])

    def test_spe_without_latencies_costs_its_operations(self):
        self.write_spe("a", {"f": (300, None)})
        self.write_spe("b", {"f": (600, None)})
        self.assertEqual(self.diff(COSTS), [("f", str(300 * 2048), str(600 * 2048), "100.0000", "0", "operations")])

    def test_every_leaves_the_cost_and_widens_the_noise(self):
        self.write_spe("a", {"f": (1000, 20)})
        self.write_spe("b", {"f": (1300, 20)})
        self.run_program("import", "b", "--every", 10, "--store", "thin")
        for after, outcome in ("b", "worse"), ("thin", "noise"):
            self.assertEqual(self.totals("after_cost,outcome", "a", after)[0], (str(1300 * 20 * 2048), outcome))

    def test_the_headline_is_of_what_the_filter_selects(self):
        self.write("a", {"f": 300, "g": 100})
        self.write("b", {"f": 300, "g": 400})
        self.assertEqual(self.totals("cost_change,outcome", "a", "b", "--symbol", "f"), [("0.0000", "noise")])

    def test_output_to_a_file_spares_the_captures(self):
        self.write("a", {"f": 10})
        self.write("b", {"f": 10})
        self.run_program("diff", "a", "b", "-o", "out.csv")
        self.assertIn("\nf,10,10,", (self.folder / "out.csv").read_text())
        self.assertIn("is a recording", self.refusal("diff", "a", "b", "-o", "a"))

    def test_time_off_the_cpu_is_exact_and_judged_only_by_itself(self):
        for name, waited in ("a", 10**6), ("b", 2 * 10**6):
            with SampleWriter(self.folder / name, [Event("cpu-clock"), Event("offcpu-time", SOFTWARE, 10)]) as out:
                for at in range(200):
                    out.sample(TASK, at, period=1000)
                out.sample(TASK, 300, event=1, period=waited)
        self.assertEqual(self.totals("event,outcome"), [("cpu-clock", "noise")])
        self.assertIn("event=off-cpu compares it", self.notes)
        self.assertEqual(self.totals("cost_unit,after_cost,low,high", "a", "b", "--filter", "event=off-cpu"), [("ns", "2000000", "100.0000", "100.0000")])
        self.gate(3, "a", "b", "--filter", "event=off-cpu")
        self.gate(0, "a", "b", "--filter", "event=off-cpu,cpu-clock")


class Obstacles(DiffCase):
    def assert_refused(self, reason, *arguments):
        arguments = arguments or ("a", "b")
        self.assertEqual(set(self.diff("cost_change,cost_noise,weight_change", *arguments)), {("", "", "")})
        self.assertRegex(self.notes, f"Costs cannot be compared: .*{reason}")
        self.assertRegex(self.gate(1, *arguments), f"cannot judge: .*{reason}")

    def test_another_event(self):
        self.write("a", {"f": 200}, [Event("cycles")])
        self.write("b", {"f": 200}, [Event("instructions", config=1)])
        self.assert_refused("cycles was sampled only before")

    def test_another_hardware_filter(self):
        self.write_spe("a", {"f": (200, 80)})
        for options, words in ({"config": 1 | LOAD_FILTER}, "load_filter=1"), ({"config2": 64}, "min_latency=64"), ({"config1": 8}, "event_filter=0x8"):
            self.write_spe("b", {"f": (200, 80)}, **options)
            self.assert_refused(f"hardware filters differ: a has none, and b has {words}")

    def test_options_that_filter_nothing_are_no_obstacle(self):
        self.write_spe("a", {"f": (200, 80)}, config=1 | LOAD_FILTER)
        self.write_spe("b", {"f": (200, 80)}, config=1 | 2 | 1 << 16 | LOAD_FILTER)  # pa_enable and jitter
        self.gate(0)

    def test_the_kernel_on_one_side_unless_it_is_filtered_out(self):
        self.write("a", {"f": 200}, [Event("cycles:u", flags=EXCLUDE_KERNEL)])
        self.write("b", {"f": 200}, [Event("cycles", flags=PRECISE)], then=lambda out: out.sample(TASK, 1, 0xFFFF000000001000))
        self.assert_refused("b has samples of the kernel, which a left out")
        self.gate(0, "a", "b", "--filter", "el=0")

    def test_heavy_loss_but_not_light(self):
        self.write("a", {"f": 400})
        self.write("b", {"f": 400}, then=lambda out: out.lost(0, 20, 500))
        self.assert_refused(r"b lost too much \(20 lost")
        self.write("b", {"f": 400}, then=lambda out: out.lost(0, 19, 500))
        self.assertIn("The cost of b may be too low: 19 lost.", self.run_program("diff", "a", "b", "--fail-above", 10)[0])

    def test_an_unknown_period_except_within_one_capture(self):
        self.write_spe("a", {"f": (200, 80)})
        self.write_spe("b", {"f": (200, 80), "g": (400, 80)}, period=0)
        self.assert_refused("period is not known in b")
        self.assertEqual(self.totals("before_cost,cost_change", "b", "--before", "symbol=f", "--after", "symbol=g")[0], ("", "100.0000"))

    def test_snapshots_of_the_flight_recorder_but_not_of_a_whole_recording(self):
        def snapshot(out):
            out.record(68, b"SPESCOPE" + pack("<Q", 3))

        self.write("a", {"f": 200})
        self.write("b", {"f": 200}, then=snapshot)
        self.assert_refused("b holds only snapshots")
        self.write("b", {"f": 200}, then=lambda out: (snapshot(out), out.sample(TASK, 300, BASE)))
        self.gate(0)
        self.write("b", {"f": 200}, then=lambda out: (out.record(68, b"SPESCOPE" + pack("<2Q", 1, KEEPS_ALL)), snapshot(out)))
        self.gate(0)

    def test_another_least_latency_of_loads(self):
        def write(name, ldlat):
            self.write(name, {"f": 200}, [Event("cpu/mem-loads/P", RAW, 0x1CD, PRECISE)])
            data = (self.folder / name).read_bytes()
            attr = data[data.index(pack("<IIQ", RAW, 128, 0x1CD)):][:64]
            (self.folder / name).write_bytes(data.replace(attr, attr[:56] + pack("<Q", ldlat)))

        for name, ldlat in ("a", 30), ("b", 50), ("c", 30):
            write(name, ldlat)
        self.assert_refused("a has config1=0x1e, and b has config1=0x32")
        self.gate(0, "a", "c")


class Traces(TraceCase):
    arch = "aarch64"
    diff, totals, gate = DiffCase.diff, DiffCase.totals, DiffCase.gate

    def test_instructions_are_exact_unless_thinned(self):
        steps = self.execution.steps
        trace = bytes(etm.Encoder(etm.CONTEXT_ID).run(steps, ONE.tid))
        for name, cpus in ("a", 1), ("b", 2):
            with CoreSightWriter(self.folder / name, {0: 0x10, 1: 0x12}) as writer:
                writer.process(ONE, self.execution)
                for cpu in range(cpus):
                    writer.runs(cpu, [etm.frames([(0x10 + 2 * cpu, trace)])], END)
        self.assertEqual(self.totals("cost_unit,before_cost,after_cost,low,high"),
                         [("instructions", str(len(steps)), str(2 * len(steps)), "100.0000", "100.0000")])
        self.assertEqual(self.totals("outcome", "a", "a"), [("same",)])
        self.gate(3, limit=99.9)
        self.gate(0, limit=100)
        (low, high), = self.totals("low,high", "a", "b", "--every", 2)
        self.assertLess(float(low), float(high))
