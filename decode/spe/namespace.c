#include "decode/spe/namespace.h"

#include "decode/spe/attribute.h"

enum {
    UNITS_COMPARED = 16,
    RECORDS_PER_UNIT = 1024,
    ENOUGH_UNDESCRIBED = 8,
};

struct tid_comparison {
    struct attribution by_records;
    size_t read;
    /* Context packets that name the thread that the records name; another that they describe; none of those.
     */
    size_t same, other, undescribed;
};

static void compare_record(struct tid_comparison *comparison, const struct spe_trace *trace, size_t index,
                           size_t count)
{
    const struct capture *capture = comparison->by_records.capture;
    const struct spe_records *records = &trace->records;
    int32_t named = (int32_t)records->context[index], recorded;
    if (!(records->seen[index] & SPE_CONTEXTS) || !named)
        return;
    if (capture->clocks_agree && spe_records_have(records, index, SPE_TIMESTAMP))
        recorded = attribute_timed(&comparison->by_records, records, index,
                                   clock_ns(&capture->clock, records->timestamp[index]));
    else
        recorded = attribute_untimed(&comparison->by_records, trace, index, count).tid;
    if (recorded == named)
        comparison->same++;
    else if (history_thread(&capture->history, named, UINT64_MAX).state != HISTORY_NONE)
        comparison->other++;
    else if (recorded >= 0)
        comparison->undescribed++;
}

static bool compare_group(void *context, const struct spe_trace *trace, size_t count, struct error *error)
{
    (void)error;
    struct tid_comparison *comparison = context;
    for (size_t i = 0; i < count; i++)
        compare_record(comparison, trace, i, count);
    comparison->read += count;
    return comparison->read < RECORDS_PER_UNIT;
}

bool spe_contexts_are_foreign(const struct capture *capture)
{
    const struct rings *rings = &capture->rings;
    struct tid_comparison comparison = {0};
    struct spe_trace *trace = alloc_zeroed(1, sizeof *trace);
    for (size_t i = 0; i < rings->units.count; i += rings->units.count / UNITS_COMPARED + 1) {
        const struct ring *ring = &rings->all.at[rings->units.at[i].ring];
        struct error reported_when_decoding;
        if (ring->index == RING_OF_SAMPLES)
            continue;
        attribution_begin(&comparison.by_records, capture, ring);
        comparison.by_records.contexts = 0;
        comparison.read = 0;
        spe_trace_read(trace, capture->file.fd, ring, &rings->units.at[i], compare_group, &comparison,
                       &reported_when_decoding);
    }
    free(trace);
    /* A few of the host's numbers may be in use in the namespace too, by chance. */
    return comparison.undescribed > 10 * comparison.same &&
           (comparison.undescribed > comparison.other ||
            (comparison.undescribed >= ENOUGH_UNDESCRIBED && 10 * comparison.undescribed > comparison.other));
}
