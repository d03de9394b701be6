/* The text of source lines. Each file is read once. Start with `{.folder = ...}`; for one thread at a time.
 */
#pragma once

#include "base/buffer.h"
#include "base/names.h"

struct source_file {
    struct buffer text;
    VEC(size_t) starts; /* of its lines; none if the file was not found */
};

struct sources {
    const char *folder; /* where files that have moved are, or NULL; borrowed */
    struct names paths;
    VEC(struct source_file) files;
};

/* Without its indentation. NULL if the file is not there, or is shorter. */
const char *sources_line(struct sources *sources, const char *path, uint64_t line);
void sources_free(struct sources *sources);
