/* Says in words how far a capture can be trusted, as diagnostics in its catalog. */
#pragma once

#include "decode/base/buffer.h"
#include "decode/capture/decoder_state.h"

#define NONE_SATURATED "No latency reached the limit of its counter."

/* `by_ring` has one entry for each of the capture's rings. Call after capture_publish; it replaces the
 * diagnostics.
 */
void health_describe(struct capture *capture, const struct decode_counts *by_ring);

/* The parts that formats share. */

/* What --every did, for a format that samples. */
void health_mention_thinning(const struct capture *capture, const struct decode_counts *counts,
                             struct buffer *text);
/* The first diagnostics. `text` says what a sample is, and is used up. */
void health_describe_samples(struct capture *capture, const struct decode_counts *counts,
                             struct buffer *text);
/* How to record so that all of the trace has a thread: in a few words, and as a sentence. */
struct thread_advice {
    const char *brief, *detail;
};

void health_describe_tasks(struct capture *capture, const struct decode_counts *counts,
                           struct thread_advice advice);
void health_describe_lost(struct capture *capture);
/* That and the other losses, for a format that samples. `no_collisions` is what to say if none was flagged.
 */
void health_describe_sampling(struct capture *capture, const struct decode_counts *counts,
                              const char *no_collisions);
void health_describe_file(struct capture *capture, const struct decode_counts *counts);
