"""Names, lines and code from synthetic jitdump files."""

import os
import random
from struct import pack

from support.case import pick
from support.jitdump import X86_64, Dump
from support.naming import UNKNOWN, NamingCase
from support.perfdata import Task, Writer, c_string, ns
from support.spe import Record
from support.stacks import USER_MARK, record

TASK, JIT = Task(10, 10), 0xFFFF70000000
NOP, RET = bytes.fromhex("1f2003d5"), bytes.fromhex("c0035fd6")
MONOTONIC, BOOTTIME = 1, 7


class JitdumpCase(NamingCase):
    def setUp(self):
        super().setUp()
        self.path = self.folder / "jit-10.dump"

    def spe(self, dump, samples, moments=(), inode=0, more=lambda out: None, **options):
        """Each sample is an offset and ticks. Each moment is ticks and CLOCK_MONOTONIC, as our recorder notes them."""
        self.path.write_bytes(dump.data)
        with Writer(self.capture, **options) as out:
            for ticks, monotonic in moments:
                out.record(68, b"SPESCOPE" + pack("<QQIIQQ8sQ", 2, 29, 1, 2**32 - 1, 10**18 + ns(ticks), ns(ticks), b"SPESCOPE", monotonic))
            out.name(TASK, "runtime")
            out.map(TASK.pid, 0x1000, 0x1000, self.path, inode=inode)
            out.map(TASK.pid, JIT, 1 << 24, "//anon")
            more(out)
            out.trace(0, (Record(JIT + at, ticks, TASK.tid) for at, ticks in samples))
            out.exit(TASK, max(ticks or 0 for _, ticks in samples) + 1)

    def ordinary(self, dump, samples, clock=MONOTONIC):
        """As by perf record -g. Each sample is a time and the offsets of its frames."""
        self.path.write_bytes(dump.data)
        attr = pack("<IIQQQQQ44xi32x", 0, 128, 0, 1000, 0x127, 0, 1 << 18 | (clock is not None) << 25, clock or 0)
        trailer = pack("<iiQ", *TASK, 0)
        records = [record(64, 0, attr + pack("<Q", 1)), record(3, 0, pack("<ii", *TASK) + c_string("runtime") + trailer)]
        records += [record(1, 2, pack("<iiQQQ", *TASK, start, 1 << 20, 0) + c_string(path) + trailer)
                    for start, path in ((0x1000, str(self.path)), (JIT, "//anon"))]
        records += [record(9, 2, pack(f"<QiiQQ{len(frames) + 2}Q", JIT + frames[0], *TASK, time, 1, len(frames) + 1, USER_MARK,
                                      *(JIT + at for at in frames))) for time, *frames in samples]
        self.capture.write_bytes(b"PERFILE2" + pack("<Q", 16) + b"".join(records))

    def named(self, *arguments):
        return self.names("--symfs", ".", "--rebuild", *arguments)


def replaced(time=lambda at: at, **options):
    """One function is replaced at 200, one is compiled again at 200, and one stays."""
    dump = Dump(TASK.pid, **options)
    for at, offset, name in (100, 0, "old"), (100, 0x20, "same"), (100, 0x40, "stays"), (200, 0, "new"), (200, 0x20, "same"):
        dump.load(time(at), JIT + offset, name)
    return dump


SAMPLES = [(0, 99), (0, 100), (0, 199), (0, 200), (0x20, 201), (0x4C, 202), (0x50, 203)]
TIMED = [UNKNOWN, "old", "old", "new", "same", "stays", UNKNOWN]
UNTIMED = [UNKNOWN] * 4 + ["same", "stays", UNKNOWN]


class Times(JitdumpCase):
    def test_counter_times_in_both_byte_orders(self):
        for order in "<>":
            self.spe(replaced(counter=True, order=order), SAMPLES)
            self.assertEqual(self.named(), TIMED)
            self.assertEqual(self.samples("pc,dso"), [(hex(JIT + at), "perf-10.map") for at, _ in SAMPLES])
            self.assertNotIn("untimed_jit_code", self.health())

    def test_the_recorders_clocks_drift_apart(self):
        def monotonic(ticks):
            return 77 * 10**9 + 21 * ticks

        self.spe(replaced(monotonic), SAMPLES, [(ticks, monotonic(ticks)) for ticks in (0, 150, 1000)])
        self.assertEqual(self.named(), TIMED)

    def test_perf_with_and_without_its_clock(self):
        for clock, names in (MONOTONIC, TIMED), (None, UNTIMED), (BOOTTIME, UNTIMED):
            self.ordinary(replaced(), [(time, at) for at, time in SAMPLES], clock)
            self.assertEqual(self.named(), names)
            self.assertEqual(self.health().get("untimed_jit_code"), None if names is TIMED else 4)

    def test_trace_whose_times_are_not_the_dumps(self):
        self.spe(replaced(ns), SAMPLES)
        self.assertEqual(self.named(), UNTIMED)
        self.spe(replaced(counter=True), [(at, None) for at, _ in SAMPLES] + [(0, 300)])
        self.assertCountEqual(self.named(), UNTIMED + ["new"])

    def test_times_that_cannot_be_the_processs_are_not_used(self):
        self.spe(replaced(lambda at: ns(at) + 10**12), SAMPLES, [(0, ns(0))])
        self.assertEqual(self.named(), UNTIMED)
        self.spe(replaced(), SAMPLES, [(0, ns(0))], more=lambda out: (
            out.name(TASK, "runtime", 1, execs=True), out.map(10, 0x1000, 0x1000, self.path, 2), out.map(10, JIT, 4096, "//anon", 2)))
        self.assertEqual(self.named(), UNTIMED)

    def test_the_map_and_the_exit_bound_the_clock_of_v8(self):
        """The first load may have come at any time from 10 to 110, as the last came by the exit."""
        dump = Dump(TASK.pid, v8=True)
        for at, offset, name in (50, 0, "old"), (500, 0, "new"), (950, 0x40, "last"):
            dump.load(77 * 10**9 + ns(at), JIT + offset, name)

        def start(out):
            out.name(TASK, "runtime", 1, execs=True)
            out.map(TASK.pid, 0x1000, 0x1000, self.path, 10)
            out.map(TASK.pid, JIT, 4096, "//anon", 11)

        samples = [(0, 60), (0, 455), (0, 465), (0, 555), (0, 565), (0x40, 1009)]
        self.spe(dump, samples, more=start)
        self.assertEqual(self.named(), ["old", "old", UNKNOWN, UNKNOWN, "new", "last"])
        self.spe(dump, samples[:5], more=start)  # an exit before the last load: it is not that process's clock
        self.assertEqual(self.named(), [UNKNOWN] * 5)

    def test_frames_of_stacks(self):
        self.ordinary(replaced(), [(150, 0x40, 4), (250, 0x40, 4)])
        self.assertEqual(self.samples("stack", "--symfs", "."), [("old;stays",), ("new;stays",)])

    def test_versions_of_a_function_can_be_summed(self):
        self.spe(replaced(counter=True), [(0x20, 150), (0x20, 250)])
        self.assertEqual(pick(self.report("--symfs", "."), "symbol", "samples"), [("same", "1")] * 2)
        self.assertEqual(pick(self.report("--group-by", "symbol,dso"), "symbol", "dso", "samples"), [("same", "perf-10.map", "2")])

    def test_random_loads_and_moves(self):
        chance, dump, placed, pieces = random.Random(1), Dump(TASK.pid, counter=True), [], []
        for time in range(10, 4000, 10):
            start = 4 * chance.randrange(300)
            if pieces and chance.random() < 0.3:
                name, size = pieces[number := chance.randrange(len(pieces))]
                dump.move(time, number, 0, JIT + start, size)
            else:
                pieces.append((name := f"f{time}", size := 4 * chance.randint(1, 30)))
                dump.load(time, JIT + start, name, bytes(size))
            placed.append((time, range(start, start + size), name))
        samples = [(4 * chance.randrange(340), time) for time in range(1, 4000)]
        self.spe(dump, samples)
        self.assert_same(self.named(), [next((name for since, span, name in reversed(placed) if since <= time and at in span), UNKNOWN)
                                        for at, time in samples])


class CodeAndLines(JitdumpCase):
    def lines(self):
        return self.samples("file,line", "--symfs", ".", "--rebuild")

    def test_each_version_has_its_own_and_they_move_with_it(self):
        for order in "<>":
            dump = Dump(TASK.pid, counter=True, order=order)
            dump.lines(100, JIT, [(0, 1, b"a.js"), (4, 2, b"\xff")])
            dump.record(4, 100, bytes(27))
            dump.load(100, JIT, "f", NOP + RET)
            dump.lines(200, JIT, [(4, 7, b"b.js")])
            dump.load(200, JIT, "f", RET + NOP)
            dump.move(300, 0, JIT, JIT + 0x100, 8)
            dump.record(3, 400, b"")
            self.spe(dump, [(0, 150), (4, 151), (0, 250), (4, 251), (0x104, 350)])
            self.assertEqual(self.lines(), [("a.js", "1"), ("a.js", "2"), ("", ""), ("b.js", "7"), ("a.js", "2")])
            rows = pick(self.report("--view", "annotate", "--symbol", "f"), "address", "instruction", "line", "samples")
            self.assertCountEqual([(int(address, 16) - JIT, *rest) for address, *rest in rows], [
                (0, "nop", "1", "1"), (4, "ret", "2", "1"), (0, "ret", "", "1"), (4, "nop", "7", "1"),
                (0x100, "nop", "1", "0"), (0x104, "ret", "2", "1")])

    def test_without_times_a_reused_address_has_no_line(self):
        dump = Dump(TASK.pid)
        for line in 1, 2:
            dump.lines(line, JIT, [(0, line, b"a.js")])
            dump.load(line, JIT, "f")
        self.spe(dump, [(0, 1)])
        self.assertEqual((self.named(), self.lines()), (["f"], [("", "")]))

    def test_x86_64(self):
        dump = Dump(TASK.pid, X86_64)
        dump.load(1, JIT, "f", bytes.fromhex("554889e5c3"))
        self.ordinary(dump, [(5, 1)])
        self.assertEqual(pick(self.report("--view", "annotate", "--symbol", "f", "--symfs", "."), "instruction", "samples"),
                         [("pushq %rbp", "0"), ("movq %rsp, %rbp", "1"), ("retq", "0")])

    def test_what_v8_gets_wrong(self):
        script = "/srv/my app/handlers.js"
        own, other = (start.ljust(len(script), b"\x07") for start in (b"M\xb9\x01\0\0", b"L\0\x01"))
        dump = Dump(TASK.pid, counter=True, v8=True)
        for start, tier in (JIT, "*"), (JIT + 0x100, "^"):
            dump.lines(1, start, [(0x40, 3, own), (0x44, 50, b"node:path"), (0x48, 9, other), (0x4C, 4, own)])
            dump.load(1, start, f"JS:{tier}f {script}:3:10")
        self.spe(dump, [(at, 10 + at) for at in (0, 4, 8, 12, 0x100)])
        self.assertEqual(self.lines(), [(script, "3"), ("node:path", "50"), ("", ""), (script, "4"), ("", "")])


class Damage(JitdumpCase):
    def four(self):
        dump = Dump(TASK.pid, counter=True)
        return dump, [dump.load(1, JIT + 16 * n, name) for n, name in enumerate("abcd")]

    def check(self, dump, names, count):
        self.spe(dump, [(16 * n, 10 + n) for n in range(4)])
        self.assertEqual("".join(self.named()).replace(UNKNOWN, "?"), names)
        self.assertEqual(self.health().get("bad_jitdump_records", 0), count)

    def test_cut(self):
        for more, count in (0, 0), (3, 0), (7, 1), (60, 1), (73, 1):
            dump, offsets = self.four()
            del dump.data[offsets[2] + more:]
            self.check(dump, "ab??", count)

    def test_code_that_is_not_yet_written_whole_hides_what_it_replaced(self):
        for part in "lines", "between", "load":
            dump, _ = self.four()
            lines = dump.lines(2, JIT + 16, [(0, 1, b"a.js")])
            load = dump.load(2, JIT + 16, "new", bytes(32))
            del dump.data[{"lines": lines + 40, "between": load + 8, "load": load + 60}[part]:]
            self.check(dump, "a??d" if part == "load" else "a?cd", 1)

    def test_whole_records_after_a_damaged_one(self):
        for field, value in (0, 9999), (4, 0), (4, 20), (4, 2**32 - 1), (40, 2**32 - 1):
            dump, offsets = self.four()
            dump.data[offsets[1] + field:offsets[1] + field + 4] = pack("<I", value)
            self.check(dump, "a?cd", 1)

    def test_a_move_of_lost_code_hides_what_was_there(self):
        dump, _ = self.four()
        dump.move(2, 99, 0, JIT)
        self.check(dump, "?bcd", 1)

    def test_room_at_the_end_and_unknown_kinds_are_no_damage(self):
        dump, _ = self.four()
        dump.record(77, 2, b"new")
        dump.data += bytes(5000)
        self.check(dump, "abcd", 0)

    def test_a_bad_header(self):
        for start, end, text, reason in ((0, 4, b"ELF!", "is not a jitdump"), (20, 999, b"", "ends within its header"),
                                         (0, 999, b"", "is empty"), (4, 5, b"\x09", "newer kind"),
                                         (20, 21, b"\x0b", "of another process"), (12, 13, b"\x3e", "another architecture")):
            dump, _ = self.four()
            dump.data[start:end] = text
            self.check(dump, "????", 0)
            self.assertIn(reason, self.notes())


class Evidence(JitdumpCase):
    def test_a_dump_whose_times_are_the_recordings(self):
        self.ordinary(replaced(), [(time, at) for at, time in SAMPLES])
        self.assertEqual(self.names(), TIMED)
        self.ordinary(replaced(lambda at: at + 10**10), [(time, at) for at, time in SAMPLES])
        self.assertEqual(set(self.names("--rebuild")), {UNKNOWN})
        self.assertIn("begun after the recording", self.notes())

    def test_another_inode_needs_the_users_word(self):
        self.spe(replaced(counter=True), SAMPLES, inode=12345)
        self.assertEqual(set(self.names()), {UNKNOWN})
        self.assertRegex(self.notes(), "jit-10.dump was not used: it is not the file that the process mapped.*--symfs /")
        self.assertEqual(self.names("--symfs", "/"), TIMED)

    def test_a_dump_that_turns_up_and_goes(self):
        self.spe(replaced(counter=True), SAMPLES)
        os.rename(self.path, self.folder / "aside")
        self.assertRegex(self.notes("--symfs", "tmp"), "its jitdump was not found. The process wrote .*jit-10.dump")
        os.rename(self.folder / "aside", self.folder / "tmp/jit-10.dump")
        self.assertEqual(self.names(), TIMED)
        os.remove(self.folder / "tmp/jit-10.dump")
        self.assertEqual(self.names(), TIMED)

    def test_a_perf_map_names_only_what_the_dump_lacks(self):
        self.put(f"{JIT:x} 60 mapped\n", "perf-10.map")
        self.spe(replaced(), SAMPLES)
        self.assertEqual(self.named(), UNTIMED[:-1] + ["mapped"])
