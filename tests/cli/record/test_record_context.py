"""What a recording carries and keeps besides its samples."""

import os
import re
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

from support.case import PROGRAM, Case
from support.terminal import wait_until

SPIN = Path(PROGRAM).with_name("spin")


class RecordContext(Case):
    def setUp(self):
        super().setUp()
        self.cache = self.folder / "debug"
        self.env["PERF_BUILDID_DIR"] = str(self.cache)
        self.need_perf_events()

    def perf(self, *arguments):
        return subprocess.check_output(["perf", "--buildid-dir", self.cache, *arguments, "-f", "-i", self.capture], text=True, env=self.env)

    def spawn(self, *command):
        process = subprocess.Popen(list(map(str, command)), cwd=self.folder, env=self.env, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)
        return process

    def stored(self, query):
        with closing(sqlite3.connect(self.store)) as store:
            return store.execute(query).fetchall()

    def test_the_time_of_day_and_the_nodes_survive_kill_9(self):
        before = time.time_ns()
        recorder = self.spawn(PROGRAM, "record", "-e", "cpu-clock:u", SPIN, 600)
        self.assertTrue(wait_until(lambda: self.capture.exists() and self.capture.stat().st_size > 20_000))
        recorder.kill()
        recorder.wait()
        after = time.time_ns()
        times = [int(time) for time, in self.samples("time_ns")]
        ((offset,),) = self.stored("SELECT wall_clock FROM about")
        self.assertTrue(before < times[0] + offset < times[-1] + offset < after)
        for cpu, node in self.stored("SELECT cpu, node FROM origins WHERE cpu IS NOT NULL"):
            self.assertEqual([f"node{node}"] * (node is not None), [link.name for link in Path(f"/sys/devices/system/cpu/cpu{cpu}").glob("node*")])

    def test_perf_reads_the_clock_and_the_nodes(self):
        before = time.time()
        self.run_program("record", "-e", "cpu-clock:u", SPIN, 0.05)
        header = self.perf("report", "--header-only", "-I")
        self.assertTrue(before < float(re.search(r"= ([\d.]+) \(TOD\)", header)[1]) < time.time())
        for node in Path("/sys/devices/system/node").glob("node[0-9]*"):
            self.assertIn(f"{node.name} cpu list : {(node / 'cpulist').read_text()}", header)
            blocks = re.search(rf"^# +{node.name[4:]} \[.*\]: (.*)", header, re.M)
            ranges = [[int(n) for n in part.split("-")] for part in blocks[1].split(",") if part] if blocks else []
            self.assertEqual({n for part in ranges for n in range(part[0], part[-1] + 1)}, {int(link.name[6:]) for link in node.glob("memory[0-9]*")})

    def test_data_maps_come_with_data_addresses(self):
        shared = self.folder / "pool"
        shared.write_bytes(bytes(8192))
        task = self.spawn(sys.executable, "-uc", """if True:
            import mmap, os, time
            early = mmap.mmap(os.open("pool", os.O_RDWR), 4096)
            print()
            while not os.path.exists("perf.data"):
                time.sleep(0.01)
            late = mmap.mmap(os.open("pool", os.O_RDONLY), 4096, prot=mmap.PROT_READ, offset=4096)""")
        task.stdout.readline()
        self.run_program("record", "-e", "page-faults:u", "-p", task.pid)
        maps = self.perf("script", "--show-mmap-events")
        inode = shared.stat().st_ino
        (early, late) = re.findall(rf"@ (\w+) (\w+:\w+) (\d+) \d+\]: (....) {re.escape(str(shared))}", maps)
        self.assertEqual((early, late), (("0", late[1], str(inode), "rw-s"), ("0x1000", early[1], str(inode), "r--s")))
        self.assertRegex(maps, r"rw-p \[stack\]")
        self.run_program("record", "-e", "cpu-clock:u", SPIN, 0)
        self.assertNotIn("rw-p", self.perf("script", "--show-mmap-events"))

    def test_a_program_is_named_after_it_has_been_overwritten(self):
        program = Path(shutil.copy(SPIN, self.folder / "program"))
        self.run_program("record", "-e", "cpu-clock:u", program, 0.2)
        program.write_bytes(b"something else")
        self.assertEqual(self.report()[0]["symbol"], "hot_loop")
        self.assertIn("hot_loop", self.perf("script"))
        build_id = re.search(rf"(\w+) {re.escape(str(program))}", self.perf("buildid-list"))[1]
        kept = self.cache / ".build-id" / build_id[:2] / build_id[2:] / "elf"
        self.assertEqual((kept.resolve(), kept.read_bytes()), (Path(f"{self.cache}{program}/{build_id}/elf"), SPIN.read_bytes()))

    def test_a_command_has_none_of_the_recorders_maps(self):
        """With them, perf could not unwind through a library that both have."""
        self.run_program("record", "-e", "cpu-clock:u", SPIN, 0.1)
        maps = self.perf("script", "--show-mmap-events")
        self.assertIn(Path(SPIN).name, maps)
        self.assertNotIn("libsqlite3", maps)

    def test_a_deleted_program_is_reached_through_its_process(self):
        program = Path(shutil.copy(SPIN, self.folder / "program"))
        task = self.spawn(program, 600)
        program.unlink()
        if not any(map(os.path.exists, Path(f"/proc/{task.pid}/map_files").iterdir())):
            self.skipTest("that takes privileges")
        self.run_program("record", "-e", "cpu-clock:u", "--duration", "0.3", "-p", task.pid)
        self.assertEqual(self.report()[0]["symbol"], "hot_loop")

    def test_a_cache_that_cannot_be_written_costs_only_a_warning(self):
        self.cache.write_text("in the way")
        self.assertRegex(self.run_program("record", "-e", "cpu-clock:u", SPIN, 0.1)[1], "files could not be kept.*Not a directory")
        self.assertEqual(self.report()[0]["symbol"], "hot_loop")
        self.env["PERF_BUILDID_DIR"] = "/dev/null"
        self.assertNotIn("kept", self.run_program("record", "-e", "cpu-clock:u", SPIN, 0.1)[1])

    def test_a_jit_map_is_kept_as_it_grows_and_when_it_is_rewritten(self):
        task = self.spawn(sys.executable, "-uc", """if True:
            import mmap
            code = mmap.mmap(-1, 4096, mmap.MAP_PRIVATE, mmap.PROT_READ | mmap.PROT_EXEC)
            print()
            while True:
                pass""")
        task.stdout.readline()
        own = Path(f"/tmp/perf-{task.pid}.map")
        self.addCleanup(own.unlink)
        self.spawn(PROGRAM, "record", "-e", "cpu-clock:u", "-p", task.pid)
        for text in "1 1 first\n", "1 1 first\n2 1 second\n", "1 1 again\n2 1 second\n3 1 third\n", "9 1 short\n":
            own.write_text(text)
            self.assertTrue(wait_until(lambda: [kept.read_text() for kept in self.cache.glob(f"?jit?/*/{own.name}")] == [text]), text)
