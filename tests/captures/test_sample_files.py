"""Ordinary samples that others recorded on real machines, against the counts that perf gives for them."""

import gzip
import os
from pathlib import Path

from support.case import Case, pick

FOLDER = Path(os.environ["CAPTURES"]) / "samples"
COUNTS = {
    "perf.data.weight_struct": 14, "perf.data.hybrid_topology": 7, "perf.data.i686-3.4": 703,
    "perf.data.lost_samples-4.4": 191, "perf.data.piped.header_features_aligned-6.12": 9,
    "sleep.compressed.data": 8, "sleep.compressed.pipe.data": 8,
    # Counted in what the zstd tool unpacks of their records.
    "sleep.compressed2.data": 7, "sleep.compressed2.pipe.data": 7,
}


class SampleFiles(Case):
    def read(self, name, *arguments):
        return self.report(FOLDER / name, "--store", "store", *arguments)

    def test_counts(self):
        for name, count in COUNTS.items():
            with self.subTest(name):
                rows = self.read(name, "--view", "samples")
                self.assertEqual(len(rows), count)
                self.capture.write_bytes(gzip.compress((FOLDER / name).read_bytes(), 1))
                self.assertEqual(self.report("--view", "samples"), rows)
                # In one, perf's closing message follows the last record.
                self.assertEqual({"damaged_file", "bad_records", "unknown_records"} & self.health().keys(),
                                 {"damaged_file"} if name == "sleep.compressed2.pipe.data" else set())

    def test_perf_mem(self):
        self.assertCountEqual(pick(self.read("perf.data.weight_struct", "--view", "memory"), "op", "source", "samples"),
                              [("load", "l1", "4"), ("load", "lfb", "5"), ("load", "l2", "1"), ("load", "l3", "4")])

    def test_events_and_their_pmus(self):
        self.assertEqual(len(self.read("perf.data.i686-3.4", "--group-by", "event")), 6)
        self.assertEqual(pick(self.read("perf.data.hybrid_topology", "--group-by", "event,pmu"), "event", "pmu"),
                         [("cpu_core/cycles:ppp/", "cpu_core")])
