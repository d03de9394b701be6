/* Which SPE unit and which model of CPU wrote each ring. */
#pragma once

#include "decode/catalog.h"
#include "decode/perf/records.h"
#include "decode/spe/source.h"

struct machine_cpu {
    uint64_t midr; /* 0 if unknown */
    int64_t pmu;   /* its attr type, or ABSENT */
};

/* Zeroed, it knows nothing. */
struct machine {
    uint64_t forced_midr; /* from the user, for every CPU */
    uint32_t first_pmu;
    bool lists_cpus;
    VEC(struct machine_cpu) cpus;
};

/* The words of AUXTRACE_INFO. False if they are of a version that we do not know, or damaged. */
bool machine_read_info(struct machine *machine, struct cursor words);
/* ID_INDEX, which tells the event, and so the PMU, of each CPU. */
void machine_read_id_index(struct machine *machine, const struct perf_file *file, struct cursor body);
bool machine_is_spe(const struct machine *machine, const struct perf_file *file,
                    const struct perf_event_attr *attr);
/* For the ring of `cpu`, or of a thread if that is -1. The attr may be NULL, and the MIDR 0. */
const struct perf_event_attr *machine_attr(const struct machine *machine, const struct perf_file *file,
                                           int32_t cpu);
uint64_t machine_midr(const struct machine *machine, const struct perf_file *file, int32_t cpu);
struct origin machine_origin(const struct machine *machine, const struct perf_file *file, int32_t cpu);
void machine_free(struct machine *machine);
