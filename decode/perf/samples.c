/* Ordinary samples, as rows of a batch. */
#include "decode/sampler_state.h"

#include "decode/perf/data_source.h"
#include "decode/perf/sample.h"
#include "decode/spe/kind.h"

/* Numbering a kind takes a lock, so the answers are kept. A slot that is not in use has the kind 0. */
struct known_kinds {
    struct known_kind {
        uint64_t data_source;
        int64_t el;
        uint32_t kind;
    } slots[256];
};

static uint32_t number_kind(struct capture *capture, struct known_kinds *known, uint64_t data_source,
                            int64_t el)
{
    if (!(data_source & (PERF_MEM_OP_LOAD | PERF_MEM_OP_STORE | PERF_MEM_OP_PFETCH | PERF_MEM_OP_EXEC)))
        return el == ABSENT ? 0 : intern_add(&capture->kinds.keys, kind_key_of_level((unsigned)el));
    struct known_kind *slot = &known->slots[hash_mix(data_source, (uint64_t)el) % LENGTH(known->slots)];
    if (!slot->kind || slot->data_source != data_source || slot->el != el) {
        struct kind kind = data_source_describe(data_source);
        kind.el = el;
        *slot = (struct known_kind){data_source, el, kinds_number(&capture->kinds, &kind)};
    }
    return slot->kind;
}

static uint32_t locate(struct sampler *sampler, uint64_t address, uint64_t time, bool kernel,
                       uint64_t *map_row)
{
    struct locator *locator = &sampler->locator;
    const struct known_map *map =
        locator_map_in(locator, kernel ? SPACE_KERNEL : locator->current.space, address, time);
    *map_row = map->span.map;
    return intern_add(&sampler->capture->numbering.locations, location_key(map->object, address - map->bias));
}

/* The kernel's own chain. With a copy of the user's stack, that part is left to the unwinder. */
static void read_chain(struct cursor chain, bool kernel, bool kernel_only, struct call_stack *stack)
{
    bool exact = true;
    while (chain.left) {
        uint64_t address = cursor_u64(&chain);
        if (address >= (uint64_t)PERF_CONTEXT_MAX) {
            kernel = address == (uint64_t)PERF_CONTEXT_KERNEL;
            exact = true;
        } else if (address && (kernel || !kernel_only)) {
            call_stack_add(stack, address, exact, kernel);
            exact = false;
        }
    }
}

/* 0 if the sample has no stack. */
static uint32_t number_stack(struct sampler *sampler, const struct perf_event_attr *attr,
                             const struct perf_sample *sample, bool kernel, uint64_t time)
{
    struct call_stack stack;
    stack.depth = 0;
    bool unwinds = sample->registers.left && (attr->sample_type & PERF_SAMPLE_STACK_USER);
    read_chain(sample->callchain, kernel, unwinds, &stack);
    if (unwinds && !sampler->unwinder)
        sampler->unwinder = unwinder_create(&sampler->locator, mappings_search(sampler->capture));
    if (unwinds && !unwinder_walk(sampler->unwinder, attr->sample_regs_user, sample, time, &stack))
        sampler->counts.short_stacks++;
    if (!stack.depth && (unwinds || (attr->sample_type & PERF_SAMPLE_CALLCHAIN)))
        call_stack_add(&stack, sample->ip, true, kernel);
    uint32_t frame = 0;
    for (size_t i = stack.depth; i--;) {
        uint64_t map_row,
            location = locate(sampler, stack.frames[i].address, time, stack.frames[i].kernel, &map_row);
        frame = intern_add(&sampler->capture->numbering.frames, frame_key(frame, (uint32_t)location, i == 0));
    }
    return frame;
}

static uint32_t set_if(struct batch *batch, size_t row, enum field field, uint64_t value, bool present)
{
    batch->values[field][row] = value;
    return present ? 1U << field : 0;
}

static void add_sample(struct sampler *sampler, struct known_kinds *known, const struct perf_record *record,
                       const struct perf_sample *sample, uint32_t snapshot)
{
    struct capture *capture = sampler->capture;
    struct batch *batch = &sampler->batch;
    size_t row = batch->count++;
    uint64_t type = record->attr->sample_type;
    uint64_t time = capture->history.by_position ? record->offset
                    : type & PERF_SAMPLE_TIME    ? sample->time
                                                 : UINT64_MAX;
    unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    bool kernel = mode == PERF_RECORD_MISC_KERNEL, ours = kernel || mode == PERF_RECORD_MISC_USER;

    sampler_set_task(sampler, row, sample->task.tid, time);
    if (type & PERF_SAMPLE_CGROUP)
        batch->values[FIELD_TASK][row] = locator_task_in_cgroup(&sampler->locator, sample->cgroup);
    batch->values[FIELD_ORIGIN][row] = capture_origin_of_event(capture, record->attr, sample->cpu);
    batch->values[FIELD_WEIGHT][row] = sample->period * capture->options.every;
    batch->values[FIELD_KIND][row] = number_kind(capture, known, sample->data_source, ours ? kernel : ABSENT);
    batch->values[FIELD_SNAPSHOT][row] = snapshot;
    batch->values[FIELD_MAP][row] = batch->values[FIELD_LOCATION][row] = 0;
    if ((type & PERF_SAMPLE_IP) && ours)
        batch->values[FIELD_LOCATION][row] =
            locate(sampler, sample->ip, time, kernel, &batch->values[FIELD_MAP][row]);
    else if (type & PERF_SAMPLE_IP) /* a guest's address, which the host's maps do not explain */
        batch->values[FIELD_LOCATION][row] =
            intern_add(&capture->numbering.locations, location_key(0, sample->ip));
    uint32_t stack = ours ? number_stack(sampler, record->attr, sample, kernel, time) : 0;
    batch->present[row] = SAMPLER_FIELDS |
                          set_if(batch, row, FIELD_TIME, sample->time, type & PERF_SAMPLE_TIME) |
                          set_if(batch, row, FIELD_VADDR, sample->address, sample->address) |
                          set_if(batch, row, FIELD_PADDR, sample->physical, sample->physical) |
                          set_if(batch, row, FIELD_TOTAL_LAT, sample->latency, sample->latency) |
                          set_if(batch, row, FIELD_STACK, stack, stack);
}

static bool decode_chunk(struct sampler *sampler, struct known_kinds *known, const struct chunk *chunk,
                         struct error *error)
{
    struct perf_records records;
    struct perf_record record;
    bool ok = true;
    perf_records_begin_again(&records, &sampler->capture->file, chunk->file_offset,
                             chunk->file_offset + chunk->size);
    while (ok && perf_records_next(&records, &record)) {
        if (record.type != PERF_RECORD_SAMPLE || !record.attr)
            continue;
        struct perf_sample sample = perf_read_sample(&record);
        if (record.body.overrun)
            sampler->counts.bad_samples++;
        else if (sampler_keeps(sampler))
            add_sample(sampler, known, &record, &sample, chunk->snapshot);
        ok = sampler->batch.count < BATCH_ROWS || sampler_flush(sampler, error);
    }
    return perf_records_end(&records, error) && ok;
}

bool perf_samples_decode(struct sampler *sampler, const struct piece *piece, struct error *error)
{
    const struct ring *ring = &sampler->capture->rings.all.at[piece->ring];
    struct known_kinds known = {0};
    for (size_t i = 0; i < piece->count; i++)
        if (!decode_chunk(sampler, &known, &ring->chunks.at[piece->first + i], error))
            return false;
    return true;
}
