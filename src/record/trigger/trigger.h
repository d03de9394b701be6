/* --trigger: watches for calls of a function, and says when a snapshot is due. It has a thread of its own, so
 * that a hot function is disarmed even while the recorder waits for the disk. All but trigger_open accept
 * NULL, which is no trigger. */
#pragma once

#include "decode/base/buffer.h"
#include "decode/perf/recorder_records.h"
#include "record/host/host.h"
#include "record/host/request.h"

enum {
    TRIGGER_MOST_DUE = 64 /* hits that wait for the recorder; further ones are skipped */
};

struct trigger_counts {
    uint64_t taken, skipped;
    bool skipped_more; /* than could be counted */
    bool full;         /* the limit on what is kept has been reached */
};

enum trigger_order {
    TRIGGER_WAIT,
    TRIGGER_SNAPSHOT,
    TRIGGER_ROTATE, /* a snapshot, in a new file */
};

/* Finds the function. Call while the program has one thread, and before the recording's rings take all the
 * locked memory. Borrows the request. */
struct trigger *trigger_open(const struct host *host, const struct request *request, struct error *error);
/* `launched` is the pid of the command, which is still held. Hits are announced on the eventfd `wakeup`. */
bool trigger_start(struct trigger *trigger, int launched, int wakeup, struct error *error);
/* Appends sentences to those in `out`. */
void trigger_remarks(const struct trigger *trigger, struct buffer *out);
/* Gives a hit whose snapshot is due. The file has `snapshots`, and would have `bytes` with one more. */
enum trigger_order trigger_next(struct trigger *trigger, uint64_t snapshots, uint64_t bytes,
                                struct recorder_hit *hit);
/* Appends the record that ends that snapshot, and a round. */
void trigger_end_snapshot(const struct recorder_hit *hit, struct buffer *out);
struct trigger_counts trigger_counts(struct trigger *trigger);
/* Appends a note of the counts for the file if they are news: at once if `urgent`, else now and then. */
void trigger_note(struct trigger *trigger, bool urgent, struct buffer *out);
/* Later notes are for another file, and count anew. */
void trigger_begin_file(struct trigger *trigger);
/* Removes the breakpoints. Hits that were waiting for their delay become due. */
void trigger_stop(struct trigger *trigger);
/* After that. Appends what came of it; false if the function was never found, and then says only that. */
bool trigger_outcome(struct trigger *trigger, struct error *outcome);
void trigger_close(struct trigger *trigger);
