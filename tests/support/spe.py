"""Builds Arm SPE packets and records."""

from __future__ import annotations

from dataclasses import dataclass

END = b"\x01"
OPERATIONS = {"other": (0, 0), "load": (1, 0), "store": (1, 1), "branch": (2, 1)}

RETIRED, L1D_ACCESS, L1D_MISS, TLB_ACCESS, TLB_MISS = 1 << 1, 1 << 2, 1 << 3, 1 << 4, 1 << 5
NOT_TAKEN, MISPREDICT, LLC_ACCESS, LLC_MISS, REMOTE = 1 << 6, 1 << 7, 1 << 8, 1 << 9, 1 << 10
L2_ACCESS, L2_MISS, LFB = 1 << 19, 1 << 20, 1 << 22
L1_HIT = RETIRED | L1D_ACCESS | TLB_ACCESS


def packet(header: int, payload: int) -> bytes:
    return bytes([header]) + payload.to_bytes(1 << (header >> 4 & 3), "little")


def indexed(header: int, index: int, payload: int, extended: bool = False) -> bytes:
    prefix = bytes([0x20 | index >> 3]) if extended or index > 7 else b""
    return prefix + packet(header | index & 7, payload)


def address(index: int, payload: int, extended: bool = False) -> bytes:
    return indexed(0xB0, index, payload, extended)


def counter(index: int, cycles: int, extended: bool = False) -> bytes:
    return indexed(0x98, index, cycles, extended)


def code(virtual: int, kernel_level: int = 2) -> int:
    """The payload for an instruction's address: Non-secure, and at the level that the address implies."""
    return 1 << 63 | (kernel_level if virtual >> 63 else 0) << 61 | virtual & (1 << 56) - 1


def events(bits: int) -> bytes:
    return packet(0x52 if bits < 1 << 16 else 0x62 if bits < 1 << 32 else 0x72, bits)


def timestamp(ticks: int) -> bytes:
    return packet(0x71, ticks)


@dataclass
class Record:
    """One sampled operation. A field that is None has no packet."""

    pc: int | None = None
    ticks: int | None = None
    tid: int | None = None
    op: str | tuple[int, int] | None = "load"
    events: int | None = L1_HIT
    total: int | None = 10
    issue: int | None = None
    xlat: int | None = None
    vaddr: int | None = None
    paddr: int | None = None
    target: int | None = None
    source: int | None = None

    def packets(self, extended: bool = False) -> list[bytes]:
        """All but the one that ends the record."""
        found = []
        if self.pc is not None:
            found.append(address(0, code(self.pc), extended))
        if self.tid is not None:
            found.append(packet(0x65, self.tid))
        if self.op is not None:
            op_class, subclass = OPERATIONS[self.op] if isinstance(self.op, str) else self.op
            found.append(packet(0x48 | op_class, subclass))
        if self.events is not None:
            found.append(events(self.events))
        for index, cycles in ((1, self.issue), (0, self.total), (2, self.xlat)):
            if cycles is not None:
                found.append(counter(index, cycles, extended))
        if self.source is not None:
            found.append(packet(0x43 if self.source < 256 else 0x53, self.source))
        if self.target is not None:
            found.append(address(1, code(self.target), extended))
        if self.paddr is not None:
            found.append(address(3, 1 << 63 | self.paddr, extended))
        if self.vaddr is not None:
            found.append(address(2, self.vaddr, extended))
        return found

    def ending(self) -> bytes:
        return END if self.ticks is None else timestamp(self.ticks)

    def __bytes__(self) -> bytes:
        return b"".join(self.packets()) + self.ending()
