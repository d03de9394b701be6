/* What a pprof profile's samples refer to: strings, functions, locations and mappings. A profile's fields may
 * come in any order, so each is written when it is first used. Field numbers are those of profile.proto. */
#pragma once

#include "decode/base/buffer.h"
#include "store/frames/frame_table.h"

struct pprof_tables {
    const struct frame_table *frames;
    struct buffer *out; /* it must be between two fields of the profile at each call */
    struct string_pool strings;
    struct hash_index functions;
    uint32_t *location_ids; /* by row; 0 until it is written */
    uint32_t last_location, last_mapping;
    struct pprof_mapping *mappings; /* by object */
    struct path_frames path, inlined;
};

struct pprof_tables pprof_tables_create(const struct frame_table *frames, struct buffer *out);
void pprof_tables_free(struct pprof_tables *tables);
/* Its index in the string table. */
uint64_t pprof_tables_string(struct pprof_tables *tables, const char *text);
/* Appends the IDs of a call path's locations to `ids` as varints, innermost first. */
void pprof_tables_path(struct pprof_tables *tables, size_t path, uint64_t samples, struct buffer *ids);
/* Call once, after the last path. */
void pprof_tables_write_mappings(struct pprof_tables *tables);
