/* A cache line's verdict is of all who use it, and a pack's filter may leave some of them out. So such a pack
 * holds the verdicts of its capture, which overrule what its own samples seem to show. */
#pragma once

#include "store/sharing/contention.h"

/* Whether samples that do not match the request's filter use the line, or did so in a pack's capture. */
bool partial_lines_has(const struct contended_line *line);
/* The name of the shared memory that the line is in, or NULL. */
const char *partial_lines_mapping(struct session *session, const struct contended_line *line);
/* Appends a line to a PART_LINE_VERDICTS. `mapping` is that name as the pack has it. */
void partial_lines_encode(const struct contended_line *line, const char *mapping, struct buffer *out);
/* For lines that have their own verdicts, under a filter that contention_widen has left. Does nothing unless
 * the store is such a pack. */
void partial_lines_overrule(struct session *session, const struct filter *filter,
                            struct contention *contention);
