"""Inclusive shares, callers, callees and events side by side, against a model and against perf."""

import random
import re
import subprocess
from collections import Counter, defaultdict

from support.case import pick
from support.ordinary import CALLCHAIN, USER_MARK, Event, SampleWriter, data_src
from support.perfdata import Task
from support.stacks import JIT, PID, StackCase

NAMES = ["main", "parse", "walk", "visit", "copy", "a;b", "idle"]
MISS = data_src("load", "loc_ram hit")

PROGRAM = r"""
static volatile unsigned long sink;
#define SPIN(n) for (volatile int i = 0; i < (n); i++) sink++
__attribute__((noinline)) void leaf(int n) { SPIN(n); }
__attribute__((noinline)) void middle(void) { SPIN(20000); leaf(100000); sink++; }
__attribute__((noinline)) void odd(int depth);
__attribute__((noinline)) void even(int depth) { if (depth) odd(depth - 1); else leaf(60000); sink++; }
__attribute__((noinline)) void odd(int depth) { SPIN(5000); even(depth); sink++; }
int main(void) { for (int i = 0; i < 150; i++) { middle(); even(i % 9); } }
"""


class CallPaths(StackCase):
    def write_samples(self, samples, events=("cycles",)):
        """Each is an event's number, a path from its outermost name, a weight and a latency. A tuple is a path with no stack."""
        at = dict(zip(NAMES, self.name_code(NAMES)))
        task = Task(PID, PID)
        with SampleWriter(self.capture, [Event(name, config=n, fields=CALLCHAIN) for n, name in enumerate(events)]) as out:
            out.name(task, "app")
            out.map(PID, JIT, 1 << 20, "//anon")
            for time, (event, path, weight, latency, *own) in enumerate(samples):
                chain = [at[name] + time % 3 for name in reversed(path)]
                out.sample(task, 100 + time, at[own[0]] if own else chain[0], event=event, period=weight, latency=latency, source=MISS,
                           words=[len(chain) + 1, USER_MARK, *chain])
        self.run_program("import", "perf.data", "--symfs", ".")

    def random_samples(self, events=("cycles",)):
        rng = random.Random(5)
        samples = [(rng.randrange(len(events)), ["main", *rng.choices(NAMES[1:6], k=rng.randint(1, 6))], rng.randint(1, 999), rng.randint(1, 400))
                   for _ in range(600)]
        self.write_samples(samples, events)
        return samples

    def assert_shares(self, rows, key, column, weights, total):
        self.assertEqual({row[key] for row in rows}, set(weights))
        for row in rows:
            self.assertAlmostEqual(float(row[column]), 100 * weights[row[key]] / total, 3, row)

    def test_inclusive_shares_count_recursion_once_and_keep_events_apart(self):
        samples = self.random_samples(("cycles", "instructions"))
        everything = self.report("--sort", "inclusive_percent")
        for number, event in enumerate(("cycles", "instructions")):
            own = [(path, weight) for of, path, weight, _ in samples if of == number]
            weights = sum((Counter(dict.fromkeys(path, weight)) for path, weight in own), Counter())
            total = sum(weight for _, weight in own)
            self.assert_shares([row for row in everything if row["event"] == event], "symbol", "inclusive_percent", weights, total)
            self.assert_shares(self.report("--view", "functions", "--filter", f"event={event}"), "function", "inclusive_percent", weights, total)

    def test_a_function_with_no_samples_has_a_row_only_when_asked_for(self):
        self.write_samples([(0, ["main", "parse"], 3, 0), (0, ["main", "parse", "copy"], 1, 0)])
        rows = self.report()
        self.assertEqual(list(rows[0])[-2:], ["thin", "inclusive_percent"])
        self.assertEqual(pick(rows, "symbol", "inclusive_percent"), [("parse", "100.0000"), ("copy", "25.0000")])
        self.assertEqual(pick(self.report("--columns", "symbol,samples,inclusive_percent"), "symbol", "samples")[-1], ("main", "0"))
        self.assertEqual(pick(self.report("--group-by", "dso", "--columns", "inclusive_percent"), "inclusive_percent"), [("100.0000",)])
        self.assertIn("needs rows of code", self.refusal("report", "--group-by", "cpu", "--sort", "inclusive_percent"))

    def test_a_precise_sample_is_in_its_own_function_whatever_its_stack(self):
        self.write_samples([(0, ["main", "parse"], 1, 0, "copy"), (0, ["main", "copy", "parse"], 1, 0, "copy"), (0, ["main"], 2, 0)])
        self.assertEqual(dict(pick(self.report("--sort", "inclusive_percent"), "symbol", "inclusive_percent")),
                         {"main": "100.0000", "copy": "50.0000", "parse": "50.0000"})

    def test_callers_and_callees_count_each_call_once_for_a_sample(self):
        samples = self.random_samples()
        for name in "main", "walk", "a;b":
            for view in "callers", "callees":
                sums, through = defaultdict(Counter), 0
                for _, path, weight, latency in samples:
                    if latency > 50 and name in path:
                        through += weight
                        order = path if view == "callees" else path[::-1]
                        for other in {after for before, after in zip(order, order[1:]) if before == name}:
                            sums[other].update(samples=1, weight=weight, total_lat=latency, llc_miss=1)
                rows = self.report("--view", view, "--symbol", name, "--filter", "total_lat>50")
                self.assertEqual({row["symbol"]: {column: int(row[column]) for column in sums[row["symbol"]]} for row in rows}, sums)
                self.assert_shares(rows, "symbol", "percent", {other: own["weight"] for other, own in sums.items()}, through)
                self.assertEqual([int(row["weight"]) for row in rows], sorted((own["weight"] for own in sums.values()), reverse=True))

    def test_the_views_of_paths_agree_under_filters(self):
        """Paths branch off one another at any depth, so most frames are shared and many have one callee."""
        rng, names = random.Random(8), NAMES[:5]
        paths = [["main"]]
        for _ in range(150):
            trunk = rng.choice(paths)
            paths.append(trunk[:rng.randint(1, len(trunk))] + rng.choices(names[1:3] if rng.random() < 0.8 else names, k=rng.randint(0, 12)))
        samples = [(0, rng.choice(paths), rng.randint(1, 999), rng.randint(1, 400)) for _ in range(500)]
        self.write_samples(samples)
        for terms, test in {"total_lat>200": lambda path, latency: latency > 200,
                            "under=visit total_lat<300": lambda path, latency: "visit" in path and latency < 300,
                            "under!=copy function=walk": lambda path, latency: "copy" not in path and path[-1] == "walk",
                            'under="copy;parse"': lambda path, latency: ("copy", "parse") in zip(path, path[1:])}.items():
            kept = [(path, weight) for _, path, weight, latency in samples if test(path, latency)]

            def weigh(keys_of):
                return sum((Counter(dict.fromkeys(keys_of(path), weight)) for path, weight in kept), Counter())

            def weights(key, *arguments):
                return {row[key]: int(row["weight"]) for row in self.report(*arguments, "--filter", terms)}

            texts, total = weigh(lambda path: [";".join(path)]), sum(weight for _, weight in kept)
            self.assertGreater(len(texts), 5, terms)
            self.assertEqual(weights("stack", "--view", "stacks"), texts)
            self.assertEqual(weights("stack", "--view", "flame"), texts)
            folded = self.run_program("export", "perf.data", "--format", "folded", "-o", "-", "--filter", terms)[0]
            self.assertCountEqual(folded.splitlines(), [f"{text} {weight}" for text, weight in texts.items()])
            self.assert_shares(self.report("--sort", "inclusive_percent", "--filter", terms), "symbol", "inclusive_percent", weigh(set), total)
            self.assert_shares(self.report("--view", "functions", "--filter", terms), "function", "inclusive_percent", weigh(set), total)
            self.assertEqual(weights("symbol", "--view", "callers", "--symbol", "walk"),
                             weigh(lambda path: [caller for caller, callee in zip(path, path[1:]) if callee == "walk"]))
            self.assertEqual(weights("symbol", "--view", "callees", "--symbol", "walk"),
                             weigh(lambda path: [callee for caller, callee in zip(path, path[1:]) if caller == "walk"]))

    def test_the_function_is_named_as_in_any_filter(self):
        self.write_samples([(0, ["main", "parse", "copy"], 3, 0), (0, ["main", "walk", "copy"], 2, 0), (0, ["main", "parse"], 1, 0)])
        self.assertEqual(pick(self.report("--view", "callees", "--symbol", "MAIN"), "symbol", "weight"), [("parse", "4"), ("walk", "2")])
        self.assertEqual(pick(self.report("--view", "callees", "--symbol", "main", "--filter", "symbol!=copy"), "symbol", "weight"), [("parse", "1")])
        self.assertEqual(self.report("--view", "callees", "--symbol", "main", "--filter", "symbol_start=0x1"), [])
        self.assertIn("Of copy, which has the most samples", self.run_program("report", "--view", "callers")[0])
        self.assertIn("25.0% of the weight is in the function itself", self.run_program("report", "--view", "callees", "--symbol", "parse")[0])
        self.assertIn("no function 'nothing'", self.run_program("report", "--view", "callers", "--symbol", "nothing")[0])

    def test_samples_under_a_function(self):
        paths = [path for _, path, _, _ in self.random_samples()]

        def calls(path, caller, callee):
            return (caller, callee) in zip(path, path[1:])

        for terms, test in {"under=walk": lambda path: "walk" in path,
                            "under=walk,copy under!=parse": lambda path: ("walk" in path or "copy" in path) and "parse" not in path,
                            "under~isi": lambda path: "visit" in path,
                            'under="walk;copy"': lambda path: calls(path, "walk", "copy"),
                            'under="a;b;a;b"': lambda path: calls(path, "a;b", "a;b")}.items():
            self.assertEqual([int(row["samples"]) for row in self.report("--view", "tasks", "--filter", terms)], [sum(map(test, paths))], terms)
        self.assertIn("only for filters", self.refusal("report", "--group-by", "under", status=2))

    def test_events_stand_side_by_side_for_people(self):
        self.write_samples([(1, ["main", "parse"], 30, 0), (1, ["main", "parse"], 30, 0), (1, ["main", "copy"], 40, 0),
                            (0, ["main", "copy"], 1, 0), (0, ["main", "idle"], 9, 0)], ("faults", "cycles"))
        lines = [line.split() for line in self.run_program("report")[0].splitlines() if line[0] != "#"]
        rows = [dict(zip(lines[0], line)) for line in lines[1:]]
        self.assertEqual(lines[0][3:5], ["cycles", "faults"])
        self.assertEqual(pick(rows, "symbol", "weight", "cycles", "faults"),
                         [("idle", "0", "0.0%", "90.0%"), ("parse", "60", "60.0%", "0.0%"), ("copy", "40", "40.0%", "10.0%")])
        self.assertCountEqual(pick(self.report(), "symbol", "event", "weight"),
                              [("parse", "cycles", "60"), ("copy", "cycles", "40"), ("copy", "faults", "1"), ("idle", "faults", "9")])
        self.assertEqual(pick(self.report("--view", "callers", "--symbol", "copy"), "symbol", "weight"), [("main", "40")])
        self.assertEqual(pick(self.report("--view", "callers", "--symbol", "idle"), "symbol", "weight"), [("main", "9")])

    def test_a_real_recording_agrees_with_perf(self):
        self.need_perf_events()
        subprocess.run(["gcc", "-O1", "-g", "-fno-omit-frame-pointer", "-x", "c", "-", "-o", self.folder / "program"], input=PROGRAM, text=True, check=True)
        self.run_program("record", "-e", "cpu-clock:u", "-c", 100000, "-g", "--", "./program")
        listing = subprocess.run(["perf", "report", "-f", "-i", self.capture, "--children", "--no-inline", "-g", "none", "--stdio", "-s", "sym"],
                                 env=self.env, text=True, capture_output=True, check=True).stdout
        theirs = {name: float(share) for share, name in re.findall(r"^ *([\d.]+)% +[\d.]+% +\[\.\] (\w+)", listing, re.M)}
        ours = dict(pick(self.report("--sort", "inclusive_percent"), "symbol", "inclusive_percent"))
        for name in "main", "middle", "leaf", "even", "odd":
            self.assertAlmostEqual(float(ours[name]), theirs[name], delta=0.5, msg=name)
