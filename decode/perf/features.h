/* What a perf.data says about the machine and the events, outside its records. */
#pragma once

#include "decode/base/bytes.h"
#include "decode/base/string_pool.h"
#include "decode/model/build_id.h"
#include "decode/perf/event_types.h"
#include "decode/perf/file_symbols.h"
#include "decode/perf/stack_table.h"
#include "decode/perf/topology.h"

struct perf_pmu {
    uint32_t type;
    char *name;
    uint64_t min_interval; /* SPE's; or 0 */
};

/* One moment, on the events' clock and on CLOCK_MONOTONIC. */
struct clock_pair {
    uint64_t own, monotonic;
};

struct perf_features {
    char *hostname, *release, *arch, *cpuid; /* NULL if missing */
    bool snapshot_option;                    /* the command line seems to have had -S */
    bool simpleperf;
    bool has_parts;                 /* its records are in the files data.N beside it */
    uint64_t unknown;               /* features that we have not heard of */
    uint64_t wall_clock;            /* nanoseconds since 1970 less those of the events' clock, or 0 */
    VEC(struct clock_pair) moments; /* in order; only our recorder gives them */
    struct topology topology;
    VEC(struct perf_pmu) pmus;
    VEC(char *) event_names; /* in the order of the attrs; some may be NULL */
    struct event_types event_types;
    struct stack_table stack_table;
    struct file_symbols symbols;
    struct string_pool build_id_paths;
    VEC(struct build_id) build_ids; /* by path number */
    VEC(uint32_t) build_id_counts;  /* likewise: how often it is listed, or 0 if with different IDs */
};

bool perf_features_wanted(uint64_t feature);
/* Returns false if the content is damaged; what came before the damage is kept. */
bool perf_features_read(struct perf_features *features, uint64_t feature, struct cursor content);
/* All zeros if the file lists none for this path. */
struct build_id perf_features_build_id(const struct perf_features *features, const char *path);
/* 0 if unknown. */
uint64_t perf_features_min_interval(const struct perf_features *features, uint32_t type);
/* NULL if unknown. */
const char *perf_features_pmu(const struct perf_features *features, uint32_t type);
void perf_features_free(struct perf_features *features);
