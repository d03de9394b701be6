/* A trace unit as sysfs describes it, and its options, which go where its format/ folder says. */
#pragma once

#include "decode/base/error.h"
#include "decode/perf/abi/format.h"
#include "record/host/request.h"

#define PMU_FOLDER "/sys/bus/event_source/devices"

struct pmu {
    char *name;
    enum aux_kind kind;
    uint32_t type;
    struct id_list cpus;
    uint64_t min_interval;
};

/* Zeroed if there is none of that name. */
struct pmu pmu_find(const char *name, enum aux_kind kind, const struct id_list *online);
void pmu_free(struct pmu *pmu);
/* A file under the unit's folder that holds a hex number, with or without 0x; 0 if there is none. */
PRINTF(2, 3) uint64_t pmu_read_hex(const struct pmu *pmu, const char *format, ...);
/* The entries of one of its folders, with commas between, for the caller to free. */
char *pmu_list(const struct pmu *pmu, const char *folder);

/* The attr must be part of a `union wide_attr`. */
bool pmu_set_option(const struct pmu *pmu, const char *name, uint64_t value, struct perf_event_attr *attr,
                    struct error *error);
/* The bits of attr.config that an option takes; 0 if the unit lacks it. */
uint64_t pmu_option_mask(const struct pmu *pmu, const char *name);
