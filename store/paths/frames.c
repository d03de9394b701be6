#include "store/paths/frames.h"

#include "decode/base/hash.h"
#include "decode/debuginfo/display_name.h"
#include "decode/symbols/debuginfod.h"
#include "decode/symbols/lookup.h"
#include "decode/symbols/reach.h"
#include "store/paths/inlining_record.h"
#include "store/paths/inlining_storage.h"
#include "store/query/dictionary.h"
#include "store/query/overloads.h"

/* The state of COLUMN_FUNCTION. */
struct session_frames {
    struct frame_table table;
    struct kept_inlining *kept; /* by object */
};

struct table_builder {
    struct session *session;
    struct frame_table *table;
    struct hash_index functions; /* (name, object, whether it has a name) */
    bool has_news;               /* for the store to keep */
};

static uint32_t number_function(struct table_builder *builder, const char *name, uint32_t object)
{
    uint64_t key[] = {string_pool_add(&builder->table->names, name ? name : UNKNOWN_NAME), object,
                      name != NULL};
    return hash_index_add(&builder->functions, key);
}

/* Names are quick to read only in the order of their rows. */
static void number_symbols(struct table_builder *builder)
{
    const struct store *store = builder->session->store;
    const struct catalog *catalog = &store->catalog;
    uint32_t *functions = alloc_zeroed(catalog->symbols.count, sizeof *functions); /* at first: 1 if in use */
    VEC_EACH (location, catalog->locations)
        functions[location->symbol] = 1;
    for (size_t row = 1; row < catalog->symbols.count; row++)
        if (functions[row])
            functions[row] =
                number_function(builder, store_symbol_name(store, row), catalog->symbols.at[row].object);
    for (size_t row = 0; row < catalog->locations.count; row++) {
        const struct location *location = &catalog->locations.at[row];
        builder->table->locations[row].function =
            location->symbol ? functions[location->symbol] : number_function(builder, NULL, location->object);
    }
    free(functions);
}

/* What one of a record's texts has become in the table, plus one. */
struct text_numbers {
    uint32_t text, function;
    bool is_mangled;
};

struct record_reading {
    struct table_builder *builder;
    struct inlining_reader reader;
    VEC(struct text_numbers) numbers; /* by the record's own */
    VEC(uint32_t) calls;              /* the table's rows for the reader's */
};

static uint32_t number_text(struct record_reading *reading, uint32_t text)
{
    uint32_t *number = &reading->numbers.at[text].text;
    if (text && !*number)
        *number = 1 + string_pool_add(&reading->builder->table->texts, reading->reader.texts.at[text - 1]);
    return *number;
}

static void name_inlined(struct record_reading *reading, uint32_t text, uint32_t object)
{
    const char *raw = reading->reader.texts.at[text - 1];
    struct buffer name = {0};
    display_name_add(raw, reading->builder->session->store->metadata.demangle, &name);
    reading->numbers.at[text].function = 1 + number_function(reading->builder, buffer_string(&name), object);
    reading->numbers.at[text].is_mangled = strcmp(raw, buffer_string(&name)) != 0;
    buffer_free(&name);
}

/* Returns the row of the innermost call. One that has no name is left out. */
static uint32_t add_calls(struct record_reading *reading, uint32_t object)
{
    struct frame_table *table = reading->builder->table;
    reading->calls.count = reading->reader.shared;
    uint32_t innermost = reading->calls.count ? VEC_LAST(reading->calls) : 0;
    while (reading->calls.count < reading->reader.calls.count) {
        struct recorded_call call = reading->reader.calls.at[reading->calls.count];
        const struct text_numbers *name = &reading->numbers.at[call.name];
        if (call.name && !name->function)
            name_inlined(reading, call.name, object);
        if (call.name) {
            VEC_PUSH(table->calls,
                     (struct inlined_call){innermost, name->function - 1,
                                           name->is_mangled ? number_text(reading, call.name) : 0,
                                           number_text(reading, call.file), call.line});
            innermost = (uint32_t)table->calls.count - 1;
        }
        VEC_PUSH(reading->calls, innermost);
    }
    return innermost;
}

static void add_record(struct table_builder *builder, const struct buffer *record,
                       const struct code_location *place)
{
    struct record_reading reading = {builder,
                                     .reader.in = {.at = (const uint8_t *)record->at, .left = record->count}};
    for (; inlining_record_next(&reading.reader); place++) {
        struct location_frames *location = &builder->table->locations[place->row];
        while (reading.numbers.count <= reading.reader.texts.count)
            VEC_PUSH(reading.numbers, (struct text_numbers){0});
        uint32_t innermost = add_calls(&reading, place->object);
        /* Code without a symbol is one frame, whatever is in it. */
        location->inlined = builder->table->catalog->locations.at[place->row].symbol ? innermost : 0;
        location->file = number_text(&reading, reading.reader.file);
        location->line = reading.reader.line;
    }
    inlining_reader_free(&reading.reader);
    VEC_FREE(reading.numbers);
    VEC_FREE(reading.calls);
}

/* A package of split DWARF is no part of the search for symbols. */
static uint64_t stamp_of(const struct store *store, const struct object *object)
{
    struct symbol_search search = metadata_symbol_search(&store->metadata);
    char *package = alloc_format("%s.dwp", object->note ? object->note : "");
    uint64_t stamps[] = {object->stamp, search_stamp(object, &search),
                         reach_allows(&search, package) ? lookup_file_stamp(package) : 0};
    free(package);
    return hash_words(stamps, LENGTH(stamps)) | 1;
}

/* What is kept outlives the files that it came from, but not the evidence that they were the ones that ran.
 * No stamp covers a server, so one is asked again for what was lacking. */
static bool update_record(struct table_builder *builder, struct kept_inlining *kept,
                          const struct code_location *places, size_t count, struct progress *progress,
                          struct error *error)
{
    const struct store *store = builder->session->store;
    const struct object *object = &store->catalog.objects.at[places->object];
    struct kept_inlining now = {true,
                                object->identity ? hash_bytes(object->identity, strlen(object->identity)) : 0,
                                .stamp = stamp_of(store, object)};
    bool holds = kept->is_known && kept->identity == now.identity &&
                 inlining_record_describes(&kept->record, places, count);
    if (holds && kept->stamp == now.stamp && (kept->record.count || !debuginfod_servers()))
        return progress_step(progress, count, error);
    bool is_partial = false;
    bool ok = inlining_record_write(binary_cache_binary(builder->session->binary_cache, places->object),
                                    places, count, &now.record, &is_partial, progress, error);
    bool has_less = holds && now.record.count <= kept->record.count && (is_partial || !now.record.count);
    if (!ok || (has_less && (kept->record.count || kept->stamp == now.stamp))) {
        buffer_free(&now.record);
        return ok;
    }
    now.stamp = is_partial ? 0 : now.stamp;
    buffer_free(&kept->record);
    *kept = now;
    builder->has_news = true;
    return true;
}

static int by_place(const void *left, const void *right)
{
    const struct code_location *a = left, *b = right;
    return a->object != b->object ? COMPARE(a->object, b->object) : COMPARE(a->offset, b->offset);
}

static bool add_inlining(struct table_builder *builder, struct kept_inlining *kept, struct progress *progress,
                         struct error *error)
{
    const struct catalog *catalog = builder->table->catalog;
    if (!binary_cache_enter(builder->session->binary_cache, progress, error))
        return false;
    VEC(struct code_location) places = {0};
    for (uint32_t row = 1; row < catalog->locations.count; row++) {
        const struct location *location = &catalog->locations.at[row];
        if (location->object)
            VEC_PUSH(places, (struct code_location){location->offset, location->object, row});
    }
    VEC_SORT(places, by_place);
    progress_begin(progress, "Reading debug information", places.count);
    bool ok = true;
    for (size_t first = 0, end = 0; ok && first < places.count; first = end) {
        struct kept_inlining *own = &kept[places.at[first].object];
        while (end < places.count && places.at[end].object == places.at[first].object)
            end++;
        if ((ok = update_record(builder, own, &places.at[first], end - first, progress, error)))
            add_record(builder, &own->record, &places.at[first]);
    }
    binary_cache_leave(builder->session->binary_cache);
    VEC_FREE(places);
    return ok;
}

static const char *label_of_object(struct frame_table *table, const struct object *object)
{
    const char *file = catalog_object_name(object);
    char *label = alloc_format(file[0] != '[' ? "[%s]" : "%s", file);
    uint32_t number = string_pool_add(&table->texts, label);
    free(label);
    return string_pool_text(&table->texts, number);
}

struct ranked_function {
    struct path_function function;
    const char *path;
    uint32_t number;
};

static int by_label(const void *left, const void *right)
{
    const struct ranked_function *a = left, *b = right;
    int order = strcmp(a->function.label, b->function.label);
    return order ? order : strcmp(a->path, b->path);
}

/* The catalog's order depends on the timing of threads, and no result may. */
static void list_functions(struct table_builder *builder)
{
    struct frame_table *table = builder->table;
    size_t count = builder->functions.count;
    uint32_t *names = string_pool_sort(&table->names), *numbers = alloc_zeroed(count, sizeof *numbers);
    struct ranked_function *ranked = alloc_zeroed(count, sizeof *ranked);
    for (uint32_t i = 0; i < count; i++) {
        const uint64_t *key = hash_index_key(&builder->functions, i);
        const struct object *object = &table->catalog->objects.at[key[1]];
        const char *name = string_pool_text(&table->names, names[key[0]]);
        ranked[i] = (struct ranked_function){{name, key[2] ? name : label_of_object(table, object),
                                              (uint32_t)key[1], names[key[0]], key[2] != 0},
                                             object->path ? object->path : "",
                                             i};
    }
    qsort(ranked, count, sizeof *ranked, by_label);
    for (uint32_t i = 0; i < count; i++) {
        numbers[ranked[i].number] = i;
        VEC_PUSH(table->functions, ranked[i].function);
    }
    for (size_t row = 0; row < table->catalog->locations.count; row++)
        table->locations[row].function = numbers[table->locations[row].function];
    VEC_EACH (call, table->calls)
        call->function = numbers[call->function];
    free(ranked);
    free(numbers);
    free(names);
}

static void release_frames(void *state)
{
    struct session_frames *frames = state;
    for (size_t object = 0; object < frames->table.catalog->objects.count; object++)
        buffer_free(&frames->kept[object].record);
    free(frames->kept);
    frame_table_free(&frames->table);
    free(frames);
}

static void adopt_innermost(struct session *session, const struct frame_table *table)
{
    struct property property = {.heading = frames_heading(table, COLUMN_FUNCTION)};
    property_allocate(&property, table->catalog->locations.count);
    for (size_t row = 0; row < property.rows; row++) {
        property.cells[row] = table->functions.at[frame_table_innermost(table, row)].name_number;
        property.present[row] = true;
    }
    dictionary_adopt(session->dictionary, COLUMN_FUNCTION, property, (struct string_pool){0});
}

static bool prepare_frames(struct session *session, void **state, struct progress *progress,
                           struct error *error)
{
    const struct catalog *catalog = &session->store->catalog;
    struct session_frames *frames = alloc_zeroed(1, sizeof *frames);
    frames->kept = alloc_zeroed(catalog->objects.count, sizeof *frames->kept);
    frames->table.catalog = catalog;
    frames->table.locations = alloc_zeroed(catalog->locations.count, sizeof *frames->table.locations);
    VEC_PUSH(frames->table.calls, (struct inlined_call){0});
    struct table_builder builder = {session, &frames->table, .functions.width = 3};
    number_symbols(&builder);
    if (!session->store->pack) /* it has the same in another form */
        inlining_storage_load(session->store, frames->kept);
    bool ok = add_inlining(&builder, frames->kept, progress, error);
    if (ok) {
        list_functions(&builder);
        adopt_innermost(session, &frames->table);
        if (builder.has_news && !session->store->pack)
            inlining_storage_save(session->store, frames->kept);
        *state = frames;
    } else {
        release_frames(frames);
    }
    hash_index_free(&builder.functions);
    return ok;
}

const struct frame_table *frames_of(const struct session *session)
{
    return &((const struct session_frames *)column_state(session, COLUMN_FUNCTION))->table;
}

const struct frame_table *frames_prepare(struct session *session, struct progress *progress,
                                         struct error *error)
{
    return column_prepare(session, COLUMN_FUNCTION, progress, error) ? frames_of(session) : NULL;
}

struct heading frames_heading(const struct frame_table *table, enum column column)
{
    struct heading heading = column_at(column)->heading;
    heading.texts = (const char *const *)table->names.texts.at;
    heading.text_count = (uint32_t)table->names.texts.count;
    return heading;
}

/* Only a symbol tells which overload it is. */
static bool is_overload(const struct store *store, const struct term *term, size_t location)
{
    return overloads_match(store, term, store->catalog.locations.at[location].symbol);
}

/* clang-format off */
const struct column_definition function_column = {
    {.name = "function", "FUNCTION", CELL_TEXT, "the innermost function, inlined or not"},
    .field = FIELD_LOCATION, .in_catalog = true, .always = true, .names = NAMES_FUNCTIONS,
    .prepare = prepare_frames, .release = release_frames, .also_matches = is_overload};
/* clang-format on */
