/* Which version of a process's JIT code an address held at a time, by its jitdump. Each version is an object
 * of its own, in which no address is reused. Zeroed, it knows of no dump. */
#pragma once

#include "decode/model/clock.h"
#include "decode/perf/features.h"
#include "decode/tasks/spaces.h"

/* Turns a dump's times into the capture's. */
struct jit_clock {
    struct clock counter;           /* if it is known, the times are its ticks */
    VEC(struct clock_pair) moments; /* else they are CLOCK_MONOTONIC; without any, so are the capture's */
    uint64_t doubt;                 /* a converted time may be too early by so much */
};

struct jit_timeline {
    struct jitdump *dump;
    struct jit_clock clock;
    uint32_t no_code;      /* the object for times at which the dump has nothing */
    VEC(uint32_t) objects; /* by version, less one */
};

struct jit_versions {
    VEC(struct jit_timeline *) by_object; /* that maps have; NULL for most */
};

uint64_t jit_clock_convert(const struct jit_clock *clock, uint64_t time);
/* Takes over the timeline, which may be NULL, in place of any that the object had. */
void jit_versions_set(struct jit_versions *versions, uint64_t object, struct jit_timeline *timeline);
void jit_versions_free(struct jit_versions *versions);
/* The object for an address in a map of `object`. Narrows the span to where and when that is the answer. */
uint32_t jit_versions_find(const struct jit_versions *versions, uint32_t object, uint64_t address,
                           uint64_t time, struct map_span *span);
