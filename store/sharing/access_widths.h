/* Which bytes of its line each access covers, from its instruction and from what its samples say. */
#pragma once

#include "decode/instructions/access_size.h"
#include "store/sharing/contention.h"

/* What a kind of sample says of the width, for an access's `form`. */
uint8_t access_form(const struct kind *kind);
/* Sets each access's `certain` and `possible`. */
bool access_widths_find(struct session *session, struct contention *contention, struct progress *progress,
                        struct error *error);
/* Of one instruction, in an access of that form. Zeroed if it is not known. */
struct binary;
struct width access_width_at(struct binary *binary, uint64_t offset, uint8_t form);
