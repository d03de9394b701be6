/* Loads and stores grouped by where their data came from, and by how long it took. */
#include "store/views/definition.h"

#define MEMORY_COLUMNS                                                                                       \
    "op,source,inferred,samples,percent,mean_lat,p50_lat,p90_lat,p99_lat,lat_percent,load_percent,"          \
    "wait_percent" CAVEAT_COLUMNS

const struct view memory_view = {
    .name = "memory",
    .title = "Memory",
    .help = "an op and a data source",
    .key = '2',
    GROUPED_ROWS,
    .keys = "op,source,inferred",
    .only = ONLY_ACCESSES,
    .columns = MEMORY_COLUMNS,
    .screen = "op,source,load_percent,wait_percent,mean_lat,p50_lat,p99_lat,percent,inferred,p90_lat,samples",
    .sort = "percent",
    .drill = &profile_view,
    .matched_by = "op,source",
    .empty = NO_ACCESSES,
};

const struct view function_memory_view = {
    .name = "function-memory",
    .title = "Memory by function",
    .help = "a function, an op and a data source",
    GROUPED_ROWS,
    .keys = FUNCTION_KEY_NAMES ",op,source,inferred",
    .only = ONLY_ACCESSES,
    .columns = "symbol,dso," MEMORY_COLUMNS,
    .screen = "load_percent,wait_percent,mean_lat,p99_lat,op,source,symbol,dso,p50_lat,samples",
    .sort = "lat_percent",
    .drill = &annotate_view,
    .matched_by = "symbol,op,source",
    .empty = NO_ACCESSES,
};

const struct view thread_memory_view = {
    .name = "thread-memory",
    .title = "Memory by thread",
    .help = "a thread, an op and a data source",
    GROUPED_ROWS,
    .keys = "pid,tid,comm,op,source,inferred",
    .only = ONLY_ACCESSES,
    .columns = "pid,tid,comm," MEMORY_COLUMNS,
    .screen = "load_percent,wait_percent,mean_lat,p99_lat,op,source,tid,comm,pid,p50_lat,samples",
    .sort = "lat_percent",
    .drill = &profile_view,
    .matched_by = "comm,op,source",
    .empty = NO_ACCESSES,
};

const struct view latency_view = {
    .name = "latency",
    .title = "Latency",
    .help = "a range of latencies",
    GROUPED_ROWS,
    .keys = "latency_low,latency_high",
    .only = "total_lat!=none",
    .columns = "low,high,samples,percent,lat_percent,data_from,saturated",
    .screen = "low,high,percent,samples,lat_percent,data_from",
    .sort = "low",
    .drill = &profile_view,
    .matched_by = "latency_low,latency_high",
    .empty = "The capture has no latencies. SPE gives them, as does perf mem.",
    .whole = true,
};

const struct view numa_view = {
    .name = "numa",
    .title = "NUMA",
    .help = "a CPU node and a memory node",
    GROUPED_ROWS,
    .keys = "cpu_node,mem_node,locality",
    .only = ONLY_ACCESSES,
    .columns = "cpu_node,mem_node,samples,mean_lat,locality,percent,lat_percent,p99_lat,data_from,"
               "memory_loads,memory_lat" CAVEAT_COLUMNS,
    .screen = "cpu_node,mem_node,locality,memory_loads,memory_lat,lat_percent,percent,mean_lat,p99_lat,"
              "data_from,samples",
    .sort = "cpu_node",
    .drill = &profile_view,
    .matched_by = "cpu_node,mem_node,locality",
    .empty = NO_ACCESSES,
};
