/* Arm SPE as a trace format. */
#include "decode/capture/diagnostics.h"
#include "decode/capture/dump.h"
#include "decode/capture/health.h"
#include "decode/os/file.h"
#include "decode/spe/collisions.h"
#include "decode/spe/machine.h"
#include "decode/spe/namespace.h"
#include "decode/spe/op_class_key.h"
#include "decode/spe/packets/packet.h"
#include "decode/spe/spe_samples.h"
#include "decode/spe/split.h"

#include <inttypes.h>

static void mention_period(const struct capture *capture, const struct ring *ring, struct buffer *text)
{
    const struct perf_event_attr *attr = machine_attr(capture, ring);
    if (!attr || attr->freq || !attr->sample_period)
        return;
    uint64_t asked = attr->sample_period, used = machine_period(capture, ring);
    buffer_format(text, " The hardware was asked for one operation in %" PRIu64, asked);
    if (!used)
        buffer_text(text,
                    ", but the driver may have raised that: the capture lacks the unit's least period, or "
                    "the kernel's version");
    else if (used != asked)
        buffer_format(text, ", which the driver made one in %" PRIu64, used);
    buffer_char(text, '.');
}

static bool discards(const struct capture *capture)
{
    enum {
        DISCARD_BIT = 35 /* of config; the capture does not have the unit's format/ folder */
    };
    const struct perf_event_attr *attr =
        machine_attr(capture, &(struct ring){.index = RING_OF_SAMPLES, .cpu = -1});
    return attr && (attr->config >> DISCARD_BIT & 1);
}

static void describe_samples(struct capture *capture, const struct decode_counts *counts)
{
    struct buffer text = {0};
    const struct rings *rings = &capture->rings;
    size_t first = rings->all.count && rings->all.at[0].index == RING_OF_SAMPLES;
    buffer_text(&text, counts->records ? "One sample is one SPE record."
                       : discards(capture)
                           ? "The capture was recorded with discard=1, with which SPE writes no records."
                           : "The capture holds no whole SPE record. Record for longer, or with a "
                             "shorter period (-c).");
    if (counts->records && first < rings->all.count)
        mention_period(capture, &rings->all.at[first], &text);
    health_mention_thinning(capture, counts, &text);
    health_describe_samples(capture, counts, &text);
}

static void describe_attribution(struct capture *capture, const struct decode_counts *counts)
{
    if (capture->options.raw) {
        diagnostics_add(
            capture, "unattributed", counts->no_thread + counts->no_process, NO_ADVICE,
            alloc_string(
                "Bare SPE packets name no process and no program; a context packet gives only the tid."));
        return;
    }
    health_describe_tasks(
        capture, counts,
        (struct thread_advice){"record as root", "Record as root, or with --switch-events and ts_enable=1."});
    diagnostics_if_any(
        capture, "untimed", counts->untimed, NO_ADVICE,
        "Samples without a time on the capture's clock. Names and maps are those at the end of each "
        "sample's stretch of trace, which can be wrong around an exec. Record per CPU with ts_enable=1 "
        "and without -k.");
}

/* A counter's width shows in the data: one of 12 bits never passes 4095. */
static void describe_saturation(struct capture *capture, const struct decode_counts *by_ring)
{
    uint64_t count = 0;
    for (size_t i = 0; i < capture->rings.all.count; i++) {
        bool wide = by_ring[i].longest > 0xFFF;
        count += wide ? by_ring[i].at_16_bits : by_ring[i].at_12_bits;
        if (by_ring[i].longest)
            capture->catalog.origins.at[capture_origin_of_trace(capture, i)].latency_limit =
                wide ? 0xFFFF : 0xFFF;
    }
    diagnostics_always(
        capture, "saturated", count, NO_ADVICE, NONE_SATURATED,
        "Samples whose latency stands at its counter's limit (4095 or 65535 cycles) and means \"at least\". "
        "Sums, means and percentiles that include them are too low.");
}

static void describe_tables(struct capture *capture, const struct decode_counts *by_ring)
{
    uint64_t count = 0;
    for (size_t i = 0; i < capture->rings.all.count; i++)
        if (capture->rings.all.at[i].index != RING_OF_SAMPLES &&
            machine_table(capture, &capture->rings.all.at[i]) == TABLE_NONE)
            count += by_ring[i].samples;
    diagnostics_if_any(
        capture, "no_source_table", count, NO_ADVICE,
        "Samples from a CPU whose model, or whose data-source values, are not known. Their sources are "
        "inferred "
        "from event bits, which cannot tell DRAM from another core's cache. If you know that it matches a "
        "known model, name that with --cpu-model.");
}

/* A model's name, and older versions of perf, give the revision as r0p0. */
static void describe_bias(struct capture *capture, const struct decode_counts *by_ring)
{
    uint64_t count = 0, revision = 0;
    for (size_t i = 0; i < capture->rings.all.count; i++) {
        const struct ring *ring = &capture->rings.all.at[i];
        uint64_t midr = ring->index == RING_OF_SAMPLES ? 0 : machine_midr(capture, ring);
        if (cpu_oversamples_branch_targets(midr)) {
            count += by_ring[i].samples;
            revision |= midr & 0xF0000F;
        }
    }
    if (count)
        diagnostics_add(
            capture, "sampling_bias", count, NO_ADVICE,
            alloc_format(
                "Samples from a Neoverse N1 %s. Before r4p1 that core samples the targets of branches too "
                "often, and some instructions soon after them too seldom (Arm erratum 1694299). Compare "
                "loops and functions, not the counts of neighbouring instructions.",
                revision ? "of an early revision" : "whose revision the capture does not give"));
}

static void describe_health(struct capture *capture, const struct decode_counts *by_ring,
                            const struct decode_counts *all)
{
    describe_samples(capture, all);
    describe_attribution(capture, all);
    char *no_collisions = collisions_describe_none(capture);
    health_describe_sampling(capture, all, no_collisions);
    free(no_collisions);
    describe_saturation(capture, by_ring);
    describe_tables(capture, by_ring);
    describe_bias(capture, by_ring);
}

static bool list_packets(struct dump *dump, const struct chunk *chunk, struct error *error)
{
    enum {
        LONGEST_PACKET = 16
    };
    uint8_t window[64 * 1024];
    for (uint64_t done = 0; done < chunk->size;) {
        size_t held = MIN(sizeof window, chunk->size - done), at = 0;
        if (!file_read_at(dump->fd, window, held, chunk->file_offset + done))
            return FAIL_ERRNO(error, "cannot read the trace");
        for (size_t stop = done + held == chunk->size ? held : held - LONGEST_PACKET; at < stop;) {
            struct spe_packet packet = spe_packet_parse(window + at, held - at, chunk->position + done + at);
            dump_packet(dump, chunk->file_offset + done + at, window + at, packet.size);
            spe_packet_describe(&packet, &dump->text);
            buffer_char(&dump->text, '\n');
            at += packet.size;
        }
        done += at;
        if (!dump_flush(dump, error))
            return false;
    }
    return true;
}

const struct trace_format spe_format = {
    .name = "Arm SPE",
    .arch = "aarch64",
    .create_hardware = machine_create,
    .destroy_hardware = machine_destroy,
    .read_info = machine_read_info,
    .take_id_index = machine_take_id_index,
    .has_foreign_tids = spe_contexts_are_foreign,
    .overlap = overlap_of_spe,
    .split = spe_split,
    .create_decoder = spe_decoder_create,
    .destroy_decoder = free,
    .decode = spe_samples_decode,
    .unpack_op_class = spe_op_class_unpack,
    .origin = machine_origin,
    .health = describe_health,
    .list = list_packets,
};
