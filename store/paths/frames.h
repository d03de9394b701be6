/* A session's frame table. The first query that wants it reads the debug information of every location, and
 * the store keeps that, so that later ones need no binaries. */
#pragma once

#include "decode/os/progress.h"
#include "store/frames/frame_table.h"
#include "store/query/session.h"

/* NULL only when cancelled. */
const struct frame_table *frames_prepare(struct session *session, struct progress *progress,
                                         struct error *error);
/* The table, once it has been prepared. */
const struct frame_table *frames_of(const struct session *session);
/* The heading of a column whose texts are the table's names. */
struct heading frames_heading(const struct frame_table *table, enum column column);
