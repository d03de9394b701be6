/* Takes the folders out of paths, wherever they stand. Different texts stay different. */
#pragma once

#include "decode/base/string_pool.h"
#include "decode/debuginfo/type_table.h"

/* Start with `{.is_on = ...}`. One that is off gives every text back as it is. */
struct redactor {
    bool is_on;
    struct string_pool originals, results; /* with the same numbers */
};

/* These two accept NULL. What they return lasts as long as both the text and the redactor. */
const char *redactor_path(struct redactor *redactor, const char *path);
/* For a name that may have a path in it, as those of lambdas and of JIT code do. */
const char *redactor_name(struct redactor *redactor, const char *name);
/* A table that borrows its texts. Release it with type_table_free. */
struct type_table redactor_types(struct redactor *redactor, const struct type_table *table);
void redactor_free(struct redactor *redactor);
