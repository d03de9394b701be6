#include "import/import.h"

#include "base/parallel.h"
#include "decode/health.h"
#include "decode/symbols/resolve.h"

/* A block's position is its piece's number, then its own within the piece. */
enum {
    POSITION_BITS = 24
};

struct worker {
    struct sampler *sampler;
    struct buffer scratch;
    struct decoding *decoding;
    uint64_t position;
    uint64_t unreported; /* bytes of the piece */
};

struct decoding {
    struct capture capture;
    struct writer *writer;
    struct progress *progress;
    struct worker *workers;
    uint64_t *records_before;     /* for each piece */
    struct decode_counts *counts; /* for each piece */
};

static struct worker *hire(struct decoding *decoding, size_t job)
{
    struct worker *worker = &decoding->workers[job];
    if (!worker->sampler)
        *worker = (struct worker){.sampler = sampler_create(&decoding->capture), .decoding = decoding};
    return worker;
}

static bool count_piece(void *context, size_t job, size_t index, struct error *error)
{
    struct decoding *decoding = context;
    const struct piece *piece = &decoding->capture.rings.pieces.at[index];
    return sampler_count(hire(decoding, job)->sampler, piece, &decoding->records_before[index + 1], error) &&
           progress_step(decoding->progress, piece->bytes, error);
}

/* A piece can be very large, so progress is reported along the way, at a usual size of record. */
static bool store_batch(void *context, const struct batch *batch, struct error *error)
{
    struct worker *worker = context;
    struct decoding *decoding = worker->decoding;
    uint64_t bytes = MIN(worker->unreported, 48 * batch->count * decoding->capture.options.every);
    worker->unreported -= bytes;
    return writer_add(decoding->writer, batch, worker->position++, &worker->scratch, error) &&
           progress_step(decoding->progress, bytes, error);
}

static bool decode_piece(void *context, size_t job, size_t index, struct error *error)
{
    struct decoding *decoding = context;
    const struct piece *piece = &decoding->capture.rings.pieces.at[index];
    struct worker *worker = hire(decoding, job);
    worker->position = (uint64_t)index << POSITION_BITS;
    worker->unreported = piece->bytes;
    return sampler_decode(worker->sampler, piece, decoding->records_before[index], store_batch, worker,
                          &decoding->counts[index], error) &&
           progress_step(decoding->progress, worker->unreported, error);
}

/* Thinning keeps exactly every Nth record of the capture, so each piece must know how many come before it. */
static bool count_records(struct decoding *decoding, size_t jobs, struct error *error)
{
    const struct rings *rings = &decoding->capture.rings;
    progress_begin(decoding->progress, "Counting records", rings->bytes);
    if (!parallel_run(jobs, rings->pieces.count, count_piece, decoding, error))
        return false;
    for (size_t i = 0; i < rings->pieces.count; i++)
        decoding->records_before[i + 1] += decoding->records_before[i];
    return true;
}

static void describe_health(struct decoding *decoding)
{
    const struct rings *rings = &decoding->capture.rings;
    struct decode_counts *by_ring = alloc_zeroed(rings->all.count, sizeof *by_ring);
    for (size_t i = 0; i < rings->pieces.count; i++)
        decode_counts_add(&by_ring[rings->pieces.at[i].ring], &decoding->counts[i]);
    health_describe(&decoding->capture, by_ring);
    free(by_ring);
}

static bool decode_all(struct decoding *decoding, size_t jobs, struct error *error)
{
    const struct rings *rings = &decoding->capture.rings;
    decoding->workers = alloc_zeroed(jobs, sizeof *decoding->workers);
    decoding->records_before = alloc_zeroed(rings->pieces.count + 1, sizeof *decoding->records_before);
    decoding->counts = alloc_zeroed(rings->pieces.count, sizeof *decoding->counts);
    bool ok = decoding->capture.options.every == 1 || count_records(decoding, jobs, error);
    progress_begin(decoding->progress, "Decoding", rings->bytes);
    ok = ok && parallel_run(jobs, rings->pieces.count, decode_piece, decoding, error);
    describe_health(decoding);
    for (size_t job = 0; job < jobs; job++) {
        sampler_destroy(decoding->workers[job].sampler);
        buffer_free(&decoding->workers[job].scratch);
    }
    free(decoding->workers);
    free(decoding->records_before);
    free(decoding->counts);
    return ok;
}

bool import_capture(const struct import *import, struct writer *writer, struct progress *progress,
                    struct error *error)
{
    struct decoding decoding = {.writer = writer, .progress = progress};
    struct capture *capture = &decoding.capture;
    struct about about = import->about;
    bool changed = false, ok = capture_open(capture, import->fd, import->options, progress, error);
    if (!ok)
        error_prefix(error, import->name);
    ok = ok && decode_all(&decoding, import->jobs, error) && capture_publish(capture, error) &&
         resolve_symbols(&capture->catalog, about.symfs, &changed, progress, error);
    about.format = "Arm SPE";
    about.host = capture->file.features.hostname;
    progress_begin(progress, "Saving", 0);
    ok = ok && writer_commit(writer, &capture->catalog, &about, error);
    capture_close(capture);
    return ok;
}
