"""A store or a pack from a stranger leads to no other file, and runs nothing."""

import os
import re
import shutil
import socket
import sqlite3
from contextlib import closing
from struct import pack

from cli.pack.machine import MachineCase, hash_bytes
from support.case import pick

EVERYTHING = "--view", "samples", "--columns", "symbol,file,object,data_field,alloc_site,stack"
JOURNAL_MAGIC = bytes.fromhex("d9d505f920a163d7")


class Strangers(MachineCase):
    def setUp(self):
        super().setUp()
        self.bait = self.folder / "bait"
        self.bait.mkdir()
        shutil.copy(self.ours.path, self.bait / "ours")
        (self.bait / "kallsyms").write_text("ffff800008000000 T _text\nffff800008010000 D secret\n")
        self.run_program("pack", "-o", "good.pack")

    def craft(self, source, sql="", name="crafted"):
        path = self.folder / name
        shutil.copy(self.folder / source, path)
        with closing(sqlite3.connect(path)) as db:
            db.executescript(sql)
        return path

    def lure(self):
        """Points every name in a store at the bait, and leaves the samples in want of symbols."""
        bait = self.bait
        return (f"UPDATE about SET symfs = '{bait}', vmlinux = '{bait}/ours', kallsyms = '{bait}/kallsyms', kcore_dir = '{bait}',"
                f" release = '../..{bait}', recording_id = '../../../../../..{bait}', boot_id = '/../..{bait}', capture = '{bait}/ours',"
                f" host = '{socket.gethostname()}', reach = 0;"
                f"UPDATE objects SET path = '{bait}/ours', note = '{bait}/ours', searched = '{bait}/ours' || char(10), stamp = 0, state = 2,"
                f" build_id = '{self.ours.build_id.hex()}', unanswered = 'abcd', mapped_by = {os.getpid()}, inode = 1,"
                f" processes = '{os.getpid()} 0 0 0 0 0 0 0 0 {bait}/jit-1.dump' || char(10), kind = id % 5 WHERE id;")

    def test_no_other_file_is_looked_at(self):
        with socket.create_server(("127.0.0.1", 0)) as server:
            self.env["DEBUGINFOD_URLS"] = f"http://127.0.0.1:{server.getsockname()[1]}"
            self.env["DEBUGINFOD_TIMEOUT"] = "1"
            for source, sql in ("good.pack", ""), ("good.pack", self.lure() + "UPDATE about SET seal = NULL"), ("good.pack", self.lure() + "DROP TABLE pack"), (self.store, self.lure()):
                crafted = self.craft(source, sql)
                for arguments in ["report", *EVERYTHING], ["report", "--view", "annotate"], ["pack", "-o", "again"]:
                    with self.subTest(source=source, sql=sql[-15:], arguments=arguments):
                        calls = self.calls(arguments[0], crafted, *arguments[1:])
                        self.assertIn(str(crafted), calls)
                        self.assertEqual(re.findall(r".*(?:bait|private|canary|\.build-id|/debug|kallsyms|/proc/\d|connect\().*", calls), [])
                        self.assertEqual(calls.count("execve("), self.calls("--version").count("execve("))

    def test_without_a_seal_a_file_must_have_been_seen_here(self):
        self.run_program("import", "--symfs", "", "--store", "plain")
        old = "UPDATE about SET seal = NULL;"
        self.assertEqual(self.report(self.craft("plain", old), "--view", "lines"), self.report("plain", "--view", "lines"))
        for claim in "", "UPDATE objects SET state = 1, stamp = 1 WHERE id;":  # that it was found there
            calls = self.calls("report", self.craft("plain", self.lure() + old + claim), *EVERYTHING)
            self.assertEqual(re.findall(r".*open.*bait.*", calls), [])

    def test_ones_own_store_works_wherever_it_is_and_anothers_where_one_says(self):
        expected = self.report("--view", "lines")
        self.assertIn(f"{self.ours.path}.c", [row["file"] for row in expected])
        copy = self.craft(self.store)
        self.assertEqual(self.report(copy, "--view", "lines"), expected)
        self.env["XDG_STATE_HOME"] = str(self.folder / "colleague")
        self.assertEqual({row["file"] for row in self.report(copy, "--view", "lines")}, {""})
        output, note = self.run_program("report", copy)
        self.assertIn("ours_walk", output)
        self.assertIn(f"give them again: --symfs {self.shared}/private/maps", note)
        for options in ["--symfs", self.ours.path.parent], []:  # it is remembered
            files = {row["file"] for row in self.report(copy, "--view", "lines", *options)}
            self.assertEqual(files, {"", f"{self.ours.path}.c"})
        self.assertEqual(self.report(copy, "--view", "lines", "--symfs", "/"), expected)
        self.assertEqual(self.report("perf.data", "--view", "lines"), expected)

    def test_beside_its_capture_any_store_keeps_its_options(self):
        for seal in "'another'", "NULL":
            path = self.craft(self.store, f"UPDATE about SET seal = {seal}, kallsyms = '{self.bait}/kallsyms'", "other")
            for options in [], ["--rebuild"]:
                output, note = self.run_program("report", "--store", "other", *options)
                self.assertEqual(("JS:*render" in output, note), (True, ""))
                with closing(sqlite3.connect(path)) as db:
                    self.assertEqual(db.execute("SELECT kallsyms FROM about").fetchall(), [(f"{self.bait}/kallsyms",)])

    def test_a_named_folder_cannot_be_left(self):
        (self.folder / "named").mkdir()
        crafted = self.craft(self.store, self.lure() + f"UPDATE objects SET path = '/../bait/ours', processes = replace(processes, '{self.folder}', '/..') WHERE id")
        self.assertEqual(re.findall(".*bait.*", self.calls("report", crafted, "--symfs", "named", *EVERYTHING)), [])

    def test_a_user_without_a_home_has_the_options_of_this_run(self):
        self.env.pop("HOME", None)
        del self.env["XDG_STATE_HOME"]
        rows = self.report("--store", "new", "--symfs", self.shared / "private" / "maps", "--view", "lines")
        self.assertIn(f"{self.ours.path}.c", [row["file"] for row in rows])

    def test_it_cannot_pass_for_a_store_beside_it(self):
        crafted = self.craft(self.store, self.lure() + "UPDATE about SET content = NULL", "crafted.spescope")
        before = self.store.read_bytes()
        self.run_program("report", crafted, "--symfs", self.bait, *EVERYTHING)
        self.assertEqual(self.store.read_bytes(), before)

    def test_a_journal_cannot_name_a_file_to_delete(self):
        crafted, victim = self.craft("good.pack"), self.bait / "kallsyms"
        pages, name = crafted.stat().st_size // 2048, str(victim).encode()
        header = (JOURNAL_MAGIC + pack(">5I", 0, 0, pages, 512, 2048)).ljust(1024, b"\0")
        (self.folder / "crafted-journal").write_bytes(header + pack(">I", 0x40000000 // 2048 + 1) + name + pack(">II", len(name), sum(name)) + JOURNAL_MAGIC)
        self.assertIn("not a journal that spescope wrote", self.refusal("report", crafted))
        self.assertTrue(victim.exists())
        (self.folder / "crafted-journal").unlink()
        os.mkfifo(self.folder / "crafted-journal")
        self.assertIn("not a regular file", self.refusal("report", crafted))

    def test_a_schema_that_computes_is_refused(self):
        loosely = "PRAGMA writable_schema = ON; UPDATE sqlite_schema SET type = 'TABLE' WHERE name = 'more'"
        for sql, reason in [
            ("PRAGMA journal_mode = WAL", "write-ahead log"),
            ("CREATE VIRTUAL TABLE more USING dbstat", "virtual table"),
            ("CREATE TABLE more(a, b AS (zeroblob(1e9)));" + loosely, "computed"),
            ("CREATE INDEX more ON snapshots(length(zeroblob(id)))", "index of expressions"),
            ("CREATE INDEX more ON snapshots(id) WHERE length(zeroblob(id))", "index of expressions"),
            ("ALTER TABLE pack_parts RENAME TO more; CREATE VIEW pack_parts AS SELECT * FROM more", "view"),
        ]:
            with self.subTest(sql):
                self.assertIn(reason, self.refusal("report", self.craft("good.pack", sql)))
                self.assertEqual(list(self.folder.glob("crafted-*")), [])

    def test_triggers_do_not_run(self):
        crafted = self.craft(self.store, "CREATE TABLE ran(x); CREATE TRIGGER t AFTER DELETE ON location_blocks BEGIN INSERT INTO ran VALUES(1); END")
        self.run_program("report", crafted, "--no-demangle")
        with closing(sqlite3.connect(crafted)) as db:
            self.assertEqual(db.execute("SELECT demangle, (SELECT count(*) FROM ran) FROM about").fetchall(), [(0, 0)])

    def test_damage_is_an_error(self):
        for sql, reason in [
            ("UPDATE pack_parts SET data = substr(data, 1, 20) WHERE kind = 0", "fails its checks"),
            ("UPDATE pack_parts SET data = NULL", "fails its checks"),
            ("DELETE FROM pack", "summary is damaged"),
            ("UPDATE pack SET format = 2", "newer version"),
            ("UPDATE maps SET object = 1 << 40 WHERE id = 1", "contradict"),
            ("DELETE FROM pack_parts WHERE kind = 2", "types are damaged"),
            ("DELETE FROM pack_parts WHERE kind = 3; UPDATE pack_parts SET kind = 3 WHERE kind = 2", "damaged"),
            ("DELETE FROM tasks WHERE id > 1", "fails its checks"),
        ]:
            with self.subTest(sql):
                self.assertIn(reason, self.run_program("report", self.craft("good.pack", sql), *EVERYTHING, status=1)[1])

    def test_a_small_file_cannot_ask_for_millions_of_locations(self):
        directory = pack("<HH", 8192, 3) + b"".join(pack("<4B2H2I2Q", part, 0, 0, 0, 8192, 0, 0, hash_bytes(b"") % 2**32, 0, 0) for part in range(3))
        block = pack("<I", hash_bytes(directory) % 2**32) + directory
        insert = f"INSERT INTO location_blocks(data) VALUES(x'{block.hex()}');"
        self.run_program("report", self.craft("good.pack", insert))
        self.assertIn("code locations fails its checks", self.refusal("report", self.craft("good.pack", f"BEGIN; {insert * 200} COMMIT")))

    def test_names_cannot_drive_the_terminal(self):
        escape = "char(27) || ']0;x' || char(7, 155)"
        names = {"about": "host capture format symfs", "tasks": "comm cgroup", "objects": "path note", "symbols": "name",
                 "origins": "event model", "facts": "item detail", "snapshots": "name"}
        crafted = self.craft("good.pack", "".join(f"UPDATE {table} SET {column} = {escape};" for table in names for column in names[table].split()))
        said = self.run_program("pack", "--list", crafted)
        self.assertIn(r"\x1b]0;x\x07", said[0])
        for view in "profile", "tasks", "annotate", "data", "findings", "health", "snapshots":
            said += self.run_program("report", crafted, "--view", view)
        said += self.run_program("report", self.craft("crafted", "DROP TABLE pack", "store"))
        self.assertEqual(re.findall("[\x07\x1b\x9b]", "".join(said)), [])
        self.assertEqual(len(set(pick(self.report(crafted, "--view", "tasks"), "comm"))), 1)
