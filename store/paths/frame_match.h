/* Which frames the terms of a filter name. */
#pragma once

#include "store/paths/frames.h"
#include "store/query/filter.h"

/* A frame that was inlined goes by its function, and any other by its symbol, if it has one. */
struct frame_match {
    const struct frame_table *table;
    bool *functions, *symbols;
};

/* It matches every frame, at first. */
struct frame_match frame_match_create(const struct frame_table *table);
/* Keeps the frames whose names the term has, or with `negated` the others. Its names have been resolved. */
void frame_match_name(struct frame_match *match, const struct store *store, const struct term *term,
                      bool negated);
/* The same for a term on dso, path or symbol_start. Inlined code has none of the last. */
void frame_match_place(struct frame_match *match, const struct term *term);
void frame_match_free(struct frame_match *match);

static inline bool frame_match_has(const struct frame_match *match, struct path_frame frame)
{
    uint32_t symbol = frame.inlined ? 0 : match->table->catalog->locations.at[frame.location].symbol;
    return symbol ? match->symbols[symbol] : match->functions[frame.function];
}

/* For each path of the table, 1 if any of its frames matches. The caller frees them. */
uint8_t *frame_match_paths(const struct frame_match *match);
/* Sets the flag of each path that has one of the direct calls that the term names, as "caller;callee". */
void frame_match_add_calls(const struct frame_table *table, const struct term *term, uint8_t *paths);
