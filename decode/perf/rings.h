/* Where each AUX ring's trace lies in the file, and how it is cut into decode units that threads decode
 * alone. Ordinary samples make one more ring, whose chunks are stretches of records. */
#pragma once

#include "decode/base/hash_index.h"

#include <stdatomic.h>
#include <stdbool.h>

/* Large enough that most blocks of the store are full, small enough to keep every thread busy. */
enum {
    DECODE_UNIT_BYTES = 4 << 20
};

struct chunk {
    uint64_t file_offset, size;
    uint64_t position; /* of its first byte in the ring */
    uint64_t repeated; /* bytes at its start that an earlier chunk had */
    uint32_t snapshot; /* that it belongs to, if that is ever taken */
    uint32_t round;
    bool may_start_cut; /* it was copied from a ring that overwrites itself */
};

/* One PERF_RECORD_AUX: what the hardware wrote between being started and being stopped. It is empty only if
 * it tells of a loss. */
struct aux_span {
    uint64_t start, end; /* in the ring */
    uint64_t time;       /* when it ended */
    int32_t cpu, tid;    /* of the record that describes it */
    uint32_t flags;      /* PERF_AUX_FLAG_* */
};

#define RING_OF_SAMPLES UINT32_MAX

struct ring {
    uint32_t index; /* as the recorder numbered it, or RING_OF_SAMPLES */
    int32_t cpu;    /* -1: it follows one thread */
    int32_t tid;    /* that thread; else the recording's first target, or -1 */
    VEC(struct chunk) chunks;
    size_t planned;
    VEC(struct aux_span) aux_spans; /* by position */
};

/* What decoding finds out about guessed splits. Once `refuted`, it fails, and whatever it has made so far,
 * rows of the catalog included, must be thrown away. If every decode unit is decoded without that, the
 * samples and counts are those of whole chunks. */
struct split_guesses {
    bool times_matter; /* a record without a time is placed by its neighbours' */
    atomic_bool timed, untimed;
    atomic_bool refuted;
};

/* For a format that cannot tell from the trace itself. */
enum unit_start {
    UNIT_AT_STRETCH, /* of trace that is a stream of its own, as a chunk is */
    UNIT_AT_RECORD,
    UNIT_ANYWHERE, /* for an estimate: both ends may be inside a record */
};

/* Consecutive chunks of one ring, or where chunks may be cut, `bytes` of them from `skip` in the first. */
struct decode_unit {
    size_t ring, first, count;
    uint64_t skip;
    uint64_t file_offset, bytes;
    enum unit_start start;
    struct split_guesses *guesses; /* NULL unless one of its ends is a guess */
};

struct rings {
    struct hash_index keys;
    VEC(struct ring) all;
    VEC(struct aux_span) unassigned;
    uint64_t cut_at; /* the size of a decode unit of trace, if its format lets chunks be cut; else 0 */
    bool went_back;  /* a chunk began before the end of the one before it */
    VEC(struct decode_unit) units; /* of the last plan, in file order */
    uint64_t bytes;                /* in those */
};

/* How many of `later`'s first bytes were in the copies of the ring up to `earlier`. */
typedef uint64_t chunk_overlap(int fd, const struct chunk *earlier, const struct chunk *later);

void rings_init(struct rings *rings);
void rings_free(struct rings *rings);
void rings_add_chunk(struct rings *rings, uint32_t index, int32_t cpu, int32_t tid, struct chunk chunk);
/* `record` is where a sample lies. Returns the file offset of the chunk that it joins. */
uint64_t rings_add_sample(struct rings *rings, struct chunk record);
void rings_add_aux_span(struct rings *rings, struct aux_span aux_span);
/* Treats the chunks as copies of overwritten rings: finds what they repeat, and which were taken together.
 * Returns how many snapshots that makes. */
uint32_t rings_find_snapshots(struct rings *rings, int fd, chunk_overlap *overlap);
/* Gives the AUX spans to their rings, and makes `units` of the new chunks of the rounds before `round`. */
void rings_plan(struct rings *rings, uint32_t round);
/* Narrows the plan to `count` pieces of `bytes`, one from each of as many equal parts of it. They must fit.
 */
void rings_sample(struct rings *rings, uint64_t count, uint64_t bytes);
/* Makes a decode unit of the chunk that starts at a file offset, if one does. */
bool rings_find_chunk(const struct rings *rings, uint64_t file_offset, struct decode_unit *unit);
/* The first AUX span that ends after `position`; `aux_spans.count` if none does. */
size_t ring_aux_span_after(const struct ring *ring, uint64_t position);

/* Where the first `count` AUX spans end; 0 if there are none. */
static inline uint64_t ring_end_of_aux_spans(const struct ring *ring, size_t count)
{
    return count && ring->aux_spans.at ? ring->aux_spans.at[count - 1].end : 0;
}
