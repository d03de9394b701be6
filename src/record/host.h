/* What this machine offers for recording, as /sys and /proc tell it. */
#pragma once

#include "base/error.h"
#include "record/request.h"

#include <linux/perf_event.h>

struct pmu {
    char *name;
    uint32_t type;
    struct id_list cpus;
    uint64_t min_interval;
};

struct host {
    VEC(struct pmu) pmus; /* the SPE units, by name */
    struct id_list online;
    int paranoid; /* INT_MAX if the kernel has no perf events */
    bool arm64, virtual_machine, module_loaded, kpti;
    bool capable; /* has CAP_PERFMON or CAP_SYS_ADMIN */
    bool own_pid_namespace;
    uint64_t page_bytes;
};

void host_inspect(struct host *host);
void host_free(struct host *host);
/* The file's first line, for the caller to free; NULL if it cannot be read. */
PRINTF(1, 2) char *host_read(const char *format, ...);
/* 0 if it cannot be read. */
uint64_t host_number(const char *path);
uint64_t host_midr(int cpu);
/* Appends the entries of a folder that are numbers, such as the threads in /proc/PID/task. */
void host_list_numbers(const char *folder, struct id_list *list);

/* Sets an option where the PMU's format/ folder says that it goes. */
bool pmu_set_option(const struct pmu *pmu, const char *name, uint64_t value, struct perf_event_attr *attr,
                    struct error *error);
