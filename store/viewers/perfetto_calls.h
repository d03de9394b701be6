/* Calls as slices, from the stacks of each thread's consecutive traced ranges.
 *
 * Many ranges share a timestamp. They are placed after it by their instructions: a nanosecond each, or less
 * if that would pass the thread's next timestamp. What time is left goes to the call that was open last,
 * which is the one in which a thread sleeps. */
#pragma once

#include "store/viewers/perfetto_threads.h"

#define CALL_FIELDS                                                                                          \
    (THREAD_FIELDS | 1U << FIELD_STACK | 1U << FIELD_LOCATION | 1U << FIELD_TIME | 1U << FIELD_TICKS |       \
     1U << FIELD_WEIGHT | 1U << FIELD_SNAPSHOT | 1U << FIELD_SPAN)

struct perfetto_calls *perfetto_calls_create(struct perfetto_threads *threads);
void perfetto_calls_destroy(struct perfetto_calls *calls);
/* Takes a selected range. Its block was loaded with CALL_FIELDS. */
bool perfetto_calls_add(struct perfetto_calls *calls, struct scan *scan, size_t index, struct error *error);
/* Writes the ranges that have a time; or else those that have none, each thread's from time 0. */
bool perfetto_calls_write(struct perfetto_calls *calls, bool timed, struct error *error);
