"""Several runs a side, and --fail-above. The captures are synthetic."""

import re

from cli.diff.captures import DiffCase
from support.ordinary import Event, SampleWriter
from support.perfdata import Task


class Gate(DiffCase):
    def test_a_uniform_slowdown_fails_and_names_its_rows(self):
        self.write("a", {"f": 300, "g": 100, "h": 2})
        self.write("b", {"f": 600, "g": 200, "h": 4})
        for options in [], ["--limit", 1, "--columns", "change", "--sort", "after_cost:asc", "--format", "json"]:
            said = self.gate(3, "a", "b", *options)
            self.assertIn("failed: cpu-clock rose by 100.0%", said)
            self.assertEqual(re.findall(r"spescope:   (.*)", said),
                             ["f: 300.0 us -> 600.0 us, +74.6% of the total", "g: 100.0 us -> 200.0 us, +24.9% of the total"])
        self.assertIn("passed: cpu-clock changed by -50.0%", self.gate(0, "b", "a"))
        self.gate(0, limit="100%")

    def test_a_rerun_passes_and_says_what_noise_could_hide(self):
        self.write("a", {"f": 300, "g": 100})
        self.write("b", {"f": 330, "g": 110})
        self.assertRegex(self.gate(0, limit=2.5), r"\+10.0%, which is within noise of the limit of 2.5%; noise could hide up to \+3\d.\d%")

    def test_a_rise_well_above_the_limit_does_not_pass_for_want_of_samples(self):
        for before, after, limit, status in (200, 260, 10, 1), (100, 119, 10, 0), (4000, 4320, 2, 1), (4000, 4200, 2, 0), (4000, 4480, 10, 0):
            self.write("a", {"f": before})
            self.write("b", {"f": after})
            self.assertEqual("too few samples: cpu-clock rose by" in self.gate(status, limit=limit), status == 1)

    def test_a_renamed_function(self):
        self.write("a", {"f": 200, "h": 100})
        self.write("b", {"g": 400, "h": 100})
        self.assertIn("with --before and --after", self.gate(1, "a", "b", "--symbol", "f"))
        self.gate(3, "a", "b", "--before", "symbol=f", "--after", "symbol=g")

    def test_the_filter_chooses_what_is_judged(self):
        self.write("a", {"f": 3000, "g": 100})
        self.write("b", {"f": 2900, "g": 200})
        self.gate(0)
        self.gate(3, "a", "b", "--symbol", "g")

    def test_what_a_pack_leaves_out_is_no_saving(self):
        self.write("a", {"f": 300, "g": 600})
        self.write("b", {"f": 600, "g": 1200})
        for name in "a", "b":
            self.run_program("pack", name, "--symbol", "f", "-o", f"{name}.pack")
        self.run_program("pack", "b", "--pid", 1, "-o", "all.pack")
        self.assertIn("b.pack is a pack of only part of its capture, and a is whole", self.gate(1, "a", "b.pack"))
        self.assertIn("is whole", self.gate(1, "a", "b.pack", "--filter", "event=cpu-clock"))
        self.assertIn("b.pack is a run that its side has already", self.gate(3, "a", "--vs", "b", "b.pack", "--symbol", "f"))
        for arguments in ["a", "b.pack", "--symbol", "f"], ["a.pack", "b.pack"], ["a", "all.pack"]:
            self.assertIn("rose by 100.0%", self.gate(3, *arguments))

    def test_a_pack_is_not_another_run_than_its_capture(self):
        self.write("a", {"f": 300})
        self.write("b", {"f": 340})
        for name in "a", "b":
            self.run_program("pack", name, "--redact", "-o", f"{name}.pack")
        said = self.gate(0, "a", "a.pack", "--vs", "b.pack", "b")
        self.assertEqual(re.findall(r"note: (\S+) is a run that its side has already", said), ["a.pack", "b"])

    def test_jit_code_is_one_binary_whatever_its_pid(self):
        for name, pid in ("a", 7), ("b", 8):
            with SampleWriter(self.folder / name, [Event("cpu-clock")]) as out:
                out.map(pid, 0x10000, 0x1000, "//anon")
                out.sample(Task(pid, pid), 1, 0x10000)
        self.assertEqual(self.diff("dso,before_samples,after_samples", "a", "b", "--group-by", "dso"), [("[jit]", "1", "1")])

    def test_slower_loads_fail_though_there_are_no_more(self):
        self.write_spe("a", {"f": (400, 10), "g": (400, 10)})
        self.write_spe("b", {"f": (400, 10), "g": (400, 30)})
        self.assertRegex(self.gate(3), r"latency rose by 100.0%.*\n.*  g: [^\n]*\n$")

    def test_too_few_samples_are_an_error(self):
        for before, after, options in (({"f": 20}, {"f": 20}, []), ({"f": 20}, {"f": 40}, []), ({"f": 500}, {"f": 3}, []),
                                       ({"f": 500, "g": 30}, {"f": 500, "g": 30}, ["--symbol", "g"]),
                                       ({"f": 500, "g": 300}, {"f": 500}, ["--symbol", "g"]),
                                       ({"f": 500}, {"f": 500}, ["--symbol", "absent"]),
                                       ({"f": 500, "g": 60}, {"f": 500, "g": 100}, ["--symbol", "g"])):
            self.write("a", before)
            self.write("b", after)
            self.assertIn("cannot judge: too few samples", self.gate(1, "a", "b", *options))

    def test_an_empty_capture_is_an_error(self):
        self.write("a", {"f": 500})
        self.write("b", {})
        for sides in ("a", "b"), ("b", "a"), ("b", "b"):
            self.assertIn("cannot judge", self.gate(1, *sides))

    def test_each_event_is_judged(self):
        events = [Event("cycles"), Event("instructions", config=1)]
        self.write("a", {"f": 200}, events)
        self.write("b", {"f": 200}, events, then=lambda out: [out.sample((1, 1), at, event=1, period=1000) for at in range(300)])
        self.assertRegex(self.gate(3), "failed: instructions rose by 150.0%")
        self.gate(0, "a", "b", "--filter", "event=cycles")

    def test_wrong_usage(self):
        for arguments in (*(["a", "b", f"--fail-above={limit}"] for limit in ("", "-5", "nan", "1e3", "5 or so", ".")),
                          ["a", "b", "c"], ["a", "--vs"], ["--vs", "a"], ["a", "--vs", "b", "--vs", "c"],
                          ["a", "b", "--browse", "--fail-above", 5], ["a", "b", "--view", "health", "--totals"]):
            self.refusal("diff", *arguments, status=2)
        self.assertIn("needs a terminal", self.refusal("diff", "a", "b", "--browse"))


class Runs(DiffCase):
    def write_runs(self, before, after):
        names = [[f"{side}{n}" for n in range(len(counts))] for side, counts in (("a", before), ("b", after))]
        for name, count in zip(names[0] + names[1], before + after):
            self.write(name, {"f": count, "g": 50})
        return [*names[0], "--vs", *names[1]]

    def test_a_change_that_one_pair_shows_is_noise_among_runs_that_differ(self):
        sides = self.write_runs([1000, 1500, 1200], [1600, 1100, 1500])
        self.gate(3, "a0", "b0")
        self.gate(0, *sides)
        self.assertEqual(self.diff("before_samples,before_cost,after_cost,cost_noise,change", *sides, "--symbol", "f"),
                         [("3700", "1233333", "1400000", "1", "noise")])
        self.assertRegex(self.run_program("diff", *sides)[0], r"(?s)# before: a0,.*; and 2 more runs\n.*between the runs")

    def test_steady_runs_show_what_one_pair_cannot(self):
        sides = self.write_runs([500, 502, 498, 501], [590, 592, 588, 591])
        self.gate(1, "a0", "b0", limit=2)
        self.assertIn("  f: ", self.gate(3, *sides, limit=2))

    def test_one_run_is_judged_by_the_spread_of_the_other_side(self):
        self.gate(1, *self.write_runs([1000, 1150, 1100, 950], [1300]), limit=0)
        self.gate(3, *self.write_runs([1040, 1060, 1050, 1050], [1300]), limit=0)

    def test_runs_that_differ_wildly_are_an_error(self):
        self.assertIn("too few runs", self.gate(1, *self.write_runs([200, 900], [300, 1100])))

    def test_runs_may_differ_in_period(self):
        self.write_spe("a", {"f": (400, 10)}, period=2048)
        self.write_spe("b", {"f": (200, 10)}, period=4096)
        self.write_spe("c", {"f": (800, 10)}, period=1024)
        self.assertEqual(self.diff("before_cost,cost_change", "a", "b", "--vs", "c"), [(str(4000 * 2048), "0.0000")])

    def test_a_capture_counts_once_on_its_side(self):
        sides = self.write_runs([300], [300])
        self.assertEqual(self.totals("before_runs", "a0", "a0.spescope", *sides[1:]), [("1",)])
        self.assertIn("a0.spescope is a run that its side has already", self.notes)

    def test_a_side_has_one_event_under_any_name(self):
        for name, event in ("a", "cycles"), ("b", "cpu-cycles"), ("c", "instructions"):
            self.write(name, {"f": 200}, [Event(event)])
        self.assertEqual(self.diff("before_samples,cost_change", "a", "b", "--vs", "a", "--filter", "event=cycles"), [("400", "0.0000")])
        self.assertIn("a and c are on one side, but have different events", self.refusal("diff", "a", "c", "--vs", "b"))
