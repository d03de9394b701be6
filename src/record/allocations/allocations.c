#include "record/allocations/allocations.h"

#include "decode/os/stopwatch.h"
#include "decode/perf/abi/format.h"
#include "preload/pool.h"
#include "record/allocations/counter.h"
#include "record/allocations/preloading.h"
#include "record/synth/record_builder.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <sys/shm.h>

#define MOMENT_SECONDS 0.1

enum {
    RECORD_BYTES = 65528,
    EARLIEST_AT = 24, /* in a record of chunks */
};

struct allocations {
    struct pool *pool;
    char *environment[4];
    char *obstacle;               /* why the command itself will log nothing, or NULL */
    size_t reach;                 /* the chunks beyond have never been claimed */
    uint32_t copied[POOL_CHUNKS]; /* of each chunk's events */
    struct buffer first_records;
    double measured;
    uint64_t chunks, lost;
};

static void add_note(struct buffer *out, enum alloc_note kind, const uint64_t *words, size_t count)
{
    size_t start = record_builder_begin(out, RECORD_HEADER_EVENT_TYPE, 0);
    record_builder_u64(out, META_MAGIC);
    record_builder_u64(out, kind);
    buffer_add(out, words, count * sizeof *words);
    record_builder_end(out, start);
}

static void add_moment(struct allocations *allocations, struct buffer *out)
{
    struct alloc_moment moment;
    allocations->measured = stopwatch_now();
    if (counter_measure(&moment))
        add_note(out, ALLOC_NOTE_CLOCK, (uint64_t[]){moment.ticks, moment.ns}, 2);
}

/* Linux lets a segment that is marked for removal be attached, so nothing is left behind, however we end. */
static struct pool *create_pool(int *id, struct error *error)
{
    *id = shmget(IPC_PRIVATE, sizeof(struct pool), 0600);
    struct pool *pool = *id < 0 ? MAP_FAILED : shmat(*id, NULL, 0);
    if (pool == MAP_FAILED)
        error_format_errno(error, "--allocations: cannot get %zu MiB of System V shared memory",
                           sizeof *pool >> 20);
    if (*id >= 0)
        shmctl(*id, IPC_RMID, NULL);
    if (pool == MAP_FAILED)
        return NULL;
    pool->magic = POOL_MAGIC;
    pool->round = 1;
    return pool;
}

struct allocations *allocations_open(char **command, struct error *error)
{
    int id;
    char *library = preloading_find_library(error);
    struct pool *pool = library ? create_pool(&id, error) : NULL;
    if (!pool) {
        free(library);
        return NULL;
    }
    const char *preloaded = getenv("LD_PRELOAD"), *sanitizer = getenv("ASAN_OPTIONS");
    struct allocations *allocations = alloc_zeroed(1, sizeof *allocations);
    allocations->pool = pool;
    allocations->environment[0] = alloc_format(POOL_VARIABLE "=%d", id);
    /* Ours comes first, so that it sees the calls to an allocator that is preloaded too. */
    allocations->environment[1] =
        alloc_format("LD_PRELOAD=%s%s%s", library, preloaded ? ":" : "", preloaded ? preloaded : "");
    /* A program that is built with AddressSanitizer would refuse to start for that. */
    allocations->environment[2] =
        alloc_format("ASAN_OPTIONS=verify_asan_link_order=0:%s", sanitizer ? sanitizer : "");
    allocations->obstacle = preloading_obstacle(command[0]);
    add_note(&allocations->first_records, ALLOC_NOTE_CHUNKS, &(uint64_t){0},
             1); /* there is a log, if an empty one */
    add_moment(allocations, &allocations->first_records);
    free(library);
    return allocations;
}

void allocations_close(struct allocations *allocations)
{
    if (!allocations)
        return;
    allocations_stop(allocations);
    shmdt(allocations->pool);
    for (char **variable = allocations->environment; *variable; variable++)
        free(*variable);
    free(allocations->obstacle);
    buffer_free(&allocations->first_records);
    free(allocations);
}

void allocations_stop(struct allocations *allocations)
{
    if (allocations)
        allocations->pool->closed = true;
}

char **allocations_environment(struct allocations *allocations)
{
    return allocations ? allocations->environment : NULL;
}

void allocations_remarks(const struct allocations *allocations, const struct plan *plan, struct buffer *out)
{
    bool has_addresses =
        plan->traces == AUX_ARM_SPE || (plan->events.at[0].wide.attr.sample_type & PERF_SAMPLE_ADDR);
    if (allocations && allocations->obstacle)
        buffer_join(out, " ", allocations->obstacle);
    if (allocations && !has_addresses)
        buffer_join(out, " ",
                    "This event has no data addresses, so no sample will have an alloc_site; SPE has them, "
                    "and so has -e page-faults:u.");
}

/* Adds a chunk to the record that begins at *start, or to a new one if that is full or SIZE_MAX. */
static void add_chunk(struct buffer *out, size_t *start, struct alloc_chunk header, const uint8_t *events)
{
    if (*start == SIZE_MAX || out->count - *start + POOL_CHUNK_BYTES > RECORD_BYTES) {
        *start = out->count;
        add_note(out, ALLOC_NOTE_CHUNKS, &header.ticks, 1);
    }
    if (header.ticks < bytes_u64(out->at + *start + EARLIEST_AT))
        memcpy(out->at + *start + EARLIEST_AT, &header.ticks, sizeof header.ticks);
    buffer_add(out, &header, sizeof header);
    buffer_add(out, events, header.size);
    buffer_add(out, &(uint64_t){0}, -header.size % 8);
    record_builder_end(out, *start);
}

/* A thread may stay in the middle of an event for long, or die there. Its earlier events cannot wait for
 * that, so the chunk is then copied and left to it. */
static void take_chunk(struct allocations *allocations, size_t index, struct buffer *out, size_t *start)
{
    struct pool_chunk *chunk = &allocations->pool->chunks[index];
    uint64_t state = chunk->state;
    bool taken = (state & CHUNK_PHASE_MASK) == CHUNK_OPEN &&
                 atomic_compare_exchange_strong(&chunk->state, &state, chunk_in_phase(state, CHUNK_TAKEN));
    uint32_t used = MIN(chunk_used(state), POOL_EVENT_BYTES), *copied = &allocations->copied[index];
    if (used > *copied) {
        struct alloc_chunk header = chunk->header;
        header.size = used;
        header.repeated = *copied;
        add_chunk(out, start, header, chunk->events);
        allocations->chunks++;
    }
    *copied = taken ? 0 : used;
    if (taken)
        chunk->state = state - state % CHUNK_CLAIM;
}

static void take_loss(struct allocations *allocations, struct buffer *out)
{
    uint64_t from = atomic_exchange(&allocations->pool->first_loss, 0);
    if (!from)
        return;
    uint64_t count = atomic_exchange(&allocations->pool->lost, 0);
    allocations->lost += MAX(count, 1);
    add_note(out, ALLOC_NOTE_LOSS, (uint64_t[]){count, from, pool_ticks(true)}, 3);
}

static void extend_reach(struct allocations *allocations, uint64_t tried)
{
    allocations->reach = MAX(allocations->reach, MIN(tried, POOL_CHUNKS));
}

void allocations_drain(struct allocations *allocations, struct buffer *records)
{
    if (!allocations)
        return;
    struct pool *pool = allocations->pool;
    size_t start = SIZE_MAX;
    buffer_add(records, allocations->first_records.at, allocations->first_records.count);
    buffer_free(&allocations->first_records);
    extend_reach(allocations, pool->next);
    for (size_t i = 0; i < allocations->reach; i++)
        take_chunk(allocations, i, records, &start);
    extend_reach(allocations, atomic_exchange(&pool->next, 0));
    pool->round++;
    take_loss(allocations, records);
    if (start != SIZE_MAX && stopwatch_now() - allocations->measured >= MOMENT_SECONDS)
        add_moment(allocations, records);
}

void allocations_finish(struct allocations *allocations, struct buffer *records)
{
    if (!allocations)
        return;
    allocations_stop(allocations);
    allocations_drain(allocations, records);
    add_moment(allocations, records);
}

void allocations_outcome(const struct allocations *allocations, struct error *outcome)
{
    if (!allocations)
        return;
    if (allocations->lost)
        error_format(outcome, "%s At least %" PRIu64 " allocations and frees were lost; see the health view.",
                     outcome->text, allocations->lost);
    else if (!allocations->chunks && !allocations->obstacle)
        error_format(outcome, "%s No allocation was logged: %s.", outcome->text,
                     allocations->pool->programs ? "the command made none, or has a malloc of its own"
                                                 : "the command did not load " PRELOADING_LIBRARY);
}
