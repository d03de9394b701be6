/* Writes the fields of CSV and JSON, which differ only in their quoting. A view's columns of text and flags
 * have few distinct values, so each of those is quoted once and then copied. */
#pragma once

#include "decode/base/hash.h"
#include "decode/base/hot.h"
#include "store/export/export_format.h"

enum {
    QUOTED_COPY_BYTES = 64,
    QUOTED_FLAGS_BITS = 14, /* of a slot's number */
    QUOTED_TEXT_SLOTS = 1 << 16,
};

struct quoting {
    void (*quote)(const char *text, struct buffer *out);
    const char *absent;
    const char *word_quote; /* on each side of a WORD_FIELD */
};

struct quoted_text {
    uint64_t cell;
    size_t start;
    uint32_t size;
    bool known;
};

/* Zeroed at first. */
struct quoted_fields {
    struct buffer scratch, texts;
    VEC(struct quoted_text) slots[TABLE_COLUMNS];
};

void quoted_fields_free(struct quoted_fields *fields);
/* Appends any field. */
void quoted_fields_write(struct quoted_fields *fields, const struct row_cursor *cursor, const uint64_t *row,
                         size_t column, const struct quoting *quoting, struct buffer *out);
/* For quoted_fields_copy. */
void quoted_fields_keep(struct quoted_fields *fields, const struct row_cursor *cursor, const uint64_t *row,
                        size_t column, const struct quoting *quoting, size_t slot);

/* The same as quoted_fields_write, but quicker, for a cell that a view's row has. Call paths are many and
 * long, so they are not kept. */
static ALWAYS_INLINE void quoted_fields_copy(struct quoted_fields *fields, const struct row_cursor *cursor,
                                             const uint64_t *row, size_t column,
                                             const struct quoting *quoting, struct buffer *out)
{
    const struct heading *heading = &cursor->table->columns[column].heading;
    uint64_t cell = table_cell(cursor->table, row, column);
    size_t slot = heading->type == CELL_TEXT ? cell % QUOTED_TEXT_SLOTS
                                             : cell * HASH_MULTIPLIER >> (64 - QUOTED_FLAGS_BITS);
    bool kept = (heading->type == CELL_TEXT && !heading->stacks) || heading->type == CELL_FLAGS;
    if (kept && (slot >= fields->slots[column].count || !fields->slots[column].at[slot].known))
        quoted_fields_keep(fields, cursor, row, column, quoting, slot);
    if (!kept || fields->slots[column].at[slot].cell != cell) {
        quoted_fields_write(fields, cursor, row, column, quoting, out);
        return;
    }
    size_t size = fields->slots[column].at[slot].size, done = 0;
    const char *from = fields->texts.at + fields->slots[column].at[slot].start;
    char *to = buffer_room(out, size + QUOTED_COPY_BYTES);
    do /* pieces of a fixed size are much the faster to copy */
        memcpy(to + done, from + done, QUOTED_COPY_BYTES);
    while ((done += QUOTED_COPY_BYTES) < size);
    out->count += size;
}
