#include "sampler.h"

#include "caches.h"
#include "calls.h"

#include <stdlib.h>

enum {
    TURN = 2000, /* instructions */
    ROUND_LIMIT = 1 << 20,
    NO_SAMPLE = ROUND_LIMIT,
};

/* As run.py reads it. */
struct sample {
    uint64_t time, pc, address; /* of the data, or of the next instruction after a branch */
    uint16_t thread, size;
    uint8_t operation, source, missed_tlb, noise;
    uint64_t call; /* the innermost that has not returned, as calls.h numbers it */
};

struct access {
    uint64_t address;
    uint32_t order, sample;
    uint16_t place, thread;
    bool stores;
};

static FILE *file;
static uint64_t mean_interval, random_state, until_sample, now, stack_interval, next_stack, current_pc;
static struct sample samples[ROUND_LIMIT], *current;
static struct access accesses[ROUND_LIMIT];
static uint32_t sample_count, access_count;
static uint16_t place;
static bool is_in_order = true;

static uint64_t draw(uint64_t limit)
{
    random_state = random_state * 6364136223846793005U + 1442695040888963407U;
    return (random_state >> 32) % limit;
}

void sampler_start(FILE *out, uint64_t period, uint64_t seed, uint64_t stack_cycles)
{
    stack_interval = next_stack = stack_cycles;
    file = out;
    mean_interval = until_sample = period;
    random_state = seed;
}

uint64_t sampler_time(void)
{
    return now;
}

bool sampler_arrive(uint64_t pc)
{
    if (current && (current->operation == OPERATION_BRANCH || current->operation == OPERATION_CONDITIONAL))
        current->address = pc;
    current = NULL;
    return place >= TURN;
}

void sampler_begin_turn(void)
{
    place = 0;
}

static struct sample *add_sample(unsigned thread, enum operation operation)
{
    samples[sample_count] =
        (struct sample){now, current_pc, .thread = (uint16_t)thread, .operation = (uint8_t)operation,
                        .call = stack_interval ? calls_innermost(thread) : 0};
    return &samples[sample_count++];
}

/* The interval varies by a little, as an interrupt's does, so that it cannot keep step with a loop. */
static void sample_stack(unsigned thread)
{
    if (!stack_interval || now < next_stack)
        return;
    add_sample(thread, OPERATION_STACK)->time = next_stack;
    next_stack = now + stack_interval - stack_interval / 16 + draw(stack_interval / 8 + 1);
}

void sampler_instruction(unsigned thread, uint64_t pc, enum operation operation)
{
    if (sample_count >= ROUND_LIMIT - 2 || access_count > ROUND_LIMIT / 2)
        sampler_end_round();
    current_pc = pc;
    now++;
    place++;
    sample_stack(thread);
    if (--until_sample)
        return;
    until_sample = 1 + draw(2 * mean_interval - 1);
    current = add_sample(thread, operation);
    current->noise = (uint8_t)draw(256);
}

/* Returns the cycles that it waits, as capture.py has them. */
static uint64_t go_through_caches(const struct access *access)
{
    bool missed_tlb = caches_miss_tlb(access->thread, access->address);
    enum data_source source = caches_access(access->thread, access->address, access->stores);
    if (access->sample != NO_SAMPLE) {
        samples[access->sample].source = (uint8_t)source;
        samples[access->sample].missed_tlb = missed_tlb;
    }
    return access->stores || source == FROM_L1 ? 0 : source == FROM_L2 ? 11 : source == FROM_DRAM ? 260 : 70;
}

void sampler_access(unsigned thread, uint64_t address, unsigned size, bool stores)
{
    uint32_t sample = NO_SAMPLE;
    if (current && !current->size) { /* the first access of an instruction stands for it */
        sample = (uint32_t)(current - samples);
        current->address = address;
        if (current->operation == OPERATION_OTHER)
            current->operation = stores ? OPERATION_STORE : OPERATION_LOAD;
    }
    if (current && address + size > current->address + current->size)
        current->size = (uint16_t)(address + size - current->address);
    is_in_order &= !access_count || accesses[access_count - 1].place <= place;
    accesses[access_count] = (struct access){address, access_count, sample, place, (uint16_t)thread, stores};
    if (!stack_interval) {
        access_count++;
        return;
    }
    now += go_through_caches(&accesses[access_count]);
    sample_stack(thread);
}

static int by_place(const void *left, const void *right)
{
    const struct access *a = left, *b = right;
    return a->place != b->place ? a->place - b->place : (int)a->order - (int)b->order;
}

void sampler_end_round(void)
{
    if (!is_in_order)
        qsort(accesses, access_count, sizeof *accesses, by_place);
    for (const struct access *access = accesses; access < accesses + access_count; access++)
        go_through_caches(access);
    if (fwrite(samples, sizeof *samples, sample_count, file) != sample_count)
        abort();
    sample_count = access_count = 0;
    current = NULL;
    is_in_order = true;
}
