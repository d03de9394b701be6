/* A row of a rollup: the sums of the samples that have one key, and how often each latency occurred among
 * them. docs/formats.md has the bytes. */
#pragma once

#include "decode/base/buffer.h"
#include "decode/base/bytes.h"
#include "decode/base/hot.h"

/* The lowest bit of each part of a key. Rows are in the order of their keys. */
enum key_part_at {
    KEY_PROCESS = 0, /* a place among the rollups' pids plus one, or 0 for any other */
    KEY_FLAGS = 6,
    KEY_KIND = 11,
    KEY_ORIGIN = 25,  /* the first that has the event; the sample's own, if its latency may be at the limit */
    KEY_SUBJECT = 37, /* a task, or the first location in a function */
    KEY_END = 63,
};

enum key_flag {
    KEY_HAS_ISSUE = 1 << KEY_FLAGS,
    KEY_HAS_TRANSLATION = 2 << KEY_FLAGS,
    KEY_NO_EXECUTION = 4 << KEY_FLAGS, /* issue and translation add up to more than the latency */
    KEY_HAS_LATENCY = 8 << KEY_FLAGS,
    KEY_HAS_SPAN = 16 << KEY_FLAGS,
};

enum {
    KEY_PROCESSES = 1 << KEY_FLAGS,
    KEY_KINDS = 1 << (KEY_ORIGIN - KEY_KIND),
    KEY_ORIGINS = 1 << (KEY_SUBJECT - KEY_ORIGIN),
    KEY_SUBJECTS = 1 << (KEY_END - KEY_SUBJECT),
    ROLLUP_LATENCIES = 1 << 16,
    ROLLUP_SLACK = 128, /* readable bytes that must follow rows in memory */
};

struct rollup_row {
    uint64_t key, samples, weight;
    uint64_t cycles, issue, translation; /* sums of latencies */
    uint64_t longest;
    /* Varints: the count of the longest latency, then for each shorter one a gap and a count. Borrowed. */
    const uint8_t *latencies, *end;
};

/* A row's latencies, from the longest down. */
struct latency_cursor {
    const uint8_t *at, *end;
    uint16_t next;
};

/* The same, being written. Zeroed, it is empty. */
struct latency_list {
    struct buffer bytes;
    uint64_t longest, last, cycles, count;
};

/* `last_key` is that of the row before, or 0. */
void rollup_row_write(const struct rollup_row *row, uint64_t last_key, struct buffer *out);
/* Replaces the row before, or a zeroed one, and steps over it. False if the bytes are no row. */
bool rollup_row_read(struct rollup_row *row, const uint8_t **at, const uint8_t *end);
/* Lends the latencies to the row, and empties the list. They last until it is added to again. */
void latency_list_finish(struct latency_list *list, struct rollup_row *row);

static inline uint64_t key_process(uint64_t key)
{
    return key % KEY_PROCESSES;
}

static inline uint64_t key_kind(uint64_t key)
{
    return (key >> KEY_KIND) % KEY_KINDS;
}

static inline uint64_t key_origin(uint64_t key)
{
    return (key >> KEY_ORIGIN) % KEY_ORIGINS;
}

static inline uint64_t key_subject(uint64_t key)
{
    return key >> KEY_SUBJECT;
}

/* It relies on ROLLUP_SLACK, so that the caller can check for the end once for several. */
static ALWAYS_INLINE uint64_t rollup_varint(const uint8_t **at)
{
    uint64_t byte = *(*at)++, value = byte & 0x7F;
    for (unsigned shift = 7; byte >= 0x80 && shift < 64; shift += 7) {
        byte = *(*at)++;
        value |= (byte & 0x7F) << shift;
    }
    return value;
}

static inline struct latency_cursor latencies_of(const struct rollup_row *row)
{
    return (struct latency_cursor){row->latencies, row->end, (uint16_t)row->longest};
}

static ALWAYS_INLINE bool latency_next(struct latency_cursor *cursor, uint16_t *latency, uint64_t *count)
{
    if (cursor->at == cursor->end)
        return false;
    *latency = cursor->next;
    *count = rollup_varint(&cursor->at);
    if (cursor->at < cursor->end)
        cursor->next = (uint16_t)(cursor->next - rollup_varint(&cursor->at));
    cursor->at = MIN(cursor->at, cursor->end);
    return true;
}

/* Each latency is shorter than the one before. */
static inline void latency_list_add(struct latency_list *list, uint64_t latency, uint64_t count)
{
    uint8_t *start = buffer_room(&list->bytes, 20), *at = start;
    if (list->bytes.count)
        at = bytes_put_varint(at, list->last - latency);
    else
        list->longest = latency;
    list->bytes.count += (size_t)(bytes_put_varint(at, count) - start);
    list->last = latency;
    list->cycles += latency * count;
    list->count += count;
}
