/* A table that is made of another's rows: some of its columns, perhaps in another order of rows. */
#pragma once

#include "store/cache/result_set.h"

/* It borrows from the set. Zeroed, it is of none. */
struct projection {
    struct table table; /* as reading would have left it */
    struct result_set *set;
    size_t from[TABLE_COLUMNS]; /* each column's place in the set's table */
    uint32_t *order;            /* each row's position; NULL for the set's own order */
};

/* `wanted` is attached but unread, and its query differs from the set's in its columns and order alone. False
 * if reading it could give something that the set cannot. */
bool projection_plan(struct projection *projection, struct result_set *set, const struct table *wanted,
                     enum direction direction);
/* Call once, after planning. */
bool projection_sort(struct projection *projection, struct error *error);
void projection_free(struct projection *projection);

/* Makes one of the set's rows one of the projection's. */
void projection_convert(const struct projection *projection, const uint64_t *from, uint64_t *row);

/* As result_set_position. */
static inline uint64_t projection_position(const struct projection *projection, uint64_t index)
{
    return projection->order ? projection->order[index] : result_set_position(projection->set, index);
}
