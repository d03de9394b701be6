"""Writes a synthetic SPE capture of what an AArch64 program really does under qemu-user.

Instructions, addresses, threads and mappings are the program's own. Data sources and latencies come from a model
(caches.h), and no branch is mispredicted. Each thread has a CPU to itself, and the timer ticks once an instruction,
or with -g once a cycle of the model.
"""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from struct import Struct
from typing import Any

from emulator.run import ATOMIC, BRANCH, CONDITIONAL, LOAD, OTHER, STORE, Run, Sample, run_program
from support import spe
from support.allocations import Allocate, Event, Free, log_records
from support.binaries import Binary
from support.ordinary import CALLCHAIN, USER_MARK, Event as OrdinaryEvent, SampleWriter
from support.perfdata import NEOVERSE_N1, Task, Writer

PID = 4000  # thread N is PID + N
RECORDS_IN_CHUNK = 8192
L1, L2, PEER, SYSTEM_CACHE, DRAM = 0, 8, 9, 11, 14
CYCLES = {L1: 4, L2: 11, PEER: 100, SYSTEM_CACHE: 70, DRAM: 260}
FAR = spe.L1D_MISS | spe.LLC_ACCESS
MISSES = {L1: 0, L2: spe.L1D_MISS, PEER: FAR, SYSTEM_CACHE: FAR, DRAM: FAR | spe.LLC_MISS}
OPERATION_PACKETS = {OTHER: b"\x48\0", LOAD: b"\x49\0", STORE: b"\x49\1", ATOMIC: b"\x49\7", BRANCH: b"\x4a\0", CONDITIONAL: b"\x4a\1"}
# spe.Record would take ten times as long. Each pair is a header and its payload.
COMMON = Struct("<BQ BI 2s BH BH BH")
DATA = Struct("<BQ BH")


def record_of(sample: Sample, pid: int = PID) -> bytes:
    issue = 1 + sample.noise % 4
    events, total, rest = spe.RETIRED, issue + 1, b""
    if sample.size:
        translation = 30 + sample.noise // 4 if sample.missed_tlb else 1
        wait = CYCLES[L1 if sample.operation == STORE else sample.source]  # a store does not wait for its line
        total = issue + translation + wait + wait * sample.noise // 1024
        events = spe.L1_HIT | MISSES[sample.source] | spe.TLB_MISS * sample.missed_tlb
        rest = DATA.pack(0xB2, sample.address, 0x9A, translation) + (b"" if sample.operation == STORE else spe.packet(0x43, sample.source))
    elif sample.operation in (BRANCH, CONDITIONAL):
        events |= spe.NOT_TAKEN * (sample.operation == CONDITIONAL and sample.address == sample.pc + 4)
        rest = spe.address(1, spe.code(sample.address))
    common = COMMON.pack(0xB0, spe.code(sample.pc), 0x65, pid + sample.thread, OPERATION_PACKETS[sample.operation], 0x52, events,
                         0x99, issue, 0x98, total)
    return common + rest + spe.timestamp(sample.time)


def allocation_log(run: Run) -> bytes:
    """Like the recorder's, it leaves out callers in the C and C++ libraries."""
    runtimes = [range(m.start, m.start + m.length) for m in run.mappings if m.is_code and Path(m.name).name.startswith(("libc.", "libstdc++."))]

    @cache
    def is_kept(caller: int) -> bool:
        return not any(caller in code for code in runtimes)

    events: list[list[Event]] = [[] for _ in run.threads]
    for block in run.blocks:
        events[block.thread].append(Allocate(block.time, block.address, block.size, list(filter(is_kept, block.callers))))
        if block.freed:
            events[block.freed_by].append(Free(block.freed, block.address))
    return b"".join(log_records(PID + thread, sorted(own, key=lambda event: event.ticks)) for thread, own in enumerate(events))


def write_stacks(run: Run, writer: SampleWriter) -> None:
    for stack in run.stacks:
        chain = [USER_MARK, stack.pc, *run.callers(stack)]
        writer.sample(Task(PID, PID + stack.thread), stack.time, stack.pc, cpu=stack.thread, period=run.stack_cycles, words=[len(chain), *chain])


def write_process(run: Run, writer: Writer, pid: int = PID) -> None:
    """Its name, threads and mappings."""
    writer.name(Task(pid, pid), run.program.name[:15], execs=True)
    for number, thread in enumerate(run.threads[1:], 1):
        writer.fork(Task(pid, pid + number), Task(pid, pid + thread.parent), thread.time)
    for mapping in run.mappings:
        writer.map(pid, mapping.start, mapping.length, mapping.name, mapping.time or None, offset=mapping.offset,
                   data=not mapping.is_code)
        if mapping.is_code and Path(mapping.name).is_file() and (build_id := Binary(Path(mapping.name)).build_id):
            writer.build_ids[mapping.name] = build_id


def write_capture(run: Run, path: Path) -> None:
    records: list[list[bytes]] = [[] for _ in run.threads]
    for sample in run.samples:
        records[sample.thread].append(record_of(sample))
    models = [NEOVERSE_N1] * len(run.threads)
    with (SampleWriter(path, [OrdinaryEvent("cycles", fields=CALLCHAIN)], spe=True, models=models, period=run.period) if run.stack_cycles
          else Writer(path, models, period=run.period)) as writer:
        write_process(run, writer)
        writer.file.write(allocation_log(run))
        if isinstance(writer, SampleWriter):
            write_stacks(run, writer)
        for cpu, own in enumerate(records):
            for first in range(0, len(own), RECORDS_IN_CHUNK):
                writer.trace(cpu, own[first:first + RECORDS_IN_CHUNK])
        writer.round()


def emulate(path: Path, command: Sequence[str | Path], **options: Any) -> Run:
    """Writes the capture, and returns the truth behind it. The options are run_program's."""
    run = run_program(command, **options)
    write_capture(run, path)
    return run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, default=Path("synthetic.data"))
    parser.add_argument("--period", type=int, default=64, help="mean instructions between samples")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--allocations", action="store_true", help="log the program's allocations too")
    parser.add_argument("-g", action="store_true", help="sample call stacks too, by cycles")
    parser.add_argument("--stack-cycles", type=int, default=2048, help="with -g, cycles between stacks")
    parser.add_argument("command", nargs="+")
    options = parser.parse_args()
    run = emulate(options.output, options.command, period=options.period, seed=options.seed, allocations=options.allocations,
                  stack_cycles=options.stack_cycles if options.g else 0)
    print(f"{run.output}{options.output}: {len(run.samples)} synthetic samples of {run.instructions} {'cycles' if options.g else 'instructions'}")


if __name__ == "__main__":
    main()
