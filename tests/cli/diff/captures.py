"""Pairs of synthetic captures, and reading their diffs."""

from struct import pack

from support.binaries import Binary
from support.case import Case, parse_csv, pick
from support.ordinary import Event, SampleWriter
from support.perfdata import Task, Writer
from support.spe import Record

BASE, TASK = 0xAAAA00000000, Task(1, 1)
FUNCTIONS = ["f", "g", "h"]


class FilteredWriter(Writer):
    """Its event's name does not show its filters."""

    config1 = config2 = 0

    def _events(self):
        (name, attr, ids), *rest = super()._events()
        return [(name, attr[:56] + pack("<QQ", self.config1, self.config2) + attr[72:], ids), *rest]


class DiffCase(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.library = Binary.of_functions(cls.shared / "lib.so", FUNCTIONS)

    def start(self, out):
        out.name(TASK, "work")
        out.map(1, BASE, 1 << 20, self.library.path, build_id=self.library.build_id)

    def write(self, name, counts, events=(Event("cpu-clock"),), period=1000, then=lambda out: None):
        """Ordinary samples: each event gets as many in each function as `counts` says."""
        with SampleWriter(self.folder / name, events) as out:
            self.start(out)
            out.name(TASK, name)  # so that two runs with the same counts are two captures
            for event in range(len(events)):
                for function, count in counts.items():
                    for at in range(count):
                        out.sample(TASK, at, BASE + self.library[function], event=event, period=period)
            then(out)

    def write_spe(self, name, loads, config1=0, config2=0, **options):
        """`loads` has each function's number of records, and their latency."""
        with FilteredWriter(self.folder / name, **options) as out:
            out.config1, out.config2 = config1, config2
            self.start(out)
            out.trace(0, [Record(BASE + self.library[function], 1 + at, 1, total=latency)
                          for function, (count, latency) in loads.items() for at in range(count)])

    def diff(self, columns, *arguments):
        output, self.notes = self.run_program("diff", "--format", "csv", *(arguments or ("a", "b")))
        return pick(parse_csv(output), *columns.split(","))

    def totals(self, columns, *arguments):
        return self.diff(columns, *(arguments or ("a", "b")), "--totals")

    def gate(self, status, *arguments, limit=10):
        """Returns what it says."""
        return self.run_program("diff", *(arguments or ("a", "b")), "--fail-above", limit, status=status)[1]
