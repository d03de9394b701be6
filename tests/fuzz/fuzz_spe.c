/* SPE packets: each can be described, and the fast decoder finds what the reference does. */
#include "harness.h"

#include "decode/spe/op_class_key.h"
#include "decode/spe/packets/spe_record.h"
#include "tests/support/spe_records.h"

static void start(struct spe_reader *reader, const uint8_t *data, size_t size, bool may_start_cut)
{
    spe_reader_restart(reader, size % 16);
    reader->data = data;
    reader->size = size;
    reader->last = true;
    if (may_start_cut)
        spe_reader_find_start(reader);
}

static void describe_packets(const uint8_t *data, size_t size)
{
    struct buffer text = {0};
    for (size_t at = 0; at < size; text.count = 0) {
        struct spe_packet packet = spe_packet_parse(data + at, size - at, at);
        REQUIRE(packet.size && packet.size <= size - at);
        spe_packet_describe(&packet, &text);
        at += packet.size;
    }
    buffer_free(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct spe_reader fast = {.layouts.no_shuffles = size & 32}, reference = {.reference = true};
    struct spe_records found, expected;
    describe_packets(data, size);
    start(&fast, data, size, size & 16);
    start(&reference, data, size, size & 16);
    for (size_t count = 1; count;) {
        count = spe_reader_read(&reference, &expected);
        REQUIRE(spe_reader_read(&fast, &found) == count && spe_records_agree(&found, &expected, count));
        for (size_t i = 0; i < count; i++) {
            uint64_t tag = spe_op_class_tag(&found, i, (enum source_table)(size % 4));
            struct kind kind = spe_op_class_unpack((struct intern_key){found.events[i], tag});
            REQUIRE(kind.op < OP_UNKNOWN && kind.source < SOURCE_COUNT);
        }
    }
    REQUIRE(fast.bad_packets == reference.bad_packets);
    REQUIRE(fast.fragments == reference.fragments);
    return 0;
}
