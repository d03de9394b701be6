"""The time around a trigger's hit, in synthetic captures."""

from struct import pack

from support.binaries import Binary
from support.case import Case, pick
from support.ordinary import CALLCHAIN, FIRST_ID, SOFTWARE, USER_MARK, Event, SampleWriter, data_src
from support.perfdata import ns
from support.scene import ONE, OTHER, TWO, Scene, compile_program


class Hit(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.program = compile_program(cls.shared)

    def run_in(self, scene, task, function, count, latency=10):
        for _ in range(count):
            scene.ticks += 10_000
            scene.add(1, task, self.program[function], total=latency)

    def snapshot(self, scene, task=None, at=None, delay=0):
        for cpu in list(scene.records):
            scene.trace(cpu, scene.records.pop(cpu))
        hit = pack("<4Q", ns(at or scene.ticks), *task, delay) if task else b""
        scene.record(68, b"SPESCOPE" + pack("<Q", 3) + hit)

    def counts(self, terms):
        return {row["symbol"]: int(row["samples"]) for row in self.report("--filter", terms)}

    def test_the_stretch_is_found_whatever_its_length(self):
        lengths = [3, 30, 300] * 6  # more hits than one pass takes
        with Scene(self.capture, self.program) as scene:
            for length in lengths:
                self.run_in(scene, ONE, "counter", 500)
                self.run_in(scene, TWO, "reader", 1)
                self.run_in(scene, ONE, "reader", length, latency=200)
                self.snapshot(scene, ONE)
        found = {(row["hit"], row["symbol"]): int(row["samples"]) for row in self.report("--group-by", "hit,symbol")}
        for number, length in enumerate(lengths, 1):
            self.assertEqual(found[str(number), "reader"], length)
            self.assertLessEqual(found.get((str(number), "counter"), 0), length / 8 + 1)
        self.assertEqual(list(self.counts("baseline=2")), ["counter"])
        self.assertEqual(pick(self.report("--view", "hit", "--filter", "snapshot=2")[:1], "symbol", "samples", "usual_percent", "mean_lat"),
                         [("reader", "30", "0.0000", "200.00")])
        self.assertEqual(self.report("--view", "hit")[0]["samples"], str(sum(lengths)))

    def test_a_stretch_of_two_phases_is_longer_than_the_ordinary_time(self):
        with Scene(self.capture, self.program) as scene:
            self.run_in(scene, ONE, "counter", 150)
            self.run_in(scene, ONE, "reader", 40)
            self.run_in(scene, ONE, "slots", 200)  # any other place
            self.snapshot(scene, ONE)
        self.assertEqual(self.counts("hit=1").get("reader"), 40)
        self.assertGreater(self.counts("baseline=1")["counter"], 100)

    def test_a_hit_soon_after_another_finds_its_samples_in_that_snapshot(self):
        with Scene(self.capture, self.program) as scene:
            for function, count in ("counter", 200), ("reader", 20):
                for _ in range(count):
                    self.run_in(scene, ONE, function, 1)
                    self.run_in(scene, TWO, function, 1)
            self.snapshot(scene, ONE)
            self.snapshot(scene, TWO)
            self.snapshot(scene)
        self.assertEqual(pick(self.report("--view", "snapshots"), "samples", "hit_pid", "hit_tid"),
                         [("440", "100", "100"), ("0", "100", "101"), ("0", "", "")])
        self.assertEqual(pick(self.report("--view", "hit", "--filter", "snapshot=2")[:1], "symbol", "samples"), [("reader", "20")])

    def test_all_since_a_recent_hit_of_the_same_thread(self):
        with Scene(self.capture, self.program) as scene:
            for function, count in ("counter", 400), ("reader", 20):
                self.run_in(scene, ONE, function, count)
                self.snapshot(scene, ONE)
        self.assertEqual(self.counts("hit=2"), {"reader": 20})

    def test_a_new_thread_is_compared_with_the_others(self):
        with Scene(self.capture, self.program) as scene:
            self.run_in(scene, OTHER, "counter", 400)
            self.run_in(scene, TWO, "counter", 10)
            self.run_in(scene, TWO, "reader", 30)
            self.snapshot(scene, TWO)
        self.assertEqual(pick(self.report("--view", "hit"), "symbol", "percent", "usual_percent", "unusual_percent"),
                         [("reader", "75.0000", "0.0000", "75.0000"), ("counter", "25.0000", "100.0000", "0.0000")])

    def test_a_delay_lets_the_stretch_follow_the_hit(self):
        with Scene(self.capture, self.program) as scene:
            self.run_in(scene, ONE, "counter", 200)
            at = scene.ticks
            self.run_in(scene, ONE, "reader", 40)
            self.run_in(scene, ONE, "counter", 200)
            self.snapshot(scene, ONE, at, ns(scene.ticks) - ns(at))
        counts = self.counts("hit=1")
        self.assertEqual(counts["reader"], 40)
        self.assertLess(counts.get("counter", 0), 8)

    def test_what_leads_up_to_a_hit_is_its_own_even_within_the_delay_of_the_last(self):
        with Scene(self.capture, self.program) as scene:
            hits = []
            for _ in range(2):
                self.run_in(scene, ONE, "counter", 300)
                self.run_in(scene, ONE, "reader", 30)
                hits.append(scene.ticks)
            for hit in hits:
                self.run_in(scene, ONE, "counter", 165)
                self.snapshot(scene, ONE, hit, ns(scene.ticks) - ns(hit))
        self.run_program("pack", "-o", "packed")
        for file in "perf.data", "packed":
            found = {(row["hit"], row["symbol"]): int(row["samples"]) for row in self.report(file, "--group-by", "hit,symbol")}
            self.assertEqual((found["1", "reader"], found["2", "reader"]), (30, 30))
            self.assertGreater(found["", "counter"], 900)

    def test_what_follows_each_of_several_hits_is_not_taken_for_ordinary_time(self):
        for gap, delay in (200, 100), (1000, 100):
            self.store.unlink(missing_ok=True)
            with Scene(self.capture, self.program) as scene:
                self.run_in(scene, ONE, "counter", 400)
                for _ in range(3):
                    at = scene.ticks
                    self.run_in(scene, ONE, "reader", 40)
                    self.run_in(scene, ONE, "counter", delay - 40)
                    self.snapshot(scene, ONE, at, ns(scene.ticks) - ns(at))
                    self.run_in(scene, ONE, "counter", gap - delay + 40)
            for number in 1, 2:
                counts = self.counts(f"hit={number}")
                self.assertEqual(counts["reader"], 40)
                self.assertLess(counts.get("counter", 0), 8)

    def test_a_capture_without_a_trigger_says_so(self):
        with Scene(self.capture, self.program) as scene:
            self.run_in(scene, ONE, "counter", 5)
            self.snapshot(scene)
        self.assertIn("Record with -S --trigger", "".join(self.run_program("report", "--view", "hit")))
        self.assertNotIn("hit_ns", self.run_program("report", "--view", "snapshots")[0])
        self.assertEqual(self.counts("hit=none baseline=none"), {"counter": 5})


class WithTimeOffTheCpu(Case):
    def write(self, samples, waits, hit, starts=False):
        """Times are microseconds. A sample is its time and function, and a wait its start, length, state and function."""
        names, raw_data = ["start", "serve", "odd", "sleep"], 1 << 10
        library = Binary.of_functions(self.folder / "lib.so", names)
        pc = {name: 0x400004 + library[name] for name in names}
        events = [Event("cpu-clock", SOFTWARE, 0), Event("off-cpu", SOFTWARE, 3, fields=CALLCHAIN | raw_data)]
        with SampleWriter(self.capture, events) as out:
            out.name(ONE, "app", 0 if starts else None)
            out.map(ONE.pid, 0x400000, library.text_size, library.path, build_id=library.build_id)
            out.record(68, b"SPESCOPE" + pack("<QQ", 1, 1))
            for time, name in samples:
                out.record(9, pack("<QQii5Q", FIRST_ID, pc[name], *ONE, 1000 * time, 0, 1, 1_000_000, 0) + pack("<Q", data_src("na")), 2)
            for start, length, state, name in waits:
                out.record(9, pack("<QQii7QIIQ2Q", FIRST_ID + 1, pc[name], *ONE, 1000 * (start + length), 0, 1, 1000 * length,
                                   2, USER_MARK, pc[name], 12, state, 0, 0, data_src("na")), 2)
            out.record(68, b"SPESCOPE" + pack("<5Q", 3, 1000 * hit, *ONE, 0))

    def test_one_sample_does_not_outrank_long_waits(self):
        self.write([(1000 * n, "serve") for n in range(1, 1000)] + [(1_200_000, "odd")],
                   [(10_000 * n, 5000, 0, "serve") for n in range(1, 90)] + [(1_100_000, 60_000, 0, "sleep"), (1_160_000, 39_000, 0, "start")],
                   1_200_500)
        self.assertEqual(pick(self.report("--view", "hit"), "symbol", "unusual_percent"),
                         [("sleep", "60.0000"), ("start", "39.0000"), ("odd", "1.0000")])

    def test_the_waits_of_a_starting_program_are_not_its_ordinary_time(self):
        for hit in range(700_000, 800_000, 10_000):  # one of these has the first wait alone in the furthest bin
            self.store.unlink(missing_ok=True)
            self.write([(time, "serve" if time < hit - 20_000 else "odd") for time in range(12_000, hit, 1000)],
                       [(1, 30, 1, "start")] + [(time, 400, 1, "serve") for time in range(12_100, hit - 20_000, 2000)], hit)
            self.assertLess(sum(int(row["samples"]) for row in self.report("--filter", "hit=1")), 40)

    def test_a_thread_that_only_slept(self):
        self.write([], [(1000, 300_000, 0, "sleep")], 301_100)
        self.assertEqual(pick(self.report("--view", "hit"), "symbol", "weight"), [("sleep", "300000000")])

    def test_the_start_of_a_program_does_not_make_all_the_rest_unusual(self):
        start = ns(0) // 1000
        requests = range(start + 20_000, start + 1_000_000, 10_000)
        self.write([(start + 1000 * n, "start") for n in range(1, 20)] + [(time, "serve") for time in requests],
                   [(time + 500, 9000, 0, "serve") for time in requests] + [(requests.stop, 150_000, 0, "sleep")],
                   requests.stop + 150_100, starts=True)
        counts = dict(pick(self.report("--filter", "hit=1 event=off-cpu"), "symbol", "samples"))
        self.assertEqual(counts["sleep"], "1")
        self.assertLess(int(counts.get("serve", 0)), 4)

    def test_a_slow_request_may_fill_most_of_a_threads_life(self):
        start = ns(0) // 1000
        self.write([(start + 1000 * n, "serve" if n < 200 else "odd") for n in range(1, 990) if n >= 200 or n % 10 < 5],
                   [(start + 1000 * n + 4500, 5000, 0, "serve") for n in range(0, 200, 10)] + [(start + 990_000, 9000, 0, "sleep")],
                   start + 1_000_000, starts=True)
        self.assertEqual(pick(self.report("--view", "hit")[:1], "symbol", "samples"), [("odd", "790")])

    def write_with_preemption(self, waits):
        """The slow request runs in `odd` for the last 30 ms of half a second."""
        running = (time for time in range(1000, 500_000, 1000) if not any(0 <= time - start < length for start, length, _ in waits))
        self.write([(time, "serve" if time < 470_000 else "odd") for time in running],
                   [(start, length, 1, name) for start, length, name in waits], 500_000)

    def test_a_few_short_preemptions_do_not_widen_the_stretch(self):
        self.write_with_preemption([(1100, 2800, "start"), (70_100, 320, "serve"), (73_100, 260, "serve"), (490_100, 60, "odd")])
        counts = dict(pick(self.report("--filter", "hit=1 event=cpu-clock"), "symbol", "samples"))
        self.assertEqual(counts["odd"], "30")
        self.assertLess(int(counts.get("serve", 0)), 5)

    def test_a_long_preemption_does(self):
        self.write_with_preemption([(time, 300, "serve") for time in range(10_100, 400_000, 10_000)] + [(420_100, 49_000, "serve")])
        self.assertEqual(self.samples("weight", "--filter", "hit=1 state=preempted"), [("49000000",)])
