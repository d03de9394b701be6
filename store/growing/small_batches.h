/* A live recording gives a few samples from each CPU at each refresh. As blocks of their own they would be
 * hundreds of thousands in an hour, and every refresh would go through the list. So they share blocks. */
#pragma once

#include "store/file/writer.h"

struct small_batches *small_batches_create(struct writer *writer);
/* In place of writer_add. `begins_unit` says that no earlier batch came from the same stretch of trace. */
bool small_batches_add(struct small_batches *small, const struct batch *batch, uint64_t position,
                       bool begins_unit, struct buffer *scratch, struct error *error);
/* Writes what it has held back, while no thread is adding. */
bool small_batches_flush(struct small_batches *small, struct error *error);
/* Accepts NULL. */
void small_batches_destroy(struct small_batches *small);
