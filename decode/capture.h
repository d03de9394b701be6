/* A recording after its first scan: everything but the trace itself, which samplers then decode in pieces.
 * The caller owns the descriptor. Errors do not name the file. */
#pragma once

#include "base/progress.h"
#include "decode/clock.h"
#include "decode/perf/rings.h"
#include "decode/spe/machine.h"
#include "decode/tasks/locator.h"
#include "decode/tasks/schedule.h"

struct capture_options {
    bool raw_spe;
    uint64_t midr;  /* 0: as the capture says */
    uint64_t every; /* keep one sample in this many */
};

/* What the records say about the state of the recording. */
struct scan_counts {
    uint64_t truncated, partial, collisions;
    uint64_t lost_records, lost_samples;
    uint64_t bad_records, unknown_records, ordinary_samples;
    const char *damage; /* why the scan ended early */
    uint64_t damage_at;
};

struct capture {
    struct capture_options options;
    struct perf_file file; /* of raw SPE, only `fd` and `size` */
    uint32_t aux_kind;
    bool compressed, bad_info;
    struct clock clock;
    bool clocks_agree; /* converted timestamps can be compared with the times of records */
    bool tracks_switches;
    struct machine machine;
    struct rings rings;
    struct history history;
    struct schedule schedule;
    struct keymap object_keys; /* (path, build ID), numbered as the catalog's objects less one */
    struct names paths;
    struct numbering numbering;
    struct intern kinds;
    struct catalog catalog;
    struct scan_counts counts;
};

/* Close the capture even if this fails. */
bool capture_open(struct capture *capture, int fd, struct capture_options options, struct progress *progress,
                  struct error *error);
/* Completes the catalog with the rows that samples refer to. No thread may be decoding. */
bool capture_publish(struct capture *capture, struct error *error);
void capture_close(struct capture *capture);
