"""A large store gets rollups: when, that they spare the scan, and that they change no row and harm no store."""

import random
import resource
import shutil
import signal
import sqlite3
from contextlib import closing

from support.binaries import Binary
from support.case import Case, affordable
from support.perfdata import Task, Writer
from support.workload import library_base, random_record

PIDS, CPUS, RECORDS, REPEATS = (100, 200, 300), 4, 6000, 24
QUESTIONS = [
    (), ("--view", "memory"), ("--view", "tasks"), ("--view", "latency"), ("--filter", "op=load"), ("--filter", "pid!=200"),
    ("--filter", "total_lat>100"), ("--view", "function-memory", "--pid", 100), ("--view", "thread-memory"),
    ("--group-by", "dso,events", "--columns", "dso,events,p50_lat,exec_lat,mean_xlat,taken"),
]


class Rollups(Case):
    def setUp(self):
        super().setUp()
        self.library = Binary.library("libm.so.6")
        rng = random.Random(1)
        functions = rng.sample(self.library.functions, 30)
        with Writer(self.capture) as out:
            out.build_ids["/gone/libm.so.6"] = self.library.build_id
            for pid in PIDS:
                out.name(Task(pid, pid), f"job-{pid}")
                out.map(pid, library_base(0, 0), self.library.text_size, "/gone/libm.so.6")
            records = [random_record(rng, library_base(0, 0) + rng.choice(functions).start) for _ in range(RECORDS)]
            for n, record in enumerate(records):
                record.ticks, record.tid = 1000 + n, PIDS[n // 100 % 3]
            trace = b"".join(map(bytes, records))
            for n in range(CPUS * REPEATS):
                out.trace(n % CPUS, [trace])
        (self.folder / "root/gone").mkdir(parents=True)
        shutil.copy(self.library.path, self.folder / "root/gone/libm.so.6")

    def sql(self, script):
        with closing(sqlite3.connect(self.store)) as db, db:
            db.executescript(script)

    def has_rollups(self):
        with closing(sqlite3.connect(self.store)) as db:
            return bool(db.execute("SELECT 1 FROM sqlite_schema WHERE name = 'rollups'").fetchall())

    def answers(self, *more):
        return [self.report(self.store, *question, *more) for question in QUESTIONS[: max(affordable(len(QUESTIONS)), 2)]]

    def forget_rollups(self):
        self.sql("DROP TABLE rollups; DROP TABLE rollup_pages; VACUUM")

    def test_a_read_only_store_scans_and_a_writable_one_gains_rollups_that_read_no_block(self):
        self.run_program("import", "--symfs", "root")
        self.forget_rollups()
        self.store.chmod(0o400)
        before = self.store.read_bytes()
        scanned = self.answers()
        self.assertEqual((len(scanned[0]), self.store.read_bytes() == before), (30, True))
        self.store.chmod(0o600)
        self.capture.unlink()
        self.report(self.store, "--view", "tasks")
        self.assertLess(self.store.stat().st_size - len(before), RECORDS * CPUS * REPEATS)
        self.sql("UPDATE block_data SET data = zeroblob(100)")
        self.assertEqual(self.answers(), scanned)
        self.assertIn("fails its checks", self.refusal("report", self.store, "--view", "cpus"))

    def test_names_that_arrive_later_make_them_anew(self):
        self.assertEqual([row["symbol"] for row in self.report()], ["[unknown]"])
        self.assertTrue(self.has_rollups())
        late = self.report("--symfs", "root")
        self.assertEqual(late, self.report("--symfs", "root", "--store", "fresh"))
        self.sql("UPDATE block_data SET data = zeroblob(100)")
        self.assertEqual((len(late), self.report()), (30, late))

    def test_a_full_disk_or_a_kill_while_they_are_added_leaves_the_store_whole(self):
        expected = self.report("--symfs", "root")
        self.forget_rollups()
        before = self.store.read_bytes()

        def limit_files():
            resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) + 20_000,) * 2)
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)

        output, warning = self.run_program("report", self.store, "--format", "csv", preexec_fn=limit_files)
        self.assertRegex(warning, "cannot keep rollups.*File too large")
        self.assertEqual((output.count("\n"), self.store.read_bytes() == before), (len(expected) + 1, True))

        # A kill leaves what a copy made in the middle of a transaction has: a changed store, and its journal.
        with closing(sqlite3.connect(self.store, isolation_level=None)) as db:
            db.executescript("PRAGMA cache_size = 1; BEGIN; CREATE TABLE rollup_pages(id INTEGER PRIMARY KEY, data BLOB);"
                             "INSERT INTO rollup_pages VALUES(0, zeroblob(1000000))")
            for ending in "", "-journal":
                shutil.copy(f"{self.store}{ending}", f"{self.folder}/killed{ending}")
        self.assertGreater((self.folder / "killed").stat().st_size, len(before))
        self.assertEqual(self.report("killed"), expected)

    def test_without_a_temporary_folder_queries_scan(self):
        self.env["TMPDIR"] = str(self.folder / "absent")
        output, warning = self.run_program("report", "--symfs", "root", "--format", "csv")
        self.assertRegex(warning, "cannot keep rollups.*absent")
        self.assertEqual((output.count("\n"), self.has_rollups()), (31, False))
