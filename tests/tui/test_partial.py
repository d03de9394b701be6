"""The explorer while an import runs. A debuginfod server on loopback that never answers holds the import up."""

import re
import socket

from support.binaries import Binary
from support.case import PROGRAM, Case, parse_csv
from support.perfdata import Task, Writer
from support.spe import Record
from support.terminal import Terminal, wait_until

BASE, LATE, CHUNKS, CHUNK_RECORDS = 0xAAAA00000000, 0xBBBB00000000, 40, 16_384


class Partial(Case):
    def setUp(self):
        super().setUp()
        binary = Binary.of_functions(self.folder / "early.so", ["warming_up", "winding_down"])
        with Writer(self.capture) as out:
            out.name(Task(1, 1), "app")
            out.map(1, BASE, 1 << 20, binary.path)
            out.map(1, LATE, 1 << 20, "/opt/late.so", build_id=bytes(range(20)))
            for chunk in range(CHUNKS):
                record = bytes(Record(BASE + binary["warming_up" if chunk < CHUNKS // 2 else "winding_down"], 5, 1))
                out.trace(chunk % 4, [record.ljust(64, b"\0") * CHUNK_RECORDS])
            out.trace(0, [Record(LATE, 6, 1)])
        self.server = socket.create_server(("127.0.0.1", 0))
        self.addCleanup(self.server.close)
        self.env.update(DEBUGINFOD_URLS=f"http://127.0.0.1:{self.server.getsockname()[1]}", no_proxy="127.0.0.1",
                        DEBUGINFOD_CACHE_PATH=str(self.folder / "downloads"), DEBUGINFOD_TIMEOUT="1000")
        self.terminal = Terminal(self.folder, self.env, [PROGRAM, str(self.capture)])
        self.addCleanup(self.terminal.close)
        self.terminal.expect(r"(?s)warming_up.*ESTIMATE from about 12% of the samples")

    def test_both_halves_of_the_capture_are_in_the_estimate(self):
        for function in "warming_up", "winding_down":
            line = next(line for line in self.terminal.screen().splitlines() if function in line and "early.so" in line)
            self.assertAlmostEqual(float(re.findall(r"\d+\.\d+", line)[0]), 50, delta=2)

    def test_keys_are_answered_and_an_export_waits_for_the_whole(self):
        self.assertNotIn("late.so", self.terminal.screen())
        self.terminal.press("4")
        self.terminal.expect(r"(?s)app .*ESTIMATE")
        self.terminal.press("1", "F7", "C-u")
        self.terminal.type(f"{self.folder}/out.csv\r")
        self.terminal.expect("That key waits")
        self.server.close()
        self.terminal.expect("3 rows")
        self.assertNotIn("ESTIMATE", self.terminal.screen())
        rows = parse_csv((self.folder / "out.csv").read_text())
        self.assertEqual(sorted(int(row["samples"]) for row in rows), [1] + [CHUNKS // 2 * CHUNK_RECORDS] * 2)
        self.assertEqual(rows, self.report("--rebuild"))

    def test_quitting_leaves_no_store(self):
        self.terminal.press("q")
        self.terminal.expect("ESTIMATE", present=False)
        self.assertTrue(wait_until(lambda: not list(self.folder.glob("*.spescope*"))))
