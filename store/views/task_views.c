/* Samples grouped by where they ran: by thread, and by CPU and trace source. */
#include "store/views/definition.h"

#include "decode/base/text.h"
#include "store/query/dictionary.h"

struct cpu_rows {
    struct execution *execution;
    struct hash_index seen;
};

static bool take_origin(void *context, const uint64_t *key, const struct measured *group, struct error *error)
{
    struct cpu_rows *rows = context;
    uint32_t known = rows->seen.count;
    return hash_index_add(&rows->seen, key) < known || group_rows_add(rows->execution, key, group, error);
}

/* A trace source whose code could not be followed has no samples, but is still worth listing. */
static bool produce_cpus(struct execution *execution, struct error *error)
{
    struct table *table = execution->table;
    if (table->filtered)
        return group_rows_produce(execution, error);
    const struct catalog *catalog = &table->session->store->catalog;
    struct cpu_rows rows = {execution, {.width = 1 + table->grouping.key_count}};
    bool ok = groups_run(table->session, &table->grouping, take_origin, &rows, execution->progress, error);
    for (size_t row = 1; ok && row < catalog->origins.count; row++) {
        if (text_same(catalog->origins.at[row].event, OFF_CPU_EVENT))
            continue;
        uint64_t key[1 + GROUP_KEYS_LIMIT] = {0};
        for (size_t k = 0; k < table->grouping.key_count; k++) {
            const struct property *property =
                dictionary_property(table->session->dictionary, table->grouping.keys[k]);
            key[0] |= (uint64_t)property->present[row] << k;
            key[1 + k] = property->cells[row];
        }
        const struct aggregate none = {.traced = true};
        ok = take_origin(&rows, key, &(struct measured){.aggregate = &none, &none}, error);
    }
    hash_index_free(&rows.seen);
    return ok;
}

const struct view cpus_view = {
    .name = "cpus",
    .title = "CPUs",
    .help = "a CPU and trace ID",
    .produce = produce_cpus,
    .keys = "cpu,trace_id,pmu,model",
    .columns = "cpu,trace_id,pmu,model,samples,weight,percent,mean_lat" CAVEAT_COLUMNS,
    .screen = "cpu,trace_id,percent,samples,mean_lat,model,pmu",
    .sort = "cpu",
    .drill = &profile_view,
    .matched_by = "cpu",
    .has_measures = true,
    .groups_by_event = true,
};

const struct view tasks_view = {
    .name = "tasks",
    .title = "Tasks",
    .help = "a thread, under each name that it had",
    .key = '4',
    GROUPED_ROWS,
    .keys = "pid,tid,comm",
    .columns = "pid,tid,comm,samples,weight,percent,mean_lat,lat_percent" CAVEAT_COLUMNS,
    .screen = "percent,lat_percent,mean_lat,pid,tid,comm,samples",
    .sort = "percent",
    .drill = &profile_view,
    .matched_by = "comm",
    .shows_off_cpu = true,
};
