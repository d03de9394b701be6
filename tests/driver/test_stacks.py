"""`record -g` with Linux's SPE driver, whose ring the stacks share."""

from driver.case import DriverCase, serials
from driver.machine import BUILD


class Stacks(DriverCase):
    def check(self, options):
        self.machine()
        self.shell(f"spescope record -g -F 200 {options} -- spin 2")
        self.fetch_capture()
        rows = self.report("--view", "samples", "--columns", "event,cpu,tid,vaddr,target,symbol,stack,stack_estimated", "--symfs", BUILD / "programs")
        rows = [row for row in rows if row["event"].startswith("arm_spe")]
        spinning = [row for row in rows if row["symbol"] == "hot_loop"]
        right = [row for row in spinning if row["stack"].endswith("outer;inner;hot_loop") and row["stack_estimated"] == "1"]
        self.assertGreater(len(right), max(20, 0.8 * len(spinning)), spinning[:3])
        return rows

    def test_streaming_loses_no_record(self):
        rows = self.check("")
        for cpu, count in enumerate(self.counts("written")):
            self.assert_same(sorted(serials(rows)[cpu]), list(range(count)))
        self.check_threads(rows)

    def test_a_snapshot(self):
        self.check("-S")
