/* The rows that one query gave, in its order: all of them, or of a long table the extents that have been
 * asked for. Rows are stored one after another, and a row's position says where. For one thread at a time. */
#pragma once

#include "store/aggregate/spill.h"
#include "store/cache/temp_buffer.h"
#include "store/table/table.h"

#define RESULT_SET_ABSENT UINT64_MAX

enum {
    RESULT_SET_WHOLE = 1 << 17, /* rows: a table is kept whole if it has no more */
    ROW_WORDS_LIMIT = SPILL_ROW_WORDS,
};

/* Consecutive rows of the table. */
struct extent {
    uint64_t first, count;
    uint64_t position; /* of the row that was read first */
    bool backwards;    /* which is then its last */
};

struct result_set {
    struct table *table;
    struct totals totals;
    char *columns, *sort; /* these three are the query's */
    enum direction direction;
    bool is_whole; /* so a row's position is its index */
    VEC(struct extent) extents;
    struct temp_buffer rows;
};

/* `anchor`, which may be NULL, is the key of a row near the row `index` that is wanted first. */
struct result_set *result_set_read(struct session *session, const struct query *query, uint64_t index,
                                   const uint64_t *anchor, struct progress *progress, struct error *error);
void result_set_destroy(struct result_set *set);
struct cache_cost result_set_cost(const struct result_set *set);

/* These two take the set's query, or one that differs in its columns and order alone. Positions may change.
 */
/* Reads whichever of these rows the set lacks. */
bool result_set_fill(struct result_set *set, const struct query *query, uint64_t first, uint64_t count,
                     struct progress *progress, struct error *error);
/* Reads the row that has this key, and gives its index. */
bool result_set_seek(struct result_set *set, const struct query *query, const uint64_t *key, uint64_t *index,
                     struct progress *progress, struct error *error);

/* RESULT_SET_ABSENT if it lacks that row. */
uint64_t result_set_position(const struct result_set *set, uint64_t index);
bool result_set_copy(const struct result_set *set, uint64_t position, size_t count, uint64_t *rows,
                     struct error *error);

static inline uint64_t result_set_stored(const struct result_set *set)
{
    return temp_buffer_size(&set->rows) / (8 * set->table->row_words);
}
