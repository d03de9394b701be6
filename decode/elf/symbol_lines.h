/* What the lists of symbols in text have in common: kallsyms, and perf maps. The readers cut the text into
 * strings where it lies, and move *at past what they return. */
#pragma once

#include "decode/base/buffer.h"
#include "decode/base/error.h"

/* Reads to the end, whatever size the file claims. Errors do not name it. */
bool lines_read(const char *path, struct buffer *bytes, struct error *error);
/* Gets each line that is not empty, in UTF-8 and without the blanks around it. NUL bytes end lines too. The
 * line lasts only for the call. */
typedef void line_visitor(void *context, char *line);
void lines_visit(const void *bytes, size_t size, line_visitor *visit, void *context);
/* The same for a file, a piece at a time. Sets *size to the bytes that it had. */
bool lines_visit_file(const char *path, line_visitor *visit, void *context, size_t *size,
                      struct error *error);
/* "" at the end of the line. */
char *lines_word(char **at);
/* A word of hexadecimal digits, with or without 0x. */
bool lines_hex(char **at, uint64_t *value);
