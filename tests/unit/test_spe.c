#include "check.h"

#include "decode/model/clock_convert.h"
#include "decode/spe/packets/spe_record.h"
#include "tests/support/spe_records.h"

enum {
    RECORDS = 6000
};

static void add_packet(struct buffer *out, uint8_t header, uint64_t payload)
{
    buffer_char(out, (char)header);
    buffer_add(out, &payload, 1U << (header >> 4 & 3));
}

/* Records of one `shape` have the same packets in the same places. */
static void add_record(struct buffer *out, uint64_t shape, uint64_t *random)
{
    uint8_t headers[] = {0xB0, 0xB1, 0xB2, 0xB6, 0x98, 0x99, 0x9A, 0x64, 0x49, 0x52, 0x43};
    /* Packets of other indices and sizes. */
    static const uint8_t others[][2] = {{3, 0xB3}, {5, 0x65},  {7, 0x65}, {9, 0x42},
                                        {9, 0x72}, {10, 0x53}, {10, 0x63}};
    for (size_t i = 0; i < LENGTH(others); i++)
        if (random_below(&shape, 3) == 0 && !memchr(headers, others[i][1], sizeof headers))
            headers[others[i][0]] = others[i][1];
    for (size_t left = LENGTH(headers); left; left--) {
        size_t pick = random_below(&shape, left);
        uint8_t header = headers[pick];
        headers[pick] = headers[left - 1];
        if (header != 0xB0 && random_below(&shape, 3) == 0)
            continue;
        if (header >= 0x98 && random_below(&shape, 8) == 0)
            buffer_char(out, 0x20);
        add_packet(out, header, header == 0x49 ? random_below(random, 2) : random_word(random));
        for (uint64_t padding = random_below(&shape, 8); padding > 5; padding--)
            buffer_char(out, 0);
    }
    if (random_below(&shape, 4))
        add_packet(out, 0x71, random_word(random));
    else
        buffer_char(out, 0x01);
}

/* Returns how many records the two readers found alike. */
static size_t read_both(struct spe_reader *fast, struct spe_reader *reference, const struct buffer *stream)
{
    uint8_t *exact =
        alloc_copy(stream->at, stream->count, 1); /* so that a sanitizer sees any read past the end */
    spe_reader_restart(fast, 0);
    fast->data = exact;
    fast->size = stream->count;
    fast->last = true;
    *reference = *fast;
    reference->reference = true;
    struct spe_records found, expected;
    size_t count = 0;
    for (size_t got = 1; got; count += got) {
        got = spe_reader_read(reference, &expected);
        CHECK_EQUAL(spe_reader_read(fast, &found), got);
        CHECK(spe_records_agree(&found, &expected, got));
    }
    free(exact);
    return count;
}

/* Records are padded to a multiple of `stride`, as a CPU pads them. */
static void compare_decoders(uint64_t seed, uint64_t shapes, size_t damage, size_t stride)
{
    uint64_t random = seed << 32;
    struct buffer stream = {0};
    for (size_t i = 0; i < RECORDS; i++) {
        add_record(&stream, (seed << 40) + (random_below(&random, shapes) << 10), &random);
        while (stream.count % stride)
            buffer_char(&stream, 0);
    }
    for (size_t i = 0; i < damage; i++)
        stream.at[random_below(&random, stream.count)] = (char)random_word(&random);

    for (int shuffles = 0; shuffles < 2; shuffles++) {
        struct spe_reader fast = {.layouts.no_shuffles = !shuffles}, reference;
        size_t count = read_both(&fast, &reference, &stream);
        CHECK(count + 2 * damage >= RECORDS && count <= RECORDS + damage);
        CHECK_EQUAL(fast.bad_packets, reference.bad_packets);
        CHECK_EQUAL(fast.fragments, reference.fragments);
        CHECK_EQUAL(reference.layouts.learned, 0);
    }
    buffer_free(&stream);
}

TEST(spe_learned_layouts_decode_as_the_general_decoder_does)
{
    static const size_t strides[] = {1, 44, 48, 56, 64};
    for (uint64_t seed = 1; seed <= 40; seed++)
        for (size_t i = 0; i < LENGTH(strides); i++)
            compare_decoders(seed, seed % 4 ? 1 + seed % 20 : RECORDS, seed % 3 * 150, strides[i]);
}

static struct spe_layouts layouts_after(uint64_t shapes)
{
    uint64_t random = 0;
    struct buffer stream = {0};
    for (size_t i = 0; i < RECORDS; i++) {
        buffer_add(&stream, (uint8_t[]){0xB0, 1, 2, 3, 4, 5, 6, 7, 8}, 9);
        for (uint64_t padding = random_below(&random, shapes); padding; padding--)
            buffer_char(&stream, 0);
        buffer_char(&stream, 0x01);
    }
    struct spe_reader reader = {0}, reference;
    CHECK_EQUAL(read_both(&reader, &reference, &stream), RECORDS);
    buffer_free(&stream);
    return reader.layouts;
}

TEST(spe_layouts_are_learned_only_while_they_repeat)
{
    CHECK_EQUAL(layouts_after(3).resting, 0);
    CHECK(layouts_after(3).debt < 0);
    CHECK(layouts_after(50).resting > 0);
}

TEST(spe_timestamps_convert_together_as_they_do_alone)
{
    uint64_t random = 0, ticks[37], times[LENGTH(ticks)];
    for (size_t round = 0; round < 4000; round++) {
        struct clock clock = {.known = true,
                              .shift = (unsigned)random_below(&random, 64),
                              .mult = random_word(&random) >> (30 + round % 5),
                              .zero = random_word(&random),
                              .mask = UINT64_MAX};
        if (round % 3 == 0) {
            clock.cycles = random_word(&random) >> random_below(&random, 64);
            clock.mask >>= random_below(&random, 40);
        }
        uint64_t step = UINT64_C(1) << random_below(&random, 32);
        ticks[0] = round % 7 ? random_word(&random) >> random_below(&random, 64) : clock.cycles - 9 * step;
        for (size_t i = 1; i < LENGTH(ticks); i++)
            ticks[i] = ticks[i - 1] + random_below(&random, step) - round % 2 * step / 4;
        clock_convert_all(&clock, ticks, LENGTH(ticks), times);
        for (size_t i = 0; i < LENGTH(ticks); i++)
            CHECK_EQUAL(times[i], clock_ns(&clock, ticks[i]));
    }
}
