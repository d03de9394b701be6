/* Text that stays text in GitHub's Markdown. A backslash is not enough there: mentions, issue numbers, commit
 * IDs and addresses become links after the Markdown is parsed, everywhere but in code. Texts must be safe to
 * print, and no longer than REPORT_PROSE_BYTES or so. */
#pragma once

#include "decode/base/buffer.h"

#include <stdbool.h>

/* Adds all of it as one code span. */
void markdown_code(struct buffer *out, const char *text, bool in_table);
/* Adds ordinary words and numbers as they are, and each other word as a code span. */
void markdown_prose(struct buffer *out, const char *text, bool in_table);
