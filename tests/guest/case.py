"""A test that runs scripts in the guest. All share one, which boots when the first needs it."""

from __future__ import annotations

import atexit
import io
import tarfile
from contextlib import ExitStack
from functools import cache
from pathlib import Path

from guest.machine import Guest, guest_build
from support.case import PROGRAM, Case

SPIN = Path(PROGRAM).with_name("spin")

# Shell functions for every script.
PRELUDE = """
export PERF_BUILDID_DIR=/dev/null  # reading kallsyms takes seconds here
await() { limit=$(($(date +%s) + 60)); until eval "$1"; do [ $(date +%s) -lt $limit ] || never "$1"; sleep 0.1; done; }
never() { echo "never: $1" >&2; cat log >&2 2>/dev/null; tmux capture-pane -p >&2 2>/dev/null; exit 1; }
start() { : >log; spescope record "$@" 2>log & recorder=$!; await 'grep -q "recording to" log || { ! kill -0 $recorder && cat log >&2 && exit 1; }'; }
snapshot() { kill -USR2 $recorder; await "grep -q 'took snapshot $1\\$' log"; }
stop() { kill -TERM $recorder; wait $recorder; cat log >&2; }
written() { tr ' ' '\\n' < /sys/module/spe/parameters/written | awk '{ sum += $1 } END { print sum }'; }
join() { mkdir -p "/sys/fs/cgroup/$1"; echo "${2:-0}" > "/sys/fs/cgroup/$1/cgroup.procs"; }
screen() { tmux capture-pane -p; }
"""

RESET = """
killall -9 spescope spin replay generated tmux 2>/dev/null; sleep 0.2; rm -rf /tmp/* /tmp/.cache
echo 2 > /proc/sys/kernel/perf_event_paranoid
for module in arm_spe_pmu spe replay; do if [ -d /sys/module/$module ]; then await "rmmod $module"; fi; done
"""


@cache
def shared_guest() -> Guest:
    build = guest_build()
    resources = ExitStack()
    atexit.register(resources.close)
    return resources.enter_context(Guest([PROGRAM, SPIN, "tmux", *(build / name for name in ("replay", "generated", "family", "spin-anonymous"))]))


class GuestCase(Case):
    prelude = PRELUDE

    def choose_guest(self) -> Guest:
        if shared_guest().has_hung:
            shared_guest.cache_clear()
        return shared_guest()

    def setUp(self) -> None:
        super().setUp()
        self.guest = self.choose_guest()
        self.env["PERF_BUILDID_DIR"] = str(self.folder / "debug")

    def reset(self, script: str = "") -> None:
        self.shell(RESET + script)

    def shell(self, script: str, status: int = 0) -> tuple[str, str]:
        """Returns standard output and standard error."""
        result = self.guest.run(self.prelude + script, timeout=240)
        self.assertEqual(result.status, status, result.stderr + result.stdout)
        return result.stdout, result.stderr

    def fetch_capture(self) -> None:
        self.capture.write_bytes(self.guest.fetch("/tmp/perf.data"))

    def fetch_cache(self) -> None:
        """Makes the guest's /tmp/debug this test's build-ID cache."""
        self.shell("tar cf debug.tar debug")
        with tarfile.open(fileobj=io.BytesIO(self.guest.fetch("/tmp/debug.tar"))) as archive:
            archive.extractall(self.folder)
