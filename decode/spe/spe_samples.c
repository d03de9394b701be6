/* SPE records, as rows of a batch. A group of records goes through one short loop after another, each of
 * which keeps what it needs in registers. */
#include "decode/spe/spe_samples.h"

#include "decode/base/hot.h"
#include "decode/spe/attribute.h"
#include "decode/spe/machine.h"
#include "decode/spe/op_class_key.h"

struct spe_decoder {
    struct attribution attribution; /* these three are of the ring being decoded */
    enum source_table table;
    uint32_t origin;
    struct spe_trace trace;
    uint64_t times[SPE_GROUP]; /* of the records being added */
};

/* Records that become the batch's next rows, and the time at which to look up each one's task and maps. */
struct group {
    const struct spe_record *records;
    size_t count, row;
    uint64_t *times;
};

static inline uint32_t flag_if(uint32_t seen, enum spe_field from, enum field to)
{
    return (seen >> from & 1) << to;
}

/* The fields that need no looking up. Absent ones are copied too, which spares a branch for each. */
HOT static void copy_fields(struct decoder *decoder, struct group *group)
{
    const struct clock clock = decoder->capture->clock;
    const enum field stamp = clock.known ? FIELD_TIME : FIELD_TICKS;
    const struct spe_record *record = group->records;
    struct batch *restrict batch = &decoder->batch;
    uint64_t *restrict times = group->times;
    for (size_t row = group->row, end = row + group->count; row < end; row++, record++) {
        const uint64_t *fields = record->fields;
        uint32_t seen = record->seen;
        batch->values[stamp][row] = *times++ =
            clock.known ? clock_ns(&clock, fields[SPE_TIMESTAMP]) : fields[SPE_TIMESTAMP];
        batch->values[FIELD_TOTAL_LAT][row] = fields[SPE_TOTAL];
        batch->values[FIELD_ISSUE_LAT][row] = fields[SPE_ISSUE];
        batch->values[FIELD_XLAT_LAT][row] = fields[SPE_XLAT];
        batch->values[FIELD_VADDR][row] = fields[SPE_VADDR];
        batch->values[FIELD_PADDR][row] = fields[SPE_PADDR];
        batch->values[FIELD_TARGET][row] = fields[SPE_TARGET];
        batch->present[row] = seen;
    }
}

/* What is the same for every row, or the same work, and so is done in vectors. */
HOT static void finish_fields(struct decoder *decoder, size_t first, size_t count)
{
    const struct spe_decoder *spe = decoder->format_state;
    struct batch *batch = &decoder->batch;
    const enum field stamp = decoder->capture->clock.known ? FIELD_TIME : FIELD_TICKS;
    const uint64_t origin = spe->origin, snapshot = spe->trace.chunk->snapshot,
                   weight = decoder->capture->options.every;
    const uint32_t contexts = spe->attribution.contexts;
    uint32_t at_12_bits = 0, at_16_bits = 0, longest = 0, by_context = 0;
    for (size_t row = first; row < first + count; row++) {
        uint32_t seen = batch->present[row], cycles = (uint32_t)batch->values[FIELD_TOTAL_LAT][row];
        at_12_bits += cycles == 0xFFF;
        at_16_bits += cycles == 0xFFFF;
        longest = MAX(longest, cycles);
        by_context += (seen & contexts) != 0;
        batch->present[row] = DECODER_FIELDS | flag_if(seen, SPE_TOTAL, FIELD_TOTAL_LAT) |
                              flag_if(seen, SPE_ISSUE, FIELD_ISSUE_LAT) |
                              flag_if(seen, SPE_XLAT, FIELD_XLAT_LAT) |
                              flag_if(seen, SPE_VADDR, FIELD_VADDR) | flag_if(seen, SPE_PADDR, FIELD_PADDR) |
                              flag_if(seen, SPE_TARGET, FIELD_TARGET) | flag_if(seen, SPE_TIMESTAMP, stamp);
        batch->values[FIELD_VADDR][row] = spe_data_address(batch->values[FIELD_VADDR][row]);
        batch->values[FIELD_PADDR][row] &= SPE_ADDRESS_BITS;
        batch->values[FIELD_TARGET][row] = spe_code_address(batch->values[FIELD_TARGET][row]);
        batch->values[FIELD_ORIGIN][row] = origin;
        batch->values[FIELD_SNAPSHOT][row] = snapshot;
        batch->values[FIELD_WEIGHT][row] = weight;
    }
    decoder->counts.at_12_bits += at_12_bits;
    decoder->counts.at_16_bits += at_16_bits;
    decoder->counts.longest = MAX(decoder->counts.longest, longest);
    decoder->counts.by_context += by_context;
}

HOT static void find_op_classes(struct decoder *decoder, const struct group *group)
{
    const struct spe_decoder *spe = decoder->format_state;
    struct intern *kinds = &decoder->capture->op_classes.keys;
    const enum source_table table = spe->table;
    const struct spe_record *records = group->records;
    uint64_t *restrict out = decoder->batch.values[FIELD_KIND] + group->row;
    for (size_t i = 0, count = group->count; i < count; i++)
        out[i] = intern_add(kinds, spe_op_class_key(&records[i], table));
}

/* Fills in the task of one record, and returns how many records from it on are sure to have the same. */
static size_t find_task(struct decoder *decoder, struct group *group, size_t index, size_t in_trace)
{
    struct spe_decoder *spe = decoder->format_state;
    const struct spe_record *records = group->records;
    struct attribution *attribution = &spe->attribution;
    if (!decoder->capture->clocks_agree || !spe_has(&records[index], SPE_TIMESTAMP)) {
        struct attributed who = attribute_untimed(attribution, &spe->trace,
                                                  (size_t)(records - spe->trace.records) + index, in_trace);
        group->times[index] = who.time;
        decoder->counts.untimed++;
        decoder_set_task(decoder, group->row + index, who.tid, who.time);
        return 1;
    }
    int32_t tid = attribute_timed(attribution, &records[index], group->times[index]);
    decoder_set_task(decoder, group->row + index, tid, group->times[index]);
    const struct known_task task = decoder->locator.current;
    uint64_t *restrict tasks = decoder->batch.values[FIELD_TASK] + group->row;
    size_t end = index + 1;
    for (size_t count = task.has_process && tid >= 0 ? group->count : 0; end < count; end++) {
        uint64_t time = group->times[end];
        if (!spe_has(&records[end], SPE_TIMESTAMP) || time - task.from > task.until - task.from ||
            attribute_timed(attribution, &records[end], time) != tid)
            break;
        tasks[end] = task.task;
    }
    return end - index;
}

/* The table of locations is too large for the cache: each is prefetched here, and looked up once all have
 * been. */
HOT static void find_maps(struct decoder *decoder, const struct group *group, size_t first, size_t end,
                          struct intern_key *restrict locations)
{
    struct locator *locator = &decoder->locator;
    struct intern *known = &decoder->capture->numbering.locations;
    const struct spe_record *records = group->records;
    const uint32_t space = locator->current.space;
    uint64_t *restrict maps = decoder->batch.values[FIELD_MAP] + group->row;
    for (size_t i = first; i < end; i++) {
        uint64_t pc = spe_code_address(records[i].fields[SPE_PC]);
        maps[i] = 0;
        locations[i] = (struct intern_key){0, 0};
        if (!spe_has(&records[i], SPE_PC))
            continue;
        const struct known_map *map =
            locator_map_in(locator, pc >> 63 ? SPACE_KERNEL : space, pc, group->times[i]);
        maps[i] = map->span.map;
        bool timed = spe_has(&records[i], SPE_TIMESTAMP);
        locations[i] = location_key(timed ? map->object : map->untimed_object, pc - map->bias);
        intern_prefetch(known, locations[i]);
    }
}

/* `in_trace` is how many records the trace holds now. */
static void add_group(struct decoder *decoder, const struct spe_record *records, size_t count,
                      size_t in_trace)
{
    struct spe_decoder *spe = decoder->format_state;
    struct intern_key locations[SPE_GROUP];
    struct group group = {records, count, decoder->batch.count, spe->times};
    copy_fields(decoder, &group);
    for (size_t first = 0, end; first < count; first = end) {
        end = first + find_task(decoder, &group, first, in_trace);
        find_maps(decoder, &group, first, end, locations);
    }
    find_op_classes(decoder, &group);
    finish_fields(decoder, group.row, count);
    struct intern *known = &decoder->capture->numbering.locations;
    uint64_t *restrict out = decoder->batch.values[FIELD_LOCATION] + group.row;
    for (size_t i = 0; i < count; i++)
        out[i] = intern_add(known, locations[i]);
    decoder->batch.count += count;
}

static bool take_records(void *context, const struct spe_trace *trace, size_t count, struct error *error)
{
    struct decoder *decoder = context;
    bool keeps_all = decoder->sink && decoder->capture->options.every == 1;
    decoder->counts.duplicates += trace->repeated ? count : 0;
    for (size_t index = 0, taken; !trace->repeated && index < count; index += taken) {
        taken = keeps_all ? MIN(count - index, BATCH_ROWS - decoder->batch.count) : 1;
        decoder->counts.records += keeps_all ? taken : 0;
        if (keeps_all || decoder_keeps(decoder))
            add_group(decoder, trace->records + index, taken, count);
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
