"""The results that a store keeps: that they are used, that they are never stale, and that they do no harm."""

import os
import resource
import shutil
import sqlite3
import subprocess
import threading
import unittest
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from support import spe
from support.binaries import cross
from support.case import EMULATED, PROGRAM, Case, parse_csv, pick
from support.scene import BASE, DRAM, ONE, OTHER, PEER_CORE, TWO, Scene, compile_program
from support.spe import Record
from support.terminal import Terminal

VIEWS = "findings", "sharing", "type-sharing", "function-sharing", "data", "types", "fields", "health"
HEAP, KERNEL_DATA = 0xAAAB_0000_0000, 0xFFFF_8000_1000_8000
MISS = spe.L1_HIT | spe.L1D_MISS


class KeptCase(Case):
    def setUp(self):
        super().setUp()
        self.env["XDG_STATE_HOME"] = str(self.folder / "state")
        self.env["PERF_BUILDID_DIR"] = str(self.folder / "ids")

    def record(self, *options, prepare=lambda: None):
        """False sharing of a global and of the heap, among enough other samples for results to be kept."""
        self.program = program = compile_program(self.folder / "app", *options)
        self.build_id, stats = program.build_id.hex(), BASE + program["stats"]
        reader, counter = (function.start for function in program.functions)
        with Scene(self.capture, program) as scene:
            scene.build_ids[str(program.path)] = program.build_id
            prepare()
            for address, count in [(stats, 200), *((HEAP + 64 * n, 3 + n % 7) for n in range(30))]:
                for task, offset in [(ONE, 0), (TWO, 8)] * count:
                    scene.add(1, task, reader, vaddr=address + offset, source=PEER_CORE, events=MISS, total=300 + address % 97)
                    scene.add(1, task, counter, vaddr=address + offset, op="store")
            scene.add(150, OTHER, reader, vaddr=HEAP, source=DRAM, events=MISS, total=900)
            scene.add(1, OTHER, reader, vaddr=KERNEL_DATA)
            scene.trace(2, [bytes(Record(BASE + counter, scene.ticks, OTHER.tid, op="other", total=1))] * 66_000)
        self.run_program("import")

    def sql(self, statement, *values, store=None):
        with closing(sqlite3.connect(store or self.store)) as db, db:
            return db.execute(statement, values).fetchall()

    def kept(self, store=None):
        exists = self.sql("SELECT 1 FROM sqlite_master WHERE name = 'kept_results'", store=store)
        return self.sql("SELECT name, value FROM kept_results", store=store) if exists else []

    def ask(self, view, *arguments, **options):
        return self.run_program("report", "--view", view, "--format", "csv", "--limit", 0, *arguments, **options)

    def copy_store(self, *statements):
        copy = shutil.copy(self.store, self.folder / "copy.spescope")
        for statement in statements:
            self.sql(statement, store=copy)
        return copy

    def without_samples(self):
        """Options for a copy of the store, which can answer only from what it keeps."""
        return "--store", self.copy_store("UPDATE block_data SET data = x'00'")

    def answer(self, view, *arguments):
        """Checks that it is what a store without results gives, and that it is then kept."""
        fresh = self.ask(view, "--store", self.copy_store("DROP TABLE IF EXISTS kept_results"), *arguments)
        self.assertEqual(self.ask(view, *arguments), fresh)
        self.assertEqual(self.ask(view, *self.without_samples(), *arguments), fresh)
        return fresh[0]


class Reuse(KeptCase):
    def test_each_view_needs_no_sample_the_second_time(self):
        self.record()
        self.ask("types")
        for view in VIEWS:
            with self.subTest(view):
                self.assertGreater(self.answer(view).count("\n"), 1)
        self.assertIn("fails its checks", self.refusal("report", "--view", "pages", *self.without_samples()))

    def test_any_order_limit_and_format_is_as_in_a_pack_which_keeps_nothing(self):
        self.record()
        self.ask("sharing"), self.ask("findings"), self.ask("data")
        self.run_program("pack", "-o", "whole.pack")
        before, kept = (self.folder / "whole.pack").read_bytes(), self.without_samples()
        for view, *options in (("sharing",), ("sharing", "--sort", "object"), ("sharing", "--sort", "mean_lat", "--limit", 4),
                               ("sharing", "--columns", "symbol,cache_line,mapping", "--format", "json"),
                               ("findings", "--sort", "kind"), ("data", "--sort", "object"), ("data", "--sort", "loads", "--limit", 2)):
            with self.subTest(options):
                self.assertEqual(self.ask(view, *kept, *options)[0], self.ask(view, "whole.pack", *options)[0])
        self.assertEqual((self.folder / "whole.pack").read_bytes(), before)

    def test_a_pack_has_no_results_of_the_samples_that_it_leaves_out(self):
        self.record()
        self.assertIn("stats.hits", self.answer("findings"))
        self.run_program("pack", "--filter", "pid=200", "-o", "part.pack")
        self.assertNotIn("sharing", self.ask("findings", "part.pack")[0])
        self.assertEqual(self.kept(self.folder / "part.pack"), [])

    def test_the_explorer_shows_and_follows_kept_rows(self):
        self.record()
        self.ask("sharing"), self.ask("types")
        for options, keys, expected in ((self.without_samples(), ["7"], r"stats\.hits, stats\.misses"),
                                        ((), ["7", "Enter"], r"stats\.misses +.*101")):
            terminal = Terminal(self.folder, self.env, [PROGRAM, "perf.data", *map(str, options)], (160, 40))
            with closing(terminal):
                terminal.expect("perf.data")
                for key in keys:
                    terminal.press(key)
                    terminal.expect(r"stats\.hits")
                terminal.expect(expected)


class Staleness(KeptCase):
    def test_filters_and_saved_snapshots(self):
        self.record()
        self.sql("INSERT INTO snapshots VALUES(0, NULL, 'tid=100'), (1, NULL, 'pid=200')")
        filters = "", "tid=100", "tid!=100", "snapshot=1,2", "time_ns<0.000001", "symbol=counter"
        answers = [self.answer("data", "--filter", terms) for terms in filters]
        self.sql("UPDATE snapshots SET filter = 'tid=101 op=load' WHERE id = 0")
        answers += [self.answer("data", "--filter", terms) for terms in ("snapshot=1", "snapshot=1,2")]
        self.assertEqual(len(set(answers)), len(answers))

    def test_a_binary_that_goes_comes_back_and_is_replaced(self):
        self.record()
        named, away = self.answer("sharing"), self.folder / "away"
        self.assertIn("stats.hits", named)
        away.mkdir()
        shutil.move(self.program.path, away)
        self.assertNotEqual(self.answer("sharing"), named)
        self.assertEqual(self.answer("sharing", "--symfs", away), named)
        shutil.copy(compile_program(self.folder / "next", "-g", "-O0").path, away)
        self.assertNotEqual(self.answer("sharing"), named)

    def strip(self):
        cross("objcopy", "--only-keep-debug", self.program.path, self.folder / "hidden.debug")
        cross("strip", "-g", self.program.path)

    def cache_entry(self):
        entry = self.folder / "ids/.build-id" / self.build_id[:2] / self.build_id[2:]
        entry.mkdir(parents=True)
        return entry

    def test_a_debug_file_that_appears_and_vanishes(self):
        self.record(prepare=self.strip)
        self.assertNotIn("program.c", self.answer("findings"))
        entry = self.cache_entry()
        shutil.copy(self.folder / "hidden.debug", entry / "debug")
        self.assertIn("program.c", self.answer("findings"))
        (entry / "debug").unlink()
        self.assertNotIn("src/program.c", self.answer("findings"))

    def test_types_that_were_found_while_a_debug_file_was_there(self):
        self.record(prepare=self.strip)
        self.assertEqual(self.answer("types").count("\n"), 1)
        debug = shutil.copy(self.folder / "hidden.debug", self.cache_entry() / "debug")
        self.samples("data_type", "--limit", 1)
        shutil.rmtree(Path(debug).parent)
        self.assertIn("struct", self.answer("types"))

    def test_split_dwarf_that_vanishes_and_returns(self):
        self.record("-g", "-gsplit-dwarf")
        unit, = (self.folder / "app").glob("*.dwo")
        self.assertIn("stats.hits", self.answer("data"))
        unit.rename(self.folder / "unit")
        self.assertNotIn("stats.hits", self.answer("data"))
        (self.folder / "unit").rename(unit)
        self.assertIn("stats.hits", self.answer("data"))

    def test_a_server_that_gains_the_debug_file(self):
        files = {}

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                content = files.get(self.path, b"")
                self.send_response(200 if content else 404)
                self.send_header("Content-Length", str(len(content)))
                self.end_headers()
                self.wfile.write(content)

            def log_message(self, *_):
                pass

        server = HTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        self.env.update(DEBUGINFOD_URLS=f"http://127.0.0.1:{server.server_port}", no_proxy="127.0.0.1",
                        DEBUGINFOD_CACHE_PATH=str(self.folder / "downloads"))
        self.record(prepare=self.strip)
        self.assertNotIn("stats.hits", self.answer("data"))
        files[f"/buildid/{self.build_id}/debuginfo"] = (self.folder / "hidden.debug").read_bytes()
        shutil.rmtree(self.folder / "downloads")  # which remembers a refusal for some minutes
        self.assertIn("stats.hits", self.answer("data"))

    def test_a_list_of_the_kernels_symbols(self):
        self.record()
        for name in "first", "second":
            (self.folder / "kallsyms").write_text(f"{KERNEL_DATA - 0x8000:x} T _text\n{KERNEL_DATA:x} D {name}\n{KERNEL_DATA + 64:x} D end\n")
            self.assertIn(f"\n{name},", self.answer("data", "--kallsyms", "kallsyms"))

    def test_demangling(self):
        self.record("-g", "-Dreader=_ZN5cache4readEv")
        self.assertIn("cache::read", self.answer("function-sharing"))
        self.assertIn("_ZN5cache4readEv", self.answer("function-sharing", "--no-demangle"))

    def test_sources_and_settings_are_no_part_of_a_result(self):
        self.record()
        expected = self.answer("findings")
        (self.folder / "app/src/program.c").write_text("changed\n")
        self.assertEqual(self.answer("findings", "--source-dir", self.folder, "--jobs", 5), expected)

    def test_a_rebuilt_store(self):
        self.record()
        self.ask("data")
        whole = self.kept()
        self.run_program("import", "--rebuild")
        self.assertEqual(self.kept(), [])
        self.ask("data")
        self.assertNotEqual(self.kept()[0][0], whole[0][0])

    @unittest.skipIf(EMULATED, "the program is a script that starts the emulator")
    def test_another_build_of_the_program(self):
        self.record()
        self.ask("findings")
        notes = subprocess.check_output(["readelf", "-n", PROGRAM], text=True)
        build_id = bytes.fromhex(notes.split("Build ID: ")[1].split()[0])
        for own_id, status in (build_id, 0), (bytes(len(build_id)), 1):
            other = Path(shutil.copy(PROGRAM, self.folder / "other"))
            other.write_bytes(other.read_bytes().replace(build_id, own_id))
            done = subprocess.run([other, "report", "--view", "findings", *self.without_samples()], cwd=self.folder, env=self.env,
                                  capture_output=True)
            self.assertEqual(done.returncode, status, done.stderr)


class Mishaps(KeptCase):
    def test_damaged_and_exchanged_results_are_worked_out_again(self):
        self.record()
        expected = self.ask("sharing")
        self.ask("findings")
        for damage in ("UPDATE kept_results SET value = CAST(substr(value, 1, 40) AS BLOB)",
                       "UPDATE kept_results SET (signature, value) = (SELECT signature, value FROM kept_results ORDER BY id DESC)",
                       "UPDATE kept_results SET signature = NULL", "UPDATE kept_results SET signature = 'twenty letters long!', value = 7",
                       "UPDATE kept_results SET value = zeroblob(5000000)", "ALTER TABLE kept_results RENAME COLUMN value TO other"):
            with self.subTest(damage):
                self.assertEqual(self.ask("sharing", "--store", self.copy_store(damage)), expected)

    def test_the_results_of_another_user_are_not_believed_and_hide_their_filters(self):
        self.record()
        self.ask("data", "--filter", "tid=100,7654321")
        self.assertNotIn(b"7654321", self.store.read_bytes())
        self.env["XDG_STATE_HOME"] = str(self.folder / "stranger")
        self.assertIn("fails its checks", self.refusal("report", "--view", "data", "--filter", "tid=100,7654321", *self.without_samples()))

    def test_a_read_only_store_is_used_and_left_as_it_is(self):
        self.record()
        expected = self.ask("sharing")
        copy = self.without_samples()
        for store in self.store, copy[1]:
            os.chmod(store, 0o444)
        before = self.store.read_bytes()
        self.assertEqual(self.ask("sharing", *copy), expected)
        self.assertIn("stats.hits", self.ask("findings")[0])
        self.assertEqual(self.store.read_bytes(), before)

    def test_a_full_disk_leaves_the_store_whole(self):
        self.record()
        self.samples("data_type", "--limit", 1)
        expected, size = self.ask("sharing", "--store", self.copy_store()), self.store.stat().st_size
        for limit in 1000, size:
            self.assertEqual(self.ask("sharing", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))), expected)
            self.assertEqual((self.sql("PRAGMA integrity_check"), self.kept()), ([("ok",)], []))

    def test_another_reader_and_other_writers(self):
        self.record()
        self.samples("data_type", "--limit", 1)
        expected = {view: self.ask(view, "--store", self.copy_store())[0] for view in VIEWS[:4]}
        with closing(sqlite3.connect(self.store)) as reader:
            reader.execute("BEGIN").execute("SELECT count(*) FROM blocks").fetchall()
            self.assertEqual(self.ask("sharing")[0], expected["sharing"])
        self.assertEqual(self.kept(), [])
        runs = [(view, subprocess.Popen([PROGRAM, "report", "--view", view, "--format", "csv", "--limit", "0"], cwd=self.folder,
                                        env=self.env, stdout=subprocess.PIPE, text=True)) for view in 2 * VIEWS[:4]]
        for view, run in runs:
            self.assertEqual((parse_csv(run.communicate()[0]), run.returncode), (parse_csv(expected[view]), 0))
        self.assertEqual(self.sql("PRAGMA integrity_check"), [("ok",)])
        self.assertEqual(len(self.kept()), len(dict(self.kept())))

    def test_the_oldest_results_make_room(self):
        self.record()
        self.ask("data")
        for count, size in (100, 10), (5, 60_000):
            self.sql("DELETE FROM kept_results")
            for n in range(count):
                self.sql("INSERT INTO kept_results(name, value) VALUES(?, zeroblob(?))", n, size)
            self.assertEqual(pick(parse_csv(self.answer("data", "--filter", "tid=101")), "object")[0], ("stats.misses",))
            names = [name for name, _ in self.kept()]
            self.assertEqual(names[:-1], list(range(37, 100)) if count == 100 else [4])
