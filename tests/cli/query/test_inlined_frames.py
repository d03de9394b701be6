"""Inlined calls as frames, by the DWARF of a real AArch64 library, and what the store keeps of them."""

import re
import sqlite3
from collections import Counter
from contextlib import closing

from support.binaries import Binary, cross
from support.case import pick
from support.stacks import BASE, CALLCHAIN, StackCase, chain, file_map, sample

SOURCE = """
#define INLINE static inline __attribute__((always_inline))
volatile int sink;
namespace table {
inline __attribute__((always_inline)) int probe(volatile int *slot) { return *slot + *slot * *slot; }
}
inline __attribute__((always_inline)) int lookup(volatile int *slots) { return table::probe(slots) ^ table::probe(slots + 1); }
extern "C" {
static __attribute__((noipa)) void find(volatile int *slots) { sink = lookup(slots); }
INLINE void fetch(volatile int *slots) { find(slots); }
INLINE void afterwards(void) { asm volatile("yield"); }
void serve(volatile int *slots) { fetch(slots); afterwards(); }
}
"""


class InlinedFrames(StackCase):
    def setUp(self):
        super().setUp()
        (self.folder / "source.cc").write_text(SOURCE)
        cross("g++", "-O2", "-g", "-fPIC", "-shared", "-nostdlib", "-Wl,--build-id", self.folder / "source.cc", "-o", self.folder / "library.so")
        self.library = Binary(self.folder / "library.so")
        find = next(function for function in self.library.functions if function.name == "find")
        self.places = range(find.start, find.start + find.size, 4)
        self.after_call = int(re.search(r"(\w+):.*yield", cross("objdump", "-d", self.library.path))[1], 16)

    def stacks(self, *arguments):
        """From the store as it is."""
        return [stack for stack, in self.samples("stack", *arguments)]

    def paths_by_addr2line(self):
        lines = cross("addr2line", "-aifC", "-e", self.library.path, *map(hex, self.places))
        return [";".join(name.split("(")[0] for name in part.splitlines()[::2][::-1]) for part in re.split(r"^0x\w+\n", lines, flags=re.M)[1:]]

    def write_stacks(self):
        self.write(CALLCHAIN, [file_map(self.library), *(chain(BASE + place, BASE + self.after_call) for place in self.places)])
        return [f"serve;fetch;{path}" for path in self.paths_by_addr2line()]

    def test_a_return_address_has_the_frames_of_its_call(self):
        paths = self.write_stacks()
        self.assertIn("serve;fetch;find;lookup;table::probe", paths)
        self.assertEqual(self.stacks(), paths)
        self.assertEqual(pick(self.report("--view", "callers", "--symbol", "find"), "symbol", "inlined"), [("fetch", "0")])
        self.assertEqual(pick(self.report("--view", "callees", "--symbol", "serve"), "symbol", "inlined"), [("fetch", "1")])
        rows = self.report("--view", "functions")
        self.assertEqual(dict(pick(rows, "function", "samples")), {"serve": "0", "fetch": "0", **{
            name: str(sum(path.endswith(name) for path in paths)) for name in ("find", "lookup", "table::probe")}})
        for row in rows:
            self.assertAlmostEqual(float(row["inclusive_percent"]), 100 * sum(row["function"] in path for path in paths) / len(paths), 3)

    def test_samples_with_no_stack_have_their_inlined_frames(self):
        self.write(0, [file_map(self.library), *(sample(BASE + place) for place in self.places)])
        paths = self.paths_by_addr2line()
        folded, note = self.run_program("export", "perf.data", "--format", "folded", "-o", "-")
        self.assertCountEqual(folded.splitlines(), [f"{path} {count}" for path, count in Counter(paths).items()])
        self.assertIn("no stacks", note)
        self.assertEqual(pick(self.report("--view", "callers", "--symbol", "table::probe"), "symbol", "samples"),
                         [("lookup", str(sum("probe" in path for path in paths)))])
        self.assertEqual(self.samples("function"), [(path.split(";")[-1],) for path in paths])
        self.assertNotIn("inclusive_percent", self.report()[0])

    def test_the_store_keeps_them_when_the_binary_is_gone(self):
        paths = self.write_stacks()
        self.assertEqual(self.stacks(), paths)
        self.library.path.unlink()
        self.assertEqual(self.stacks(), paths)

    def test_they_appear_when_debug_information_does(self):
        paths = self.write_stacks()
        whole = self.library.path.read_bytes()
        cross("strip", "-g", self.library.path)
        self.assertEqual(set(self.stacks()), {"serve;find"})
        self.library.path.write_bytes(whole)
        self.assertEqual(self.stacks(), paths)

    def test_a_damaged_record_is_made_again(self):
        paths = self.write_stacks()
        self.stacks()
        for change in "record = substr(record, 1, 40)", "object = 99999":
            with closing(sqlite3.connect(self.store)) as db, db:
                self.assertEqual(db.execute(f"update inlined_frames set {change}").rowcount, 1)
            self.assertEqual(self.stacks(), paths)

    def test_lambdas_are_told_apart(self):
        source = self.folder / "lambdas.cc"
        source.write_text("void run(volatile int *p) {\n [&] { p[0] = p[1]; }();\n [&] { p[2] = p[3]; }();\n}\n")
        cross("g++", "-O2", "-g", "-shared", "-nostdlib", "-Wl,--build-id", source, "-o", self.folder / "lambdas.so")
        library = Binary(self.folder / "lambdas.so")
        self.write(0, [file_map(library), *(sample(BASE + library["_Z3runPVi"] + offset) for offset in range(0, 16, 4))])
        self.assertEqual(pick(self.report("--view", "callees", "--symbol", "run"), "symbol", "samples"),
                         [(f"{{lambda at lambdas.cc:{line}}}::operator()", "2") for line in (2, 3)])
