#include "check.h"

#include "decode/tasks/spaces.h"

/* A search that looked at every map of an address would take many minutes here. */
TEST(spaces_find_the_right_one_of_very_many_nested_maps)
{
    const uint32_t count = 300000;
    struct spaces spaces;
    spaces_init(&spaces);
    for (uint32_t i = 1; i <= count; i++)
        spaces_map(
            &spaces, SPACE_KERNEL,
            (struct mapping){.start = i, .last = UINT64_MAX - i % 1000, .time = 2 * (uint64_t)i, .map = i});
    spaces_index(&spaces);
    for (uint32_t i = 1; i < count; i++) {
        struct map_span span = spaces_find(&spaces, SPACE_KERNEL, count, 2 * (uint64_t)i);
        CHECK(span.map == i && span.until == span.from + 1);
    }
    CHECK_EQUAL(spaces_find(&spaces, SPACE_KERNEL, UINT64_MAX, 2001).map, 1000);
    spaces_free(&spaces);
}
