#include "record/off_cpu/kept_intervals.h"

/* The nanoseconds that a wait must have lasted to bring its callers into each generation. */
static const uint64_t least_wait[KEPT_GENERATIONS] = {0, 1000000, 10000000, 100000000};

static size_t bytes_of(const struct generation *generation)
{
    return generation->records.count - generation->front;
}

static uint64_t first_end(const struct generation *generation)
{
    return record_builder_read(generation->records.at + generation->front).trailer.time;
}

static void drop_first(struct generation *generation)
{
    generation->front += record_builder_size(generation->records.at + generation->front);
}

size_t kept_intervals_bytes(const struct kept_intervals *kept)
{
    size_t bytes = 0;
    for (size_t i = 0; i < KEPT_GENERATIONS; i++)
        bytes += bytes_of(&kept->generations[i]);
    return bytes;
}

/* Moves on the oldest sample of the largest generation. */
static void age(struct kept_intervals *kept)
{
    size_t largest = 0;
    for (size_t i = 1; i < KEPT_GENERATIONS; i++)
        largest = bytes_of(&kept->generations[i]) > bytes_of(&kept->generations[largest]) ? i : largest;
    struct generation *from = &kept->generations[largest];
    if (largest + 1 < KEPT_GENERATIONS)
        interval_record_copy(kept->attr, from->records.at + from->front, least_wait[largest + 1],
                             &from[1].records);
    else
        kept->floor = MAX(kept->floor, first_end(from));
    drop_first(from);
}

void kept_intervals_trim(struct kept_intervals *kept, uint64_t horizon)
{
    kept->floor = MAX(kept->floor, horizon);
    for (size_t i = 0; i < KEPT_GENERATIONS; i++)
        while (bytes_of(&kept->generations[i]) && first_end(&kept->generations[i]) <= kept->floor)
            drop_first(&kept->generations[i]);
    while (kept_intervals_bytes(kept) > kept->limit)
        age(kept);
    for (size_t i = 0; i < KEPT_GENERATIONS; i++) {
        struct generation *own = &kept->generations[i];
        if (own->front > own->records.count / 4) {
            memmove(own->records.at, own->records.at + own->front, own->records.count -= own->front);
            own->front = 0;
        }
    }
}

void kept_intervals_write(struct kept_intervals *kept, uint64_t floor, struct buffer *out)
{
    floor = MAX(floor, kept->floor);
    for (size_t i = KEPT_GENERATIONS; i--;) {
        struct generation *own = &kept->generations[i];
        for (; bytes_of(own); drop_first(own)) {
            char *record = own->records.at + own->front;
            if (first_end(own) > floor) {
                interval_record_clip(record, floor);
                buffer_add(out, record, record_builder_size(record));
            }
        }
        own->front = own->records.count = 0;
    }
}

void kept_intervals_free(struct kept_intervals *kept)
{
    for (size_t i = 0; i < KEPT_GENERATIONS; i++)
        buffer_free(&kept->generations[i].records);
}
