/* Invents operations, filters them, and encodes those that remain as numbered SPE records. */
#include <asm/msr.h>
#include <linux/hash.h>
#include <linux/sched.h>
#include <linux/smp.h>

#include "spe.h"

enum header {
    HEADER_END = 0x01,
    HEADER_SOURCE = 0x43,
    HEADER_MEMORY_OP = 0x49,
    HEADER_BRANCH_OP = 0x4a,
    HEADER_EVENTS = 0x52,
    HEADER_CONTEXT = 0x64,
    HEADER_TIMESTAMP = 0x71,
    HEADER_TOTAL_LATENCY = 0x98,
    HEADER_ISSUE_LATENCY = 0x99,
    HEADER_PC = 0xb0,
    HEADER_VIRTUAL = 0xb2,
    HEADER_PHYSICAL = 0xb3,
};

enum {
    RETIRED = 1 << 1,
    L1_HIT = RETIRED | 1 << 2 | 1 << 4,
    L1_MISS = L1_HIT | 1 << 3,
    LLC_HIT = L1_MISS | 1 << 8,
    LLC_MISS = LLC_HIT | 1 << 9,
    TLB_WALK = 1 << 5,
    MISPREDICTED = 1 << 7,
};

#define NON_SECURE BIT_ULL(63)
#define LEVEL_1 BIT_ULL(61)
#define ADDRESS_BITS GENMASK_ULL(55, 0)

struct operation {
    enum option filter; /* the option that selects this kind */
    u16 events;
    u16 least_latency;
    u8 source; /* as Neoverse cores number them */
};

static const struct operation operations[] = {
    {OPTION_LOAD_FILTER, L1_HIT, 4, 0},
    {OPTION_LOAD_FILTER, L1_HIT, 4, 0},
    {OPTION_LOAD_FILTER, L1_MISS, 16, 8},
    {OPTION_STORE_FILTER, L1_HIT, 8, 0},
    {OPTION_LOAD_FILTER, LLC_HIT, 64, 11},
    {OPTION_LOAD_FILTER, L1_HIT, 4, 0},
    {OPTION_LOAD_FILTER, LLC_MISS | TLB_WALK, 256, 14},
    {OPTION_BRANCH_FILTER, RETIRED | MISPREDICTED, 12, 0},
};

/* Shared by all PMUs, so that a serial number is unique even where their masks overlap. */
static DEFINE_PER_CPU(u64, written);
static DEFINE_PER_CPU(u64, sampled);

u64 records_written(unsigned int cpu)
{
    return per_cpu(written, cpu);
}

static void reset_this_cpu(void *unused)
{
    this_cpu_write(written, 0);
    this_cpu_write(sampled, 0);
}

void records_reset(void)
{
    on_each_cpu(reset_this_cpu, NULL, true);
}

static bool passes_filters(const u64 *options, const struct operation *operation, unsigned int latency)
{
    bool by_kind =
        options[OPTION_LOAD_FILTER] || options[OPTION_STORE_FILTER] || options[OPTION_BRANCH_FILTER];

    if (by_kind && !options[operation->filter])
        return false;
    return !(options[OPTION_EVENT_FILTER] & ~(u64)operation->events) &&
           latency >= options[OPTION_MIN_LATENCY];
}

static u8 *put_packet(u8 *at, enum header header, u64 payload)
{
    size_t size = header == HEADER_END ? 0 : 1 << (header >> 4 & 3);

    *at++ = header;
    for (; size > 0; size--, payload >>= 8)
        *at++ = (u8)payload;
    return at;
}

/* Returns the record's size, or 0 if a filter dropped it. The caller must write it: it has been counted. */
size_t record_make(const struct sampler *sampler, struct pt_regs *regs, u8 record[RECORD_SIZE_MAX])
{
    const u64 *options = sampler->options;
    u64 turn = this_cpu_inc_return(sampled) - 1;
    const struct operation *operation = &operations[turn % ARRAY_SIZE(operations)];
    unsigned int latency = operation->least_latency + hash_64(turn, 16) % operation->least_latency;

    if (!passes_filters(options, operation, latency))
        return 0;

    u64 serial = (u64)smp_processor_id() << 40 | (this_cpu_inc_return(written) - 1);
    u64 pc = (instruction_pointer(regs) & ADDRESS_BITS) | NON_SECURE | (user_mode(regs) ? 0 : LEVEL_1);

    u8 *at = put_packet(record, HEADER_PC, pc);
    if (sampler->context)
        at = put_packet(at, HEADER_CONTEXT, task_pid_nr(current));
    if (operation->filter == OPTION_BRANCH_FILTER)
        at = put_packet(at, HEADER_BRANCH_OP, 0);
    else
        at = put_packet(at, HEADER_MEMORY_OP, operation->filter == OPTION_STORE_FILTER);
    at = put_packet(at, HEADER_EVENTS, operation->events);
    at = put_packet(at, HEADER_ISSUE_LATENCY, 1 + turn % 3);
    at = put_packet(at, HEADER_TOTAL_LATENCY, latency);
    at = put_packet(at, HEADER_VIRTUAL, serial);
    if (options[OPTION_PA_ENABLE])
        at = put_packet(at, HEADER_PHYSICAL, serial | NON_SECURE);
    if (operation->filter == OPTION_LOAD_FILTER)
        at = put_packet(at, HEADER_SOURCE, operation->source);

    /* The padding goes inside the record, so that a cut anywhere in it leaves a tail that looks complete. */
    bool timed = options[OPTION_TS_ENABLE];
    const u8 *closing = record + settings.record_size - (timed ? 9 : 1);
    while (at < closing)
        *at++ = 0;
    at = timed ? put_packet(at, HEADER_TIMESTAMP, rdtsc_ordered()) : put_packet(at, HEADER_END, 0);
    return at - record;
}
