"""A real JVM: by its perf map, and by a jitdump from an agent of ours, since Debian's perf has none."""

import os
import shutil
import subprocess
from pathlib import Path

from support.case import Case, pick

SOURCE = """public class Work {
    static long mix(long sum) {
        for (int i = 0; i < 100000; i++)
            sum = (sum * 31 + i) % 1000003;
        return sum;
    }
    public static void main(String[] arguments) {
        long sum = 0;
        for (int round = 0; round < 6000; round++)
            sum = mix(sum);
        System.out.println(sum);
    }
}
"""

AGENT = r"""
#include <jvmti.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static FILE *dump;

static uint64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000ull + time.tv_nsec;
}

static void generated(jvmtiEnv *vm, const char *name, const void *code, jint size)
{
    static uint64_t loads;
    flockfile(dump);
    uint64_t fields[] = {(57 + strlen(name) + size) << 32, now(), getpid(), (uintptr_t)code, (uintptr_t)code, size, loads++};
    fwrite(fields, 1, sizeof fields, dump);
    fwrite(name, 1, strlen(name) + 1, dump);
    fwrite(code, 1, size, dump);
    funlockfile(dump);
}

static void compiled(jvmtiEnv *vm, jmethodID method, jint size, const void *code, jint count,
                     const jvmtiAddrLocationMap *places, const void *more)
{
    char *name;
    if ((*vm)->GetMethodName(vm, method, &name, NULL, NULL) == JVMTI_ERROR_NONE)
        generated(vm, name, code, size);
}

JNIEXPORT jint Agent_OnLoad(JavaVM *java, char *options, void *reserved)
{
    char path[32];
    sprintf(path, "jit-%d.dump", getpid());
    dump = fopen(path, "w+");
    fwrite((uint32_t[10]){0x4A695444, 1, 40, MACHINE, 0, getpid()}, 1, 40, dump);
    mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0);
    jvmtiEnv *vm;
    jvmtiEventCallbacks callbacks = {.CompiledMethodLoad = compiled, .DynamicCodeGenerated = generated};
    (*java)->GetEnv(java, (void **)&vm, JVMTI_VERSION_1);
    (*vm)->AddCapabilities(vm, &(jvmtiCapabilities){.can_generate_compiled_method_load_events = 1});
    (*vm)->SetEventCallbacks(vm, &callbacks, sizeof callbacks);
    (*vm)->SetEventNotificationMode(vm, JVMTI_ENABLE, JVMTI_EVENT_COMPILED_METHOD_LOAD, NULL);
    return (*vm)->SetEventNotificationMode(vm, JVMTI_ENABLE, JVMTI_EVENT_DYNAMIC_CODE_GENERATED, NULL);
}
"""


class Java(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        (cls.shared / "Work.java").write_text(SOURCE)
        subprocess.run(["javac", "Work.java"], cwd=cls.shared, check=True)

    def record(self, *options):
        """Returns the busiest function."""
        self.need_perf_events()
        self.run_program("record", "-e", "cpu-clock:u", "--", "java", "-XX:-Inline", *options, "-cp", self.shared, "Work")
        generated = [(name, dso) for name, dso in self.samples("symbol,dso") if dso.startswith("perf-")]
        self.addCleanup(Path("/tmp", generated[0][1]).unlink, missing_ok=True)
        self.assertLess(sum(name == "[unknown]" for name, _ in generated), len(generated) / 20)
        return self.report()[0]["symbol"]

    def test_by_its_perf_map(self):
        self.assertIn("Work.mix(long)", self.record("-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit"))

    def test_by_an_agent(self):
        headers, agent = Path(shutil.which("javac")).resolve().parents[1] / "include", self.folder / "agent.so"
        subprocess.run(["cc", "-shared", "-fPIC", f"-DMACHINE={62 if os.uname().machine == 'x86_64' else 183}", "-I", headers,
                        "-I", headers / "linux", "-x", "c", "-", "-o", agent], input=AGENT, text=True, check=True)
        self.assertEqual(self.record(f"-agentpath:{agent}"), "mix")
        listing = self.report("--view", "annotate", "--symbol", "mix")
        self.assertTrue(any("mul" in text for text, in pick(listing, "instruction")))
