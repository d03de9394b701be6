/* The facts about the file itself, and about its ordinary samples. */
#include "decode/health.h"

#include "base/text.h"
#include "decode/facts.h"

#include <inttypes.h>

static void describe_events(struct capture *capture, const struct decode_counts *counts)
{
    struct names events = {0};
    VEC_EACH (origin, capture->catalog.origins)
        if (origin->event && !capture_has_trace(capture))
            names_add(&events, origin->event);
    facts_if_any(
        capture, "events", events.texts.count > 1 ? events.texts.count : 0, "filter on event",
        "The samples are of several events, whose weights do not add up to anything. --group-by event "
        "lists them, "
        "and a filter such as event=cycles picks one.");
    names_free(&events);
    facts_if_any(capture, "other_samples", capture_has_trace(capture) ? capture->counts.ordinary_samples : 0,
                 FACT_WARNING,
                 "Ordinary samples beside the trace, which this version of spescope does not show.");
    facts_if_any(
        capture, "short_stacks", counts->short_stacks, FACT_WARNING,
        "Stacks that could not be unwound to their end, for want of a binary or because they are neither "
        "x86-64 nor "
        "AArch64. Supply the binaries with --symfs, and add --rebuild.");
}

static void describe_file(struct capture *capture, const struct decode_counts *counts)
{
    const struct perf_file *file = &capture->file;
    const struct scan_counts *scan = &capture->counts;
    struct buffer text = {0};
    if (file->unfinished ||
        (capture->noted && !file->has_features && !file->missing && !capture->options.growing))
        buffer_text(&text, "The recorder did not finish the file. ");
    if (file->missing)
        buffer_format(&text, "The file is %" PRIu64 " bytes shorter than its header says. ", file->missing);
    if (scan->damage)
        buffer_format(&text, "Reading stopped at byte %" PRIu64 " of %" PRIu64 ": %s. ", scan->damage_at,
                      file->size, scan->damage);
    if (!capture->noted && (file->unfinished || file->missing || file->bad_features))
        buffer_text(
            &text,
            "Its closing sections cannot all be read, so build IDs and the CPU model may be missing. ");
    if (text.count) {
        buffer_text(&text, "Everything before the damage is used.");
        facts_add(capture, "damaged_file", 1, FACT_WARNING, buffer_take(&text));
    }
    facts_if_any(capture, "bad_records", scan->bad_records + counts->bad_samples, FACT_WARNING,
                 "Records too short for their kind, or with impossible contents. They are left out.");
    facts_if_any(capture, "unknown_records", scan->unknown_records, FACT_NOTE,
                 "Records of a type that spescope does not know.");
}

void health_describe_file(struct capture *capture, const struct decode_counts *counts)
{
    describe_file(capture, counts);
    describe_events(capture, counts);
}
