"""Writes the demo's synthetic capture: made-up SPE records for the real instructions of faults.c."""

from __future__ import annotations

import itertools
import random
import re
import sys
from collections import OrderedDict
from pathlib import Path
from typing import NamedTuple

from support import spe
from support.binaries import Binary, cross
from support.perfdata import NEOVERSE_V2, Task, Writer

TEXT, HEAP = 0xAAAA_C000_0000, 0xFFFF_6000_0000
QUEUE, SESSION_HEAP = HEAP + (3 << 28), HEAP + (13 << 26)
LINE, L2_BYTES = 64, 1 << 20
TICKS = 100_000_000  # two seconds
NOON = 1_767_268_800 * 10**9  # on 1 January 2026, UTC

# For each CPU: the thread, its name, and how many samples it has in each function.
CPUS = [
    (Task(4120, 4120), "faults", {"chase_pointers": 16_000, "sum_column": 11_000, "classify_bytes": 14_000, "serve_requests": 11_500}),
    (Task(4120, 4121), "hits", {"count_hits": 9_000}),
    (Task(4120, 4122), "misses", {"count_misses": 9_000}),
    (Task(4187, 4187), "verify", {"checksum": 12_000}),
]


class Instruction(NamedTuple):
    address: int
    op: str
    target: int | None
    fault: str  # that is planted on its source line
    displacement: int  # of a load or store, from its base register


def loop_of(program: Binary, function: str) -> list[Instruction]:
    """The instructions from the start of the function's loop to its last backward branch."""
    planted = {number: "".join(re.findall(r"planted: (\w+)", line))
               for number, line in enumerate(Path(__file__).with_name("faults.c").read_text().split("\n"), 1)}
    name = next(found.name for found in program.functions if found.name.split(".")[0] == function)
    code, fault = [], ""
    for line in cross("objdump", "-l", "--no-show-raw-insn", f"--disassemble={name}", program.path).split("\n"):
        if place := re.search(r"faults\.c:(\d+)", line):
            fault = planted[int(place[1])]
        elif parts := re.match(r" *(\w+):\t(\S+)(.*)", line):
            target = re.search(r"(\w+) <", parts[3]) if re.match(r"b\.|b$|[ct]bn?z", parts[2]) else None
            op = "branch" if target else {"ld": "load", "st": "store"}.get(parts[2][:2], "other")
            offset = re.search(r", #(\d+)\]", parts[3])
            code.append(Instruction(int(parts[1], 16), op, int(target[1], 16) if target else None, fault, int(offset[1]) if offset else 0))
    loops = [(one.target, one.address) for one in code if one.target is not None and one.target < one.address]
    return [one for one in code if min(loops)[0] <= one.address <= max(end for _, end in loops)]


def offset_of_misses(program: Binary) -> int:
    """In `stats`, as compiled. The counters contend only while they share a cache line."""
    dwarf = cross("readelf", "--debug-dump=info", program.path)
    return int(re.findall(r"DW_AT_name .*: misses\n(?:.*DW_AT.*\n)*?.*DW_AT_data_member_location *: (\w+)", dwarf)[0], 0)


def serve(rng: random.Random, program: Binary, count: int) -> list[spe.Record]:
    """Runs the loop of serve_requests against a cache, so that its misses follow from the layout as compiled."""
    dwarf = cross("readelf", "--debug-dump=info", program.path)
    size = int(re.findall(r"DW_AT_name .*: session\n.*DW_AT_byte_size *: (\d+)", dwarf)[0])
    sessions = int(re.findall(r"DW_AT_name .*: SESSIONS\n.*DW_AT_const_value *: (\w+)", dwarf)[0], 0)
    loop, stride = loop_of(program, "serve_requests"), -(-size // LINE) * LINE
    cache: OrderedDict[int, None] = OrderedDict()
    records: list[spe.Record] = []
    for request in itertools.count(-2 * sessions):  # those before 0 warm the cache
        session = SESSION_HEAP + stride * (rng.randrange(sessions) if request >= 0 else request % sessions)
        for instruction in loop:
            address, missed = QUEUE + 8 * (request % sessions), False
            if instruction.fault and instruction.op in ("load", "store"):
                address = session + instruction.displacement
                missed = cache.pop(address // LINE, True) is not None
                cache[address // LINE] = None
                if len(cache) > L2_BYTES // LINE:
                    cache.popitem(last=False)
            if request >= 0 and rng.random() < 0.1:
                records.append(invent(rng, instruction._replace(fault="missed" if missed else "hit"), address, 0))
        if len(records) >= count:
            break
    return records[:count]


def add_access(rng: random.Random, record: spe.Record, fault: str, data: int, sink: int) -> int:
    """Fills in a load or a store, and returns the cycles that it took after issuing."""
    source, cycles, events, record.xlat = 0, 4, 0, 1
    record.vaddr = data + rng.randrange(1 << 14)
    if fault in ("hit", "missed"):
        record.vaddr = data
        if fault == "missed":
            source, cycles, events = 11, 95, spe.L1D_MISS | spe.LLC_ACCESS
    elif record.op == "store" and fault != "sharing":
        record.vaddr = sink
    elif fault == "dram":
        record.vaddr = HEAP + 64 * rng.getrandbits(22)
        source, cycles, events = 14, 340, spe.L1D_MISS | spe.LLC_ACCESS | spe.LLC_MISS
        if rng.random() < 0.12:
            source, cycles, events = 11, 95, spe.L1D_MISS | spe.LLC_ACCESS
    elif fault == "sharing":
        record.vaddr = data
        if rng.random() < 0.7:
            source, cycles, events = 9, 130, spe.L1D_MISS
    elif fault == "tlb":
        record.vaddr = HEAP + (1 << 29) + 4096 * rng.getrandbits(14) + rng.randrange(64)
        source, cycles, events = 8, 14, spe.L1D_MISS
        if rng.random() < 0.85:
            record.xlat, events = int(rng.gammavariate(8, 14)), events | spe.TLB_MISS
    record.events = spe.L1_HIT | events
    record.source = source if record.op == "load" else None
    return record.xlat + int(rng.gammavariate(12, cycles / 12))


def invent(rng: random.Random, instruction: Instruction, data: int, sink: int) -> spe.Record:
    issue, cycles = 2 + int(rng.expovariate(0.25)), rng.randrange(1, 3)
    record = spe.Record(TEXT + instruction.address, op=instruction.op, events=spe.RETIRED, issue=issue)
    if instruction.target is not None:
        erratic = instruction.fault == "branch"
        taken, wrong = rng.random() < (0.5 if erratic else 0.995), rng.random() < (0.48 if erratic else 0.002)
        record.events = spe.RETIRED | (not taken) * spe.NOT_TAKEN | wrong * spe.MISPREDICT
        record.target = TEXT + (instruction.target if taken else instruction.address + 4)
        cycles += wrong * rng.randrange(12, 20)
    elif instruction.op != "other":
        cycles = add_access(rng, record, instruction.fault, data, sink)
    record.total = issue + cycles
    return record


def main(program: Binary, output: Path, seed: int = 1) -> None:
    rng = random.Random(seed)
    misses = offset_of_misses(program)
    data = {"count_hits": program["stats"], "count_misses": program["stats"] + misses}
    with Writer(output, [NEOVERSE_V2] * len(CPUS)) as out:
        out.build_ids[str(program.path)] = program.build_id
        out.wall_clock(0, NOON)
        out.nodes([f"0-{len(CPUS) - 1}"])
        for task, name, _ in CPUS:
            out.name(task, name)
            if task.pid == task.tid:
                out.map(task.pid, TEXT, program.text_size, program.path)
                out.map(task.pid, HEAP, 1 << 30, "[heap]", data=True)
        for cpu, (task, _, counts) in enumerate(CPUS):
            records = []
            for function, count in counts.items():
                if function == "serve_requests":
                    records += serve(rng, program, count)
                else:
                    loop = [one._replace(fault="hit") if one.fault == "sharing" and misses >= LINE else one
                            for one in loop_of(program, function)]
                    records += [invent(rng, instruction, TEXT + data.get(function, program["noise"]), TEXT + program["sink"])
                                for instruction in rng.choices(loop, k=count)]
            rng.shuffle(records)
            for record, ticks in zip(records, sorted(rng.sample(range(1, TICKS), len(records)))):
                record.tid, record.ticks = task.tid, ticks
            out.trace(cpu, records)
        out.round()


if __name__ == "__main__":
    main(Binary(Path(sys.argv[1])), Path(sys.argv[2]), *map(int, sys.argv[3:]))
