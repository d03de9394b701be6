/* Divides an AUX ring into runs, and writes records and padding into them. */
#include <linux/log2.h>
#include <linux/slab.h>

#include "spe.h"

/* A streaming run starts on a multiple of this. */
enum {
    RUN_ALIGNMENT = 64
};

struct ring {
    void **pages; /* the kernel's list, which lives as long as the ring */
    size_t size;
    bool overwrite;
    unsigned int laps;
    size_t skew;
};

void *ring_create(struct perf_event *event, void **pages, int page_count, bool overwrite)
{
    struct ring *ring = page_count >= 2 ? kmalloc(sizeof *ring, GFP_KERNEL) : NULL;

    if (ring)
        *ring = (struct ring){.pages = pages, .size = page_count * PAGE_SIZE, .overwrite = overwrite};
    return ring;
}

void ring_destroy(void *ring)
{
    kfree(ring);
}

/* Stores zeros if bytes is NULL. */
static void store(struct ring *ring, size_t position, const u8 *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        size_t offset = (position + done) % ring->size;
        size_t piece = min(size - done, PAGE_SIZE - offset % PAGE_SIZE);
        u8 *target = (u8 *)ring->pages[offset / PAGE_SIZE] + offset % PAGE_SIZE;

        if (bytes)
            memcpy(target, bytes + done, piece);
        else
            memset(target, 0, piece);
        done += piece;
    }
}

/* The hardware does not start a record unless one of its largest size would fit. */
static bool has_room(const struct run *run)
{
    return run->position + roundup_pow_of_two(settings.record_size) <= run->limit;
}

/* Padding moves aux_head, but no AUX record covers it. */
static void pad_stream(struct run *run, size_t size)
{
    size = min(size, run->handle.size);
    store(run->ring, run->handle.head, NULL, size);
    perf_aux_output_skip(&run->handle, size);
}

/* Returns false if the ring is full. */
static bool place_in_stream(struct run *run)
{
    const struct perf_output_handle *handle = &run->handle;

    for (size_t padding = -handle->head % RUN_ALIGNMENT;; padding = run->limit - run->position) {
        if (padding > 0)
            pad_stream(run, padding);

        /* The handle's positions count up forever; the run's are offsets in the ring. */
        size_t lap = round_down(handle->head, run->ring->size);
        size_t end = min(lap + run->ring->size, round_down(handle->head + handle->size, PAGE_SIZE));
        if (handle->wakeup > handle->head)
            end = min(end, round_up(handle->wakeup, PAGE_SIZE));
        if (end <= handle->head)
            return false;

        run->position = handle->head - lap;
        run->limit = end - lap;
        if (has_room(run))
            return true;
    }
}

static void place_in_half(struct run *run)
{
    struct ring *ring = run->ring;
    size_t half = ring->size / 2;

    run->position = run->handle.head % ring->size;
    run->limit = round_down(run->position, half) + half;
    if (!has_room(run)) {
        store(ring, run->position, NULL, run->limit - run->position);
        run->position = run->limit % ring->size;
        run->limit = run->position + half;
    }
}

/* Returns false if the kernel offers no ring to write to. After true there may still be no run, because the
 * ring turned out to be full. */
bool run_begin(struct run *run, struct perf_event *event)
{
    run->ring = perf_aux_output_begin(&run->handle, event);
    if (!run->ring)
        return false;

    if (run->ring->overwrite) {
        place_in_half(run);
    } else if (!place_in_stream(run)) {
        pad_stream(run, run->handle.size);
        run->position = run->start;
        perf_aux_output_flag(&run->handle, PERF_AUX_FLAG_TRUNCATED);
        run_end(run);
    }
    run->start = run->position;
    return true;
}

void run_end(struct run *run)
{
    if (!run->ring)
        return;
    if (run->ring->overwrite)
        run->handle.head = run->position;
    run->ring = NULL;
    perf_aux_output_end(&run->handle, run->position - run->start);
}

/* Each half starts afresh, so records of one size would lie exactly on those of the lap before and none
 * would ever be cut. Padding after a half's first record, different on each lap, puts them out of step. */
static void skew_half(struct run *run, size_t record_start, size_t record_size)
{
    struct ring *ring = run->ring;

    if (!ring->overwrite || is_power_of_2(record_size) || record_start % (ring->size / 2) != 0)
        return;
    if (record_start == 0)
        ring->skew = (ring->skew + 1 + (size_t)ring->laps++ * 7 % (record_size - 1)) % record_size;
    store(ring, run->position, NULL, ring->skew);
    run->position += ring->skew;
}

/* At the run's limit this goes on to the next run, if there is room for one. */
void run_write(struct run *run, const u8 *record, size_t size)
{
    store(run->ring, run->position, record, size);
    run->position += size;
    skew_half(run, run->position - size, size);
    if (has_room(run))
        return;

    struct perf_event *event = run->handle.event;
    unsigned int collide_every = READ_ONCE(settings.collide_every);
    if (collide_every > 0 && ++run->limits_reached % collide_every == 0)
        perf_aux_output_flag(&run->handle, PERF_AUX_FLAG_COLLISION);
    run_end(run);
    run_begin(run, event);
}
