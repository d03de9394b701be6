/* Reads the SPE records of one decode unit of a ring out of the file, through a buffer of fixed size. */
#pragma once

#include "decode/base/error.h"
#include "decode/perf/rings.h"
#include "decode/spe/packets/spe_record.h"

enum {
    SPE_WINDOW_BYTES = 256 * 1024,
};

/* Zero it once; it can then read any number of decode units. */
struct spe_trace {
    struct spe_reader reader;
    const struct chunk *chunk; /* that the records lie in */
    bool repeated;             /* an earlier chunk had them too */
    struct spe_records records;
    uint8_t window[SPE_WINDOW_BYTES];
};

/* Takes the first `count` of trace->records. */
typedef bool spe_trace_sink(void *context, const struct spe_trace *trace, size_t count, struct error *error);

bool spe_trace_read(struct spe_trace *trace, int fd, const struct ring *ring, const struct decode_unit *unit,
                    spe_trace_sink *sink, void *context, struct error *error);
