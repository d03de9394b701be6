/* Who reads and writes which bytes of the cache lines that cores take from each other, and what that amounts
 * to. */
#pragma once

#include "decode/base/hash_index.h"
#include "store/aggregate/groups.h"
#include "store/file/granules.h"
#include "store/types/field_cells.h"

enum {
    LINE_KEYS = 3, /* data_pid, mapping and cache_line */
    CONTENTION_LINES = 1 << 14,
    STAMPS = 4,
};

extern const enum column line_keys[LINE_KEYS];

/* The two kinds of sample that show a line moving between cores. */
enum transfer {
    PEER_LOAD,
    WRITE_MISS,
    TRANSFERS,
};

struct transfers {
    uint64_t samples[TRANSFERS], cycles[TRANSFERS];
};

/* The last two read "unclear", but the contention is certain. */
enum verdict {
    VERDICT_UNCLEAR,
    VERDICT_FALSE,
    VERDICT_TRUE,
    VERDICT_MIXED,
    VERDICT_UNKNOWN_WIDTH,
    VERDICTS,
};

extern const char *const verdict_names[VERDICTS];

/* Of a line: from the first up to, but not including, the end. */
struct byte_range {
    uint16_t first, end;
};

/* One thread's reads, or its writes, at one byte by one instruction. */
struct access {
    int32_t pid, tid;
    uint32_t location;
    uint8_t offset;
    uint8_t form;                        /* see access_widths.h */
    bool writes, unknown;                /* the second if the samples do not say */
    struct byte_range certain, possible; /* they are the same if its width is known */
    enum verdict evidence;               /* what its transfers are evidence of */
    uint64_t samples;
    struct transfers transfers;
    uint64_t first_ns, last_ns; /* the first is above the last if it has no times */
    uint64_t stamps[STAMPS];    /* of a few of its samples: see concurrency.h */
    uint64_t reference;         /* see contention_name */
    struct field_cells data;
    uint64_t data_offset; /* in its type, plus one; 0 if that is not known exactly */
};

/* Its sums are of the samples that match the filter. Its accesses, and so its verdict, are of all who use it
 * at the times that the filter allows. */
struct contended_line {
    uint64_t key[1 + LINE_KEYS]; /* as groups_run gives it */
    uint64_t samples, saturated;
    struct transfers transfers;
    struct sum latency;
    struct access *accesses; /* by thread, then by offset */
    size_t access_count, threads, writers;
    enum verdict verdict;
    bool sparse;   /* it has too few samples for a verdict of its own, or to rule one out */
    bool in_turns; /* several threads wrote it, but at different times or on one CPU */
    bool pooled;   /* it is among the evidence for a contending instruction */
    /* These three are for packs: see partial_lines.h. */
    bool lacks_users;   /* the capture had more samples on it */
    bool was_contended; /* there */
    bool is_overruled;  /* so its accesses are no evidence for its verdict */
    const char *why;
};

/* An instruction that contends for many lines, each of which is sparse. */
struct contending_instruction {
    uint32_t location;
    enum transfer transfer;
    enum verdict verdict;
    uint64_t samples, cycles; /* of its transfers on all lines */
};

struct contention_request {
    const struct filter *filter;
    size_t lines;  /* at most so many with the most peer loads, and as many with the most write misses */
    bool any_line; /* also those with neither */
    bool keeps_uncontended; /* also those whose write misses turn out to be no contention */
    /* Optional, with `any_line`: the keys of the lines, in place of a choice. Each is judged as if it were
     * the only one. If their accesses do not fit in memory, the last are left out. */
    const uint64_t *keys;
};

/* Zeroed, it is empty. It does not hold the store. */
struct contention {
    VEC(struct contended_line) lines; /* most transfers first */
    VEC(struct access) accesses;
    VEC(struct contending_instruction) instructions;
    uint64_t left_out, most_left_out; /* lines with peer loads, and how many of those any has at most */
    bool unfiltered;   /* the filter chose whole lines, so the accesses are of the samples that match it */
    uint64_t in_turns; /* lines that are not listed because they were only written in turns */
    bool written_left_out; /* so may lines be that are contended by writes alone */
};

/* Free the result even if this fails. */
bool contention_read(struct session *session, struct contention_request request,
                     struct contention *contention, struct progress *progress, struct error *error);
void contention_free(struct contention *contention);
/* Whether the capture has any store or atomic. */
bool contention_has_writes(const struct session *session);
/* Drops the terms that would hide other users of a cache line. */
void contention_widen(struct filter *filter);
/* Appends the name of the data at an access: its variable, or else its type and field, or else its region.
 * Not escaped. */
void contention_name(struct session *session, const struct access *access, struct buffer *out);
/* Appends the names on a line, from its first byte on; of many, the first few. */
void contention_name_line(struct session *session, const struct contended_line *line, struct buffer *out);

static inline uint64_t transfers_count(const struct transfers *transfers)
{
    return transfers->samples[PEER_LOAD] + transfers->samples[WRITE_MISS];
}

static inline void transfers_add(struct transfers *sum, const struct transfers *more)
{
    for (size_t i = 0; i < TRANSFERS; i++) {
        sum->samples[i] += more->samples[i];
        sum->cycles[i] += more->cycles[i];
    }
}
