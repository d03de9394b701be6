"""Times the import of a capture's trace as one chunk of bare packets, on one core and on two."""

from __future__ import annotations

import os
from pathlib import Path
from struct import unpack

from bench.capture import Capture
from bench.table import Figure, show, show_faster
from bench.timing import CPUS, Failure, Run, medians, run

AUXTRACE = 71


def write_bare_trace(capture: str, path: Path) -> None:
    with open(capture, "rb") as file, path.open("wb") as out:
        start, size = unpack("<40xQQ", file.read(56))
        file.seek(start)
        while file.tell() < start + size:
            kind, length = unpack("<I2xH", file.read(8))
            body = file.read(length - 8)
            if kind == AUXTRACE:
                out.write(file.read(int.from_bytes(body[:8], "little")))
    os.sync()


def two_cores_against_one(capture: Capture, target: float) -> Figure:
    if len(CPUS) < 2:
        raise Failure("this needs two cores")
    path = capture.folder / "bare.spe"
    write_bare_trace(capture.path, path)
    bare = Capture(str(path), capture.folder, ["--raw-spe"])

    def on_cores(cores: int) -> Run:
        bare.store.unlink(missing_ok=True)
        result = run(["taskset", "-c", ",".join(map(str, CPUS[:cores])), *bare.command("import", "--jobs", str(cores))])
        return capture.note(result, "import of one chunk")

    one, two = medians(lambda: on_cores(1), lambda: on_cores(2))
    if bare.records != capture.records:
        raise Failure(f"the bare trace has {bare.records} records, not {capture.records}")
    path.unlink()
    show("one chunk, one core", one)
    return Figure(show_faster("one chunk, two cores", two, one, target).value)
