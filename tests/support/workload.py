"""A random but repeatable system-wide capture, with the right answer for each of its samples."""

from __future__ import annotations

import random
from pathlib import Path
from typing import NamedTuple

from support import spe
from support.binaries import Binary
from support.perfdata import IDLE, NEOVERSE_N1, Task, Writer, ns

# A Neoverse data source: its name, share, usual latency and event bits.
SOURCES = {
    0: ("l1", 75, 6, 0),
    8: ("l2", 12, 18, spe.L1D_MISS),
    9: ("peer-core", 2, 120, spe.L1D_MISS),
    11: ("system-cache", 6, 80, spe.L1D_MISS | spe.LLC_ACCESS),
    14: ("dram", 5, 300, spe.L1D_MISS | spe.LLC_ACCESS | spe.LLC_MISS),
}


def random_record(rng: random.Random, pc: int) -> spe.Record:
    op = rng.choices(["load", "store", "branch", "other"], [35, 15, 20, 30])[0]
    issue = rng.randrange(1, 40)
    record = spe.Record(pc, op=op, events=spe.RETIRED, issue=issue, total=issue + rng.randrange(1, 6))
    if op == "branch":
        record.events = spe.RETIRED | rng.choices([0, spe.NOT_TAKEN, spe.MISPREDICT], [12, 7, 1])[0]
        record.target = pc + 4 * rng.randrange(-64, 64)
    elif op != "other":
        source = rng.choices(list(SOURCES), [entry[1] for entry in SOURCES.values()])[0] if op == "load" else 0
        walk = rng.random() < 0.03
        record.xlat = rng.randrange(30, 150) if walk else 1
        record.total = issue + record.xlat + int(SOURCES[source][2] * (0.7 + min(rng.expovariate(3), 8)))
        record.events = spe.L1_HIT | SOURCES[source][3] | walk * spe.TLB_MISS
        record.source = source if op == "load" else None
        record.vaddr = 0xFFFE_0000_0000 + 8 * rng.getrandbits(28)
    return record


def library_base(pid: int, library: int) -> int:
    return 0xFF00_0000_0000 + (pid << 28) + (library << 24)


class Sample(NamedTuple):
    cpu: int
    task: Task
    symbol: str
    dso: str
    record: spe.Record

    def row(self) -> dict[str, str]:
        """Its cells in the samples view."""
        record = self.record
        memory = record.op in ("load", "store")
        cells = {
            "time_ns": ns(record.ticks or 0), "cpu": self.cpu, "pid": self.task.pid, "tid": self.task.tid,
            "comm": f"job-{self.task.tid}", "symbol": self.symbol, "dso": self.dso, "op": record.op,
            "total_lat": record.total, "issue_lat": record.issue, "xlat_lat": record.xlat, "source_raw": record.source,
            "source": SOURCES[record.source or 0][0] if memory else None,
            "inferred": int(record.source is None) if memory else None,
            **{name: value and hex(value) for name, value in
               (("pc", record.pc), ("vaddr", record.vaddr), ("target", record.target))},
        }
        return {name: "" if value is None else str(value) for name, value in cells.items()}


def write_workload(path: Path, libraries: list[Binary], count: int, *, by_switch: bool = False, seed: int = 1) -> list[Sample]:
    """Returns the samples in time order. No two have the same time."""
    cpus, rounds = 4, 3
    rng = random.Random(seed)
    tasks = [Task(pid, pid + n) for pid in (100, 200, 300) for n in range(3)]
    code = [(n, function) for n, library in enumerate(libraries) for function in library.functions]
    code = rng.sample(code, min(len(code), 300))
    samples: list[Sample] = []
    with Writer(path, [NEOVERSE_N1] * cpus, switches=by_switch) as out:
        for task in tasks:
            out.name(task, f"job-{task.tid}")
        for n, library in enumerate(libraries):
            out.build_ids[str(library.path)] = library.build_id
            for pid in sorted({task.pid for task in tasks}):
                out.map(pid, library_base(pid, n), library.text_size, library.path)
        running, start = [IDLE] * cpus, 1000
        for _ in range(rounds):
            for cpu in range(cpus):
                first, now = len(samples), start + cpu
                for _ in range(count // rounds // cpus):
                    if running[cpu] == IDLE or rng.random() < 0.02:
                        task, now = rng.choice(tasks), now + cpus
                        if by_switch:
                            out.switch(cpu, running[cpu], task, now)
                        running[cpu] = task
                    n, function = code[int(len(code) * rng.random() ** 3)]
                    pc = library_base(running[cpu].pid, n) + function.start + 4 * rng.randrange(function.size // 4)
                    record = random_record(rng, pc)
                    record.ticks = now = now + cpus * rng.randrange(1, 30)
                    record.tid = None if by_switch else running[cpu].tid
                    samples.append(Sample(cpu, running[cpu], function.name, libraries[n].path.name, record))
                out.trace(cpu, (sample.record for sample in samples[first:]))
            out.round()
            start = (max(sample.record.ticks or 0 for sample in samples) // cpus + 1) * cpus
    return sorted(samples, key=lambda sample: sample.record.ticks or 0)
