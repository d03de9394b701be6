/* Ordinary samples, as rows of a batch. */
#include "decode/samples/sample_rows.h"

#include "decode/perf/abi/data_source.h"
#include "decode/perf/off_cpu_record.h"

/* Numbering an operation class takes a lock, so the answers are kept. A slot that is not in use has the row
 * 0. */
struct op_class_cache {
    struct cached_op_class {
        uint64_t data_source;
        int64_t el;
        uint32_t kind;
    } slots[256];
};

static uint32_t number_op_class(struct capture *capture, struct op_class_cache *known, uint64_t data_source,
                                int64_t el)
{
    if (!(data_source & (PERF_MEM_OP_LOAD | PERF_MEM_OP_STORE | PERF_MEM_OP_PFETCH | PERF_MEM_OP_EXEC)))
        data_source = 0;
    if (!data_source && el == ABSENT)
        return 0;
    struct cached_op_class *slot = &known->slots[hash_mix(data_source, (uint64_t)el) % LENGTH(known->slots)];
    if (!slot->kind || slot->data_source != data_source || slot->el != el) {
        struct kind kind = data_source ? data_source_describe(data_source) : KIND_UNKNOWN;
        kind.el = el;
        *slot = (struct cached_op_class){data_source, el, op_classes_number(&capture->op_classes, &kind)};
    }
    return slot->kind;
}

/* A record, and what its rows have in common. */
struct sampled {
    const struct perf_record *record;
    struct perf_sample sample;
    struct op_class_cache *known;
    uint32_t snapshot;
    uint32_t stack; /* 0 until a row has needed it */
};

/* `attr` is the record's own, or that of another member of its group. The data address, the latency and the
 * branch stack belong to the event that took the sample, and must not count again for each member. */
static bool add_sample(struct decoder *decoder, struct sampled *of, const struct perf_event_attr *attr,
                       uint64_t weight, struct error *error)
{
    struct capture *capture = decoder->capture;
    const struct perf_record *record = of->record;
    const struct perf_sample *sample = &of->sample;
    struct batch *batch = &decoder->batch;
    size_t row = batch->count++;
    uint64_t type = record->attr->sample_type;
    uint64_t time = capture->history.by_position ? record->offset
                    : type & PERF_SAMPLE_TIME    ? sample->time
                                                 : UINT64_MAX;
    unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    bool kernel = mode == PERF_RECORD_MISC_KERNEL, ours = kernel || mode == PERF_RECORD_MISC_USER;
    bool own = attr == record->attr;

    decoder_set_task(decoder, row, sample->task.tid, time);
    if (type & PERF_SAMPLE_CGROUP)
        batch->values[FIELD_TASK][row] = locator_task_in_cgroup(&decoder->locator, sample->cgroup);
    batch->values[FIELD_ORIGIN][row] = capture_origin_of_event(capture, attr, sample->cpu);
    batch->values[FIELD_WEIGHT][row] = weight * capture->options.every;
    batch->values[FIELD_KIND][row] =
        number_op_class(capture, of->known, own ? sample->data_source : 0, ours ? kernel : ABSENT);
    batch->values[FIELD_SNAPSHOT][row] = of->snapshot;
    batch->values[FIELD_MAP][row] = batch->values[FIELD_LOCATION][row] = 0;
    if ((type & PERF_SAMPLE_IP) && ours)
        batch->values[FIELD_LOCATION][row] =
            decoder_locate(decoder, sample->ip, time, kernel, &batch->values[FIELD_MAP][row]);
    else if (type & PERF_SAMPLE_IP) /* a guest's address, which the host's maps do not explain */
        batch->values[FIELD_LOCATION][row] = location_number(&capture->numbering.locations, 0, sample->ip);
    if (ours && !of->stack)
        of->stack = callchain_number(decoder, record->attr, sample, kernel, time);
    batch->present[row] = DECODER_FIELDS |
                          batch_set_if(batch, row, FIELD_TIME, sample->time, type & PERF_SAMPLE_TIME) |
                          batch_set_if(batch, row, FIELD_VADDR, sample->address, own && sample->address) |
                          batch_set_if(batch, row, FIELD_PADDR, sample->physical, own && sample->physical) |
                          batch_set_if(batch, row, FIELD_TOTAL_LAT, sample->latency, own && sample->latency) |
                          batch_set_if(batch, row, FIELD_STACK, of->stack, of->stack);
    bool has_branches = own && sample->branches.left && !perf_has_lbr_call_stack(attr);
    return (!has_branches || branch_stack_add(decoder, sample->branches, ours, time, error)) &&
           (batch->count < BATCH_ROWS || decoder_flush(decoder, error));
}

/* As in perf, a counter that has not moved gives no sample. */
static bool add_counts(struct decoder *decoder, struct sampled *of, struct counter_deltas *deltas, bool kept,
                       struct error *error)
{
    for (struct counter_value value; counts_next(&decoder->capture->file, of->record, &of->sample, &value);) {
        uint64_t delta = counter_delta(deltas, &value);
        decoder->counts.bad_samples += !value.attr;
        if (kept && delta && value.attr && !add_sample(decoder, of, value.attr, delta, error))
            return false;
    }
    return true;
}

static bool decode_chunk(struct decoder *decoder, struct op_class_cache *known, const struct chunk *chunk,
                         uint64_t from, uint64_t to, struct error *error)
{
    struct counter_deltas deltas = counter_deltas_begin(&decoder->capture->counter_log, chunk);
    struct perf_records records;
    struct perf_record record;
    bool ok = true;
    perf_records_begin_again(&records, &decoder->capture->file, chunk->file_offset,
                             chunk->file_offset + chunk->size);
    while (ok && records.next < chunk->file_offset + to && perf_records_next(&records, &record)) {
        if (record.type != PERF_RECORD_SAMPLE || !record.attr)
            continue;
        struct sampled sampled = {&record, perf_read_sample(&record), known, chunk->snapshot, 0};
        if (record.body.overrun)
            decoder->counts.bad_samples++;
        else if (record.offset < chunk->file_offset + from) /* counters go on from its values */
            ok = !sampled.sample.counts.left || add_counts(decoder, &sampled, &deltas, false, error);
        else if (off_cpu_is_event(&decoder->capture->file, record.attr,
                                  decoder->capture->recorder_flags & RECORDER_IS_SPESCOPE))
            ok = off_cpu_samples_add(decoder, &record, &sampled.sample, chunk->snapshot, error);
        else if (sampled.sample.counts.left)
            ok = add_counts(decoder, &sampled, &deltas, decoder_keeps(decoder), error);
        else if (decoder_keeps(decoder))
            ok = add_sample(decoder, &sampled, record.attr, sampled.sample.period, error);
    }
    counter_deltas_end(&deltas);
    return perf_records_end(&records, error) && ok;
}

bool ordinary_samples_decode(struct decoder *decoder, const struct decode_unit *unit, struct error *error)
{
    const struct ring *ring = &decoder->capture->rings.all.at[unit->ring];
    struct op_class_cache known = {0};
    uint64_t left = unit->bytes;
    for (size_t i = 0; i < unit->count; i++) {
        const struct chunk *chunk = &ring->chunks.at[unit->first + i];
        uint64_t from = i ? 0 : unit->skip, to = from + MIN(left, chunk->size - from);
        left -= to - from;
        if (!decode_chunk(decoder, &known, chunk, from, to, error))
            return false;
    }
    decoder->counts.ordinary_no_thread = decoder->counts.no_thread;
    return branch_stack_flush(decoder, error) && off_cpu_samples_flush(decoder, error);
}
