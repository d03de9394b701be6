/* Reads what our recorder adds to perf's records. Zeroed, it has read nothing. */
#pragma once

#include "decode/base/buffer.h"
#include "decode/model/catalog.h"
#include "decode/perf/features.h"
#include "decode/perf/recorder_records.h"
#include "decode/perf/records.h"

struct recorder_meta {
    struct recorder_identity identity; /* only hex digits and dashes, so safe in a path */
    struct buffer feature;             /* the parts so far of a long one */
    VEC(struct snapshot_naming) names; /* of snapshots, until recorder_meta_name_snapshots */
    VEC(struct trigger_hit) hits;
    char *trigger; /* the function, or NULL */
    uint64_t skipped_hits;
    bool skipped_more; /* than that */
};

/* Ignores the flags and the ends of snapshots. */
void recorder_meta_take(struct recorder_meta *meta, struct perf_features *features, uint64_t type,
                        struct cursor content);
/* What follows the mark that ends a snapshot. */
void recorder_meta_take_hit(struct recorder_meta *meta, uint64_t snapshot, struct cursor content);
/* Hands over the names that have been read. One for a snapshot that is not there is dropped. */
void recorder_meta_name_snapshots(struct recorder_meta *meta, struct snapshots *snapshots);
void recorder_meta_free(struct recorder_meta *meta);

/* The time from which a map holds. That is its record's, unless the recorder learned of it only later, from
 * /proc: then the magic and an earlier time follow the path. The body must be at the path. */
uint64_t recorder_meta_map_time(const struct perf_record *record);
