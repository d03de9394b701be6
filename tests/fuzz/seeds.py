"""Writes the first inputs of each fuzz target, all synthetic, to FOLDER/TARGET/, and traced programs to FOLDER/code/."""

from __future__ import annotations

import random
import sys
import tempfile
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from struct import pack

from fuzz.capture_seeds import containers, traces
from support import allocations as log
from support import spe
from support.jitdump import Dump
from support.perfdata import Task, Writer, ns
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
    for choice in range(32):
        rows = 16 << choice % 3
        columns = [block_column(field, rows, 0 if field == 2 else (field + choice) % 5) for field in range(17)]
        yield (pack("<BIHH", choice | choice % 2 << 7, 0, rows, len(columns))
               + b"".join(entry for entry, _ in columns) + b"".join(data for _, data in columns))


def catalog_changes() -> Seeds:
    rng = random.Random(3)
    for choice in range(32):
        yield bytes([choice]) + b"".join(pack("<3Bq", rng.randrange(256), 1, 0, rng.randrange(4)) for _ in range(choice % 3))
    for choice in range(40):  # of a pack, with a byte of one of its parts changed
        yield bytes([choice]) + pack("<3BH6B", choice, 0, 4, rng.randrange(200), 0, rng.randrange(4), 0, 0, 0, 0) * (choice % 2) + b"p"


def statements() -> Seeds:
    for text in [
        "select symbol, count(*), sum(total_lat) n from samples where op = 'load' and pc >= 0x1000 group by 1 order by n desc limit 3;",
        "select distinct [pid], `comm` /* all */ from main.samples as s where s.cpu not between -1 and 1e1 or vaddr is null -- end",
        "with t as (select time_ns / 10 a, max(weight + 1), avg(distinct cpu) filter (where tid in (1, 2)) from samples group by a) select * from t",
        'select "op", dso, sum(count()) over () from samples group by op having total(el) < (select count(vaddr) from samples)',
        "select min(case when el then 1 else 1.0 end) from samples union all select count(distinct pc) from samples order by 1",
    ]:
        yield text.encode()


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


def kallsyms() -> Seeds:
    yield (b"ffff800008000000 T _text\nffff800008010000 t f\nffff800008010000 W alias\nffff800008020000 D data\n"
           b"ffff800001000000 t g\t[ext4]\nffff800001000040 T h\t[ext4]\nffff800002000000 t bpf_prog_0\t[bpf]\n")
    yield b"c0008000 T _stext\r\nc0008100 t $x\r\n00000000 A absolute\r\n         U undefined\r\nc0009000 T _etext"


def perf_maps() -> Seeds:
    yield b"0x7f00 1c a b\r\n\n7f10 0x100 Lcom/x;::y\n7f20 8 inner\nnot a line\nfffffffffffffff0 10 last"


def jitdumps() -> Seeds:
    for order, v8 in ("<", False), (">", False), ("<", True):
        dump = Dump(7, order=order, v8=v8)
        dump.lines(1, 0x1000, [(0x40 * v8 + 4 * n, n + 1, file) for n, file in enumerate((b"M\0\1s", b"a.js", b"\xff"))])
        dump.load(1, 0x1000, "JS:*f b.js:1:2")
        dump.load(2, 0x1008, "g")
        dump.move(3, 0, 0x1000, 0x1014)
        dump.record(3, 4, b"")
        yield bytes(dump.data)


def allocation_logs() -> Seeds:
    with tempfile.TemporaryDirectory() as folder:
        path, task = Path(folder) / "perf.data", Task(5, 5)
        for clock in None, b"":
            with Writer(path, clock=clock, pipe=True) as out:
                out.name(task, "heap")
                out.fork(Task(6, 6), task, 50)
                out.file.write(log.clock_record(1, ns(1)) + log.clock_record(99, ns(99)) + log.loss_record(2, 900, 910))
                out.file.write(log.log_records(5, [log.Allocate(n, n << 19, 99, [n % 3 + 1, 7], n % 2) for n in range(2, 400, 2)]))
                out.file.write(log.log_records(6, [log.Free(60, 4 << 19), log.Allocate(61, 64, 9999, [5], 3), log.Unmap(70, 99, 9)]))
            yield path.read_bytes()


def rollups() -> Seeds:
    """A page of two rows, which have a latency and both stages; and a change to the directory."""
    row = bytes([0xC0, 0x15, 3, 0, 4, 2, 25, 9, 3, 2, 2, 1])
    for choice in range(0, 256, 5):
        yield bytes([choice, 0]) + row + bytes([0x80, 0x10]) + row[2:]
        yield bytes([choice, 1]) + bytes(choice) + b"\x01"


def main() -> None:
    top = Path(sys.argv[1])
    for name, seeds in {
        "container": chain(containers(), traces(top / "code")), "spe": spe_streams(), "block": blocks(), "filter": filters(),
        "theme": themes(), "catalog": catalog_changes(), "kallsyms": kallsyms(), "perf_map": perf_maps(),
        "allocations": allocation_logs(), "jitdump": jitdumps(), "sql": statements(), "rollup": rollups(),
    }.items():
        (top / name).mkdir(parents=True)
        for number, seed in enumerate(seeds):
            (top / name / str(number)).write_bytes(seed)


if __name__ == "__main__":
    main()
