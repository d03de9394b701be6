/* A function's samples by source line, summed from its annotated instructions. */
#include "decode/base/text.h"
#include "store/report/contents.h"
#include "store/views/views.h"

#include <inttypes.h>

enum {
    LINES_SHOWN = 30
};

/* An instruction without a line is a line by itself. */
struct hot_line {
    uint64_t file, number; /* the first is its cell plus one, or 0 if the second is an address */
    const char *path, *source, *instruction;
    uint64_t samples, weight, latency;
    uint64_t instruction_heat;
};

struct hot_function {
    const struct table *table;
    struct hash_index keys;
    VEC(struct hot_line) lines;
    uint64_t weight, latency;
    bool has_lines, is_saturated;
};

static uint64_t cell_named(const struct table *table, const uint64_t *row, const char *name)
{
    size_t column = table_find(table, name);
    return table_has(table, row, column) ? table_cell(table, row, column) : 0;
}

static bool add_instruction(void *context, const uint64_t *row, struct error *error)
{
    (void)error;
    struct hot_function *function = context;
    const struct table *table = function->table;
    const char *path = table_text(table, row, "file");
    uint64_t key[] = {path ? cell_named(table, row, "file") + 1 : 0,
                      cell_named(table, row, path ? "line" : "address")};
    uint64_t weight = cell_named(table, row, "weight"), latency = cell_named(table, row, "total_lat");
    uint32_t number = hash_index_add(&function->keys, key);
    if (number == function->lines.count)
        VEC_PUSH(function->lines,
                 (struct hot_line){key[0], key[1], path, .source = table_text(table, row, "source_line")});
    struct hot_line *line = &function->lines.at[number];
    uint64_t heat = latency ? latency : weight;
    if (heat > line->instruction_heat || (!path && !heat)) {
        line->instruction = table_text(table, row, "instruction");
        line->instruction_heat = heat;
    }
    line->samples += cell_named(table, row, "samples");
    line->weight += weight;
    line->latency += latency;
    function->has_lines |= path != NULL;
    function->weight += weight;
    function->latency += latency;
    function->is_saturated |= (row[table->key_words] & ROW_SATURATED) != 0;
    return true;
}

static int by_place(const void *left, const void *right)
{
    const struct hot_line *a = left, *b = right;
    return a->file != b->file ? COMPARE(a->file, b->file) : COMPARE(a->number, b->number);
}

static int by_heat(const void *left, const void *right)
{
    const struct hot_line *a = left, *b = right;
    return a->latency != b->latency ? COMPARE(b->latency, a->latency)
           : a->weight != b->weight ? COMPARE(b->weight, a->weight)
                                    : by_place(left, right);
}

/* All of a short function whose text is at hand; otherwise the hottest lines. */
static void choose_lines(struct hot_function *function)
{
    VEC_SORT(function->lines, by_heat);
    const struct hot_line *hottest = function->lines.at;
    if (function->lines.count > LINES_SHOWN || (hottest->path && !hottest->source)) {
        function->lines.count = MIN(function->lines.count, LINES_SHOWN);
        while (!VEC_LAST(function->lines).weight && !VEC_LAST(function->lines).latency)
            function->lines.count--;
    }
    VEC_SORT(function->lines, by_place);
}

static void add_number(struct report_section *section, enum cell_type type, uint64_t word)
{
    struct buffer text = {0};
    if (word)
        cell_show(&(struct heading){.type = type}, word, &text);
    VEC_PUSH(section->cells, (struct report_cell){word ? buffer_take(&text) : NULL, word, .has_word = true});
}

static void add_share(struct report_section *section, uint64_t part, uint64_t whole)
{
    add_number(section, CELL_PERCENT, cell_from_real(100.0 * (double)part / (double)whole));
}

static void add_name(struct report_section *section, const char *name)
{
    VEC_PUSH(section->cells, (struct report_cell){.text = name ? report_name(name) : NULL});
}

static void add_lines(struct report_section *section, const struct hot_function *function)
{
    /* A traced range is a sample of each of its instructions, so there samples do not add up. */
    bool has_samples = !store_has(function->table->session->store, FIELD_SPAN), has_source = false;
    bool has_lines = function->has_lines, has_code = false;
    VEC_EACH (line, function->lines) {
        has_source |= line->source != NULL;

        has_code |= line->instruction != NULL;
    }
    if (function->latency)
        report_add_column(section, "lat percent", "its share of the function's latency", REPORT_PERCENT);
    report_add_column(section, "percent", "its share of the function's weight", REPORT_PERCENT);
    if (has_samples)
        report_add_column(section, "samples", NULL, REPORT_NUMBER);
    report_add_column(section, has_lines ? "line" : "address", NULL, REPORT_NAME);
    if (has_source)
        report_add_column(section, "source", NULL, REPORT_NAME);
    if (has_code)
        report_add_column(section, has_lines ? "hottest instruction" : "instruction", NULL, REPORT_NAME);
    VEC_EACH (line, function->lines) {
        char *place = line->path ? alloc_format("%s:%" PRIu64, text_basename(line->path), line->number)
                                 : alloc_format("0x%" PRIx64, line->number);
        if (function->latency)
            add_share(section, line->latency, function->latency);
        add_share(section, line->weight, function->weight);
        if (has_samples)
            add_number(section, CELL_COUNT, line->samples);
        add_name(section, place);
        if (has_source)
            add_name(section, line->source);
        if (has_code)
            add_name(section, line->instruction);
        section->rows++;
        free(place);
    }
}

static void add_section(struct report *report, const char *name, struct hot_function *function)
{
    struct report_section *section = report_add_section(report, "Hot source", REPORT_LISTING);
    const struct buffer *note = &function->table->note;
    size_t all = function->lines.count;
    section->subject = report_name(name);
    choose_lines(function);
    add_lines(section, function);
    if (section->rows < all)
        report_say(&section->notes, "The hottest %zu of its %zu %s.", section->rows, all,
                   function->has_lines ? "lines" : "instructions");
    if (note->count)
        report_say(&section->notes, "%.*s", (int)note->count, note->at);
    if (function->is_saturated)
        report_say(&section->notes, "Some latencies are too low: a counter was at its limit.");
}

bool hot_source_add(struct report *report, struct document *document, const struct filter *filter,
                    const char *name, bool needs_lines, struct error *error)
{
    struct query query = {&annotate_view, .filter = filter, .settings = document->table->settings,
                          .columns = "address,instruction,file,line,source_line,samples,weight,total_lat"};
    query.settings.diff = NULL;
    struct table *table = table_create(&query, error);
    if (!table)
        return false;
    table_attach(table, document->session);
    struct hot_function function = {table, .keys.width = 2};
    struct totals totals;
    bool ok = table_read(table, &(struct window){0}, (struct sink){add_instruction, &function, NULL}, &totals,
                         document->progress, error);
    if (ok && function.weight && (function.has_lines || !needs_lines))
        add_section(report, name, &function);
    hash_index_free(&function.keys);
    VEC_FREE(function.lines);
    table_destroy(table);
    return ok;
}
