/* Which file has the trigger function. That is settled before the target starts if its files can be known by
 * then; otherwise each file is searched when it is mapped. */
#pragma once

#include "decode/base/buffer.h"
#include "decode/perf/record_parse.h"
#include "record/host/request.h"
#include "record/trigger/entry_points.h"

struct locator {
    const char *symbol;
    char *file_name; /* only files of this name are searched; NULL for all */
    bool found;      /* in some file */
    char *problem;   /* the first that a mapped file had; or NULL */
    VEC(struct searched_file) searched;
};

/* Appends what the user should know to `remarks`. Free it even if this fails. */
bool locator_begin(struct locator *locator, const struct request *request, struct buffer *remarks,
                   struct error *error);
/* What an executable map's file has of the function. Valid until the next call. */
const struct entry_points *locator_search(struct locator *locator, const struct perf_mmap *map,
                                          const char *path);
void locator_free(struct locator *locator);
