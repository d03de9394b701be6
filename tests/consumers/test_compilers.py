"""Profiles from synthetic captures of real executions, given to LLVM 19's tools."""

import os
import re
import shlex
import shutil
import subprocess
from collections import Counter
from pathlib import Path

from emulator.capture import PID, emulate
from emulator.run import qemu_command
from support.binaries import Binary
from support.case import Case
from support.execution import SOURCE, Execution, Flow
from support.manual import blocks, section
from support.ordinary import BRANCH_STACK, Event, SampleWriter
from support.perfdata import Task

LLVM = Path("/usr/lib/llvm-19/bin")
ENOUGH = Path("/usr/share/doc/zlib1g-dev/examples/enough.c")
SHAPES = Path(__file__).with_name("shapes.cc")
FOR_PROFILING = "-O2", "-g", "-fdebug-info-for-profiling"
NO_LINE = 60000  # llvm-profgen puts code without a line at line 0, which is a negative offset


def parse_profile(text):
    """Each count of a profile, by the path to it."""
    counts, path = {}, []
    for line in text.splitlines():
        depth, words = len(line) - len(line.lstrip()), line.split()
        del path[depth:]
        if not depth:
            name, counts[name, "total"], counts[name, "entries"] = line.split(":")
            path.append(name)
        elif not words[1].isdigit():
            name, total = words[1].split(":")
            path.append(words[0] + name)
            counts[(*path, "total")] = total
        elif float(words[0][:-1]) < NO_LINE:
            counts[(*path, words[0])] = words[1]
            counts.update({(*path, words[0], word.split(":")[0]): word.split(":")[1] for word in words[2:]})
    return {key: int(count) for key, count in counts.items()}


class Compilers(Case):
    maxDiff = None

    def tool(self, name, *arguments):
        """Returns all that it printed."""
        target = ["--target=aarch64-linux-gnu"] if name == "clang" else []
        done = subprocess.run([LLVM / name, *target, *arguments], cwd=self.folder, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        self.assertEqual(done.returncode, 0, done.stdout)
        return done.stdout

    def output_of(self, program, *arguments):
        return subprocess.run([*qemu_command(), self.folder / program, *arguments], text=True, stdout=subprocess.PIPE, check=True).stdout

    def export(self, format, dso):
        return self.run_program("export", "--format", format, "--dso", dso, "-o", "-")[0]

    def test_the_walk_through(self):
        shutil.copy(ENOUGH, self.folder)
        outputs, said = [], {}
        for line in "".join(blocks(section("compilers.md", "A walk-through"), "bash")).splitlines():
            name, *words = shlex.split(line)
            if words[0] == "record":  # there is no SPE here
                self.run_program("record", "--help", *words[1:])
                program, *arguments = words[words.index("--") + 1:]
                self.store.unlink(missing_ok=True)
                outputs.append(emulate(self.capture, [self.folder / program, *arguments], period=101).output)
            elif name == "spescope":
                self.assertEqual(self.run_program(*words), ("", ""))
            elif name.startswith("./"):
                outputs.append(self.output_of(name, *words))
            else:
                said[name] = self.tool(name, *words, *["-dyno-stats"] * (name == "llvm-bolt"))
        self.assertIn("9544138 total codes", outputs[0])
        self.assertEqual(outputs, [outputs[0]] * 3)

        self.assertEqual(said["clang"], "")
        self.assertIn("Function: examine:", self.tool("llvm-profdata", "show", "--sample", "app.prof"))
        remarks = self.tool("clang", *FOR_PROFILING, "-fprofile-sample-use=app.prof", "-Rpass-analysis=sample-profile", "-S", "-emit-llvm", "enough.c")
        self.assertGreater(len(re.findall(r"Applied [1-9]\d+ samples", remarks)), 30)
        code = (self.folder / "enough.ll").read_text()
        entries = parse_profile((self.folder / "app.prof").read_text())
        for name in "examine", "count":
            node = re.search(rf"^define .*@{name}\(.*!prof (!\d+)", code, re.M)[1]
            self.assertGreater(entries[name, "entries"], 100)
            self.assertGreater(int(re.search(rf'^{node} = !{{!"function_entry_count", i64 (\d+)', code, re.M)[1]), 100)

        self.assertRegex(said["llvm-bolt"], r"mismatching disassembled function contents: 0\b")
        self.assertRegex(said["llvm-bolt"], r"reordering modified layout of [1-9]")
        self.assertRegex(said["llvm-bolt"], r": taken branches \(-")
        self.assertNotEqual(Binary(self.folder / "app.bolt")["examine"], Binary(self.folder / "app.pgo")["examine"])

    def build_shapes(self, *options):
        self.tool("clang", *FOR_PROFILING, "-fno-rtti", "-fno-exceptions", "-Wl,--emit-relocs", *options, SHAPES, "-o", "shapes")
        return emulate(self.capture, [self.folder / "shapes"], period=1 if not options else 7)

    def test_llvm_profgen_agrees(self):
        for options in ("-no-pie",), ("-fuse-ld=lld", "-gdwarf-4"), ("-gsplit-dwarf",), ("-gline-tables-only",):
            with self.subTest(options):
                self.store.unlink(missing_ok=True)
                self.build_shapes(*options)
                lines = [line.split() for line in self.export("bolt", "shapes").splitlines()]
                ranges = [f"{line[1]}-{line[2]}:{line[3]}" for line in lines if line[0] == "F"]
                taken = [f"{line[1]}->{line[2]}:{line[3]}" for line in lines if line[0] == "B" and "X:0" not in line]
                (self.folder / "raw").write_text("\n".join([str(len(ranges)), *ranges, str(len(taken)), *taken, ""]))
                self.tool("llvm-profgen", "--binary=shapes", "--unsymbolized-profile=raw", "--use-offset=0", "--format=text", "--output=theirs")
                ours, theirs = parse_profile(self.export("llvm", "shapes")), parse_profile((self.folder / "theirs").read_text())
                self.assertEqual(*({key: count for key, count in profile.items() if key[0].startswith("_ZN")} for profile in (ours, theirs)))
                self.assertTrue(any(re.fullmatch(r"2\.[4-9]\d:", key[1]) for key in ours), "no long discriminator")
                self.assertTrue(any("mix" in key[-2] and "sum" in key[1] for key in ours), "no nested inlining")

    def test_with_every_branch_sampled_the_counts_are_exact(self):
        run = self.build_shapes()
        profile = parse_profile(self.export("llvm", "shapes"))
        measure = "_ZN6shapes7measureEPKNS_5ShapeEi"
        self.assertEqual([profile[measure, "entries"], profile[measure, "2:", "_ZNK6shapes6Square4areaEi"],
                          profile[measure, "2:", "_ZNK6shapes5Strip4areaEi"]], [2000, 1500, 500])

        (self.folder / "profile").write_text(self.export("bolt", "shapes"))
        graph = self.tool("llvm-bolt", "shapes", "-o", os.devnull, "--pa", "-data", "profile", "-print-cfg", f"-print-only={measure}")
        blocks_found = re.findall(r"Exec Count : (\d+)\n(?:  \w.*\n)*? +([0-9a-f]{8}):", graph)
        start = min(mapping.start for mapping in run.mappings if mapping.name == str(run.program)) + Binary(run.program)[measure]
        ran = Counter(sample.pc - start for sample in run.samples)
        self.assertGreater(len(blocks_found), 10)
        self.assertEqual({offset: int(count) for count, offset in blocks_found}, {offset: ran[int(offset, 16)] for _, offset in blocks_found})

    def test_plain_samples(self):
        """Two static functions share a name, and only the second runs."""
        for name in "first", "second":
            (self.folder / f"{name}.c").write_text(
                "__attribute__((noinline)) static int spin(int n)\n{\nvolatile int sum = 0;\nwhile (n--)\nif (n % 64)\nsum++;\nelse\nsum /= 3;\n"
                f"return sum;\n}}\nint {name}(int n) {{ return spin(n) < 0; }}\n" + "int main(void) { return second(50000); }\n" * (name == "second"))
        self.tool("clang", *FOR_PROFILING, "-Wl,--emit-relocs", "first.c", "second.c", "-o", "app")
        run = emulate(self.folder / "spe.data", [self.folder / "app"])
        with SampleWriter(self.capture, [Event("cycles")]) as out:
            for mapping in run.mappings:
                if mapping.name == str(run.program) and mapping.is_code:
                    out.map(PID, mapping.start, mapping.length, mapping.name, offset=mapping.offset, build_id=Binary(run.program).build_id)
            for sample in run.samples:
                out.sample(Task(PID, PID), sample.time, sample.pc, period=64)

        (self.folder / "profile").write_text(self.export("bolt", "app"))
        said = self.tool("llvm-bolt", "app", "-o", "app.bolt", "-data", "profile", "-reorder-blocks=ext-tsp", "-reorder-functions=cdsort",
                         "-print-cfg", "-print-only=spin.*")
        self.assertRegex(said, r'(?s)Binary Function "spin/2.*Exec Count *: [1-9]\d\d')
        self.assertNotRegex(said.split('Binary Function "spin/2')[0], r"Exec Count *: [1-9]")
        self.assertEqual(self.output_of("app.bolt"), "")

        (self.folder / "app.prof").write_text(self.export("llvm", "app"))
        remarks = self.tool("clang", *FOR_PROFILING, "-fprofile-sample-use=app.prof", "-Rpass-analysis=sample-profile", "-c", "second.c")
        self.assertRegex(remarks, r"second.c:6:.*Applied [1-9]\d\d+ samples")

    def test_branch_stacks_of_either_architecture(self):
        """The stacks follow one another, each starting with the last entry of the one before."""
        for arch in "aarch64", "x86_64":
            with self.subTest(arch):
                self.store.unlink(missing_ok=True)
                run = Execution(self.folder, arch, options=["-Wl,--emit-relocs"])
                taken = [step for step in run.steps if step.taken and step.flow not in (Flow.PLAIN, Flow.SYSTEM_CALL, Flow.BARRIER)]
                with SampleWriter(self.capture, [Event("cycles", fields=BRANCH_STACK, branch_type=1 << 3)]) as out:
                    out.map(PID, run.start, run.length, run.path, offset=run.offset, build_id=run.binary.build_id)
                    for at in range(0, len(taken) - 1, 31):
                        stack = taken[at:at + 32][::-1]
                        out.sample(Task(PID, PID), 1 + at, stack[0].to,
                                   words=[len(stack), *(word for step in stack for word in (step.pc, step.to, 2))])
                (self.folder / "app.prof").write_text(self.export("llvm", run.path.name))
                work = next(function for function in run.binary.functions if function.name == "work")
                size = sum(step.size for step in run.steps if 0 <= step.pc - work.start < work.size)
                self.assertIn(f"Function: work: {size}, ", self.tool("llvm-profdata", "show", "--sample", "app.prof"))
                remarks = self.tool("clang", f"--target={arch}-linux-gnu", *FOR_PROFILING, "-fprofile-sample-use=app.prof",
                                    "-Rpass-analysis=sample-profile", "-c", SOURCE)
                self.assertGreater(len(re.findall(r"Applied [1-9]\d+ samples", remarks)), 10)
                (self.folder / "profile").write_text(self.export("bolt", run.path.name))
                said = self.tool("llvm-bolt", run.path, "-o", os.devnull, "--pa", "-data", "profile")
                self.assertRegex(said, r"[1-9]\d+ out of \d+ functions in the binary .* have non-empty execution profile")
                self.assertLess(float(re.search(r"mismatching disassembled function contents: \d+ \((.*?)%", said)[1]), 5)
