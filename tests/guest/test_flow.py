"""Recording Intel PT and CoreSight, from a simulated PMU that replays the trace of a real execution."""

import subprocess
from collections import Counter
from struct import pack

from guest.case import GuestCase
from support import etm, pt
from support.case import pick
from support.execution import Execution

# The module puts the task's tid and the present time in their place.
ANY_TID, ANY_TICKS = 0x7E57C0DE, 0x5A5B5C00000000
ANNOUNCER = "announcer=0x$(cat /run/announcer || grep -m1 ' perf_report_aux_output_id$' /proc/kallsyms | cut -d' ' -f1 | tee /run/announcer)"

# `play N` has a waiting replay play N more times.
PLAYER = """
mkfifo orders; exec 4<>orders; : > played
play() { had=$(wc -l < played); echo $1 >&4; await '[ $(wc -l < played) -gt $had ]'; }
"""


class Flow:
    """What holds for both formats."""

    perf_may_miss, perf_reads_threads = 0, True

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.execution = Execution(cls.shared, cls.arch)
        cls.steps = cls.execution.within("work")
        cls.once = cls.execution.counts(cls.steps)

    def machine(self, parameters=None):
        self.reset(f"insmod /replay.ko {parameters or self.parameters}")
        self.guest.send("/tmp/traced", self.execution.path.read_bytes())
        self.guest.send("/tmp/trace", self.encode())
        self.guest.send("/tmp/player", ("#!/bin/sh\nexec taskset $1 replay /tmp/traced {0.start} {0.length} {0.offset} /tmp/trace $2\n"
                                        .format(self.execution)).encode())
        (self.folder / "traced").write_bytes(self.execution.path.read_bytes())

    def counts(self, *arguments):
        rows = self.report("--symfs", self.folder, *arguments)
        return Counter({row["symbol"]: int(row["weight"]) for row in rows if row["symbol"] in self.once})

    def times(self, count):
        return Counter({name: count * own for name, own in self.once.items()})

    def check_exact(self, count):
        self.fetch_capture()
        self.assertEqual(self.counts(), self.times(count))
        self.assertEqual(sum(int(row["weight"]) for row in self.report("--symfs", self.folder)), count * len(self.steps))

    def check_perf_agrees(self, count):
        (self.folder / "tmp" / "traced").write_bytes(self.execution.path.read_bytes())
        done = subprocess.run(["perf", "script", "-f", "-i", self.capture, "--symfs", self.folder, "--itrace=i1ie", "-F", "ip"],
                              capture_output=True, text=True, env=self.env)
        self.assertEqual(done.returncode, 0, done.stderr)
        found, expected = Counter(done.stdout.split()), Counter(f"{step.pc:x}" for step in self.steps * count)
        self.assertEqual(found - expected, {})
        self.assertLessEqual((expected - found).total(), self.perf_may_miss * expected.total())

    def test_two_tasks_on_two_cpus(self):
        self.machine()
        output, _ = self.shell(f"spescope record -e {self.event} -- sh -c './player 1 3 >/dev/null & echo $!; ./player 4 5 >/dev/null & echo $!; wait'")
        self.check_exact(8)
        for pid, cpu, count in zip(output.split(), (0, 2), (3, 5)):
            self.assertEqual(self.counts("--pid", pid, "--cpu", cpu), self.times(count))
        self.check_perf_agrees(8)

    def test_a_thread_alone_and_an_unprivileged_user(self):
        self.machine()
        self.shell(f"as-user spescope record --per-thread -e {self.event} -- ./player 2 4")
        self.check_exact(4)
        if self.perf_reads_threads:
            self.check_perf_agrees(4)

    def test_all_cpus_with_intervals(self):
        self.machine()
        self.shell(PLAYER + f"""
            ./player 2 0 <orders >played & await '[ -s played ]'
            start -a -e {self.event}; play 2; snapshot 1; play 3; snapshot 2; play 1; stop""")
        self.check_exact(6)
        self.assertEqual([self.counts("--filter", f"snapshot={n}") for n in (1, 2)], [self.times(2), self.times(3)])

    def test_snapshots_count_nothing_twice(self):
        self.machine()
        self.shell(PLAYER + f"""
            ./player 2 0 <orders >played & await '[ -s played ]'
            start -S -p $! -e {self.event}; play 2; snapshot 1; snapshot 2; play 3; snapshot 3; play 1; stop""")
        self.check_exact(5)
        self.assertEqual([self.counts("--filter", f"snapshot={n}") for n in (1, 2, 3)], [self.times(2), {}, self.times(3)])
        self.check_perf_agrees(5)

    def test_a_trigger_with_rotation(self):
        """The player calls puts after each order."""
        self.machine()
        output, _ = self.shell(PLAYER + f"""
            ./player 2 0 <orders >played & await '[ -s played ]'; echo $!
            start -S -p $! -e {self.event} --trigger puts --max-snapshots 2 --rotate
            for n in 1 2 3 4; do play $n; await "[ \\$(grep -c 'took snapshot' log) = $n ]"; done; stop""")
        self.check_exact(7)
        self.assertEqual(pick(self.report("--view", "snapshots", "--symfs", self.folder), "hit_tid"), [(output.strip(),)] * 2)
        self.assertEqual([self.counts("--filter", f"snapshot={n}") for n in (1, 2)], [self.times(3), self.times(4)])
        self.check_perf_agrees(7)

    def test_time_off_the_cpu_beside_the_trace(self):
        """The player waits for its next order, and that changes no count of instructions."""
        self.machine()
        for mode in "", "-S":
            output, _ = self.shell(PLAYER + f"""
                ./player 2 0 <orders >played & player=$!; await '[ -s played ]'; echo $player
                start {mode} --off-cpu -p $player -e {self.event}; play 2; sleep 0.5; play 3; stop; kill $player; rm orders""")
            self.fetch_capture()
            self.assertEqual(self.counts("--filter", "event!=off-cpu"), self.times(5))
            waits = self.samples("weight", "--symfs", self.folder, "--tid", output.strip(), "--filter", "state=blocked")
            self.assertTrue(any(495e6 < int(weight) < 20e9 for weight, in waits), waits)

    def test_snapshots_of_a_wrapped_ring(self):
        """It holds some whole plays, and the end of the one before them."""
        self.machine()
        self.shell(PLAYER + f"""
            ./player 2 0 <orders >played & await '[ -s played ]'
            start -S -m ,32K -p $! -e {self.event}; play 40; snapshot 1; play 1; snapshot 2; play 40; snapshot 3; stop""")
        self.fetch_capture()
        self.assertEqual(self.counts("--filter", "snapshot=2"), self.times(1))
        for number in 1, 3:
            total = sum(int(row["weight"]) for row in self.report("--symfs", self.folder, "--filter", f"snapshot={number}"))
            self.assertAlmostEqual(total / len(self.steps), 32768 / self.bytes_in_ring(), delta=1)
            self.assertEqual(self.counts("--filter", f"snapshot={number}"), self.execution.counts((self.steps * 40)[-total:]))


class Explorer:
    def test_f5_in_the_explorer(self):
        self.machine()
        self.shell(f"""
            tmux -u new-session -d -x 80 -y 24 'spescope browse --live -S -m ,32K -e {self.event} -- ./player 1 -1; echo status=$?; sleep 600'
            await 'screen | grep -q "rings hold 0\\\\.[0-9]* s"'; sleep 1
            tmux send-keys F5; await 'screen | grep -q "every_third .* traced"'
            tmux send-keys q; await 'screen | grep -q status=0'""")

    def test_views_fill_while_streaming(self):
        self.machine()
        self.shell(f"""
            tmux -u new-session -d -x 80 -y 24 'spescope browse --live -e {self.event} -- sh -c "./player 1 2; sleep 600"'
            await 'screen | grep -q "every_third  *{self.once["every_third"] * 2:,}  traced"'
            screen | grep -q REC""")


class IntelPt(Flow, Explorer, GuestCase):
    arch, parameters, event = "x86_64", "kind=pt", "intel_pt/mtc=0/u"

    def encode(self):
        return bytes(pt.Encoder(1 | 1 << 13 | pt.TSC, ANY_TICKS, sync_every=256).run(self.steps))

    def bytes_in_ring(self):
        return len(self.encode())

    def test_streaming_across_many_wraps(self):
        self.machine()
        self.shell(f"spescope record -m ,64K -e {self.event} -- ./player 1 200")
        self.assertGreater(200 * len(self.encode()), 5 * 65536)
        self.check_exact(200)

    def test_defaults_and_refusals(self):
        self.machine()
        self.assertRegex(self.shell("spescope doctor")[0], "Intel PT +yes: intel_pt//")
        self.assertIn("-e intel_pt// traces every instruction", self.shell("spescope record true")[1])
        self.shell("spescope record -e intel_pt// true")
        self.fetch_capture()
        described = subprocess.check_output(["perf", "evlist", "-v", "-f", "-i", self.capture], text=True, env=self.env)
        self.assertIn(f"config: {pt.DEFAULT | 2 << 24:#x},", described)
        for options, cause in ("/cyc/", "does not take one of the options"), ("// -c 9", "has no period"), ("/@sink0/", "no option '@sink0'"):
            self.assertIn(cause, self.shell(f"spescope record -e intel_pt{options} true", status=1)[1])


class Etm(Flow):
    arch = "aarch64"

    def encode(self):
        return bytes(etm.Encoder(etm.CONTEXT_ID | etm.TIMESTAMPS, ANY_TICKS, sync_every=256).run(self.steps, ANY_TID))


class CoreSightSharedSink(Etm, Explorer, GuestCase):
    parameters, event = f"kind=etr ids=7,1,44,16 {ANNOUNCER}", "cs_etm/@sink0/u"
    perf_may_miss = 0.001  # it drops the last few instructions of framed trace

    def bytes_in_ring(self):
        return len(self.encode()) * 16 / 14

    def test_trace_ids_old_and_new(self):
        for parameters, ids in (self.parameters, ("7", "44")), ("kind=etr", ("16", "20")):
            self.machine(parameters)
            self.shell(f"spescope record -a -e {self.event} -- sh -c './player 1 2 & ./player 4 3; wait'")
            self.check_exact(5)
            self.assertEqual(sorted(pick([row for row in self.report("--view", "cpus", "--symfs", self.folder) if int(row["samples"])],
                                         "cpu", "trace_id")), list(zip("02", ids)))

    def test_doctor_and_refusals(self):
        self.machine()
        self.assertRegex(self.shell("spescope doctor")[0], "cs_etm +CPUs 0-3; ETMv4; sinks sink0, unconnected\nCoreSight +yes")
        for sink, cause in ("absent", "no sink 'absent'; it has: sink0, unconnected"), ("unconnected", "no CPU has a path to the sink"):
            self.assertIn(cause, self.shell(f"spescope record -e cs_etm/@{sink}/ true", status=1)[1])


class CoreSightOwnSinks(Etm, GuestCase):
    parameters, event = "kind=trbe", "cs_etm//u"
    perf_reads_threads = False  # 6.1 looks for their trace in the rings of CPUs

    def bytes_in_ring(self):
        return len(self.encode())

    def test_one_id_in_several_sinks(self):
        self.machine(f"kind=trbe ids=5,5,5,5 {ANNOUNCER}")
        self.shell(f"spescope record -a -e {self.event} -- sh -c './player 1 2 & ./player 4 3; wait'")
        self.check_exact(5)
        self.assertEqual(self.counts("--cpu", 2), self.times(3))
        self.assertIn(pack("<IHHQQ", 70, 0, 424, 3, 2), self.capture.read_bytes(), "a header of version 2")
