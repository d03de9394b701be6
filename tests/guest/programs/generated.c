/* generated jit|bpf SECONDS: spends its time in code that no file holds. That is an x86-64 loop that it names
 * in a perf map as its last act, or a BPF program. */
#include <linux/bpf.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static int run_jit(time_t until)
{
    /* mov $1000000, %ecx; again: dec %ecx; jnz again; ret */
    static const uint8_t loop[] = {0xB9, 0x40, 0x42, 0x0F, 0x00, 0xFF, 0xC9, 0x75, 0xFC, 0xC3};
    void *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
         (*call)(void);
    if (code == MAP_FAILED)
        return 1;
    memcpy(code, loop, sizeof loop);
    memcpy(&call, &code, sizeof call);
    while (time(NULL) <= until)
        call();
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    return !map || fprintf(map, "%lx %zx compiled loop\n", (unsigned long)code, sizeof loop) < 0 ||
           fclose(map);
}

static int run_bpf(time_t until)
{
    static struct bpf_insn code[2000];
    static union bpf_attr load, run;
    static char packet[64];
    size_t last = sizeof code / sizeof *code - 1;
    code[0] = (struct bpf_insn){.code = BPF_ALU64 | BPF_MOV | BPF_K, .imm = 1};
    for (size_t i = 1; i < last; i++)
        code[i] = (struct bpf_insn){.code = BPF_ALU64 | BPF_MUL | BPF_K, .imm = 3};
    code[last] = (struct bpf_insn){.code = BPF_JMP | BPF_EXIT};
    load.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
    load.insn_cnt = (uint32_t)last + 1;
    load.insns = (uintptr_t)code;
    load.license = (uintptr_t) "MIT";
    memcpy(load.prog_name, "multiply", 8);
    run.test.prog_fd = (uint32_t)syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof load);
    run.test.data_in = (uintptr_t)packet;
    run.test.data_size_in = sizeof packet;
    run.test.repeat = 10000;
    puts("loaded");
    fflush(stdout);
    while (time(NULL) <= until)
        if (syscall(SYS_bpf, BPF_PROG_TEST_RUN, &run, sizeof run) != 0)
            return 1;
    return 0;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    return (strcmp(argv[1], "jit") == 0 ? run_jit : run_bpf)(time(NULL) + strtol(argv[2], NULL, 10));
}
