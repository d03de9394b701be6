#include "check.h"

#include "decode/base/hash.h"
#include "decode/model/frame_list.h"

enum {
    ROWS = 3000
};

/* Locations grow through every width, and runs of callees cross words of the bit vectors. */
static struct frame frame_of(uint32_t row)
{
    uint64_t random = hash_mix(1, row);
    if (!row)
        return (struct frame){0};
    return (struct frame){random % 23 ? row - 1 : (uint32_t)(random >> 8) % row,
                          (uint32_t)(random >> 32) >> (31 - row * 32 / ROWS), random % 37 == 0};
}

TEST(frame_list_keeps_its_frames_and_numbers_the_paths)
{
    struct frame_list list = {0};
    bool ends[ROWS] = {true, [ROWS - 1] = true};
    for (uint32_t row = 0; row < ROWS; row++) {
        struct frame frame = frame_of(row);
        frame_list_add(&list, frame);
        ends[row] |= frame.innermost != 0;
        if (row && frame.caller != row - 1)
            ends[row - 1] = ends[frame.caller] = true;
    }
    frame_list_number_paths(&list);
    size_t paths = 0;
    for (uint32_t row = 0; row < ROWS; row++) {
        struct frame kept = frame_list_at(&list, row), given = frame_of(row);
        CHECK(memcmp(&kept, &given, sizeof kept) == 0);
        CHECK(frame_list_path(&list, row) == paths && frame_list_ends_path(&list, row) == ends[row]);
        CHECK(!ends[row] || frame_list_end_of_path(&list, paths) == row);
        paths += ends[row];
    }
    CHECK(list.paths == paths && paths < ROWS / 4);
    frame_list_free(&list);
}
