#include "store/views.h"

#include "base/buffer.h"

static const struct view views[] = {
    {
        .name = "profile",
        .title = "Profile",
        .help = "a function",
        .key = '1',
        /* The last two keep overloads and static functions of one name apart. */
        .keys = "symbol,dso,path,symbol_start",
        .columns = "symbol,dso,samples,weight,percent,total_lat,mean_lat,p99_lat,l1d_miss,llc_miss,tlb_miss,"
                   "mispredict,lat_percent,data_from",
        .screen =
            "percent,lat_percent,mean_lat,p99_lat,data_from,symbol,dso,samples,l1d_miss,llc_miss,tlb_miss,"
            "mispredict",
        .sort = "percent",
        .drill = "samples",
    },
    {
        .name = "memory",
        .title = "Memory",
        .help = "an op and a data source",
        .key = '2',
        .keys = "op,source,inferred",
        .only = "op=load,store",
        .columns = "op,source,inferred,samples,percent,mean_lat,p50_lat,p90_lat,p99_lat,lat_percent",
        .screen = "op,source,percent,lat_percent,mean_lat,p50_lat,p99_lat,inferred,p90_lat,samples",
        .sort = "percent",
        .drill = "profile",
        .empty = "The capture has no loads or stores. Record SPE without branch_filter, or with "
                 "-e arm_spe/load_filter=1,store_filter=1/.",
    },
    {
        .name = "samples",
        .title = "Samples",
        .help = "a sample, in time order",
        .rows = ROWS_SAMPLES,
        .key = '3',
        .columns =
            "time_ns,cpu,pid,tid,trace_id,comm,event,pc,el,symbol,dso,op,events,total_lat,issue_lat,xlat_lat,"
            "vaddr,paddr,target,source,inferred,source_raw,weight,snapshot,op_flags",
        .screen =
            "time_ns,cpu,tid,op,total_lat,source,symbol,vaddr,comm,pid,pc,dso,issue_lat,xlat_lat,events",
        .sort = "time_ns",
    },
    {
        .name = "tasks",
        .title = "Tasks",
        .help = "a thread, under each name that it had",
        .key = '4',
        .keys = "pid,tid,comm",
        .columns = "pid,tid,comm,samples,weight,percent,mean_lat,lat_percent",
        .screen = "percent,lat_percent,mean_lat,pid,tid,comm,samples",
        .sort = "percent",
        .drill = "profile",
    },
    {
        .name = "cpus",
        .title = "CPUs",
        .help = "a CPU and trace ID",
        .keys = "cpu,trace_id,pmu,model",
        .columns = "cpu,trace_id,pmu,model,samples,weight,percent,mean_lat",
        .screen = "cpu,trace_id,percent,samples,mean_lat,model,pmu",
        .sort = "cpu",
        .drill = "profile",
    },
    {
        .name = "stacks",
        .title = "Stacks",
        .help = "a call path",
        .keys = "stack",
        .only = "stack!=none",
        .columns = "stack,samples,weight,percent",
        .screen = "percent,stack,samples",
        .sort = "percent",
        .drill = "samples",
        .empty = "The capture has no call stacks. SPE gives none; ordinary sampling does, with 'spescope "
                 "record -g'.",
    },
    {
        .name = "snapshots",
        .title = "Snapshots",
        .help = "a snapshot, or a saved filter",
        .rows = ROWS_SNAPSHOTS,
        .key = 'S',
        .columns = "snapshot,name,start_ns,end_ns,samples,filter",
        .screen = "snapshot,name,samples,start_ns,end_ns,filter",
        .sort = "snapshot",
        .drill = "profile",
        .empty = "There are no snapshots yet. In the explorer, F5 takes one.",
    },
    {
        .name = "health",
        .title = "Health",
        .help = "a fact about the whole capture",
        .rows = ROWS_HEALTH,
        .key = 'h',
        .columns = "item,count,detail",
        .screen = "item,count,detail",
    },
};

const struct view *view_at(size_t index)
{
    return index < LENGTH(views) ? &views[index] : NULL;
}

const struct view *view_find(const char *name, struct error *error)
{
    struct buffer names = {0};
    const struct view *found = NULL;
    for (size_t i = 0; i < LENGTH(views); i++) {
        buffer_join(&names, ", ", views[i].name);
        found = strcmp(views[i].name, name) == 0 ? &views[i] : found;
    }
    if (!found)
        error_format(error, "no view is called '%s'; there are: %s", name, buffer_string(&names));
    buffer_free(&names);
    return found;
}

const struct view *view_grouped(void)
{
    static const struct view grouped = {
        .name = "groups",
        .title = "Groups",
        .help = "a group of samples",
        .columns = "samples,weight,percent,total_lat,mean_lat,p99_lat,l1d_miss,llc_miss,tlb_miss,mispredict,"
                   "lat_percent",
        .screen = "percent,lat_percent,mean_lat,p99_lat",
        .sort = "percent",
        .drill = "samples",
    };
    return &grouped;
}
