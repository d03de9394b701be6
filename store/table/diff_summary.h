/* What a diff is asked beyond its query, and what it says of the two sides as wholes. store/diff/ fills the
 * summary in, and the screen and the output formats read it. */
#pragma once

#include "decode/base/buffer.h"
#include "store/query/session.h"

enum {
    BEFORE,
    AFTER,
    SIDES,
    DIFF_RUNS_LIMIT = 32, /* captures on a side */
};

/* Each capture is one run of the program. The first of the side after is the one to give table_attach. */
struct diff_setup {
    struct session *runs[SIDES][DIFF_RUNS_LIMIT];
    size_t run_count[SIDES];
    bool gated;
    double limit; /* of the gate, in percent */
};

enum diff_outcome {
    DIFF_UNKNOWN, /* the costs cannot be compared */
    DIFF_NOISE,
    DIFF_SAME, /* exactly */
    DIFF_BETTER,
    DIFF_WORSE,
};

/* An amount on both sides, as the mean of a side's runs. What is not known is NAN. */
struct diff_amount {
    const char *unit; /* a plural, such as "ns" */
    double sides[SIDES];
    double change, low, high; /* in percent; the last two are the changes that noise leaves possible */
    enum diff_outcome outcome;
};

/* All the rows of one event. It owns its strings, which are safe to print. */
struct diff_total {
    char *event;
    uint64_t samples[SIDES];
    struct diff_amount cost;
    struct diff_amount operations; /* of SPE, whose cost is their latency; otherwise it has no unit */
    char *obstacle;                /* why the costs cannot be compared, or NULL */
};

enum gate_verdict {
    GATE_NONE, /* none was asked for */
    GATE_PASSED,
    GATE_UNDECIDED,
    GATE_FAILED,
};

/* A row whose cost rose. */
struct diff_culprit {
    char *name; /* safe to print */
    const char *unit;
    double costs[SIDES];
    double part;    /* the rise, in percent of the total before */
    bool is_proven; /* the rise is beyond noise */
};

struct diff_summary {
    size_t runs[SIDES];
    VEC(struct diff_total) totals;
    struct buffer headline; /* a line for each total, each with its newline; safe to print */
    enum gate_verdict verdict;
    struct buffer reason;              /* for the verdict, in a sentence; safe to print */
    VEC(struct diff_culprit) culprits; /* of a gate that failed: the largest first */
    /* What the table's call paths were merged from, with more than two runs. */
    VEC(struct stack_texts *) merged_stacks;
};

/* "worse", "noise" and so on; NULL for DIFF_UNKNOWN. */
const char *diff_outcome_name(enum diff_outcome outcome);
/* "passed", "undecided" or "failed"; NULL for GATE_NONE. */
const char *gate_verdict_name(enum gate_verdict verdict);
/* Appends a cost for people, such as "251.0 ms" or "1.20G cycles". */
void diff_write_cost(double cost, const char *unit, struct buffer *out);
/* Appends "251.0 ms -> 502.3 ms, +100.1% (+80.2% to +122.0%): worse", or as much of it as is known. */
void diff_write_amount(const struct diff_amount *amount, struct buffer *out);
/* Appends "name: 10.0 ms -> 90.0 ms, +32.0% of the total". */
void diff_write_culprit(const struct diff_culprit *culprit, struct buffer *out);
/* A sentence on what the noise does and does not cover, given the numbers of runs. */
const char *diff_noise_caveat(const struct diff_summary *summary);
void diff_summary_free(struct diff_summary *summary);
