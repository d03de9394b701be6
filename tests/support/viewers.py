"""Readers of the pprof and Perfetto exports, by the field numbers of their published schemas."""

from __future__ import annotations

import gzip
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

Message = defaultdict[int, list[Any]]
BEGIN, END, INSTANT = 1, 2, 3


def varint(stream: Iterator[int], first: int) -> int:
    return first if first < 128 else first - 128 + (varint(stream, next(stream)) << 7)


def packed(data: bytes) -> list[int]:
    stream = iter(data)
    return [varint(stream, byte) for byte in stream]


def message(data: bytes) -> Message:
    fields: Message = defaultdict(list)
    stream = iter(data)
    for byte in stream:
        key, value = varint(stream, byte), varint(stream, next(stream))
        assert key & 7 in (0, 2), key
        fields[key >> 3].append(bytes([next(stream) for _ in range(value)]) if key & 7 else value)
    return fields


def by_id(entries: list[bytes]) -> dict[int, Message]:
    found = {entry[1][0]: entry for entry in map(message, entries)}
    assert len(found) == len(entries) and 0 not in found
    return found


class Sample(NamedTuple):
    stack: str
    values: dict[str, int]
    labels: dict[str, str | int]


class Profile:
    def __init__(self, data: bytes) -> None:
        fields = message(gzip.decompress(data))
        strings = [text.decode() for text in fields[6]]
        assert strings[0] == ""
        self.types = [strings[message(entry)[1][0]] for entry in fields[1]]
        self.default, self.comments = strings[fields[14][0]], " ".join(strings[index] for index in fields[13])
        functions, locations = by_id(fields[5]), by_id(fields[4])
        self.samples = []
        for sample in map(message, fields[2]):
            names = [strings[functions[message(line)[1][0]][2][0]] for number in packed(sample[1][0]) for line in locations[number][4]]
            labels = {strings[label[1][0]]: strings[label[2][0]] if label[2] else sum(label[3]) for label in map(message, sample[3])}
            self.samples.append(Sample(";".join(reversed(names)), dict(zip(self.types, packed(sample[2][0]), strict=True)), labels))

    def totals(self) -> dict[str, int]:
        return {name: sum(sample.values[name] for sample in self.samples) for name in self.types}


class Slice(NamedTuple):
    """An instant has no end. `path` has the names of the slices that hold it, and its own."""

    start: int
    end: int | None
    path: tuple[str, ...]
    stack: str
    arguments: dict[str, Any]


class Trace:
    """`tracks` has the slices of each track in order, under names such as "app 10/worker 11/cycles". As in Perfetto, events
    are sorted by time, and an end closes its track's latest slice."""

    def __init__(self, data: bytes) -> None:
        self.names: dict[int, str] = {}
        self.processes: dict[int, str] = {}
        self.interned: dict[int, dict[int, Message]] = defaultdict(dict)
        events = []
        for packet in map(message, message(data)[1]):
            assert packet[10] == [1]
            for track in packet[60]:
                self.describe(message(track))
            for interned in packet[12]:
                for field, entries in message(interned).items():
                    new = by_id(entries)
                    assert not new.keys() & self.interned[field].keys()
                    self.interned[field].update(new)
            for event in map(message, packet[11]):
                assert packet[13] == [2]
                events.append((self.names[event[11][0]], event[11][0], event[9][0], self.read(event, packet[8][0])))
        self.tracks: dict[str, list[Slice]] = {}
        begun: dict[int, list[int]] = defaultdict(list)
        for name, uuid, kind, found in sorted(events, key=lambda event: event[3].start):
            slices = self.tracks.setdefault(name, [])
            if kind == END:
                index = begun[uuid].pop()
                slices[index] = slices[index]._replace(end=found.start)
                continue
            slices.append(found._replace(path=(slices[begun[uuid][-1]].path if begun[uuid] else ()) + found.path))
            if kind == BEGIN:
                begun[uuid].append(len(slices) - 1)
        assert not any(begun.values())

    def describe(self, track: Message) -> None:
        if track[3]:
            process = message(track[3][0])
            name = self.processes[process[1][0]] = f"{b''.join(process[6]).decode()} {process[1][0]}"
        elif track[4]:
            thread = message(track[4][0])
            name = f"{self.processes[thread[1][0]]}/{b''.join(thread[5]).decode()} {thread[2][0]}"
        else:
            name = "/".join([*(self.names[parent] for parent in track[5]), track[2][0].decode()])
        assert track[1][0] not in self.names
        self.names[track[1][0]] = name

    def text(self, field: int, iid: int) -> str:
        return bytes(self.interned[field][iid][2][0]).decode()

    def read(self, event: Message, time: int) -> Slice:
        name = self.text(2, event[10][0]) if event[10] else b"".join(event[23]).decode()
        frames = self.interned[7][event[56][0]][2] if event[56] else []
        arguments = {self.text(3, entry[1][0]): self.text(29, entry[17][0]) if entry[17] else (entry[3] + entry[7])[0]
                     for entry in map(message, event[4])}
        return Slice(time, None, (name,), ";".join(self.text(5, self.interned[6][frame][2][0]) for frame in frames), arguments)
