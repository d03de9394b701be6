"""The recorder against a real kernel's rings, fed by the simulated SPE PMU. Every record is numbered."""

import sqlite3
import subprocess
from collections import Counter, defaultdict
from contextlib import closing

from guest.case import SPIN, GuestCase
from support.case import pick

PARAMETERS = "/sys/module/spe/parameters"


class Recording(GuestCase):
    def machine(self, parameters=""):
        self.reset(f"insmod /spe.ko {parameters}")

    def fetch(self):
        self.fetch_capture()
        return self.report("--view", "samples", "--symfs", SPIN.parent)

    def serials(self, rows):
        """For each CPU, in the order of time."""
        found = defaultdict(list)
        for row in rows:
            found[int(row["vaddr"], 16) >> 40].append(int(row["vaddr"], 16) & (1 << 40) - 1)
        return found

    def check_nothing_lost_or_doubled(self):
        rows = self.fetch()
        written = [int(count) for count in self.shell(f"cat {PARAMETERS}/written")[0].split()]
        serials = self.serials(rows)
        for cpu, count in enumerate(written):
            self.assert_same(sorted(serials[cpu]), list(range(count)))
        self.assertGreater(len(rows), 100)
        self.check_clean_and_agreed(rows)
        return rows

    def check_clean_and_agreed(self, rows):
        health = self.health()
        self.assertEqual([health[item] for item in ("bad_packets", "cut_records", "duplicates")], [0, 0, 0])
        by_perf = subprocess.run(["perf", "script", "-f", "-i", self.capture, "--itrace=i1i", "-F", "addr"],
                                 capture_output=True, text=True, check=True, env=self.env).stdout.split()
        self.assert_same(sorted(int(word, 16) for word in by_perf), sorted(int(row["vaddr"], 16) for row in rows))

    def check_mostly_spinning(self, rows):
        user = [row for row in rows if row["el"] == "0"]
        self.assertEqual(Counter(row["symbol"] for row in user).most_common(1)[0][0], "hot_loop")
        self.assertEqual([row for row in user if not row["pid"]], [])

    def test_streaming_across_many_wraps(self):
        self.machine("record_size=48")
        self.shell("start -m ,32K -- spin 60; await '[ $(written) -gt 20000 ]'; stop")
        rows = self.check_nothing_lost_or_doubled()
        self.assertGreater(len(rows) * 48, 10 * 32768)
        self.check_mostly_spinning(rows)

    def test_nodes_data_maps_and_physical_addresses(self):
        """The module's physical addresses are small on CPU 0, and beyond all memory on the others."""
        self.machine()
        self.shell("spescope record -a -e arm_spe//u -- sh -c 'taskset 1 spin 0.5 & taskset 2 spin 0.5; wait'")
        self.fetch_capture()
        self.assertEqual(set(self.samples("cpu,cpu_node,mem_node", "--comm", "spin")), {("0", "0", "0"), ("1", "1", "")})
        with closing(sqlite3.connect(self.store)) as store:
            self.assertEqual(store.execute("SELECT start, size, node FROM memory_ranges").fetchall(), [(0, 1 << 29, 0), (1 << 29, 1 << 29, 1)])
        self.assertIn("[stack]", self.run_program("dump")[0])
        self.shell("spescope record --per-thread -e arm_spe/pa_enable=0/u -- spin 0.2")
        self.assertEqual({row["paddr"] for row in self.fetch()}, {""})

    def test_recovery_from_a_full_ring(self):
        self.machine("masks='0-1;2-3'")
        _, log = self.shell("""
            start -m ,32K -- taskset 8 spin 60
            await '[ $(written) -gt 100 ]'
            for pause in 1 2; do
                kill -STOP $recorder; sleep 2; stalled=$(written); kill -CONT $recorder
                await '[ $(written) -gt $((stalled + 2000)) ]'
            done
            stop""")
        self.assertIn("warning: truncated", log)
        self.check_nothing_lost_or_doubled()
        self.assertGreaterEqual(self.health()["truncated"], 2)

    def test_two_pmus_and_a_cpu_with_none(self):
        self.machine("masks='0-1;2'")
        self.shell("spescope record -e arm_spe/load_filter=1,min_latency=64/u -- "
                   "sh -c 'for mask in 1 4 8; do taskset $mask spin 2 & done; wait'")
        rows = self.check_nothing_lost_or_doubled()
        self.assertEqual({(row["op"], int(row["total_lat"]) >= 64, row["el"]) for row in rows}, {("load", True, "0")})
        units = dict(pick(self.report("--view", "cpus"), "cpu", "pmu"))
        self.assertEqual((units["0"], units["2"], units.get("3")), ("arm_spe_0", "arm_spe_1", None))
        self.assertIn("none of those CPUs has SPE", self.shell("spescope record -C 3", status=1)[1])
        self.assertRegex(self.shell("spescope doctor")[0], r"arm_spe_1 +CPUs 2;[\s\S]*without SPE +3\nA command.* yes: SPE")

    def test_per_thread_across_two_pmus(self):
        self.machine("masks='0-1;2-3'")
        self.shell("""
            taskset 1 spin 60 & task=$!
            start --per-thread -t $task
            await '[ $(written) -gt 500 ]'; taskset -p 4 $task; moved=$(written)
            await '[ $(written) -gt $((moved + 500)) ]'
            stop""")
        rows = self.check_nothing_lost_or_doubled()
        self.check_mostly_spinning(rows)
        self.assertEqual({row["pmu"] for row in self.report("--view", "cpus")}, {"arm_spe_0", "arm_spe_1"})

    def test_threads_present_and_future_by_switch_records(self):
        self.machine("context=N")
        self.shell("taskset 2 spin 6 2 & spescope record -p $!")
        rows = self.check_nothing_lost_or_doubled()
        self.check_mostly_spinning(rows)
        self.assertEqual(Counter(comm for _, comm in set(pick([row for row in rows if row["symbol"] == "hot_loop"], "tid", "comm"))),
                         {"spin": 1, "worker": 2})

    def test_all_cpus(self):
        self.machine("collide_every=2")
        output, log = self.shell("spin 60 & echo $!; spescope record -a -m ,64K --duration 2")
        rows = self.check_nothing_lost_or_doubled()
        self.assertEqual({row["pid"] for row in rows if row["symbol"] == "hot_loop"}, {output.strip()})
        self.assertIn("warning: collisions", log)
        self.assertTrue(all(row["paddr"] for row in rows))

    def test_inside_a_pid_namespace(self):
        self.machine()
        output, _ = self.shell("unshare -p -f --mount-proc spescope record -- sh -c 'echo $$; exec spin 2'")
        rows = self.check_nothing_lost_or_doubled()
        self.assertLess(int(output), 10)
        self.assertEqual({(row["pid"], row["tid"]) for row in rows if row["symbol"] == "hot_loop"}, {(output.strip(),) * 2})
        self.assertRegex(self.run_program("dump")[0], "CONTEXT 0x[0-9a-f]{2}")

    def test_an_unprivileged_user(self):
        self.machine()
        _, log = self.shell("ulimit -l 64; as-user spescope record -- spin 2 1")
        self.assertRegex(log, "Only user code.*locked memory shrank each ring")
        rows = self.check_nothing_lost_or_doubled()
        self.check_mostly_spinning(rows)
        self.assertEqual({(row["el"], row["paddr"]) for row in rows}, {("0", "")})
        self.assertRegex(self.shell("as-user spescope record -a", status=1)[1], "paranoid is 2.*perf_event_paranoid=0")
        self.assertRegex(self.shell("echo 3 > /proc/sys/kernel/perf_event_paranoid; as-user spescope doctor")[0], r"no: .*\s.*paranoid\s+is\s+3")

    def test_refusals(self):
        self.machine("masks='0-2;2-3'")
        self.assertRegex(self.shell("spescope record -a", status=1)[1], "arm_spe_0 and arm_spe_1 overlap on CPU 2")
        self.machine()
        for options, cause in (("-e arm_spe/nope=1/", "no option 'nope'; it has: .*min_latency"), ("-e arm_spe/min_latency=4096/", "at most 4095"),
                               ("-e arm_spe// -F 99", "has no frequency")):
            self.assertRegex(self.shell(f"spescope record -a {options}", status=1)[1], cause)
        self.assertIn("the PMU is busy", self.shell("start -a; spescope record -a -o second.data", status=1)[1])

    def test_after_kill_9(self):
        self.machine()
        self.shell("""
            start -- taskset 1 spin 60
            await '[ $(wc -c < perf.data) -gt 300000 ]'; sleep 0.5
            kill -9 $recorder; await '! pidof spin'""")
        rows = self.fetch()
        self.assertGreater(len(rows), 300_000 // 70)
        for serials in self.serials(rows).values():
            self.assert_same(serials, list(range(len(serials))))
        self.check_mostly_spinning(rows)
        self.assertEqual(self.health()["damaged_file"], 1)

    def test_repeated_snapshots_of_a_wrapped_ring(self):
        for size in 64, 48, 56:
            with self.subTest(size):
                self.machine(f"record_size={size} context=N")
                self.shell("""
                    rate=/sys/module/spe/parameters/records_per_tick
                    start -S -m ,256K -- taskset 1 spin 60
                    for n in 1 3 5; do
                        echo 20 > $rate; lap=$(($(written) + 7000)); await '[ $(written) -gt $lap ]'; echo 1 > $rate
                        snapshot $n; snapshot $((n + 1))
                    done
                    stop""")
                rows = self.fetch()
                self.check_clean_and_agreed(rows)
                self.check_mostly_spinning(rows)
                parts = [self.serials(row for row in rows if row["snapshot"] == str(n))[0] for n in range(1, 7)]
                for full, more in zip(parts[::2], parts[1::2]):
                    self.assertGreater(len(full), 262_144 // (size + 1) - 12)  # a load can be a byte longer
                    self.assert_same(full + more, list(range(full[0], full[0] + len(full) + len(more))))
                self.assertEqual(len({row["vaddr"] for row in rows}), len(rows))

    def test_a_waiting_flight_recorder_stays_flat(self):
        """The records of one tick fill the ring, and all have one PC. So the rate is lowered for the snapshot."""
        self.machine("records_per_tick=400 context=N")
        output, _ = self.shell("""
            of_spin() { cut -d ' ' -f 2 /sys/module/spe/parameters/written; }
            sh -c 'while :; do /bin/true; done' & churn=$!
            start -S -a -m ,16K
            measure() { echo $(wc -c < perf.data) $(awk '/RssAnon/ { print $2 }' /proc/$recorder/status) $(written); }
            taskset 2 spin 60 & echo $!
            sleep 6; measure; sleep 8; measure
            echo 4 > /sys/module/spe/parameters/records_per_tick; before=$(of_spin); await '[ $(of_spin) -gt $((before + 256)) ]'
            snapshot 1; stop; kill $churn""")
        pid, size, memory, written, later_size, later_memory, later_written = map(int, output.split())
        self.assertGreater((later_written - written) * 64 // 8192, 2000, "AUX records in the meantime")
        self.assertEqual(later_size, size)
        self.assertLess(later_memory - memory, 1500)
        rows = self.fetch()
        self.assertLess(self.capture.stat().st_size, size + 1_500_000)
        self.assertEqual({(row["pid"], row["comm"]) for row in rows if row["symbol"] == "hot_loop"}, {(str(pid), "spin")})

    def test_a_storm_of_switches_costs_no_trace_and_invents_no_thread(self):
        for context in "YN":
            self.machine(f"records_per_tick=1 tick_us=3000 context={context}")
            self.shell("spescope record -S -m 1024,1M -- taskset 1 sh -c 'spin 0.5; mkfifo ball; { for n in $(seq 16000); do echo; read x; done; } <>ball | cat >ball; spin 0.5'")
            rows = self.check_nothing_lost_or_doubled()
            owners = {row["comm"] for row in rows if row["symbol"] == "hot_loop"}
            self.assertEqual(owners, {"spin"})
            self.assertEqual(rows[60]["tid"] == "", context == "N")

    def test_trouble_shows_in_the_header_as_it_happens(self):
        self.machine()
        self.shell("""
            tmux -u new-session -d -x 80 -y 24 'spescope browse --live -m ,32K -- taskset 1 spin 600'
            await 'screen | grep -q "hot_loop  *spin"'
            echo 2000 > /sys/module/spe/parameters/records_per_tick
            await 'screen | grep -q "truncated (h): use a larger -m"'
            screen | grep -q REC""")
