"""Findings, sharing, fields and allocations across a rebuild, and the manual's walk-throughs. The captures are synthetic."""

import random
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

from cli.diff.captures import DiffCase
from support.allocations import Allocate, log_records
from support.binaries import Binary
from support.case import PROGRAM
from support.manual import TOP, blocks, section, table
from support.scene import BASE, DRAM, ONE, PEER_CORE, TWO, Scene
from support.stacks import CALLCHAIN, StackCase, chain, jit_map

DEMO = Path(PROGRAM).parent / "demo"
HEAP = 0x5500_0000_0000


class Demo(DiffCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        for name, capture in ("before.data", "synthetic-demo.data"), ("after.data", "synthetic-fixed.data"):
            shutil.copy(DEMO / capture, cls.shared / name)
        cls.sides = cls.shared / "before.data", cls.shared / "after.data"

    def test_the_walk_throughs_print_what_the_manual_shows(self):
        """Numbers may differ with the compiler that built the demo."""
        def shape(text):
            return re.sub(r" +", " ", re.sub(r" *~?[-+]?\d[\d,.]*", " 0", text))

        environment = {**self.env, "PATH": f"{Path(PROGRAM).parent}:{self.env['PATH']}"}
        steps = re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", "".join(blocks((TOP / "docs/comparing.md").read_text(), "console")), re.M)
        self.assertEqual(len(steps), 3)
        for command, shown in steps:
            found = subprocess.run(command, shell=True, cwd=self.shared, env=environment, text=True, stdout=subprocess.PIPE,
                                   stderr=subprocess.STDOUT).stdout
            self.assertEqual(sorted(shape(found).split("\n")), sorted(shape(shown).split("\n")))
        self.assertTrue(found.endswith("exit 3\n"))

    def test_the_manual_lists_the_columns(self):
        listed = {row[0]: row[1].replace(" ", "") for row in table(section("comparing.md", "Columns"))}
        for name, options in ("findings", ["--view", "findings"]), ("sharing", ["--view", "sharing"]), ("`--totals`", ["--totals"]):
            self.assertEqual(self.run_program("diff", *self.sides, *options, "--format", "csv")[0].split("\r\n")[0], listed.pop(name))
        self.assertCountEqual(self.run_program("diff", *self.sides, "--format", "csv")[0].split("\r\n")[0].split(",")[1:], ", ".join(listed).split(", "))

    def test_the_fix_passes_the_gate(self):
        self.assertIn("passed: latency changed by -2", self.gate(0, *self.sides, limit=0))

    def test_findings(self):
        kept = dict.fromkeys(["dram-bound", "tlb-walks", "mispredicts"], "still there")
        self.assertEqual(dict(self.diff("kind,change", *self.sides, "--view", "findings")), {"false-sharing": "fixed", "cache-misses": "fixed", **kept})
        self.assertEqual(dict(self.diff("kind,change", *self.sides[::-1], "--view", "findings")), {"false-sharing": "new", "cache-misses": "new", **kept})
        self.assertIn("  false-sharing in struct counters: unknown -> ", self.gate(3, *self.sides[::-1], "--view", "findings"))

    def test_sharing(self):
        for view, name, names in (("sharing", "object", ["stats.hits", "stats.misses"]), ("type-sharing", "data_type", ["struct counters"]),
                                  ("function-sharing", "symbol", ["count_hits", "count_misses"])):
            self.assertEqual(sorted(self.diff(f"{name},verdict,change,after_cost", *self.sides, "--view", view)),
                             [(one, "false", "fixed", "0") for one in names])
        self.assertEqual(self.diff("change,cost_change", self.sides[0], self.sides[0], "--view", "sharing"), [("still there", "0.0000")] * 2)

    def test_fields_are_matched_though_they_moved(self):
        rows = self.diff("data_field,change", *self.sides, "--view", "fields", "--filter", 'data_type="struct session"')
        self.assertEqual(dict(rows), dict.fromkeys(["expires", "requests", "bytes"], "faster"))


class Rebuilds(DiffCase):
    def write_scene(self, name, functions, fill, program=None):
        program = program or Binary.of_functions(self.folder / f"{name}.so", functions)
        with Scene(self.folder / name, program) as scene:
            fill(scene, program)
        return program

    def write_misses(self, name, misses, others=2000, functions=("slow", "rest")):
        def fill(scene, program):
            scene.add(misses, pc=program[functions[0]], total=300, source=DRAM, vaddr=HEAP)
            scene.add(others, pc=program["rest"], total=20, source=0, vaddr=HEAP + 4096)

        return self.write_scene(name, list(functions), fill)

    def findings(self, *sides):
        return self.diff("symbol,change", *(sides or "ab"), "--view", "findings")

    def test_a_finding_is_matched_under_another_name_for_its_clone(self):
        self.write_misses("a", 400, functions=("slow.part.0", "rest"))
        self.write_misses("b", 100, functions=("slow", "padding", "rest"))
        self.assertEqual(self.diff("change,cost_change,cost_noise", "a", "b", "--view", "findings"), [("still there", "-75.0000", "0")])

    def test_a_finding_is_fixed_only_if_the_other_side_would_have_shown_it(self):
        self.write_misses("a", 400)
        self.write_misses("b", 0)
        self.assertEqual(self.findings(), [("slow", "fixed")])
        self.write_misses("short", 2, others=10)
        self.assertEqual(self.findings("a", "short"), [("slow", "unclear")])
        self.assertEqual(self.findings("a", "--vs", "b", "a"), [("slow", "still there")])
        self.write("clock", {"f": 500})
        self.assertEqual(self.findings("a", "clock"), [("slow", "unclear")])

    def test_a_missing_binary_fixes_no_finding(self):
        self.write_misses("a", 400)
        self.write_misses("b", 400, functions=("slow", "padding", "rest")).path.unlink()
        self.assertEqual([change for _, change in self.findings()], ["unclear"] * 2)

    def test_sharing_is_matched_wherever_its_data_lies(self):
        for name, address, count in ("a", HEAP, 200), ("b", HEAP + 8192, 400):
            def fill(scene, program):
                scene.map(ONE.pid, HEAP, 1 << 20, "[heap]", data=True)
                for _ in range(count):
                    for task, offset in (ONE, 0), (TWO, 8):
                        scene.add(task=task, pc=program["f"], vaddr=address + offset, source=PEER_CORE, total=100)
                        scene.add(task=task, pc=program["f"] + 4, vaddr=address + offset, op="store")

            self.write_scene(name, None, fill, self.library)
        self.assertEqual(self.diff("object,change,cost_change", "a", "b", "--view", "sharing"), [("[heap]", "still there", "100.0000")])

    def test_allocations_are_matched_by_their_function(self):
        for name, sites, latency in ("a", ["make.constprop.0", "other"], 200), ("b", ["other", "make"], 20):
            def fill(scene, program):
                site = next(site for site in sites if site != "other")
                scene.file.write(log_records(ONE.tid, [Allocate(1, HEAP + latency * 64, 32, [BASE + program[site] + 4], 0)]))
                scene.add(200, ticks=10, vaddr=HEAP + latency * 64, total=latency)

            self.write_scene(name, sites, fill)
        self.assertEqual(self.diff("alloc_site,change,cost_change", "a", "b", "--view", "allocations"), [("make", "faster", "-90.0000")])


class Stacks(StackCase):
    diff = DiffCase.diff

    def test_paths_are_matched_over_several_runs(self):
        names, rng = dict(zip(self.name_code(list("abcd")), "abcd")), random.Random(1)
        sides = Counter(), Counter()
        for run in range(5):
            chains = [rng.choices(list(names), k=rng.randint(1, 3)) for _ in range(30)]
            self.write(CALLCHAIN, [jit_map(), *(chain(*addresses) for addresses in chains)], name=f"run{run}")
            sides[run > 1].update(";".join(names[address] for address in reversed(addresses)) for addresses in chains)
        rows = self.diff("stack,before_samples,after_samples", "run0", "run1", "--vs", "run2", "run3", "run4", "--view", "stacks",
                         "--symfs", ".", "--sort", "stack")
        self.assertEqual(rows, [(path, str(sides[0][path]), str(sides[1][path])) for path in sorted(sides[0] | sides[1])])
