#include "import/import.h"

#include "decode/base/text.h"
#include "decode/capture/health.h"
#include "decode/os/parallel.h"
#include "import/alloc_join.h"
#include "import/stack_join.h"
#include "store/growing/small_batches.h"

#include <sys/stat.h>

enum {
    POSITION_BITS =
        24, /* a block's position is its decode unit's number, then its own within the decode unit */
    ENOUGH_UNITS = 512,
    SPE_THREADS = 32,
    PREVIEW_LEAST_BYTES = 16 << 20,
    PREVIEW_PIECES = 256, /* a quarter as many of instruction trace, which is slower to decode */
    PREVIEW_PIECE_BYTES = 32 << 10,
};

struct worker {
    struct decoder *decoder;
    struct buffer scratch;
    struct import *import;
    uint64_t position;
    uint64_t unreported; /* bytes of the decode unit */
};

/* For each decode unit of one plan. */
struct decoding {
    struct import *import;
    uint64_t *records_before;
    struct decode_counts *counts;
    batch_sink *sink;
};

static struct worker *get_worker(struct import *import, size_t job)
{
    struct worker *worker = &import->workers[job];
    if (!worker->decoder)
        *worker = (struct worker){.decoder = decoder_create(&import->capture), .import = import};
    return worker;
}

static bool count_unit(void *context, size_t job, size_t index, struct error *error)
{
    struct decoding *decoding = context;
    const struct decode_unit *unit = &decoding->import->capture.rings.units.at[index];
    struct decoder *decoder = get_worker(decoding->import, job)->decoder;
    decoder->segments = NULL;
    return decoder_decode(decoder, unit, 0, NULL, NULL, &decoding->counts[index], error) &&
           progress_step(decoding->import->progress, unit->bytes, error);
}

/* A decode unit can be very large, so progress is reported along the way, at a usual size of record. */
static bool end_batch(struct worker *worker, const struct batch *batch, struct error *error)
{
    uint64_t bytes = MIN(worker->unreported, 48 * batch->count * worker->import->options.every);
    worker->unreported -= bytes;
    worker->position++;
    return progress_step(worker->import->progress, bytes, error);
}

static bool ask_about_batch(void *context, const struct batch *batch, struct error *error)
{
    struct worker *worker = context;
    struct import *import = worker->import;
    return alloc_join_ask(import->alloc_join, (size_t)(worker - import->workers), batch, worker->position,
                          error) &&
           end_batch(worker, batch, error);
}

static bool ask_about_stacks(void *context, const struct batch *batch, struct error *error)
{
    struct worker *worker = context;
    struct import *import = worker->import;
    return stack_join_ask(import->stack_join, (size_t)(worker - import->workers), batch, worker->position,
                          error) &&
           end_batch(worker, batch, error);
}

static bool write_batch(struct worker *worker, const struct batch *batch, struct error *error)
{
    struct import *import = worker->import;
    if (!import->small_batches)
        return writer_add(import->writer, batch, worker->position, &worker->scratch, error);
    return small_batches_add(import->small_batches, batch, worker->position,
                             worker->position % BIT(POSITION_BITS) == 0, &worker->scratch, error);
}

/* Only the decoder's own batch has data addresses, and so answers. */
static bool store_batch(void *context, const struct batch *batch, struct error *error)
{
    struct worker *worker = context;
    struct import *import = worker->import;
    return (!import->alloc_join ||
            alloc_join_fill(import->alloc_join, &worker->decoder->batch, worker->position, error)) &&
           stack_join_fill(import->stack_join, &worker->decoder->batch, worker->position, error) &&
           write_batch(worker, batch, error) && end_batch(worker, batch, error);
}

static bool decode_one_unit(void *context, size_t job, size_t index, struct error *error)
{
    struct decoding *decoding = context;
    struct import *import = decoding->import;
    const struct decode_unit *unit = &import->capture.rings.units.at[index];
    struct worker *worker = get_worker(import, job);
    worker->position = (import->units_done + index) << POSITION_BITS;
    worker->unreported = unit->bytes;
    worker->decoder->segments = stack_join_begin_unit(import->stack_join, job, import->units_done + index);
    return decoder_decode(worker->decoder, unit, decoding->records_before[index], decoding->sink, worker,
                          &decoding->counts[index], error) &&
           progress_step(import->progress, worker->unreported, error);
}

/* Thinning keeps exactly every Nth record of the capture, so each decode unit must know how many come before
 * it. */
static bool count_records(struct decoding *decoding, struct error *error)
{
    struct import *import = decoding->import;
    const struct rings *rings = &import->capture.rings;
    progress_begin(import->progress, "Counting records", rings->bytes);
    if (!parallel_run(import->threads, rings->units.count, count_unit, decoding, error))
        return false;
    uint64_t records = 0;
    VEC_EACH (counts, import->by_ring)
        records += counts->records;
    for (size_t i = 0; i < rings->units.count; records += decoding->counts[i++].records)
        decoding->records_before[i] = records;
    return true;
}

static bool join_allocations(struct decoding decoding, struct error *error)
{
    struct import *import = decoding.import;
    const struct rings *rings = &import->capture.rings;
    if (!import->alloc_join && !(import->alloc_join = alloc_join_create(&import->capture, import->threads)))
        return true;
    decoding.sink = ask_about_batch;
    progress_begin(import->progress, "Reading data addresses", rings->bytes);
    return parallel_run(import->threads, rings->units.count, decode_one_unit, &decoding, error) &&
           alloc_join_answer(import->alloc_join, import->progress, error);
}

static bool join_stacks(struct decoding decoding, struct error *error)
{
    struct import *import = decoding.import;
    const struct rings *rings = &import->capture.rings;
    if (!import->stack_join && !(import->stack_join = stack_join_create(&import->capture, import->threads)))
        return true;
    decoding.sink = stack_join_begin(import->stack_join) ? ask_about_stacks : NULL;
    progress_begin(import->progress, "Reading call stacks", rings->bytes);
    return parallel_run(import->threads, rings->units.count, decode_one_unit, &decoding, error) &&
           stack_join_answer(import->stack_join, &import->resolver, import->progress, error);
}

static bool decode_units(struct decoding *decoding, struct error *error)
{
    struct import *import = decoding->import;
    const struct rings *rings = &import->capture.rings;
    progress_begin(import->progress, "Decoding", rings->bytes);
    return parallel_run(import->threads, rings->units.count, decode_one_unit, decoding, error);
}

static struct decoding decoding_begin(struct import *import)
{
    size_t units = import->capture.rings.units.count;
    return (struct decoding){import, alloc_zeroed(units, sizeof(uint64_t)),
                             alloc_zeroed(units, sizeof(struct decode_counts)), store_batch};
}

static void decoding_end(struct decoding *decoding)
{
    free(decoding->records_before);
    free(decoding->counts);
}

static bool resolve(struct import *import, struct error *error)
{
    struct capture *capture = &import->capture;
    if (!import->options.growing)
        capture_end_decoding(capture);
    import->resolver.search = mappings_search(capture);
    return resolver_run(&import->resolver, &capture->catalog, import->progress, error);
}

static bool decode_plan(struct import *import, struct error *error)
{
    struct capture *capture = &import->capture;
    const struct rings *rings = &capture->rings;
    struct decoding decoding = decoding_begin(import);
    bool ok = import->options.every == 1 || count_records(&decoding, error);
    ok = ok && join_allocations(decoding, error) && join_stacks(decoding, error) &&
         decode_units(&decoding, error) && capture_publish(capture, error);
    while (import->by_ring.count < rings->all.count)
        VEC_PUSH(import->by_ring, (struct decode_counts){0});
    for (size_t i = 0; i < rings->units.count; i++)
        decode_counts_add(&import->by_ring.at[rings->units.at[i].ring], &decoding.counts[i]);
    import->units_done += rings->units.count;
    decoding_end(&decoding);
    if (!ok)
        return false;
    health_describe(capture, import->by_ring.at);
    if (import->alloc_join)
        alloc_join_describe(import->alloc_join);
    stack_join_describe(import->stack_join, import->by_ring.at);
    return resolve(import, error);
}

static bool open_capture(struct import *import, struct error *error)
{
    import->options.search = metadata_symbol_search(&import->metadata);
    import->options.search.progress = import->progress;
    import->resolver.keeps_files = import->options.growing;
    if (!capture_open(&import->capture, import->fd, import->options, import->progress, error)) {
        error_prefix(error, import->name);
        return false;
    }
    /* Each thread takes 2 MiB or more. SPE is so quick to decode that more would wait for the store's file.
     */
    bool only_spe = import->capture.format == formats_raw() && !import->capture.counts.ordinary_samples;
    import->threads = MIN(import->jobs, MAX(SPE_THREADS, only_spe ? 0 : parallel_cpus()));
    import->workers = alloc_zeroed(import->threads, sizeof *import->workers);
    return true;
}

static struct import unstarted(const struct import *import)
{
    return (struct import){import->fd,
                           import->name,
                           import->options,
                           import->jobs,
                           import->metadata,
                           import->writer,
                           .progress = import->progress};
}

static bool decode_sample(struct import *import, double *share, struct error *error)
{
    struct rings *rings = &import->capture.rings;
    uint64_t all = rings->bytes, pieces = rings->cut_at ? PREVIEW_PIECES / 4 : PREVIEW_PIECES;
    if (all < PREVIEW_LEAST_BYTES)
        return false;
    rings_sample(rings, pieces, MIN(PREVIEW_PIECE_BYTES, all / 8 / pieces));
    *share = (double)rings->bytes / (double)all;
    struct decoding decoding = decoding_begin(import);
    bool ok =
        decode_units(&decoding, error) && capture_publish(&import->capture, error) && resolve(import, error);
    decoding_end(&decoding);
    return ok;
}

/* It has a capture and a store of its own, so that nothing of it can reach the real ones. Whatever stops it
 * is left for the real import to meet and report. */
static void offer_preview(const struct import *import)
{
    struct stat status;
    struct error ignored;
    double share;
    if (!import->preview.take || fstat(import->fd, &status) != 0 || status.st_size < PREVIEW_LEAST_BYTES)
        return;
    struct import sample = unstarted(import);
    sample.options.every = 1;
    if (!(sample.writer = writer_open_scratch(&ignored)))
        return;
    bool ok = open_capture(&sample, &ignored) && decode_sample(&sample, &share, &ignored);
    struct store *store = ok ? import_read_view(&sample) : NULL;
    if (store && store->samples)
        import->preview.take(import->preview.context, store, share);
    else
        store_close(store);
    import_end(&sample);
    writer_close(sample.writer);
}

/* Where the splits fall depends on the capture alone. What a growing one has shown cannot be taken back. */
static bool split_chunks(struct import *import, struct split_guesses *guesses, struct error *error)
{
    struct capture *capture = &import->capture;
    struct split_options options = {MAX(2 * (uint64_t)DECODE_UNIT_BYTES, capture->rings.bytes / ENOUGH_UNITS),
                                    DECODE_UNIT_BYTES, guesses, import->threads, import->progress};
    return import->options.growing || !capture->format || !capture->format->split ||
           capture->format->split(capture, &options, error);
}

static bool attempt(struct import *import, struct split_guesses *guesses, struct error *error)
{
    return open_capture(import, error) && split_chunks(import, guesses, error) && decode_plan(import, error);
}

bool import_begin(struct import *import, struct error *error)
{
    offer_preview(import);
    if (attempt(import, &import->guesses, error))
        return true;
    if (!import->guesses.refuted || !writer_restart(import->writer, error))
        return false;
    struct import again = unstarted(import);
    import_end(import);
    *import = again;
    return attempt(import, NULL, error);
}

bool import_more(struct import *import, uint64_t end, struct error *error)
{
    if (!import->small_batches)
        import->small_batches = small_batches_create(import->writer);
    return capture_follow(&import->capture, end, error) && decode_plan(import, error) &&
           small_batches_flush(import->small_batches, error);
}

/* With what the capture says of itself. The caller frees `format` alone. */
static struct metadata describe(const struct import *import)
{
    struct metadata metadata = import->metadata;
    metadata.format = capture_format(&import->capture);
    metadata.host = import->capture.file.features.hostname;
    metadata.arch = (char *)capture_arch(&import->capture);
    metadata_borrow_machine(&metadata, mappings_search(&import->capture));
    metadata.times_agree = capture_has_trace(&import->capture) ? import->capture.clocks_agree
                                                               : !import->capture.history.by_position;
    metadata.wall_clock = capture_wall_clock(&import->capture);
    metadata.line_bytes = import->capture.file.features.topology.line_bytes;
    metadata.page_bytes =
        topology_page_bytes(&import->capture.file.features.topology, &import->capture.catalog);
    return metadata;
}

struct store *import_read_view(struct import *import)
{
    struct metadata metadata = describe(import);
    struct store *store = writer_read_view(import->writer, &import->capture.catalog, &metadata, import->jobs);
    free(metadata.format);
    return store;
}

bool import_commit(struct import *import, const struct snapshots *earlier, struct error *error)
{
    struct metadata metadata = describe(import);
    progress_begin(import->progress, "Saving", 0);
    snapshots_inherit(&import->capture.catalog.snapshots, earlier);
    bool ok = writer_commit(import->writer, &import->capture.catalog, &metadata, error);
    free(metadata.format);
    return ok;
}

void import_end(struct import *import)
{
    for (size_t job = 0; import->workers && job < import->threads; job++) {
        decoder_destroy(import->workers[job].decoder);
        buffer_free(&import->workers[job].scratch);
    }
    free(import->workers);
    small_batches_destroy(import->small_batches);
    alloc_join_destroy(import->alloc_join);
    stack_join_destroy(import->stack_join);
    VEC_FREE(import->by_ring);
    resolver_free(&import->resolver);
    capture_close(&import->capture);
}

bool import_code_changed(const struct store *store, const struct metadata *wanted)
{
    if (!code_was_needed(&store->catalog))
        return false;
    struct metadata metadata = *wanted;
    metadata.host = store->metadata.host;
    metadata_borrow_machine(&metadata, metadata_symbol_search(&store->metadata));
    return code_has_arrived(&store->catalog, metadata_symbol_search(&metadata));
}
