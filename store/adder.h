/* Adds samples to the tallies of their groups, a column at a time. */
#pragma once

#include "store/scan.h"
#include "store/tally.h"

/* What is read of each sample. */
enum input {
    INPUT_WEIGHT,
    INPUT_KIND,
    INPUT_LATENCY,
    INPUT_LIMITS, /* its origin, if any latency may be at its counter's limit */
    INPUT_ISSUE,
    INPUT_TRANSLATION,
    INPUT_SPAN,
    INPUT_PC,
    INPUT_TARGET,
    INPUTS,
};

struct adder {
    const struct catalog *catalog;
    unsigned needs;
    unsigned inputs; /* 1 << input */
    uint32_t fields;
    struct kind_marks *kind_marks;
};

struct adder adder_create(const struct store *store, unsigned needs);
void adder_free(struct adder *adder);
/* Fills those that the adder has, and leaves `values` NULL for what it can do without. */
void adder_read(const struct adder *adder, struct scan *scan, struct vector inputs[INPUTS]);
/* Sample i goes to tallies[groups[i]]. */
void adder_add(const struct adder *adder, const struct vector inputs[INPUTS], size_t count,
               const uint32_t *groups, struct tally *tallies);
