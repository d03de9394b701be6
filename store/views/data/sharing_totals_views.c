/* Contention added up over all cache lines, by type and by function: one fault in many objects is one row. */
#include "store/table/row_builder.h"

#include "store/file/pack.h"
#include "store/query/dictionary.h"
#include "store/sharing/false_sharing.h"
#include "store/table/notes.h"
#include "store/views/definition.h"

enum {
    FIELDS_SHOWN = 4,
    LEAST_WRITES = 3, /* fewer misses on contended lines may be those that set the objects up */
};

static const struct heading headings[] = {
    {.name = "verdict", "SHARING", CELL_TEXT, "false: over different bytes; true: the same; or unclear"},
    {.name = "fields", "FIELDS", CELL_TEXT, "the members that were waited for most often"},
    {.name = "peer_loads", "PEER", CELL_COUNT, "loads that found their line in another core's cache"},
    {.name = "write_misses", "WR MISS", CELL_COUNT, "stores and atomics that had to wait for their line"},
    {.name = "total_lat", "CYCLES", CELL_COUNT, "the latency of both", .kind = LATENCY_SUM},
    {.name = "lat_percent", "LATENCY", CELL_PERCENT, "that as a share of all latency"},
    {.name = "lines", "LINES", CELL_COUNT, "contended cache lines on which it waited"},
    {.name = "threads", "THREADS", CELL_COUNT, "threads that waited"},
    {0},
};

struct field_total {
    struct field_cells data;
    uint64_t transfers;
};

struct contender {
    uint64_t evidence[VERDICTS], lines, threads;
    const struct contended_line *last_line;
    VEC(struct field_total) fields;
    uint64_t contended_writes; /* with too few, its write misses are for other reasons */
    struct transfers transfers;
    bool saturated;
};

struct contenders {
    struct session *session;
    enum column column;
    struct hash_index cells; /* a type plus one, or 0; or a symbol plus one, and its binary */
    struct hash_index threads;
    VEC(struct contender) all;
    uint64_t all_cycles;
};

static uint64_t cell_at(const struct contenders *contenders, enum column column, uint32_t location)
{
    const struct property *property = dictionary_property(contenders->session->dictionary, column);
    return property->cells[property_row(property, location)];
}

static void add_field(struct contender *contender, const struct access *access)
{
    size_t i = 0;
    while (i < contender->fields.count &&
           memcmp(&contender->fields.at[i].data, &access->data, sizeof access->data) != 0)
        i++;
    if (i == contender->fields.count)
        VEC_PUSH(contender->fields, (struct field_total){.data = access->data});
    contender->fields.at[i].transfers += transfers_count(&access->transfers);
}

static void add_access(struct contenders *contenders, const struct contended_line *line,
                       const struct access *access)
{
    uint64_t key[] = {access->data.type, 0};
    if (contenders->column == COLUMN_SYMBOL) {
        key[0] = cell_at(contenders, COLUMN_SYMBOL, access->location) + 1;
        key[1] = cell_at(contenders, COLUMN_DSO, access->location);
    }
    uint32_t number = hash_index_add(&contenders->cells, key);
    if (number == contenders->all.count)
        VEC_PUSH(contenders->all, (struct contender){0});
    struct contender *contender = &contenders->all.at[number];
    uint32_t known = contenders->threads.count;
    bool decided = line->verdict || line->pooled;
    contender->threads +=
        hash_index_add(&contenders->threads, (uint64_t[]){number, (uint32_t)access->tid}) == known;
    contender->lines += contender->last_line != line;
    contender->last_line = line;
    contender->contended_writes += decided ? access->transfers.samples[WRITE_MISS] : 0;
    if (decided && access->evidence)
        contender->evidence[access->evidence] += transfers_count(&access->transfers);
    if (access->data.field)
        add_field(contender, access);
}

/* The contention has only the busiest lines, so the samples are counted afresh. */
static bool count_group(void *context, const uint64_t *key, const struct measured *group, struct error *error)
{
    (void)error;
    struct contenders *contenders = context;
    uint32_t number = hash_index_find(&contenders->cells,
                                      (uint64_t[]){key[0] & 4 ? key[3] + 1 : 0, key[0] & 8 ? key[4] : 0});
    bool is_peer_load = (key[0] & 1) && key[1], is_write_miss = (key[0] & 2) && key[2];
    contenders->all_cycles += group->aggregate->latency.total;
    struct contender *contender = number == HASH_INDEX_NONE ? NULL : &contenders->all.at[number];
    if (contender && (is_peer_load || (is_write_miss && contender->contended_writes >= LEAST_WRITES))) {
        contender->transfers.samples[is_peer_load ? PEER_LOAD : WRITE_MISS] += group->aggregate->weight.count;
        contender->transfers.cycles[is_peer_load ? PEER_LOAD : WRITE_MISS] += group->aggregate->latency.total;
        contender->saturated |= group->aggregate->saturated != 0;
    }
    return true;
}

static int most_transfers_first(const void *left, const void *right)
{
    const struct field_total *a = left, *b = right;
    return a->transfers != b->transfers   ? COMPARE(b->transfers, a->transfers)
           : a->data.type != b->data.type ? COMPARE(a->data.type, b->data.type)
                                          : COMPARE(a->data.field, b->data.field);
}

static void name_fields(const struct contenders *contenders, struct contender *contender, struct buffer *out)
{
    VEC_SORT(contender->fields, most_transfers_first);
    for (size_t i = 0; i < MIN(contender->fields.count, FIELDS_SHOWN); i++) {
        buffer_text(out, i ? ", " : "");
        if (contenders->column == COLUMN_DATA_TYPE)
            buffer_text(out, field_cells_path(contenders->session, contender->fields.at[i].data));
        else
            field_cells_write(contenders->session, contender->fields.at[i].data, out);
    }
    buffer_text(out, contender->fields.count > FIELDS_SHOWN ? ", ..." : "");
}

static void list_contender(struct row_builder *builder, const struct contenders *contenders, uint32_t number)
{
    struct contender *contender = &contenders->all.at[number];
    const uint64_t *key = hash_index_key(&contenders->cells, number);
    uint64_t cycles = contender->transfers.cycles[PEER_LOAD] + contender->transfers.cycles[WRITE_MISS];
    struct buffer fields = {0};
    name_fields(contenders, contender, &fields);
    row_builder_number(builder, key[0] - 1, key[0]);
    if (contenders->column == COLUMN_SYMBOL)
        row_builder_number(builder, key[1], true);
    row_builder_text(builder, verdict_names[false_sharing_verdict(contender->evidence)]);
    row_builder_text(builder, fields.count ? buffer_string(&fields) : NULL);
    row_builder_number(builder, contender->transfers.samples[PEER_LOAD], true);
    row_builder_number(builder, contender->transfers.samples[WRITE_MISS], true);
    row_builder_number(builder, cycles, contenders->all_cycles);
    row_builder_ratio(builder, 100 * (double)cycles, contenders->all_cycles);
    row_builder_number(builder, contender->lines, true);
    row_builder_number(builder, contender->threads, true);
    row_builder_caveats(builder, contender->saturated ? ROW_SATURATED : 0);
    buffer_free(&fields);
}

static bool produce(struct execution *execution, struct error *error)
{
    struct table *table = execution->table;
    struct contenders contenders = {table->session, table->grouping.keys[0], .cells.width = 2,
                                    .threads.width = 2};
    struct grouping grouping = {&table->filter,
                                {COLUMN_PEER, COLUMN_WRITE_MISS, contenders.column, COLUMN_DSO},
                                .key_count = 2 + table->grouping.key_count,
                                .needs = NEEDS_LATENCY};
    struct contention_request request = {.filter = &table->filter, .lines = CONTENTION_LINES};
    struct contention contention;
    struct row_builder builder = row_builder_begin(table);
    bool ok = contention_read(table->session, request, &contention, execution->progress, error) &&
              column_prepare(table->session, contenders.column, execution->progress, error);
    VEC_EACH (line, contention.lines)
        for (size_t i = 0; ok && i < line->access_count; i++)
            if (transfers_count(&line->accesses[i].transfers))
                add_access(&contenders, line, &line->accesses[i]);
    ok = ok && (!contenders.all.count ||
                groups_run(table->session, &grouping, count_group, &contenders, execution->progress, error));
    for (uint32_t i = 0; i < contenders.all.count; i++) {
        if (ok && transfers_count(&contenders.all.at[i].transfers))
            list_contender(&builder, &contenders, i);
        execution->totals->samples += transfers_count(&contenders.all.at[i].transfers);
        VEC_FREE(contenders.all.at[i].fields);
    }
    if (ok && (contention.left_out || contention.written_left_out))
        notes_say(table, "Verdicts, fields, lines and threads are of the %zu busiest cache lines.",
                  contention.lines.count);
    if (pack_sharing_caveat(table->session->store->pack))
        notes_say(table, "%s", pack_sharing_caveat(table->session->store->pack));
    contention_free(&contention);
    hash_index_free(&contenders.cells);
    hash_index_free(&contenders.threads);
    VEC_FREE(contenders.all);
    return row_builder_finish(&builder, ok, execution, error);
}

static const char *why_empty(const struct table *table)
{
    return sharing_view.why_empty(table);
}

static const struct view *next_from_type(const struct table *table, const uint64_t *row)
{
    return path_has_member(table_text(table, row, "fields")) ? &layout_view : &sharing_view;
}

#define TOTALS "verdict,fields,peer_loads,write_misses,total_lat,lat_percent,lines,threads"

const struct view type_sharing_view = {
    .name = "type-sharing",
    .title = "Sharing by type",
    .help = "a type on contended cache lines",
    .key = 'Y',
    .produce = produce,
    .keys = "data_type",
    .headings = headings,
    .columns = "data_type," TOTALS,
    .screen = "lat_percent,verdict,data_type,fields,peer_loads,write_misses,lines,threads",
    .sort = "total_lat",
    .next = next_from_type,
    .why_empty = why_empty,
    .is_kept = true,
};

const struct view function_sharing_view = {
    .name = "function-sharing",
    .title = "Sharing by function",
    .help = "a function that waits for contended cache lines",
    .key = 'U',
    .produce = produce,
    .keys = "symbol,dso",
    .headings = headings,
    .columns = "symbol,dso," TOTALS,
    .screen = "lat_percent,verdict,symbol,fields,peer_loads,write_misses,lines,threads",
    .sort = "total_lat",
    .drill = &sharing_view,
    .why_empty = why_empty,
    .is_kept = true,
};
