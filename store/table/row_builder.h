/* Makes a view's rows cell by cell. Either they are kept until the end, when their texts are put in order, or
 * the view supplies its texts first and emits each row as it is made. Many kept rows go to a temporary file.
 */
#pragma once

#include "store/aggregate/spill.h"
#include "store/table/rows.h"

/* Start with row_builder_begin, and push cells row by row: the view's keys, its own headings, then the
 * measures if it has them. A cell's place in that order is its slot. */
struct row_builder {
    size_t width, slot;
    uint64_t row[SPILL_ROW_WORDS]; /* the one being pushed */
    struct sorter *kept;           /* those before it */
    uint64_t kept_count;
    struct error error;          /* in keeping them */
    struct string_pool *texts;   /* by slot */
    uint64_t rows;               /* given to the table's sorter so far */
    bool present[TABLE_COLUMNS]; /* whether one of those had a value there */
    bool is_filtered;            /* so the producer counts the samples */
};

struct row_builder row_builder_begin(const struct table *table);
void row_builder_number(struct row_builder *builder, uint64_t number, bool present);
/* Copies the text; NULL is absent. */
void row_builder_text(struct row_builder *builder, const char *text);
/* A mean or a percentage; absent if `whole` is 0. */
void row_builder_ratio(struct row_builder *builder, double part, uint64_t whole);
/* `key` is as groups_run gives it. */
void row_builder_keys(struct row_builder *builder, const uint64_t *key, size_t count);
/* These two end a row. */
void row_builder_measures(struct row_builder *builder, const struct measured *of);
void row_builder_caveats(struct row_builder *builder, uint64_t row_flags);
/* Sorts and takes over the texts of the cell at a place in each row. Returns each text's new number, to be
 * pushed with row_builder_number; the caller frees them. */
uint32_t *row_builder_adopt_texts(struct table *table, size_t slot, struct string_pool *texts);
/* The same for a sample column's texts, which are in order already. */
void row_builder_borrow_texts(struct table *table, size_t slot, struct heading heading);
/* Gives the sorter the one row that was pushed, which has no row_builder_text. The view's own order is by
 * `rank`, then as emitted. */
bool row_builder_emit(struct row_builder *builder, struct execution *execution, uint64_t rank,
                      struct error *error);
/* Gives the rows to the sorter unless `ok` is false already, and frees the builder. */
bool row_builder_finish(struct row_builder *builder, bool ok, struct execution *execution,
                        struct error *error);
