"""The annotate, lines, branches, targets and predicates views."""

import shutil
import subprocess

from support import spe
from support.binaries import Binary
from support.case import EMULATED, Case, affordable, pick
from support.ordinary import Event, SampleWriter
from support.perfdata import Task
from support.scene import BASE, DRAM, L1, ONE, OTHER, Scene, compile_program, disassembly, line_of
from support.stacks import X86_64


class Code(Case):
    def setUp(self):
        super().setUp()
        self.program = compile_program(self.folder)
        self.code = disassembly(self.program.path, "reader")
        self.first, self.second = (address for address, text in self.code if text.startswith("ldr"))

    def write_loads(self):
        with Scene(self.capture, self.program) as scene:
            scene.add(20, pc=self.first, total=10, issue=3, xlat=1, source=L1)
            scene.add(10, OTHER, pc=self.first, total=310, issue=5, xlat=20, source=DRAM)
            scene.add(10, pc=self.second, total=8, issue=7, xlat=2, source=L1)
            scene.add(5, pc=self.program["counter"], op="other", total=2)

    def test_every_instruction_is_listed_with_its_own_numbers(self):
        self.write_loads()
        rows = self.report("--view", "annotate", "--symbol", "reader")
        self.assertEqual(pick(rows, "address", "instruction"), [(hex(address), text) for address, text in self.code])
        sampled = [row for row in rows if row["samples"] != "0"]
        self.assertEqual(
            pick(sampled, "samples", "total_lat", "mean_lat", "percent", "mean_issue", "mean_xlat", "mean_exec", "data_from"),
            [("30", "3300", "110.00", "75.0000", "3.67", "7.33", "99.00", "l1:66.7|memory:33.3"),
             ("10", "80", "8.00", "25.0000", "7.00", "2.00", "0.00", "l1:100.0")])
        self.assertEqual({row["mean_lat"] for row in rows if row["samples"] == "0"}, {""})
        self.assertEqual(pick(sampled, "file", "line", "source_line", "inlined"), [
            (str(self.folder / "src/program.c"), str(line_of("peek")), "return *at; /* peek */",
             f"peek called at program.c:{line_of('call')}"),
            (str(self.folder / "src/program.c"), str(line_of("second")), "return first + ((volatile long *)at)[9]; /* second */", "")])
        self.assertEqual(self.report("--view", "annotate"), rows)
        filtered = self.report("--view", "annotate", "--symbol", "reader", "--pid", OTHER.pid)
        self.assertEqual([row["samples"] for row in filtered if row["samples"] != "0"], ["10"])

    def test_a_large_program_without_symbols_takes_bounded_memory(self):
        count, start = affordable(200_000), 1 << 40
        with Scene(self.capture, self.program) as scene:
            scene.map(ONE.pid, BASE + start, 4 * count, "/absent/stripped")
            for n in range(count):
                scene.add(1, pc=start + 4 * (n * 7919 % count), op="other", total=1 + n * 7919 % count % 100)
        arguments = "--view", "annotate", "--symbol", "[unknown]"
        self.assert_same(pick(self.report(*arguments, "--columns", "address,samples,p99_lat"), "address", "samples", "p99_lat"),
                         [(hex(4 * n), "1", str(1 + n % 100)) for n in range(count)])
        if not EMULATED and not self.is_sanitized():
            self.assertLess(self.peak_memory("report", *arguments, "--jobs", 2), 128 << 20)
        self.env["TMPDIR"] = str(self.folder / "absent")
        self.assertIn("temporary file", self.refusal("report", *arguments))

    def test_an_x86_prefix_is_part_of_its_instruction(self):
        program = X86_64.link(self.folder / "x86", """.globl _start; .type _start, %function
            _start: lock addq $1, (%rdi); .byte 0x66, 0x66, 0x48; call _start; rep stosb; ret; .size _start, . - _start""", "-static-pie")
        with SampleWriter(self.capture, [Event("cycles")]) as out:
            out.name(ONE, "x86")
            out.map(ONE.pid, BASE, 1 << 20, program.path, build_id=program.build_id)
            out.sample(ONE, 1, BASE + program["_start"])
        rows = self.report("--view", "annotate")
        self.assertEqual([int(row["address"], 16) - int(rows[0]["address"], 16) for row in rows], [0, 5, 13, 15])
        self.assertEqual(rows[0]["instruction"], "lock addq $0x1, (%rdi)")

    def test_lines(self):
        self.write_loads()
        rows = self.report("--view", "lines", "--symbol", "reader")
        self.assertEqual(pick(rows, "line", "symbol", "samples", "total_lat"),
                         [(str(line_of("peek")), "reader", "30", "3300"), (str(line_of("second")), "reader", "10", "80")])
        self.assertEqual(len(self.samples("pc", "--filter", f"file~program.c line={line_of('peek')}")), 30)

    def test_moved_sources(self):
        self.write_loads()
        shutil.move(self.folder / "src", self.folder / "elsewhere")
        output, _ = self.run_program("report", "--view", "annotate")
        self.assertIn("program.c was not found: name its folder with --source-dir", output)
        self.assertNotIn("/* peek */", output)
        self.assertIn("/* peek */", self.run_program("report", "--view", "annotate", "--source-dir", "elsewhere")[0])
        self.assertIn("no such folder", self.refusal("report", "--source-dir", "nowhere", status=2))

    def test_without_dwarf_and_then_without_the_program(self):
        self.program = compile_program(self.folder / "bare", "-g0")
        self.write_loads()
        rows = self.report("--view", "annotate")
        self.assertEqual(pick(rows, "instruction", "line"), [(text, "") for _, text in self.code])
        self.assertEqual(pick(self.report("--view", "lines"), "file", "symbol", "samples"), [("", "reader", "40"), ("", "counter", "5")])
        self.program.path.unlink()
        self.assertEqual(pick(self.report("--view", "annotate"), "instruction", "samples"), [("", "30"), ("", "10")])
        self.assertIn("--symfs", self.run_program("report", "--view", "annotate")[0])

    def test_atomics_sve_and_unknown_words(self):
        code = ["ldaddal x0, x1, [x2]", "casal w0, w1, [x2]", "ld1d { z0.d }, p0/z, [x0]", "whilelo p0.d, x1, x2", ".inst 0x02000000"]
        program = Binary.of_assembly(self.folder / "new.so", "\n".join(
            [".arch armv8.5-a+sve", ".type f, %function", "f:", *code, "bl f", "ret", ".size f, . - f"]))
        with Scene(self.capture, program) as scene:
            scene.add(pc=program["f"])
        rows = self.report("--view", "annotate")
        self.assertEqual([row["instruction"] for row in rows], [*code, f"bl {program['f']:#x} <f>", "ret"])
        self.assertEqual(self.run_program("report", "--view", "annotate")[1], "")

    def test_x86_64(self):
        path = self.folder / "x86.so"
        subprocess.run(["clang", "--target=x86_64-linux-gnu", "-fuse-ld=lld", "-O1", "-g", "-fPIC", "-shared", "-nostdlib",
                        "-Wl,--build-id", "-Wl,-z,separate-loadable-segments", self.folder / "src/program.c", "-o", path], check=True)
        code = disassembly(path, "reader", "x86_64-linux-gnu-objdump")
        with SampleWriter(self.capture) as out:
            out.more_features[6] = b"\x08\0\0\0x86_64\0\0"
            out.map(1, BASE, 0x4000, path)
            out.sample(Task(1, 1), 1, BASE + code[1][0], period=7)
        rows = self.report("--view", "annotate")
        self.assertEqual([(int(row["address"], 16), row["instruction"][:3]) for row in rows], [(at, text[:3]) for at, text in code])
        self.assertEqual(pick(rows, "weight", "line")[:2], [("0", str(line_of("peek"))), ("7", str(line_of("second")))])
        self.assertEqual(rows[0]["inlined"], f"peek called at program.c:{line_of('call')}")

    def test_branches_and_their_targets(self):
        loop, call, to = self.program["reader"] + 4, self.program["counter"], self.program["reader"]
        with Scene(self.capture, self.program) as scene:
            scene.add(21, pc=loop, op="branch", events=spe.RETIRED, target=BASE + to)
            scene.add(9, OTHER, pc=loop, op="branch", events=spe.RETIRED | spe.MISPREDICT, target=BASE + to)
            scene.add(10, pc=loop, op="branch", events=spe.RETIRED | spe.NOT_TAKEN | spe.MISPREDICT, target=BASE + loop + 4)
            scene.add(3, pc=call, op=(2, 2), events=spe.RETIRED, target=BASE + to)
            scene.add(1, pc=call, op=(2, 2), events=spe.RETIRED, target=BASE + call + 8)
            scene.add(50, pc=loop + 4)
        self.assertEqual(
            pick(self.report("--view", "branches"), "pc", "symbol", "samples", "taken", "mispredict", "taken_percent",
                 "mispredict_percent", "target", "thin"),
            [(hex(BASE + loop), "reader", "40", "30", "19", "75.0000", "47.5000", hex(BASE + to), "0"),
             (hex(BASE + call), "counter", "4", "4", "0", "100.0000", "0.0000", "", "1")])
        self.assertEqual(pick(self.report("--view", "targets"), "symbol", "target_symbol", "samples", "percent", "mispredict"),
                         [("reader", "reader", "30", "75.0000", "9"), ("reader", "(not taken)", "10", "25.0000", "10"),
                          ("counter", "reader", "3", "75.0000", "0"), ("counter", "counter+0x8", "1", "25.0000", "0")])
        self.assertEqual(pick(self.report("--view", "branches", "--tid", ONE.tid, "--symbol", "reader"), "samples", "mispredict"), [("31", "10")])

    def test_sve_predicates(self):
        partial, empty, predicated = 1 << 17, 3 << 17, (0, 0x2C)
        with Scene(self.capture, self.program) as scene:
            for count, events in (12, 0), (6, partial), (2, empty):
                scene.add(count, pc=self.first, op=predicated, events=spe.RETIRED | events)
            scene.add(7, pc=self.first, op=(0, 0x28), events=spe.RETIRED)
        self.assertEqual(pick(self.report("--view", "predicates"), "symbol", "samples", "partial", "empty", "full_percent"),
                         [("reader", "20", "6", "2", "60.0000")])
