#include "decode/health.h"

#include "base/text.h"

#include <inttypes.h>

enum severity {
    NOTE,
    WARNING,
};

static void add(struct capture *capture, const char *item, uint64_t count, enum severity severity,
                char *detail)
{
    int64_t shown = (int64_t)MIN(count, INT64_MAX);
    VEC_PUSH(capture->catalog.facts,
             (struct fact){alloc_string(item), shown, count && severity == WARNING, detail});
}

/* An item that is listed even when there is nothing to report. */
static void always(struct capture *capture, const char *item, uint64_t count, enum severity severity,
                   const char *if_none, const char *if_some)
{
    add(capture, item, count, severity, alloc_string(count ? if_some : if_none));
}

static void if_any(struct capture *capture, const char *item, uint64_t count, enum severity severity,
                   const char *detail)
{
    if (count)
        add(capture, item, count, severity, alloc_string(detail));
}

static void describe_samples(struct capture *capture, const struct decode_counts *counts)
{
    struct buffer text = {0};
    const struct ring *ring = capture->rings.all.at;
    const struct perf_event_attr *attr =
        ring ? machine_attr(&capture->machine, &capture->file, ring->cpu) : NULL;
    if (!counts->records)
        buffer_text(&text,
                    "The capture holds no whole SPE record. Record for longer, or with a shorter period "
                    "(-c) or fewer filters.");
    else
        buffer_text(&text, "One sample is one SPE record.");
    if (counts->records && attr && !attr->freq && attr->sample_period)
        buffer_format(&text, " The hardware was asked for one operation in %" PRIu64 ".",
                      (uint64_t)attr->sample_period);
    if (counts->records && capture->options.every > 1)
        buffer_format(&text,
                      " --every kept 1 in %" PRIu64 " of the %" PRIu64 " records, on top of the hardware's "
                      "own sampling; weights are scaled to match, and other counts are not.",
                      capture->options.every, counts->records);
    add(capture, "samples", counts->samples, NOTE, buffer_take(&text));
}

static void describe_attribution(struct capture *capture, const struct decode_counts *counts)
{
    struct buffer text = {0};
    if (capture->options.raw_spe) {
        buffer_text(&text,
                    "Bare SPE packets name no process and no program; a context packet gives only the tid.");
    } else if (!counts->no_thread && !counts->no_process) {
        buffer_format(&text, "Every sample has its thread and process (%" PRIu64 " by context packet).",
                      counts->by_context);
    } else {
        if (counts->no_thread)
            buffer_format(&text,
                          "%" PRIu64 " with no thread: no context packet, and no switch record that settles "
                          "it. Record as root, or with --switch-events and ts_enable=1. ",
                          counts->no_thread);
        if (counts->no_process)
            buffer_format(&text,
                          "%" PRIu64 " with a tid that no record describes, as happens when recording inside "
                          "a container or when records are lost. ",
                          counts->no_process);
        buffer_text(&text, "They have no pid and no user symbol, and pid=none selects them.");
    }
    add(capture, "unattributed", counts->no_thread + counts->no_process,
        capture->options.raw_spe ? NOTE : WARNING, buffer_take(&text));
    if (!capture->options.raw_spe)
        if_any(
            capture, "untimed", counts->untimed, NOTE,
            "Samples without a time on the capture's clock. Names and maps are those at the end of each "
            "sample's stretch of trace, which can be wrong around an exec. Record per CPU with ts_enable=1 "
            "and without -k.");
}

static void describe_trace(struct capture *capture, const struct decode_counts *counts)
{
    const struct scan_counts *scan = &capture->counts;
    always(capture, "bad_packets", counts->bad_packets, WARNING, "Every packet was understood.",
           "Each cost the record that it stood in, and decoding went on with the next. 'spescope dump' shows "
           "them.");
    always(capture, "cut_records", counts->fragments, WARNING, "Every record was whole.",
           "Records without their beginning or their end, as at the edges of a buffer. They are left out.");
    always(capture, "truncated", scan->truncated, WARNING, "The trace buffer never filled up.",
           "Times that the trace buffer filled up and sampling paused, so busy periods are under-counted. "
           "Record with a larger buffer (-m,16M) or a longer period (-c).");
    always(capture, "partial", scan->partial, WARNING, "The hardware reported no data loss.",
           "Times that the hardware lost data in the middle of a record. Record with a longer period (-c).");
    always(
        capture, "collisions", scan->collisions, WARNING, "No sampling collisions were flagged.",
        "Stretches of trace in which samples were dropped because another was in flight. Those that remain "
        "are sound, but what follows a slow operation is under-counted. Record with a longer period (-c).");
    /* perf repeats the LOST records' totals as LOST_SAMPLES, so the two must not be added. */
    always(capture, "lost", MAX(scan->lost_records, scan->lost_samples), WARNING,
           "The kernel lost no records.",
           "Records that the kernel dropped. Threads, maps or switches may be missing, so samples may lack a "
           "task or a symbol. Record with a larger ring (-m 1024).");
}

/* A counter's width shows in the data: one of 12 bits never passes 4095. */
static void describe_saturation(struct capture *capture, const struct decode_counts *by_ring)
{
    uint64_t count = 0;
    for (size_t i = 0; i < capture->rings.all.count; i++)
        count += by_ring[i].longest > 0xFFF ? by_ring[i].at_16_bits : by_ring[i].at_12_bits;
    always(
        capture, "saturated", count, NOTE, "No latency reached the limit of its counter.",
        "Samples whose latency stands at its counter's limit (4095 or 65535 cycles) and means \"at least\". "
        "Sums, means and percentiles that include them are too low.");
}

static void describe_tables(struct capture *capture, const struct decode_counts *by_ring)
{
    uint64_t count = 0;
    for (size_t i = 0; i < capture->rings.all.count; i++) {
        const struct cpu_model *model =
            cpu_model_find(machine_midr(&capture->machine, &capture->file, capture->rings.all.at[i].cpu));
        if (!model || model->table == TABLE_NONE)
            count += by_ring[i].samples;
    }
    if_any(capture, "no_source_table", count, NOTE,
           "Samples from a CPU whose model, or whose data-source values, are not known. Their sources are "
           "inferred "
           "from event bits, which cannot tell DRAM from another core's cache. If you know that it matches a "
           "known model, name that with --cpu-model.");
}

static void describe_file(struct capture *capture)
{
    const struct perf_file *file = &capture->file;
    const struct scan_counts *scan = &capture->counts;
    struct buffer text = {0};
    if (file->unfinished)
        buffer_text(&text, "The recorder did not finish the file. ");
    if (file->missing)
        buffer_format(&text, "The file is %" PRIu64 " bytes shorter than its header says. ", file->missing);
    if (scan->damage)
        buffer_format(&text, "Reading stopped at byte %" PRIu64 " of %" PRIu64 ": %s. ", scan->damage_at,
                      file->size, scan->damage);
    if (file->unfinished || file->missing || file->bad_features)
        buffer_text(
            &text,
            "Its closing sections cannot all be read, so build IDs and the CPU model may be missing. ");
    if (text.count) {
        buffer_text(&text, "Everything before the damage is used.");
        add(capture, "damaged_file", 1, WARNING, buffer_take(&text));
    }
    if_any(capture, "bad_records", scan->bad_records, WARNING,
           "Records too short for their kind, or with impossible contents. They are left out.");
    if_any(capture, "unknown_records", scan->unknown_records, NOTE,
           "Records of a type that spescope does not know.");
    if_any(capture, "other_samples", scan->ordinary_samples, WARNING,
           "Ordinary samples of other events, which this version of spescope does not show.");
}

void health_describe(struct capture *capture, const struct decode_counts *by_ring)
{
    struct decode_counts all = {0};
    for (size_t i = 0; i < capture->rings.all.count; i++)
        decode_counts_add(&all, &by_ring[i]);
    describe_samples(capture, &all);
    describe_file(capture);
    describe_attribution(capture, &all);
    describe_trace(capture, &all);
    describe_saturation(capture, by_ring);
    describe_tables(capture, by_ring);
}
