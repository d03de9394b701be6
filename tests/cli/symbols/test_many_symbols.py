"""Names that are too many for memory: they go through a temporary file, and come out the same."""

import sqlite3
from contextlib import closing

from bench.make_symbols import INSTRUCTIONS, names_of, write_capture
from support.case import Case, affordable, pick

MEGABYTE = 1 << 20
SPILLING = 100_000  # their names take more than the 8 MiB that stay in memory


class ManySymbols(Case):
    def names(self, *arguments):
        return [row["symbol"] for row in self.report("--group-by", "symbol", "--columns", "symbol", "--sort", "symbol", *arguments)]

    def test_an_elf_file_with_more_names_than_the_memory_used(self):
        count = affordable(300_000)
        write_capture(self.capture, "elf", count, count, count)
        peaks = [self.peak_memory("import", "--symfs", ".", "--jobs", "2"), self.peak_memory("report", "--filter", "symbol~_777")]
        self.assert_same(self.names(), sorted(names_of(number)[1] for number in range(count)))
        self.assertEqual(pick(self.report("--filter", f"symbol={names_of(800)[1]}"), "dso", "samples"), [("libsymbols.so", "1")])
        if count == 300_000 and not self.is_sanitized():
            self.assertLess(max(peaks), 60 * MEGABYTE)

    def test_annotating_with_the_functions_in_a_temporary_file(self):
        count = affordable(140_000)  # more than 4 MiB of them
        write_capture(self.capture, "elf", count, 100, 100)
        name = self.names("--symfs", ".")[0]
        arguments = ("--view", "annotate", "--filter", f'symbol="{name}"')
        rows = self.report(*arguments)
        self.assertEqual(len(rows), INSTRUCTIONS)
        self.env["TMPDIR"] = str(self.folder / "missing")
        self.assertEqual(self.report(*arguments), rows)

    def test_lists_in_text(self):
        count = affordable(SPILLING)
        expected = sorted(names_of(number)[1] for number in range(count))
        for source, option in (("perf-map", ("--symfs", ".")), ("kallsyms", ("--kallsyms", "kallsyms"))):
            write_capture(self.capture, source, count, count, count)
            self.assert_same(self.names("--rebuild", *option), expected)

    def test_another_order_and_no_room_for_a_temporary_file(self):
        count = affordable(SPILLING)
        write_capture(self.capture, "elf", count, count, count)
        self.assert_same(self.names("--symfs", ".", "--no-demangle"), sorted(names_of(number)[0] for number in range(count)))
        self.env["TMPDIR"] = str(self.folder / "missing")
        self.run_program("import", "--rebuild", "--demangle")
        with closing(sqlite3.connect(self.store)) as store:
            saved = [name for name, in store.execute("SELECT name FROM symbols WHERE id ORDER BY id")]
        self.assert_same(saved, sorted(names_of(number)[1] for number in range(count)))
