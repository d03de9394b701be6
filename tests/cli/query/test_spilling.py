"""Diffs, branch targets and physical pages with more rows than fit in memory. The captures are synthetic."""

import csv
import subprocess
import sys
from struct import pack

from support import spe
from support.binaries import Binary
from support.case import EMULATED, PROGRAM, Case, affordable
from support.perfdata import Task, Writer
from support.scene import PEER_CORE
from support.spe import Record

BASE = 0x10000000


def split(**fields):
    """The bytes of a record on either side of the field that is 0x55555555."""
    return bytes(Record(ticks=1, tid=5, **fields)).split(b"UUUU")


class Spilling(Case):
    def rows(self, *arguments):
        """Memory is measured from a fresh process, because a child's peak starts at that of its parent."""
        script = ("import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=open('rows.csv', 'w'), stderr=open('notes', 'w'));"
                  "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)")
        command = [sys.executable, "-c", script, PROGRAM, *arguments, "--format", "csv"]
        peak = int(subprocess.check_output(command, cwd=self.folder, env=self.env))
        if not EMULATED and not self.is_sanitized():
            self.assertLess(peak, 128 << 10)
        with open(self.folder / "rows.csv") as file:
            return list(map(tuple, csv.reader(file)))[1:]

    def test_diff(self):
        count = affordable(300_000)
        sides = {"a": (10, [*range(count)]), "b": (30, [*range(count // 2, count + count // 2), *[count - 1] * 999])}
        for name, (latency, lines) in sides.items():
            head, tail = split(pc=0x1000, total=latency, vaddr=0x55555555)
            with Writer(self.folder / name) as out:
                out.name(Task(5, 5), "five")
                out.trace(0, (head + pack("<I", BASE + 64 * line) + tail for line in lines))
            self.run_program("import", name)
        rows = self.rows("diff", "a", "b", "--group-by", "comm,vaddr", "--columns", "comm,vaddr,before_samples,after_samples,mean_lat_change")

        def expected(lines, *cells):
            return [("five", hex(BASE + 64 * line), *cells) for line in lines]

        self.assert_same(rows, expected([count - 1], "1", "1000", "20.0000") + expected(range(count, count + count // 2), "0", "1", "")
                         + expected(range(count // 2), "1", "0", "") + expected(range(count // 2, count - 1), "1", "1", "20.0000"))

    def test_targets(self):
        count = affordable(400_000)
        library = Binary.of_functions(self.folder / "library.so", ["jump", "zeta", "alpha"])
        far = [2 * BASE + 4 * n for n in range(count)]
        targets = [BASE + library["zeta"], *far, *far[:1000], BASE + library["zeta"], BASE + library["alpha"] + 4]
        head, tail = split(pc=BASE + library["jump"], op="branch", events=spe.RETIRED, target=0x55555555)
        with Writer(self.capture) as out:
            out.name(Task(5, 5), "five")
            out.map(5, BASE, 1 << 20, library.path, build_id=library.build_id)
            out.trace(0, (head + pack("<I", target) + tail for target in targets))
            out.trace(0, [Record(BASE + library["zeta"], 2, 5, op="branch", events=spe.RETIRED | spe.NOT_TAKEN)])
        self.run_program("import")
        once, twice = (f"{100 * n / len(targets):.4f}" for n in (1, 2))
        expected = [("zeta", "", "(not taken)", "1", "100.0000"),
                    *(("jump", hex(target), "[unknown]", "2", twice) for target in far[:1000]),
                    *(("jump", hex(target), "[unknown]", "1", once) for target in far[1000:]),
                    ("jump", hex(targets[-1]), "alpha+0x4", "1", once), ("jump", hex(targets[0]), "zeta", "2", twice)]
        self.assert_same(self.rows("report", "--view", "targets", "--columns", "symbol,target,target_symbol,samples,percent",
                                   "--sort", "target_symbol", "--jobs", "3"), expected)

    def test_shared_physical_pages_among_many_private_ones(self):
        head, tail = split(pc=0x1000, vaddr=0x9000, source=PEER_CORE, paddr=0x55555555 << 16)
        with Writer(self.capture) as out:
            for pid in 5, 6:
                out.name(Task(pid, pid), "worker")
            out.trace(0, (head + pack("<I", page) + tail for page in range(2, affordable(300_000))))
            out.trace(0, [Record(0x1000, 2, pid, vaddr=0x9000, paddr=page << 16) for pid, page in ((5, 1), (6, 1), (6, 7))])
        self.run_program("import")
        self.assertEqual(self.rows("report", "--group-by", "mapping", "--columns", "mapping,samples", "--filter", "mapping~physical"),
                         [("[physical 0x70000]", "2")])
