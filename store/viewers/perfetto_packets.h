/* Writes the packets of a Perfetto trace: tracks, and events on them. Names, texts and call stacks are
 * interned, each in the packet that first uses it. Field numbers are those of perfetto_trace.proto. */
#pragma once

#include "store/export/document.h"
#include "store/frames/frame_table.h"

/* The first packet. It starts the sequence, and describes PERFETTO_CAPTURE_TRACK. */
#define PERFETTO_MAGIC "\x0a\x13\x50\x01\x68\x01\xe2\x03\x0c\x08\x01\x12\x08spescope"

enum {
    PERFETTO_CAPTURE_TRACK = 1 /* the parent of those that belong to no process */
};

enum perfetto_event_type {
    PERFETTO_BEGIN = 1,
    PERFETTO_END, /* of the track's latest slice */
    PERFETTO_INSTANT,
};

struct perfetto_packets {
    struct document *document;
    const struct frame_table *frames;
    uint64_t tracks, events;
    struct buffer event, interned, text;
    uint64_t time;           /* of that event */
    struct hash_index known; /* (field of InternedData, two words): its iid less one */
    bool *has_stack;         /* by path */
    struct path_frames path;
};

struct perfetto_packets perfetto_packets_create(struct document *document, const struct frame_table *frames);
void perfetto_packets_free(struct perfetto_packets *packets);

/* These three return the new track. The names of processes and threads may be NULL. */
uint64_t perfetto_track(struct perfetto_packets *packets, uint64_t parent, const char *name);
uint64_t perfetto_process_track(struct perfetto_packets *packets, int64_t pid, const char *name);
uint64_t perfetto_thread_track(struct perfetto_packets *packets, int64_t pid, int64_t tid, const char *name);

/* Starts an event. The functions below add to it, and perfetto_finish writes it. */
void perfetto_start(struct perfetto_packets *packets, enum perfetto_event_type type, uint64_t track,
                    uint64_t time);
void perfetto_name(struct perfetto_packets *packets, const char *name);
/* By a function of the frame table. */
void perfetto_name_function(struct perfetto_packets *packets, uint32_t function);
void perfetto_stack(struct perfetto_packets *packets, size_t path);
/* An argument that is named after the column. */
void perfetto_argument(struct perfetto_packets *packets, enum column column, const struct heading *heading,
                       uint64_t cell);
bool perfetto_finish(struct perfetto_packets *packets, struct error *error);
/* A whole event. */
bool perfetto_end_slice(struct perfetto_packets *packets, uint64_t track, uint64_t time, struct error *error);
