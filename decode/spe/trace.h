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
    uint64_t window_end;       /* in the chunk */
    bool may_start_cut;        /* the next window */
    struct spe_records records;
    uint8_t window[SPE_WINDOW_BYTES];
};

/* Takes the first `count` of trace->records. */
typedef bool spe_trace_sink(void *context, const struct spe_trace *trace, size_t count, struct error *error);

bool spe_trace_read(struct spe_trace *trace, int fd, const struct ring *ring, const struct decode_unit *unit,
                    spe_trace_sink *sink, void *context, struct error *error);

/* A chunk is read as stretches, each a stream of its own. This is where the one that holds the offset `from`
 * ends, or any later place if that is past `horizon`. */
uint64_t spe_stretch_end(const struct ring *ring, const struct chunk *chunk, uint64_t from, uint64_t horizon);
void spe_trace_seek(struct spe_trace *trace, const struct chunk *chunk, uint64_t offset,
                    enum unit_start start);
/* Gives the reader its next window, of bytes before `limit`, in a stretch that goes on to `end`. */
bool spe_trace_refill(struct spe_trace *trace, int fd, uint64_t limit, uint64_t end, struct error *error);

/* Where in the chunk the reader stands. */
static inline uint64_t spe_trace_offset(const struct spe_trace *trace)
{
    return trace->window_end - trace->reader.size + trace->reader.at;
}
