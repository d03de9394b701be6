/* The instructions of one function. */
#include "store/table/row_builder.h"

#include "decode/base/text.h"
#include "decode/debuginfo/sources.h"
#include "store/analysis/code.h"
#include "store/analysis/misalignment.h"
#include "store/table/notes.h"
#include "store/types/type_texts.h"
#include "store/views/busiest_event.h"
#include "store/views/definition.h"
#include "store/views/drill.h"

static const struct heading headings[] = {
    {.name = "address", "ADDRESS", CELL_ADDRESS, "the instruction's address, as objdump has it"},
    {.name = "instruction", "INSTRUCTION", CELL_TEXT, "its disassembly"},
    {.name = "file", "FILE", CELL_TEXT, "the source file that it was compiled from"},
    {.name = "line", "LINE", CELL_NUMBER, "and the line"},
    {.name = "source_line", "SOURCE", CELL_TEXT, "that line's text"},
    {.name = "inlined", "INLINED", CELL_TEXT, "the calls through which it was inlined, innermost first"},
    {.name = "data_type", "TYPE", CELL_TEXT, "the type that it loads from or stores to"},
    {.name = "data_field", "FIELD", CELL_TEXT, "the path to the member of that type"},
    {0},
};

struct annotator {
    struct execution *execution;
    struct row_builder builder;
    struct sources sources;
    struct misalignment misalignment;
    uint64_t rows, heat; /* so far, and of the hottest */
};

static void list_source(struct annotator *annotator, struct binary *binary, const struct code_point *point)
{
    struct table *table = annotator->execution->table;
    struct source_line line = binary_line(binary, point->offset);
    uint64_t address = binary_address(binary, point->offset);
    const char *text = binary_source_text(binary, point->offset, &annotator->sources),
               *name = catalog_object_name(&table->session->store->catalog.objects.at[point->object]);
    struct buffer inlined = {0};
    if (line.file && !text && binary->excerpt && !binary->trouble)
        notes_say(table, "The pack lacks the text of some source lines.");
    if (line.file && !source_lines_describe_inlining(binary_lines(binary), address, &inlined))
        notes_say(table,
                  "Inlined calls need the .dwo files of this build, or their package: put %s.dwp beside %s "
                  "(only llvm-dwp can package DWARF 5).",
                  name, name);
    row_builder_text(&annotator->builder, line.file);
    row_builder_number(&annotator->builder, line.line, line.file != NULL);
    row_builder_text(&annotator->builder, text);
    row_builder_text(&annotator->builder, inlined.count ? buffer_string(&inlined) : NULL);
    buffer_free(&inlined);
    if (binary->trouble)
        notes_say(table, "%s", binary->trouble);
    else if (!source_lines_are_known(binary_lines(binary)))
        notes_say(table, "%s has no line information.", name);
}

/* From the code: that needs only this function's DWARF, and serves instructions without a sample. */
static void list_field(struct annotator *annotator, struct binary *binary, const struct code_point *point)
{
    const struct table *table = annotator->execution->table;
    bool wanted = MIN(table_find(table, "data_type"), table_find(table, "data_field")) < table->count;
    const char *type = NULL, *field = NULL;
    struct typed_access access;
    const struct type_table *types;
    if (wanted && binary_access(binary, point->offset, &access, &types) &&
        !misalignment_refutes(&annotator->misalignment, point->object, point->offset, types, &access)) {
        const struct type *accessed = type_at(types, access.field.type);
        type = accessed->name;
        field = type_texts_field_text(accessed, access.field.path, access.is_element);
    }
    row_builder_text(&annotator->builder, type);
    row_builder_text(&annotator->builder, field);
}

static void list_instruction(void *context, const struct code_point *point, const struct aggregate *all,
                             struct binary *binary, const char *text)
{
    struct annotator *annotator = context;
    struct totals *totals = annotator->execution->totals;
    row_builder_keys(&annotator->builder, point->function, FUNCTION_KEYS);
    row_builder_number(&annotator->builder, binary_address(binary, point->offset), true);
    row_builder_text(&annotator->builder, text);
    list_source(annotator, binary, point);
    list_field(annotator, binary, point);
    row_builder_measures(&annotator->builder,
                         &(struct measured){&point->aggregate, all, .percentiles = point->percentiles});
    if (!text && point->aggregate.traced && !disassembler_fixed_size(binary->machine))
        notes_say(annotator->execution->table, "Without the code, each range counts whole at its start.");
    /* Every instruction of a loop is sampled about as often, so where there are latencies they decide. */
    uint64_t heat = all->latency.total ? point->aggregate.latency.total : point->aggregate.weight.total;
    heat = point->offset && point->offset == annotator->execution->table->focus ? UINT64_MAX : heat;
    totals->focus = heat > annotator->heat ? annotator->rows : totals->focus;
    totals->samples = all->weight.count;
    annotator->heat = MAX(annotator->heat, heat);
    annotator->rows++;
}

static bool produce(struct execution *execution, struct error *error)
{
    struct table *table = execution->table;
    struct filter filter = {0};
    struct annotator annotator = {execution, row_builder_begin(table),
                                  .sources.folder = table->settings.source_dir,
                                  .misalignment = {table->session, &filter, .progress = execution->progress}};
    struct code_reading reading = {
        &filter, table->grouping.needs | NEEDS_LATENCY, true, list_instruction, &annotator, {""}};
    bool names_function = false;
    VEC_EACH (term, table->filter.terms)
        names_function |= term->column == COLUMN_SYMBOL && !term_is_negated(term);
    bool ok = busiest_event_choose(execution, &filter, error) &&
              (names_function || code_pick_hottest(table->session, &filter, table->grouping.keys,
                                                   FUNCTION_KEYS, execution->progress, error)) &&
              code_read(table->session, &reading, execution->progress, error);
    if (ok && annotator.misalignment.error.text[0]) {
        *error = annotator.misalignment.error;
        ok = false;
    }
    misalignment_free(&annotator.misalignment);
    if (reading.trouble.text[0])
        notes_say(table, "%s", reading.trouble.text);
    struct buffer explanation = {0};
    sources_explain(&annotator.sources, &explanation);
    if (explanation.count)
        notes_say(table, "%s", buffer_string(&explanation));
    buffer_free(&explanation);
    filter_free(&filter);
    sources_free(&annotator.sources);
    return row_builder_finish(&annotator.builder, ok, execution, error);
}

static uint64_t count_in(const struct table *table, const uint64_t *row, const char *name)
{
    return table_cell(table, row, table_find(table, name));
}

static const struct view *next_view(const struct table *table, const uint64_t *row)
{
    if (!count_in(table, row, "samples") || store_has(table->session->store, FIELD_SPAN))
        return NULL;
    bool accesses = count_in(table, row, "loads") || count_in(table, row, "stores");
    return accesses && store_has(table->session->store, FIELD_VADDR) ? &data_view : &samples_view;
}

static void select_instruction(const struct table *table, const uint64_t *row, struct filter *filter)
{
    drill_by_keys(table, row, filter);
    drill_by_cell(table, row, COLUMN_ADDRESS, table_find(table, "address"), filter);
}

/* A row that is one instruction is shown among its neighbours. */
static void enter(const struct table *from, const uint64_t *row, struct query *query, struct filter *filter)
{
    size_t offset = MIN(table_find(from, "file_offset"), table_find(from, "branch_offset"));
    if (offset >= from->count)
        return;
    query->focus = table_cell(from, row, offset);
    filter_remove(filter, COLUMN_BRANCH_OFFSET);
    if (!from->view->selects_exactly)
        filter_remove(filter, COLUMN_FILE_OFFSET);
}

const struct view annotate_view = {
    .name = "annotate",
    .title = "Annotate",
    .help = "an instruction of --symbol, or of the hottest function",
    .key = 'a',
    .produce = produce,
    .keys = FUNCTION_KEY_NAMES,
    .headings = headings,
    .columns =
        "address,instruction,file,line,samples,weight,total_lat,mean_lat,percent,lat_percent,"
        "mean_issue,mean_xlat,mean_exec,data_from,symbol,source_line,inlined,loads,stores" CAVEAT_COLUMNS,
    .later_columns = "data_type,data_field",
    .screen = "percent,lat_percent,mean_lat,address,instruction,data_field,line,source_line,data_type,"
              "mean_issue,mean_xlat,mean_exec,data_from,samples,weight",
    .drill = &data_view,
    .whole = true,
    .report = "percent,samples,weight,mean_lat,mean_issue,mean_xlat,mean_exec,address,instruction,line,"
              "source_line,data_type,data_field",
    .next = next_view,
    .select = select_instruction,
    .enter = enter,
    .has_measures = true,
    .lists_code = true,
};
