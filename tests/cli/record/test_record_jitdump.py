"""Recording a runtime of our own, which runs two functions in turn at one address and reports them in a jitdump."""

import signal
import subprocess
import sys
from pathlib import Path

from support.case import PROGRAM, Case
from support.terminal import wait_until

# For each line of input it loads a function of that name, runs it, and prints when. Each has its loop at its own offset.
RUNTIME = """
import ctypes, mmap, os, platform, sys, time
sys.path.append(sys.argv[1])
from support.jitdump import AARCH64, X86_64, Dump
machine, nop, loop = ((X86_64, "90909090", "48ffcf75fbc3") if platform.machine() == "x86_64" else
                      (AARCH64, "1f2003d5", "000400f1e1ffff54c0035fd6"))
dump, file = Dump(os.getpid(), machine, time=time.monotonic_ns()), open(f"jit-{os.getpid()}.dump", "w+b", 0)
written = file.write(dump.data)
marker = mmap.mmap(file.fileno(), 0, mmap.MAP_PRIVATE, mmap.PROT_READ | mmap.PROT_EXEC)
memory = mmap.mmap(-1, 4096, mmap.MAP_PRIVATE, mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
address = ctypes.addressof(ctypes.c_char.from_buffer(memory))
print(flush=True)
for number, name in enumerate(sys.stdin):
    code = bytes.fromhex(nop * 16 * number + loop)
    memory[:len(code)] = code
    if machine == AARCH64:
        ctypes.CDLL("libgcc_s.so.1")["__clear_cache"](ctypes.c_void_p(address), ctypes.c_void_p(address + 4096))
    dump.load(time.monotonic_ns(), address, name.strip(), code)
    written += file.write(dump.data[written:])
    time.sleep(0.01)
    until = time.process_time() + 0.1
    while time.process_time() < until:
        ctypes.CFUNCTYPE(None, ctypes.c_long)(address)(10**6)
    time.sleep(0.01)
    print(flush=True)
"""
COMMAND = [sys.executable, "-c", RUNTIME, str(Path(__file__).parents[2])]


class RecordJitdump(Case):
    def setUp(self):
        super().setUp()
        self.need_perf_events()

    def spawn(self, *command):
        process = subprocess.Popen(list(map(str, command)), cwd=self.folder, env=self.env, text=True, stdin=subprocess.PIPE,
                                   stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def delete_dump(self):
        dump, = self.folder.glob("jit-*.dump")
        dump.unlink()

    def assert_each_has_its_own_loop(self):
        rows = {(name, int(pc, 16) % 4096 // 64) for name, dso, pc in self.samples("symbol,dso,pc") if dso.startswith("perf-")}
        self.assertEqual(rows - {("second", 0)}, {("first", 0), ("second", 1)})
        self.assertNotIn("untimed_jit_code", self.health())

    def test_a_command_whose_dump_is_deleted_afterwards(self):
        for options in [], ["-S"]:
            self.run_program("record", "-e", "cpu-clock:u", *options, "--", *COMMAND, input=b"first\nsecond\n")
            self.delete_dump()
            self.assert_each_has_its_own_loop()

    def test_a_running_process_whose_dump_was_deleted_before(self):
        runtime = self.spawn(*COMMAND)
        runtime.stdout.readline()
        self.delete_dump()
        recorder = self.spawn(PROGRAM, "record", "-e", "cpu-clock:u", "-p", runtime.pid)
        self.assertIn("recording to", recorder.stdout.readline())
        for name in "first", "second":
            print(name, file=runtime.stdin, flush=True)
            runtime.stdout.readline()
        self.assertTrue(wait_until(lambda: list(self.shared.glob(f"debug/?jit?/*/jit-{runtime.pid}.dump"))))
        recorder.send_signal(signal.SIGINT)
        recorder.communicate()
        self.assert_each_has_its_own_loop()

    def test_perf_record(self):
        def record(*options):
            subprocess.run(["perf", "record", "-o", self.capture, "-N", "-e", "cpu-clock:u", *options, "--", *COMMAND], input=b"first\nsecond\n",
                           cwd=self.folder, env=self.env, capture_output=True, check=True)

        record("-k", "mono")
        self.assert_each_has_its_own_loop()
        record()
        rows = {(name, int(pc, 16) % 4096 // 64) for name, dso, pc in self.samples("symbol,dso,pc") if dso.startswith("perf-")}
        self.assertEqual(rows - {("second", 0)}, {("[unknown]", 0), ("second", 1)})
