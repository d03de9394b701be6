/* The call paths of a catalog as texts: functions joined by ';', outermost first. Together they can be a
 * hundred times the size of the frames, so only their order is kept, and each is written when it is wanted.
 */
#pragma once

#include "decode/base/buffer.h"
#include "store/frames/frame_table.h"

/* Borrows the table. `of_locations` adds the paths of samples that have no stack. */
struct stack_texts *stack_texts_create(const struct frame_table *table, bool of_locations);
/* The paths of either, to compare two stores by. Borrows both, which may be merged ones. */
struct stack_texts *stack_texts_merge(const struct stack_texts *before, const struct stack_texts *after);
/* The number there of a path of side 0 or 1. */
uint32_t stack_texts_merged_number(const struct stack_texts *merged, size_t side, uint64_t number);
void stack_texts_destroy(struct stack_texts *texts);
/* How many differ. They are numbered from 0, in byte order. */
uint32_t stack_texts_count(const struct stack_texts *texts);
/* For each path of the frame table, one more than the number of its text; 0 if it has none. */
const uint32_t *stack_texts_by_path(const struct stack_texts *texts);
/* Appends a path. Any thread may call it. */
void stack_texts_write(const struct stack_texts *texts, uint64_t number, struct buffer *out);
/* Makes a name fit to be one frame: a ';' becomes ':', as in perf's own stack collapser. */
void stack_texts_protect(char *name);
