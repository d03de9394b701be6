#include "decode/health.h"

#include "base/text.h"
#include "decode/facts.h"

#include <inttypes.h>

static void describe_samples(struct capture *capture, const struct decode_counts *counts)
{
    struct buffer text = {0};
    const struct ring *ring = capture->rings.all.at;
    bool trace = capture_has_trace(capture);
    const struct perf_event_attr *attr =
        ring && trace ? machine_attr(&capture->machine, &capture->file, ring) : NULL;
    if (!counts->records)
        buffer_format(&text, "The capture holds no %s. Record for longer, or with a shorter period (-c).",
                      trace ? "whole SPE record" : "sample");
    else
        buffer_text(&text, trace ? "One sample is one SPE record."
                                 : "Ordinary samples, each weighted by its period.");
    if (capture->noted & NOTED_NO_TRACE_PMU)
        buffer_text(&text, " The machine had no trace PMU, so there are no latencies or data sources; "
                           "'spescope doctor' says why.");
    if (counts->records && attr && !attr->freq && attr->sample_period)
        buffer_format(&text, " The hardware was asked for one operation in %" PRIu64 ".",
                      (uint64_t)attr->sample_period);
    if (counts->records && capture->options.every > 1)
        buffer_format(&text,
                      " --every kept 1 in %" PRIu64 " of the %" PRIu64 " records, on top of the hardware's "
                      "own sampling; weights are scaled to match, and other counts are not.",
                      capture->options.every, counts->records);
    facts_add(capture, "samples", counts->samples, FACT_NOTE, buffer_take(&text));
}

static void describe_attribution(struct capture *capture, const struct decode_counts *counts)
{
    struct buffer text = {0};
    if (capture->options.raw_spe) {
        buffer_text(&text,
                    "Bare SPE packets name no process and no program; a context packet gives only the tid.");
    } else if (!counts->no_thread && !counts->no_process) {
        buffer_text(&text, "Every sample has its thread and process.");
        if (counts->by_context)
            buffer_format(&text, " %" PRIu64 " have it from a context packet.", counts->by_context);
    } else {
        if (counts->no_thread && (capture->noted & NOTED_FOREIGN_TIDS))
            buffer_format(&text,
                          "%" PRIu64 " with no thread: idle, or outside the recorder's PID namespace. ",
                          counts->no_thread);
        else if (counts->no_thread)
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
    facts_add(capture, "unattributed", counts->no_thread + counts->no_process,
              capture->options.raw_spe ? FACT_NOTE : FACT_WARNING, buffer_take(&text));
    if (!capture->options.raw_spe)
        facts_if_any(
            capture, "untimed", counts->untimed, FACT_NOTE,
            "Samples without a time on the capture's clock. Names and maps are those at the end of each "
            "sample's stretch of trace, which can be wrong around an exec. Record per CPU with ts_enable=1 "
            "and without -k.");
}

static void describe_trace(struct capture *capture, const struct decode_counts *counts)
{
    const struct scan_counts *scan = &capture->counts;
    facts_always(
        capture, "bad_packets", counts->bad_packets, FACT_WARNING, "Every packet was understood.",
        "Records dropped for a packet that made no sense; where many in a row are damaged, at least this "
        "many. 'spescope dump' shows "
        "them.");
    facts_always(
        capture, "cut_records", counts->fragments, FACT_WARNING, "Every record was whole.",
        "Records without their beginning or their end, as at the edges of a buffer. They are left out.");
    facts_always(
        capture, "truncated", scan->truncated, ADVICE_TRUNCATED, "The trace buffer never filled up.",
        "Times that the trace buffer filled up and sampling paused, so busy periods are under-counted. "
        "Record with a larger buffer (-m,16M) or a longer period (-c).");
    facts_always(
        capture, "partial", scan->partial, "use a larger -c", "The hardware reported no data loss.",
        "Times that the hardware lost data in the middle of a record. Record with a longer period (-c).");
    facts_always(
        capture, "collisions", scan->collisions, ADVICE_COLLISIONS, "No sampling collisions were flagged.",
        "Stretches of trace in which samples were dropped because another was in flight. Those that remain "
        "are sound, but what follows a slow operation is under-counted. Record with a longer period (-c).");
    facts_always(
        capture, "duplicates", counts->duplicates, FACT_NOTE, "No record came twice.",
        "Records that a later snapshot of the ring held again. Each is counted once, in the first; perf "
        "counts them again.");
    /* perf repeats the LOST records' totals as LOST_SAMPLES, so the two must not be added. */
    facts_always(
        capture, "lost", MAX(scan->lost_records, scan->lost_samples), ADVICE_LOST,
        "The kernel lost no records.",
        "Records that the kernel dropped. Samples may be missing, or the threads, maps and switches that "
        "give them a "
        "task or a symbol. Record with a larger ring (-m 1024).");
}

/* A counter's width shows in the data: one of 12 bits never passes 4095. */
static void describe_saturation(struct capture *capture, const struct decode_counts *by_ring)
{
    uint64_t count = 0;
    for (size_t i = 0; i < capture->rings.all.count; i++) {
        bool wide = by_ring[i].longest > 0xFFF;
        count += wide ? by_ring[i].at_16_bits : by_ring[i].at_12_bits;
        if (by_ring[i].longest)
            capture->catalog.origins.at[capture_origin_of_ring(capture, i)].latency_limit =
                wide ? 0xFFFF : 0xFFF;
    }
    facts_always(
        capture, "saturated", count, FACT_NOTE, "No latency reached the limit of its counter.",
        "Samples whose latency stands at its counter's limit (4095 or 65535 cycles) and means \"at least\". "
        "Sums, means and percentiles that include them are too low.");
}

static void describe_tables(struct capture *capture, const struct decode_counts *by_ring)
{
    uint64_t count = 0;
    for (size_t i = 0; capture_has_trace(capture) && i < capture->rings.all.count; i++)
        if (machine_table(&capture->machine, &capture->file, &capture->rings.all.at[i]) == TABLE_NONE)
            count += by_ring[i].samples;
    facts_if_any(
        capture, "no_source_table", count, FACT_NOTE,
        "Samples from a CPU whose model, or whose data-source values, are not known. Their sources are "
        "inferred "
        "from event bits, which cannot tell DRAM from another core's cache. If you know that it matches a "
        "known model, name that with --cpu-model.");
}

void health_describe(struct capture *capture, const struct decode_counts *by_ring)
{
    struct decode_counts all = {0};
    for (size_t i = 0; i < capture->rings.all.count; i++)
        decode_counts_add(&all, &by_ring[i]);
    catalog_drop_facts(&capture->catalog);
    describe_samples(capture, &all);
    health_describe_file(capture, &all);
    describe_attribution(capture, &all);
    describe_trace(capture, &all);
    describe_saturation(capture, by_ring);
    describe_tables(capture, by_ring);
    facts_add(capture, "missing_code", 0, FACT_NOTE,
              alloc_string("Samples need no program code to be decoded; only instruction trace does."));
}
