"""Writes the first inputs of each fuzz target, all synthetic, to FOLDER/TARGET/."""

from __future__ import annotations

import random
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from struct import pack

from support import spe
from support.workload import random_record

Seeds = Iterator[bytes]


def spe_streams() -> Seeds:
    rng = random.Random(1)
    for extended in False, True:
        for padding in 0, 5, 40:
            records = [random_record(rng, 0x400000 + 4 * n) for n in range(16)]
            ending = spe.END if padding == 5 else spe.timestamp(rng.getrandbits(40))
            yield b"".join(b"".join(record.packets(extended)) + ending + bytes(padding) for record in records)
    yield b"\x23\x00" + bytes(spe.Record(0xFFFF_8000_0000_1000, 7, 5, (1, 0x58), paddr=0x1000, source=0x108)) * 3


def block_column(field: int, rows: int, style: int) -> tuple[bytes, bytes]:
    """A directory entry without its checksum, and the data: constant, packed, deltas, runs or sparse."""
    encoding, width, count, runs, data = [
        (0, 0, rows, 0, b""),
        (0, 1, rows, 0, b"\x5a" * (rows // 8)),
        (1, 1, rows, 0, b"\x10".ljust(rows // 8, b"\0")),
        (2, 1, rows, 2, pack("<HHB", 3, rows - 3, 2)),
        (0, 1, rows // 2, 0, b"\x55" * (rows // 8) + b"\x33" * (rows // 16)),
    ][style]
    return pack("<BBBxHHIIQQ", field, encoding, width, count, runs, len(data), 0, 1, 1 + width), data


def blocks() -> Seeds:
    for choice in range(24):
        rows = 16 << choice % 3
        columns = [block_column(field, rows, 0 if field == 2 else (field + choice) % 5) for field in range(17)]
        yield (pack("<BIHH", choice | choice % 2 << 7, 0, rows, len(columns))
               + b"".join(entry for entry, _ in columns) + b"".join(data for _, data in columns))


def filters() -> Seeds:
    for text in [
        "pid=1,2 op=load total_lat>100 symbol~alloc", r'comm="task 1","a\"b\x0a" dso!~lib', "cpu=0-3 tid!=none",
        "events=l1d-miss|retired op_flags!=atomic source=l1,dram", "time_ns>=1.5s time_ns<20ms pc<=0x100004",
        "vaddr=0x1-0xff stack~'alloc1;' event=cycles snapshot=1 trace_id=2 weight>1 events=bit12",
    ]:
        yield text.encode()


def themes() -> Seeds:
    for path in sorted((Path(__file__).parents[2] / "themes").iterdir()):
        yield path.read_bytes()
    yield b"\xef\xbb\xbftext = 0x20 on 255 bold # why\r\nbar=default\r"


TARGETS: dict[str, Callable[[], Seeds]] = {"spe": spe_streams, "block": blocks, "filter": filters, "theme": themes}


def main() -> None:
    for name, seeds in TARGETS.items():
        folder = Path(sys.argv[1]) / name
        folder.mkdir(parents=True)
        for number, seed in enumerate(seeds()):
            (folder / str(number)).write_bytes(seed)


if __name__ == "__main__":
    main()
