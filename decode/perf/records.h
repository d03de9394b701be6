/* Walks the records of a perf.data, stepping over trace data without reading it. Events and features that
 * arrive as records, as they do in pipe form, are added to the file on the way. */
#pragma once

#include "decode/perf/perf_file.h"

/* When, where and in which task the kernel wrote a record. -1 and 0 stand for what is not recorded. */
struct perf_trailer {
    int32_t pid, tid, cpu;
    bool timed;
    uint64_t time;
};

/* Valid until the next record is read. */
struct perf_record {
    uint32_t type;
    uint16_t misc, size;
    uint64_t offset;
    const uint8_t *bytes; /* all `size` of them */
    struct cursor body;   /* between the header and the trailer */
    struct perf_trailer trailer;
    const struct perf_event_attr *attr; /* of a record that the kernel wrote */
    uint64_t payload_size;              /* bytes that follow the record, outside `size` */
};

struct perf_records {
    struct perf_file *file;
    bool again;
    uint64_t end;
    uint64_t next;      /* file offset */
    const char *damage; /* why the walk ended at `next`, before the end of the data; else NULL */
    int failure;        /* the errno of a failed read */
    uint8_t *window;
    uint64_t window_start;
    size_t window_size;
    uint64_t last_id;                        /* records come in runs of one event */
    const struct perf_event_attr *last_attr; /* of that id, or NULL */
};

void perf_records_begin(struct perf_records *records, struct perf_file *file);
/* Walks part of a file that has been walked before, and leaves it unchanged, so any thread may. */
void perf_records_begin_again(struct perf_records *records, struct perf_file *file, uint64_t start,
                              uint64_t end);
/* False at the end, at damage and on failure. */
bool perf_records_next(struct perf_records *records, struct perf_record *record);
/* Reports a failed read, or a file past our limits. Damage is no failure. */
bool perf_records_end(struct perf_records *records, struct error *error);

/* In a capture without times, file offsets stand in for them. */
static inline uint64_t perf_record_time(const struct perf_record *record)
{
    return record->trailer.timed ? record->trailer.time : record->offset;
}
