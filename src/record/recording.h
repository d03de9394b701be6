/* The perf.data being written. Its header is kept up to date, so that it opens whenever the writer dies. */
#pragma once

#include "record/events.h"

#include <stdatomic.h>
#include <sys/uio.h>

struct recording {
    const struct events *events;
    const char *path;
    char *temporary; /* its name until recording_publish */
    int fd;
    struct buffer records; /* append whole records here */
    uint64_t data_start, size;
    VEC(uint64_t) traces; /* offsets of the AUXTRACE records */
    _Atomic uint64_t committed;
};

/* Close the recording even if this fails. */
bool recording_create(struct recording *recording, const char *path, const struct events *events,
                      struct error *error);
/* Gives it its name. A file that had it gets ".old" after it, as do that file's store and log. */
bool recording_publish(struct recording *recording, struct error *error);
bool recording_has_its_name(const struct recording *recording);
/* A chunk in two parts, as it lies in a ring that wraps round. */
bool recording_add_trace(struct recording *recording, size_t ring, uint64_t position,
                         const struct iovec parts[2], struct error *error);
void recording_end_round(struct recording *recording, bool ends_snapshot);
/* Makes all that has been added part of the file. */
bool recording_commit(struct recording *recording, struct error *error);
bool recording_finish(struct recording *recording, struct error *error);
void recording_close(struct recording *recording);
