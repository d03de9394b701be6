"""Writes the first inputs of each fuzz target, all synthetic, to FOLDER/TARGET/."""

from __future__ import annotations

import gzip
import random
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from struct import pack

from support import forms, spe
from support.ordinary import TRACEPOINT, Event, SampleWriter, data_src
from support.perfdata import IDLE, NEOVERSE_N1, NEOVERSE_V2, OVERWRITE, PARTIAL, Task, Writer, c_string
from support.workload import random_record

Seeds = Iterator[bytes]


def add_sideband(out: Writer) -> None:
    parent, child = Task(5, 5), Task(6, 6)
    out.name(parent, "five")
    out.map(5, 0x400000, 0x1000, "/five", build_id=b"12345678")
    out.map(-1, 0xFFFF_8000_0000_0000, 0x1000, "[kernel.kallsyms]_text")
    out.event(17, pack("<QIHH", 0xFFFF_8000_0000_2000, 64, 1, 0) + c_string("bpf_prog_x"), parent, 1)
    out.event(19, pack("<Q", 3) + c_string("/group"), parent, 1)
    out.fork(child, parent, 2)
    out.name(child, "six", 3, execs=True)
    out.map(6, 0x400000, 0x1000, "//anon", 4)
    out.switch(0, IDLE, parent, 5)
    out.trace_start(1, child, 6)
    out.lost(1, 3, 7)
    out.exit(child, 40)
    out.build_ids["/five"] = b"12345678"
    out.nodes(["0", "1"], [[0], [1]])


def spe_capture(path: Path, pipe: bool) -> None:
    rng = random.Random(2)
    with Writer(path, [NEOVERSE_N1, NEOVERSE_V2], info_version=1 + pipe, pipe=pipe, switches=True) as out:
        add_sideband(out)
        for chunk in range(3):
            records = [random_record(rng, 0x400000 + 4 * n) for n in range(3)]
            for n, record in enumerate(records):
                record.ticks = 10 * chunk + n
            out.run(chunk % 2, 0, 100, 10 * chunk + 9, OVERWRITE if pipe else PARTIAL)
            out.trace(chunk % 2, records)
            out.round()


def sample_capture(path: Path, pipe: bool) -> None:
    with SampleWriter(path, [Event("" if pipe else "cycles"), Event("", TRACEPOINT, 9)], pipe=pipe, spe=pipe) as out:
        add_sideband(out)
        out.record(78, pack("<QQ", 2, 100) + c_string("mine"))
        out.more_features[forms.FEATURE_META_INFO] = b"event_type_info\0sched:x,2,9\0"
        for at in range(4):
            out.sample(Task(5, 5), at, 0x400000, event=at % 2, source=data_src("load", "l3 hit", snoop="hitm"), latency=at)


def stack_capture() -> bytes:
    """One sample with every field of variable length."""
    fields = sum(1 << bit for bit in (0, 1, 2, 4, 5, 10, 11, 12, 13, 18, 19, 21, 24))
    attr = pack("<IIQQQQ40xQI4xQ24x", 0, 128, 0, 1000, fields, 12, 2**33 - 1, 16, 1)
    sample = (pack("<QiiQ3Q", 0x400000, 5, 5, 9, 1, 7, 1) + pack("<4Q", 3, 2**64 - 128, 2**63, 2**64 - 512) + pack("<II", 4, 0)
              + pack("<4Q", 1, 1, 2, 0) + pack("<34Q", 2, *[0x400000] * 33) + pack("<4Q", 16, 0, 0, 16) + pack("<5Q", 9, 2, 0, 1, 3))
    return (b"PERFILE2" + pack("<Q", 16) + forms.record(64, attr + pack("<Q", 1))
            + forms.record(80, pack("<QI", 6, 8) + c_string("aarch64")) + pack("<IHH", 9, 2, len(sample) + 8) + sample)


def without_gap(content: bytes) -> bytes:
    """Our writers leave room for many events before the records, where a fuzzer's changes would be wasted."""
    file = forms.PerfData(content)
    if not file.pipe:
        end = (len(file.head.rstrip(b"\0")) + 7) // 8 * 8
        file.head = file.head[:40] + pack("<Q", end) + file.head[48:end]
    return bytes(file)


def containers() -> Seeds:
    yield stack_capture()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "perf.data"
        for write in spe_capture, sample_capture:
            for pipe in False, True:
                write(path, pipe)
                plain = without_gap(path.read_bytes())
                yield plain
                yield forms.with_z(plain, forms.COMPRESSED2 if pipe else forms.COMPRESSED)
        yield gzip.compress(plain, mtime=0)
        yield forms.zstd(plain, "--no-check")
        spe_capture(path, False)
        yield forms.as_simpleperf_z(without_gap(path.read_bytes()))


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


def kallsyms() -> Seeds:
    yield (b"ffff800008000000 T _text\nffff800008010000 t f\nffff800008010000 W alias\nffff800008020000 D data\n"
           b"ffff800001000000 t g\t[ext4]\nffff800001000040 T h\t[ext4]\nffff800002000000 t bpf_prog_0\t[bpf]\n")
    yield b"c0008000 T _stext\r\nc0008100 t $x\r\n00000000 A absolute\r\n         U undefined\r\nc0009000 T _etext"


def perf_maps() -> Seeds:
    yield b"0x7f00 1c a b\r\n\n7f10 0x100 Lcom/x;::y\n7f20 8 inner\nnot a line\nfffffffffffffff0 10 last"


TARGETS: dict[str, Callable[[], Seeds]] = {
    "container": containers, "spe": spe_streams, "block": blocks, "filter": filters, "theme": themes,
    "kallsyms": kallsyms, "perf_map": perf_maps,
}


def main() -> None:
    for name, seeds in TARGETS.items():
        folder = Path(sys.argv[1]) / name
        folder.mkdir(parents=True)
        for number, seed in enumerate(seeds()):
            (folder / str(number)).write_bytes(seed)


if __name__ == "__main__":
    main()
