#include "decode/capture/health.h"

#include "decode/base/text.h"
#include "decode/capture/diagnostics.h"

#include <inttypes.h>

void health_mention_thinning(const struct capture *capture, const struct decode_counts *counts,
                             struct buffer *text)
{
    if (counts->records && capture->options.every > 1) {
        buffer_format(text, " --every kept 1 in %" PRIu64 " of the ", capture->options.every);
        buffer_thousands(text, counts->records);
        buffer_text(text, " records, on top of the hardware's own sampling; weights are scaled to match, and "
                          "other counts are not.");
    }
}

static void describe_off_cpu(struct capture *capture, const struct decode_counts *counts)
{
    if (counts->off_cpu_samples)
        diagnostics_add(
            capture, "off_cpu", counts->off_cpu_samples, NO_ADVICE,
            alloc_format(
                "Samples of time off the CPU, besides the others; the filter event=off-cpu picks them.%s",
                capture->counts.lost_records && capture->recorder_flags
                    ? " Where records were lost, each thread's time is left out until its next switch."
                    : ""));
    if (counts->off_cpu_without_stack == counts->off_cpu_samples)
        diagnostics_if_any(
            capture, "off_cpu_without_stack", counts->off_cpu_without_stack, "record as root",
            "Samples with the time off the CPU, but no stack to say where. A thread leaves the CPU in "
            "the kernel, so its stack needs root, CAP_PERFMON, or perf_event_paranoid at 1 or less.");
    else
        diagnostics_if_any(
            capture, "off_cpu_without_stack", counts->off_cpu_without_stack, NO_ADVICE,
            "Samples with the time off the CPU, but no stack to say where: the thread left the CPU "
            "before recording began, or the stack did not fit in the ring; a larger -m loses fewer.");
    diagnostics_if_any(
        capture, "off_cpu_sums", counts->off_cpu_sums, NO_ADVICE,
        "Samples in which perf has added up all of a thread's waits at one stack. They have no time, "
        "so timelines and filters on time leave them out.");
}

void health_describe_samples(struct capture *capture, const struct decode_counts *counts, struct buffer *text)
{
    if (capture->format && capture->counts.ordinary_samples)
        buffer_text(text, " Ordinary samples lie beside the trace; see 'events'.");
    diagnostics_add(capture, "samples", counts->samples, NO_ADVICE, buffer_take(text));
    health_describe_file(capture, counts);
    describe_off_cpu(capture, counts);
}

static void mention_count(struct buffer *text, uint64_t count, const char *what, const char *advice)
{
    if (count) {
        buffer_thousands(text, count);
        buffer_format(text, " %s %s%s", what, advice, *advice ? " " : "");
    }
}

void health_describe_tasks(struct capture *capture, const struct decode_counts *counts,
                           struct thread_advice advice)
{
    struct buffer text = {0};
    const char *brief = NO_ADVICE; /* nothing can be done about a thread that is exiting */
    if (capture->recorder_flags & RECORDER_FOREIGN_TIDS) {
        mention_count(&text, counts->no_thread,
                      "with no thread: idle, or outside the recorder's PID namespace.", "");
        brief = "record outside the container";
    } else {
        uint64_t in_trace = counts->no_thread - counts->ordinary_no_thread;
        mention_count(&text, in_trace,
                      "with no thread: no context packet, and no switch record that settles it.",
                      advice.detail);
        mention_count(
            &text, counts->ordinary_no_thread,
            "with no thread: the record has no tid, as happens in the last moments of a thread's exit.", "");
        brief = in_trace ? advice.brief : counts->no_process ? ADVICE_LOST : brief;
    }
    mention_count(&text, counts->no_process,
                  "with a tid that no record describes, as happens when records are lost, "
                  "or in a container without switch records.",
                  "");
    if (text.count) {
        buffer_text(&text, "They have no pid and no user symbol, and pid=none selects them.");
    } else if (counts->only_process) {
        buffer_text(&text, "Every sample has its process.");
    } else {
        buffer_text(&text, "Every sample has its thread and process.");
        if (counts->by_context) {
            buffer_char(&text, ' ');
            buffer_thousands(&text, counts->by_context);
            buffer_text(&text, " have it from a context packet.");
        }
    }
    diagnostics_add(capture, "unattributed", counts->no_thread + counts->no_process, brief,
                    buffer_take(&text));
    if (counts->only_process)
        diagnostics_add(
            capture, "unknown_threads", counts->only_process, NO_ADVICE,
            alloc_format("Samples with a process and symbols, but no tid or name: the trace may have "
                         "run on from one of its threads to another, and nothing says where. %s",
                         advice.detail));
}

void health_describe_sampling(struct capture *capture, const struct decode_counts *counts,
                              const char *no_collisions)
{
    const struct scan_counts *scan = &capture->counts;
    diagnostics_always(
        capture, "bad_packets", counts->bad_packets, "see 'spescope dump'", "Every packet was understood.",
        "Records dropped for a packet that made no sense; where many in a row are damaged, at least this "
        "many. 'spescope dump' shows "
        "them.");
    diagnostics_always(
        capture, "cut_records", counts->fragments, "harmless if few; else use a larger -m,SIZE",
        "Every record was whole.",
        "Records without their beginning or their end, as at the edges of a buffer. They are left out.");
    diagnostics_always(
        capture, "truncated", scan->truncated, ADVICE_TRUNCATED, "The trace buffer never filled up.",
        "Times that the trace buffer filled up and sampling paused, so busy periods are under-counted. "
        "Record with a larger buffer (-m,16M) or a longer period (-c).");
    diagnostics_always(
        capture, "partial", scan->partial, "use a larger -c", "The hardware reported no data loss.",
        "Times that the hardware lost data in the middle of a record. Record with a longer period (-c).");
    diagnostics_always(
        capture, "collisions", scan->collisions, ADVICE_COLLISIONS, no_collisions,
        "Stretches of trace in which samples were dropped because another was in flight. Those that remain "
        "are sound, but what follows a slow operation is under-counted. Record with a longer period (-c).");
    diagnostics_always(
        capture, "duplicates", counts->duplicates, NO_ADVICE, "No record came twice.",
        "Records that a later snapshot of the ring held again. Each is counted once, in the first; perf "
        "counts them again.");
    health_describe_lost(capture);
    diagnostics_add(capture, "missing_code", 0, NO_ADVICE,
                    alloc_string("Samples need no program code to be decoded; only instruction trace does."));
}

void health_describe_lost(struct capture *capture)
{
    const struct scan_counts *scan = &capture->counts;
    /* perf repeats the LOST records' totals as LOST_SAMPLES, so the two must not be added. */
    diagnostics_always(
        capture, "lost", MAX(scan->lost_records, scan->lost_samples), ADVICE_LOST,
        "The kernel lost no records.",
        "Records that the kernel dropped. Samples may be missing, or the threads, maps and switches that "
        "give them a "
        "task or a symbol. Record with a larger ring (-m 1024).");
}

static void describe_ordinary(struct capture *capture, const struct decode_counts *counts)
{
    struct buffer text = {0};
    buffer_text(&text,
                counts->records
                    ? "Ordinary samples, each weighted by its period."
                    : "The capture holds no sample. Record for longer, or with a shorter period (-c).");
    if (capture->recorder_flags & RECORDER_NO_TRACE_PMU)
        buffer_text(&text, " The machine had no trace PMU, so there are no latencies or data sources; "
                           "'spescope doctor' says why.");
    if (counts->records && capture->counter_log.states.count)
        buffer_text(&text,
                    " Where a sample reads counters, as with {A,B}:S, each that has moved gives a sample of "
                    "its own event, whose period is how far.");
    health_mention_thinning(capture, counts, &text);
    health_describe_samples(capture, counts, &text);
    health_describe_tasks(capture, counts, (struct thread_advice){.detail = ""});
    health_describe_sampling(capture, counts, "Only SPE has sampling collisions.");
    diagnostics_add(capture, "saturated", 0, NO_ADVICE, alloc_string(NONE_SATURATED));
}

void health_describe(struct capture *capture, const struct decode_counts *by_ring)
{
    struct decode_counts all = {0};
    for (size_t i = 0; i < capture->rings.all.count; i++)
        decode_counts_add(&all, &by_ring[i]);
    catalog_drop_facts(&capture->catalog);
    if (capture->format)
        capture->format->health(capture, by_ring, &all);
    else
        describe_ordinary(capture, &all);
    jit_dumps_describe(capture);
}
