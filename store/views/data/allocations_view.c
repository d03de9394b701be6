/* Samples by where their data was allocated. */
#include "store/views/definition.h"

static const char *why_empty(const struct table *table)
{
    if (table->filtered && store_has(table->session->store, FIELD_ALLOC_SITE))
        return "No sample in a heap block matches the filter.";
    if (table->session->store->catalog.alloc_sites.count > 1)
        return "No sample is in a heap block. It takes an event with data addresses and times, such as SPE "
               "or page-faults, in a process that loaded the library; see health.";
    return "The capture has no allocations. Record with: spescope record --allocations -- COMMAND (if you "
           "did, see health)";
}

const struct view allocations_view = {
    .name = "allocations",
    .title = "Allocations",
    .help = "a line that allocates heap blocks",
    .key = 'A',
    GROUPED_ROWS,
    .keys = "alloc_site,alloc_file,alloc_line,alloc_bytes,alloc_blocks",
    .only = "alloc_site!=none",
    .columns =
        "alloc_site,file,line,samples,total_lat,mean_lat,bytes,blocks,percent,lat_percent,loads,stores,"
        "tlb_miss,data_from" CAVEAT_COLUMNS,
    .screen =
        "lat_percent,percent,mean_lat,data_from,alloc_site,file,line,bytes,blocks,loads,stores,tlb_miss",
    .sort = "lat_percent",
    .drill = &types_view,
    .selected_by = "alloc_site,alloc_file,alloc_line",
    .matched_by = "alloc_site",
    .why_empty = why_empty,
};
