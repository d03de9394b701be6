/* The perf.data container, in file or pipe form: its header, events and features. Errors do not name the
 * file; the caller does. The caller owns the descriptor. */
#pragma once

#include "decode/base/error.h"
#include "decode/perf/abi/format.h"
#include "decode/perf/features.h"

struct perf_section {
    uint64_t offset, size;
};

struct perf_file {
    int fd;
    uint64_t size;
    uint64_t data_start, data_end;
    bool pipe;
    bool unfinished; /* the recorder did not close it, so it has no features */
    bool has_features;
    bool too_many_events;
    unsigned feature_count;            /* in the table after the data */
    struct perf_section first_records; /* where simpleperf keeps those from before recording began */
    uint64_t missing;                  /* bytes of data that the header promises and the file lacks */
    unsigned bad_features;             /* that we wanted and could not read */
    VEC(struct perf_event_attr) attrs;
    struct hash_index ids;
    VEC(uint32_t) id_attrs; /* by the number in `ids` */
    struct perf_features features;
    struct string_pool labels; /* of the attrs: see events.h */
};

/* Whether a file that starts with these eight bytes is a perf.data that we read. */
bool perf_file_has_magic(const uint8_t *start);
/* Whether its header says that it was written as one file of a folder. */
bool perf_file_is_in_folder(int fd);
/* Close the file even if this fails. */
bool perf_file_open(struct perf_file *file, int fd, struct error *error);
void perf_file_close(struct perf_file *file);
/* Adds an event from the bytes of its attr and its list of ids. */
void perf_file_add_event(struct perf_file *file, struct cursor attr, struct cursor ids);
void perf_file_add_id(struct perf_file *file, uint64_t id, size_t attr);
/* NULL for an id that no event has. */
const struct perf_event_attr *perf_file_attr(const struct perf_file *file, uint64_t id);
/* The name that the recorder gave an event, or NULL. */
const char *perf_file_event_name(const struct perf_file *file, const struct perf_event_attr *attr);
