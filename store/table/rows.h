/* What a view's `produce` works with. It gives the rows to the sorter and fills in the totals; row_builder.h
 * does the first. */
#pragma once

#include "store/table/table.h"

/* A key begins with the sort column, absent values last in either direction. Words that break ties follow. */
enum {
    ORDER_WORDS = 2
};

struct execution {
    struct table *table;
    const struct window *window;
    struct sorter *sorter;
    struct sink sink; /* for rows that go past the sorter */
    struct totals *totals;
    struct progress *progress;
};

size_t table_own_headings(const struct view *view);
/* Sets the table's keys, columns and order. */
bool table_choose_columns(struct table *table, const struct query *query, struct error *error);
/* In place of the columns that it has: all that the view has, and that need no more of its grouping. */
void table_choose_all_columns(struct table *table);
/* Gives a column its texts, and says whether it is lacking. */
bool table_prepare_column(struct table *table, struct table_column *column, struct progress *progress,
                          struct error *error);

/* Begins the part of a row that follows its key: it has these ROW_ flags, and no cell yet. */
static inline void rows_clear(const struct table *table, uint64_t *row, uint64_t row_flags)
{
    row[table->row_words - 1] = 0;
    row[table->key_words] = row_flags;
}

static inline void rows_mark(const struct table *table, uint64_t *row, size_t column, bool present)
{
    if (column < NARROW_COLUMNS)
        row[table->key_words] |= (uint64_t)present << column;
    else
        row[table->row_words - 1] |= (uint64_t)present << (column - NARROW_COLUMNS);
}

static inline void rows_order(const struct table *table, uint64_t cell, bool present, uint64_t *key)
{
    key[0] = !present ? UINT64_MAX : table->descending ? ~cell : cell;
    key[1] = !present;
}

/* Counts a row whose key is whole, and says whether the window wants it. */
static inline bool rows_wanted(struct execution *execution, const uint64_t *key)
{
    enum placing placing = sorter_place(execution->sorter, 0, key);
    execution->totals->rows++;
    execution->totals->before += placing == PLACED_BEFORE;
    return placing == PLACED_WITHIN;
}

/* Completes the key of a row that was written at sorter_room of lane 0, and adds it if the window wants it.
 */
static inline bool rows_offer(struct execution *execution, uint64_t *row, struct error *error)
{
    const struct table *table = execution->table;
    bool sorted = table->sort < TABLE_COLUMNS && table_has(table, row, table->sort);
    rows_order(table, sorted ? table_cell(table, row, table->sort) : 0, sorted, row);
    return !rows_wanted(execution, row) || sorter_add(execution->sorter, 0, 1, error);
}
