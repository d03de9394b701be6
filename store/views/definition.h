/* What the definitions of several views share. */
#pragma once

#include "store/table/rows.h"
#include "store/views/views.h"

/* The members of a view whose rows are the groups of samples that have the same keys. */
#define GROUPED_ROWS .produce = group_rows_produce, .has_measures = true, .groups_by_event = true

bool group_rows_produce(struct execution *execution, struct error *error);
/* Adds one group as a row. `key` is as a group_sink gets it. */
bool group_rows_add(struct execution *execution, const uint64_t *key, const struct measured *group,
                    struct error *error);

/* The last two keep overloads and static functions of one name apart. */
#define FUNCTION_KEY_NAMES "symbol,dso,path,symbol_start"
#define CAVEAT_COLUMNS ",saturated,thin"
#define ONLY_ACCESSES "op=load,store"
#define ONLY_ADDRESSES "vaddr!=none"

#define NO_ACCESSES                                                                                          \
    "The capture has no loads or stores. Record SPE without branch_filter, or use perf mem: "                \
    "samples of cycles or a clock do not show them."
#define NO_ADDRESSES "The capture has no data addresses. SPE's loads and stores have them, as do perf mem's."
#define NO_BRANCHES                                                                                          \
    "The capture has no branches. Record SPE without load_filter or store_filter, an instruction trace, or " \
    "branch stacks (perf record -b; --call-graph lbr keeps only call stacks)."
