"""Every view on a small screen, and the ways from one to the next."""

import re
from pathlib import Path

from support.binaries import Binary
from support.case import PROGRAM, Case, parse_csv
from support.ordinary import Event, SampleWriter
from support.perfdata import TRUNCATED
from support.scene import ONE, Scene
from support.terminal import Terminal

DEMO = Path(PROGRAM).parent / "demo" / "synthetic-demo.data"

SCREENS = {
    "profile": r"SHARE▼ +LATENCY +MEAN +P99 +SYMBOL +OBJECT.*\n +19.4% .* chase_pointers",
    "memory": r"OP +SOURCE +OF LOADS +OF WAIT +MEAN +P50 +P99[\s\S]*load +dram +19.\d% +5\d.\d%",
    "samples": r"TIME▲ +CPU +TID +OP +CYCLES +SOURCE +SYMBOL[\s\S]*row 1 of 82,500",
    "tasks": r"PID +TID +COMMAND +SAMPLES.*\n.*4120 +4120 +faults +52,500",
    "findings": r"AT STAKE +KIND +SYMBOL +FILE +LINE.*\n.*dram-bound +chase_pointers +faults.c +34[\s\S]*waited for DRAM",
    "data": r"MEAN +DATA +PID.*\n.*\[heap\] +4120[\s\S]*stats\.hits",
    "sharing": r"PEER▼ +SHARING +DATA.*\n.*false +stats.hits, stats.misses[\s\S]*4121 hits +W{8}·{56}",
    "branches": r"TAKEN +MISPRED▼ +WRONG +SYMBOL.*\n.*classify_bytes[\s\S]*\(not taken\)",
    "timeline": r"CPU +▏4.98 .*\n +0 >.*█.*\n +1  [▁▂]{68}",
    "thread-timeline": r"TID .*\n +4120 faults +>.*\n +4187 verify",
    "types": r"LATENCY▼ +SHARE +MEAN +TYPE.*\n.*struct node[\s\S]*Its fields",
    "fields": r"TYPE +FIELD.*\n.*struct node +next[\s\S]*Used by",
    "layout": r"BYTE +SIZE +MEMBER +HEAT.*\n +0 +64 +struct node +100.0%",
    "field-accesses": r"OP +TID +SYMBOL +LINE +FIELD.*\n.*load +4120 +chase_pointers +34 +next",
    "type-sharing": r"SHARING +TYPE +FIELDS.*\n.*false +struct",
    "function-sharing": r"SHARING +SYMBOL +FIELDS.*\n.*false +count_",
    "annotate": r"ADDRESS +INSTRUCTION +FIELD +LINE[\s\S]*ldr x0, \[x0\] +next +34[\s\S]*faults.c:34  node = node->next",
    "lines": r"FILE +LINE +SYMBOL.*\n.*faults.c +33 +chase_pointers",
    "latency": r"FROM▲ +TO +SHARE +SAMPLES.*\n +3 +3 .*█",
    "function-memory": r"OP +SOURCE +SYMBOL.*\n.*load +dram +chase_pointers",
    "thread-memory": r"OP +SOURCE +TID +COMMAND.*\n.*load +dram +4120 +faults",
    "allocations": "--allocations",
    "pages": r"TLB MISS▼ +WALKS +SAMPLES +MEAN +PAGE +PID.*\n +\d +~",
    "cachelines": r"CACHE LINE +PID[\s\S]*false sharing",
    "accesses": r"BYTE▲ +DATA +FIELD +TID +OP[\s\S]*many cache lines",
    "numa": r"CPU NODE▲ +LOCALITY +FROM MEMORY.*\n +0 +local +3,\d{3}",
    "targets": r"GOES TO.*\n.*chase_pointers\+0x8",
    "predicates": "no predicated SVE operations",
    "cpus": r"CPU▲ +SHARE +SAMPLES +MEAN +MODEL +PMU",
    "stacks": "no call stacks",
    "functions": r"INCLUSIVE▼ +SHARE.*FUNCTION.*\n.*chase_pointers",
    "callers": "no call stacks",
    "callees": "no call stacks",
    "flame": r"callees below · width: samples\n.all\n.*chase_poi[\s\S]*Loads .* memory",
    "snapshots": "no snapshots yet",
    "hit": "no hit of a trigger",
    "health": r"ITEM +COUNT +DETAIL.*\n +samples +82,500",
}


class Analysis(Case):
    def start(self, *arguments, ready=r"row \d+ of"):
        self.env["TZ"] = "UTC"
        if not self.capture.exists():
            self.capture.symlink_to(DEMO)
        terminal = Terminal(self.folder, self.env, [PROGRAM, *arguments])
        self.addCleanup(terminal.close)
        terminal.expect(ready)
        return terminal

    def test_every_view_at_80_by_24(self):
        listed = re.search("there are: (.*)", self.refusal("report", "--view", "?", status=2))[1]
        self.assertEqual(listed.split(", "), list(SCREENS))
        terminal = self.start()
        for view, pattern in SCREENS.items():
            with self.subTest(view):
                self.assertRegex(terminal.expect(pattern), r"9Timeline\n[\s\S]*F9Diff F10Quit")
            terminal.press("Tab")

    def test_from_a_function_to_single_samples_and_back(self):
        terminal = self.start()
        terminal.type("/count_misses\r")
        steps = (r"─ count_misses · faults", r"Annotate symbol=count_misses[\s\S]*faults.c:48  stats.misses\+\+",
                 r"address=0x\w+ [\s\S]*stats.misses +4120", r"Cache lines [\s\S]*false sharing",
                 r"Accesses [\s\S]*0 +stats.hits +hits +4121 +load.*count_hits[\s\S]*8 +stats.misses +misses +4122 +store[\s\S]*4122 misses +·{8}W{8}·{48}",
                 r"TIME▲.*\n.* 4121 +load .*count_hits")
        for step in steps:
            terminal.expect(step)
            terminal.press("Enter")
        for step in reversed(steps):
            terminal.press("Escape")
            terminal.expect(step)

    def test_a_annotates_the_row_or_else_the_hottest(self):
        terminal = self.start()
        terminal.type("jja")
        terminal.expect("Annotate symbol=checksum")
        terminal.press("Escape", "4", "a")
        terminal.expect(r"Annotate All[\s\S]*node = node->next")

    def test_ordinary_samples_claim_no_more_than_they_hold(self):
        with SampleWriter(self.capture) as out:
            for at in range(100, 110):
                out.sample(ONE, at, address=0x5008)
        terminal = self.start("--view", "cachelines")
        terminal.expect(r" ·{8}\?·{55}")
        terminal.press("9", "m")
        terminal.expect(r"A full cell is \d+ sample[\s\S]*These samples have no latencies")
        terminal.press("1")
        terminal.expect(r"row 1 of 1 ─\n These samples have no latencies.*\n.*F1")

    def test_each_finding_jumps_to_its_evidence(self):
        terminal = self.start("--view", "findings")
        for evidence in (r"Annotate symbol=chase_pointers[\s\S]*faults.c:34 ", r"Accesses [\s\S]*false sharing",
                         r"Pages symbol=sum_column", r"Layout data_type=.struct session", r"symbol=classify_bytes[\s\S]*MISPRED▼"):
            terminal.press("Enter")
            terminal.expect(evidence)
            terminal.press("Escape", "Down")
        terminal.press("Enter", "Enter")
        terminal.expect(r"Annotate symbol=classify_bytes[\s\S]*faults.c:63  if[\s\S]*branch 100%")

    def test_enter_filters_to_a_latency_bucket(self):
        row = self.report(DEMO, "--store", "store", "--view", "latency")[6]
        terminal = self.start("--view", "latency")
        terminal.press(*["Down"] * 6, "Enter")
        terminal.expect(rf"total_lat={row['low']}-{row['high']} +{int(row['samples']):,} samples[\s\S]*SYMBOL")
        terminal.press("m")
        terminal.expect(r"symbol=\w+ [\s\S]*OF LOADS")

    def count(self, times):
        return sum(int(row["samples"]) for row in self.report("--filter", f"time_ns={times}"))

    def test_a_range_of_time_by_keys_and_by_mouse(self):
        terminal = self.start("--view", "timeline", ready="starts a range")
        terminal.press("Right", "Right", "[", "Right", "Right", "Right")
        terminal.expect(r"─ 5.04 for 120.0 ms")
        terminal.press("Enter", "1")
        terminal.expect(rf"time_ns=5.040000000-5.159999999 +{self.count('5040000000-5159999999'):,} samples[\s\S]*SYMBOL")
        terminal.press("Escape")
        terminal.expect("▏4.98")
        terminal.type(f"\x1b[M {chr(33 + 19)}{chr(33 + 5)}\x1b[M#{chr(33 + 28)}{chr(33 + 6)}")
        terminal.expect(rf"time_ns=5.280000000-5.579999999 +{self.count('5280000000-5579999999'):,} samples")
        terminal.press("w")
        terminal.expect("▏12:00:00.280")
        terminal.type("e\r")
        terminal.expect("Exported")
        self.assertEqual(parse_csv((self.folder / "timeline.csv").read_text())[0]["start_ns"], "2026-01-01T12:00:00.280000000+00:00")

    def test_gaps_and_snapshots_are_marked(self):
        with Scene(self.capture, Binary.of_functions(self.folder / "lib.so", ["work"])) as scene:
            scene.add(600)
            scene.run(0, 0, 0, 300, TRUNCATED)
        terminal = self.start("--view", "timeline", ready=r"0 >\S{30}x\S{30}")
        terminal.tmux("send-keys", "End", "Left", "Left", "Enter", "F5", "x")  # at once, so that the chart is not drawn between them
        terminal.expect(r"snapshot {59}▲1")

    def test_diff_between_snapshots(self):
        terminal = self.start()
        terminal.press("F9")
        terminal.expect("no snapshot to compare with")
        for terms in "tid=4120", "tid=4120,4121":
            terminal.type(f"f\x15{terms}\rs")
            terminal.expect("Saved this filter")
        terminal.press("x", "F9", "Enter")
        terminal.expect("Diff: after")
        terminal.press("Enter")
        terminal.expect(r"Diff tid=4120 → tid=4120,4121\n latency .*worse[\s\S]*\n +14.6% +\+14.6 .* new +count_hits")
        terminal.press("Down")
        terminal.expect("weight_change")
        terminal.press("Up", "Enter")
        terminal.expect("Annotate .*symbol=count_hits")

    def test_choosing_an_event(self):
        with SampleWriter(self.capture, (Event("cycles"), Event("misses", config=3))) as out:
            for at in range(1, 6):
                out.sample(ONE, at, event=at % 2)
        terminal = self.start(ready=r"Several events: V switches[\s\S]*misses +cycles +SYMBOL")
        terminal.type("Emis\r")
        terminal.expect("event=misses +3 samples")
