/* The columns that say which code a sample is in, as far as the catalog knows it. */
#include "store/query/dictionary.h"
#include "store/query/overloads.h"

static int64_t symbol_start_of(const struct catalog *catalog, size_t function)
{
    return function && function < catalog->symbols.count ? (int64_t)catalog->symbols.at[function].address
                                                         : ABSENT;
}

static const struct object *object_of(const struct catalog *catalog, size_t function)
{
    size_t symbols = catalog->symbols.count;
    return &catalog->objects
                .at[function < symbols ? catalog->symbols.at[function].object : function - symbols];
}

static const char *dso_of(const struct store *store, size_t function)
{
    return catalog_object_name(object_of(&store->catalog, function));
}

static const char *path_of(const struct store *store, size_t function)
{
    return object_of(&store->catalog, function)->path;
}

/* A perf map's name has a pid, which would match nothing in another capture. */
static const char *unknown_dso_of(const struct store *store, size_t function)
{
    if (function < store->catalog.symbols.count)
        return NULL;
    const struct object *object = object_of(&store->catalog, function);
    return object->kind == OBJECT_JIT ? "[jit]" : object->path ? catalog_object_name(object) : NULL;
}

static int64_t file_offset_of(const struct catalog *catalog, size_t row)
{
    return row ? (int64_t)catalog->locations.at[row].offset : ABSENT;
}

/* clang-format off */
const struct column_definition symbol_column = {
    {.name = "symbol", "SYMBOL", CELL_TEXT, "function"},
    .field = FIELD_LOCATION, .in_catalog = true, .always = true, .by_function = true,
    .names = NAMES_FUNCTIONS, .also_matches = overloads_match};
const struct column_definition symbol_start_column = {
    {.name = "symbol_start", "START", CELL_ADDRESS, "the function's address in its file"},
    .field = FIELD_LOCATION, .in_catalog = true, .by_function = true, .number = symbol_start_of};
const struct column_definition dso_column = {
    {.name = "dso", "OBJECT", CELL_TEXT, "file name of the program or library"},
    .field = FIELD_LOCATION, .in_catalog = true, .always = true, .by_function = true,
    .by_object = true, .names = NAMES_BINARIES, .text = dso_of};
const struct column_definition path_column = {
    {.name = "path", "PATH", CELL_TEXT, "full path of the program or library"},
    .field = FIELD_LOCATION, .in_catalog = true, .always = true, .by_function = true, .names = NAMES_PATHS,
    .by_object = true, .text = path_of};
const struct column_definition unknown_dso_column = {
    {.name = "unknown_dso", "OBJECT", CELL_TEXT, "dso, but only of code that has no symbol"},
    .field = FIELD_LOCATION, .in_catalog = true, .short_name = "dso",
    .by_function = true, .text = unknown_dso_of};
const struct column_definition file_offset_column = {
    {.name = "file_offset", "OFFSET", CELL_ADDRESS, "the instruction's place in its file"},
    .field = FIELD_LOCATION, .in_catalog = true, .number = file_offset_of};
/* clang-format on */
