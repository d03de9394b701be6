#include "check.h"

#include "decode/tasks/locator.h"

enum {
    PROCESSES = 3,
    OBJECTS = 5,
    MAPS = 40,
    LAST_TIME = 1000,
};

struct scene {
    struct history history;
    struct catalog catalog;
    struct numbering numbering;
    struct locator locator;
};

/* Maps that overlap, come at different times, and cross segments at addresses that are not aligned alike. */
static struct scene *make_scene(uint64_t *random, uint64_t extent)
{
    struct scene *scene = alloc_zeroed(1, sizeof *scene);
    history_init(&scene->history);
    catalog_init(&scene->catalog);
    numbering_init(&scene->numbering);
    while (scene->catalog.objects.count < OBJECTS)
        VEC_PUSH(scene->catalog.objects, (struct object){.kind = OBJECT_PLAIN});
    for (int32_t pid = 1; pid <= PROCESSES; pid++)
        history_see(&scene->history, pid, pid, 0);
    for (size_t i = 0; i < MAPS; i++) {
        int32_t pid = 1 + (int32_t)random_below(random, PROCESSES);
        struct map map = {
            .pid = pid,
            .time = i % 2 * random_below(random, LAST_TIME),
            .start = random_below(random, extent) & ~UINT64_C(3),
            .length = 1 + random_below(random, extent / 4),
            .file_offset = CODE_SEGMENT_BYTES - random_below(random, extent) / 64 * (i % 10 ? 4 : 1),
            .object = 1 + random_below(random, OBJECTS - 1),
        };
        struct mapping mapping = {map.start, map.start + map.length - 1, map.time,
                                  (uint32_t)scene->catalog.maps.count};
        VEC_PUSH(scene->catalog.maps, map);
        history_add(&scene->history,
                    (struct history_event){
                        .change = HISTORY_MAP, .pid = pid, .tid = pid, .time = map.time, .mapping = mapping});
    }
    history_settle(&scene->history, UINT64_MAX);
    locator_init(&scene->locator, &scene->history, &scene->catalog, &scene->numbering);
    return scene;
}

static void free_scene(struct scene *scene)
{
    numbering_free(&scene->numbering);
    catalog_free(&scene->catalog);
    history_free(&scene->history);
    free(scene);
}

/* Some locations are asked for one at a time too, before and after, as ordinary samples ask for them. */
static void check_code(struct scene *scene, uint64_t *random, uint64_t extent)
{
    struct code_query query = {0};
    uint64_t *addresses = query.addresses, *times = query.times;
    uint64_t maps[LOCATOR_CODE_LIMIT], locations[LOCATOR_CODE_LIMIT];
    struct location_table *table = &scene->numbering.locations;
    size_t count = 1 + random_below(random, LOCATOR_CODE_LIMIT);
    uint32_t space = locator_task(&scene->locator, 1 + (int32_t)random_below(random, PROCESSES), 1)->space;
    for (size_t i = 0; i < count; i++) {
        addresses[i] = random_below(random, extent) & ~UINT64_C(3);
        times[i] = random_below(random, LAST_TIME);
        query.spaces[i] = space;
        query.timed[i] = true;
    }
    location_number(table, 0, addresses[0]);
    locator_find_code(&scene->locator, &query, 0, count / 2, maps, locations);
    locator_find_code(&scene->locator, &query, count / 2, count, maps + count / 2, locations + count / 2);
    for (size_t i = 0; i < count; i++) {
        CHECK_EQUAL(maps[i], history_map(&scene->history, space, addresses[i], times[i]).map);
        const struct map *map = &scene->catalog.maps.at[maps[i]];
        struct intern_key key = table->hashed.keys.at[locations[i]];
        CHECK_EQUAL(key.word, addresses[i] - map->start + map->file_offset);
        CHECK_EQUAL(key.tag, map->object + 1);
        if (i % 16 == 0)
            CHECK_EQUAL(location_number(table, (uint32_t)map->object, key.word), locations[i]);
    }
}

/* Each round is made twice, so that the second finds what the first added. */
static struct scene *check_scene(uint64_t extent, size_t rounds)
{
    uint64_t random = extent;
    struct scene *scene = make_scene(&random, extent);
    for (size_t pass = 0; pass < 2; pass++) {
        uint64_t again = random;
        for (size_t round = 0; round < rounds; round++)
            check_code(scene, &again, extent);
    }
    struct hash_index distinct = {.width = 2};
    VEC_EACH (key, scene->numbering.locations.hashed.keys)
        hash_index_add(&distinct, (uint64_t[]){key->word, key->tag});
    CHECK_EQUAL(distinct.count, scene->numbering.locations.hashed.keys.count);
    hash_index_free(&distinct);
    return scene;
}

TEST(locator_gives_each_location_one_number_whichever_table_holds_it)
{
    struct scene *scene = check_scene(4096, 100);
    CHECK(scene->numbering.locations.hashed.placed < scene->numbering.locations.hashed.keys.count);
    free_scene(scene);

    scene = check_scene(64 << 20, 700);
    CHECK_EQUAL(scene->numbering.locations.page_count, UINT16_MAX + 1);
    free_scene(scene);

    scene = check_scene(UINT64_C(1) << 40, 20);
    CHECK(scene->numbering.locations.page_count < 1000); /* for want of directories */
    free_scene(scene);
}
