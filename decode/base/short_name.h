/* Shorter spellings of C, C++ and Rust names, for where the whole name does not fit. Each appends to `out`.
 */
#pragma once

#include "decode/base/buffer.h"

/* "std::map<int, long>::find" becomes "std::map<...>::find", with `ellipsis` for the dots. */
void short_name_without_arguments(struct buffer *out, const char *name, const char *ellipsis);
/* "class std::vector<app::Edge *>" becomes "vector<Edge *>". */
void short_name_without_scopes(struct buffer *out, const char *name);
/* The longest spelling of a C++ or Rust function that fits in `width` cells, or else the shortest. Template
 * arguments go first, then the outer scopes: "<app::Queue<T> as core::ops::Drop>::drop" becomes
 * "Queue<...>::drop", and at last "drop". Any other name stays as it is. */
void short_name_of_function(struct buffer *out, const char *name, size_t width, const char *ellipsis);
