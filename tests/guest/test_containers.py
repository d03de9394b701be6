"""Control groups, containers and the kernel's own code, against a real kernel."""

import subprocess
from collections import Counter
from itertools import groupby

from guest.case import GuestCase

# A root of its own in memory, with its own pids, which is gone once its command has ended.
CONTAINER = """
export PERF_BUILDID_DIR=/tmp/debug
contain() {
    mkdir -p box; unshare -m -p -f sh -ec '
        mount -t tmpfs none box; mkdir box/app box/tmp box/lib box/lib64 box/bin; cp /bin/busybox box/bin/sh
        cp /usr/local/bin/spin box/app/server; cp /usr/local/bin/generated box/app
        cp /usr/local/bin/spin-anonymous box/app/early; cp box/app/early box/app/late
        mount --bind /lib box/lib; mount --bind /lib64 box/lib64; cd box; mkdir old; exec chroot . /bin/sh -c "$0"' "$1"
}
"""


class Cgroups(GuestCase):
    def journeys(self):
        """The groups that each spinning process was in, in order, and how many samples it had in each."""
        self.fetch_capture()
        rows = self.samples("pid,comm,cgroup", "--comm", "spin", "--filter", "el=0")
        return {pid: [(group, len(list(run))) for group, run in groupby(group for own, _, group in rows if own == pid)]
                for pid in {pid for pid, _, _ in rows}}

    def known(self, journey):
        self.assertLess(sum(count for group, count in journey if not group), sum(count for _, count in journey) / 4)
        return [group for group, _ in journey if group]

    def test_a_group_as_the_target(self):
        for event in "arm_spe//", "cpu-clock":
            with self.subTest(event):
                self.reset("insmod /spe.ko")
                output, log = self.shell(f"""
                    spin 60 & outsider=$!
                    (join web; exec spin 60) & echo $!
                    (join web/worker; exec spin 60) & echo $!
                    await '[ $(pidof spin | wc -w) = 3 ]'
                    start -e {event} -G web; sleep 0.7; killall spin; await 'rmdir /sys/fs/cgroup/web/worker'; await 'rmdir /sys/fs/cgroup/web'
                    wait $recorder; cat log >&2""")
                self.assertIn("The control group was removed", log)
                self.assertEqual({pid: self.known(journey) for pid, journey in self.journeys().items()},
                                 dict(zip(output.split(), (["/web"], ["/web/worker"]))))

    def test_refusals(self):
        self.reset("mkdir -p /sys/fs/cgroup/idle")
        for name in "absent", "../..", "/tmp", "idle/cgroup.procs", "''":
            self.assertIn("there is no control group", self.shell(f"spescope record -G {name}", status=1)[1])
        for name in "idle", "/idle/", "/sys/fs/cgroup/idle":
            self.assertIn("wrote", self.shell(f"spescope record -G {name} -- true")[1])
        self.assertIn("perf_event_paranoid=0", self.shell("as-user spescope record -G idle", status=1)[1])
        self.assertIn("mount -t cgroup2", self.shell("unshare -m sh -c 'umount /sys/fs/cgroup; spescope record -G idle'", status=1)[1])

    def test_forks_and_moves(self):
        """The second group is made meanwhile, by a task that only -a follows."""
        for options in "-p $shell", "-a", "-S -m ,16M -p $shell", "-e cpu-clock -p $shell":
            with self.subTest(options):
                self.reset("insmod /spe.ko records_per_tick=1; rmdir /sys/fs/cgroup/second; true")
                self.shell(f"""
                    mkfifo go
                    (join first; read x < go; spin 60 & wait) & shell=$!
                    await 'grep -q first /proc/$shell/cgroup'
                    start {options}; echo > go; await 'pidof spin'; sleep 0.6; join second $(pidof spin); sleep 0.6; stop""")
                (journey,) = self.journeys().values()
                self.assertEqual(self.known(journey), ["/first", "/second"])
                if "cpu-clock" in options:
                    self.assertEqual(len(journey), 2)
                by_perf = subprocess.run(["perf", "script", "-f", "-i", self.capture, "--itrace=i1i", "-F", "tid"],
                                         capture_output=True, text=True, check=True, env=self.env)
                self.assertEqual(len(by_perf.stdout.split()), self.health()["samples"])

    def test_a_move_that_a_flight_recorder_has_folded(self):
        self.reset("insmod /spe.ko")
        self.shell("""
            start -S -m ,16K -- taskset 1 spin 60; await 'pidof spin'; sleep 0.2
            join moved-$$ $(pidof spin); sleep 1; snapshot 1; stop; cat /proc/self/cgroup""")
        (journey,) = self.journeys().values()
        self.assertRegex(str(journey), r"^\[\('/moved-\d+', \d+\)\]$")


class Names(GuestCase):
    def hottest(self, columns, *arguments):
        return Counter(self.samples(columns, *arguments)).most_common(1)[0][0]

    def test_names_outlive_the_container(self):
        self.reset("insmod /spe.ko records_per_tick=1")
        self.shell(CONTAINER + """
            (join box; contain '/app/server 60') & await 'pidof server'
            (join elsewhere; exec tmux -c 'sleep 60') &
            start -e arm_spe//u -G box
            (join box; contain '/app/generated jit 1; true')
            killall -9 server; stop""")
        self.fetch_capture()
        self.assertEqual(self.hottest("symbol", "--comm", "server"), ("[unknown]",))
        self.fetch_cache()
        self.assertEqual(self.hottest("symbol,dso,cgroup", "--comm", "server"), ("hot_loop", "server", "/box"))
        self.assertEqual(self.hottest("symbol", "--comm", "generated"), ("compiled loop",))
        self.assertEqual(list(self.folder.glob("debug/**/tmux")), [])
        by_perf = subprocess.check_output(["perf", "--buildid-dir", self.folder / "debug", "script", "-f", "-i", self.capture,
                                           "--itrace=i1i", "-F", "ip,sym"], text=True, stderr=subprocess.DEVNULL, env=self.env)
        self.assertEqual(by_perf.count("hot_loop"), len(self.samples("pid", "--symbol", "hot_loop")))

    def test_programs_without_a_build_id(self):
        for options in "", "-S -m 4":
            self.reset()
            self.shell(CONTAINER + f"""
                (join box; contain '/app/early 60') & await 'pidof early'
                start {options} -F 200 -e cpu-clock:u -G box
                (join box; contain '/app/late 60') & await 'pidof late'; sleep 1.5
                stop; killall -9 early late""")
            self.fetch_capture()
            self.fetch_cache()
            for comm in "early", "late":
                self.assertEqual(self.hottest("symbol,dso", "--comm", comm), ("hot_loop", comm))
            by_perf = subprocess.check_output(["perf", "--buildid-dir", self.folder / "debug", "script", "-f", "-i", self.capture, "-F", "comm,ip,sym"],
                                              text=True, stderr=subprocess.DEVNULL, env=self.env)
            self.assertRegex(by_perf, r"early .* hot_loop")

    def test_a_jit_map_is_not_reached_through_a_link(self):
        self.reset()
        self.shell(CONTAINER + """
            echo '0 1 secret' > /tmp/private
            spescope record -e cpu-clock:u -- sh -c 'ln -s /tmp/private /tmp/perf-$$.map; exec generated jit 0'
            [ -d debug/.build-id ] && [ ! -e 'debug/[jit]' ]""")

    def test_the_kernel_its_modules_and_bpf(self):
        self.reset("insmod /spe.ko records_per_tick=1")
        _, log = self.shell("""
            export PERF_BUILDID_DIR=/tmp/debug
            generated bpf 60 > loaded & early=$!; await '[ -s loaded ]'
            start -a; cp /usr/local/bin/generated late; ./late bpf 1; kill $early
            timeout 1 sh -c 'while :; do read x < /sys/module/spe/parameters/written; done'
            dd if=/dev/urandom of=/dev/null bs=64k count=100; stop
            grep -w -e _text -e chacha_permute /proc/kallsyms >&2; grep ^spe /proc/modules >&2""")
        self.fetch_capture()
        self.fetch_cache()
        for comm in "generated", "late":
            self.assertTrue([name for name, in self.samples("symbol", "--comm", comm) if name.endswith("_multiply")], comm)
        self.assertIn(("chacha_permute",), self.samples("symbol", "--comm", "dd"))
        maps = subprocess.check_output(["perf", "script", "-f", "-i", self.capture, "--show-mmap-events", "--no-itrace"], text=True, stderr=subprocess.DEVNULL, env=self.env)
        text = next(line.split()[0] for line in log.splitlines() if line.endswith(" _text"))
        self.assertRegex(maps, rf"\[0x{text}\(\w+\) @ 0x{text} <\w{{40}}>\]: r-xp \[kernel.kallsyms\]_text")
        self.assertRegex(maps, rf"\[{log.split()[-2]}\(\w+\) @ 0 <\w{{40}}>\]: r-xp \[spe\]")
