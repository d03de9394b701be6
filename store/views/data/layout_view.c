/* Rows that are the members of a type, with its holes and cache-line boundaries, and who uses each. */
#include "store/table/row_builder.h"

#include "decode/base/text.h"
#include "store/analysis/misses.h"
#include "store/analysis/type_census.h"
#include "store/file/granules.h"
#include "store/query/dictionary.h"
#include "store/table/notes.h"
#include "store/types/data_types.h"
#include "store/views/definition.h"

#include <inttypes.h>

enum {
    TYPES_LIMIT = 64
};

/* clang-format off */
static const struct heading headings[] = {
    {.name = "data_type", "TYPE", CELL_TEXT, "the type", .kind = FOOTNOTE},
    {.name = "data_field", "FIELD", CELL_TEXT, "the path to the member", .kind = FOOTNOTE},
    {.name = "part", "PART", CELL_TEXT, "type, member, hole, padding or boundary", .kind = FOOTNOTE},
    {.name = "depth", "DEPTH", CELL_NUMBER, "1 for the type's own members, more for theirs", .kind = FOOTNOTE},
    {.name = "offset", "BYTE", CELL_NUMBER, "its offset in the type"},
    {.name = "size", "SIZE", CELL_NUMBER, "in bytes"},
    {.name = "bit_offset", "BIT", CELL_NUMBER, "a bit field's first bit in the byte at that offset"},
    {.name = "bit_size", "BITS", CELL_NUMBER, "and its width", .kind = FOOTNOTE},
    {.name = "declaration", "MEMBER", CELL_TEXT, "as in the source"},
    {.name = "heat", "HEAT", CELL_PERCENT, "its share of the type's latency, or else of its samples"},
    {.name = "samples", "SAMPLES", CELL_COUNT, "loads and stores that begin in it"},
    {.name = "total_lat", "CYCLES", CELL_COUNT, "the sum of their latencies", .kind = LATENCY_SUM},
    {.name = "mean_lat", "MEAN", CELL_MEAN, "mean latency in cycles", .kind = LATENCY_MEAN},
    {.name = "reads", "READS", CELL_COUNT, "loads that cover it, as a pair may cover two"},
    {.name = "writes", "WRITES", CELL_COUNT, "stores and atomics that cover it"},
    {.name = "misses", "MISSES", CELL_COUNT, "loads from a shared cache or from local DRAM"},
    {.name = "peer_loads", "PEER", CELL_COUNT, "loads that found it in another core's cache"},
    {.name = "readers", "READERS", CELL_COUNT, "threads that read it"},
    {.name = "writers", "WRITERS", CELL_COUNT, "threads that wrote it"},
    {.name = "read_by", "READ BY", CELL_TEXT, "the function that read it most"},
    {.name = "written_by", "WRITTEN BY", CELL_TEXT, "the function that wrote it most"},
    {0},
};
/* clang-format on */

/* The arrays are of reading, then of writing. */
struct row_use {
    struct aggregate sum;   /* of the accesses that begin in it */
    double samples, cycles; /* its parts of all that cover it */
    uint64_t accesses[2], threads[2], misses;
    uint64_t symbol[2], by_symbol[2]; /* the busiest function's cell, and its samples */
};

struct drawn_type {
    uint32_t cell;
    struct struct_layout layout;
    struct row_use *uses; /* by row; each includes those of its members */
};

struct drawing {
    struct session *session;
    VEC(struct drawn_type) types;
    struct hash_index threads, symbols; /* (type, row, whether it writes, who) */
    VEC(uint64_t) by_symbol;
    struct hash_index places; /* (path, file_offset) of each instruction that has a width */
    VEC(uint32_t) widths;
    VEC(uint32_t) parts; /* the innermost rows that one access covers */
};

enum {
    KEY_TYPE = 1,
    KEY_FIELD,
    KEY_TID,
    KEY_SYMBOL,
    KEY_OP,
    KEY_OP_FLAGS,
    KEY_SOURCE,
    KEY_PEER,
    KEY_PATH,
    KEY_FILE_OFFSET,
};

static bool has_key(const uint64_t *key, size_t which)
{
    return key[0] >> (which - 1) & 1;
}

static int64_t number_of(const uint64_t *key, size_t which)
{
    return has_key(key, which) ? (int64_t)key[which] : ABSENT;
}

static void count_user(struct drawing *drawing, const uint64_t *key, uint32_t row, const struct kind *kind,
                       uint64_t samples, struct row_use *use)
{
    if (kind->op != OP_LOAD && kind->op != OP_STORE)
        return;
    bool writes = kind_writes(kind);
    uint32_t known = drawing->threads.count;
    use->accesses[writes] += samples;
    if (has_key(key, KEY_TID))
        use->threads[writes] += hash_index_add(&drawing->threads, (uint64_t[]){key[KEY_TYPE], row, writes,
                                                                               key[KEY_TID]}) == known;
    uint32_t number =
        hash_index_add(&drawing->symbols, (uint64_t[]){key[KEY_TYPE], row, writes, key[KEY_SYMBOL]});
    if (number == drawing->by_symbol.count)
        VEC_PUSH(drawing->by_symbol, 0);
    uint64_t so_far = drawing->by_symbol.at[number] += samples;
    if (so_far > use->by_symbol[writes] ||
        (so_far == use->by_symbol[writes] && key[KEY_SYMBOL] < use->symbol[writes])) {
        use->symbol[writes] = key[KEY_SYMBOL];
        use->by_symbol[writes] = so_far;
    }
}

static void index_widths(struct drawing *drawing)
{
    struct session *session = drawing->session;
    const struct property *paths = dictionary_property(session->dictionary, COLUMN_PATH);
    VEC_EACH (instruction, data_types_facts(session)->instructions) {
        uint64_t place[] = {paths->cells[property_row(paths, instruction->location)],
                            session->store->catalog.locations.at[instruction->location].offset};
        if (instruction->location && instruction->width &&
            hash_index_add(&drawing->places, place) == drawing->widths.count)
            VEC_PUSH(drawing->widths, instruction->width);
    }
}

/* A pair or a vector uses every member that it covers, and they share its heat. */
static void cover_members(struct drawing *drawing, const uint64_t *key, const struct kind *kind,
                          const struct aggregate *sum, struct drawn_type *type, uint32_t first)
{
    const struct layout_row *rows = type->layout.rows.at;
    uint32_t place = hash_index_find(&drawing->places, &key[KEY_PATH]),
             width = place == HASH_INDEX_NONE ? 0 : drawing->widths.at[place];
    drawing->parts.count = 0;
    VEC_PUSH(drawing->parts, first);
    for (uint32_t row = first + 1;
         row < type->layout.rows.count && rows[row].offset < rows[first].offset + width; row++) {
        if (!struct_layout_covers(&type->layout, first, width, row))
            continue;
        count_user(drawing, key, row, kind, sum->weight.count, &type->uses[row]);
        drawing->parts.count -= VEC_LAST(drawing->parts) == rows[row].parent;
        VEC_PUSH(drawing->parts, row);
    }
    VEC_EACH (part, drawing->parts) {
        for (uint32_t row = *part, done = false; !done; done = !row, row = rows[row].parent) {
            type->uses[row].samples += (double)sum->weight.count / (double)drawing->parts.count;
            type->uses[row].cycles += (double)sum->latency.total / (double)drawing->parts.count;
        }
    }
}

static bool take_group(void *context, const uint64_t *key, const struct measured *group, struct error *error)
{
    (void)error;
    struct drawing *drawing = context;
    struct drawn_type *type = drawing->types.at;
    while (type->cell != key[KEY_TYPE])
        type++;
    struct kind kind = {.op = number_of(key, KEY_OP),
                        .op_flags = number_of(key, KEY_OP_FLAGS),
                        .source = number_of(key, KEY_SOURCE),
                        .peer = number_of(key, KEY_PEER)};
    uint64_t samples = group->aggregate->weight.count;
    const char *const *paths = column_heading(drawing->session, COLUMN_DATA_FIELD).texts;
    uint32_t row = has_key(key, KEY_FIELD) ? struct_layout_find(&type->layout, paths[key[KEY_FIELD]]) : 0;
    cover_members(drawing, key, &kind, group->aggregate, type, row);
    for (bool done = false; !done; done = !row, row = type->layout.rows.at[row].parent) {
        aggregate_add(&type->uses[row].sum, group->aggregate);
        type->uses[row].misses += miss_of_kind(&kind) ? samples : 0;
        count_user(drawing, key, row, &kind, samples, &type->uses[row]);
    }
    return true;
}

static bool read_uses(struct execution *execution, struct drawing *drawing, struct error *error)
{
    struct filter filter = {0};
    struct grouping grouping = {&filter,
                                {COLUMN_DATA_TYPE, COLUMN_DATA_FIELD, COLUMN_TID, COLUMN_SYMBOL, COLUMN_OP,
                                 COLUMN_OP_FLAGS, COLUMN_SOURCE, COLUMN_PEER, COLUMN_PATH,
                                 COLUMN_FILE_OFFSET},
                                .key_count = KEY_FILE_OFFSET,
                                .needs = NEEDS_LATENCY | NEEDS_OPS};
    filter_append(&filter, &execution->table->filter);
    filter_remove(&filter, COLUMN_DATA_TYPE);
    VEC_EACH (type, drawing->types)
        filter_add_name(&filter, COLUMN_DATA_TYPE, type->layout.rows.at->declaration,
                        type > drawing->types.at);
    index_widths(drawing);
    bool ok = groups_run(drawing->session, &grouping, take_group, drawing, execution->progress, error);
    filter_free(&filter);
    return ok;
}

static bool is_used(const struct row_use *use)
{
    return use->samples > 0;
}

static void list_use(struct row_builder *builder, struct session *session, const struct row_use *use,
                     const struct aggregate *all)
{
    const struct aggregate *sum = &use->sum;
    bool used = sum->weight.count, has_ops = use->accesses[false] || use->accesses[true];
    bool has_sources = used && !measure_is_lacking(MEASURE_DATA_FROM, session);
    row_builder_ratio(builder, 100 * (all->latency.total ? use->cycles : use->samples),
                      !is_used(use)        ? 0
                      : all->latency.total ? all->latency.total
                                           : all->weight.count);
    row_builder_number(builder, sum->weight.count, used);
    row_builder_number(builder, sum->latency.total, sum->latency.count);
    row_builder_ratio(builder, (double)sum->latency.total, sum->latency.count);
    row_builder_number(builder, use->accesses[false], has_ops);
    row_builder_number(builder, use->accesses[true], has_ops);
    row_builder_number(builder, use->misses, has_sources);
    row_builder_number(builder, sum->ops.counts[OPS_PEER_LOADS], has_sources);
    for (int writes = 0; writes < 2; writes++)
        row_builder_number(builder, use->threads[writes],
                           has_ops && (use->threads[writes] || !use->accesses[writes]));
    for (int writes = 0; writes < 2; writes++)
        row_builder_text(builder, use->accesses[writes]
                                      ? column_heading(session, COLUMN_SYMBOL).texts[use->symbol[writes]]
                                      : NULL);
    row_builder_caveats(builder, measure_caveats(sum));
}

static void list_row(struct row_builder *builder, struct session *session, const struct drawn_type *type,
                     const struct layout_row *row, const char *part, const struct row_use *use)
{
    char *declaration = alloc_format("%*s%s", 2 * (int)row->depth, "", row->declaration);
    row_builder_text(builder, type->layout.rows.at->declaration);
    row_builder_text(builder, row->path);
    row_builder_text(builder, part);
    row_builder_number(builder, row->depth, true);
    row_builder_number(builder, row->offset, true);
    row_builder_number(builder, row->size, row->size || row->kind == LAYOUT_MEMBER);
    row_builder_number(builder, row->bit_offset, row->bit_size);
    row_builder_number(builder, row->bit_size, row->bit_size);
    row_builder_text(builder, declaration);
    list_use(builder, session, use, &type->uses->sum);
    free(declaration);
}

/* Of the boundaries that a member crosses, only the last is drawn. */
static void list_boundary(struct row_builder *builder, struct session *session, const struct drawn_type *type,
                          uint64_t next_offset)
{
    uint64_t line = next_offset / granule_of_line(session->store),
             past = next_offset % granule_of_line(session->store);
    char *text = past ? alloc_format("/* cache line %" PRIu64 ", %" PRIu64 " byte%s ago */", line, past,
                                     text_plural(past))
                      : alloc_format("/* cache line %" PRIu64 " */", line);
    struct layout_row row = {LAYOUT_HOLE, .depth = 1, .declaration = text, .offset = next_offset - past};
    list_row(builder, session, type, &row, "boundary", &(struct row_use){0});
    free(text);
}

/* A member with a name is opened only if it was used. */
static bool is_shown(const struct drawn_type *type, const struct layout_row *row)
{
    for (; row->parent; row = &type->layout.rows.at[row->parent])
        if (type->layout.rows.at[row->parent].path && !is_used(&type->uses[row->parent]))
            return false;
    return true;
}

static void list_type(struct row_builder *builder, struct execution *execution, const struct drawn_type *type)
{
    static const char *const parts[] = {"type", "member", "hole", "padding"};
    struct session *session = execution->table->session;
    uint64_t line = 0, line_bytes = granule_of_line(session->store);
    VEC_EACH (row, type->layout.rows) {
        if (!is_shown(type, row))
            continue;
        if (row->offset / line_bytes > line)
            list_boundary(builder, session, type, row->offset);
        line = MAX(line, row->offset / line_bytes);
        list_row(builder, session, type, row, parts[row->kind], &type->uses[row - type->layout.rows.at]);
    }
    execution->totals->samples += type->uses->sum.weight.count;
}

static void note_size(struct table *table, const struct struct_layout *layout)
{
    uint64_t holes = 0, unused = 0, size = layout->rows.at->size,
             line = granule_of_line(table->session->store);
    VEC_EACH (row, layout->rows) {
        holes += row->depth == 1 && row->kind == LAYOUT_HOLE && row->size;
        unused += row->depth == 1 && row->kind != LAYOUT_MEMBER ? row->size : 0;
    }
    struct buffer text = {0};
    if (layout->file)
        buffer_format(&text, "%s:%" PRIu32 ": ", text_basename(layout->file), layout->line);
    notes_say(table,
              "%s%" PRIu64 " byte%s, %" PRIu64 " cache line%s of %" PRIu64 ", %" PRIu64 " hole%s, %" PRIu64
              " byte%s unused.",
              buffer_string(&text), size, text_plural(size), (size + line - 1) / line,
              text_plural((size + line - 1) / line), line, holes, text_plural(holes), unused,
              text_plural(unused));
    buffer_free(&text);
}

/* Those that the filter names, or else the one with the most latency. */
static void choose_types(struct table *table, const struct type_census *census, struct drawing *drawing)
{
    size_t count =
        MIN(census->structs.count, filter_find(&table->filter, COLUMN_DATA_TYPE) ? TYPES_LIMIT : 1);
    for (size_t i = 0; i < count; i++) {
        struct drawn_type type = {.cell = census->structs.at[i].cell};
        type.layout = struct_layout_of(table->session, type.cell);
        type.uses = alloc_zeroed(type.layout.rows.count, sizeof *type.uses);
        VEC_PUSH(drawing->types, type);
    }
    if (count == 1)
        note_size(table, &drawing->types.at->layout);
    if (count < census->structs.count)
        notes_say(table, "The types view has %zu more.", census->structs.count - count);
}

static bool produce(struct execution *execution, struct error *error)
{
    struct table *table = execution->table;
    struct row_builder builder = row_builder_begin(table);
    struct drawing drawing = {table->session, .threads.width = 4, .symbols.width = 4, .places.width = 2};
    struct type_census census;
    bool ok = type_census_read(table->session, &table->filter, NULL, &census, execution->progress, error);
    if (ok && census.structs.count) {
        choose_types(table, &census, &drawing);
        ok = read_uses(execution, &drawing, error);
    }
    VEC_EACH (type, drawing.types) {
        if (ok)
            list_type(&builder, execution, type);
        struct_layout_free(&type->layout);
        free(type->uses);
    }
    type_census_free(&census);
    VEC_FREE(drawing.types);
    VEC_FREE(drawing.by_symbol);
    VEC_FREE(drawing.widths);
    VEC_FREE(drawing.parts);
    hash_index_free(&drawing.places);
    hash_index_free(&drawing.threads);
    hash_index_free(&drawing.symbols);
    return row_builder_finish(&builder, ok, execution, error);
}

static const char *why_empty(const struct table *table)
{
    if (!store_has(table->session->store, FIELD_VADDR))
        return NO_ADDRESSES;
    return table->filtered
               ? "No sample under this filter is known to touch a struct, class or union."
               : "No sample is known to touch a struct, class or union. Build with -g; health says why "
                 "samples have no type.";
}

static const struct view *next_view(const struct table *table, const uint64_t *row)
{
    size_t samples = table_find(table, "samples");
    return samples < table->count && table_has(table, row, samples) ? &field_accesses_view : NULL;
}

/* A row without a path, such as a base class, selects the whole type. */
static void select_member(const struct table *table, const uint64_t *row, struct filter *filter)
{
    const char *path = table_text(table, row, "data_field");
    filter_remove(filter, COLUMN_DATA_TYPE);
    filter_add_name(filter, COLUMN_DATA_TYPE, table_text(table, row, "data_type"), false);
    if (!path)
        return;
    struct heading fields = column_heading(table->session, COLUMN_DATA_FIELD);
    size_t added = 0;
    filter_remove(filter, COLUMN_DATA_FIELD);
    for (uint32_t i = 0; i < fields.text_count; i++)
        if (text_starts_with(fields.texts[i], path) && strchr(".[", fields.texts[i][strlen(path)]))
            filter_add_name(filter, COLUMN_DATA_FIELD, fields.texts[i], added++);
    if (!added)
        filter_add_name(filter, COLUMN_DATA_FIELD, path, false);
}

const struct view layout_view = {
    .name = "layout",
    .title = "Layout",
    .help = "a member, hole or cache-line boundary of a type",
    .key = 'L',
    .produce = produce,
    .headings = headings,
    .columns =
        "data_type,data_field,part,depth,offset,size,bit_offset,bit_size,declaration,heat,samples,total_lat,"
        "mean_lat,reads,writes,misses,peer_loads,readers,writers,read_by,written_by",
    .screen =
        "offset,bit_offset,size,declaration,heat,readers,writers,samples,misses,peer_loads,mean_lat,read_by,"
        "written_by",
    .report = "offset,bit_offset,size,declaration,heat,reads,writes,misses,peer_loads,readers,writers,read_"
              "by,written_by",
    .whole = true,
    .why_empty = why_empty,
    .next = next_view,
    .select = select_member,
};

const struct view field_accesses_view = {
    .name = "field-accesses",
    .title = "Accesses by field",
    .help = "a thread and an instruction that touch a field",
    GROUPED_ROWS,
    .keys = "data_type,data_field,tid,comm,op,symbol,address,file,line,file_offset",
    .only = "data_type!=none",
    .columns =
        "data_type,data_field,tid,comm,op,symbol,address,file,line,samples,total_lat,mean_lat,lat_percent,"
        "peer_loads,data_from" CAVEAT_COLUMNS,
    .screen =
        "lat_percent,samples,op,tid,symbol,line,data_field,mean_lat,data_from,peer_loads,file,address,comm",
    .sort = "lat_percent",
    .drill = &annotate_view,
    .selected_by = "tid,op,symbol,file_offset",
    .empty = "No sample has a type. Build with -g; health says why samples have none.",
    .mixes_events = true,
};
