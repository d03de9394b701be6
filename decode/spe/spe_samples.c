/* SPE records, as rows of a batch. A group of records goes through one short loop after another, each of
 * which keeps what it needs in registers. */
#include "decode/spe/spe_samples.h"

#include "decode/base/hot.h"
#include "decode/model/clock_convert.h"
#include "decode/spe/attribute.h"
#include "decode/spe/machine.h"
#include "decode/spe/op_class_key.h"

struct spe_decoder {
    struct attribution attribution; /* these three are of the ring being decoded */
    enum source_table table;
    uint32_t origin;
    struct spe_trace trace;
    size_t in_trace;        /* records that it holds now */
    bool any_timed;         /* one of those has a timestamp on the capture's clock */
    struct code_query code; /* for each of them */
};

_Static_assert((int)SPE_GROUP <= LOCATOR_CODE_LIMIT, "a group is looked up at once");

/* Records `first` to `end` of the trace become the batch's rows from `row` on. */
struct group {
    size_t first, end, row;
};

/* A column of the batch, for indices of the trace's records less `first`. */
static inline uint64_t *column_of(struct decoder *decoder, struct group group, enum field field)
{
    return decoder->batch.values[field] + group.row;
}

static inline uint32_t flag_if(uint32_t seen, enum spe_field from, enum field to)
{
    return (seen >> from & 1) << to;
}

/* Returns the fields that any of the rows has. */
HOT static uint32_t mark_present(struct decoder *decoder, struct group group)
{
    const struct spe_decoder *spe = decoder->format_state;
    const uint16_t *all_seen = spe->trace.records.seen, *totals = spe->trace.records.total;
    const enum field stamp = decoder->capture->clock.known ? FIELD_TIME : FIELD_TICKS;
    const uint16_t contexts = (uint16_t)spe->attribution.contexts;
    uint32_t *restrict present = decoder->batch.present + group.row, in_any = 0;
    for (size_t i = group.first; i < group.end; i++) {
        uint32_t seen = all_seen[i];
        in_any |= *present++ = DECODER_FIELDS | flag_if(seen, SPE_TOTAL, FIELD_TOTAL_LAT) |
                               flag_if(seen, SPE_ISSUE, FIELD_ISSUE_LAT) |
                               flag_if(seen, SPE_XLAT, FIELD_XLAT_LAT) |
                               flag_if(seen, SPE_VADDR, FIELD_VADDR) | flag_if(seen, SPE_PADDR, FIELD_PADDR) |
                               flag_if(seen, SPE_TARGET, FIELD_TARGET) | flag_if(seen, SPE_TIMESTAMP, stamp);
    }
    uint16_t at_12_bits = 0, at_16_bits = 0, longest = 0, by_context = 0;
    for (size_t i = group.first; i < group.end; i++) {
        uint16_t cycles = totals[i] & (uint16_t) - (all_seen[i] >> SPE_TOTAL & 1);
        at_12_bits = (uint16_t)(at_12_bits + (cycles == 0xFFF));
        at_16_bits = (uint16_t)(at_16_bits + (cycles == 0xFFFF));
        longest = MAX(longest, cycles);
        by_context = (uint16_t)(by_context + ((uint16_t)(all_seen[i] & contexts) != 0));
    }
    decoder->counts.at_12_bits += at_12_bits;
    decoder->counts.at_16_bits += at_16_bits;
    decoder->counts.longest = MAX(decoder->counts.longest, longest);
    decoder->counts.by_context += by_context;
    return in_any;
}

static ALWAYS_INLINE void fill(uint64_t *column, size_t count, uint64_t value)
{
    for (size_t i = 0; i < count; i++)
        column[i] = value;
}

static ALWAYS_INLINE void widen(uint64_t *column, size_t count, const uint16_t *values)
{
    for (size_t i = 0; i < count; i++)
        column[i] = values[i];
}

/* The fields that need no looking up. */
HOT static void copy_fields(struct decoder *decoder, struct group group, uint32_t in_any)
{
    const struct spe_decoder *spe = decoder->format_state;
    const struct spe_records *records = &spe->trace.records;
    const size_t first = group.first, count = group.end - first;
    fill(column_of(decoder, group, FIELD_ORIGIN), count, spe->origin);
    fill(column_of(decoder, group, FIELD_SNAPSHOT), count, spe->trace.chunk->snapshot);
    fill(column_of(decoder, group, FIELD_WEIGHT), count, decoder->capture->options.every);
    widen(column_of(decoder, group, FIELD_TOTAL_LAT), count, records->total + first);
    widen(column_of(decoder, group, FIELD_ISSUE_LAT), count, records->issue + first);
    widen(column_of(decoder, group, FIELD_XLAT_LAT), count, records->xlat + first);
    uint64_t *restrict vaddrs = column_of(decoder, group, FIELD_VADDR);
    uint64_t *restrict paddrs = column_of(decoder, group, FIELD_PADDR);
    uint64_t *restrict targets = column_of(decoder, group, FIELD_TARGET);
    for (size_t i = 0; in_any >> FIELD_VADDR & 1 && i < count; i++)
        vaddrs[i] = spe_data_address(records->vaddr[first + i]);
    for (size_t i = 0; in_any >> FIELD_PADDR & 1 && i < count; i++)
        paddrs[i] = records->paddr[first + i] & SPE_ADDRESS_BITS;
    for (size_t i = 0; in_any >> FIELD_TARGET & 1 && i < count; i++)
        targets[i] = spe_code_address(records->target[first + i]);
}

static void find_times(struct decoder *decoder, struct group group)
{
    struct spe_decoder *spe = decoder->format_state;
    const struct clock *clock = &decoder->capture->clock;
    const uint64_t *ticks = spe->trace.records.timestamp + group.first;
    const size_t count = group.end - group.first;
    uint64_t *times = spe->code.times + group.first;
    if (clock->known)
        clock_convert_all(clock, ticks, count, times);
    else
        memcpy(times, ticks, count * sizeof *times);
    memcpy(column_of(decoder, group, clock->known ? FIELD_TIME : FIELD_TICKS), times, count * sizeof *times);
}

HOT static void find_op_classes(struct decoder *decoder, struct group group)
{
    const struct spe_decoder *spe = decoder->format_state;
    const struct spe_records *records = &spe->trace.records;
    const enum source_table table = spe->table;
    uint64_t tags[SPE_GROUP];
    for (size_t i = group.first; i < group.end; i++)
        tags[i] = spe_op_class_tag(records, i, table);
    struct intern *kinds = &decoder->capture->op_classes.keys;
    intern_add_all(kinds, records->events + group.first, tags + group.first, group.end - group.first,
                   column_of(decoder, group, FIELD_KIND));
}

/* Finds the task of the first record, and returns where the run of those ends that are sure to have the same.
 */
static ALWAYS_INLINE size_t find_task(struct decoder *decoder, struct group group)
{
    struct spe_decoder *spe = decoder->format_state;
    const struct spe_records *records = &spe->trace.records;
    uint64_t *times = spe->code.times;
    size_t first = group.first, end = first + 1;
    if (decoder->capture->clocks_agree && spe_records_have(records, first, SPE_TIMESTAMP)) {
        int32_t tid = attribute_timed(&spe->attribution, records, first, times[first]);
        decoder_set_task(decoder, group.row, tid, times[first]);
        const struct known_task *task = &decoder->locator.current;
        end =
            attribute_timed_run(&spe->attribution, records, times, first, group.end, task->from, task->until);
    } else {
        struct attributed who = attribute_untimed(&spe->attribution, &spe->trace, first, spe->in_trace);
        decoder_set_task(decoder, group.row, who.tid, who.time);
        if (!spe->any_timed)
            end = attribute_untimed_run(&spe->attribution, &spe->trace, first, group.end);
        fill(times + first, end - first, who.time);
        decoder->counts.untimed += end - first;
    }
    decoder_count_task(decoder, end - first - 1);
    return end;
}

HOT static void find_tasks(struct decoder *decoder, struct group rest)
{
    struct spe_decoder *spe = decoder->format_state;
    while (rest.first < rest.end) {
        const size_t end = find_task(decoder, rest), count = end - rest.first;
        const uint32_t space = decoder->locator.current.space;
        fill(column_of(decoder, rest, FIELD_TASK), count, decoder->locator.current.task);
        for (size_t i = rest.first; i < end; i++)
            spe->code.spaces[i] = space;
        rest = (struct group){end, rest.end, rest.row + count};
    }
}

HOT static void find_code(struct decoder *decoder, struct group group)
{
    struct spe_decoder *spe = decoder->format_state;
    const struct spe_records *records = &spe->trace.records;
    struct code_query *code = &spe->code;
    uint16_t in_all = UINT16_MAX;
    for (size_t i = group.first; i < group.end; i++)
        code->addresses[i] = spe_code_address(records->pc[i]);
    for (size_t i = group.first; i < group.end; i++) {
        code->timed[i] = records->seen[i] >> SPE_TIMESTAMP & 1;
        in_all &= records->seen[i];
    }
    uint64_t *maps = column_of(decoder, group, FIELD_MAP),
             *locations = column_of(decoder, group, FIELD_LOCATION);
    if (in_all >> SPE_PC & 1) {
        locator_find_code(&decoder->locator, code, group.first, group.end, maps, locations);
        return;
    }
    for (size_t i = group.first; i < group.end; i++, maps++, locations++) {
        *maps = *locations = 0;
        if (spe_records_have(records, i, SPE_PC))
            locator_find_code(&decoder->locator, code, i, i + 1, maps, locations);
    }
}

static void add_group(struct decoder *decoder, struct group group)
{
    copy_fields(decoder, group, mark_present(decoder, group));
    find_times(decoder, group);
    find_op_classes(decoder, group);
    find_tasks(decoder, group);
    find_code(decoder, group);
    decoder->batch.count += group.end - group.first;
}

HOT static bool any_has_timestamp(const struct spe_records *records, size_t count)
{
    uint16_t in_any = 0;
    for (size_t i = 0; i < count; i++)
        in_any |= records->seen[i];
    return in_any >> SPE_TIMESTAMP & 1;
}

static bool take_records(void *context, const struct spe_trace *trace, size_t count, struct error *error)
{
    struct decoder *decoder = context;
    struct spe_decoder *spe = decoder->format_state;
    spe->in_trace = count;
    spe->any_timed = decoder->capture->clocks_agree && any_has_timestamp(&trace->records, count);
    bool keeps_all = decoder->sink && decoder->capture->options.every == 1;
    decoder->counts.duplicates += trace->repeated ? count : 0;
    for (size_t index = 0, taken; !trace->repeated && index < count; index += taken) {
        taken = keeps_all ? MIN(count - index, BATCH_ROWS - decoder->batch.count) : 1;
        decoder->counts.records += keeps_all ? taken : 0;
        if (keeps_all || decoder_keeps(decoder))
            add_group(decoder, (struct group){index, index + taken, decoder->batch.count});
        if (decoder->batch.count == BATCH_ROWS && !decoder_flush(decoder, error))
            return false;
    }
    return true;
}

void *spe_decoder_create(struct decoder *decoder)
{
    (void)decoder;
    return alloc_zeroed(1, sizeof(struct spe_decoder));
}

bool spe_samples_decode(struct decoder *decoder, const struct decode_unit *unit, struct error *error)
{
    struct spe_decoder *spe = decoder->format_state;
    struct capture *capture = decoder->capture;
    const struct ring *ring = &capture->rings.all.at[unit->ring];
    struct spe_reader *reader = &spe->trace.reader;
    attribution_begin(&spe->attribution, capture, ring);
    spe->table = machine_table(capture, ring);
    spe->origin = capture_origin_of_trace(capture, unit->ring);
    reader->bad_packets = reader->fragments = 0;
    bool ok = spe_trace_read(&spe->trace, capture->file.fd, ring, unit, take_records, decoder, error);
    decoder->counts.bad_packets = reader->bad_packets;
    decoder->counts.fragments = reader->fragments;
    return ok;
}
