/* Rows that are contended cache lines. */
#include "store/table/row_builder.h"

#include "decode/base/text.h"
#include "store/file/pack.h"
#include "store/query/dictionary.h"
#include "store/sharing/contention.h"
#include "store/table/notes.h"
#include "store/views/definition.h"

#include <inttypes.h>

static const struct heading headings[] = {
    {.name = "object", "DATA", CELL_TEXT, "the variables, fields or region on it"},
    {.name = "samples", "SAMPLES", CELL_COUNT, "loads and stores of it"},
    {.name = "peer_loads", "PEER", CELL_COUNT, "loads that found it in another core's cache"},
    {.name = "threads", "THREADS", CELL_COUNT, "how many used it"},
    {.name = "writers", "WRITERS", CELL_COUNT, "how many of those wrote to it"},
    {.name = "verdict", "SHARING", CELL_TEXT, "false: over different bytes; true: the same; or unclear"},
    {.name = "mean_lat", "MEAN", CELL_MEAN, "mean latency in cycles", .kind = LATENCY_MEAN},
    {.name = "why", "WHY", CELL_TEXT, "the reason for the verdict"},
    {.name = "saturated",
     "SATURATED",
     CELL_COUNT,
     "samples whose latency is at its counter's limit",
     .kind = FOOTNOTE},
    {.name = "thin", "THIN", CELL_NUMBER, "1 if its mean rests on under 10 samples", .kind = FOOTNOTE},
    {.name = "write_misses", "WR MISS", CELL_COUNT, "stores and atomics that had to wait for it"},
    {.name = "data_type", "TYPE", CELL_TEXT, "the type on which most of its transfers fall"},
    {.name = "data_field", "FIELD", CELL_TEXT, "and the member", .kind = FOOTNOTE},
    {.name = "symbol", "SYMBOL", CELL_TEXT, "the function that waited for it most often"},
    {0},
};

/* Of equals, the first on the line. */
static const struct access *most_delayed(const struct contended_line *line)
{
    const struct access *best = line->accesses;
    for (const struct access *access = best; access < line->accesses + line->access_count; access++) {
        int order = COMPARE(transfers_count(&access->transfers), transfers_count(&best->transfers));
        best = order > 0 || (!order && access->offset < best->offset) ? access : best;
    }
    return best;
}

static void list_line(struct row_builder *builder, struct session *session, const struct contended_line *line)
{
    struct buffer names = {0};
    uint64_t caveats = measure_caveats(&(struct aggregate){
        .weight.count = line->samples, .latency = line->latency, .saturated = line->saturated != 0});
    contention_name_line(session, line, &names);
    row_builder_keys(builder, line->key, LINE_KEYS);
    row_builder_text(builder, buffer_string(&names));
    row_builder_number(builder, line->samples, true);
    row_builder_number(builder, line->transfers.samples[PEER_LOAD], true);
    row_builder_number(builder, line->threads, true);
    row_builder_number(builder, line->writers, true);
    row_builder_text(builder, verdict_names[line->verdict]);
    row_builder_ratio(builder, (double)line->latency.total, line->latency.count);
    row_builder_text(builder, line->why);
    row_builder_number(builder, line->saturated, line->latency.count);
    row_builder_number(builder, (caveats & (ROW_FEW_SAMPLES | ROW_FEW_LATENCIES)) != 0, true);
    row_builder_number(builder, line->transfers.samples[WRITE_MISS], true);
    const struct access *access = most_delayed(line);
    row_builder_text(builder, field_cells_type(session, access->data));
    row_builder_text(builder, field_cells_path(session, access->data));
    const char *symbol = dictionary_symbol_name(
        session->dictionary, session->store->catalog.locations.at[access->location].symbol);
    row_builder_text(builder, symbol ? symbol : UNKNOWN_NAME);
    row_builder_caveats(builder, caveats);
    buffer_free(&names);
}

static bool produce(struct execution *execution, struct error *error)
{
    struct table *table = execution->table;
    struct contention contention;
    struct row_builder builder = row_builder_begin(table);
    struct contention_request request = {.filter = &table->filter, .lines = CONTENTION_LINES};
    bool ok = contention_read(table->session, request, &contention, execution->progress, error);
    for (size_t i = 0; ok && i < contention.lines.count; i++) {
        list_line(&builder, table->session, &contention.lines.at[i]);
        execution->totals->samples += contention.lines.at[i].samples;
    }
    if (pack_sharing_caveat(table->session->store->pack))
        notes_say(table, "%s", pack_sharing_caveat(table->session->store->pack));
    if (ok && contention.left_out)
        notes_say(table, "Left out: %" PRIu64 " lines with at most %" PRIu64 " peer loads each.",
                  contention.left_out, contention.most_left_out);
    if (ok && contention.written_left_out)
        notes_say(table, "Of the lines with write misses alone, only those with the most are listed.");
    if (ok && contention.in_turns)
        notes_say(table,
                  "Left out: %" PRIu64
                  " cache line%s on which the writes of several threads missed, but in turns or on one CPU.",
                  contention.in_turns, text_plural(contention.in_turns));
    contention_free(&contention);
    return row_builder_finish(&builder, ok, execution, error);
}

#define CONCURRENT_MISSES "repeated write misses from two CPUs at the same time"
#define NO_WRITES ", and no cache line has " CONCURRENT_MISSES

static const char *why_empty(const struct table *table)
{
    const struct session *session = table->session;
    bool loads = false, stores = false, peers = false, sources = false, packets = false;
    VEC_EACH (kind, session->store->catalog.kinds) {
        bool load = kind->op == OP_LOAD;
        loads |= load;
        stores |= kind->op == OP_STORE;
        peers |= kind_is_peer_load(kind);
        sources |= load && kind->source > SOURCE_UNKNOWN && kind->inferred != 1;
        packets |= load && kind->source_raw != ABSENT && kind->known_events == ABSENT; /* SPE's */
    }
    if (!loads && !stores)
        return NO_ACCESSES;
    if (!store_has(session->store, FIELD_VADDR))
        return NO_ADDRESSES;
    if (peers && !table->filtered)
        return "Some loads found their line in another core's cache, but none of them has a data address.";
    if (table->filtered && (peers || sources))
        return "No contention under this filter: no load found its line in another core's cache" NO_WRITES
               ".";
    if (!loads)
        return "No cache line has " CONCURRENT_MISSES ". The capture has no loads; record them too, to see "
               "lines that one thread writes and others read.";
    if (sources)
        return "No contention: no sampled load found its line in another core's cache" NO_WRITES ".";
    return packets
               ? "This CPU's data sources are not known, so loads from another core's cache cannot be told "
                 "from other misses" NO_WRITES ". If it uses the values of another model, name that with "
                 "--cpu-model."
               : "The loads have no data sources, so those from another core's cache cannot be told from "
                 "other misses" NO_WRITES ".";
}

const struct view sharing_view = {
    .name = "sharing",
    .title = "Sharing",
    .help = "a contended cache line",
    .key = '7',
    .produce = produce,
    .keys = "data_pid,mapping,cache_line",
    .headings = headings,
    .columns =
        "cache_line,pid,object,samples,peer_loads,threads,writers,verdict,mapping,mean_lat,why" CAVEAT_COLUMNS
        ",write_misses",
    .later_columns = "data_type,data_field,symbol",
    .screen =
        "peer_loads,verdict,object,write_misses,cache_line,pid,threads,writers,mean_lat,samples,mapping",
    .sort = "peer_loads",
    .drill = &accesses_view,
    .why_empty = why_empty,
    .pane = VIEW_PANE_ROW_LINE,
    .is_kept = true,
};
