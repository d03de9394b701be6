/* The few things in a capture that most deserve attention. The manual repeats the rules. */
#pragma once

#include "store/aggregate/groups.h"
#include "store/analysis/type_census.h"

enum {
    FINDINGS_SHOWN = 12
};

enum finding_kind {
    FINDING_DRAM, /* these four are problems of single instructions */
    FINDING_REMOTE,
    FINDING_TLB,
    FINDING_MISPREDICT,
    FINDING_FALSE_SHARING,
    FINDING_TRUE_SHARING,
    FINDING_MIXED_SHARING,
    FINDING_UNCLEAR_SHARING,
    FINDING_DAMAGE,
    FINDING_CACHE_MISSES, /* only with a cause */
    FINDING_KINDS,
};

/* What in the data brings a finding about, where that is known. */
enum cause {
    CAUSE_UNKNOWN,
    CAUSE_SCATTERED_FIELDS,
    CAUSE_ARRAY_OF_STRUCTS,
    CAUSE_POINTER_CHASE,
    CAUSE_ADJACENT_FIELDS,
    CAUSE_ADJACENT_OBJECTS,
    CAUSE_SHARED_FIELD,
    CAUSES,
};

extern const char *const cause_names[CAUSES];

#define CHASE_REASON "each address comes from the load before, so the misses cannot overlap."
#define CHASE_ADVICE                                                                                         \
    "Keep the objects in an array in the order of their use, or several to a node; or follow several "       \
    "chains at once."

struct rule {
    const char *name;
    const char *view;    /* that shows it */
    unsigned rate;       /* the least percent of an instruction's samples that have the problem */
    unsigned each;       /* the least number of them */
    unsigned samples;    /* the least number in a finding */
    unsigned stake;      /* the least percent of all latency that it is about */
    const char *symptom; /* what those samples did */
    const char *advice;
};

extern const struct rule finding_rules[FINDING_KINDS];

/* It owns its strings, any of which may be NULL. `view` under `filter` shows the samples that it counts. */
struct finding {
    enum finding_kind kind;
    char *symbol, *file, *detail, *filter;
    uint64_t line, offset, samples, cycles; /* `offset` is of its instruction, in the file */
    const char *view;                       /* if not its rule's */
    char *advice;                           /* likewise */
    enum cause cause;
    struct field_cells data; /* the field that costs it most */
    uint64_t merged_by;      /* if not 0, only the costliest of a kind with this value is listed */
};

enum diagnosis_flag {
    HAS_CAUSE = 1,   /* a finding with a cause counts its misses */
    SHORT_CHAIN = 2, /* its function seldom follows the links of its struct */
};

struct findings {
    struct session *session;
    const struct filter *filter;
    VEC(struct finding) all;
    uint64_t samples, cycles;  /* of everything under the filter */
    uint64_t branches;         /* entries of branch stacks, which are not samples */
    uint64_t *explained;       /* by location: peer loads that contention accounts for */
    struct type_census census; /* of loads that missed, and of page table walks */
    uint8_t *diagnoses;        /* by location, as enum diagnosis_flag */
    bool lacks_writes;         /* there are many peer loads, but the capture has no write */
    struct code_search *search;
};

/* Call these in this order. The first counts the samples and cycles, and the others add findings. */
bool findings_scan_code(struct findings *findings, struct progress *progress, struct error *error);
bool findings_in_sharing(struct findings *findings, struct progress *progress, struct error *error);
bool findings_in_layouts(struct findings *findings, struct progress *progress, struct error *error);
bool findings_in_code(struct findings *findings, struct progress *progress, struct error *error);
void findings_free_search(struct findings *findings);
/* Fits the advice for TLB walks to the number of pages. It reads the samples again. */
bool findings_count_pages(struct findings *findings, struct finding *finding, struct progress *progress,
                          struct error *error);
/* Between binary_cache_enter and binary_cache_leave. Gives the finding its function and line, and appends
 * "In f at file.c:12, ". */
void findings_place(struct session *session, uint32_t location, struct finding *finding, struct buffer *text);
/* The same for a finding of several places, of which it keeps the first. Appends "f at a.c:9". False if there
 * is no line to give. */
bool findings_name_code(struct session *session, uint32_t location, struct finding *finding,
                        struct buffer *text);
/* The caller frees a copy of a type's or a function's name, without its template arguments if it is long. */
char *findings_shorten(const char *name);
/* Whether so many samples and cycles are enough for the rule. */
bool findings_matter(const struct findings *findings, enum finding_kind kind, uint64_t samples,
                     uint64_t cycles);
/* Appends terms for the samples of some locations, which are distinct and not 0. False if they also match
 * other locations. */
bool findings_select_code(struct session *session, const uint32_t *locations, size_t count,
                          struct filter *filter);
