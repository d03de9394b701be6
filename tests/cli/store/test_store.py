"""When a store is made, reused and refused, and that a broken one never passes for whole."""

import os
import resource
import shutil
import signal
import sqlite3
import subprocess
from contextlib import closing, suppress

from support.case import PROGRAM, Case
from support.perfdata import Task, Writer
from support.spe import Record
from support.terminal import wait_until


class Store(Case):
    def write(self, count=3, chunks=1, **options):
        trace = b"".join(bytes(Record(0x1000 + 4 * (n * 7919 % 1000), n, 5, vaddr=n * 0x9E3779B1)) for n in range(count))
        with Writer(self.capture, **options) as out:
            out.name(Task(5, 5), "five")
            for chunk in range(chunks):
                out.trace(chunk % 4, [trace])

    def total(self, *arguments):
        return sum(int(row["samples"]) for row in self.report(*arguments))

    def identity(self):
        status = self.store.stat()
        return status.st_ino, status.st_mtime_ns

    def sql(self, statement):
        with closing(sqlite3.connect(self.store)) as db, db:
            return db.execute(statement).fetchall()

    def leftovers(self):
        return sorted(path.name for path in self.folder.rglob("*") if path.is_file() and path != self.capture)

    def test_one_private_indexed_file_that_needs_no_capture(self):
        self.write()
        self.assertIn("imported", self.run_program("import")[0])
        self.assertEqual((self.leftovers(), self.store.stat().st_mode & 0o777), ([self.store.name], 0o600))
        self.assertEqual(self.sql("SELECT * FROM pragma_application_id, pragma_user_version, pragma_integrity_check"), [(0x53504553, 1, "ok")])
        for column in "cpu", "pid", "tid", "trace_id":
            self.assertIn("USING INDEX", self.sql(f"EXPLAIN QUERY PLAN SELECT blocks FROM block_index WHERE {column} BETWEEN 1 AND 2")[0][3])
        self.capture.unlink()
        self.assertEqual(self.samples("comm", self.store), [("five",)] * 3)

    def test_a_second_open_decodes_nothing(self):
        self.write()
        self.total()
        before = self.identity()
        self.assertEqual(self.total("--jobs", 3, "--view", "tasks"), 3)
        self.assertIn("up to date", self.run_program("import")[0])
        self.assertEqual(self.identity(), before)

    def test_a_changed_capture_or_option_rebuilds(self):
        self.write(4)
        self.assertEqual((self.total(), self.total("--every", 2), self.total()), (4, 2, 4))
        status = self.capture.stat()
        self.capture.write_bytes(self.capture.read_bytes().replace(b"five", b"FIVE"))
        os.utime(self.capture, ns=(status.st_atime_ns, status.st_mtime_ns))
        self.assertEqual(self.samples("comm")[0], ("FIVE",))

    def test_a_filter_reads_only_the_blocks_that_the_index_names(self):
        self.write(chunks=2)
        self.run_program("import", "--jobs", 1)
        self.sql("UPDATE block_data SET data = zeroblob(100) WHERE id = 1")
        self.assertEqual(self.total("--cpu", 0), 3)
        self.assertIn("block 1 fails its checks", self.refusal("report", "--cpu", 1))
        self.assertEqual(self.total("--rebuild"), 6)

    def test_a_read_only_folder_uses_the_cache(self):
        self.write()
        (self.folder / "locked").mkdir()
        shutil.move(self.capture, self.folder / "locked")
        (self.folder / "locked").chmod(0o555)
        self.addCleanup((self.folder / "locked").chmod, 0o755)
        self.assertEqual(self.total("locked/perf.data"), 3)
        self.assertRegex(self.run_program("import", "locked/perf.data")[0], r"/cache/spescope/perf.data-\w+.spescope: up to date")

    def test_standard_input_in_both_forms(self):
        for pipe in False, True:
            self.write(pipe=pipe)
            output, _ = self.run_program("report", "-", "--view", "cpus", "--format", "csv", input=self.capture.read_bytes())
            self.assertIn("0,,arm_spe_0,Neoverse N1,3,", output)
            self.assertEqual(self.leftovers(), [])

    def test_other_files_are_not_overwritten(self):
        self.write()
        original = self.capture.read_bytes()
        self.assertIn("not overwritten", self.refusal("import", "--store", "perf.data"))
        self.assertIn("is a recording", self.refusal("export", "-o", "perf.data", "--format", "csv"))
        self.assertIn("is the store", self.refusal("export", "-o", self.store, "--format", "csv"))
        self.assertEqual(self.capture.read_bytes(), original)

    def test_a_newer_store_is_refused(self):
        self.write()
        self.total()
        self.sql("PRAGMA user_version = 999")
        for name in self.capture, self.store:
            self.assertIn("newer version", self.refusal("report", name))

    def test_a_cut_store_is_refused_or_rebuilt(self):
        self.write(20_000)
        self.total()
        os.truncate(self.store, self.store.stat().st_size // 2)
        self.assertIn("cannot read the store", self.refusal("report", self.store))
        self.assertEqual(self.total(), 20_000)

    def test_references_in_a_store_are_checked(self):
        self.write()
        for tampering in ("UPDATE kinds SET source = 99", "DELETE FROM tasks WHERE id > 0", "UPDATE blocks SET samples = 9",
                          "UPDATE block_index SET blocks = x'7f'", "DELETE FROM location_blocks", "DROP TABLE maps"):
            self.run_program("import", "--rebuild")
            self.sql(tampering)
            self.assertIn("cannot read the store", self.refusal("report", self.store, "--cpu", 0, "--view", "samples"))

    def test_a_store_cannot_make_its_reader_compute(self):
        self.write()
        for tampering in ("ALTER TABLE tasks ADD COLUMN more AS (zeroblob(900000000))", "ALTER TABLE facts ADD COLUMN more DEFAULT 'x'",
                          "CREATE VIRTUAL TABLE words USING fts5(word)"):
            self.run_program("import", "--rebuild")
            self.sql(tampering)
            self.assertIn("computed or default value", self.refusal("report", self.store))
        self.run_program("import")
        self.sql("DROP TABLE facts")
        self.sql("CREATE VIEW facts AS WITH RECURSIVE n(id) AS (SELECT 0 UNION SELECT id + 1 FROM n) SELECT id FROM n")
        self.assertEqual(self.samples("comm", self.store), [("five",)] * 3)

    def test_a_closed_pipe_is_reported(self):
        self.write(20_000)
        os.mkfifo(self.folder / "fifo")
        with subprocess.Popen(["head", "-c", "1", "fifo"], cwd=self.folder, stdout=subprocess.DEVNULL):
            self.assertIn("cannot write fifo: Broken pipe", self.refusal("export", "--view", "samples", "-o", "fifo"))
        reading, writing = os.pipe()
        os.close(reading)
        self.assertEqual(self.run_program("report", stdout=writing, status=-signal.SIGPIPE), ("", ""))
        os.close(writing)

    def test_a_full_disk_leaves_no_store_and_no_export(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (250_000, 250_000))

        self.write(50_000, 2)
        self.assertRegex(self.refusal("import", preexec_fn=limit), "cannot write the store perf.data.spescope: .*File too large")
        self.assertEqual(self.leftovers(), [])
        self.total()
        (self.folder / "out.csv").write_text("kept")
        self.assertIn("cannot write out.csv", self.refusal("export", "--view", "samples", "--limit", 9000, "-o", "out.csv", preexec_fn=limit))
        self.assertEqual(((self.folder / "out.csv").read_text(), self.leftovers()), ("kept", ["out.csv", self.store.name]))
        with open("/dev/full", "wb") as full:
            self.assertIn("No space left", self.refusal("report", stdout=full))

    def test_a_disk_that_fills_at_any_point_leaves_the_old_store_whole(self):
        self.write(50_000, 8)
        self.run_program("import")
        old = self.store.read_bytes()
        for room in 1000, len(old) // 4, len(old) // 2, len(old) - 200_000:
            refusal = self.refusal("import", "--rebuild", "--jobs", 4,
                                   preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)))
            self.assertRegex(refusal, "cannot write the store perf.data.spescope: .*File too large")
            self.assertEqual((self.store.read_bytes() == old, self.leftovers()), (True, [self.store.name]))
        self.assertEqual(self.total(self.store), 400_000)

    def interrupt_import(self, signal_number, old_store=None):
        self.write(20_000, 200)
        partial = self.folder / "perf.data.spescope.importing"
        more = ["--rebuild"] if old_store else []

        def written():
            with suppress(FileNotFoundError):
                return partial.stat().st_size
            return 0

        for _ in range(10):  # on a busy machine, the import can be over before we have looked
            self.store.unlink(missing_ok=True)
            if old_store:
                self.store.write_bytes(old_store)
            with subprocess.Popen([PROGRAM, "import", "--jobs", "1", *more], cwd=self.folder, env=self.env, stdout=subprocess.DEVNULL) as process:
                wait_until(lambda: process.poll() is not None or written() > 500_000)
                process.send_signal(signal_number)
            if not self.store.exists() or partial.exists():
                break
        self.assertEqual(process.returncode, -signal_number)
        return partial

    def test_a_killed_import_leaves_nothing_that_looks_whole(self):
        partial = self.interrupt_import(signal.SIGKILL)
        self.assertEqual(self.leftovers(), [partial.name])
        self.assertRegex(self.refusal("report", partial), "not a (finished|perf.data)")
        self.assertEqual((self.total(), self.leftovers()), (4_000_000, [self.store.name]))

    def test_a_killed_import_leaves_the_old_store_whole(self):
        self.write(20_000, 200)
        self.run_program("import")
        old = self.store.read_bytes()
        self.interrupt_import(signal.SIGKILL, old)
        self.assertEqual((self.store.read_bytes() == old, self.total(self.store)), (True, 4_000_000))

    def test_an_interrupted_import_tidies_up(self):
        self.interrupt_import(signal.SIGTERM)
        self.assertEqual(self.leftovers(), [])

    def test_imports_at_once_make_one_store(self):
        self.write(20_000, 40)
        processes = [subprocess.Popen([PROGRAM, "import"], cwd=self.folder, env=self.env, stdout=subprocess.PIPE) for _ in range(3)]
        outputs = [process.communicate()[0] for process in processes]
        self.assertEqual([process.returncode for process in processes], [0] * 3)
        self.assertEqual((sum(b"imported" in output for output in outputs), self.total()), (1, 800_000))
