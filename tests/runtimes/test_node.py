"""Real Node.js, with its jitdump."""

import re
import subprocess
from collections import Counter

from support.case import Case, pick

SCRIPT = """function fib(n) {
  return n < 2 ? n : fib(n - 1) + fib(n - 2);
}
function mix(values) {
  let sum = 0;
  for (let i = 0; i < values.length; i++)
    sum = (sum * 31 + values[i]) % 1000003;
  return sum;
}
const values = Array.from({length: 100000}, (_, i) => i);
for (let round = 0; round < 100; round++)
  globalThis.result = fib(26) + mix(values);
"""
NODE = ["node", "--perf-prof", "--no-turbo-inlining", "work.js"]


class Node(Case):
    def setUp(self):
        super().setUp()
        self.need_perf_events()
        (self.folder / "work.js").write_text(SCRIPT)

    def perf(self, *arguments):
        return subprocess.run(["perf", "--buildid-dir", self.folder / "perf-cache", *arguments], cwd=self.folder, env=self.env,
                              capture_output=True, text=True, check=True).stdout

    def check(self):
        rows = self.samples("symbol,dso,file,line")
        generated = [name for name, dso, _, _ in rows if dso.startswith("perf-")]
        self.assertLess(generated.count("[unknown]"), len(generated) / 100)
        for function, lines in ("fib", {"1", "2", "3"}), ("mix", set("456789")):
            own = [row for row in rows if f"*{function} " in row[0]]
            self.assertGreater(len(own), 20)
            self.assertEqual({file for _, _, file, _ in own}, {str(self.folder / "work.js")})
            self.assertLessEqual({line for _, _, _, line in own}, lines)
        listing = self.report("--view", "annotate", "--symbol", own[0][0])
        hottest = max(listing, key=lambda row: int(row["samples"]))
        self.assertEqual(hottest["source_line"], SCRIPT.splitlines()[int(hottest["line"]) - 1].strip())
        self.assertTrue(any(re.match("i?mul|madd|smull|sm", text) for text, in pick(listing, "instruction")))

    def test_our_recorder_keeps_the_dump(self):
        self.run_program("record", "-g", "-e", "cpu-clock:u", "--", *NODE)
        next(self.folder.glob("jit-*.dump")).unlink()
        self.check()
        self.assertTrue(any(re.search(r"\*fib [^;]*;[^;]*\*fib ", stack) for stack, in self.samples("stack")))

    def test_perf_without_a_clock(self):
        self.perf("record", "-o", "perf.data", "-N", "-e", "cpu-clock:u", "--", *NODE)
        self.check()

    def test_perf_inject_gives_the_same_names(self):
        self.perf("record", "-o", "perf.data", "-N", "-k", "mono", "-e", "cpu-clock:u", "--", *NODE)
        self.check()
        self.perf("inject", "--jit", "-i", "perf.data", "-o", "injected.data")
        theirs = [line.strip().split(" ", 1) for line in self.perf("script", "-i", "injected.data", "-F", "ip,sym").splitlines()]
        ours = Counter((int(pc, 16), name) for pc, name, dso in self.samples("pc,symbol,dso") if dso.startswith("perf-"))
        addresses = {pc for pc, _ in ours}
        self.assertEqual(ours, Counter((int(pc, 16), name) for pc, name in theirs if int(pc, 16) in addresses))
