"""A chunk of SPE trace that is large enough to be decoded by several threads."""

import sqlite3
from contextlib import closing

from support.case import Case, pick
from support.perfdata import Task, Writer
from support.spe import Record, packet

RECORDS, SIZE = 13_000, 1000


class LargeChunks(Case):
    def decode_units(self):
        with closing(sqlite3.connect(self.store)) as db:
            return db.execute("SELECT count(DISTINCT position >> 24) FROM blocks").fetchone()[0]

    def test_samples_keep_their_order_and_thinning_its_step(self):
        records = [bytes(Record(0x1000 + 4 * n, 9, 5)).ljust(SIZE, b"\0") for n in range(RECORDS)]
        self.capture.write_bytes(b"".join(records))
        for jobs, every in (1, 1), (4, 1), (4, 7):
            found = self.samples("pc", "--raw-spe", "--rebuild", "--jobs", jobs, "--every", every)
            self.assert_same([int(pc, 16) for pc, in found], [0x1000 + 4 * n for n in range(every - 1, RECORDS, every)])
            self.assertEqual(self.decode_units(), 4)

    def test_untimed_records_are_placed_by_their_neighbours(self):
        with Writer(self.capture, switches=True) as out:
            for tid in 1, 2:
                out.name(Task(tid, tid), "app")
            out.switch(0, Task(2, 2), Task(1, 1), 1)
            out.switch(0, Task(1, 1), Task(2, 2), 10 + RECORDS // 2)
            out.trace(0, [bytes(Record(0x1000, None if n % 1000 == 300 else 10 + n)).ljust(SIZE, b"\0") for n in range(RECORDS)])
        rows = self.report("--view", "tasks", "--jobs", 4)
        self.assertEqual(sorted(pick(rows, "tid", "samples")), [("1", str(RECORDS // 2)), ("2", str(RECORDS // 2))])
        self.assertEqual((self.health()["untimed"], self.decode_units()), (13, 4))

    def test_a_wrong_guess_leaves_nothing_in_the_store(self):
        """Read from its second byte, each record is another whole one, of another exception level. The padding
        puts such a byte where the first guess begins to read."""
        with Writer(self.capture) as out:
            out.trace(0, [bytes(13), (packet(0xB0, 0x1171) + packet(0x71, 0x22B0)) * 500_000])
        self.assertEqual(pick(self.report("--group-by", "pc", "--jobs", 4), "pc", "samples"), [("0x1171", "500000")])
        self.assertEqual(self.decode_units(), 3)
        with closing(sqlite3.connect(self.store)) as db:
            self.assertEqual(db.execute("SELECT count(*) FROM kinds").fetchone(), (2,))  # row 0, and the records' own
