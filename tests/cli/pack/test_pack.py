"""A pack gives the rows of its capture, and holds nothing else."""

import re
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

from cli.pack.machine import THEIRS, MachineCase
from support.case import PROGRAM, Case, pick
from support.crowd import CrowdCase
from support.manual import blocks, section
from support.perfdata import ns

OF_THE_WHOLE = "health", "snapshots"  # these views ignore the filter
OF_ALL_USERS = "sharing", "type-sharing", "function-sharing"  # and these look past it, at all who use a cache line


class Rows(CrowdCase):
    def test_every_view_has_the_same_rows_without_the_capture_or_the_program(self):
        """The filter cuts across threads, functions, allocation sites and the stretch around each hit."""
        terms = ["--filter", "tid!=101,300 total_lat>30 cpu!=3"]
        earlier = ["--time", f",{ns(3000)}"]
        packs = {self.trace: self.folder / "trace.pack", self.chains: self.folder / "chains.pack"}
        asked = [(capture, ["--format", "csv", *options, *terms]) for capture, options in self.questions() if options[1] not in OF_THE_WHOLE + OF_ALL_USERS]
        asked += [(self.trace, ["--format", "csv", "--view", view, *earlier]) for view in OF_ALL_USERS]
        expected = [self.run_program("report", capture, *options)[0] for capture, options in asked]
        self.run_program("pack", self.trace, *earlier, "-o", "earlier.pack")
        for capture, path in packs.items():
            self.run_program("pack", capture, *terms, "-o", path)
            capture.unlink()
        (self.shared / "program").unlink()
        shutil.rmtree(self.shared / "src")
        for (capture, options), rows in zip(asked, expected):
            with self.subTest(options):
                path = "earlier.pack" if "--time" in options else packs[capture]
                self.assert_same(self.run_program("report", path, *options)[0].split("\n"), rows.split("\n"))


class Pack(MachineCase):
    def rows(self, file, view, *options):
        return self.report(file, "--view", view, *(["--symbol", "ours_walk"] if view in ("annotate", "callers", "callees") else []), *options)

    def assert_lacks(self, name, word):
        data = (self.folder / name).read_bytes()
        self.assertEqual(re.findall(rb"[ -~]{0,30}%s[ -~]{0,30}" % word.encode(), data), [])
        with closing(sqlite3.connect(self.folder / name)) as db:
            self.assertEqual(db.execute("PRAGMA freelist_count").fetchone(), (0,))

    def change_store(self, sql):
        with closing(sqlite3.connect(self.store)) as db:
            db.executescript(sql)

    def test_one_process_keeps_the_names_that_it_had_beside_the_others(self):
        terms = "--pid", 100
        self.run_program("pack", *terms, "-o", "one")
        for view in "annotate", "lines", "data", "fields", "layout", "sharing", "findings", "allocations", "targets", "cachelines":
            with self.subTest(view):
                private = ["--filter", "mapping=none"] * (view in OF_ALL_USERS)
                self.assertTrue(self.rows("one", view, *private))
                self.assertEqual(self.rows("one", view, *terms, *private), self.rows("perf.data", view, *terms, *private))
        columns = "variable,data_type,cache_line,mapping"
        found = self.samples(columns, "one")
        self.assertEqual(found, self.samples(columns, "--pid", 100))
        self.assertIn("struct node#2", [row[1] for row in found])
        self.assertIn("/* private text */", " ".join(row["source_line"] for row in self.rows("one", "annotate")))

    def test_a_pack_says_when_it_lacks_users_of_a_cache_line(self):
        for terms, lacks in ("pid=100", True), ("tid=101", True), ("pid=100 mapping=none", False):
            self.assertEqual("keep the capture's verdict" in self.run_program("pack", "--filter", terms, "-o", "one")[1], lacks)
            self.assertEqual("keep the capture's verdict" in self.run_program("report", "one", "--view", "sharing")[0], lacks)

    def test_namesakes_keep_their_numbers_in_either_process(self):
        variables = set()
        for pid in 100, THEIRS.pid:
            self.run_program("pack", "--pid", pid, "-o", "one")
            self.assertEqual(self.samples("object", "one"), self.samples("object", "--pid", pid))
            variables |= {row[0] for row in self.samples("variable", "one")}
        self.assertLessEqual({"counts", "counts#2"}, variables)

    def test_nothing_of_the_rest_of_the_machine_is_in_the_bytes(self):
        self.change_store("INSERT INTO snapshots VALUES(1, 'saved canary', 'comm=canary-thread');"
                          "INSERT INTO facts SELECT max(id) + 1, 'future_item', 1, 1, 'about canary', 'ask canary' FROM facts;"
                          "CREATE TABLE notes(text); INSERT INTO notes VALUES('a canary of the user')")
        self.run_program("pack", "-o", "all")
        for word in "canary-thread", "canary.slice", "canary_walk", "canary_key", "their_jit_canary", "canary snapshot", "saved canary":
            self.assertIn(word.encode(), (self.folder / "all").read_bytes())
        for source in "perf.data", "all":
            self.run_program("pack", source, "--filter", "comm!=canary-thread", "-o", "one")
            self.assert_lacks("one", "canary")
            self.assert_lacks("one", str(THEIRS.pid))
            with closing(sqlite3.connect(self.folder / "one")) as db:
                self.assertEqual([line for line in db.iterdump() if str(THEIRS.pid) in line], [])

    def test_a_function_comes_without_the_rest_of_its_process(self):
        self.run_program("pack", "--symbol", "ours_miss", "-o", "one")
        for word in "ours_walk", "ours_key", "ours_peek", "private text", "queue", "render", "thread-100", r"\[heap\]":
            self.assert_lacks("one", word)

    def test_redacting_leaves_out_code_text_host_and_folders(self):
        self.change_store("INSERT INTO snapshots VALUES(1, 'private name', 'path~private')")
        self.run_program("pack", "-o", "all")
        start = self.ours["ours_walk"]
        code = self.ours.path.read_bytes()[start:start + 8]
        self.assertIn(code, (self.folder / "all").read_bytes())
        for source in "perf.data", "all":
            listing = self.run_program("pack", source, "--redact", "-o", "public")[0]
            for word in "private", self.shared.name, "perf.data", "password":
                self.assert_lacks("public", word)
            self.assertNotIn(code, (self.folder / "public").read_bytes())
            self.assertIn("Host name: none\n", listing)
            self.assertIn("Source text: none\n", listing)
        self.assertIn("JS:*render /redacted/view.js:12", [row["symbol"] for row in self.report("public")])
        self.assertIn("/redacted/ours.c", [row["file"] for row in self.rows("public", "lines")])
        self.assertIn("false", [row["verdict"] for row in self.rows("public", "sharing")])
        for view in "sharing", "fields", "layout":
            self.assertEqual(*([{**row, "mapping": ""} for row in self.rows(file, view)] for file in ("public", "perf.data")))
        self.assertIn("--redact", self.run_program("report", "public", "--view", "annotate")[0])

    def test_a_pack_says_what_it_holds(self):
        listing = self.run_program("pack", "--pid", 100, "-o", "one")[0]
        self.assertEqual(self.run_program("pack", "--list", "one")[0], listing)
        for part in ("with 368 of the 736 samples of perf.data", "Host name:\n  private-host\n", " 100 thread-101\n", "  /private.slice\n",
                     f"Source text:\n  {self.ours.path}.c: 3 lines\n", "  /run/private folder/queue\n", "struct node"):
            self.assertIn(part, listing)
        size = sum(function.size for function in self.ours.functions if function.name.startswith("ours_"))
        self.assertIn(f"  {self.ours.path}: {size} bytes of code, 3 functions\n", listing)
        self.assertIn("not a pack", self.refusal("pack", "--list", self.store))

    def test_a_pack_is_a_store(self):
        self.run_program("pack", "-o", "all")
        self.run_program("pack", "all", "--pid", 100, "-o", "again")
        (self.folder / "again").chmod(0o400)
        before = (self.folder / "again").read_bytes(), (self.folder / "all").read_bytes()
        for view in "annotate", "fields", "allocations", "stacks":
            self.assertEqual(self.rows("again", view, "--pid", 100), self.rows("perf.data", view, "--pid", 100))
        self.assertEqual(self.rows("all", "health"), self.rows("perf.data", "health"))
        query = "select file, line, data_field, count(*) from samples where pid = 100 group by 1, 2, 3"
        self.assertEqual(self.run_program("sql", "again", query), self.run_program("sql", "perf.data", query))
        self.assertEqual(*(self.run_program("diff", "all", after, "--pid", 100, "--view", "lines", "--format", "csv")[0] for after in ("again", "perf.data")))
        self.assertIn("reads no binaries", self.run_program("report", "all", "--symfs", self.shared)[1])
        self.assertEqual(((self.folder / "again").read_bytes(), (self.folder / "all").read_bytes()), before)

    def test_nothing_but_a_pack_is_replaced(self):
        self.run_program("pack", "-o", "all")
        self.assertEqual((self.folder / "all").stat().st_mode & 0o777, 0o600)
        (self.folder / "link").symlink_to("all")
        (self.folder / "notes").write_text("mine")
        shutil.copy(self.folder / "all", self.folder / "next.importing")
        before = {path: path.read_bytes() for path in self.folder.iterdir() if path.is_file()}
        for source, out in ("perf.data", "perf.data"), ("perf.data", self.store), ("all", "all"), ("all", "link"), ("next.importing", "next"):
            self.assertIn("what is being read", self.refusal("pack", source, "-o", out))
        for out in "notes", "tmp", self.store:
            self.assertIn("not a pack", self.refusal("pack", "all", "-o", out))
        self.assertIn("No sample matches", self.refusal("pack", "--pid", 5, "-o", "all"))
        self.assertIn("is a pack", self.refusal("import", "--store", "all"))
        self.assertIn("need the capture", self.refusal("import", "all", "--rebuild"))
        self.refusal("pack", "-o", "-", status=2)
        self.assertEqual({path: path.read_bytes() for path in self.folder.iterdir() if path.is_file()}, before)

    def test_every_table_and_text_of_a_store_has_a_rule(self):
        """A new one needs one in store/pack/packed_catalog.c or packed_about.c, and then a place here."""
        with closing(sqlite3.connect(self.store)) as db:
            found = dict(db.execute("SELECT s.name, coalesce((SELECT group_concat(name, ' ') FROM pragma_table_info(s.name) WHERE type = 'TEXT'), '')"
                                    " FROM sqlite_schema s WHERE type = 'table'"))
        for built_member_by_member in "about", "objects", "facts":
            del found[built_member_by_member]
        self.assertEqual(found, {
            "origins": "event pmu model", "tasks": "comm cgroup", "symbols": "name linkage_name", "snapshots": "name filter",
            **dict.fromkeys("blocks block_data block_index kinds maps frames spaces memory_ranges gaps alloc_sites hits location_blocks".split(), "")})


class WalkThrough(Case):
    def test_the_walk_through(self):
        shutil.copy(Path(PROGRAM).parent / "demo" / "synthetic-demo.data", self.capture)
        self.env["PATH"] = f"{Path(PROGRAM).parent}:{self.env['PATH']}"
        expected = self.report("--pid", 4120, "--view", "findings")
        said = []
        for block in blocks(section("sharing-results.md", "Hand over one process"), "sh"):
            said.append(subprocess.run(["sh", "-ec", block], cwd=self.folder, env=self.env, capture_output=True, text=True, check=True).stdout)
            for path in self.capture, self.store:
                path.unlink(missing_ok=True)
        self.assertRegex(said[0], r"Source text:\n  .*faults\.c: \d+ lines")
        self.assertNotIn("verify", said[0])
        self.assertIn("planted: dram", said[1])
        self.assertGreater(len(expected), 3)
        self.assertEqual(self.report("faults.pack", "--pid", 4120, "--view", "findings"), expected)
        self.assertEqual(pick(self.report("public.pack", "--view", "sharing"), "verdict"), [("false",)])
