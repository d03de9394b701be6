#include "store/export/quoted_fields.h"

enum {
    KEPT_BYTES = 2 << 20
};

void quoted_fields_free(struct quoted_fields *fields)
{
    for (size_t column = 0; column < TABLE_COLUMNS; column++)
        VEC_FREE(fields->slots[column]);
    buffer_free(&fields->scratch);
    buffer_free(&fields->texts);
}

void quoted_fields_write(struct quoted_fields *fields, const struct row_cursor *cursor, const uint64_t *row,
                         size_t column, const struct quoting *quoting, struct buffer *out)
{
    struct buffer *field = &fields->scratch;
    field->count = 0;
    switch (cursor->write(cursor, row, column, field)) {
    case ABSENT_FIELD: buffer_text(out, quoting->absent); break;
    case NUMBER_FIELD: buffer_add(out, field->at, field->count); break;
    case WORD_FIELD:
        buffer_text(out, quoting->word_quote);
        buffer_add(out, field->at, field->count);
        buffer_text(out, quoting->word_quote);
        break;
    case TEXT_FIELD: quoting->quote(buffer_string(field), out); break;
    }
}

void quoted_fields_keep(struct quoted_fields *fields, const struct row_cursor *cursor, const uint64_t *row,
                        size_t column, const struct quoting *quoting, size_t slot)
{
    if (fields->texts.count > KEPT_BYTES) { /* the frequent ones will soon be back */
        for (size_t i = 0; i < TABLE_COLUMNS; i++)
            fields->slots[i].count = 0;
        fields->texts.count = 0;
    }
    size_t start = fields->texts.count;
    while (fields->slots[column].count <= slot)
        VEC_PUSH(fields->slots[column], (struct quoted_text){0});
    quoted_fields_write(fields, cursor, row, column, quoting, &fields->texts);
    fields->slots[column].at[slot] = (struct quoted_text){table_cell(cursor->table, row, column), start,
                                                          (uint32_t)(fields->texts.count - start), true};
    memset(buffer_room(&fields->texts, QUOTED_COPY_BYTES), 0, QUOTED_COPY_BYTES);
}
