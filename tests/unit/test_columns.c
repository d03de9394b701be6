#include "check.h"

#include "store/aggregate/spill.h"
#include "store/query/dictionary.h"

/* A definition that says nothing of how to compute its column would show a raw field. */
TEST(each_column_has_one_way_to_its_values)
{
    const struct catalog one_of_each = {.origins.count = 1,
                                        .tasks.count = 1,
                                        .kinds.count = 1,
                                        .locations.count = 1,
                                        .maps.count = 1,
                                        .frames.count = 1,
                                        .alloc_sites.count = 1};
    for (enum column id = 0; id < COLUMN_COUNT; id++) {
        const struct column_definition *column = column_at(id);
        int listed = !!column->number + !!column->text + !!column->dictionary;
        listed += id == COLUMN_SYMBOL; /* the dictionary reads its names itself */
        CHECK_EQUAL(column_find(column->heading.name), id);
        if (column->in_catalog)
            CHECK(listed + !!column->prepare == 1 && !column->fill &&
                  dictionary_rows(&one_of_each, column->field));
        else if (column->fill)
            CHECK(!listed);
        else
            CHECK(!listed && !column->prepare && !column->reads &&
                  !dictionary_rows(&one_of_each, column->field));
    }
}

static void next_row(uint64_t *row, size_t words, uint64_t *state)
{
    for (size_t i = 0; i < words; i++)
        row[i] = random_below(state, 3) ? row[i] : random_word(state) >> random_below(state, 64);
}

TEST(rows_of_every_width_come_back_from_a_spill)
{
    struct error error;
    for (size_t words = 1; words <= SPILL_ROW_WORDS; words++) {
        struct spill spill;
        struct spill_writer writer = {0};
        struct spill_reader reader;
        uint64_t written[SPILL_ROW_WORDS] = {0}, expected[SPILL_ROW_WORDS] = {0}, seeds[2] = {words, words};
        spill_init(&spill, words);
        for (int i = 0; i < 50; i++) {
            next_row(written, words, &seeds[0]);
            spill_put(&spill, &writer, written);
        }
        CHECK(spill_finish_run(&spill, &writer, &error));
        for (spill_read_run(&spill, 0, 0, &reader); reader.left.rows;) {
            next_row(expected, words, &seeds[1]);
            CHECK(spill_next(&reader, &error) && memcmp(reader.row, expected, 8 * words) == 0);
        }
        CHECK_EQUAL(seeds[1], seeds[0]);
        free(reader.bytes);
        buffer_free(&writer.bytes);
        spill_free(&spill);
    }
}
