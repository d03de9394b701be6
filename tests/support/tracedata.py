"""Writes perf.data files that hold synthetic CoreSight or Intel PT trace."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from struct import pack
from typing import Any

from support import etm, pt
from support.execution import Execution
from support.perfdata import EPOCH_NS, FIRST_PMU, NEOVERSE_N1, NOBODY, NS_PER_TICK, Task, Writer, counted_string

RAW = 0x100  # an AUX flag: CoreSight trace without frames


class TraceWriter(Writer):
    def __init__(self, path: Path, pmu: str, arch: str, config: int, info: bytes, cpus: int, **options: Any) -> None:
        self.pmu, self.arch, self.config, self.info = pmu, arch, config, info
        super().__init__(path, (NEOVERSE_N1,) * cpus, **options)

    def record(self, kind: int, body: bytes, misc: int = 0) -> None:
        super().record(kind, self.info if kind == 70 else body, misc)

    def process(self, task: Task, execution: Execution, at: int | None = None, path: Path | None = None) -> None:
        self.name(task, "traced", at, execs=at is not None)
        self.map(task.pid, execution.start, execution.length, path or execution.path, at, offset=execution.offset,
                 build_id=execution.binary.build_id)

    def runs(self, cpu: int, runs: list[bytes], at: int, flags: int = 0, task: Task = NOBODY, ring_tid: int = -1) -> None:
        """One chunk, and an AUX record for each run in it. With `cpu` -1 the ring is the task's."""
        ring_tid = task.tid if cpu < 0 else ring_tid
        start = self.positions.get(cpu if cpu >= 0 else ring_tid, 0)
        for data in runs:
            self.run(max(cpu, 0), start, len(data), at, flags, task)
            start += len(data)
        self.trace(cpu, runs, ring_tid)

    def _events(self) -> list[tuple[str, bytes, bytes]]:
        (_, attr, ids), tracker = super()._events()
        sample_type = int.from_bytes(attr[24:32], "little") & ~(1 << 15)
        return [(f"{self.pmu}//u", attr[:8] + pack("<3Q", self.config, 1, sample_type) + attr[32:], ids), tracker]

    def _features(self) -> dict[int, bytes]:
        features = {**super()._features(), 6: counted_string(self.arch), 16: pack("<II", 1, FIRST_PMU) + counted_string(self.pmu)}
        if self.arch == "x86_64":
            features[9] = counted_string("GenuineIntel,6,143,8")
        return features


class CoreSightWriter(TraceWriter):
    """`ids` has the trace ID that the header gives each CPU, and `config` is TRCCONFIGR."""

    def __init__(self, path: Path, ids: Mapping[int, int], *, version: int = 1, ete: bool = False,
                 config: int = etm.CONTEXT_ID, snapshot: bool = False, speculation: int = 0, **options: Any) -> None:
        words = [3, version, FIRST_PMU << 32 | len(ids), snapshot]
        for cpu, trace_id in ids.items():
            values = [config, trace_id, *(etm.ETE_REGISTERS if ete else etm.ETM4_REGISTERS), *[1] * (version > 1)]
            values[5] = speculation  # TRCIDR8
            words += [0x0101010101010101 * (0x50 if ete else 0x40), cpu, *[len(values)] * (version > 0), *values]
        asked = [(etm.CONTEXT_ID, 14), (etm.CONTEXT_IN_VMID, 15), (etm.TIMESTAMPS, 28), (etm.RETURN_STACK, 29)]
        super().__init__(path, "cs_etm", "aarch64", sum(1 << bit for flag, bit in asked if config & flag),
                         pack(f"<{len(words)}Q", *words), max(ids) + 1, **options)

    def trace_id(self, cpu: int, trace_id: int, sink: int | None = None, task: Task = NOBODY, major: int = 0) -> None:
        self.event(21, pack("<Q", trace_id | (0 if sink is None else sink << 8 | 1 << 56) | major << 60), task, 1, cpu)


class PtWriter(TraceWriter):
    def __init__(self, path: Path, cpus: int = 4, *, config: int = pt.DEFAULT, per_cpu: bool = True, snapshot: bool = False,
                 **options: Any) -> None:
        words = [1, FIRST_PMU, 20, NS_PER_TICK << 20, EPOCH_NS, 1, pt.TSC, pt.NO_RETURN_COMPRESSION,
                 3 if options.get("switches") else 0, snapshot, per_cpu, pt.MTC, pt.MTC_PERIOD, pt.TICKS_PER_CRYSTAL, 1,
                 pt.CYC, 20, 0]
        options.setdefault("clock", pack("<3Q", *words[2:5]))  # the TSC is not a short counter
        super().__init__(path, "intel_pt", "x86_64", config, pack(f"<{len(words)}Q", *words), cpus, **options)
