/* What a pack holds, for the user to read before sending it. It is read from the pack itself. */
#pragma once

#include "store/file/store.h"

/* Appends lines that are safe to print. The store must be a pack. */
bool pack_list(const struct store *store, struct buffer *out, struct error *error);
