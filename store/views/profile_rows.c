#include "store/views/profile_rows.h"

#include "decode/base/text.h"
#include "store/paths/frames.h"
#include "store/paths/inclusive.h"
#include "store/paths/path_scan.h"
#include "store/query/dictionary.h"
#include "store/table/notes.h"
#include "store/table/path_notes.h"
#include "store/views/definition.h"
#include "store/views/unresolved.h"

#define INCLUSIVE_HEADING                                                                                    \
    {                                                                                                        \
        .name = "inclusive_percent", "INCLUSIVE", CELL_PERCENT, "its share with all that it calls"           \
    }
#define EVENT_HEADING(n)                                                                                     \
    {                                                                                                        \
        .name = "percent_" #n, "SHARE " #n, CELL_PERCENT, "its share of event " #n ", side by side"          \
    }

const struct heading profile_rows_inclusive_heading[] = {INCLUSIVE_HEADING, {0}};
const struct heading profile_rows_headings[] = {
    INCLUSIVE_HEADING,
    EVENT_HEADING(2),
    EVENT_HEADING(3),
    EVENT_HEADING(4),
    EVENT_HEADING(5),
    EVENT_HEADING(6),
    EVENT_HEADING(7),
    EVENT_HEADING(8),
    {.name = "top_percent", "TOP SHARE", CELL_PERCENT, "its greatest share of any event, side by side"},
    {0}};

/* The groups that have a share, which they may have without a sample of their own. */
struct profile {
    struct execution *execution;
    struct grouping grouping; /* of one event */
    struct hash_index keys;   /* as groups_run gives them, but with no event */
    uint64_t event_key;       /* the bit of the event's key, or 0 */
    VEC(struct {
        uint64_t weights[SHARES];
        bool has_row;
    }) groups;
    uint64_t totals[SHARES]; /* 0 for a share that is not known */
    size_t share;            /* that is being read */
    struct aggregate all;
    bool is_inclusive, lists_callers;
    struct path_coverage coverage;
    struct unresolved_sum unresolved;
};

static size_t column_of_share(const struct table *table, size_t share)
{
    return table_find(table, profile_rows_headings[share].name);
}

static bool is_asked_for(const struct table *table, size_t share)
{
    size_t column = column_of_share(table, share);
    return column < table->count &&
           (column == table->sort || (column < table->chosen && !table->own_columns));
}

/* Returns its place, which with `shown` is after the other columns that were chosen. */
static size_t add_share(struct table *table, size_t share, bool shown)
{
    size_t from = column_of_share(table, share), to = table->chosen;
    if (from == TABLE_COLUMNS) {
        from = table->count++;
        table->row_words = table->key_words + 1 + table->count + (table->count > NARROW_COLUMNS);
        table->columns[from] =
            (struct table_column){profile_rows_headings[share], FROM_VIEW, .id = (unsigned)share};
    }
    if (!shown)
        return from;
    struct table_column column = table->columns[from];
    memmove(&table->columns[to + 1], &table->columns[to], (from - to) * sizeof *table->columns);
    table->columns[to] = column;
    table->sort = table->sort == from ? to : table->sort + (table->sort >= to && table->sort < from);
    return table->chosen++;
}

/* The view's own columns gain the shares that the capture can fill. */
void profile_rows_attach(struct table *table)
{
    size_t events = column_heading(table->session, COLUMN_EVENT).text_count;
    for (size_t share = 1; share <= SHARES; share++)
        table->side_by_side |= is_asked_for(table, share);
    table->side_by_side &= groups_mix_events(table->session, &table->filter) && events <= SHARES &&
                           table_find_sample_column(table, COLUMN_EVENT) == TABLE_COLUMNS;
    if (!table->own_columns)
        return;
    if (store_has(table->session->store, FIELD_STACK))
        add_share(table, 0, true);
    for (size_t share = 1; table->side_by_side && share < events; share++)
        add_share(table, share, true);
    /* In the order of one event, the top rows of the others would be out of sight. */
    if (table->side_by_side && table->own_order)
        table->sort = add_share(table, SHARES, false);
}

static void drop_event(const struct profile *profile, const uint64_t *key, uint64_t *plain)
{
    plain[0] = key[0] & ~profile->event_key;
    for (size_t k = 0; k < profile->grouping.key_count; k++)
        plain[1 + k] = plain[0] >> k & 1 ? key[1 + k] : 0;
}

static uint32_t number_group(struct profile *profile, const uint64_t *key)
{
    uint32_t group = hash_index_add(&profile->keys, key);
    if (group == profile->groups.count)
        VEC_PUSH(profile->groups, (__typeof__(*profile->groups.at)){0});
    return group;
}

/* Whether a frame has a value for every key. *inlined says that it need not be a symbol's. */
static bool has_keys_of_frames(const struct grouping *grouping, bool *inlined)
{
    bool by_symbol = false;
    *inlined = false;
    for (const enum column *key = grouping->keys; key < grouping->keys + grouping->key_count; key++) {
        if (*key == COLUMN_FUNCTION)
            *inlined = true;
        else if (column_at(*key)->by_function)
            by_symbol |= *key == COLUMN_SYMBOL || *key == COLUMN_SYMBOL_START;
        else if (*key != COLUMN_EVENT)
            return false;
    }
    return !(*inlined && by_symbol);
}

/* `function` is that of one of the location's frames, if inlined ones count. */
static uint32_t number_frame(struct profile *profile, const struct property **properties, size_t location,
                             const struct path_function *function)
{
    uint64_t key[1 + GROUP_KEYS_LIMIT] = {0};
    for (size_t k = 0; k < profile->grouping.key_count; k++) {
        if (profile->grouping.keys[k] == COLUMN_EVENT)
            continue;
        size_t row = property_row(properties[k], location);
        key[0] |= (uint64_t)properties[k]->present[row] << k;
        key[1 + k] = function && profile->grouping.keys[k] == COLUMN_FUNCTION ? function->name_number
                                                                              : properties[k]->cells[row];
    }
    return number_group(profile, key);
}

static uint32_t *number_frames(struct profile *profile, const struct frame_table *table)
{
    struct session *session = profile->execution->table->session;
    const struct property *properties[GROUP_KEYS_LIMIT];
    for (size_t k = 0; k < profile->grouping.key_count; k++)
        properties[k] = dictionary_property(session->dictionary, profile->grouping.keys[k]);
    size_t locations = session->store->catalog.locations.count;
    uint32_t *groups = alloc_zeroed(table ? table->functions.count : locations, sizeof *groups);
    struct path_frames frames = {0};
    for (uint32_t location = 0; location < locations; location++) {
        frames.all.count = 0;
        if (table)
            frame_table_add_location(table, location, &frames);
        else
            groups[location] = number_frame(profile, properties, location, NULL);
        for (size_t i = 0; table && i < frames.all.count; i++) {
            uint32_t function = frames.all.at[i].function;
            if (!groups[function])
                groups[function] =
                    number_frame(profile, properties, location, &table->functions.at[function]);
        }
    }
    VEC_FREE(frames.all);
    return groups;
}

/* Where no sample has a stack, only what was inlined can be included. */
static bool read_inclusive(struct profile *profile, struct error *error)
{
    struct execution *execution = profile->execution;
    struct session *session = execution->table->session;
    struct frame_groups groups = {0};
    bool inlined;
    has_keys_of_frames(&profile->grouping, &inlined);
    if (inlined && !(groups.table = frames_prepare(session, execution->progress, error)))
        return false;
    uint32_t *group_of = number_frames(profile, groups.table);
    groups.group_of = group_of;
    groups.count = profile->groups.count;
    struct inclusive inclusive;
    bool ok =
        inclusive_read(session, profile->grouping.filter, &groups, &inclusive, execution->progress, error);
    if (inlined || inclusive.coverage.without_stack < inclusive.coverage.samples) {
        profile->totals[0] = inclusive.total;
        path_coverage_merge(&profile->coverage, &inclusive.coverage);
        for (size_t group = 0; group < groups.count; group++)
            profile->groups.at[group].weights[0] = inclusive.weights[group];
    }
    free(inclusive.weights);
    free(group_of);
    return ok;
}

static bool take_share(void *context, const uint64_t *key, const struct measured *group, struct error *error)
{
    (void)error;
    struct profile *profile = context;
    uint32_t number = number_group(profile, key);
    profile->groups.at[number].weights[profile->share] = group->aggregate->weight.total;
    profile->totals[profile->share] = group->all->weight.total;
    profile->execution->totals->samples += group->aggregate->weight.count;
    return true;
}

static bool add_row(struct profile *profile, const uint64_t *key, uint32_t number,
                    const struct measured *group, struct error *error)
{
    uint64_t cells[1 + SHARES + 1] = {0}, *top = &cells[1 + SHARES];
    if (profile->execution->table->side_by_side && measure_cell(MEASURE_PERCENT, group, top))
        cells[0] |= BIT(SHARES);
    for (size_t share = 0; share < SHARES; share++) {
        double weight = number == HASH_INDEX_NONE ? 0 : (double)profile->groups.at[number].weights[share];
        if (profile->totals[share]) {
            cells[0] |= BIT(share);
            cells[1 + share] = cell_from_real(100 * weight / (double)profile->totals[share]);
            *top = share ? MAX(*top, cells[1 + share]) : *top;
        }
    }
    if (number != HASH_INDEX_NONE)
        profile->groups.at[number].has_row = true;
    return group_rows_add_with(profile->execution, key, group, cells, error);
}

static bool take_group(void *context, const uint64_t *key, const struct measured *group, struct error *error)
{
    struct profile *profile = context;
    uint64_t plain[1 + GROUP_KEYS_LIMIT];
    drop_event(profile, key, plain);
    profile->all = *group->all;
    unresolved_add(&profile->unresolved, key, group->aggregate->weight.count);
    return add_row(profile, key, hash_index_find(&profile->keys, plain), group, error);
}

static bool add_rows_without_samples(struct profile *profile, uint64_t event, struct error *error)
{
    for (uint32_t group = 0; group < profile->groups.count; group++) {
        bool has_share = false;
        for (size_t share = !profile->lists_callers; share < SHARES; share++)
            has_share |= profile->groups.at[group].weights[share] != 0;
        if (!has_share || profile->groups.at[group].has_row)
            continue;
        uint64_t key[1 + GROUP_KEYS_LIMIT];
        memcpy(key, hash_index_key(&profile->keys, group), profile->keys.width * sizeof *key);
        key[0] |= profile->event_key;
        if (profile->event_key)
            key[1 + __builtin_ctzll(profile->event_key)] = event;
        struct measured none = {.aggregate = &(struct aggregate){.traced = true}, &profile->all};
        if (!add_row(profile, key, group, &none, error))
            return false;
    }
    return true;
}

/* `event` may be NULL if the table's filter leaves only one. */
static struct filter filter_of_event(const struct table *table, const char *event)
{
    struct filter filter = {0};
    filter_append(&filter, &table->filter);
    if (event)
        filter_add_name(&filter, COLUMN_EVENT, event, false);
    return filter;
}

static bool add_event(struct profile *profile, const char *event, struct error *error)
{
    struct execution *execution = profile->execution;
    struct heading events = column_heading(execution->table->session, COLUMN_EVENT);
    struct filter filter = filter_of_event(execution->table, event);
    uint64_t cell = 0;
    while (event && events.texts[cell] != event)
        cell++;
    profile->grouping.filter = &filter;
    bool ok = (!profile->is_inclusive || read_inclusive(profile, error)) &&
              groups_run(execution->table->session, &profile->grouping, take_group, profile,
                         execution->progress, error) &&
              add_rows_without_samples(profile, cell, error);
    hash_index_reset(&profile->keys);
    profile->groups.count = profile->totals[0] = 0;
    profile->grouping.filter = NULL;
    filter_free(&filter);
    return ok;
}

static void title_column(struct table *table, size_t column, const char *event)
{
    if (column == TABLE_COLUMNS)
        return;
    struct buffer title = {0};
    text_escape(&title, event);
    string_pool_add(&table->texts[column], event); /* for profile_rows_top_event */
    uint32_t number = string_pool_add(&table->texts[column], buffer_string(&title));
    table->columns[column].heading.title = string_pool_text(&table->texts[column], number);
    table->columns[column].is_of_event = true;
    table->columns[column].lacking = false;
    buffer_free(&title);
}

const char *profile_rows_top_event(const struct table *table, const uint64_t *row)
{
    size_t top = TABLE_COLUMNS;
    for (size_t column = 0; column < table->count; column++)
        if (table->columns[column].is_of_event &&
            (top == TABLE_COLUMNS || table_cell(table, row, column) > table_cell(table, row, top)))
            top = column;
    return top < TABLE_COLUMNS ? string_pool_text(&table->texts[top], 0) : NULL;
}

static bool add_side_by_side(struct profile *profile, const struct path_events *events, struct error *error)
{
    struct table *table = profile->execution->table;
    struct buffer others = {0};
    bool ok = true;
    for (profile->share = 1; ok && profile->share < events->names.count; profile->share++) {
        const char *event = events->names.at[profile->share];
        struct filter filter = filter_of_event(table, event);
        struct grouping grouping = profile->grouping;
        grouping.filter = &filter;
        grouping.needs = 0;
        ok = groups_run(table->session, &grouping, take_share, profile, profile->execution->progress, error);
        title_column(table, column_of_share(table, profile->share), event);
        buffer_join(&others, ", ", event);
        filter_free(&filter);
    }
    if (events->names.count > 1) {
        title_column(table, table_find(table, "percent"), events->names.at[0]);
        notes_say(table, "Of %s there is only the share; the other columns are of %s.",
                  buffer_string(&others), events->names.at[0]);
    }
    if (column_of_share(table, SHARES) < table->count)
        table->columns[column_of_share(table, SHARES)].lacking = false;
    buffer_free(&others);
    return ok && (!events->names.count || add_event(profile, events->names.at[0], error));
}

static bool add_events(struct profile *profile, struct error *error)
{
    struct table *table = profile->execution->table;
    if (!table->side_by_side && !profile->event_key)
        return add_event(profile, NULL, error);
    struct path_events events = {0};
    bool ok = path_scan_events(table->session, &table->filter, &events, profile->execution->progress, error);
    if (table->side_by_side)
        ok = ok && add_side_by_side(profile, &events, error);
    for (size_t i = 0; ok && !table->side_by_side && i < events.names.count; i++)
        ok = add_event(profile, events.names.at[i], error);
    VEC_FREE(events.names);
    return ok;
}

static void note_paths(struct profile *profile)
{
    struct table *table = profile->execution->table;
    size_t column = column_of_share(table, 0);
    if (!profile->coverage.samples)
        return;
    table->columns[column].lacking = false;
    if (profile->lists_callers || profile->coverage.estimated)
        notes_on_paths(table, &profile->coverage);
}

/* Code that only calls other code gets a row if the query names the inclusive share, or sorts by it. */
bool profile_rows_produce(struct execution *execution, struct error *error)
{
    struct table *table = execution->table;
    struct profile profile = {execution, table->grouping, .keys.width = 1 + table->grouping.key_count,
                              .lists_callers = is_asked_for(table, 0), .unresolved = unresolved_begin(table)};
    bool inlined, of_frames = has_keys_of_frames(&table->grouping, &inlined);
    if (profile.lists_callers && !of_frames)
        return FAIL(error,
                    "inclusive_percent needs rows of code: group by symbol or function, or by dso or path");
    profile.is_inclusive = (profile.lists_callers || column_of_share(table, 0) < table->chosen) &&
                           (inlined || store_has(table->session->store, FIELD_STACK));
    for (size_t column = 0; column < table->count; column++)
        table->columns[column].lacking |= table->columns[column].source == FROM_VIEW;
    if (!profile.is_inclusive && !table->side_by_side)
        return group_rows_produce(execution, error);
    for (size_t k = 0; k < table->grouping.key_count; k++)
        profile.event_key |= (uint64_t)(table->grouping.keys[k] == COLUMN_EVENT) << k;
    bool ok =
        add_events(&profile, error) &&
        unresolved_note(table, &profile.unresolved, execution->totals->samples, execution->progress, error);
    note_paths(&profile);
    hash_index_free(&profile.keys);
    VEC_FREE(profile.groups);
    return ok;
}
