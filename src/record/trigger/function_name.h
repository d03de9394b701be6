/* Compares symbols with the name that the user gave for a function. */
#pragma once

#include <stdbool.h>

enum name_match {
    MATCH_NONE,
    MATCH_SHORT, /* without its scope or its template arguments */
    MATCH_FULL,
};

/* `symbol` may be mangled, and have a version or the suffix of a compiler's clone. */
enum name_match function_name_match(const char *symbol, const char *wanted);
/* These two are for the caller to free. The symbol without version and suffix. */
char *function_name_stem(const char *symbol);
/* The last identifier of a name, which a mangled one has too: "get" of "map<int>::get(int)". It is empty for
 * an operator. */
char *function_name_identifier(const char *wanted);
