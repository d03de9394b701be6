/* The stretches around a trigger's hits, as a pack holds them. It lacks the samples that they were found in.
 */
#pragma once

#include "store/query/session.h"

/* Of the hits that `packed` has. COLUMN_HIT must be ready. */
void hit_windows_encode(const struct session *session, const struct catalog *packed, struct buffer *out);
