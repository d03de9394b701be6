"""SQL on a store, the extension, and the formats for other tools."""

import gzip
import json
import sqlite3
import subprocess
from collections import defaultdict
from contextlib import closing
from pathlib import Path

from support.binaries import Binary
from support.case import EMULATED, PROGRAM, Case, parse_csv
from support.manual import blocks, section
from support.perfdata import Task, Writer
from support.spe import Record
from support.workload import write_workload

EXTENSION = Path(PROGRAM).with_name("spescope.so")


class Sql(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        library = Binary.of_functions(cls.shared / "libwork.so", [f"work_{n}" for n in range(20)])
        cls.written = write_workload(cls.shared / "perf.data", [library], 40_000)

    def setUp(self):
        super().setUp()
        self.capture.symlink_to(self.shared / "perf.data")

    def sql(self, query, *options):
        return [tuple(row.values()) for row in json.loads(self.run_program("sql", query, "--format", "json", *options)[0])]

    def shell(self, database, *commands):
        if self.is_sanitized():
            self.skipTest("the sqlite3 shell cannot load a sanitized library")
        return subprocess.run(["sqlite3", database, f".load {EXTENSION}", *commands], text=True, capture_output=True)

    def test_the_table_is_the_samples_view(self):
        found = parse_csv(self.run_program("sql", "perf.data", "select * from samples order by time_ns, rowid", "--format", "csv")[0])
        rows = self.report("--view", "samples")
        self.assertEqual(list(found[0]), list(rows[0])[:-1], "scripts insert 'select *' into their own tables, so it never grows")
        found = parse_csv(self.run_program("sql", "perf.data", "select *, state from samples order by time_ns, rowid", "--format", "csv")[0])
        self.assert_same(found, rows)

    def test_a_grouping(self):
        tid, cycles = self.written[0].record.tid, defaultdict(list)
        for sample in self.written:
            if sample.record.tid == tid:
                cycles[sample.symbol].append(sample.record.total)
        expected = [(symbol, len(own), sum(own)) for symbol, own in sorted(cycles.items())]
        self.assertEqual(self.sql(f"select symbol, count(*), sum(total_lat) from samples where tid = {tid} group by 1"), expected)
        self.assertEqual(self.sql("select symbol, count(*), sum(total_lat) from samples group by 1", "--tid", tid), expected)

    def test_constraints_give_what_plain_rows_give(self):
        self.run_program("export", "-o", "plain.sqlite")
        with closing(sqlite3.connect(self.folder / "plain.sqlite")) as plain:
            pid, tid, time, pc = plain.execute("select pid, tid, time_ns, pc from samples limit 1 offset 20000").fetchone()
            self.assertIn("samples_by_pid", str(plain.execute("explain query plan select * from samples where pid = 1").fetchall()))
            for where in (f"pid = {pid}", f"pid = '{pid}'", f"pid = {pid}.0", f"tid in ({tid}, 1, {pid})", f"tid > {tid}", "cpu > -1", "cpu < 0",
                          "cpu between 1 and 2", "cpu < 1.5", "trace_id = 0", "trace_id is null", "pid = null", f"time_ns >= {time} and cpu = 1",
                          f"time_ns < {time} or pid = {pid}", f"time_ns = {time}", f"pc = {pc:#x}", "pid < 'text'",
                          "tid in (select tid from samples where total_lat > 900)"):
                query = f"select count(*), sum(total_lat), count(vaddr) from samples where {where}"
                self.assertEqual(self.sql(query), plain.execute(query).fetchall(), where)

    def test_constraints_use_the_index(self):
        """The other CPUs' blocks are not even read, so their damage goes unnoticed."""
        expected = self.sql("select sum(total_lat) from samples where cpu = 2")
        with closing(sqlite3.connect(self.store)) as db, db:
            db.execute("update block_data set data = zeroblob(100) where id = (select id from blocks order by position limit 1)")
        self.assertEqual(self.sql("select sum(total_lat) from samples where cpu = 2"), expected)
        self.assertIn("fails its checks", self.refusal("sql", "select sum(total_lat) from samples"))

    def test_output_and_mistakes(self):
        query = "select 1 as n, 2.5 as 'a,b', null as c, char(61, 27, 34) as d, x'00ff' as e"
        self.assertEqual(self.run_program("sql", query)[0], 'n  a,b  c  d          e\n1  2.5  -  =\\x1b"  00ff\n')
        self.assertEqual(self.run_program("sql", query, "--format", "csv")[0], 'n,"a,b",c,d,e\r\n1,2.5,,"\'=\\x1b""",00ff\r\n')
        self.assertEqual(self.sql(query), [(1, 2.5, None, '=\x1b"', "00ff")])
        self.assertEqual(len(self.run_program("sql", "select tid, symbol from samples", "--limit", 1500)[0].splitlines()), 1501)
        self.assertEqual(self.sql("select 1 where 0"), [])
        before = self.store.read_bytes()
        for query, cause in (("select nothing_here from samples", "no such column"), ("delete from tasks", "change nothing"),
                             ("attach 'new.db' as other", "change nothing"), ("select 1; select 2", "one SQL statement"), ("", "one SQL statement")):
            self.assertIn(cause, self.refusal("sql", "perf.data", query, status=2))
        self.assertIn("needs a query", self.refusal("sql", status=2))
        self.assertEqual((self.store.read_bytes(), (self.folder / "new.db").exists()), (before, False))

    def test_the_extension(self):
        query = "select op, count(*), max(object) from samples where cpu = 1 group by 1"
        expected = "".join(f"{op}|{count}|{name or ''}\n" for op, count, name in self.sql(query))
        self.assertEqual(self.shell(self.store, query).stdout, expected)
        self.assertIn("not a spescope store", self.shell(":memory:", query).stderr)
        if EMULATED:
            self.skipTest("the shell passed, but the host's Python cannot load a cross-built extension")
        example = blocks(section("exporting.md", "The extension"), "python")[0].replace("/usr/local/lib/spescope", str(EXTENSION.parent))
        self.assertEqual(subprocess.check_output(["/usr/bin/python3", "-c", example], cwd=self.folder, text=True),
                         f"({max(sample.record.total for sample in self.written)},)\n")

    def test_the_extension_reads_released_stores(self):
        for packed in (Path(__file__).parents[1] / "released").glob("*-store.spescope.gz"):
            self.store.write_bytes(gzip.decompress(packed.read_bytes()))
            rows = parse_csv(gzip.decompress(packed.with_name(packed.name.replace("store.spescope", "samples.csv")).read_bytes()).decode())
            self.assertEqual(self.shell(self.store, "select count(*), sum(total_lat) from samples").stdout,
                             f"{len(rows)}|{sum(int(row['total_lat'] or 0) for row in rows)}\n")

    def test_any_view_as_plain_rows(self):
        self.capture.unlink()
        with Writer(self.capture) as out:
            out.name(Task(1, 1), "it's")
            out.trace(0, [Record(0xFFFF_8000_0000_1000, 1, 1, total=3), Record(0x10, 2, 1, total=4, vaddr=8)])
        self.run_program("export", "-o", "out.sqlite")
        with closing(sqlite3.connect(self.folder / "out.sqlite")) as db:
            self.assertEqual(db.execute("select pc = 0xffff800000001000, vaddr, comm, host from samples").fetchall(),
                             [(1, None, "it's", "synthetic"), (0, 8, "it's", "synthetic")])
        self.run_program("export", "--view", "thread-memory", "-o", "out.sqlite")
        with closing(sqlite3.connect(self.folder / "out.sqlite")) as db:
            self.assertEqual(db.execute("select tid, mean_lat from thread_memory").fetchall(), [(1, 3.5)])
        self.assertEqual(list((self.folder / "tmp").iterdir()), [])

    def test_folded_stacks(self):
        self.need_perf_events()
        self.capture.unlink()
        self.run_program("record", "-g", "-e", "cpu-clock", "--", Path(PROGRAM).with_name("spin"), "0.2")
        rows = self.report("--view", "stacks")
        self.assertTrue(any(";" in row["stack"] for row in rows))
        self.assertEqual(self.run_program("export", "--view", "stacks", "--format", "folded", "-o", "-")[0],
                         "".join(f"{row['stack']} {row['weight']}\n" for row in rows))
        self.assertIn("for the stacks view", self.refusal("report", "--format", "folded", status=2))
