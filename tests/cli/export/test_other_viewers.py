"""The pprof and Perfetto exports of synthetic captures. tests/consumers/ gives the first to pprof itself."""

import gzip
import unittest
from bisect import bisect_right
from itertools import permutations
from struct import pack

from support import etm, pt, spe
from support.binaries import Binary
from support.case import MACHINE, Case
from support.execution import Execution, Flow
from support.ordinary import CALLCHAIN, FIRST_ID, SOFTWARE, USER_MARK, Event, SampleWriter, data_src
from support.perfdata import IDLE, Task, ns
from support.scene import DRAM, ONE, OTHER, TWO, Scene, compile_program
from support.stacks import StackCase, chain, jit_map
from support.tracecase import END
from support.tracedata import RAW, CoreSightWriter, PtWriter
from support.viewers import Profile, Trace

RAW_DATA = 1 << 10


class Exports(Case):
    def export(self, name, *arguments):
        self.notes = self.run_program("export", *arguments, "-o", name)[1]
        return (self.folder / name).read_bytes()

    def profile(self, *arguments):
        return Profile(self.export("out.pb.gz", *arguments))

    def tracks(self, *arguments):
        return Trace(self.export("out.pftrace", *arguments)).tracks


class OfSpe(Exports):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.program = compile_program(cls.shared)

    def setUp(self):
        super().setUp()
        with Scene(self.capture, self.program) as scene:
            scene.add(3, ONE, self.program["reader"], total=200, vaddr=0x5000, source=DRAM, events=spe.L1_HIT | spe.L1D_MISS)
            scene.add(2, TWO, self.program["counter"], total=4)
            for cpu in list(scene.records):
                scene.trace(cpu, scene.records.pop(cpu))
            scene.record(68, b"SPESCOPE" + pack("<5Q", 3, ns(5), *TWO, 0))
            scene.ticks = 100
            scene.add(1, OTHER, self.program["counter"], total=7)
            scene.lost(2, 9, 50)

    def test_values_and_labels(self):
        profile = self.profile()
        self.assertEqual((profile.types[:6], profile.default),
                         (["samples", "total_lat", "l1d_miss", "llc_miss", "tlb_miss", "mispredict"], "samples"))
        self.assertEqual(list(profile.totals().values()), [6, 615, 3, 0, 0, 0, 6])
        sample, = self.profile("--filter", "source=dram").samples
        self.assertEqual((sample.stack, sample.values["total_lat"]), ("reader;peek", 600))
        self.assertLessEqual(dict(pid=100, tid=100, comm="thread-100", op="load", source="dram", snapshot=1, cpu=0).items(), sample.labels.items())

    def test_samples_snapshots_hits_and_gaps(self):
        tracks = self.tracks()
        event = self.samples("event")[0][0]
        first = tracks[f"thread-100 100/thread-100 100/{event}"]
        self.assertEqual([(one.start, one.path, one.stack) for one in first], [(ns(n), ("reader",), "reader;peek") for n in (1, 2, 3)])
        self.assertLessEqual(dict(cpu=0, op="load", source="dram", total_lat=200, vaddr=0x5000).items(), first[0].arguments.items())
        self.assertEqual(len(tracks[f"thread-100 100/thread-101 101/{event}"]), 2)
        self.assertEqual(tracks["spescope/Snapshots"][0][:3], (ns(1), ns(5), ("snapshot 1",)))
        self.assertEqual([(hit.start, hit.arguments) for hit in tracks["spescope/Trigger hits"]], [(ns(5), dict(snapshot=1, pid=100, tid=101))])
        self.assertEqual([(gap.start, gap.arguments) for gap in tracks["spescope/Gaps"]], [(ns(50), dict(cpu=2))])
        self.assertEqual(set(self.tracks("--pid", 200)) - {"spescope/Snapshots"}, {f"thread-200 200/thread-200 200/{event}", "spescope/Gaps"})
        self.assertNotIn("spescope/Gaps", self.tracks("--pid", 100))

    def test_a_pack_gives_the_same(self):
        samples, tracks = self.profile().samples, self.tracks()
        self.run_program("pack", "-o", "all.spescope")
        hidden = self.program.path.rename(self.folder / "hidden")
        self.addCleanup(hidden.rename, self.program.path)
        self.assertCountEqual(self.profile("all.spescope").samples, samples)
        self.assertEqual(self.tracks("all.spescope"), tracks)

    def test_files_and_options(self):
        for name, ending in ("pprof", ".pb.gz"), ("perfetto", ".pftrace"):
            written = self.export("a.b" + ending)
            self.assertEqual(self.export("a.b" + ending), written)
            with open(self.folder / "piped", "wb") as piped:
                self.run_program("export", "--format", name, "-o", "-", stdout=piped)
            self.assertEqual((self.folder / "piped").read_bytes(), written)
            for option in ("--view", "tasks"), ("--columns", "samples"), ("--group-by", "pid"), ("--sort", "samples"), ("--limit", 1):
                self.assertIn(f"takes no {option[0]}", self.refusal("export", "-o", "x" + ending, *option, status=2))
            self.assertIn("a query", self.run_program("sql", "select 1", "--format", name, status=2)[1])
            self.assertIn("a diff", self.refusal("diff", "perf.data", "perf.data", "--format", name, status=2))
            self.assertIn("a diff", self.refusal("diff", "perf.data", "perf.data", "-o", "x" + ending, status=2))
            self.assertIn("nothing to export", self.run_program("export", "--pid", 9, "-o", "a.b" + ending, status=1)[1])
            self.assertEqual((self.folder / ("a.b" + ending)).read_bytes(), written)
        (self.folder / "capture.pb.gz").write_bytes(gzip.compress(self.capture.read_bytes()))
        self.assertIn("not overwritten", self.run_program("export", "-o", "capture.pb.gz", status=1)[1])

    def test_samples_without_times(self):
        with Scene(self.capture, self.program) as scene:
            scene.add(2, ticks=None)
        self.assertIn("ts_enable=1", self.run_program("export", "-o", "out.pftrace", status=1)[1])
        self.assertEqual(self.profile().totals()["samples"], 2)


class OfOrdinarySamples(Exports, StackCase):
    def test_weights_of_events_are_apart(self):
        with SampleWriter(self.capture, [Event("cycles"), Event("cpu-clock", SOFTWARE, 0)]) as out:
            for at, (event, period) in enumerate([(0, 1000), (0, 2000), (1, 7)], 1):
                out.sample(ONE, at, event=event, period=period)
        profile = self.profile()
        totals = profile.totals()
        self.assertEqual((totals["samples"], totals["cycles"], totals["cpu-clock"], profile.default), (3, 3000, 7, "cycles"))

    def test_names_stay_text_and_long_stacks_whole(self):
        main, odd = self.name_code(["main", "o?d" + "d" * 200])
        names = self.folder / "perf-7.map"
        names.write_bytes(names.read_bytes().replace(b"?", b"\xff"))
        self.write(CALLCHAIN, [jit_map(), chain(*[odd] * 300, main)])
        stack = "main" + (";o\\xffd" + "d" * 200) * 300
        self.assertEqual([sample.stack for sample in self.profile("--symfs", ".").samples], [stack])
        self.assertEqual([one.stack for slices in self.tracks().values() for one in slices], [stack])

    def test_a_profile_does_not_depend_on_the_order_of_import(self):
        addresses = self.name_code([f"f{n}" for n in range(5)])
        stacks = [chain(*stack) for depth in (1, 2, 3) for stack in permutations(addresses, depth)]
        written = []
        for order in stacks, stacks[::-1]:
            self.store.unlink(missing_ok=True)
            self.write(CALLCHAIN, [jit_map(), *order])
            written.append(self.export("out.pb.gz", "--symfs", "."))
        self.assertEqual(*written)
        self.assertEqual(len({sample.stack for sample in Profile(written[0]).samples}), len(stacks))

    def test_estimated_stacks_are_said_to_be(self):
        binary = Binary.of_functions(self.folder / "program", ["main", "leaf"])
        main, leaf = (0x400008 + binary[name] for name in ("main", "leaf"))
        with SampleWriter(self.capture, [Event("cycles", fields=CALLCHAIN)], spe=True) as out:
            out.name(ONE, "app")
            out.map(ONE.pid, 0x400000, binary.text_size, binary.path, build_id=binary.build_id)
            out.sample(ONE, 1000, leaf, words=[3, USER_MARK, leaf, main])
            out.trace(0, [spe.Record(pc=leaf, tid=ONE.tid, ticks=1001)])
        profile = self.profile()
        self.assertCountEqual([(one.stack, one.labels["event"] == "cycles", one.labels["stack_estimated"]) for one in profile.samples],
                              [("main;leaf", True, 0), ("main;leaf", False, 1)])
        self.assertIn("are estimates", profile.comments)
        tracks = self.tracks("--filter", "event~arm_spe")
        self.assertIn("are estimates", tracks.pop("spescope/Notes")[0].path[0])
        self.assertEqual([(one.stack, one.arguments["stack_estimated"]) for slices in tracks.values() for one in slices], [("main;leaf", 1)])

    def test_time_off_the_cpu_has_the_stacks_of_the_views(self):
        paths = [[0x2000, 0x3001, 0x4001, 0x5001], [0x3000, 0x4001, 0x5001], [0x5000, 0x2001, 0x3001, 0x2001, 0x4001]]
        with SampleWriter(self.capture, [Event("cycles"), Event("off-cpu", SOFTWARE, 3, fields=CALLCHAIN | RAW_DATA)]) as out:
            out.name(ONE, "app")
            for number in range(2, 6):
                out.map(ONE.pid, 0x1000 * number, 0x800, f"/library{number}")
            out.record(68, b"SPESCOPE" + pack("<QQ", 1, 1))
            for number, path in enumerate(paths, 1):
                out.record(9, pack(f"<QQii{6 + len(path)}QIIQ2Q", FIRST_ID + 1, path[0], *ONE, 1000 * number, 0, 1, 100, 1 + len(path),
                                   USER_MARK, *path, 12, 0, 0, 0, data_src("na")), 2)
        self.assertEqual([one.stack for one in self.tracks()["app 100/app 100/off-cpu"]],
                         [";".join(f"[library{address >> 12}]" for address in reversed(path)) for path in paths])

    def test_time_off_the_cpu(self):
        with SampleWriter(self.capture, [Event("cycles"), Event("off-cpu", SOFTWARE, 3, fields=CALLCHAIN | RAW_DATA)]) as out:
            out.name(ONE, "app")
            out.map(ONE.pid, 0x2000, 0x800, "/library")
            out.record(68, b"SPESCOPE" + pack("<QQ", 1, 1))
            out.sample(ONE, 1)
            for end, off, state in (900, 100, 1), (800, 300, 0):
                out.record(9, pack("<QQii7QIIQ2Q", FIRST_ID + 1, 0x2000, *ONE, end, 0, 1, off, 2, USER_MARK, 0x2000, 12, state, 0, 0, data_src("na")), 2)
        track = "app 100/app 100/off-cpu"
        self.assertEqual([one[:4] for one in self.tracks()[track]], [(500, 800, ("blocked",), "[library]"), (800, 900, ("preempted",), "[library]")])
        self.assertEqual([one[:2] for one in self.tracks("--filter", "time_ns>=700ns")[track]], [(700, 800), (800, 900)])
        totals = self.profile().totals()
        self.assertEqual((totals["samples"], totals["off-cpu"]), (1, 400))
        sample, = self.profile("--filter", "state=blocked").samples
        self.assertEqual((sample.values["samples"], sample.values["off-cpu"], sample.labels["state"]), (1, 300, "blocked"))


class Calls:
    """`record` writes a real execution, in parts with a long sleep between them."""

    TASK = Task(30, 30)

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.execution = Execution(cls.shared, cls.arch, options=["-g0"])
        cls.steps = cls.execution.within("work")
        cls.functions = cls.execution.binary.functions
        cls.starts = [function.start for function in cls.functions]

    def name(self, step):
        return self.functions[bisect_right(self.starts, step.pc) - 1].name

    def calls(self, *arguments):
        return next(slices for name, slices in self.tracks(*arguments).items() if name.endswith(" 30"))

    def true_calls(self, name):
        """The instructions of each call of a function that calls nothing."""
        lengths, length = [], 0
        for step in self.steps:
            length += self.name(step) == name
            if length and step.flow is Flow.RETURN:
                lengths, length = [*lengths, length], 0
        return lengths

    def test_each_call_is_a_slice(self):
        self.record([self.steps])
        calls = self.calls()
        self.assertEqual({";".join(call.path) for call in calls if len(call.path) > 1}, {stack for stack, in self.samples("stack")})
        leaves = [call for call in calls if call.path[-1] == "every_third"]
        self.assertGreater(len(leaves), 1)
        self.assertEqual(len(leaves), len(self.true_calls("every_third")))
        filtered = self.calls("--symbol", "every_third")
        self.assertEqual([call for call in filtered if call.path[-1] == "every_third"], leaves)
        self.assertEqual({call[:2] for call in filtered}, {call[:2] for call in leaves})


@unittest.skipUnless(MACHINE == "x86_64", "Debian has libipt only for x86")
class IntelPtCalls(Calls, Exports):
    arch = "x86_64"

    def record(self, parts, lost=False):
        with PtWriter(self.capture, switches=True) as writer:
            writer.process(self.TASK, self.execution)
            encoder, now = pt.Encoder(), 1000
            for steps in parts:
                writer.switch(0, IDLE, self.TASK, now)
                now = encoder.run(steps, now + 10).ticks + 10**9
                writer.switch(0, self.TASK, IDLE, now - 10**9 + 500)
                if lost:
                    writer.lost(0, 1, now - 1000)
            writer.runs(0, [bytes(encoder)], max(END, now))

    def test_a_call_lasts_through_a_sleep_but_not_through_a_gap(self):
        cut = next(n + 1 for n, step in enumerate(self.steps) if step.flow is Flow.CONDITIONAL and n > len(self.steps) // 2)
        for lost in False, True:
            self.record([self.steps[:cut], self.steps[cut:]], lost)
            longest = max(call.end - call.start for call in self.calls() if call.path[-1] == "work")
            self.assertEqual(longest > ns(10**9) - ns(0), not lost)
        self.assertIn("estimates", self.notes)


class CoreSightCalls(Calls, Exports):
    arch = "aarch64"

    def record(self, parts, config=etm.CONTEXT_ID | etm.TIMESTAMPS):
        with CoreSightWriter(self.capture, {0: 0x10}, ete=True, config=config, version=2) as writer:
            writer.process(self.TASK, self.execution)
            encoder = etm.Encoder(config, 1000).run(parts[0], self.TASK.tid)
            writer.runs(0, [bytes(encoder)], encoder.ticks + 500, RAW)

    def test_without_times_the_axis_counts_instructions(self):
        self.record([self.steps], etm.CONTEXT_ID)
        calls = self.calls()
        self.assertIn("counts each thread's instructions", self.notes)
        self.assertEqual(calls[0][:2], (0, len(self.steps)))
        self.assertEqual([call.end - call.start for call in calls if call.path[-1] == "every_third"], self.true_calls("every_third"))
