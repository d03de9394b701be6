#include "decode/spe/sampler.h"

#include "decode/spe/attribute.h"
#include "decode/spe/kind.h"

struct sampler {
    struct capture *capture;
    struct attribution attribution;
    enum source_table table;
    uint64_t until_kept; /* records still to come, counting the next that is kept */
    struct decode_counts counts;
    batch_sink *sink;
    void *context;
    struct locator locator;
    struct spe_trace trace;
    struct batch batch;
};

struct sampler *sampler_create(struct capture *capture)
{
    struct sampler *sampler = alloc_zeroed(1, sizeof *sampler);
    sampler->capture = capture;
    locator_init(&sampler->locator, &capture->history, &capture->catalog, &capture->numbering);
    return sampler;
}

void sampler_destroy(struct sampler *sampler)
{
    free(sampler);
}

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

static inline void count_sample(struct decode_counts *counts, const struct spe_record *record)
{
    uint64_t latency = record->fields[SPE_TOTAL];
    counts->at_12_bits += latency == 0xFFF;
    counts->at_16_bits += latency == 0xFFFF;
    counts->longest = MAX(counts->longest, latency);
    counts->by_context += (record->seen & (1U << SPE_CONTEXT_EL1 | 1U << SPE_CONTEXT_EL2)) != 0;
}

/* Returns the key of its location, whose table is too large for the cache: it is prefetched now, and looked
 * up once the whole group has been. */
static inline struct intern_key add_sample(struct sampler *sampler, size_t index, size_t count)
{
    enum {
        ALWAYS = 1 << FIELD_ORIGIN | 1 << FIELD_TASK | 1 << FIELD_WEIGHT | 1 << FIELD_KIND |
                 1 << FIELD_LOCATION | 1 << FIELD_MAP
    };
    struct capture *capture = sampler->capture;
    const struct spe_record *record = &sampler->trace.records[index];
    struct batch *batch = &sampler->batch;
    size_t row = batch->count++;

    enum field stamp = capture->clock.known ? FIELD_TIME : FIELD_TICKS;
    uint64_t ticks = record->fields[SPE_TIMESTAMP];
    struct attributed who = {.time = capture->clock.known ? clock_ns(&capture->clock, ticks) : ticks};
    batch->values[stamp][row] = who.time;
    batch->present[row] = ALWAYS | copy_fields(batch, row, record) | flag_if(record, SPE_TIMESTAMP, stamp);
    if (capture->clocks_agree && spe_has(record, SPE_TIMESTAMP)) {
        who.tid = attribute_timed(&sampler->attribution, record, who.time);
    } else {
        who = attribute_untimed(&sampler->attribution, &sampler->trace, index, count);
        sampler->counts.untimed++;
    }

    const struct known_task *task = locator_task(&sampler->locator, who.tid, who.time);
    if (!task->has_process)
        ++*(who.tid < 0 ? &sampler->counts.no_thread : &sampler->counts.no_process);
    count_sample(&sampler->counts, record);
    batch->values[FIELD_ORIGIN][row] = sampler->attribution.ring->origin;
    batch->values[FIELD_TASK][row] = task->task;
    batch->values[FIELD_WEIGHT][row] = capture->options.every;
    batch->values[FIELD_KIND][row] = intern_add(&capture->kinds, spe_kind_key(record, sampler->table));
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

static bool flush(struct sampler *sampler, struct error *error)
{
    bool ok = !sampler->batch.count || sampler->sink(sampler->context, &sampler->batch, error);
    sampler->counts.samples += sampler->batch.count;
    sampler->batch.count = 0;
    return ok;
}

static bool take_records(void *context, const struct spe_trace *trace, size_t count, struct error *error)
{
    (void)trace;
    struct sampler *sampler = context;
    struct intern_key locations[SPE_GROUP];
    for (size_t index = 0; index < count;) {
        size_t first = sampler->batch.count, added = 0;
        for (; index < count && first + added < BATCH_ROWS; index++) {
            if (--sampler->until_kept)
                continue;
            sampler->until_kept = sampler->capture->options.every;
            locations[added++] = add_sample(sampler, index, count);
        }
        for (size_t i = 0; i < added; i++)
            sampler->batch.values[FIELD_LOCATION][first + i] =
                intern_add(&sampler->capture->numbering.locations, locations[i]);
        if (sampler->batch.count == BATCH_ROWS && !flush(sampler, error))
            return false;
    }
    sampler->counts.records += count;
    return true;
}

bool sampler_decode(struct sampler *sampler, const struct piece *piece, uint64_t records_before,
                    batch_sink *sink, void *context, struct decode_counts *counts, struct error *error)
{
    struct capture *capture = sampler->capture;
    const struct ring *ring = &capture->rings.all.at[piece->ring];
    const struct cpu_model *model =
        cpu_model_find(machine_midr(&capture->machine, &capture->file, ring->cpu));
    struct spe_reader *reader = &sampler->trace.reader;
    attribution_begin(&sampler->attribution, capture, ring);
    sampler->table = model ? model->table : TABLE_NONE;
    sampler->until_kept = capture->options.every - records_before % capture->options.every;
    sampler->counts = (struct decode_counts){0};
    sampler->sink = sink;
    sampler->context = context;
    reader->bad_packets = reader->fragments = 0;
    bool ok = spe_trace_read(&sampler->trace, capture->file.fd, ring, piece, take_records, sampler, error) &&
              flush(sampler, error);
    *counts = sampler->counts;
    counts->bad_packets = reader->bad_packets;
    counts->fragments = reader->fragments;
    return ok;
}

static bool count_records(void *context, const struct spe_trace *trace, size_t count, struct error *error)
{
    (void)trace, (void)error;
    *(uint64_t *)context += count;
    return true;
}

bool sampler_count(struct sampler *sampler, const struct piece *piece, uint64_t *records, struct error *error)
{
    const struct capture *capture = sampler->capture;
    *records = 0;
    return spe_trace_read(&sampler->trace, capture->file.fd, &capture->rings.all.at[piece->ring], piece,
                          count_records, records, error);
}

void decode_counts_add(struct decode_counts *sum, const struct decode_counts *more)
{
    sum->records += more->records;
    sum->samples += more->samples;
    sum->bad_packets += more->bad_packets;
    sum->fragments += more->fragments;
    sum->by_context += more->by_context;
    sum->no_thread += more->no_thread;
    sum->no_process += more->no_process;
    sum->untimed += more->untimed;
    sum->at_12_bits += more->at_12_bits;
    sum->at_16_bits += more->at_16_bits;
    sum->longest = MAX(sum->longest, more->longest);
}
