"""A synthetic capture of a machine with two processes. All that belongs to the second has "canary" in its name, and all
that --redact must remove has "private"."""

from __future__ import annotations

import os
import re
import subprocess
from pathlib import Path
from struct import pack, unpack

from support import spe
from support.allocations import Allocate, log_records
from support.binaries import Binary, cross
from support.case import PROGRAM, Case
from support.perfdata import NOBODY, Task, c_string, counted_string
from support.scene import BASE, DRAM, PEER_CORE, Scene

OURS, HELPER, THEIRS = Task(100, 100), Task(100, 101), Task(987654, 987654)
HEAP, SHARED, JIT, FAR = 0xFFFE_0000_0000, 0xFFFD_0000_0000, 0xFFFC_0000_0000, 0x10_0000

# Both programs have a `counts` and a `struct node`, and the other's come first.
SOURCE = """\
struct node { struct node *next; long NAME_key; PADDING };
_Alignas(64) struct { long NAME_hits, NAME_misses; } counts;
struct UNUSED_type { long UNUSED_member; } UNUSED_variable;
static inline __attribute__((always_inline)) long NAME_peek(struct node *node) { return node->NAME_key; }
long NAME_walk(struct node *node) { return NAME_peek(node); } /* private text */
void NAME_hit(void) { counts.NAME_hits = 1; }
void NAME_miss(void) { counts.NAME_misses = 1; }
/* A canary in a comment. */
long UNUSED_function(void) { return UNUSED_variable.UNUSED_member; }
"""


def mix(hashed: int, *words: int) -> int:
    """This and the next are those of decode/base/hash.h, whose values stores hold."""
    for word in words:
        hashed = (hashed ^ word) * 0x9E3779B97F4A7C15 % 2**64
        hashed ^= hashed >> 32
    return hashed


def hash_bytes(data: bytes) -> int:
    lanes = [len(data), 1, 2, 3]
    while len(data) >= 32:
        lanes, data = [mix(lane, word) for lane, word in zip(lanes, unpack("<4Q", data[:32]))], data[32:]
    while len(data) >= 8:
        lanes[0], data = mix(lanes[0], *unpack("<Q", data[:8])), data[8:]
    lanes[1] = mix(lanes[1], int.from_bytes(data, "little")) if data else lanes[1]
    return mix(0, *lanes, 0)


def build(folder: Path, name: str, padding: str) -> Binary:
    folder.mkdir(parents=True)
    (folder / f"{name}.c").write_text(SOURCE.replace("NAME", name).replace("UNUSED", "unused_canary").replace("PADDING", padding))
    cross("gcc", "-O1", "-g", "-fPIC", "-fvisibility=protected", "-shared", "-nostdlib", "-Wl,--build-id", folder / f"{name}.c", "-o", folder / name)
    return Binary(folder / name)


def first(program: Binary, function: str, mnemonic: str) -> int:
    listing = cross("objdump", "--no-show-raw-insn", f"--disassemble={function}", program.path)
    return int(re.findall(rf"^ *(\w+):\t{mnemonic}", listing, re.M)[-1], 16)


def run_process(scene: Scene, program: Binary, name: str, tasks: tuple[Task, Task], base: int, shared: int) -> None:
    shift = base - BASE
    load, stores = first(program, f"{name}_walk", "ldr"), [first(program, f"{name}_{end}", "str") for end in ("hit", "miss")]
    for n in range(60):
        scene.add(1, tasks[0], shift + load, vaddr=HEAP + 64 * n + 8, source=DRAM, total=300, events=spe.L1_HIT | spe.L1D_MISS)
        scene.add(1, tasks[0], shift + load, vaddr=shared + 8, source=PEER_CORE, total=90)
        for side, task in enumerate(tasks):
            address = base + program["counts"] + 8 * side
            scene.add(1, task, shift + stores[side], op="store", vaddr=address)
            scene.add(1, task, shift + load, vaddr=address, source=PEER_CORE, total=120)
    scene.add(5, tasks[0], shift + load + 4, op="branch", target=base + program[f"{name}_hit"], events=spe.RETIRED)
    scene.add(3, tasks[0], JIT - BASE, op="other")


def write_machine(path: Path, ours: Binary, theirs: Binary, symfs: Path) -> None:
    with Scene(path, ours, (OURS, HELPER, THEIRS)) as scene:
        scene.more_features[3] = counted_string("private-host")
        scene.more_features[11] = pack("<I", 2) + counted_string("perf") + counted_string("--password=private-canary")
        scene.name(THEIRS, "canary-thread")
        scene.map(THEIRS.pid, BASE + FAR * 64, theirs.text_size, theirs.path)
        scene.map(THEIRS.pid, SHARED - FAR, 4096, "/dev/shm/canary-memory", data=True, shared=True, inode=7)
        for number, (task, shared, group) in enumerate([(THEIRS, SHARED + FAR, "/canary.slice"), (OURS, SHARED, "/private.slice")], 1):
            scene.event(19, pack("<Q", number) + c_string(group), NOBODY, None)
            scene.event(19, pack("<3Q", number, 0, 0), task, None)
            scene.map(task.pid, HEAP, 1 << 20, "[heap]", data=True)
            scene.map(task.pid, shared, 4096, "/run/private folder/queue", data=True, shared=True, inode=9)
            scene.map(task.pid, JIT, 4096, "//anon")
        scene.map(OURS.pid, SHARED + 2 * FAR, 4096, "/srv/untouched-canary", data=True)
        (symfs / "perf-100.map").write_text(f"{JIT:x} 40 JS:*render /home/private folder/view.js:12\n{JIT + 64:x} 40 jit_canary\n")
        (symfs / f"perf-{THEIRS.pid}.map").write_text(f"{JIT:x} 40 their_jit_canary\n")
        for task, caller in (OURS, BASE + ours["ours_hit"]), (THEIRS, BASE + FAR * 64 + theirs["canary_hit"]):
            scene.file.write(log_records(task.tid, (Allocate(1, HEAP + 64 * n, 64, [caller + 4]) for n in range(60))))
        scene.ticks = 10
        run_process(scene, theirs, "canary", (THEIRS, THEIRS), BASE + FAR * 64, SHARED + FAR)
        scene.trace(2, scene.records.pop(2))
        scene.record(68, b"SPESCOPE" + pack("<Q", 3))
        scene.record(68, b"SPESCOPE" + pack("<2Q", 6, 1) + c_string("canary snapshot"))
        run_process(scene, ours, "ours", (OURS, HELPER), BASE, SHARED)


class MachineCase(Case):
    """Each test has the capture, imported, as perf.data."""

    ours: Binary
    theirs: Binary

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        cls.ours = build(cls.shared / "private" / "work", "ours", "")
        cls.theirs = build(cls.shared / "canary", "canary", "long more;")
        (cls.shared / "private" / "maps").mkdir()
        write_machine(cls.shared / "machine.data", cls.ours, cls.theirs, cls.shared / "private" / "maps")

    def setUp(self) -> None:
        super().setUp()
        self.env["XDG_STATE_HOME"] = str(self.shared / "state")
        os.link(self.shared / "machine.data", self.capture)
        self.run_program("import", "--symfs", self.shared / "private" / "maps")

    def views(self) -> list[str]:
        return re.split(r"there are: |, ", self.refusal("report", "--view", "?", status=2).strip())[1:]

    def calls(self, *arguments: object) -> str:
        """The system calls of a run that name a file, connect, or start a program."""
        log = self.folder / "calls.log"
        environment = {**self.env, "ASAN_OPTIONS": "detect_leaks=0"}  # LeakSanitizer needs ptrace itself
        subprocess.run(["strace", "-f", "-s0", "-o", log, "-e", "trace=%file,%network", PROGRAM, *map(str, arguments)],
                       cwd=self.folder, env=environment, capture_output=True, check=True, timeout=120)
        return log.read_text()
