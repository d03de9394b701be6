/* The columns that are made from a sample's whole call path. */
#include "store/frames/stack_texts.h"
#include "store/paths/frame_match.h"
#include "store/query/dictionary.h"
#include "store/scan/scan.h"

/* A sample that has no stack gets the path of its location, unless that could only repeat its symbol. One
 * that was meant to have an estimate gets it all the same, so that the paths add up to the whole. */
static bool has_paths_of_locations(const struct frame_table *table)
{
    VEC_EACH (fact, table->catalog->facts)
        if (strcmp(fact->item, "unmatched_stacks") == 0 && fact->count)
            return true;
    return table->calls.count > 1;
}

static bool prepare_stack(struct session *session, void **state, struct progress *progress,
                          struct error *error)
{
    (void)state;
    const struct frame_table *table = frames_prepare(session, progress, error);
    if (!table)
        return false;
    struct property property = {.heading = column_at(COLUMN_STACK)->heading};
    property.heading.stacks = stack_texts_create(table, has_paths_of_locations(table));
    property.heading.text_count = stack_texts_count(property.heading.stacks);
    dictionary_adopt(session->dictionary, COLUMN_STACK, property, (struct string_pool){0});
    return true;
}

static void fill_stack(struct scan *scan, struct vector_room *room)
{
    const struct frame_table *table = frames_of(scan->session);
    const uint32_t *texts = stack_texts_by_path(column_heading(scan->session, COLUMN_STACK).stacks);
    const uint64_t *stacks = scan_field(scan, FIELD_STACK).values;
    const uint64_t *locations = scan_field(scan, FIELD_LOCATION).values;
    for (size_t i = 0; i < scan->count; i++) {
        uint32_t text = texts[frame_table_path(table, stacks[i], locations[i])];
        vector_set(room, i, text - 1, text != 0);
    }
}

static uint8_t *match_stack(struct session *session, const struct term *term)
{
    struct heading heading = column_heading(session, COLUMN_STACK);
    const uint32_t *texts = stack_texts_by_path(heading.stacks);
    size_t count = frame_table_path_count(frames_of(session));
    uint8_t *by_text = alloc_zeroed(1 + (size_t)heading.text_count, 1), *paths = alloc_zeroed(count, 1);
    bool only_none = term->accepts_absent && term->values.count == 1; /* which the stacks view always asks */
    struct buffer scratch = {0};
    by_text[0] = term->accepts_absent;
    for (size_t i = 0; !only_none && i < heading.text_count; i++)
        by_text[1 + i] = term_matches_text(term, heading_text(&heading, i, &scratch));
    for (size_t path = 0; path < count; path++)
        paths[path] = by_text[texts[path]];
    buffer_free(&scratch);
    free(by_text);
    return paths;
}

static bool lacks_stacks(struct session *session)
{
    return !column_heading(session, COLUMN_STACK).text_count;
}

static bool prepare_under(struct session *session, void **state, struct progress *progress,
                          struct error *error)
{
    (void)state;
    const struct frame_table *table = frames_prepare(session, progress, error);
    if (table)
        dictionary_adopt(session->dictionary, COLUMN_UNDER,
                         (struct property){.heading = frames_heading(table, COLUMN_UNDER)},
                         (struct string_pool){0});
    return table != NULL;
}

static void fill_under(struct scan *scan, struct vector_room *room)
{
    for (size_t i = 0; i < scan->count; i++)
        vector_set(room, i, 0, false);
}

static uint8_t *match_under(struct session *session, const struct term *term)
{
    struct frame_match match = frame_match_create(frames_of(session));
    frame_match_name(&match, session->store, term, false);
    uint8_t *paths = frame_match_paths(&match);
    frame_match_free(&match);
    frame_match_add_calls(frames_of(session), term, paths);
    return paths;
}

/* clang-format off */
const struct column_definition stack_column = {
    {.name = "stack", "STACK", CELL_TEXT, "the call path, outermost first"},
    .field = FIELD_LOCATION, .reads = 1U << FIELD_STACK, .names = NAMES_CALL_PATHS, .prepare = prepare_stack,
    .fill = fill_stack, .match_paths = match_stack, .is_lacking = lacks_stacks};
const struct column_definition under_column = {
    {.name = "under", "UNDER", CELL_TEXT, "only for filters: any function on the call path"},
    .field = FIELD_LOCATION, .reads = 1U << FIELD_STACK, .always = true, .only_filters = true,
    .names = NAMES_FUNCTIONS, .prepare = prepare_under, .fill = fill_under, .match_paths = match_under};
/* clang-format on */
