/* Who reads and writes which bytes of the cache lines that cores take from each other, and what that amounts
 * to. */
#pragma once

#include "store/groups.h"

enum {
    LINE_KEYS = 3, /* data_pid, mapping and cache_line */
};

/* One thread's reads, or its writes, at one byte by one instruction. */
struct access {
    int64_t pid, tid;
    unsigned offset, width; /* within the line; 1 byte if the instruction is not at hand */
    bool writes, unknown;   /* the second if the samples do not say */
    uint32_t location;
    uint64_t samples, peer_loads, peer_cycles;
    uint64_t first_ns, last_ns; /* the first is above the last if it has no times */
    uint64_t reference;         /* see contention_name */
};

enum verdict {
    VERDICT_UNCLEAR,
    VERDICT_FALSE,
    VERDICT_TRUE,
    VERDICT_MIXED, /* it reads "unclear", but the contention is certain */
    VERDICTS,
};

extern const char *const verdict_names[VERDICTS];

/* Its sums are of the samples that match the filter. Its accesses, and so its verdict, are of all who use it
 * at the times that the filter allows. */
struct contended_line {
    uint64_t key[1 + LINE_KEYS]; /* as groups_run gives it */
    uint64_t samples, peer_loads, peer_cycles, saturated;
    struct sum latency;
    const struct access *accesses; /* by thread, then by offset */
    size_t access_count, threads, writers;
    enum verdict verdict;
    const char *why;
};

struct contention_request {
    const struct filter *filter;
    size_t lines;  /* at most so many: those with the most peer loads */
    bool any_line; /* also those without a peer load */
};

/* Zeroed, it is empty. It does not hold the store. */
struct contention {
    VEC(struct contended_line) lines; /* most peer loads first */
    VEC(struct access) accesses;
    uint64_t left_out; /* lines */
};

/* Free the result even if this fails. */
bool contention_read(struct store *store, struct contention_request request, struct contention *contention,
                     struct progress *progress, struct error *error);
void contention_free(struct contention *contention);
/* Drops the terms that would hide other users of a cache line. */
void contention_widen(struct filter *filter);
/* Appends the name of the data at an access. Not escaped. */
void contention_name(const struct store *store, const struct access *access, struct buffer *out);
/* Appends the names on a line, from its first byte on; of many, the first few. */
void contention_name_line(const struct store *store, const struct contended_line *line, struct buffer *out);
/* Sets a line's threads, writers, verdict and why, from the rest. */
void contention_judge(struct contended_line *line);
