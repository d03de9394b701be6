/* The list of views. Help, completions and the explorer's tabs and pickers follow from it, in this order. */
#pragma once

#include "store/table/view.h"

/* clang-format off */
#define EACH_VIEW(VIEW) \
    VIEW(profile_view) \
    VIEW(memory_view) \
    VIEW(samples_view) \
    VIEW(tasks_view) \
    VIEW(findings_view) \
    VIEW(data_view) \
    VIEW(sharing_view) \
    VIEW(branches_view) \
    VIEW(timeline_view) \
    VIEW(thread_timeline_view) \
    VIEW(types_view) \
    VIEW(fields_view) \
    VIEW(layout_view) \
    VIEW(field_accesses_view) \
    VIEW(type_sharing_view) \
    VIEW(function_sharing_view) \
    VIEW(annotate_view) \
    VIEW(lines_view) \
    VIEW(latency_view) \
    VIEW(function_memory_view) \
    VIEW(thread_memory_view) \
    VIEW(allocations_view) \
    VIEW(pages_view) \
    VIEW(cachelines_view) \
    VIEW(accesses_view) \
    VIEW(numa_view) \
    VIEW(targets_view) \
    VIEW(predicates_view) \
    VIEW(cpus_view) \
    VIEW(stacks_view) \
    VIEW(functions_view) \
    VIEW(callers_view) \
    VIEW(callees_view) \
    VIEW(flame_view) \
    VIEW(snapshots_view) \
    VIEW(hit_view) \
    VIEW(health_view)
/* clang-format on */

#define DECLARE_VIEW(name) extern const struct view name;
EACH_VIEW(DECLARE_VIEW)
#undef DECLARE_VIEW

/* What --group-by makes; the query brings the keys. */
extern const struct view groups_view;
/* What compares another view under two filters, or in two captures. */
extern const struct view diff_view;
