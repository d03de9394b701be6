/* A filter made ready for one store: which blocks can match, and which samples of a block do.
 * Once made it is only read, so threads share it. */
#pragma once

#include "store/scan/scan.h"

struct predicate *predicate_create(struct session *session, const struct filter *filter,
                                   struct progress *progress, struct error *error);
void predicate_destroy(struct predicate *predicate);
bool predicate_may_match(const struct predicate *predicate, size_t block);
/* The fields that it reads, as 1 << field. */
uint32_t predicate_fields(const struct predicate *predicate);
/* For each catalog row that a field can refer to, whether it matches. NULL if no term goes by them. */
const uint8_t *predicate_rows(const struct predicate *predicate, enum field field);
/* Differs between predicates that select different samples of one store, while its computed columns stay the
 * same. */
uint64_t predicate_hash(const struct predicate *predicate, const struct session *session);
void predicate_apply(const struct predicate *predicate, struct scan *scan);
