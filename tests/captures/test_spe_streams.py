"""Bytes from real SPE hardware, against what perf printed for them. CAPTURES names the folder."""

import os
import re
from pathlib import Path

from support.case import Case

FOLDER = Path(os.environ["CAPTURES"])
LINE = re.compile(r"^[. ] +([0-9a-f]{8}):  (?:[0-9a-f]{2} )+ +(\S.*?) *$", re.M)
EVENTS = {"L1D-REFILL": "l1d-miss", "TLB-REFILL": "tlb-miss", "LLC-REFILL": "llc-miss", "MISPRED": "mispredict",
          "ALIGNMENT": "misaligned"}
COLUMNS = "pc,el,tid,op,events,total_lat,issue_lat,xlat_lat,vaddr,paddr,target,source_raw,ticks"


def packets(listing):
    # perf 6.1 leaves out event bits that it has no name for.
    return [(offset, re.sub(r" IMPDEF:\d+", "", text)) for offset, text in LINE.findall(listing) if not text.startswith("PAD")]


def cells_of(words):
    """What one of perf's lines means for a row of the samples view."""
    kind = words[0]
    if kind in ("PC", "TGT"):
        kernel = words[2] in ("el1", "el2") and words[3] == "ns=1"
        address = hex(int(words[1], 16) | kernel * 0xFF << 56)
        return {"pc": address, "el": words[2][2]} if kind == "PC" else {"target": address}
    if kind == "VA":
        low = int(words[1], 16) & (1 << 56) - 1
        return {"vaddr": hex(low | (low >> 52 == 15) * 0xFF << 56)}
    if kind == "EV":
        return {"events": "|".join(EVENTS.get(word, word.lower()) for word in words[1:])}
    if kind == "LAT":
        return {{"TOT": "total_lat", "ISSUE": "issue_lat", "XLAT": "xlat_lat"}[words[2]]: words[1]}
    if kind in ("LD", "ST", "B", "OTHER"):
        return {"op": {"LD": "load", "ST": "store", "B": "branch", "OTHER": "other"}[kind]}
    if kind == "CONTEXT":
        return {"tid": str(int(words[1], 16))}
    names = {"PA": "paddr", "DATA-SOURCE": "source_raw", "TS": "ticks", "Bad": "bad", "END": "end"}
    return {names[kind]: words[-1] if kind != "PA" else words[1]}


def whole_records(listing):
    records, record = [], {}
    for _, text in packets(listing):
        record.update(cells_of(text.split()))
        if "ticks" in record or "end" in record:
            if "pc" in record and "bad" not in record:
                records.append(tuple(record.get(name, "") for name in COLUMNS.split(",")))
            record = {}
    return records


class SpeStreams(Case):
    def streams(self):
        found = sorted((FOLDER / "spe").glob("*.spe"))
        self.assertTrue(found)
        return [(stream, stream.with_suffix(".packets.txt").read_text()) for stream in found]

    def test_packets(self):
        for stream, listing in self.streams():
            with self.subTest(stream.name):
                self.assertTrue(packets(listing))
                self.assertEqual(packets(self.run_program("dump", "--raw-spe", stream)[0]), packets(listing))

    def test_samples(self):
        for stream, listing in self.streams():
            with self.subTest(stream.name):
                options = (stream, "--raw-spe", "--store", stream.stem)
                self.assertEqual(self.samples(COLUMNS, *options), whole_records(listing))
                self.assertEqual(self.health(*options)["bad_packets"], listing.count("Bad packet!"))
