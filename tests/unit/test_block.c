#include "check.h"

#include "store/file/block.h"

enum {
    PATTERNS = 6
};

struct sample_block {
    uint64_t values[PATTERNS][BLOCK_ROWS];
    uint32_t present[BLOCK_ROWS];
    struct block_input input;
    struct buffer bytes;
    uint64_t unpacked[BLOCK_ROWS];
    uint8_t has[BLOCK_ROWS];
};

/* Columns that are random, constant, rising and in runs; then a sparse random one and a sparse rising one. */
static struct sample_block *make_block(size_t rows, unsigned width)
{
    struct sample_block *made = alloc_zeroed(1, sizeof *made);
    uint64_t random = rows << 32 | width << 24, mask = UINT64_MAX >> (64 - width), rising = 0, held = 0;
    made->input = (struct block_input){.rows = rows, .present = made->present};
    for (size_t row = 0; row < rows; row++) {
        rising += (random_word(&random) & mask) / rows;
        held = random_below(&random, 50) ? held : random_word(&random) & mask;
        const uint64_t values[PATTERNS] = {~(random_word(&random) & mask), mask,  rising, held,
                                           random_word(&random) & mask,    rising};
        for (size_t field = 0; field < PATTERNS; field++) {
            made->values[field][row] = values[field];
            made->input.values[field] = made->values[field];
        }
        made->present[row] = 15 | (uint32_t)random_below(&random, 4) << 4;
    }
    block_encode(&made->input, &made->bytes);
    memset(buffer_room(&made->bytes, BLOCK_SLACK), 0, BLOCK_SLACK);
    return made;
}

/* Of every 301 rows it takes a stretch, and then steps of up to `step`. */
static void check_picks(struct sample_block *made, const struct block *block, unsigned field, size_t stretch,
                        size_t step)
{
    uint16_t rows[BLOCK_ROWS] = {0};
    size_t count = 0;
    for (size_t row = 0; row < made->input.rows; row += row % 301 < stretch ? 1 : 1 + row % step)
        rows[count++] = (uint16_t)row;
    memset(made->has, 1, sizeof made->has);
    CHECK(block_pick(block, (const uint8_t *)made->bytes.at, field, rows, count, made->unpacked, made->has));
    for (size_t i = 0; i < count; i++) {
        CHECK_EQUAL(made->has[i], made->present[rows[i]] >> field & 1);
        CHECK_EQUAL(made->unpacked[i], made->has[i] ? made->values[field][rows[i]] : 0);
    }
}

static bool unpacks(struct sample_block *made, struct block *block)
{
    const uint8_t *bytes = (const uint8_t *)made->bytes.at;
    if (!block_parse(block, bytes, made->bytes.count))
        return false;
    for (unsigned field = 0; field <= PATTERNS; field++) {
        memset(made->has, 1, sizeof made->has);
        if (!block_unpack(block, bytes, field, made->unpacked, made->has))
            return false;
        uint64_t least = UINT64_MAX, greatest = 0;
        for (size_t row = 0; row < made->input.rows; row++) {
            least = made->has[row] ? MIN(least, made->unpacked[row]) : least;
            greatest = MAX(greatest, made->unpacked[row]);
            CHECK_EQUAL(made->has[row], made->present[row] >> field & 1);
            CHECK_EQUAL(made->unpacked[row], made->has[row] ? made->values[field][row] : 0);
        }
        const struct block_column *column = &block->columns[field];
        CHECK(!column->count || (column->least == least && column->greatest == greatest));
        check_picks(made, block, field, 190, 5);
        check_picks(made, block, field, 3, 40);
    }
    return true;
}

static void free_block(struct sample_block *made)
{
    buffer_free(&made->bytes);
    free(made);
}

TEST(block_keeps_values_of_every_width)
{
    static const size_t sizes[] = {1, 2, 7, 8, 9, 1000, BLOCK_ROWS};
    struct block block;
    for (unsigned width = 1; width <= 64; width++) {
        for (size_t i = 0; i < LENGTH(sizes); i++) {
            struct sample_block *made = make_block(sizes[i], width);
            CHECK(unpacks(made, &block));
            free_block(made);
        }
    }
    CHECK(block.columns[0].encoding == BLOCK_PACKED && block.columns[1].size == 0);
    CHECK(block.columns[2].encoding == BLOCK_DELTAS && block.columns[3].encoding == BLOCK_RUNS);
}

TEST(block_notices_any_changed_byte)
{
    struct block block;
    struct sample_block *made = make_block(200, 13);
    for (size_t at = 0; at < made->bytes.count; at++) {
        made->bytes.at[at] ^= 0x10;
        CHECK(!unpacks(made, &block));
        made->bytes.at[at] ^= 0x10;
    }
    made->bytes.count--;
    CHECK(!unpacks(made, &block));
    free_block(made);
}

TEST(block_selects_runs_and_notices_their_damage)
{
    enum {
        RUNS = 3,
        LIMIT = 64
    };
    struct block block;
    struct sample_block *made = make_block(BLOCK_ROWS - 3, 6);
    uint8_t *bytes = (uint8_t *)made->bytes.at, matches[LIMIT];
    uint16_t rows[BLOCK_ROWS];
    size_t count, expected = 0;
    for (size_t value = 0; value < LIMIT; value++)
        matches[value] = value % 3 == 0;
    CHECK(block_parse(&block, bytes, made->bytes.count) && block_has_runs(&block, RUNS));
    CHECK(block_select_runs(&block, bytes, RUNS, matches, LIMIT, rows, &count));
    for (size_t row = 0; row < block.rows; row++)
        if (matches[made->values[RUNS][row]])
            CHECK_EQUAL(rows[expected++], row);
    CHECK_EQUAL(count, expected);
    CHECK(!block_select_runs(&block, bytes, RUNS, matches, LIMIT / 2, rows, &count) && !count);
    bytes[block.offsets[RUNS]] ^= 1;
    CHECK(!block_select_runs(&block, bytes, RUNS, matches, LIMIT, rows, &count) && !count);
    free_block(made);
}
