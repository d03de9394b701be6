"""A user's own store opens whole without a key: in a job with no lasting home, and from version 0.1.0."""

import shutil
import sqlite3
import subprocess
from contextlib import closing

from cli.pack.machine import MachineCase, hash_bytes, mix


class OwnStores(MachineCase):
    def setUp(self):
        super().setUp()
        self.maps = self.shared / "private" / "maps"
        self.env["PERF_BUILDID_DIR"] = str(self.folder / "cache")
        self.env.pop("DEBUGINFOD_URLS", None)
        self.lines = self.lines_of("perf.data")
        self.assertIn(f"{self.ours.path}.c", self.lines[0])

    def lines_of(self, *arguments):
        """The rows, and what is said beside them."""
        return self.run_program("report", *arguments, "--view", "lines", "--format", "csv")

    def copy(self, source, name, sql=""):
        shutil.copy(self.folder / source, self.folder / name)
        with closing(sqlite3.connect(self.folder / name)) as db:
            db.executescript(sql)
        return name

    def test_a_new_home_each_time(self):
        self.run_program("import", "--store", "job", "--symfs", self.maps)
        self.env["XDG_STATE_HOME"] = str(self.folder / "next job")
        self.assertIn("up to date", self.run_program("import", "--store", self.copy("job", "artifact"))[0])
        self.assertEqual(self.lines_of("--store", "artifact"), self.lines)
        has_birth = int(subprocess.check_output(["stat", "-c", "%W", self.folder / "job"])) != 0
        self.assertEqual(self.lines_of("job") == self.lines, has_birth)
        self.assertIn("not known to be yours", self.lines_of(self.copy("job", "sent"))[1])

    def test_no_home(self):
        self.env.pop("HOME", None)
        del self.env["XDG_STATE_HOME"]
        self.run_program("import", "--store", "job", "--symfs", self.maps)
        for arguments in ["job"], [self.copy("job", "copy")], ["--store", "job"]:
            self.assertEqual(self.lines_of(*arguments), self.lines)

    def as_early(self, name, inode_error=0):
        """Stamps as 0.1.0 did: it looked under --symfs alone, and at no ctime."""
        symfs = self.ours.path.parent
        status = self.ours.path.stat()
        file = mix(0, status.st_ino + inode_error, status.st_mode, status.st_uid, status.st_size, *divmod(status.st_mtime_ns, 10**9), 0)
        stamp = mix(0, hash_bytes(bytes(symfs)), hash_bytes(bytes(self.folder / "cache")), 0, 0, 0, file | 1 << 63) | 1
        return self.copy(self.store, name, f"UPDATE about SET seal = NULL, symfs = '{symfs}'; UPDATE objects SET stamp = 1, searched = NULL;"
                                           f"UPDATE objects SET stamp = {stamp - (stamp >> 63 << 64)} WHERE path = '{self.ours.path}'")

    def test_an_early_store_is_known_by_a_file_that_it_saw(self):
        self.assertEqual(self.lines_of(self.as_early("early")), self.lines)
        output, note = self.lines_of(self.as_early("guessed", inode_error=1))
        self.assertNotIn("ours.c", output)
        self.assertIn(f"give them again: --symfs {self.ours.path.parent}", note)

    def test_failing_that_it_has_the_build_id_cache(self):
        name = self.ours.build_id.hex()
        entry = self.folder / "cache" / ".build-id" / name[:2] / name[2:]
        entry.mkdir(parents=True)
        shutil.copy(self.ours.path, entry / "elf")
        self.assertIn("ours.c", self.lines_of(self.as_early("early", inode_error=1))[0])
