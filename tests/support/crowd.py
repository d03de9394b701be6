"""Captures that put rows into every view, and a way to ask for all of those, for comparing two runs of the program."""

from __future__ import annotations

import random
import re
from pathlib import Path
from struct import pack

from support import spe
from support.allocations import Allocate, log_records
from support.binaries import Binary
from support.case import Case
from support.ordinary import FIELDS, FIRST_ID, Event, SampleWriter, data_src
from support.perfdata import TRUNCATED, Task, ns
from support.scene import BASE, DRAM, Scene, compile_program
from support.workload import random_record

TASKS = tuple(Task(pid, pid + n) for pid in (100, 200, 300) for n in range(3))
HEAP, CALLCHAIN, PREDICATED = 0xFFFE_0000_0000, 1 << 5, (0, 0x2C)
END_OF_SNAPSHOT = b"SPESCOPE" + pack("<Q", 3)


def instructions(program: Binary) -> list[int]:
    return [function.start + offset for function in program.functions for offset in range(0, function.size, 4)]


def write_trace(path: Path, program: Binary) -> None:
    """Each CPU has two blocks of samples. Times, counts and latencies often tie, so that any order left to chance shows."""
    rng, code = random.Random(1), instructions(program)
    with Scene(path, program, TASKS) as scene:
        scene.nodes(["0-3", "4-8"], [[0], [1]])
        scene.name(TASKS[1], "größe-\udcff\x7f", 4000)  # bytes that are negative where char is signed
        scene.run(2, 0, 0, 5000, TRUNCATED)
        for cpu, task in enumerate(TASKS):
            scene.map(task.pid, HEAP, 1 << 31, "[heap]", data=True)
            blocks = (Allocate(n, HEAP + (3 * n + cpu % 3 << 24), 1 << 23, [BASE + code[n % len(code)]]) for n in range(1, 40))
            scene.file.write(log_records(task.tid, blocks))
            for tick in range(1, 8500):
                record = random_record(rng, BASE + (rng.choice(code) if tick % 8 else (1 << 24) + 4 * rng.getrandbits(14)))
                record.ticks, record.tid = tick, task.tid
                if record.vaddr:
                    record.vaddr = rng.choice([record.vaddr, BASE + program["stats"] + 8 * (cpu % 3),
                                               BASE + program["huge"] + 8 * rng.randrange(2000)])
                    record.paddr = record.vaddr % (1 << 31)
                    if record.pc in (BASE + code[3], BASE + code[-3]):  # for the findings
                        record.op, record.source, record.total = "load", DRAM, 400
                elif record.op == "other" and tick % 4 == 0:
                    record.op, record.events = PREDICATED, spe.RETIRED | rng.choice([0, 1 << 17, 3 << 17])
                scene.records[cpu].append(record)
            scene.trace(cpu, scene.records.pop(cpu))
            if cpu % 4 == 0:
                scene.record(68, END_OF_SNAPSHOT + pack("<4Q", ns(8000), *task, 0))  # with a trigger's hit


class ChainWriter(SampleWriter):
    def __enter__(self) -> ChainWriter:
        return self

    def _events(self) -> list[tuple[str, bytes, bytes]]:
        return [(name, attr.replace(pack("<Q", FIELDS), pack("<Q", FIELDS | CALLCHAIN)), ids) for name, attr, ids in super()._events()]

    def chain(self, task: Task, at: int, cpu: int, pcs: list[int], latency: int) -> None:
        fixed = pack("<QQii4Q", FIRST_ID, pcs[0], *task, ns(at), HEAP + 8 * latency, cpu, 1000)
        self.record(9, fixed + pack(f"<{len(pcs) + 3}Q", len(pcs), *pcs, latency, data_src("load", "hit l2")), 2)


def write_samples(path: Path, program: Binary) -> None:
    """Ordinary samples with call chains, enough for several jobs."""
    rng, code = random.Random(2), [BASE + pc for pc in instructions(program)]
    with ChainWriter(path, [Event("cycles")]) as out:
        for task in TASKS:
            out.name(task, f"thread-{task.tid}")
            out.map(task.pid, BASE, program.text_size, program.path)
        for tick in range(2, 26_000):
            out.chain(rng.choice(TASKS), tick // 2, tick % 4, rng.choices(code, k=rng.randrange(1, 6)), rng.randrange(1, 200))
            if tick % 2000 == 0:
                out.round()


class CrowdCase(Case):
    trace: Path
    chains: Path

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        program = compile_program(cls.shared)
        cls.trace, cls.chains = cls.shared / "trace.data", cls.shared / "chains.data"
        write_trace(cls.trace, program)
        write_samples(cls.chains, program)

    def questions(self) -> list[tuple[Path, list[str]]]:
        """Each is a capture and the options of a report. No view is left out."""
        views = re.split(r"there are: |, ", self.refusal("report", "--view", "?", status=2).strip())[1:]
        self.assertIn("sharing", views)
        need_stacks = "stacks", "callers", "callees"
        of_trace = [f"--view {view}" + " --symbol reader" * (view == "annotate") for view in views if view not in need_stacks]
        of_trace += ["--view samples --sort total_lat --limit 3000 --columns cpu,time_ns,total_lat,object,line",
                     "--group-by comm,line,variable --filter total_lat>20", "--group-by pc --pid 200"]
        of_chains = [f"--view {view}" for view in (*need_stacks, "functions", "profile")]
        of_chains += ["--view samples --columns time_ns,cpu,tid,pc,stack"]
        return [(capture, options.split()) for capture, asked in ((self.trace, of_trace), (self.chains, of_chains)) for options in asked]

    def assert_same_table(self, found: str, expected: str) -> None:
        self.assertGreater(expected.count("\n"), 1, "the view has no rows")
        self.assert_same(found.split("\n"), expected.split("\n"))
