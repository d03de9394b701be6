/* Decodes a capture into a store, on several threads: all at once, or as far as it has been recorded. */
#pragma once

#include "decode/decoder.h"
#include "decode/symbols/resolve.h"
#include "store/file/writer.h"

/* Who is given, before a large capture is decoded, a store of pieces from all over it, to close. `share` is
 * how much of the capture they are. */
struct preview {
    void (*take)(void *context, struct store *store, double share);
    void *context;
};

/* Fill in the first group and zero the rest. */
struct import {
    int fd;
    const char *name; /* of the capture, for messages */
    struct capture_options options;
    size_t jobs;
    struct metadata metadata; /* borrowed */
    struct writer *writer;    /* borrowed */
    struct progress *progress;
    struct preview preview; /* optional */

    struct capture capture;
    struct resolver resolver;
    struct alloc_join *alloc_join; /* NULL unless the capture logs allocations */
    struct stack_join *stack_join;
    struct split_guesses guesses;
    size_t threads;                      /* that decode */
    struct small_batches *small_batches; /* NULL unless the capture is growing */
    struct worker *workers;
    VEC(struct decode_counts) by_ring;
    uint64_t units_done;
};

/* Decodes what the capture holds now. Call import_end even if this fails. */
bool import_begin(struct import *import, struct error *error);
/* Decodes what a growing capture has gained up to `end`. */
bool import_more(struct import *import, uint64_t end, struct error *error);
/* What has been decoded so far. */
struct store *import_read_view(struct import *import);
/* `earlier` are the snapshots of a store that this one replaces. */
bool import_commit(struct import *import, const struct snapshots *earlier, struct error *error);
void import_end(struct import *import);

/* Instruction trace is decoded with the programs. Whether a store of it would now come out otherwise. */
bool import_code_changed(const struct store *store, const struct metadata *wanted);
