/* The diagnostics about the file itself, and about its ordinary samples. */
#include "decode/capture/health.h"

#include "decode/base/text.h"
#include "decode/capture/diagnostics.h"
#include "decode/symbols/advice.h"

#include <inttypes.h>

enum {
    EVENTS_LISTED = 8,
    RARE = 10, /* any program has a few stacks of one frame: fewer than one in so many */
};

static bool is_ordinary(const struct capture *capture, size_t origin)
{
    return capture->origins.keys.at[origin].tag >= 2;
}

/* The units of one kind of trace count as one event, though each has a name. */
static void describe_events(struct capture *capture)
{
    struct string_pool events = {0};
    size_t ordinary = 0;
    for (size_t i = 1; i < capture->catalog.origins.count; i++) {
        const char *event = capture->catalog.origins.at[i].event;
        size_t known = events.texts.count;
        if (event && string_pool_add(&events, event) == known)
            ordinary += is_ordinary(capture, i);
    }
    size_t count = ordinary + (ordinary < events.texts.count);
    struct buffer list = {0};
    free(string_pool_sort(&events));
    for (size_t i = 0; i < MIN(events.texts.count, EVENTS_LISTED); i++)
        buffer_join(&list, ", ", string_pool_text(&events, i));
    if (count > 1)
        diagnostics_add(
            capture, "events", count, NO_ADVICE,
            alloc_format("The samples are of several events: %s%s. Their weights cannot be added, so views "
                         "keep them apart; the filter event=NAME picks one.",
                         buffer_string(&list), events.texts.count > EVENTS_LISTED ? " and more" : ""));
    buffer_free(&list);
    string_pool_free(&events);
}

static void describe_branch_stacks(struct capture *capture, const struct decode_counts *counts)
{
    if (!counts->branch_entries && !counts->empty_branch_entries)
        return;
    struct buffer text = {0};
    buffer_text(&text,
                "Entries of the samples' branch stacks. The views branches and targets count them, as does "
                "any other under the filter op=branch.");
    if (counts->empty_branch_entries) {
        buffer_text(&text, " ");
        buffer_thousands(&text, counts->empty_branch_entries);
        buffer_text(&text, " of the ");
        buffer_thousands(&text, counts->branch_entries + counts->empty_branch_entries);
        buffer_text(&text, " recorded are empty, and left out; perf counts them.");
    }
    diagnostics_add(capture, "branch_entries", counts->branch_entries, NO_ADVICE, buffer_take(&text));
}

static void describe_depths(struct capture *capture, const struct depth_counts *counts)
{
    uint64_t one_frame = counts->one_frame_chains + counts->one_frame_unwound;
    diagnostics_if_any(
        capture, "one_frame_stacks", one_frame * RARE >= counts->with_user_frames ? one_frame : 0, NO_ADVICE,
        counts->one_frame_chains >= counts->one_frame_unwound
            ? "Stacks that are one frame deep. Record with --call-graph dwarf, or build with "
              "-fno-omit-frame-pointer."
            : "Stacks that are one frame deep, for want of call-frame information. Supply the binary or "
              "its debug file with --symfs DIR, or build with -fasynchronous-unwind-tables.");
    diagnostics_if_any(
        capture, "cut_stack_copies", counts->beyond_copy, NO_ADVICE,
        "Stacks that lack their outer callers, which lay beyond the recorded copy. Record with "
        "--call-graph dwarf,65528 for the largest copy.");
    diagnostics_if_any(
        capture, "cut_call_chains",
        counts->at_own_limit + (counts->beyond_usual_limit ? 0 : counts->at_usual_limit), NO_ADVICE,
        counts->at_own_limit
            ? "Stacks that lack their outer callers, being as deep as the event's max-stack. Record with a "
              "larger one."
            : "Stacks that lack their outer callers, since the kernel stops at 127 frames. Before "
              "recording, run 'sudo sysctl kernel.perf_event_max_stack=1024'.");
}

static void describe_short_stacks(struct capture *capture, uint64_t count)
{
    struct string_pool names = {0};
    struct buffer text = {0};
    VEC_EACH (object, capture->catalog.objects)
        if (code_was_missing(object))
            string_pool_add(&names, catalog_object_name(object));
    buffer_text(&text, "Stacks that could not be unwound to their end, ");
    if (names.texts.count) {
        buffer_text(&text, "for want of ");
        advice_add_names(&names, &text);
        buffer_text(&text, ". Put the builds that ran in a folder DIR, and add --symfs DIR.");
    } else {
        buffer_text(&text, "because they are neither x86-64 nor AArch64.");
    }
    diagnostics_if_any(capture, "short_stacks", count,
                       names.texts.count ? "supply the binaries with --symfs"
                                         : "record with frame pointers (-g)",
                       buffer_string(&text));
    buffer_free(&text);
    string_pool_free(&names);
}

static void describe_stacks(struct capture *capture, const struct decode_counts *counts)
{
    describe_short_stacks(capture, counts->short_stacks);
    diagnostics_if_any(
        capture, "kernel_only_stacks", counts->kernel_only_stacks, NO_ADVICE,
        "Samples whose callers in user code were to come in a deferred record that the capture lacks: the "
        "thread was still in the kernel when recording ended, or the record was lost.");
    describe_depths(capture, &counts->depths);
}

static void describe_file(struct capture *capture, const struct decode_counts *counts)
{
    const struct perf_file *file = &capture->file;
    const struct scan_counts *scan = &capture->counts;
    struct buffer text = {0};
    if (capture->options.damage)
        buffer_text(&text, capture->options.damage);
    if (file->unfinished || ((capture->recorder_flags & RECORDER_IS_SPESCOPE) && !file->has_features &&
                             !file->missing && !capture->options.growing))
        buffer_text(&text, "The recorder did not finish the file, or is still writing it. ");
    if (file->missing)
        buffer_format(&text, "The file is %" PRIu64 " bytes shorter than its header says. ", file->missing);
    if (scan->damage)
        buffer_format(&text, "Reading stopped at byte %" PRIu64 " of %" PRIu64 ": %s. ", scan->damage_at,
                      file->size, scan->damage);
    if (!(capture->recorder_flags & RECORDER_IS_SPESCOPE) &&
        (file->unfinished || file->missing || file->bad_features))
        buffer_text(
            &text,
            "Its closing sections cannot all be read, so build IDs and the CPU model may be missing. ");
    if (text.count) {
        buffer_text(&text, "Everything before the damage is used.");
        diagnostics_add(capture, "damaged_file", 1, "copy or record it again", buffer_take(&text));
    }
    diagnostics_if_any(
        capture, "bad_records", scan->bad_records + counts->bad_samples, "see 'spescope dump'",
        "Records too short for their kind, with impossible contents, or of an event that the file "
        "does not list. They are left out.");
    diagnostics_if_any(
        capture, "deep_forks", capture->history.spaces.too_deep, "record the deepest processes with -p",
        "Processes that descend from more than 1024 forks without an exec. What was mapped before the "
        "last 1024 is not known in them, so their code may read [unknown].");
    diagnostics_if_any(capture, "unknown_records", scan->unknown_records, NO_ADVICE,
                       "Records of a type that spescope does not know. They are skipped.");
    diagnostics_if_any(capture, "unknown_features", file->features.unknown, NO_ADVICE,
                       "Sections of the header that spescope does not know. They are skipped.");
}

static void describe_trigger(struct capture *capture)
{
    const struct recorder_meta *meta = &capture->recorder_meta;
    if (!meta->trigger)
        return;
    diagnostics_add(capture, "trigger_hits", meta->hits.count, NO_ADVICE,
                    alloc_format("Calls of %s that have a snapshot.", meta->trigger));
    diagnostics_add(capture, "skipped_hits", meta->skipped_hits, NO_ADVICE,
                    alloc_format("Calls of it that have none: they came too soon after others, or after the "
                                 "limit on what is kept.%s",
                                 meta->skipped_more ? " This is a lower bound: calls came so fast that the "
                                                      "breakpoint was off for part of the time."
                                                    : ""));
}

void health_describe_file(struct capture *capture, const struct decode_counts *counts)
{
    describe_file(capture, counts);
    describe_events(capture);
    describe_trigger(capture);
    diagnostics_if_any(capture, "marked_snapshots",
                       capture->recorder_flags & RECORDER_KEEPS_ALL ? capture->snapshots : 0, NO_ADVICE,
                       "Snapshots that only divide the recording. It kept every sample between them.");
    describe_branch_stacks(capture, counts);
    describe_stacks(capture, counts);
}
