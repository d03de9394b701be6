/* What a join has found for the second decoding. Rows of words come in any order, and wait in a temporary
 * file. The first word of each is a ticket, whose upper bits name the group that is read together. */
#pragma once

#include "decode/base/error.h"

#include <stddef.h>
#include <stdint.h>

struct answers *answers_create(size_t words, uint64_t tickets_in_group);
/* Accepts NULL. */
void answers_destroy(struct answers *answers);
/* For one thread. */
bool answers_add(struct answers *answers, const void *row, struct error *error);
/* Call once, before any are read. */
bool answers_settle(struct answers *answers, struct error *error);

/* Reads a group in the order of its tickets. Any thread may have one. */
struct answer_cursor {
    const struct answers *answers;
    uint64_t next, end; /* rows of the file */
    size_t at, count;   /* words of the buffer */
    uint64_t buffer[2048];
};

/* With NULL for `answers` the group is empty. */
void answer_cursor_begin(struct answer_cursor *cursor, const struct answers *answers, uint64_t group);
/* Takes the next row if its ticket is below `limit`, and else gives NULL. It is valid until the next call. */
bool answer_cursor_take(struct answer_cursor *cursor, uint64_t limit, const uint64_t **row,
                        struct error *error);
