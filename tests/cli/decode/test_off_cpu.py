"""Samples of time off the CPU, in perf's forms and the recorder's, and what the views make of them."""

from struct import pack

from support.case import Case, pick
from support.ordinary import CALLCHAIN, FIRST_ID, SOFTWARE, USER_MARK, Event, SampleWriter, data_src
from support.perfdata import Task

RAW = 1 << 10
MAIN, WORKER, OTHER = Task(10, 10), Task(10, 11), Task(20, 20)
MADE_UP_TIME = 2**64 - 2**32
BLOCKED, PREEMPTED, RUNNING = range(3)
OFF = ("--filter", "event=off-cpu")
SECOND = 10**9


def put(out, event, task, time, period, middle=b"", pc=0x1000):
    out.record(9, pack("<QQii4Q", FIRST_ID + event, pc, *task, time, 0, 1, period) + middle + pack("<QQ", 0, data_src("na")), 2)


def chain(*addresses):
    return pack(f"<{2 + len(addresses)}Q", 1 + len(addresses), USER_MARK, *addresses)


def perfs_raw(first, second, period, *addresses):
    data = pack("<iiQ", first, second, period) + chain(*addresses) + bytes(8 + 4)
    return pack("<I", len(data)) + data


class OffCpu(Case):
    def writer(self, event):
        out = SampleWriter(self.capture, [Event("cycles"), event])
        for task in MAIN, WORKER, OTHER:
            out.name(task, "app")
        out.map(10, 0x2000, 0x800, "/library")
        out.map(10, 0x2800, 0x1000, "/caller")
        return out

    def write_ours(self):
        """The worker runs from 100 to 101, sleeps until 104.5, runs until 105, waits until 106 and runs until 107."""
        with self.writer(Event("off-cpu", SOFTWARE, 3, fields=CALLCHAIN | RAW)) as out:
            out.record(68, b"SPESCOPE" + pack("<QQ", 1, 1))
            put(out, 0, WORKER, 100 * SECOND, 7)
            for end, off, ran, state in (104.5, 3.5, 1, BLOCKED), (106, 1, 0.5, PREEMPTED), (107, 0, 1, RUNNING):
                put(out, 1, WORKER, int(end * SECOND), int(off * SECOND),
                    chain(0x2000, 0x3000) + pack("<IIQ", 12, state, int(ran * SECOND)), 0x2000)

    def test_perfs_sums_have_no_time_and_no_cpu(self):
        with self.writer(Event("offcpu-time", SOFTWARE, 10, fields=CALLCHAIN)) as out:
            put(out, 0, MAIN, SECOND, 1)
            put(out, 0, MAIN, 2 * SECOND, 1)
            put(out, 1, WORKER, MADE_UP_TIME, 5000, chain(0x2000, 0x3000), 0x2000)
        for name in "off-cpu", "offcpu-time":
            self.assertEqual(self.samples("time_ns,cpu,tid,pc,weight,state", "--filter", f"event={name}"),
                             [("", "", "11", "0x2000", "5000", "blocked")])
        self.assertIn("1.0 s, 2 samples", self.run_program("report")[0])
        self.assertEqual(self.health()["off_cpu_sums"], 1)

    def test_perfs_direct_samples_name_their_thread_in_either_order(self):
        with self.writer(Event("offcpu-time", SOFTWARE, 10, fields=RAW)) as out:
            put(out, 1, OTHER, 3 * SECOND, 1, perfs_raw(10, 11, SECOND, 0x2000, 0x3000))
            put(out, 1, OTHER, 6 * SECOND, 1, perfs_raw(11, 10, 2 * SECOND, 0x2008))
            put(out, 1, OTHER, 7 * SECOND, 1, pack("<IiiQQ4x", 28, 10, 11, 1, 2**61))
            put(out, 1, Task(0, 0), MADE_UP_TIME, 1, perfs_raw(10, 10, 40, 0x2010))
        self.assertEqual(self.samples("time_ns,pid,tid,pc,weight"),
                         [(str(2 * SECOND), "10", "11", "0x2000", str(SECOND)), (str(4 * SECOND), "10", "11", "0x2008", str(2 * SECOND)),
                          ("", "10", "10", "0x2010", "40")])
        self.assertEqual(self.samples("stack", "--limit", 1), [("[caller];[library]",)])
        self.assertEqual(self.health()["bad_records"], 1)
        self.assertEqual(pick(self.report("--view", "tasks"), "event", "tid"), [("off-cpu", "11"), ("off-cpu", "10")])
        self.assertIn("0 samples on the CPU", self.run_program("report")[0])
        self.assertEqual(set(pick(self.report("--view", "thread-timeline"), "running_ns", "waiting_ns")), {("", "")})

    def test_perfs_samples_of_switches_stay_what_they_are(self):
        with self.writer(Event("context-switches", SOFTWARE, 3, fields=RAW)) as out:
            put(out, 1, MAIN, SECOND, 1, pack("<II", 4, 0))
        self.assertEqual(self.samples("event,weight,state"), [("context-switches", "1", "")])

    def test_the_timeline_shares_intervals_among_buckets(self):
        self.write_ours()
        rows = self.report("--view", "thread-timeline", "--interval", "2s")
        self.assertEqual([[int(cell) / scale for cell, scale in zip(row, (SECOND, 1, SECOND, SECOND, SECOND))]
                          for row in pick(rows, "start_ns", "samples", "running_ns", "waiting_ns", "blocked_ns")],
                         [[100, 1, 1, 0, 1], [102, 0, 0, 0, 2], [104, 0, 0.5, 1, 0.5], [106, 0, 1, 0, 0]])
        rows = self.report("--view", "thread-timeline", "--interval", "50us", "--columns", "blocked_ns")
        self.assertEqual((len(rows), sum(int(row["blocked_ns"]) for row in rows)), (140000, 3.5 * SECOND))

    def test_a_filter_on_time_keeps_its_part_of_an_interval(self):
        self.write_ours()
        for terms, expected in [("time_ns>=102s time_ns<103s", [(102, 1)]), ("time_ns>=104s time_ns<105.25s", [(104, 0.5), (105, 0.25)]),
                                ("time_ns!=102000000000-102999999999 state=blocked", [(101, 2.5)]), ("time_ns>=106s", [])]:
            found = self.samples("time_ns,weight", *OFF, "--filter", terms)
            self.assertEqual([(int(time) / SECOND, int(weight) / SECOND) for time, weight in found], expected, terms)
        self.assertEqual(self.run_program("sql", self.capture, "--format", "csv", "SELECT weight FROM samples WHERE time_ns > 102000000000")[0].split(),
                         ["weight", str(SECOND)])

    def test_views_of_execution_leave_it_out_and_weights_are_never_added(self):
        self.write_ours()
        self.assertEqual(self.health()["samples"], 1)
        for view in "cpus", "timeline", "thread-timeline":
            rows = self.report("--view", view)
            self.assertEqual(sum(int(row["samples"]) for row in rows), 1, view)
            self.assertNotIn("event", rows[0])
        compared = self.run_program("diff", self.capture, self.capture)[0]
        self.assertNotIn("off-cpu", compared.replace("Time off the CPU is left out; the filter event=off-cpu compares it.", ""))
        for arguments in ("--view", "tasks"), ("--view", "profile"), ("--group-by", "pid"):
            self.assertEqual(sorted(pick(self.report(*arguments), "event", "weight", "percent")),
                             [("cycles", "7", "100.0000"), ("off-cpu", "4500000000", "100.0000")], arguments)
        self.assertEqual(self.samples("state"), [("",), ("blocked",), ("preempted",)])
