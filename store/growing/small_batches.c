#include "store/growing/small_batches.h"

enum {
    SMALL_ROWS = BATCH_ROWS / 4
};

struct small_batches {
    struct writer *writer;
    pthread_mutex_t lock; /* over what follows */
    uint64_t position;
    struct buffer scratch;
    struct batch batch;
};

struct small_batches *small_batches_create(struct writer *writer)
{
    struct small_batches *small = alloc_zeroed(1, sizeof *small);
    small->writer = writer;
    pthread_mutex_init(&small->lock, NULL);
    return small;
}

/* Its fields, or 0 if it needs a block of its own: for its sort of rows, or because only their position keeps
 * them in order. */
static uint32_t fields_to_share(const struct batch *batch)
{
    uint32_t in_any = 0, in_all = UINT32_MAX;
    for (size_t row = 0; row < batch->count; row++) {
        in_any |= batch->present[row];
        in_all &= batch->present[row];
    }
    bool is_plain = !(in_any & (1U << FIELD_SPAN | 1U << FIELD_BRANCH_INDEX | 1U << FIELD_STATE));
    return is_plain && in_all >> FIELD_TIME & 1 ? in_any : 0;
}

bool small_batches_add(struct small_batches *small, const struct batch *batch, uint64_t position,
                       bool begins_unit, struct buffer *scratch, struct error *error)
{
    uint32_t fields = begins_unit && batch->count <= SMALL_ROWS ? fields_to_share(batch) : 0;
    if (!fields)
        return writer_add(small->writer, batch, position, scratch, error);
    pthread_mutex_lock(&small->lock);
    struct batch *shared = &small->batch;
    bool ok = shared->count + batch->count <= BATCH_ROWS || small_batches_flush(small, error);
    small->position = shared->count ? MIN(small->position, position) : position;
    memcpy(shared->present + shared->count, batch->present, batch->count * sizeof *batch->present);
    for (enum field field = 0; field < FIELD_COUNT; field++)
        if (fields >> field & 1)
            memcpy(shared->values[field] + shared->count, batch->values[field],
                   batch->count * sizeof(uint64_t));
    shared->count += batch->count;
    pthread_mutex_unlock(&small->lock);
    return ok;
}

bool small_batches_flush(struct small_batches *small, struct error *error)
{
    bool ok = !small->batch.count ||
              writer_add(small->writer, &small->batch, small->position, &small->scratch, error);
    small->batch.count = 0;
    return ok;
}

void small_batches_destroy(struct small_batches *small)
{
    if (small)
        buffer_free(&small->scratch);
    free(small);
}
