"""Turns a plain perf.data into the other forms that recorders and users give it."""

from __future__ import annotations

import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path
from struct import pack, unpack_from

AUXTRACE, COMPRESSED, COMPRESSED2, SAMPLE = 71, 81, 83, 9
FEATURE_DIR_FORMAT, FEATURE_META_INFO, FEATURE_INIT_MAP = 24, 129, 134
ZSTD_FRAME_START = b"\x28\xb5\x2f\xfd\x00\x48"


def zstd(data: bytes, *options: str) -> bytes:
    return subprocess.run(["zstd", "-cq", *options], input=data, stdout=subprocess.PIPE, check=True).stdout


def record(kind: int, body: bytes) -> bytes:
    return pack("<IHH", kind, 0, len(body) + 8) + body


def kind_of(whole_record: bytes) -> int:
    return int.from_bytes(whole_record[:4], "little")


class PerfData:
    """A file taken apart, to be changed and put together again. Each record has its trace with it."""

    def __init__(self, content: bytes) -> None:
        self.pipe = content[8] == 16
        start, size = (16, len(content) - 16) if self.pipe else unpack_from("<QQ", content, 40)
        self.head = content[:start]
        self.records = list(self._split(content[start : start + size]))
        bits = 0 if self.pipe else int.from_bytes(content[72:104], "little")
        numbers = [number for number in range(256) if bits >> number & 1]
        sections = (unpack_from("<QQ", content, start + size + 16 * n) for n in range(len(numbers)))
        self.features = {number: content[at : at + length] for number, (at, length) in zip(numbers, sections)}

    @staticmethod
    def _split(data: bytes) -> Iterator[bytes]:
        at = 0
        while at < len(data):
            kind, _, size = unpack_from("<IHH", data, at)
            size += unpack_from("<Q", data, at + 8)[0] if kind == AUXTRACE else 0
            yield data[at : at + size]
            at += size

    def __bytes__(self) -> bytes:
        data = b"".join(self.records)
        if self.pipe:
            return self.head + data
        table, at = b"", len(self.head) + len(data) + 16 * len(self.features)
        for _, content in sorted(self.features.items()):
            table, at = table + pack("<QQ", at, len(content)), at + len(content)
        bits = sum(1 << number for number in self.features).to_bytes(32, "little")
        return (self.head[:48] + pack("<Q", len(data)) + self.head[56:72] + bits + self.head[104:] + data + table
                + b"".join(content for _, content in sorted(self.features.items())))


def compressed_record(packed: bytes, kind: int) -> bytes:
    return record(kind, packed if kind == COMPRESSED else pack("<Q", len(packed)) + packed + bytes(-len(packed) % 8))


def compress_records(records: Iterable[bytes], kind: int = COMPRESSED, piece: int = 77) -> list[bytes]:
    """As `perf record -z` does: the kernel's records go into one stream that is flushed and never ended, and
    a record can span two pieces. The blocks are stored ones, which zstd's own tool cannot be made to flush."""
    result, waiting, start = [], b"", ZSTD_FRAME_START
    for one in [*records, b""]:
        if one and kind_of(one) < 64:
            waiting += one
            continue
        for at in range(0, len(waiting), piece):
            block = waiting[at : at + piece]
            result.append(compressed_record(start + (len(block) << 3).to_bytes(3, "little") + block, kind))
            start = b""
        waiting = b""
        result.append(one)
    return result[:-1]


def with_z(content: bytes, kind: int = COMPRESSED) -> bytes:
    file = PerfData(content)
    file.records = compress_records(file.records, kind)
    return bytes(file)


def as_simpleperf_z(content: bytes) -> bytes:
    """Whole frames; each chunk of trace has its own, and the first names and maps are in a feature."""

    def squeeze(records: list[bytes]) -> list[bytes]:
        packed = zstd(b"".join(records)) if records else b""
        return [compressed_record(packed[at : at + 500], COMPRESSED) for at in range(0, len(packed), 500)]

    file = PerfData(content)
    first = [one for one in file.records if kind_of(one) in (3, 10)]
    rest, file.records = [one for one in file.records if kind_of(one) not in (3, 10)], []
    waiting: list[bytes] = []
    for one in rest:
        if kind_of(one) == AUXTRACE:
            trace = zstd(one[48:])
            file.records += squeeze(waiting) + [one[:8] + pack("<Q", len(trace)) + one[16:48] + trace]
            waiting = []
        else:
            waiting.append(one)
    file.records += squeeze(waiting)
    file.features |= {FEATURE_META_INFO: b"simpleperf_version\0synthetic\0", FEATURE_INIT_MAP: b"".join(squeeze(first))}
    return bytes(file)


def write_folder(folder: Path, content: bytes, parts: int = 0, compressed: bool = False) -> None:
    """With parts, as --threads does, the kernel's records are dealt out to them; without, as --kcore does."""
    file = PerfData(content)
    file.features[FEATURE_DIR_FORMAT] = pack("<Q", parts > 0)
    folder.mkdir()
    if not parts:
        (folder / "kcore_dir").mkdir()
    for part in range(parts):
        own = [one for one in file.records if kind_of(one) < 64][part::parts]
        (folder / f"data.{part}").write_bytes(b"".join(compress_records(own) if compressed else own))
    file.records = [one for one in file.records if not parts or kind_of(one) >= 64]
    (folder / "data").write_bytes(bytes(file))
