/* Contention before and after. Addresses change from run to run, and a fix moves data to other cache lines,
 * so the waits are added up by the name of the data, by its type, or by function. */
#include "store/diff/diff.h"

#include "decode/base/text.h"
#include "store/diff/named_rows.h"
#include "store/query/dictionary.h"
#include "store/query/filter_names.h"
#include "store/sharing/contention.h"
#include "store/table/notes.h"

enum {
    CELL_OBJECT,
    CELL_TYPE,
    CELL_SYMBOL,
    CELL_VERDICT,
    OWN_CELLS,
};

static const struct heading headings[] = {
    [CELL_OBJECT] = {.name = "object",
                     "DATA",
                     CELL_TEXT,
                     "the variable, field or region that was waited for"},
    [CELL_TYPE] = {.name = "data_type", "TYPE", CELL_TEXT, "its type"},
    [CELL_SYMBOL] = {.name = "symbol", "SYMBOL", CELL_TEXT, "the function that waited for it longest"},
    [CELL_VERDICT] = {.name = "verdict",
                      "SHARING",
                      CELL_TEXT,
                      "false, true or unclear: after, or else before"},
    [OWN_CELLS] = NAMED_HEADINGS,
    {0},
};

static void add_access(struct named_rows *rows, size_t run, const struct contended_line *line,
                       const struct access *access)
{
    const struct view *compared = rows->execution->table->compared;
    struct session *session = rows->runs.at[run].session;
    const char *symbol = dictionary_symbol_name(
        session->dictionary, session->store->catalog.locations.at[access->location].symbol);
    struct buffer object = {0};
    contention_name(session, access, &object);
    struct listing listing = {.cells = {buffer_string(&object), field_cells_type(session, access->data),
                                        symbol ? symbol : UNKNOWN_NAME, verdict_names[line->verdict]},
                              .is_always_listed = true,
                              .samples = transfers_count(&access->transfers),
                              .cycles =
                                  access->transfers.cycles[PEER_LOAD] + access->transfers.cycles[WRITE_MISS]};
    const char *name = listing.cells[compared == &type_sharing_view       ? CELL_TYPE
                                     : compared == &function_sharing_view ? CELL_SYMBOL
                                                                          : CELL_OBJECT];
    name = name ? name : UNKNOWN_NAME;
    char *key =
        alloc_substring(name, compared == &function_sharing_view ? symbol_stem_length(name) : SIZE_MAX);
    listing.key = listing.label = key;
    listing.is_unnamed = !symbol || strcmp(name, UNKNOWN_NAME) == 0;
    named_rows_add(rows, run, &listing);
    free(key);
    buffer_free(&object);
}

static bool list_contention(struct named_rows *rows, size_t run, struct error *error)
{
    const struct run *own = &rows->runs.at[run];
    struct contention contention;
    struct contention_request request = {.filter = &own->filter, .lines = CONTENTION_LINES};
    bool ok = contention_read(own->session, request, &contention, rows->execution->progress, error);
    VEC_EACH (line, contention.lines)
        for (size_t i = 0; ok && i < line->access_count; i++)
            if (transfers_count(&line->accesses[i].transfers))
                add_access(rows, run, line, &line->accesses[i]);
    if (ok && (contention.left_out || contention.written_left_out))
        notes_say(rows->execution->table, "Only the %zu busiest cache lines of %s are counted.",
                  contention.lines.count, run_name(own));
    contention_free(&contention);
    return ok;
}

static bool produce(struct execution *execution, struct error *error)
{
    return named_rows_produce(execution, list_contention, OWN_CELLS, error);
}

/* A row stands for many lines, so Enter lists those of the capture after. */
static const struct view *next_view(const struct table *table, const uint64_t *row)
{
    (void)row;
    return table->compared;
}

const struct view sharing_diff_view = {
    .name = "diff",
    .title = "Diff",
    .help = "data on contended cache lines, before and after",
    .produce = produce,
    .headings = headings,
    .columns = "object,data_type,symbol,verdict," NAMED_COLUMNS,
    .screen = "change,verdict,object,cost_change,before_lat_percent,after_lat_percent,symbol,data_type,"
              "before_cost,after_cost",
    .report = "change,verdict,before_cost,after_cost,cost_change,object,data_type,symbol",
    .empty = "Neither side has a contended cache line.",
    .next = next_view,
};
