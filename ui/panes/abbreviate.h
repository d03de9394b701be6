/* Fitting a name into a column so that the part which tells it from others stays in sight. */
#pragma once

#include "ui/term/span.h"

/* `column` is the name of the column that `text` is a cell of. What is left may still be too long. */
void abbreviate(const struct span *span, const char *column, struct buffer *text);
/* The same for the name of a function. */
void abbreviate_function(const struct span *span, struct buffer *text);
bool abbreviate_names_function(const char *column);
