/* What the user asked to have recorded. Strings are borrowed; NULL and 0 leave the choice to the recorder. */
#pragma once

#include "decode/base/vec.h"

#include <stdbool.h>
#include <stdint.h>

struct id_list {
    VEC(int) ids;
};

enum call_graph {
    CALL_GRAPH_NONE,
    CALL_GRAPH_FRAME_POINTERS,
    CALL_GRAPH_DWARF,
};

struct trigger_request {
    const char *symbol; /* NULL if there is no trigger */
    const char *dso;
    uint64_t delay_ns, interval_ns;
    uint64_t max_snapshots, max_bytes;
    bool rotates; /* at those limits a new file is begun */
};

struct request {
    const char *event;
    uint64_t period, frequency;
    enum call_graph call_graph;
    uint32_t stack_bytes;
    uint64_t data_bytes, aux_bytes; /* of each ring */

    bool all_cpus, per_thread;
    struct id_list cpus, pids, tids;
    const char *cgroup;
    char **command;
    uint64_t duration_ns;

    bool flight;      /* the rings overwrite themselves, and only snapshots are kept */
    bool watched;     /* the explorer has the terminal, and wants data soon */
    bool allocations; /* the command's are logged */
    struct trigger_request trigger;
    bool off_cpu;
    const char *output;
};

/* Whether CPUs are recorded (all tasks there, or those of a control group), rather than some tasks wherever
 * they run. */
static inline bool request_is_cpu_wide(const struct request *request)
{
    return request->all_cpus || request->cgroup ||
           (request->cpus.ids.count && !request->pids.ids.count && !request->tids.ids.count);
}

/* Appends the numbers of a list such as "0-3,8", each once. */
bool id_list_parse(struct id_list *list, const char *text);
bool id_list_has(const struct id_list *list, int id);
