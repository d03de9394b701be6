"""Encodes an execution as the Intel PT trace that a CPU would make of its user code."""

from __future__ import annotations

from collections.abc import Sequence

from support.execution import Flow, Step

# Bits of the event's config.
CYC, MTC, TSC, NO_RETURN_COMPRESSION, MTC_PERIOD = 1 << 1, 1 << 9, 1 << 10, 1 << 11, 15 << 14
DEFAULT = 1 | 1 << 13 | TSC | MTC | 3 << 14
TICKS_PER_CRYSTAL = 2
PSB, PSB_END, OVERFLOW, MODE_64 = b"\x02\x82" * 8, b"\x02\x23", b"\x02\xf3", b"\x99\x01"
TIP, ENABLE, DISABLE, FUP = 0x0D, 0x11, 0x01, 0x1D


class Encoder:
    """The stream of one ring. Time, in ticks, advances by one for each instruction.

    With `defers`, targets wait for the TNT packet to fill, as on Atom cores.
    """

    def __init__(self, config: int = DEFAULT, ticks: int = 1000, sync_every: int = 1024, defers: bool = False) -> None:
        self.config, self.ticks, self.sync_every, self.defers = config, ticks, sync_every, defers
        self._data = bytearray()
        self._bits: list[bool] = []
        self._deferred = b""
        self._returns: list[int] = []
        self._last_ip = self._next_sync = self._mtc = 0
        self._period = (config & MTC_PERIOD) >> 14

    def __bytes__(self) -> bytes:
        self._put(b"")
        return bytes(self._data)

    def run(self, steps: Sequence[Step], at: int | None = None) -> Encoder:
        """Trace starts at the first step, and an interrupt or a system call ends it after the last."""
        self.ticks = self.ticks if at is None else at
        if self._data:
            self._time()
        on = False
        for step in steps:
            if len(self._data) >= self._next_sync:
                self._sync(step.pc if on else None)
            if not on:
                self._put(MODE_64 + self._ip(ENABLE, step.pc))
            self._tick()
            on = step.flow is not Flow.SYSTEM_CALL
            if on:
                self._branch(step)
            else:
                self._disable()
        if on:
            self._put(self._ip(FUP, steps[-1].to))
            self._disable()
        return self

    def overflow(self, before: Sequence[Step], after: Sequence[Step]) -> Encoder:
        """Runs `before`, which must end in a conditional branch, loses trace, and goes on with `after`."""
        self._put(b"")
        self._sync(before[0].pc)
        for step in before:
            self._branch(step)
        self._last_ip, self._returns = -1, []
        self._put(OVERFLOW + self._ip(FUP, after[0].pc))
        for step in after:
            self._branch(step)
        self._put(self._ip(FUP, after[-1].to))
        self._disable()
        return self

    def _branch(self, step: Step) -> None:
        if step.flow is Flow.CONDITIONAL:
            self._bit(step.taken)
        elif step.flow is Flow.RETURN:
            if self._returns and self._returns.pop() == step.to and not self.config & NO_RETURN_COMPRESSION:
                self._bit(True)
            else:
                self._put(self._ip(TIP, step.to))
        elif step.flow in (Flow.INDIRECT_JUMP, Flow.INDIRECT_CALL):
            if self.defers and self._bits:
                self._deferred += self._ip(TIP, step.to)
            else:
                self._put(self._ip(TIP, step.to))
        if step.flow in (Flow.CALL, Flow.INDIRECT_CALL):
            self._returns = self._returns[-63:] + [step.after]

    def _disable(self) -> None:
        self._put(bytes([DISABLE]))
        self._returns = []

    def _sync(self, ip: int | None) -> None:
        self._put(PSB)
        self._last_ip, self._returns = 0, []
        self._time()
        self._put(MODE_64 + (self._ip(FUP, ip) if ip else b"") + PSB_END)
        self._next_sync = len(self._data) + self.sync_every

    def _time(self) -> None:
        crystal, rest = divmod(self.ticks, TICKS_PER_CRYSTAL)
        self._mtc = crystal >> self._period
        if self.config & TSC:
            self._put(b"\x19" + self.ticks.to_bytes(7, "little"))
        if self.config & MTC:
            self._put(b"\x02\x73" + (crystal & 0xFFFF).to_bytes(3, "little") + rest.to_bytes(2, "little"))

    def _tick(self) -> None:
        self.ticks += 1
        mtc = self.ticks // TICKS_PER_CRYSTAL >> self._period
        if self.config & MTC and mtc != self._mtc:
            self._data += bytes([0x59, mtc & 0xFF])  # it does not wait for a TNT packet to fill
        self._mtc = mtc

    def _ip(self, header: int, ip: int) -> bytes:
        form, size = next(((form, 2 * form) for form in (1, 2) if ip >> 16 * form == self._last_ip >> 16 * form), (3, 6))
        self._last_ip = ip
        return bytes([header | form << 5]) + ip.to_bytes(8, "little")[:size]

    def _bit(self, taken: bool) -> None:
        self._bits.append(taken)
        if len(self._bits) == 6:
            self._put(b"")

    def _put(self, packet: bytes) -> None:
        if self._bits:
            self._data.append(int("1" + "".join("01"[bit] for bit in self._bits) + "0", 2))
        self._data += self._deferred + packet
        self._bits, self._deferred = [], b""
