"""Writes synthetic jitdump files."""

from __future__ import annotations

from collections.abc import Sequence
from struct import pack

AARCH64, X86_64 = 183, 62


class Dump:
    """Records go to `data` in the order of the calls, each of which returns the record's offset."""

    def __init__(self, pid: int, machine: int = AARCH64, order: str = "<", counter: bool = False, v8: bool = False,
                 time: int = 1) -> None:
        self.pid, self.order, self.loads = pid, order, 0
        self.data = bytearray(pack(order + "6I2Q", 0x4A695444, 1, 40, machine, 0xDEADBEEF * v8, pid, time, counter))

    def record(self, kind: int, time: int, body: bytes) -> int:
        offset = len(self.data)
        self.data += pack(self.order + "IIQ", kind, 16 + len(body), time) + body
        return offset

    def load(self, time: int, address: int, name: str, code: bytes = bytes(16)) -> int:
        """Loads are numbered from 0."""
        self.loads += 1
        fields = pack(self.order + "II4Q", self.pid, self.pid, address, address, len(code), self.loads - 1)
        return self.record(0, time, fields + name.encode() + b"\0" + code)

    def move(self, time: int, number: int, old: int, new: int, size: int = 16) -> int:
        return self.record(1, time, pack(self.order + "II5Q", self.pid, self.pid, new, old, new, size, number))

    def lines(self, time: int, address: int, rows: Sequence[tuple[int, int, bytes]]) -> int:
        """Each row is an offset in the code, a line and a file."""
        body = b"".join(pack(self.order + "QII", address + offset, line, 0) + file + b"\0" for offset, line, file in rows)
        return self.record(2, time, pack(self.order + "QQ", address, len(rows)) + body + bytes(-len(body) % 8))
