/* Rows that are made up as a list in memory, as those of the health and snapshots views are. */
#pragma once

#include "store/rows.h"

/* A text, which the listing then owns, or else a number. */
struct listed {
    bool present;
    uint64_t number;
    char *text;
};

/* Start with `{.width = N}`, and push cells row by row in the order of the view's headings. */
struct listing {
    size_t width;
    VEC(struct listed) cells;
};

void listing_number(struct listing *listing, uint64_t number, bool present);
/* Copies the text; NULL is absent. */
void listing_text(struct listing *listing, const char *text);
/* Gives the rows to the sorter unless `ok` is false already, and frees the listing. */
bool listing_finish(struct listing *listing, bool ok, struct production *production, struct error *error);
