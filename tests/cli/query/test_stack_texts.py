"""Call paths as texts: their order, depth, size and spelling, and what is said of those that are incomplete."""

import json
import random
from collections import Counter

from support.case import EMULATED, affordable, pick
from support.stacks import CALLCHAIN, JIT, StackCase, chain, jit_map


class StackTexts(StackCase):
    def write_chains(self, chains, **options):
        self.write(CALLCHAIN, [jit_map(), *(chain(*addresses) for addresses in chains)], **options)

    def folded(self, *arguments):
        return self.run_program("export", "perf.data", "--format", "folded", "--symfs", ".", "-o", "-", *arguments)

    def assert_within_bound(self, *command):
        peak = self.peak_memory(*command, "--symfs", ".")
        if not EMULATED and not self.is_sanitized():  # which have memory of their own
            self.assertLess(peak, 128 << 20, command)

    def random_paths(self, rng, at, name="perf.data"):
        """Writes them, and returns each sample's text. Names are the starts of one another, with what sorts on either side of ';'."""
        chains = [rng.choices(list(at), k=rng.randint(1, 4)) for _ in range(300)]
        self.write_chains(chains, name=name)
        frames = [[at[address] for address in reversed(addresses)] for addresses in chains]
        return [";".join(name for n, name in enumerate(path) if name[0] != "[" or path[n - 1:n] != [name]) for path in frames]

    def awkward_functions(self):
        names = ["a", "a.cold", "a0", "a<int>", "ab", "a", "a;b", "a:b", "é"]
        return {**dict(zip(self.name_code(names), (name.replace(";", ":") for name in names))), JIT + 0x1008: "[perf-7.map]", JIT + 0x2008: "[perf-7.map]"}

    def test_random_paths_are_grouped_sorted_and_found_by_their_text(self):
        at = self.awkward_functions()
        for seed in range(3):
            paths = self.random_paths(random.Random(seed), at)
            self.assertEqual(self.stacks("--symfs", "."), paths)
            expected = [(path, str(count)) for path, count in sorted(Counter(paths).items(), key=lambda item: item[0].encode())]
            self.assertEqual(pick(self.report("--view", "stacks", "--sort", "stack"), "stack", "samples"), expected)
            self.assertEqual(sorted(self.folded()[0].splitlines()), sorted(" ".join(row) for row in expected))
            rows = json.loads(self.run_program("report", "--view", "stacks", "--format", "json", "--limit", 0, "--filter", "stack~a;a0")[0])
            self.assertEqual({row["stack"] for row in rows}, {path for path in paths if "a;a0" in path})
            self.assertEqual(self.run_program("sql", "perf.data", "select count(distinct stack) n from samples", "--format", "csv")[0].split(),
                             ["n", str(len(expected))])

    def test_a_diff_matches_paths_by_their_text(self):
        at, rng = self.awkward_functions(), random.Random(1)
        before, after = Counter(self.random_paths(rng, at, "before.data")), Counter(self.random_paths(rng, at))
        rows = json.loads(self.run_program("diff", "before.data", "perf.data", "--view", "stacks", "--symfs", ".", "--format", "json",
                                           "--limit", 0, "--sort", "stack")[0])
        self.assertEqual([(row["stack"], row["before_samples"], row["after_samples"]) for row in rows],
                         [(path, before[path], after[path]) for path in sorted(before | after, key=str.encode)])

    def test_a_name_is_one_folded_frame(self):
        self.write_chains([self.name_code(["<[u8; 32] as app::Mix>::mix", "Lapp/Cache;::get", "tab\there\x0b"])])
        self.assertEqual(self.folded()[0], "tab\\x09here\\x0b;Lapp/Cache:::get;<[u8: 32] as app::Mix>::mix 1\n")
        self.assertEqual(self.report()[0]["symbol"], "<[u8; 32] as app::Mix>::mix")

    def test_the_longest_chain_keeps_its_root(self):
        leaf, again, main = self.name_code(["leaf", "again", "main"])
        self.write_chains([[leaf, *[again] * 8180, main]])
        self.assertEqual(self.folded(), ("main;" + "again;" * 8180 + "leaf 1\n", ""))

    def test_chains_that_the_kernel_cut_are_told(self):
        at, = self.name_code(["f"])
        for depths, limit, cut, advice in [((127, 127, 126), 0, 2, "perf_event_max_stack"), ((127, 128), 0, 0, ""), ((32, 31), 32, 1, "max-stack")]:
            self.write_chains([[at] * depth for depth in depths], max_stack=limit)
            note = self.folded()[1]
            self.assertEqual((self.health().get("cut_call_chains", 0), bool(note)), (cut, bool(cut)))
            self.assertIn(advice, note)

    def test_stacks_of_one_frame_are_told_unless_rare(self):
        leaf, main = self.name_code(["leaf", "main"])
        self.write_chains([[leaf], [leaf, 0xDEAD00000], [leaf, main], [2**64 - 2**20]])
        self.assertEqual(self.health("--symfs", ".")["one_frame_stacks"], 2)
        self.assertIn("Record with --call-graph dwarf, or build with -fno-omit-frame-pointer", self.run_program("report", "--view", "stacks")[0])
        self.assertNotIn("frame", self.run_program("report")[0])
        self.write_chains([[main], *[[leaf, main]] * 10])
        self.assertEqual(self.folded(), ("main;leaf 10\nmain 1\n", ""))

    def test_memory_does_not_grow_with_the_text_of_all_paths(self):
        at, rng = self.name_code([f"f{n}" + "x" * 2000 for n in range(200)]), random.Random(1)
        self.write_chains([[*rng.choices(at, k=2), *at[:20]] for _ in range(affordable(4000))])  # 170 MB of text
        for command in ("report", "--view", "stacks"), ("export", "perf.data", "--view", "stacks", "-o", "-"), ("diff", "perf.data", "perf.data", "--view", "stacks"):
            self.assert_within_bound(*command)

    def test_nor_much_with_the_frames(self):
        at, rng = self.name_code([f"f{n}" for n in range(200)]), random.Random(1)
        self.write_chains([rng.choices(at, k=1000) for _ in range(affordable(1100))])
        self.assert_within_bound("report", "--view", "stacks")
        self.assertEqual(len(self.report("--view", "stacks", "--columns", "samples")), affordable(1100))
