/* The few things in a capture that most deserve attention. docs/analysis.md repeats the rules. */
#pragma once

#include "store/groups.h"

enum finding_kind {
    FINDING_DRAM, /* these four are faults of single instructions */
    FINDING_REMOTE,
    FINDING_TLB,
    FINDING_MISPREDICT,
    FINDING_FALSE_SHARING,
    FINDING_TRUE_SHARING,
    FINDING_MIXED_SHARING,
    FINDING_DAMAGE,
    FINDING_KINDS,
};

struct rule {
    const char *name;
    const char *view;  /* that shows it */
    unsigned rate;     /* the least percent of an instruction's samples that have the fault */
    unsigned each;     /* the least number of them */
    unsigned samples;  /* the least number in a finding */
    unsigned stake;    /* the least percent of all latency that it is about */
    const char *fault; /* what those samples did */
    const char *advice;
};

extern const struct rule finding_rules[FINDING_KINDS];

/* It owns its strings, any of which may be NULL. */
struct fault {
    enum finding_kind kind;
    char *symbol, *file, *detail, *filter;
    uint64_t line, offset, samples, cycles; /* `offset` is of its instruction, in the file */
};

struct findings {
    VEC(struct fault) all;
    uint64_t samples, cycles; /* of everything under the filter */
    uint32_t *explained;      /* by location: peer loads on lines that have a verdict */
};

/* Each adds to the findings, whether or not they matter. The first needs the second's `explained`, and counts
 * the samples and cycles. */
bool findings_in_code(struct store *store, const struct filter *filter, struct findings *findings,
                      struct progress *progress, struct error *error);
bool findings_in_sharing(struct store *store, const struct filter *filter, struct findings *findings,
                         struct progress *progress, struct error *error);
/* Whether so many samples and cycles are enough for the rule. */
bool findings_matter(const struct findings *findings, enum finding_kind kind, uint64_t samples,
                     uint64_t cycles);
