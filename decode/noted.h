/* Reads the notes in which our recorder describes the machine. Zeroed, it has read none. */
#pragma once

#include "base/buffer.h"
#include "decode/perf/features.h"
#include "decode/perf/notes.h"

struct notes {
    struct note_identity identity; /* only hex digits and dashes, so safe in a path */
    struct buffer feature;         /* the parts so far of a long one */
};

/* Ignores the kinds that are not about the machine. */
void notes_take(struct notes *notes, struct perf_features *features, uint64_t kind, struct cursor content);
void notes_free(struct notes *notes);
