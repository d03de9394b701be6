/* How many samples the damage that a capture's health lists may have cost. */
#pragma once

#include "decode/base/buffer.h"
#include "store/file/store.h"

/* These append a list such as "3 truncated, 12 lost". The first lists only what is enough to make a finding.
 */
void damage_list_heavy(const struct store *store, struct buffer *out);
/* Lists all that left samples out, and returns whether it adds up to as much. */
bool damage_list_losses(const struct store *store, struct buffer *out);
