#include "store/paths/frame_match.h"

#include "store/query/overloads.h"

static bool *all_true(size_t count)
{
    return memset(alloc_resize(NULL, count, sizeof(bool)), true, count * sizeof(bool));
}

struct frame_match frame_match_create(const struct frame_table *table)
{
    return (struct frame_match){table, all_true(table->functions.count),
                                all_true(table->catalog->symbols.count)};
}

void frame_match_name(struct frame_match *match, const struct store *store, const struct term *term,
                      bool negated)
{
    for (size_t i = 0; i < match->table->functions.count; i++)
        match->functions[i] &= term_matches_text(term, match->table->functions.at[i].name) != negated;
    for (size_t i = 1; i < store->catalog.symbols.count; i++) {
        const char *name = store_symbol_name(store, i);
        match->symbols[i] &= (term_matches_text(term, name ? name : UNKNOWN_NAME) ||
                              overloads_match(store, term, i)) != negated;
    }
}

static bool is_at(const struct term *term, const struct object *object, const struct symbol *symbol)
{
    const char *text = term->column == COLUMN_PATH ? object->path : catalog_object_name(object);
    bool matches = term->column != COLUMN_SYMBOL_START ? term_matches_text(term, text ? text : UNKNOWN_NAME)
                   : symbol                            ? term_matches_number(term, symbol->address)
                                                       : term->accepts_absent;
    return matches != term_is_negated(term);
}

void frame_match_place(struct frame_match *match, const struct term *term)
{
    const struct catalog *catalog = match->table->catalog;
    for (size_t i = 0; i < match->table->functions.count; i++)
        match->functions[i] &= is_at(term, &catalog->objects.at[match->table->functions.at[i].object], NULL);
    for (size_t i = 1; i < catalog->symbols.count; i++)
        match->symbols[i] &=
            is_at(term, &catalog->objects.at[catalog->symbols.at[i].object], &catalog->symbols.at[i]);
}

void frame_match_free(struct frame_match *match)
{
    free(match->functions);
    free(match->symbols);
}

uint8_t *frame_match_paths(const struct frame_match *match)
{
    const struct catalog *catalog = match->table->catalog;
    uint8_t *paths = alloc_zeroed(frame_table_path_count(match->table), 1);
    uint8_t *locations = paths + catalog->frames.paths;
    struct path_frames frames = {0};
    for (uint32_t row = 0; row < catalog->locations.count; row++) {
        frames.all.count = 0;
        frame_table_add_location(match->table, row, &frames);
        VEC_EACH (frame, frames.all)
            locations[row] |= frame_match_has(match, *frame);
    }
    const struct frame_list *rows = &catalog->frames;
    for (size_t row = 1; row < rows->count; row++)
        paths[frame_list_path(rows, row)] = paths[frame_list_path(rows, frame_list_caller(rows, row))] |
                                            locations[frame_list_location(rows, row)];
    VEC_FREE(frames.all);
    return paths;
}

static int by_text(const void *text, const void *name)
{
    return strcmp(text, *(char *const *)name);
}

/* The count of names if it is none. */
static uint64_t find_name(const struct frame_table *table, const char *text)
{
    char **found = bsearch(text, table->names.texts.at, table->names.texts.count, sizeof(char *), by_text);
    return found ? (uint64_t)(found - table->names.texts.at) : table->names.texts.count;
}

/* A name may have a ';' of its own, so each is tried. */
static void list_calls(const struct frame_table *table, const char *value, struct hash_index *calls)
{
    for (const char *at = value; (at = strchr(at, ';')); at++) {
        char *caller = alloc_substring(value, (size_t)(at - value));
        hash_index_add(calls, (uint64_t[]){find_name(table, caller), find_name(table, at + 1)});
        free(caller);
    }
}

static bool has_call(const struct frame_table *table, const struct hash_index *calls, uint32_t caller,
                     uint32_t callee)
{
    uint64_t key[] = {table->functions.at[caller].name_number, table->functions.at[callee].name_number};
    return hash_index_find(calls, key) != HASH_INDEX_NONE;
}

static void mark_calls(const struct frame_table *table, const struct hash_index *calls, uint8_t *paths)
{
    const struct catalog *catalog = table->catalog;
    uint8_t *found = alloc_zeroed(frame_table_path_count(table), 1),
            *locations = found + catalog->frames.paths;
    struct path_frames frames = {0};
    for (uint32_t row = 0; row < catalog->locations.count; row++) {
        frames.all.count = 0;
        frame_table_add_location(table, row, &frames);
        for (size_t i = 1; i < frames.all.count; i++)
            locations[row] |=
                has_call(table, calls, frames.all.at[i].function, frames.all.at[i - 1].function);
    }
    for (size_t row = 1; row < catalog->frames.count; row++) {
        struct frame frame = frame_list_at(&catalog->frames, row);
        found[frame_list_path(&catalog->frames, row)] =
            found[frame_list_path(&catalog->frames, frame.caller)] || locations[frame.location] ||
            (frame.caller && !frame_table_repeats_caller(catalog, row) &&
             has_call(table, calls,
                      frame_table_innermost(table, frame_table_frame_location(table, frame.caller)),
                      table->locations[frame.location].function));
    }
    for (size_t path = 0; path < frame_table_path_count(table); path++)
        paths[path] |= found[path];
    VEC_FREE(frames.all);
    free(found);
}

void frame_match_add_calls(const struct frame_table *table, const struct term *term, uint8_t *paths)
{
    struct hash_index calls = {.width = 2};
    VEC_EACH (value, term->values)
        list_calls(table, *value, &calls);
    if (calls.count)
        mark_calls(table, &calls, paths);
    hash_index_free(&calls);
}
