#include "check.h"

#include "decode/tasks/spaces.h"

enum {
    MAPS = 60,
    EXTENT = 200,
    FORK_TIME = 50,
};

struct placed {
    uint32_t space;
    struct mapping mapping;
};

static uint32_t plain_lookup(const struct placed *all, uint32_t space, uint64_t address, uint64_t time)
{
    const struct mapping *best = NULL;
    for (size_t i = 0; i < MAPS; i++) {
        const struct mapping *map = &all[i].mapping;
        bool covers =
            all[i].space == space && map->start <= address && address <= map->last && map->time <= time;
        if (covers && (!best || map->time >= best->time))
            best = map;
    }
    return best ? best->map : 0;
}

static uint32_t child_lookup(const struct placed *all, uint32_t child, uint64_t address, uint64_t time)
{
    uint32_t own = plain_lookup(all, child, address, time);
    return own ? own : plain_lookup(all, child - 1, address, FORK_TIME);
}

TEST(spaces_answer_as_a_plain_search_does_over_the_whole_span)
{
    for (uint64_t seed = 0; seed < 30; seed++) {
        uint64_t random = seed << 32;
        struct spaces spaces;
        struct placed all[MAPS];
        spaces_init(&spaces);
        uint32_t parent = spaces_create(&spaces, SPACE_EMPTY, 0),
                 child = spaces_create(&spaces, parent, FORK_TIME);
        for (uint32_t i = 0; i < MAPS; i++) {
            uint64_t start = random_below(&random, EXTENT), length = random_below(&random, i % 9 ? 8 : 90);
            all[i].space = i % 3 ? parent : child;
            all[i].mapping = (struct mapping){
                .start = start, .last = start + length, .time = random_below(&random, 100), .map = i + 1};
            spaces_map(&spaces, all[i].space, all[i].mapping);
        }
        spaces_index(&spaces);
        for (size_t query = 0; query < 300; query++) {
            uint64_t address = random_below(&random, EXTENT + 50), time = random_below(&random, 110);
            struct map_span span = spaces_find(&spaces, child, address, time);
            CHECK(span.start <= address && address <= span.last && span.from <= time && time <= span.until);
            for (uint64_t at = span.start; at <= MIN(span.last, (uint64_t)2 * EXTENT); at++) {
                CHECK_EQUAL(child_lookup(all, child, at, span.from), span.map);
                CHECK_EQUAL(child_lookup(all, child, at, span.until), span.map);
            }
        }
        spaces_free(&spaces);
    }
}
