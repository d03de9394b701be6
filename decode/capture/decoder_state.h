/* What the decoder of each format shares: the batch that it fills, and the means to fill it. */
#pragma once

#include "decode/capture/capture.h"
#include "decode/model/sample.h"
#include "decode/unwind/depths.h"

/* The fields that every sample has, if only as "not known". */
#define DECODER_FIELDS                                                                                       \
    (1U << FIELD_ORIGIN | 1U << FIELD_TASK | 1U << FIELD_WEIGHT | 1U << FIELD_KIND | 1U << FIELD_LOCATION |  \
     1U << FIELD_MAP | 1U << FIELD_SNAPSHOT)

/* What decoding found. Every member but the last is a sum. */
struct decode_counts {
    uint64_t records, samples;
    uint64_t bad_packets, fragments, duplicates, bad_samples;
    uint64_t by_context, no_thread, no_process, untimed;
    uint64_t only_process;       /* samples that are one of several threads' */
    uint64_t ordinary_no_thread; /* the part of no_thread that is not from trace */
    uint64_t short_stacks, kernel_only_stacks;
    struct depth_counts depths;
    uint64_t branch_entries, empty_branch_entries;
    uint64_t off_cpu_samples, off_cpu_without_stack, off_cpu_sums;
    uint64_t instructions, overflows, mismatches, blind_returns; /* of instruction trace, as are the next */
    uint64_t partial_stacks, dropped_stacks;
    uint64_t trace_bytes, unsynced_bytes, unknown_id_bytes;
    uint64_t at_12_bits, at_16_bits, longest;
};

/* The batch is the decoder's, and is reused after the call. */
typedef bool batch_sink(void *context, const struct batch *batch, struct error *error);

struct decoder {
    struct capture *capture;
    uint64_t generation; /* of the history that the locator has seen */
    uint64_t until_kept; /* records still to come, counting the next that is kept */
    struct decode_counts counts;
    batch_sink *sink;
    void *context;
    struct locator locator;
    struct batch batch;

    void *format_state;                /* from the format's create_decoder, once there is trace to decode */
    struct segment_exchange *segments; /* for the call stacks of instruction trace; NULL goes without */

    /* For ordinary samples. The last three are made when first needed. */
    struct chain_words chain; /* of the sample being added, if its record lacks part of it */
    struct unwinder *unwinder;
    struct branch_rows *branch_rows;
    struct batch *intervals;
};

bool decoder_flush(struct decoder *decoder, struct error *error);
void decode_counts_add(struct decode_counts *sum, const struct decode_counts *more);

/* Counts a record, and says whether it is to become a sample. */
static inline bool decoder_keeps(struct decoder *decoder)
{
    decoder->counts.records++;
    if (!decoder->sink || --decoder->until_kept)
        return false;
    decoder->until_kept = decoder->capture->options.every;
    return true;
}

/* Counts what is not known of the task last set, for so many rows. */
static inline void decoder_count_task(struct decoder *decoder, size_t rows)
{
    const struct known_task *task = &decoder->locator.current;
    if (!task->has_process)
        *(task->tid < 0 ? &decoder->counts.no_thread : &decoder->counts.no_process) += rows;
    else if (task->tid < 0)
        decoder->counts.only_process += rows;
}

/* Fills in a row's task, which is then the one that addresses are looked up in. */
static inline void decoder_set_task(struct decoder *decoder, size_t row, int32_t tid, uint64_t time)
{
    /* Seen from inside a PID namespace, every task outside it is 0, as the idle task is. */
    if (tid == 0 && (decoder->capture->recorder_flags & RECORDER_FOREIGN_TIDS))
        tid = TID_UNKNOWN;
    decoder->batch.values[FIELD_TASK][row] = locator_task(&decoder->locator, tid, time)->task;
    decoder_count_task(decoder, 1);
}
