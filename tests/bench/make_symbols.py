"""Writes a synthetic capture of code with a million functions, and beside it the file that names them.

That is an AArch64 library, a perf map or a kallsyms. Read the capture with `--symfs FOLDER`, or for the last with
`--kallsyms FOLDER/kallsyms`. Most names are C++, of about 130 bytes.
"""

from __future__ import annotations

import argparse
import hashlib
import random
from collections.abc import Iterator
from pathlib import Path
from struct import Struct, pack

from support import spe
from support.perfdata import NEOVERSE_N1, Task, Writer

PID = 500
CPUS = 8
CHUNK_RECORDS = 20_000
TEXT = 0x1000
SPACING = 64  # between functions, each of which is a little shorter
INSTRUCTIONS = 14
BASES = {"elf": 0xAAAA_0000_0000, "perf-map": 0xFFFF_0000_0000, "kallsyms": 0xFFFF_8000_0800_0000}
WORDS = ("storage", "network", "planner", "Session", "Buffer", "Iterator", "RequestHandler", "ConcurrentHashTable", "detail",
         "ColumnVector", "AggregateFunctionFactory", "Scheduler", "serialization", "Transaction", "IndexReader", "Arena")


def names_of(number: int) -> tuple[str, str]:
    """A function's linkage name, and the name that spescope shows. Their order is unlike that of the numbers."""
    bits = number * 0x9E3779B97F4A7C15 >> 20
    a, b, c, d = WORDS[bits & 15], WORDS[bits >> 4 & 15], WORDS[bits >> 8 & 15], WORDS[bits >> 12 & 15]
    own = f"{WORDS[bits >> 16 & 15].lower()}_{number}"
    if number % 8 == 0:
        return own, own
    scope = f"_ZN{len(a)}{a}{len(b)}{b}"
    if number % 8 == 1:
        return f"{scope}{len(own)}{own}Ev", f"{a}::{b}::{own}"
    return (f"{scope}IN{len(c)}{c}{len(d)}{d}EN5boost9container12small_vectorIN{len(d)}{d}{len(a)}{a}EEEE{len(own)}{own}EPKcm",
            f"{a}::{b}<{c}::{d}, boost::container::small_vector<{d}::{a}> >::{own}")


def write_library(path: Path, count: int, rng: random.Random) -> bytes:
    """Returns its build ID. As linkers do, it lists the symbols in another order than their addresses'."""
    order, entry = list(range(count)), Struct("<IBBHQQ").pack
    rng.shuffle(order)
    symbols, strings, size = [bytes(24)], [""], 1
    for number in order:
        strings.append(names_of(number)[0])
        symbols.append(entry(size, 0x12, 0, 1, TEXT + SPACING * number, 4 * INSTRUCTIONS))
        size += len(strings[-1]) + 1
    build_id = hashlib.sha1(str(count).encode()).digest()
    note = pack("<III4s", 4, len(build_id), 3, b"GNU") + build_id
    titles = b"\0.text\0.note.gnu.build-id\0.symtab\0.strtab\0.shstrtab\0"
    table = TEXT + SPACING * count
    texts = table + 24 * len(symbols)
    headers = (texts + size + len(titles) + 7) // 8 * 8
    sections = [(b".text", 1, 6, TEXT, TEXT, SPACING * count, 0, 0, 4, 0), (b".note", 7, 2, 120, 120, len(note), 0, 0, 4, 0),
                (b".symtab", 2, 0, 0, table, 24 * len(symbols), 4, 1, 8, 24), (b".strtab", 3, 0, 0, texts, size, 0, 0, 1, 0),
                (b".shstrtab", 3, 0, 0, texts + size, len(titles), 0, 0, 1, 0)]
    with path.open("wb") as out:
        out.write(pack("<16sHHIQQQI6H", b"\x7fELF\2\1\1", 3, 183, 1, 0, 64, headers, 0, 64, 56, 1, 64, 6, 5))
        out.write(pack("<II6Q", 1, 5, 0, 0, 0, table, table, 0x1000) + note)
        out.seek(table)  # the code is a hole
        out.write(b"".join(symbols))
        out.write("\0".join([*strings, ""]).encode() + titles)
        out.seek(headers + 64)
        out.writelines(pack("<IIQQQQIIQQ", titles.index(title), *rest) for title, *rest in sections)
    return build_id


def write_code(out: Writer, source: str, count: int, rng: random.Random) -> None:
    folder, base, size = out.path.parent, BASES[source], TEXT + SPACING * count
    starts = enumerate(range(base + TEXT, base + size, SPACING))
    if source == "elf":
        out.build_ids["/opt/libsymbols.so"] = write_library(folder / "libsymbols.so", count, rng)
        out.map(PID, base, size, "/opt/libsymbols.so")
    elif source == "perf-map":
        with (folder / f"perf-{PID}.map").open("w") as listing:
            listing.writelines(f"{start:x} {4 * INSTRUCTIONS:x} {names_of(number)[1]}\n" for number, start in starts)
        out.map(PID, base, size, "//anon")
    else:
        with (folder / "kallsyms").open("w") as listing:
            listing.write(f"{base:x} T _text\n")
            listing.writelines(f"{start:x} T {names_of(number)[0]}\n" for number, start in starts)
        out.map(-1, base, size, "[kernel.kallsyms]_text", offset=base)


def sampled_offsets(rng: random.Random, count: int, sampled: int, records: int) -> Iterator[list[int]]:
    """In chunks. Each sampled function has a record, and the other records favour a few. A fiftieth of the
    functions, the hottest, are sampled at all their instructions."""
    starts = [TEXT + SPACING * number for number in rng.sample(range(count), sampled)]
    ranks = (int(sampled * rng.random() ** 4) for _ in range(min(records, 1_000_000)))
    skewed = [starts[rank] + (4 * rng.randrange(INSTRUCTIONS) if rank < sampled // 50 else 0) for rank in ranks]
    for first in range(0, records, CHUNK_RECORDS):
        end = min(first + CHUNK_RECORDS, records)
        chunk = starts[first * sampled // records : end * sampled // records]
        yield chunk + rng.choices(skewed, k=end - first - len(chunk))


def write_capture(path: Path, source: str, count: int, sampled: int, records: int) -> None:
    rng = random.Random(1)
    middles = [b"".join(spe.Record(tid=PID, op=rng.choice(("load", "other", "store")), total=int(rng.paretovariate(1) * 4) % 4000)
                        .packets()) for _ in range(997)]
    record, pc = Struct(f"<BQ{len(middles[0])}sBQ").pack, spe.code(BASES[source])
    with Writer(path, [NEOVERSE_N1] * CPUS) as out:
        out.name(Task(PID, PID), "server")
        write_code(out, source, count, rng)
        for chunk, offsets in enumerate(sampled_offsets(rng, count, min(sampled, count, records), records)):
            start = 1000 + chunk // CPUS * CHUNK_RECORDS * 20
            out.trace(chunk % CPUS, [b"".join([record(0xB0, pc + offset, middles[(i + chunk) % 997], 0x71, start + 20 * i)
                                               for i, offset in enumerate(offsets)])])
            if chunk % CPUS == CPUS - 1:
                out.round()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("--source", choices=list(BASES), default="elf")
    parser.add_argument("--symbols", type=int, default=1_000_000)
    parser.add_argument("--sampled", type=int, default=1_000_000, help="how many of the functions have samples")
    parser.add_argument("--records", type=int, default=10_000_000)
    arguments = parser.parse_args()
    write_capture(arguments.output, arguments.source, arguments.symbols, arguments.sampled, arguments.records)


if __name__ == "__main__":
    main()
