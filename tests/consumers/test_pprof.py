"""Profiles of synthetic captures of a real execution, read by `go tool pprof`."""

import os
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

from support.binaries import Binary
from support.case import PROGRAM, Case
from support.manual import blocks, section
from support.viewers import Trace

DEMO = Path(PROGRAM).parent / "demo"


class Pprof(Case):
    def setUp(self):
        super().setUp()
        shutil.copy(DEMO / "synthetic-demo.data", self.capture)
        go = Path(os.environ["SPESCOPE_GO_BIN"])
        self.env.update(PATH=f"{go}:{Path(PROGRAM).parent}:{self.env['PATH']}", CGO_ENABLED="0", GOTOOLCHAIN="local", GOPROXY="off",
                        GOCACHE=os.environ.get("GOCACHE", str(Path(PROGRAM).parent / "go-cache")), PPROF_TMPDIR=str(self.folder))

    def pprof(self, *arguments):
        done = subprocess.run(["go", "tool", "pprof", "-nodefraction=0", *arguments, "out.pb.gz"], cwd=self.folder, env=self.env,
                              capture_output=True, text=True)
        self.assertEqual((done.returncode, re.sub(r"tagfocus:Interpreted .*\n", "", done.stderr)), (0, ""))
        return done.stdout

    def flat(self, value, *arguments):
        rows = re.findall(r"^ *(\d+)[a-z]* +\S+% +\S+% +\S+ +\S+% +(.*?)(?: \((?:partial-)?inline\))?$",
                          self.pprof("-top", f"-sample_index={value}", *arguments), re.M)
        found = Counter()
        for number, name in rows:
            found[name] += int(number)
        return +found

    def ours(self, key, value, *arguments):
        found = Counter()
        for row in self.report("--group-by", key, "--columns", f"{key},{value}", *arguments):
            found[":".join(row[name] for name in key.split(","))] += int(row[value] or 0)
        return +found

    def test_totals_by_function(self):
        self.run_program("export", "-o", "out.pb.gz")
        self.assertIn(f"of {self.health()['samples']} total", self.pprof("-top"))
        for value in "samples", "total_lat", "l1d_miss", "llc_miss", "tlb_miss", "mispredict":
            self.assertTrue(self.ours("symbol", value))
            self.assertEqual(self.flat(value, "-noinlines"), self.ours("symbol", value), value)
        self.assertEqual(self.flat("samples"), self.ours("function", "samples"))

    def test_lines_mappings_and_labels(self):
        self.run_program("export", "-o", "out.pb.gz")
        lines = Counter()
        for name, count in self.flat("samples", "-lines").items():
            lines[name.rpartition("/")[2].rpartition(" ")[2]] += count
        for place, count in self.ours("file,line", "samples", "--filter", "file~faults.c").items():
            self.assertEqual(lines[place.rpartition("/")[2]], count, place)
        self.assertIn(f"File: faults\nBuild ID: {Binary(DEMO / 'faults').build_id.hex()}\n", self.pprof("-top"))
        tid = self.report("--view", "tasks")[0]["tid"]
        for label in "source=dram", "op=store", f"tid={tid}", "inferred=0":
            self.assertTrue(self.ours("function", "samples", "--filter", label))
            self.assertEqual(self.flat("samples", f"-tagfocus={label}"), self.ours("function", "samples", "--filter", label), label)

    def test_the_filter(self):
        chosen = "--filter", "op=load total_lat>100"
        self.run_program("export", "-o", "out.pb.gz", *chosen)
        self.assertEqual(self.flat("total_lat"), self.ours("function", "total_lat", *chosen))

    def test_the_walk_through(self):
        script = "".join(blocks(section("other-viewers.md", "Walk-through"), "sh"))
        done = subprocess.run(["sh", "-ec", script], cwd=self.folder, env=self.env, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertIn(self.ours("function", "total_lat", "--filter", "source=dram").most_common(1)[0][0], done.stdout)
        tracks = Trace((self.folder / "slow-loads.pftrace").read_bytes()).tracks
        self.assertEqual(sum(len(slices) for name, slices in tracks.items() if not name.startswith("spescope/")),
                         sum(self.ours("op", "samples", "--filter", "op=load total_lat>100").values()))
