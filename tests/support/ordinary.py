"""Writes perf.data files that hold synthetic ordinary samples, alone or beside SPE trace."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from struct import pack
from typing import NamedTuple

from support.perfdata import DATA_AT, NEOVERSE_N1, TRACKER_ID, Task, Writer, counted_string, ns

HARDWARE, SOFTWARE, TRACEPOINT, CACHE, RAW = range(5)
INHERIT, EXCLUDE_USER, EXCLUDE_KERNEL, PRECISE = 1 << 1, 1 << 4, 1 << 5, 1 << 15
READ, CALLCHAIN, BRANCH_STACK, REGS_USER = 1 << 4, 1 << 5, 1 << 11, 1 << 12
KERNEL_MARK, USER_MARK, DEFERRED_MARK = 2**64 - 128, 2**64 - 512, 2**64 - 640
# IDENTIFIER, IP, TID, TIME, ADDR, CPU, PERIOD, WEIGHT and DATA_SRC.
FIELDS = 1 << 16 | 1 << 0 | 1 << 1 | 1 << 2 | 1 << 3 | 1 << 7 | 1 << 8 | 1 << 14 | 1 << 15
FIRST_ID = 100

LEVEL_FLAGS = "na hit miss l1 lfb l2 l3 loc_ram rem_ram1 rem_ram2 rem_cce1 rem_cce2 io unc".split()


def data_src(op: str, level: str = "na", *, number: int = 0, snoop: str = "na", tlb: str = "na", remote: bool = False,
             hops: int = 0, peer: bool = False, locked: bool = False) -> int:
    """Each text is flags, as <linux/perf_event.h> names them, with spaces between."""

    def flags(text: str, names: list[str]) -> int:
        return sum(1 << names.index(word) for word in text.split())

    return (flags(op, "na load store pfetch exec".split()) | flags(level, LEVEL_FLAGS) << 5
            | flags(snoop, "na none hit miss hitm".split()) << 19 | 1 + locked << 24
            | flags(tlb, "na hit miss l1 l2 wk os".split()) << 26 | number << 33 | remote << 37 | peer << 39 | hops << 43)


class Event(NamedTuple):
    name: str = ""
    type: int = HARDWARE
    config: int = 0
    flags: int = 0
    fields: int = 0  # beside FIELDS
    read_format: int = 0
    branch_type: int = 0
    registers: int = 0
    more_ids: Sequence[int] = ()
    period: int = 1


class SampleWriter(Writer):
    """Without `spe` the file has no trace. The events are named in it only if some have a name."""

    def __init__(self, path: Path, events: Sequence[Event] = (Event("cycles"),), *, spe: bool = False, pipe: bool = False,
                 pmus: dict[int, str] | None = None, models: Sequence[int] = (NEOVERSE_N1,) * 4, period: int = 2048) -> None:
        self.ordinary, self.spe, self.pmus = events, spe, pmus or {}
        super().__init__(path, models, pipe=pipe, period=period)

    def __enter__(self) -> SampleWriter:
        return self

    def record(self, kind: int, body: bytes, misc: int = 0) -> None:
        if self.spe or kind != 70:
            super().record(kind, body, misc)

    def sample(self, task: Task, at: int, pc: int = 0x1000, *, event: int = 0, cpu: int = 0, period: int = 1, address: int = 0,
               latency: int = 0, source: int = data_src("na"), words: Sequence[int] = (), last: bytes = b"",
               kernel: bool = False) -> None:
        """`words` are the event's own `fields`, and `last` follows them all."""
        body = pack(f"<QQii{6 + len(words)}Q", FIRST_ID + event, pc, *task, ns(at), address, cpu, period, *words, latency, source)
        self.record(9, body + last, 1 if kernel or pc >> 63 else 2)

    def _events(self) -> list[tuple[str, bytes, bytes]]:
        own = [(event.name, pack("<II5Q24xQQ40x", event.type, 128, event.config, event.period, FIELDS | event.fields,
                                 event.read_format, self.flags | event.flags, event.branch_type, event.registers),
                pack(f"<{1 + len(event.more_ids)}Q", FIRST_ID + n, *event.more_ids)) for n, event in enumerate(self.ordinary)]
        assert 104 + 152 * (len(own) + 2) <= DATA_AT or self.pipe
        inherited = super()._events()
        return own + [event for event in inherited if self.spe or event[2] == pack("<Q", TRACKER_ID)]

    def _features(self) -> dict[int, bytes]:
        features = super()._features()
        if not any(event.name for event in self.ordinary):
            del features[12]
        if not self.spe:
            features[16] = pack("<I", len(self.pmus)) + b"".join(
                pack("<I", number) + counted_string(name) for number, name in self.pmus.items())
        return features
