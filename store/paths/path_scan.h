/* What the queries of call paths share in reading samples. */
#pragma once

#include "store/frames/frame_table.h"
#include "store/scan/scan.h"

#define PATH_FIELDS (1U << FIELD_STACK | 1U << FIELD_LOCATION)

/* The number of each selected sample's path. The block was loaded with PATH_FIELDS. */
const uint64_t *path_scan_numbers(struct scan *scan, struct vector_room *room);

struct path_events {
    VEC(const char *) names; /* the session's texts */
};

/* The events of the samples that match, the main one first: SPE's, or else that with the most samples. Time
 * off the CPU comes last. The caller frees `names`, even on failure. */
bool path_scan_events(struct session *session, const struct filter *filter, struct path_events *events,
                      struct progress *progress, struct error *error);
