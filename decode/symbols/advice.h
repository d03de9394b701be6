/* Says why a hunt found no names, or not all, and what would give them. The caller frees the text. */
#pragma once

#include "decode/symbols/hunt.h"

/* For an object that got no names. */
char *advice_for_nothing(const struct hunt *hunt);
/* For those addresses of an object that its names do not cover. */
char *advice_for_gaps(const struct hunt *hunt, const char *source);
