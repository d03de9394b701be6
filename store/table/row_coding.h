/* A table's rows, texts and note as bytes. The words of the rows go column by column, as varints, which then
 * compress well. The sort key is left out, and so are the texts that no row has. */
#pragma once

#include "decode/base/bytes.h"
#include "store/table/rows.h"

/* It borrows the table, whose texts must be ready by the first row. */
struct row_encoder *row_encoder_create(const struct table *table);
void row_encoder_destroy(struct row_encoder *encoder);
void row_encoder_add(struct row_encoder *encoder, const uint64_t *row);
/* False once there are more rows or texts than are worth keeping. */
bool row_encoder_has_all(const struct row_encoder *encoder);
void row_encoder_write(const struct row_encoder *encoder, uint64_t samples, struct buffer *out);

/* For a table with the same columns. Gives it its texts and its note, and then the sink its rows. */
bool row_decode(struct table *table, struct cursor bytes, uint64_t *samples, row_sink *sink, void *context,
                struct error *error);
