/* What differs from one kind of trace to the next. To add a kind, define one of these and list it in
 * formats.c. */
#pragma once

#include "decode/capture/op_classes.h"
#include "decode/perf/overlap.h"
#include "decode/perf/records.h"

enum {
    ID_INDEX_ENTRY_BYTES = 32 /* an event's id, its ring, its CPU and its tid */
};

struct capture;
struct decode_counts;
struct dump;
struct decoder;
struct progress;

struct split_options {
    uint64_t least_chunk, unit_bytes; /* which chunks to split, and into about what size */
    struct split_guesses *guesses;    /* zeroed; NULL takes longer, and guesses nothing */
    size_t jobs;
    struct progress *progress;
};

struct trace_format {
    const char *name;
    const char *arch;    /* of its code, as uname names it */
    const char *package; /* whose library decodes it. In a build without that, the functions are all NULL */
    /* Whether positions in a ring that overwrites itself still count up, so that AUX records can be placed.
     */
    bool positions_count_up;
    bool traces_calls; /* it has every call and return, and so gives call stacks */

    /* The library's name and version, for the caller to free. Optional. */
    char *(*library)(void);
    /* What it knows of the machine: capture->hardware. */
    void *(*create_hardware)(void);
    void (*destroy_hardware)(void *hardware);
    /* The words of AUXTRACE_INFO. False if they are damaged, or of a version that we do not know. */
    bool (*read_info)(struct capture *capture, struct cursor words);
    /* An AUX_OUTPUT_HW_ID record. Optional. */
    void (*take_hardware_id)(struct capture *capture, struct perf_record *record);
    /* The entries of ID_INDEX records, which tell the event of each ring. Optional. */
    void (*take_id_index)(struct capture *capture, struct cursor entries);
    /* Whether the trace numbers threads in another PID namespace than the records do. Optional. */
    bool (*has_foreign_tids)(const struct capture *capture);
    chunk_overlap *overlap;
    /* Splits the plan's large chunks into more decode units, where `cut_at` cannot. Optional. */
    bool (*split)(struct capture *capture, const struct split_options *options, struct error *error);

    /* What one thread keeps from one decode unit to the next: decoder->format_state. */
    void *(*create_decoder)(struct decoder *decoder);
    void (*destroy_decoder)(void *state);
    bool (*decode)(struct decoder *decoder, const struct decode_unit *unit, struct error *error);
    /* For a format that adds its own keys to the capture's op_classes. */
    op_class_unpacker *unpack_op_class;
    /* `source` is what the decoder gave capture_origin_of_trace. */
    struct origin (*origin)(const struct capture *capture, uint64_t source);
    /* Adds every diagnostic. `all` is the sum of `by_ring`. */
    void (*health)(struct capture *capture, const struct decode_counts *by_ring,
                   const struct decode_counts *all);
    /* Lists the packets of a chunk. */
    bool (*list)(struct dump *dump, const struct chunk *chunk, struct error *error);
};

/* For a kind as AUXTRACE_INFO numbers them. One that we cannot decode has no `decode`. */
const struct trace_format *formats_find(uint32_t kind);
/* The format of a file that holds trace alone, with no perf.data around it. */
const struct trace_format *formats_raw(void);
/* The formats that this build decodes, and with which libraries. The caller frees it. */
char *formats_built_in(void);
