#include "decode/tasks/jit_versions.h"

#include "decode/base/search.h"
#include "decode/jit/jitdump.h"

static uint64_t offset_of(const struct clock_pair *moment)
{
    return moment->own - moment->monotonic;
}

/* NTP steers CLOCK_MONOTONIC and not perf's clock, so between two moments they drift apart. */
uint64_t jit_clock_convert(const struct jit_clock *clock, uint64_t time)
{
    if (clock->counter.known)
        return clock_ns(&clock->counter, time);
    if (!clock->moments.count)
        return time;
    size_t after = UPPER_BOUND(clock->moments.at, clock->moments.count, monotonic, time);
    const struct clock_pair *before = &clock->moments.at[after - (after > 0)];
    __int128_t converted = (__int128_t)time + (int64_t)offset_of(before);
    if (after && after < clock->moments.count)
        converted += (__int128_t)(int64_t)(offset_of(before + 1) - offset_of(before)) *
                     (time - before->monotonic) / (before[1].monotonic - before->monotonic);
    return (uint64_t)MAX(converted, 0);
}

static void timeline_free(struct jit_timeline *timeline)
{
    if (!timeline)
        return;
    jitdump_release(timeline->dump);
    VEC_FREE(timeline->clock.moments);
    VEC_FREE(timeline->objects);
    free(timeline);
}

void jit_versions_set(struct jit_versions *versions, uint64_t object, struct jit_timeline *timeline)
{
    while (versions->by_object.count <= object)
        VEC_PUSH(versions->by_object, NULL);
    timeline_free(versions->by_object.at[object]);
    versions->by_object.at[object] = timeline;
}

void jit_versions_free(struct jit_versions *versions)
{
    VEC_EACH (timeline, versions->by_object)
        timeline_free(*timeline);
    VEC_FREE(versions->by_object);
}

/* Whether the change came by `time`. Keeps the span on that side of it. */
static bool has_happened(uint64_t change, uint64_t time, struct map_span *span)
{
    if (change <= time)
        span->from = MAX(span->from, change);
    else
        span->until = MIN(span->until, change - 1);
    return change <= time;
}

uint32_t jit_versions_find(const struct jit_versions *versions, uint32_t object, uint64_t address,
                           uint64_t time, struct map_span *span)
{
    const struct jit_timeline *timeline =
        object < versions->by_object.count ? versions->by_object.at[object] : NULL;
    if (!timeline)
        return object;
    struct jitdump_cover cover = jitdump_cover(timeline->dump, address);
    const struct jit_load *current = NULL, *possible = NULL;
    size_t possibles = 0;
    bool ever = false;
    for (const struct jit_load *load; (load = jitdump_cover_next(&cover)); ever = true) {
        uint64_t earliest = jit_clock_convert(&timeline->clock, load->time);
        if (!has_happened(earliest, time, span))
            continue;
        possibles++;
        possible = !possible || load > possible ? load : possible;
        if (has_happened(earliest + timeline->clock.doubt, time, span) && (!current || load > current))
            current = load;
    }
    if (possibles == 1) /* there was nothing else to run */
        current = possible;
    span->start = MAX(span->start, cover.start);
    span->last = MIN(span->last, cover.last);
    if (cover.in_excess &&
        has_happened(jit_clock_convert(&timeline->clock, timeline->dump->excess.time), time, span))
        return timeline->no_code;
    if (current != possible)
        return object;
    if (!current)
        return ever ? timeline->no_code : object;
    return current->overlapped && current->version <= timeline->objects.count
               ? timeline->objects.at[current->version - 1]
               : object;
}
