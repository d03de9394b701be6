/* The frames that each location of a catalog stands for: its function, and those that were inlined there.
 * store/paths/frames.h makes the table, which then never changes and lasts as long as the session.
 *
 * Frames are numbered as the catalog's rows, and after those comes one for each location, which is the whole
 * path of a sample there that has no stack. Paths are numbered likewise: see decode/model/frame_list.h. */
#pragma once

#include "decode/base/string_pool.h"
#include "decode/model/catalog.h"

/* The code of one name in one object, inlined or not; or all of an object's code that has no name. */
struct path_function {
    const char *name;  /* UNKNOWN_NAME if it has none */
    const char *label; /* the same, but code without a name goes by its file, as "[libc.so.6]" */
    uint32_t object;
    uint32_t name_number; /* in `names` */
    bool is_named;
};

/* One inlined copy of a function. Texts are numbers in `texts` plus one, or 0. */
struct inlined_call {
    uint32_t caller; /* an earlier row, or 0 if it lies directly in the symbol's code */
    uint32_t function;
    uint32_t linkage_name;
    uint32_t file, line; /* of the call */
};

struct location_frames {
    uint32_t function; /* of its symbol */
    uint32_t inlined;  /* the innermost inlined call, or 0 */
    uint32_t file, line;
};

struct frame_table {
    const struct catalog *catalog;
    struct location_frames *locations;
    VEC(struct inlined_call) calls;      /* row 0 is none */
    VEC(struct path_function) functions; /* in the order of their labels, and then of their objects' paths */
    struct string_pool names;            /* sorted */
    struct string_pool texts;
};

/* A frame of a call path. */
struct path_frame {
    uint32_t function, location;
    uint32_t inlined; /* its row of `calls`, or 0 if it is the location's symbol */
};

struct path_frames {
    VEC(struct path_frame) all;
};

/* All that is known of a frame. Texts are NULL, and the line 0, where nothing is. */
struct frame_details {
    const char *name, *linkage_name; /* the second only if it is mangled */
    const struct object *object;
    uint64_t offset; /* in its file; in a caller, that of the call instruction or of a byte of it */
    const char *file;
    uint32_t line;
    bool is_inlined;
};

static inline size_t frame_table_frame_count(const struct frame_table *table)
{
    return table->catalog->frames.count + table->catalog->locations.count;
}

static inline size_t frame_table_path_count(const struct frame_table *table)
{
    return table->catalog->frames.paths + table->catalog->locations.count;
}

/* From a sample's FIELD_STACK, which is 0 if it is absent, and its FIELD_LOCATION. */
static inline size_t frame_table_path(const struct frame_table *table, uint64_t stack, uint64_t location)
{
    return frame_list_path_of_sample(&table->catalog->frames, stack, location);
}

static inline size_t frame_table_path_of_frame(const struct frame_table *table, size_t frame)
{
    const struct frame_list *rows = &table->catalog->frames;
    return frame < rows->count ? frame_list_path(rows, frame) : rows->paths + (frame - rows->count);
}

static inline uint32_t frame_table_frame_location(const struct frame_table *table, size_t frame)
{
    const struct frame_list *rows = &table->catalog->frames;
    return frame < rows->count ? frame_list_location(rows, frame) : (uint32_t)(frame - rows->count);
}

/* 0 if it has none. */
static inline size_t frame_table_frame_caller(const struct frame_table *table, size_t frame)
{
    return frame < table->catalog->frames.count ? frame_list_caller(&table->catalog->frames, frame) : 0;
}

static inline size_t frame_table_last_frame(const struct frame_table *table, size_t path)
{
    const struct frame_list *rows = &table->catalog->frames;
    return path < rows->paths ? frame_list_end_of_path(rows, path) : rows->count + (path - rows->paths);
}

/* These two are of a path's last frame. */
static inline uint32_t frame_table_location(const struct frame_table *table, size_t path)
{
    return frame_table_frame_location(table, frame_table_last_frame(table, path));
}

static inline size_t frame_table_caller(const struct frame_table *table, size_t path)
{
    return frame_table_frame_caller(table, frame_table_last_frame(table, path));
}

static inline uint32_t frame_table_innermost(const struct frame_table *table, size_t location)
{
    const struct location_frames *own = &table->locations[location];
    return own->inlined ? table->calls.at[own->inlined].function : own->function;
}

/* Whether a row of the catalog's frames is left out: a run of frames without a name in one object is one. */
bool frame_table_repeats_caller(const struct catalog *catalog, size_t frame);
/* Appends the frames of one location, innermost first. */
void frame_table_add_location(const struct frame_table *table, uint32_t location, struct path_frames *frames);
/* Replaces `frames` with those of a path, innermost first. There is at least one. */
void frame_table_expand(const struct frame_table *table, size_t path, struct path_frames *frames);
struct frame_details frame_table_describe(const struct frame_table *table, struct path_frame frame);
void frame_table_free(struct frame_table *table);
