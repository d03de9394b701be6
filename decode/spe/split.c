#include "decode/spe/split.h"

#include "decode/os/parallel.h"
#include "decode/spe/trace.h"

enum {
    LEAD_IN_BYTES = 8192, /* in which to fall into step with the records */
    /* Finding a split moves it on by less than a window, and a reader must be able to look ahead from it. */
    END_MARGIN = SPE_WINDOW_BYTES + SPE_LOOKAHEAD,
};

struct split {
    const struct chunk *chunk;
    uint64_t offset;
    uint64_t stretch_start, stretch_end;
    bool is_inside; /* its stretch, and not at the start */
    bool abandoned;
};

struct splitting {
    struct capture *capture;
    const struct split_options *options;
    VEC(struct split) splits;  /* in the order of the decode units */
    struct spe_trace **traces; /* for each thread */
};

/* Only a decode unit's last chunk can be large. */
static const struct chunk *last_chunk(const struct rings *rings, const struct decode_unit *unit)
{
    return &rings->all.at[unit->ring].chunks.at[unit->first + unit->count - 1];
}

/* A stretch keeps its first window whole, since that is where its first record is looked for. */
static void propose(struct splitting *splitting, const struct ring *ring, const struct chunk *chunk)
{
    uint64_t step = MAX(splitting->options->unit_bytes, SPE_WINDOW_BYTES), next = step;
    for (uint64_t start = 0, end; start < chunk->size; start = end) {
        end = spe_stretch_end(ring, chunk, start, chunk->size);
        if (start >= next) {
            VEC_PUSH(splitting->splits, (struct split){chunk, start, start, end, .is_inside = false});
            next = start + step;
        }
        for (uint64_t at = MAX(next, start + SPE_WINDOW_BYTES); at + END_MARGIN < end; next = at += step)
            VEC_PUSH(splitting->splits, (struct split){chunk, at, start, end, .is_inside = true});
    }
}

static bool skip_window(struct spe_trace *trace, int fd, uint64_t limit, uint64_t end, struct error *error)
{
    if (!spe_trace_refill(trace, fd, limit, end, error))
        return false;
    while (spe_reader_read(&trace->reader, &trace->records))
        continue;
    return true;
}

/* After damage a reader carries more than its place from one record to the next. */
static void settle(struct split *split, const struct spe_trace *trace)
{
    split->offset = spe_trace_offset(trace);
    split->abandoned = trace->reader.state != SPE_IN_STEP;
}

static bool guess(struct split *split, struct spe_trace *trace, int fd, struct error *error)
{
    spe_trace_seek(trace, split->chunk, split->offset - LEAD_IN_BYTES, UNIT_AT_RECORD);
    if (!skip_window(trace, fd, split->offset + SPE_LOOKAHEAD, split->stretch_end, error))
        return false;
    settle(split, trace);
    return true;
}

static bool in_one_stretch(const struct split *a, const struct split *b)
{
    return a->chunk == b->chunk && a->stretch_start == b->stretch_start && a->is_inside && b->is_inside;
}

/* Moves each split of a stretch to the start of a window, so that a decode unit has the very windows that one
 * reader of the whole would. */
static bool find_all(struct splitting *splitting, struct split *first, struct spe_trace *trace,
                     struct error *error)
{
    const struct split *end = splitting->splits.at + splitting->splits.count;
    spe_trace_seek(trace, first->chunk, first->stretch_start, UNIT_AT_STRETCH);
    for (struct split *split = first; split < end && in_one_stretch(split, first); split++) {
        uint64_t from = spe_trace_offset(trace);
        while (spe_trace_offset(trace) < split->offset)
            if (!skip_window(trace, splitting->capture->file.fd, first->stretch_end, first->stretch_end,
                             error))
                return false;
        settle(split, trace);
        if (!progress_step(splitting->options->progress, split->offset - from, error))
            return false;
    }
    return true;
}

static bool place(void *context, size_t job, size_t index, struct error *error)
{
    struct splitting *splitting = context;
    struct split *split = &splitting->splits.at[index];
    if (!split->is_inside || (!splitting->options->guesses && index && in_one_stretch(split - 1, split)))
        return true;
    if (!splitting->traces[job])
        splitting->traces[job] = alloc_zeroed(1, sizeof(struct spe_trace));
    if (!splitting->options->guesses)
        return find_all(splitting, split, splitting->traces[job], error);
    return guess(split, splitting->traces[job], splitting->capture->file.fd, error) &&
           progress_step(splitting->options->progress, splitting->options->unit_bytes, error);
}

/* Each piece takes the place of its decode unit, so that samples keep their order. */
static void replace_units(const struct splitting *splitting)
{
    struct rings *rings = &splitting->capture->rings;
    struct split_guesses *guesses = splitting->options->guesses;
    const struct split *split = splitting->splits.at, *end = split + splitting->splits.count;
    __typeof__(rings->units) units = {0};
    VEC_EACH (unit, rings->units) {
        const struct chunk *chunk = last_chunk(rings, unit);
        VEC_PUSH(units, *unit);
        for (; split < end && split->chunk == chunk; split++) {
            if (split->abandoned)
                continue;
            struct decode_unit rest = {.ring = unit->ring,
                                       .first = unit->first + unit->count - 1,
                                       .count = 1,
                                       .skip = split->offset,
                                       .file_offset = chunk->file_offset + split->offset,
                                       .bytes = chunk->size - split->offset,
                                       .start = split->is_inside ? UNIT_AT_RECORD : UNIT_AT_STRETCH,
                                       .guesses = split->is_inside ? guesses : NULL};
            VEC_LAST(units).bytes -= rest.bytes;
            if (rest.guesses)
                VEC_LAST(units).guesses = guesses;
            VEC_PUSH(units, rest);
        }
    }
    VEC_FREE(rings->units);
    rings->units = units;
}

bool spe_split(struct capture *capture, const struct split_options *options, struct error *error)
{
    struct rings *rings = &capture->rings;
    struct splitting splitting = {.capture = capture, .options = options};
    VEC_EACH (unit, rings->units) {
        const struct ring *ring = &rings->all.at[unit->ring];
        const struct chunk *chunk = last_chunk(rings, unit);
        bool wraps = chunk->position + chunk->size < chunk->position;
        if (ring->index != RING_OF_SAMPLES && chunk->size >= options->least_chunk && !wraps)
            propose(&splitting, ring, chunk);
    }
    if (!splitting.splits.count)
        return true;
    if (options->guesses)
        options->guesses->times_matter = capture->clocks_agree;
    progress_begin(options->progress, "Finding records", rings->bytes);
    splitting.traces = alloc_zeroed(options->jobs, sizeof(struct spe_trace *));
    bool ok = parallel_run(options->jobs, splitting.splits.count, place, &splitting, error);
    if (ok)
        replace_units(&splitting);
    for (size_t job = 0; job < options->jobs; job++)
        free(splitting.traces[job]);
    free(splitting.traces);
    VEC_FREE(splitting.splits);
    return ok;
}
