/* The QEMU plugin that run.py loads. Into a folder it writes `samples`, the `maps` with which the program
 * began, and `events`: a line for each new thread, mapping and block. The program's addresses are valid in
 * QEMU's process too. */
#include "allocation_calls.h"
#include "caches.h"
#include "calls.h"
#include "qemu.h"
#include "sampler.h"
#include "scheduler.h"

#include <inttypes.h>
#include <linux/futex.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum system_call { /* AArch64's numbers */
    CALL_EPOLL_PWAIT = 22,
    CALL_READ = 63,
    CALL_PSELECT = 72,
    CALL_PPOLL = 73,
    CALL_EXIT = 93,
    CALL_EXIT_GROUP = 94,
    CALL_SET_TID_ADDRESS = 96,
    CALL_FUTEX = 98,
    CALL_NANOSLEEP = 101,
    CALL_CLOCK_NANOSLEEP = 115,
    CALL_SCHED_YIELD = 124,
    CALL_SIGSUSPEND = 133,
    CALL_SIGTIMEDWAIT = 137,
    CALL_ACCEPT = 202,
    CALL_RECVFROM = 207,
    CALL_RECVMSG = 212,
    CALL_BRK = 214,
    CALL_MREMAP = 216,
    CALL_CLONE = 220,
    CALL_MMAP = 222,
    CALL_ACCEPT4 = 242,
    CALL_WAIT4 = 260,
};

enum {
    OPERATION_SHIFT = 56, /* an instruction's callback gets its operation above its address */
    LINK_SHIFT = 60,      /* and its enum link above that */
    NOT_JOINED = MOST_THREADS,
};

int qemu_plugin_version = 1;

static const char *folder;
static FILE *samples, *events, *calls;
static bool is_forked, has_stack;
static const uint32_t *cleared_at_exit[MOST_THREADS];
/* A new thread runs unseen up to its first system call. Were it to wait for its turn at an instruction, QEMU
 * could not stop it to translate the program afresh for several threads. */
static _Thread_local unsigned self = NOT_JOINED;
static _Thread_local uint64_t arguments[6];
static _Thread_local bool is_outside;

static void *pointer_to(uint64_t address)
{
    return (void *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr)
}

static FILE *create(const char *name)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "we");
    if (!file)
        abort();
    return file;
}

static bool is_watched(void)
{
    return self != NOT_JOINED && !is_forked && !scheduler_has_stopped();
}

static void note(const char *kind, const uint64_t *numbers, size_t count, const char *text)
{
    fprintf(events, "%s %" PRIu64 " %u", kind, sampler_time(), self);
    for (size_t i = 0; i < count; i++)
        fprintf(events, " %" PRIu64, numbers[i]);
    fprintf(events, "\t%s\n", text);
}

/* A program's first access is to its stack. */
static void note_first_maps(uint64_t stack)
{
    FILE *from = fopen("/proc/self/maps", "re"), *to = create("maps");
    for (int byte; from && (byte = getc(from)) != EOF;)
        putc(byte, to);
    if (!from || fclose(from) || fclose(to))
        abort();
    note("stack", &stack, 1, "");
    has_stack = true;
}

static void on_instruction(unsigned cpu, void *data)
{
    (void)cpu;
    uint64_t pc = (uintptr_t)data & ((UINT64_C(1) << OPERATION_SHIFT) - 1);
    if (is_watched() && sampler_arrive(pc)) {
        scheduler_yield(self);
        sampler_begin_turn();
    }
    if (is_watched() && calls)
        calls_arrive(self, pc, (enum link)((uintptr_t)data >> LINK_SHIFT));
    if (is_watched())
        sampler_instruction(self, pc, (enum operation)((uintptr_t)data >> OPERATION_SHIFT & 15));
}

static void on_access(unsigned cpu, uint32_t info, uint64_t address, void *data)
{
    (void)cpu;
    if (!is_watched())
        return;
    if (!has_stack)
        note_first_maps(address);
    bool stores = qemu_plugin_mem_is_store(info) || (uintptr_t)data == OPERATION_ATOMIC;
    sampler_access(self, address, 1U << qemu_plugin_mem_size_shift(info), stores);
}

static enum operation operation_of(uint32_t word)
{
    if (word >> 24 == 0x54 || (word & 0x7C000000) == 0x34000000)
        return OPERATION_CONDITIONAL;
    if ((word & 0x7C000000) == 0x14000000 || word >> 25 == 0x6B)
        return OPERATION_BRANCH;
    bool swaps = (word & 0x3FA00000) == 0x08A00000 || (word & 0xBFA00000) == 0x08200000;
    bool updates = (word & 0x3F200C00) == 0x38200000 && (word >> 12 & 15) <= 8;
    return swaps || updates ? OPERATION_ATOMIC : OPERATION_OTHER;
}

static enum link link_of(uint32_t word)
{
    if (word >> 26 == 0x25 || (word & 0xFEFFF000) == 0xD63F0000)
        return LINK_CALL;
    return (word & 0xFFFFF000) == 0xD65F0000 ? LINK_RETURN : LINK_NONE;
}

static void on_translation(uint64_t plugin, void *block)
{
    (void)plugin;
    for (size_t i = 0; i < qemu_plugin_tb_n_insns(block); i++) {
        void *instruction = qemu_plugin_tb_get_insn(block, i);
        uint32_t word;
        memcpy(&word, qemu_plugin_insn_data(instruction), sizeof word);
        uint64_t operation = operation_of(word), pc = qemu_plugin_insn_vaddr(instruction);
        qemu_plugin_register_vcpu_insn_exec_cb(
            instruction, on_instruction, QEMU_NO_REGISTERS,
            pointer_to((uint64_t)link_of(word) << LINK_SHIFT | operation << OPERATION_SHIFT | pc));
        if (operation != OPERATION_BRANCH && operation != OPERATION_CONDITIONAL)
            qemu_plugin_register_vcpu_mem_cb(instruction, on_access, QEMU_NO_REGISTERS, QEMU_LOADS_AND_STORES,
                                             pointer_to(operation));
    }
}

static bool may_block(int64_t number)
{
    static const int64_t calls[] = {
        CALL_EPOLL_PWAIT,     CALL_READ,       CALL_PSELECT,      CALL_PPOLL,  CALL_NANOSLEEP,
        CALL_CLOCK_NANOSLEEP, CALL_SIGSUSPEND, CALL_SIGTIMEDWAIT, CALL_ACCEPT, CALL_RECVFROM,
        CALL_RECVMSG,         CALL_ACCEPT4,    CALL_WAIT4};
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) {
        if (calls[i] == number)
            return true;
    }
    return false;
}

static void finish(void)
{
    sampler_end_round();
    note("end", NULL, 0, "");
    if (fflush(samples) || fflush(events) || (calls && fflush(calls)))
        abort();
    scheduler_stop();
}

static void prepare_to_fork(void)
{
    if (!scheduler_is_alone()) {
        fputs("The emulator cannot follow a program that forks while it has threads.\n", stderr);
        _exit(EXIT_FAILURE);
    }
    if (fflush(samples) || fflush(events) || (calls && fflush(calls)))
        abort();
}

static void before_call(int64_t number)
{
    uint64_t command = arguments[1] & (uint32_t)FUTEX_CMD_MASK;
    bool waits = number == CALL_FUTEX && (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET);
    if (waits && !arguments[3]) {
        scheduler_wait(self, pointer_to(arguments[0]), (uint32_t)arguments[2]);
        sampler_begin_turn();
    } else if (waits || may_block(number)) {
        is_outside = true;
        scheduler_leave(self);
    } else if (number == CALL_SCHED_YIELD) {
        scheduler_yield(self);
        sampler_begin_turn();
    } else if (number == CALL_EXIT_GROUP || (number == CALL_EXIT && scheduler_is_alone())) {
        finish();
    } else if (number == CALL_EXIT) {
        scheduler_exit(self, cleared_at_exit[self]);
    } else if (number == CALL_SET_TID_ADDRESS) {
        cleared_at_exit[self] = pointer_to(arguments[0]);
    } else if (number == CALL_CLONE && !(arguments[0] & CLONE_THREAD)) {
        prepare_to_fork();
    } else if (number == CALL_NOTE_ALLOCATION) {
        note("allocate", pointer_to(arguments[0]), ALLOCATION_WORDS, "");
    } else if (number == CALL_NOTE_FREE) {
        note("free", arguments, 1, "");
    }
}

static void on_call(uint64_t plugin, unsigned cpu, int64_t number, uint64_t x0, uint64_t x1, uint64_t x2,
                    uint64_t x3, uint64_t x4, uint64_t x5, uint64_t unused, uint64_t also_unused)
{
    (void)plugin, (void)cpu, (void)unused, (void)also_unused;
    memcpy(arguments, (uint64_t[]){x0, x1, x2, x3, x4, x5}, sizeof arguments);
    if (self == NOT_JOINED && !is_forked) {
        self = scheduler_join();
        sampler_begin_turn();
    }
    if (is_watched())
        before_call(number);
}

static void note_mapping(uint64_t start)
{
    char link[64], path[4096] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", (int)arguments[4]);
    if (!(arguments[3] & MAP_ANONYMOUS) && readlink(link, path, sizeof path - 1) < 0)
        abort();
    uint64_t numbers[] = {start, arguments[1], arguments[5], (arguments[2] & PROT_EXEC) != 0,
                          (arguments[3] & MAP_STACK) != 0};
    note("map", numbers, 5, path);
}

static void note_thread(int64_t tid)
{
    uint64_t thread = scheduler_add(tid);
    cleared_at_exit[thread] = arguments[0] & CLONE_CHILD_CLEARTID ? pointer_to(arguments[4]) : NULL;
    note("thread", &thread, 1, "");
}

static void on_return(uint64_t plugin, unsigned cpu, int64_t number, int64_t result)
{
    (void)plugin, (void)cpu;
    if (is_watched() && is_outside) {
        is_outside = false;
        scheduler_come_back(self);
        sampler_begin_turn();
    }
    if (!is_watched() || result < 0)
        return;
    if (number == CALL_MMAP)
        note_mapping((uint64_t)result);
    else if (number == CALL_MREMAP)
        note("map", (uint64_t[]){(uint64_t)result, arguments[2], 0, false, false}, 5, "");
    else if (number == CALL_BRK)
        note("break", &(uint64_t){(uint64_t)result}, 1, "");
    else if (number == CALL_CLONE && (arguments[0] & CLONE_THREAD))
        note_thread(result);
    else if (number == CALL_CLONE && result == 0)
        is_forked = true;
}

static uint64_t setting(const char *argument)
{
    return strtoull(strchr(argument, '=') + 1, NULL, 10);
}

/* The arguments are folder, period, seed, the KiB of the three caches, and the cycles between stacks or 0. */
int qemu_plugin_install(uint64_t plugin, const void *info, int count, char **settings)
{
    (void)info;
    if (count != 7)
        return 1;
    folder = strdup(strchr(settings[0], '=') + 1);
    samples = create("samples");
    events = create("events");
    sampler_start(samples, setting(settings[1]), setting(settings[2]), setting(settings[6]));
    calls = setting(settings[6]) ? create("calls") : NULL;
    calls_start(calls);
    caches_start(setting(settings[3]), setting(settings[4]), setting(settings[5]));
    scheduler_start(sampler_end_round);
    self = 0;
    qemu_plugin_register_vcpu_tb_trans_cb(plugin, on_translation);
    qemu_plugin_register_vcpu_syscall_cb(plugin, on_call);
    qemu_plugin_register_vcpu_syscall_ret_cb(plugin, on_return);
    return 0;
}
