"""Encodes an execution as the ETMv4 or ETE trace that a CPU would make of its user code, and frames it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from struct import pack

from support.execution import Flow, Step

# Bits of TRCCONFIGR.
CONTEXT_ID, CONTEXT_IN_VMID, TIMESTAMPS, RETURN_STACK = 1 << 6, 1 << 7 | 1 << 15, 1 << 11, 1 << 12
# TRCIDR0, 1, 2 and 8, TRCAUTHSTATUS, and for ETE TRCDEVARCH.
ETM4_REGISTERS = (0x28000EA1, 0x4100F422, 0x20001088, 0, 0xCC)
ETE_REGISTERS = (0x28000EA1, 0x4100FFF0, 0x40001088, 0, 0xCC, 0x47705A13)
SYNC = bytes(11) + b"\x80\x01\x01\x00"  # A-Sync and Trace Info
BARRIER = b"\xff\xff\xff\x7f" * 4
CALL_EXCEPTION, IRQ = 2, 14


def long_address(address: int) -> bytes:
    return bytes([address >> 2 & 0x7F, address >> 9 & 0x7F]) + (address >> 16).to_bytes(6, "little")


class Encoder:
    """One run of one trace unit. Time, in ticks, advances by one for each instruction."""

    def __init__(self, config: int = CONTEXT_ID, ticks: int = 1000, sync_every: int = 1024) -> None:
        self.config, self.ticks, self.sync_every = config, ticks, sync_every
        self._data = bytearray()
        self._atoms: list[bool] = []
        self._returns: list[int] = []
        self._address = 0
        self._sync()

    def __bytes__(self) -> bytes:
        self._put(b"")
        return bytes(self._data)

    def run(self, steps: Sequence[Step], tid: int) -> Encoder:
        """Trace starts at the first step, and an interrupt or a system call ends it after the last."""
        on = False
        for step in steps:
            if not on:
                self._put(b"\x04")
                self._place(step.pc, tid)
            self.ticks += 1
            on = step.flow is not Flow.SYSTEM_CALL
            if not on:
                self._exception(CALL_EXCEPTION, step.after)
            elif step.flow is not Flow.PLAIN:
                self._branch(step, tid)
        if on:
            self._exception(IRQ, steps[-1].to)
        return self

    def overflow(self) -> Encoder:
        self._put(b"\x00\x05")
        self._sync()
        return self

    def _branch(self, step: Step, tid: int) -> None:
        self._atoms.append(step.taken)
        if step.flow in (Flow.INDIRECT_JUMP, Flow.INDIRECT_CALL, Flow.RETURN):
            due = len(self._data) >= self._next_sync
            if self.config & RETURN_STACK and step.flow is Flow.RETURN and self._returns[-1:] == [step.to] and not due:
                self._returns.pop()
            else:
                self._target(step.to)
            if due:
                self._sync()
                self._place(step.to, tid)
                return
        if step.flow in (Flow.CALL, Flow.INDIRECT_CALL):
            self._returns = self._returns[-14:] + [step.after]

    def _sync(self) -> None:
        self._put(SYNC)
        self._returns = []
        self._next_sync = len(self._data) + self.sync_every

    def _place(self, address: int, tid: int) -> None:
        vmid, context = bool(self.config & CONTEXT_IN_VMID), bool(self.config & CONTEXT_ID)
        state = 0x30 | vmid << 6 | context << 7  # Non-secure EL0, AArch64
        self._put(b"\x85" + long_address(address) + bytes([state]) + pack("<I", tid) * (vmid + context))
        self._address = address
        if self.config & TIMESTAMPS:
            self._put(b"\x02" + bytes(self.ticks >> 7 * n & 0x7F | 0x80 for n in range(8)) + bytes([self.ticks >> 56]))

    def _target(self, address: int) -> None:
        if address >> 9 == self._address >> 9:
            self._put(bytes([0x95, address >> 2 & 0x7F]))
        elif address >> 17 == self._address >> 17:
            self._put(bytes([0x95, address >> 2 & 0x7F | 0x80, address >> 9 & 0xFF]))
        else:
            self._put(b"\x9d" + long_address(address))
        self._address = address

    def _exception(self, number: int, returns_to: int) -> None:
        self._put(bytes([0x06, number << 1 | 1]))
        self._target(returns_to)
        self._returns = []

    def _put(self, packet: bytes) -> None:
        for at in range(0, len(self._atoms), 3):
            group = self._atoms[at:at + 3]
            self._data.append((0xF6, 0xD8, 0xF8)[len(group) - 1] | sum(atom << n for n, atom in enumerate(group)))
        self._atoms = []
        self._data += packet


def frames(parts: Iterable[tuple[int, bytes]]) -> bytes:
    """What a formatting sink makes of the bytes of several trace IDs, in this order."""
    items = [(source, byte) for source, data in parts for byte in data]
    size, out, current, at = len(items), bytearray(), -1, 0
    items += [(0, 0)] * 16  # ID 0 pads the last frame
    while at < size:
        flags = 0
        for pair in range(8):
            (source, byte), (next_source, next_byte), last = items[at], items[at + 1], pair == 7
            if source != current:
                out += bytes([source << 1 | 1] if last else [source << 1 | 1, byte])
                current, at = source, at + (not last)
            elif next_source != source and not last:  # the new ID comes first, and takes effect a byte late
                out += bytes([next_source << 1 | 1, byte])
                flags |= 1 << pair
                current, at = next_source, at + 1
            else:
                out += bytes([byte & 0xFE] if last else [byte & 0xFE, next_byte])
                flags |= (byte & 1) << pair
                at += 1 if last else 2
        out.append(flags)
    return bytes(out)


def interleave(streams: dict[int, bytes], turn: int = 37) -> bytes:
    """Frames in which the trace IDs take turns."""
    longest = max(map(len, streams.values()))
    return frames((source, data[at:at + turn]) for at in range(0, longest, turn) for source, data in streams.items())
