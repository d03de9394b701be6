/* The kernel reports only what changes. This describes what was there before, from /proc, as records. */
#pragma once

#include "record/events/event_fds.h"

/* A command that waits for its exec has only our own maps, which are left out: perf keeps maps past an exec,
 * and cannot unwind through a library that it finds at two addresses. */
void synthesize_describe(const struct events *events, bool waits_for_exec, struct buffer *out);
