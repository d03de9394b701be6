/* Samples grouped by their data address: by variable, page, cache line and byte. */
#include "store/views/definition.h"

#include "store/sharing/contention.h"

const struct view data_view = {
    .name = "data",
    .title = "Data",
    .help = "a variable, field or region of a process",
    .key = '6',
    GROUPED_ROWS,
    .keys = "object,data_pid,mapping",
    .only = ONLY_ADDRESSES,
    .columns = "object,samples,total_lat,mean_lat,pid,mapping,percent,lat_percent,loads,stores,peer_loads,"
               "tlb_miss,data_from" CAVEAT_COLUMNS,
    .screen = "lat_percent,percent,mean_lat,data_from,object,pid,loads,stores,peer_loads,tlb_miss,mapping",
    .sort = "lat_percent",
    .drill = &cachelines_view,
    .matched_by = "object",
    .is_kept = true,
    .empty = NO_ADDRESSES,
};

const struct view pages_view = {
    .name = "pages",
    .title = "Pages",
    .help = "a page of a process",
    GROUPED_ROWS,
    .keys = "data_pid,mapping,page",
    .only = ONLY_ADDRESSES,
    .columns = "pid,page,samples,tlb_miss,mean_lat,tlb_percent,mapping" CAVEAT_COLUMNS,
    .screen = "tlb_miss,tlb_percent,samples,mean_lat,page,pid,mapping",
    .sort = "tlb_miss",
    .drill = &profile_view,
    .empty = NO_ADDRESSES,
};

const struct view cachelines_view = {
    .name = "cachelines",
    .title = "Cache lines",
    .help = "a cache line of a process, contended or not",
    GROUPED_ROWS,
    .keys = "data_pid,mapping,cache_line",
    .only = ONLY_ADDRESSES,
    .columns = "cache_line,pid,samples,total_lat,mean_lat,loads,stores,peer_loads,mapping" CAVEAT_COLUMNS,
    .screen = "total_lat,samples,mean_lat,cache_line,pid,loads,stores,peer_loads,mapping",
    .sort = "total_lat",
    .drill = &accesses_view,
    .empty = NO_ADDRESSES,
    .mixes_events = true,
    .pane = VIEW_PANE_ROW_LINE,
};

/* A cache line is shown with all its users. */
static void enter_accesses(const struct table *from, const uint64_t *row, struct query *query,
                           struct filter *filter)
{
    (void)row;
    (void)query;
    if (!from->view->selects_exactly)
        contention_widen(filter);
}

const struct view accesses_view = {
    .name = "accesses",
    .title = "Accesses",
    .help = "a thread and an instruction at one byte of a cache line",
    GROUPED_ROWS,
    .keys = "line_offset,object,tid,comm,op,op_flags,symbol,address,file,line,data_type,data_field",
    .only = ONLY_ADDRESSES,
    .columns = "line_offset,object,tid,comm,op,op_flags,symbol,address,file,line,samples,peer_loads,"
               "mean_lat" CAVEAT_COLUMNS,
    .later_columns = "data_type,data_field",
    .screen =
        "line_offset,object,data_field,tid,op,samples,peer_loads,symbol,address,line,mean_lat,comm,file,"
        "data_type",
    .sort = "line_offset",
    .drill = &samples_view,
    .selected_by = "line_offset,tid,op,symbol,address",
    .empty = NO_ADDRESSES,
    .mixes_events = true,
    .enter = enter_accesses,
    .pane = VIEW_PANE_FILTERED_LINE,
};
