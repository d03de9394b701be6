/* Where a sample's heap block was allocated: the innermost call, inlined or not, that is outside the standard
 * library. */
#include "decode/allocations/standard_names.h"
#include "decode/debuginfo/display_name.h"
#include "store/dimensions/binary_cache.h"
#include "store/query/dictionary.h"
#include "store/query/session.h"

struct site_totals {
    uint64_t bytes, blocks;
};

/* Rows of the catalog that come to the same function and line are one site. */
struct sites {
    struct string_pool texts;
    struct hash_index keys; /* (function + 1, file + 1, line) */
    VEC(struct site_totals) totals;
    uint32_t *by_row;
};

struct site_namer {
    const struct store *store;
    struct binary_cache *binaries;
    struct sites *sites;
};

/* A function has no linkage name if one of its template's arguments is local to a file. */
static bool is_standard(const struct source_call *call)
{
    const char *file = call->line.file ? call->line.file : "";
    return (call->linkage_name && standard_name_matches(call->linkage_name)) ||
           strstr(file, "/include/c++/") || strncmp(file, "/rustc/", strlen("/rustc/")) == 0;
}

static uint32_t number_site(struct sites *sites, const char *function, struct source_line line)
{
    uint64_t key[] = {function ? string_pool_add(&sites->texts, function) + 1 : 0,
                      line.file ? string_pool_add(&sites->texts, line.file) + 1 : 0, line.line};
    uint32_t number = hash_index_add(&sites->keys, key);
    if (number == sites->totals.count)
        VEC_PUSH(sites->totals, (struct site_totals){0});
    return number;
}

static uint32_t number_inlined(const struct site_namer *namer, const struct source_call *call)
{
    struct buffer name = {0};
    display_name_add(call->linkage_name ? call->linkage_name : call->name, namer->store->metadata.demangle,
                     &name);
    uint32_t number = number_site(namer->sites, buffer_string(&name), call->line);
    buffer_free(&name);
    return number;
}

/* Code without a symbol goes by its file, as in a stack. */
static uint32_t number_function(const struct site_namer *namer, const struct location *location,
                                struct source_line line)
{
    const char *name = store_symbol_name(namer->store, location->symbol),
               *file = catalog_object_name(&namer->store->catalog.objects.at[location->object]);
    char *label = name ? NULL : alloc_format(file[0] != '[' ? "[%s]" : "%s", file);
    uint32_t number = number_site(namer->sites, name ? name : label, line);
    free(label);
    return number;
}

/* Callers are earlier rows, and so have their sites. Where there is none, the function itself has to do. */
static uint32_t name_row(const struct site_namer *namer, const struct alloc_site *row)
{
    const struct catalog *catalog = &namer->store->catalog;
    const struct location *location = &catalog->locations.at[row->location];
    struct binary *binary = binary_cache_binary(namer->binaries, location->object);
    struct source_calls calls = {0};
    source_lines_list_calls(binary_lines(binary), binary_address(binary, location->offset), &calls);
    struct source_call *call = calls.all.at, *outermost = &VEC_LAST(calls.all);
    outermost->linkage_name = symbol_names_choose(symbol_names(catalog, location->symbol), false);
    while (call < outermost && (is_standard(call) || !call->name))
        call++;
    uint32_t number = call < outermost                   ? number_inlined(namer, call)
                      : row->caller && is_standard(call) ? namer->sites->by_row[row->caller]
                                                         : number_function(namer, location, call->line);
    VEC_FREE(calls.all);
    return number;
}

static void release_sites(void *state)
{
    struct sites *sites = state;
    string_pool_free(&sites->texts);
    hash_index_free(&sites->keys);
    VEC_FREE(sites->totals);
    free(sites->by_row);
    free(sites);
}

/* False if the site has no value. A text's cell is its number in sites->texts. */
static bool cell_of(const struct sites *sites, uint32_t site, enum column column, uint64_t *cell)
{
    const uint64_t *key = hash_index_key(&sites->keys, site);
    *cell = column == COLUMN_ALLOC_SITE    ? key[0] - 1
            : column == COLUMN_ALLOC_FILE  ? key[1] - 1
            : column == COLUMN_ALLOC_LINE  ? key[2]
            : column == COLUMN_ALLOC_BYTES ? sites->totals.at[site].bytes
                                           : sites->totals.at[site].blocks;
    return key[1] || (column != COLUMN_ALLOC_FILE && column != COLUMN_ALLOC_LINE);
}

static void adopt(struct session *session, const struct sites *sites, enum column column)
{
    bool is_text = column_at(column)->heading.type == CELL_TEXT;
    struct string_pool texts = {0};
    struct property property = {0};
    property_allocate(&property, session->store->catalog.alloc_sites.count);
    for (size_t row = 1; row < property.rows; row++) {
        uint64_t cell;
        property.present[row] = cell_of(sites, sites->by_row[row], column, &cell);
        if (property.present[row])
            property.cells[row] =
                is_text ? string_pool_add(&texts, string_pool_text(&sites->texts, cell)) : cell;
    }
    if (is_text)
        property_sort_texts(&property, &texts);
    dictionary_adopt(session->dictionary, column, property, texts);
}

static bool prepare_site(struct session *session, void **state, struct progress *progress,
                         struct error *error)
{
    if (!binary_cache_enter(session->binary_cache, progress, error))
        return false;
    const struct catalog *catalog = &session->store->catalog;
    struct sites *sites = alloc_zeroed(1, sizeof *sites);
    sites->keys.width = 3;
    sites->by_row = alloc_zeroed(catalog->alloc_sites.count, sizeof *sites->by_row);
    struct site_namer namer = {session->store, session->binary_cache, sites};
    progress_begin(progress, "Reading debug information", catalog->alloc_sites.count);
    bool ok = true;
    for (size_t i = 1; i < catalog->alloc_sites.count && (ok = progress_step(progress, 1, error)); i++) {
        const struct alloc_site *row = &catalog->alloc_sites.at[i];
        uint32_t site = sites->by_row[i] = name_row(&namer, row);
        sites->totals.at[site].bytes += row->bytes;
        sites->totals.at[site].blocks += row->blocks;
    }
    binary_cache_leave(session->binary_cache);
    if (!ok) {
        release_sites(sites);
        return false;
    }
    adopt(session, sites, COLUMN_ALLOC_SITE);
    *state = sites;
    return true;
}

static bool prepare_other(struct session *session, enum column column, struct progress *progress,
                          struct error *error)
{
    if (!column_prepare(session, COLUMN_ALLOC_SITE, progress, error))
        return false;
    adopt(session, column_state(session, COLUMN_ALLOC_SITE), column);
    return true;
}

#define PREPARE(function, column)                                                                            \
    static bool function(struct session *session, void **state, struct progress *progress,                   \
                         struct error *error)                                                                \
    {                                                                                                        \
        (void)state;                                                                                         \
        return prepare_other(session, column, progress, error);                                              \
    }

PREPARE(prepare_file, COLUMN_ALLOC_FILE)
PREPARE(prepare_line, COLUMN_ALLOC_LINE)
PREPARE(prepare_bytes, COLUMN_ALLOC_BYTES)
PREPARE(prepare_blocks, COLUMN_ALLOC_BLOCKS)

/* clang-format off */
const struct column_definition alloc_site_column = {
    {.name = "alloc_site", "ALLOCATED IN", CELL_TEXT, "the function that allocated the data"},
    .field = FIELD_ALLOC_SITE, .in_catalog = true, .names = NAMES_FUNCTIONS, .prepare = prepare_site,
    .release = release_sites};
const struct column_definition alloc_file_column = {
    {.name = "alloc_file", "FILE", CELL_TEXT, "source file of that allocation"},
    .field = FIELD_ALLOC_SITE, .in_catalog = true, .short_name = "file", .names = NAMES_SOURCE_FILES,
    .prepare = prepare_file};
const struct column_definition alloc_line_column = {
    {.name = "alloc_line", "LINE", CELL_NUMBER, "source line of that allocation"},
    .field = FIELD_ALLOC_SITE, .in_catalog = true, .short_name = "line", .prepare = prepare_line};
const struct column_definition alloc_bytes_column = {
    {.name = "alloc_bytes", "BYTES", CELL_COUNT, "all that the line allocated in the recording"},
    .field = FIELD_ALLOC_SITE, .in_catalog = true, .short_name = "bytes", .prepare = prepare_bytes};
const struct column_definition alloc_blocks_column = {
    {.name = "alloc_blocks", "BLOCKS", CELL_COUNT, "how often the line allocated in the recording"},
    .field = FIELD_ALLOC_SITE, .in_catalog = true, .short_name = "blocks", .prepare = prepare_blocks};
const struct column_definition alloc_offset_column = {
    {.name = "alloc_offset", "OFFSET", CELL_NUMBER, "the data's place in its heap block"},
    .field = FIELD_BLOCK_OFFSET};
const struct column_definition alloc_size_column = {
    {.name = "alloc_size", "SIZE", CELL_NUMBER, "the size of its heap block"},
    .field = FIELD_BLOCK_SIZE};
/* clang-format on */
