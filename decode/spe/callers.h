/* Estimates who called a function for each of its SPE samples in one thread, from sampled stacks that hold
 * the function. docs/estimated-stacks.md has the reasoning, and how well it does. */
#pragma once

#include "decode/model/catalog.h"

#include <stddef.h>

/* A stack is near a sample within this many nanoseconds. */
#define CALLERS_REACH UINT64_C(1000000000)
#define CALLER_NONE UINT32_MAX

enum {
    CALLERS_OUTCOMES = 4
};

struct stack_sighting {
    uint64_t time;
    uint32_t caller; /* a frame, which is only compared */
};

struct caller_question {
    uint64_t time;
    uint32_t outcome; /* from callers_outcome */
    uint32_t caller;  /* the answer, or CALLER_NONE */
};

/* How badly the operation fared, below CALLERS_OUTCOMES. Callers may differ in that. */
uint32_t callers_outcome(const struct kind *kind);
/* Both are in order of time, and there is at least one sighting. The same input gives the same answers. */
void callers_estimate(const struct stack_sighting *sightings, size_t sighting_count,
                      struct caller_question *questions, size_t question_count);
