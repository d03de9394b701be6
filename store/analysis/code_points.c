#include "store/analysis/code_points.h"

#include "store/aggregate/spill.h"
#include "store/query/dictionary.h"

enum {
    KEY_SYMBOL = 1,
    KEY_DSO,
    KEY_PATH,
    KEY_START,
    KEY_OFFSET,
    KEY_SPAN,
};

_Static_assert(sizeof(struct sorted_point) / 8 <= SPILL_ROW_WORDS, "a point is too long to spill");

/* A group has its file only by name, and one name may be of several objects. */
struct objects {
    VEC(uint32_t) of_path;    /* plus one, or SEVERAL; the first is for no path */
    struct hash_index places; /* (symbol, path, offset), in those that have several */
    VEC(uint32_t) of_place;
};

#define SEVERAL UINT32_MAX

struct collecting {
    unsigned needs;
    bool has_spans;
    struct objects objects;
    struct code_points *points;
};

static struct objects find_objects(struct session *session)
{
    const struct property *paths = dictionary_property(session->dictionary, COLUMN_PATH);
    const uint64_t *symbols = dictionary_property(session->dictionary, COLUMN_SYMBOL)->cells;
    const struct catalog *catalog = &session->store->catalog;
    struct objects objects = {.places.width = 3};
    while (objects.of_path.count <= paths->heading.text_count)
        VEC_PUSH(objects.of_path, 0);
    for (size_t row = 1; row < catalog->locations.count; row++) {
        size_t function = property_row(paths, row);
        uint32_t *known = &objects.of_path.at[paths->cells[function] + paths->present[function]];
        uint32_t object = catalog->locations.at[row].object;
        *known = *known && *known != object + 1 ? SEVERAL : object + 1;
    }
    for (size_t row = 1; row < catalog->locations.count; row++) {
        const struct location *location = &catalog->locations.at[row];
        size_t function = property_row(paths, row);
        if (objects.of_path.at[paths->cells[function] + paths->present[function]] != SEVERAL)
            continue;
        uint32_t place = hash_index_add(
            &objects.places, (uint64_t[]){symbols[function], paths->cells[function], location->offset});
        if (place == objects.of_place.count)
            VEC_PUSH(objects.of_place, 0);
        objects.of_place.at[place] = MAX(objects.of_place.at[place], location->object);
    }
    return objects;
}

static uint32_t object_of(const struct objects *objects, const uint64_t *key)
{
    uint32_t known = objects->of_path.at[key[KEY_PATH] + (key[0] >> (KEY_PATH - 1) & 1)];
    if (known != SEVERAL)
        return known ? known - 1 : 0;
    uint32_t place =
        hash_index_find(&objects->places, (uint64_t[]){key[KEY_SYMBOL], key[KEY_PATH], key[KEY_OFFSET]});
    return place == HASH_INDEX_NONE ? 0 : objects->of_place.at[place];
}

static void objects_free(struct objects *objects)
{
    VEC_FREE(objects->of_path);
    VEC_FREE(objects->of_place);
    hash_index_free(&objects->places);
}

static bool take_group(void *context, const uint64_t *key, const struct measured *group, struct error *error)
{
    struct collecting *collecting = context;
    collecting->points->all = *group->all;
    if (!(key[0] >> (KEY_OFFSET - 1) & 1))
        return true;
    struct sorted_point point = {
        .function = {key[KEY_PATH], key[0] & (BIT(FUNCTION_KEYS) - 1), key[KEY_START], key[KEY_SYMBOL],
                     object_of(&collecting->objects, key)},
        .offset = key[KEY_OFFSET],
        .span = collecting->has_spans ? key[KEY_SPAN] : 0,
        .dso = key[KEY_DSO],
    };
    memcpy(point.aggregate, group->aggregate, sizeof point.aggregate);
    if (collecting->needs & NEEDS_HISTOGRAM)
        measure_percentiles(group, point.percentiles);
    memcpy(sorter_room(collecting->points->sorter, 0), &point, sizeof point);
    collecting->points->count++;
    return sorter_add(collecting->points->sorter, 0, 1, error);
}

bool code_points_collect(struct session *session, const struct filter *filter, unsigned needs,
                         struct code_points *points, struct progress *progress, struct error *error)
{
    struct collecting collecting = {needs, store_has(session->store, FIELD_SPAN), find_objects(session),
                                    points};
    struct sorter_setup setup = {.key_words = offsetof(struct sorted_point, percentiles) / 8,
                                 .row_words = sizeof(struct sorted_point) / 8,
                                 .lanes = 1,
                                 .taken = SORTER_LEAST_MEMORY};
    struct grouping grouping = {
        .filter = filter,
        .keys = {COLUMN_SYMBOL, COLUMN_DSO, COLUMN_PATH, COLUMN_SYMBOL_START, COLUMN_FILE_OFFSET,
                 COLUMN_SPAN},
        .key_count = FUNCTION_KEYS + 1 + collecting.has_spans,
        .needs = needs,
    };
    *points = (struct code_points){.sorter = sorter_create(setup)};
    bool ok = groups_run(session, &grouping, take_group, &collecting, progress, error);
    objects_free(&collecting.objects);
    return ok;
}
