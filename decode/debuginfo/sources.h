/* The text of source lines, from files that are shown to be the ones compiled. Each is read once. Start with
 * `{.folder = ...}`; for one thread at a time. */
#pragma once

#include "decode/base/buffer.h"
#include "decode/base/string_pool.h"

#include <stdbool.h>

/* What a binary says of one of its sources. */
struct source_origin {
    const char *path;
    const uint8_t *checksum; /* MD5, or NULL */
    uint64_t built;          /* as image_modified gives it */
};

enum source_state {
    SOURCE_MISSING,
    SOURCE_NEWER,   /* than the binary */
    SOURCE_DIFFERS, /* from its checksum */
    SOURCE_BELIEVED,
    SOURCE_NAMED_YET_DIFFERS, /* shown on the user's word */
};

struct source_file {
    const char *path; /* as recorded */
    enum source_state state;
    struct buffer text;
    VEC(size_t) starts; /* of its lines; none unless it may be shown */
};

struct sources {
    const char *folder; /* that the user named, or NULL; borrowed */
    struct string_pool paths;
    struct hash_index origins;
    VEC(struct source_file) files; /* as numbered by those */
};

/* Without its indentation. NULL if the file is not there, is not believed, or is shorter. */
const char *sources_line(struct sources *sources, struct source_origin origin, uint64_t line);
/* Frees the texts that have been read. They are read again if they are asked for. */
void sources_drop_texts(struct sources *sources);
/* Appends sentences on the files that were asked for and not shown, and what to type. */
void sources_explain(const struct sources *sources, struct buffer *out);
void sources_free(struct sources *sources);
