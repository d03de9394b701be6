"""Writes a synthetic capture of samples with a million distinct call stacks, and the perf map that names them."""

from __future__ import annotations

import argparse
import random
from pathlib import Path
from struct import pack

from support.perfdata import c_string
from support.stacks import CALLCHAIN, JIT, PID, chain, jit_map, record

FUNCTIONS, CALLEES = 5000, 10


def stack(number: int, rng: random.Random) -> list[int]:
    """From 20 to 40 frames. After some that all share, its digits choose among each function's callees, so it differs
    from all others, and the next 4 to 14 frames are its own. Below them are two functions of the first hundred, as
    library code is called from everywhere, and the first is innermost in half of all stacks."""
    path = list(range(FUNCTIONS - 1, FUNCTIONS - 1 - 8 - number % 11, -1))
    for digit in f"{number:06}" + "0" * (4 + number // 11 % 11):
        path.append(100 + (path[-1] * 37 + int(digit)) % (FUNCTIONS - 101))
    path += [rng.randrange(1, 100), rng.randrange(100) * (number % 2)]
    return [JIT + 16 * function + 8 for function in reversed(path)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("capture", type=Path)
    parser.add_argument("--stacks", type=int, default=CALLEES**6)
    parser.add_argument("--rounds", type=int, default=10, help="samples of each stack")
    arguments = parser.parse_args()
    rng = random.Random(1)
    numbers = rng.sample(range(arguments.stacks), arguments.stacks)
    samples = b"".join(chain(*stack(number, rng)) for number in numbers)
    (arguments.capture.parent / f"perf-{PID}.map").write_text("".join(f"{JIT + 16 * n:x} 10 function_{n}\n" for n in range(FUNCTIONS)))
    attr = pack("<IIQQQ96x", 0, 128, 0, 1000, 0x107 | CALLCHAIN)
    with arguments.capture.open("wb") as out:
        out.write(b"PERFILE2" + pack("<Q", 16) + record(64, 0, attr + pack("<Q", 1)))
        out.write(record(3, 0, pack("<ii", PID, PID) + c_string("app")) + jit_map())
        for _ in range(arguments.rounds):
            out.write(samples)


if __name__ == "__main__":
    main()
