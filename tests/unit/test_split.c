#include "check.h"

#include "decode/decoder.h"
#include "decode/perf/abi/format.h"
#include "decode/spe/trace.h"

#include <sys/mman.h>
#include <unistd.h>

enum {
    TRACE_BYTES = 6 * SPE_WINDOW_BYTES
};

enum trouble {
    PACKETS_IN_PAYLOADS = 1,
    DAMAGE = 2,
    LONG_PADDING = 4,
    SOME_UNTIMED = 8,
    PARTIAL_SPANS = 16,
    RING_COPY = 32,
    LONG_RECORDS = 64, /* so that looking for a record's like reaches the end of a window */
    TROUBLES = 7,
};

static void add_packet(struct buffer *out, uint8_t header, uint64_t payload)
{
    buffer_char(out, (char)header);
    buffer_add(out, &payload, 1U << (header >> 4 & 3));
}

static uint64_t random_payload(uint64_t *random, unsigned troubles)
{
    static const uint8_t headers[] = {0xB0, 0x71, 0x01, 0x00, 0x98, 0x20, 0xB2, 0x49};
    uint64_t payload = random_word(random);
    for (unsigned i = 0; (troubles & PACKETS_IN_PAYLOADS) && i < 8; i++)
        payload = payload << 8 | headers[payload >> 61];
    return payload;
}

static void add_record(struct buffer *out, uint64_t *random, unsigned troubles)
{
    bool lacks_pc = (troubles & LONG_RECORDS) && !random_below(random, 20);
    if (lacks_pc && !random_below(random, 4))
        buffer_add(out, "\xFF\x01", 2); /* after damage, it counts only if a later record is like it */
    if (!lacks_pc)
        add_packet(out, 0xB0, random_payload(random, troubles) & 0x1FFFF);
    add_packet(out, 0x49, random_below(random, 2));
    add_packet(out, 0x98, random_payload(random, troubles));
    if (random_below(random, 2))
        add_packet(out, 0xB2, random_payload(random, troubles));
    if (!random_below(random, 50))
        buffer_add(out, "\x22\0\0\0\0\0\0\0", 8); /* an alignment packet */
    if ((troubles & SOME_UNTIMED) && !random_below(random, 5))
        buffer_char(out, 0x01);
    else
        add_packet(out, 0x71, out->count);
    size_t padding = (troubles & LONG_PADDING) && !random_below(random, 3000) ? random_below(random, 300000)
                     : troubles & LONG_RECORDS                                ? random_below(random, 2000)
                                                                              : random_below(random, 3);
    memset(buffer_room(out, padding), 0, padding);
    out->count += padding;
}

static struct buffer make_trace(uint64_t *random, unsigned troubles)
{
    struct buffer trace = {0};
    while (trace.count < TRACE_BYTES)
        add_record(&trace, random, troubles);
    trace.count = TRACE_BYTES;
    for (uint64_t left = troubles & DAMAGE ? 1U << random_below(random, 11) : 0; left; left--) {
        size_t size = random_below(random, 100), at = random_below(random, trace.count - size);
        while (size--)
            trace.at[at++] = (char)random_payload(random, troubles);
    }
    return trace;
}

/* Threads take turns so often that the neighbours of an untimed record decide whose it is. */
static void add_sideband(struct capture *capture, uint64_t seed, unsigned troubles)
{
    struct ring *ring = capture->rings.all.at;
    ring->cpu = 0;
    ring->chunks.at->position = seed;
    capture->clock = (struct clock){.known = true, .mult = 1, .mask = UINT64_MAX};
    capture->clocks_agree = true;
    for (uint64_t time = 0; time < TRACE_BYTES; time += 1 + random_below(&seed, 600))
        schedule_add(&capture->schedule, 0,
                     (struct timeslice){time, 1 + (int32_t)random_below(&seed, 9), TIMESLICE_SWITCH});
    schedule_settle(&capture->schedule);
    for (uint64_t start = 0, end; (troubles & PARTIAL_SPANS) && start < TRACE_BYTES; start = end) {
        end = start + 1 + random_below(&seed, 2 * (uint64_t)SPE_WINDOW_BYTES);
        VEC_PUSH(ring->aux_spans, (struct aux_span){start, end, end, 0, -1,
                                                    random_below(&seed, 2) ? PERF_AUX_FLAG_PARTIAL : 0});
    }
    ring->chunks.at->may_start_cut = troubles & RING_COPY;
    ring->chunks.at->repeated = troubles & RING_COPY ? random_below(&seed, TRACE_BYTES) : 0;
}

struct outcome {
    bool refuted;
    size_t units;
    uint64_t digest; /* of all samples, in order */
    struct decode_counts counts;
};

/* One thread numbers the catalog's rows in the same order each time. */
static bool digest_batch(void *context, const struct batch *batch, struct error *error)
{
    (void)error;
    struct outcome *outcome = context;
    for (size_t row = 0; row < batch->count; row++)
        for (uint32_t left = batch->present[row]; left; left &= left - 1)
            outcome->digest = hash_mix(outcome->digest + left, batch->values[__builtin_ctz(left)][row]);
    return true;
}

enum splitting {
    WHOLE,
    GUESSED,
    FOUND,
};

static struct outcome decode(const struct buffer *trace, uint64_t seed, unsigned troubles, enum splitting how)
{
    struct error error;
    struct capture capture;
    struct split_guesses guesses = {0};
    int fd = memfd_create("trace", 0);
    CHECK_EQUAL(write(fd, trace->at, trace->count), trace->count);
    CHECK(capture_open(&capture, fd, (struct capture_options){.raw = true, .every = seed % 3 ? 1 : 7}, NULL,
                       &error));
    add_sideband(&capture, seed, troubles);
    struct split_options options = {.unit_bytes = SPE_WINDOW_BYTES + random_below(&seed, 9999),
                                    .guesses = how == GUESSED ? &guesses : NULL,
                                    .jobs = 3};
    CHECK(how == WHOLE || capture.format->split(&capture, &options, &error));
    struct outcome outcome = {.units = capture.rings.units.count};
    struct decoder *decoder = decoder_create(&capture);
    VEC_EACH (unit, capture.rings.units) {
        struct decode_counts counts;
        CHECK(
            decoder_decode(decoder, unit, outcome.counts.records, digest_batch, &outcome, &counts, &error) ||
            guesses.refuted);
        decode_counts_add(&outcome.counts, &counts);
    }
    outcome.refuted = guesses.refuted;
    decoder_destroy(decoder);
    capture_close(&capture);
    close(fd);
    return outcome;
}

static void check_same(const struct outcome *split, const struct outcome *whole)
{
    CHECK_EQUAL(split->counts.records, whole->counts.records);
    CHECK(memcmp(&split->counts, &whole->counts, sizeof whole->counts) == 0);
    CHECK_EQUAL(split->digest, whole->digest);
}

/* Returns what came of guessing. */
static struct outcome compare(const struct buffer *trace, uint64_t seed, unsigned troubles)
{
    struct outcome whole = decode(trace, seed, troubles, WHOLE), found = decode(trace, seed, troubles, FOUND),
                   guessed = decode(trace, seed, troubles, GUESSED);
    CHECK(whole.units == 1 && whole.counts.records + whole.counts.duplicates && !found.refuted);
    CHECK(troubles || (found.units > 3 && guessed.units > 3 && !guessed.refuted));
    check_same(&found, &whole);
    if (!guessed.refuted)
        check_same(&guessed, &whole);
    return guessed;
}

TEST(split_spe_trace_decodes_as_the_whole_does)
{
    size_t upheld_despite_damage = 0, refuted = 0;
    for (uint64_t seed = 0; seed < 1 << TROUBLES; seed++) {
        uint64_t random = seed << 32;
        unsigned troubles = seed % (1 << TROUBLES);
        struct buffer trace = make_trace(&random, troubles);
        struct outcome guessed = compare(&trace, seed, troubles);
        upheld_despite_damage += guessed.counts.bad_packets && guessed.units > 1 && !guessed.refuted;
        refuted += guessed.refuted;
        buffer_free(&trace);
    }
    CHECK(upheld_despite_damage && refuted);
}

/* From its second byte on, this is just as good a stream of records, and stays out of step for ever. */
TEST(split_inside_payloads_that_read_as_records_is_refuted)
{
    struct buffer trace = {0};
    while (trace.count < TRACE_BYTES) {
        add_packet(&trace, 0xB0, 0x1111111111111171);
        add_packet(&trace, 0x71, 0x22222222222222B0);
    }
    size_t refuted = 0;
    for (uint64_t seed = 1; seed <= 4; seed++)
        refuted += compare(&trace, seed, PACKETS_IN_PAYLOADS).refuted;
    CHECK(refuted);
    buffer_free(&trace);
}

static bool sum_weights(void *context, const struct batch *batch, struct error *error)
{
    (void)error;
    for (size_t row = 0; row < batch->count; row++)
        *(uint64_t *)context += batch->values[FIELD_WEIGHT][row];
    return true;
}

/* Each sample carries a running count, which has risen by 3 since the one before. */
TEST(split_pieces_of_ordinary_samples_hold_each_once_with_its_weight)
{
    struct {
        struct perf_event_header header;
        struct perf_event_attr attr;
        uint64_t id;
    } event = {{RECORD_HEADER_ATTR, 0, sizeof event},
               {.size = sizeof event.attr, .sample_type = PERF_SAMPLE_READ, .read_format = PERF_FORMAT_ID},
               7};
    struct buffer file = {0};
    buffer_add(&file, "PERFILE2\20\0\0\0\0\0\0\0", PIPE_HEADER_SIZE);
    buffer_add(&file, &event, sizeof event);
    for (uint64_t n = 1; n <= 1000; n++) {
        buffer_add(&file, &(struct perf_event_header){PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, 24}, 8);
        buffer_add(&file, (uint64_t[]){3 * n, event.id}, 16);
        if (n % 70 == 0)
            buffer_add(&file, &(struct perf_event_header){RECORD_FINISHED_ROUND, 0, 8}, 8);
    }
    int fd = memfd_create("capture", 0);
    CHECK_EQUAL(write(fd, file.at, file.count), file.count);
    /* Pieces that tile the 24,000 bytes, cutting through records, and then pieces of two records' size. */
    for (uint64_t bytes = 250; bytes; bytes = bytes == 250 ? 48 : 0) {
        struct capture capture;
        struct error error;
        uint64_t weight = 0;
        CHECK(capture_open(&capture, fd, (struct capture_options){.every = 1}, NULL, &error));
        rings_sample(&capture.rings, 96, bytes);
        struct decoder *decoder = decoder_create(&capture);
        VEC_EACH (unit, capture.rings.units)
            CHECK(decoder_decode(decoder, unit, 0, sum_weights, &weight, &(struct decode_counts){0}, &error));
        CHECK_EQUAL(weight, 96 * bytes / 24 * 3);
        decoder_destroy(decoder);
        capture_close(&capture);
    }
    buffer_free(&file);
    close(fd);
}
