#include "record/perfdata/preamble.h"

#include "record/synth/record_builder.h"

enum {
    ENTRIES_IN_A_RECORD = 1024
};

static void add_clock(const struct clock *clock, struct buffer *out)
{
    if (!clock->known)
        return;
    size_t start = record_builder_begin(out, RECORD_TIME_CONV, 0);
    uint64_t capabilities = 1U | (unsigned)(clock->mask != UINT64_MAX) << 8;
    buffer_add(out,
               (uint64_t[]){clock->shift, clock->mult, clock->zero, clock->cycles, clock->mask, capabilities},
               48);
    record_builder_end(out, start);
}

static void add_id_index(const struct events *events, struct buffer *out)
{
    for (size_t first = 0; first < events->event_fds.count; first += ENTRIES_IN_A_RECORD) {
        size_t count = MIN(ENTRIES_IN_A_RECORD, events->event_fds.count - first),
               start = record_builder_begin(out, RECORD_ID_INDEX, 0);
        record_builder_u64(out, count);
        for (const struct event_fd *event_fd = events->event_fds.at + first; count--; event_fd++)
            buffer_add(
                out,
                (int64_t[]){(int64_t)event_fd->id, (int64_t)event_fd->ring, event_fd->cpu, event_fd->tid},
                32);
        record_builder_end(out, start);
    }
}

static void add_notes(const struct perf_header *header, struct buffer *out)
{
    const struct plan *plan = header->events->plan;
    size_t start = record_builder_begin_note(out, META_FLAGS);
    record_builder_u64(out, RECORDER_IS_SPESCOPE |
                                (plan->host->own_pid_namespace ? RECORDER_FOREIGN_TIDS : 0) |
                                (host_cpus_are_alike(plan->host) ? RECORDER_CPUS_ALIKE : 0) |
                                (plan_fell_back(plan) ? RECORDER_NO_TRACE_PMU : 0) |
                                (plan->request->flight ? 0 : RECORDER_KEEPS_ALL));
    record_builder_end(out, start);
    start = record_builder_begin_note(out, META_IDENTITY);
    buffer_add(out, &header->identity, sizeof header->identity);
    record_builder_end(out, start);
    start = record_builder_begin_note(out, META_PAGE_SIZE);
    record_builder_u64(out, plan->host->page_bytes);
    record_builder_end(out, start);
    for (unsigned feature = FEATURE_BUILD_ID + 1; feature <= FEATURE_CLOCK_DATA; feature++)
        perf_header_note_feature(header, feature, out);
}

void preamble_records(const struct perf_header *header, struct buffer *out)
{
    const struct events *events = header->events;
    add_clock(&events->clock, out);
    add_id_index(events, out);
    add_notes(header, out);
}
