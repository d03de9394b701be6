/* SPE records, as rows of a batch. */
#include "decode/sampler_state.h"

#include "decode/spe/kind.h"

static inline uint32_t flag_if(const struct spe_record *record, enum spe_field from, enum field to)
{
    return (record->seen >> from & 1) << to;
}

/* The fields that need no looking up. Absent ones are copied too, which spares a branch for each. */
static inline uint32_t copy_fields(struct batch *batch, size_t row, const struct spe_record *record)
{
    const uint64_t *fields = record->fields;
    batch->values[FIELD_TOTAL_LAT][row] = fields[SPE_TOTAL];
    batch->values[FIELD_ISSUE_LAT][row] = fields[SPE_ISSUE];
    batch->values[FIELD_XLAT_LAT][row] = fields[SPE_XLAT];
    batch->values[FIELD_VADDR][row] = spe_data_address(fields[SPE_VADDR]);
    batch->values[FIELD_PADDR][row] = fields[SPE_PADDR] & SPE_ADDRESS_BITS;
    batch->values[FIELD_TARGET][row] = spe_code_address(fields[SPE_TARGET]);
    return flag_if(record, SPE_TOTAL, FIELD_TOTAL_LAT) | flag_if(record, SPE_ISSUE, FIELD_ISSUE_LAT) |
           flag_if(record, SPE_XLAT, FIELD_XLAT_LAT) | flag_if(record, SPE_VADDR, FIELD_VADDR) |
           flag_if(record, SPE_PADDR, FIELD_PADDR) | flag_if(record, SPE_TARGET, FIELD_TARGET);
}

static inline void count_sample(struct decode_counts *counts, const struct spe_record *record,
                                uint32_t contexts)
{
    uint64_t latency = record->fields[SPE_TOTAL];
    counts->at_12_bits += latency == 0xFFF;
    counts->at_16_bits += latency == 0xFFFF;
    counts->longest = MAX(counts->longest, latency);
    counts->by_context += (record->seen & contexts) != 0;
}

/* Returns the key of its location, whose table is too large for the cache: it is prefetched now, and looked
 * up once the whole group has been. */
static inline struct intern_key add_sample(struct sampler *sampler, size_t index, size_t count)
{
    struct capture *capture = sampler->capture;
    const struct spe_record *record = &sampler->trace.records[index];
    struct batch *batch = &sampler->batch;
    size_t row = batch->count++;

    enum field stamp = capture->clock.known ? FIELD_TIME : FIELD_TICKS;
    uint64_t ticks = record->fields[SPE_TIMESTAMP];
    struct attributed who = {.time = capture->clock.known ? clock_ns(&capture->clock, ticks) : ticks};
    batch->values[stamp][row] = who.time;
    batch->present[row] =
        SAMPLER_FIELDS | copy_fields(batch, row, record) | flag_if(record, SPE_TIMESTAMP, stamp);
    if (capture->clocks_agree && spe_has(record, SPE_TIMESTAMP)) {
        who.tid = attribute_timed(&sampler->attribution, record, who.time);
    } else {
        who = attribute_untimed(&sampler->attribution, &sampler->trace, index, count);
        sampler->counts.untimed++;
    }

    sampler_set_task(sampler, row, who.tid, who.time);
    count_sample(&sampler->counts, record, sampler->attribution.contexts);
    batch->values[FIELD_ORIGIN][row] = sampler->origin;
    batch->values[FIELD_SNAPSHOT][row] = sampler->trace.chunk->snapshot;
    batch->values[FIELD_WEIGHT][row] = capture->options.every;
    batch->values[FIELD_KIND][row] = intern_add(&capture->kinds.keys, spe_kind_key(record, sampler->table));
    batch->values[FIELD_MAP][row] = 0;
    if (!spe_has(record, SPE_PC))
        return (struct intern_key){0, 0};

    uint64_t pc = spe_code_address(record->fields[SPE_PC]);
    const struct known_map *map = locator_map(&sampler->locator, pc, who.time);
    struct intern_key location = location_key(map->object, pc - map->bias);
    batch->values[FIELD_MAP][row] = map->span.map;
    intern_prefetch(&capture->numbering.locations, location);
    return location;
}

static bool take_records(void *context, const struct spe_trace *trace, size_t count, struct error *error)
{
    struct sampler *sampler = context;
    struct intern_key locations[SPE_GROUP];
    sampler->counts.duplicates += trace->repeated ? count : 0;
    for (size_t index = 0; !trace->repeated && index < count;) {
        size_t first = sampler->batch.count, added = 0;
        for (; index < count && first + added < BATCH_ROWS; index++)
            if (sampler_keeps(sampler))
                locations[added++] = add_sample(sampler, index, count);
        for (size_t i = 0; i < added; i++)
            sampler->batch.values[FIELD_LOCATION][first + i] =
                intern_add(&sampler->capture->numbering.locations, locations[i]);
        if (sampler->batch.count == BATCH_ROWS && !sampler_flush(sampler, error))
            return false;
    }
    return true;
}

bool spe_samples_decode(struct sampler *sampler, const struct piece *piece, struct error *error)
{
    struct capture *capture = sampler->capture;
    const struct ring *ring = &capture->rings.all.at[piece->ring];
    struct spe_reader *reader = &sampler->trace.reader;
    attribution_begin(&sampler->attribution, capture, ring);
    sampler->table = machine_table(&capture->machine, &capture->file, ring);
    sampler->origin = capture_origin_of_trace(capture, piece->ring);
    reader->bad_packets = reader->fragments = 0;
    bool ok = spe_trace_read(&sampler->trace, capture->file.fd, ring, piece, take_records, sampler, error);
    sampler->counts.bad_packets = reader->bad_packets;
    sampler->counts.fragments = reader->fragments;
    return ok;
}
