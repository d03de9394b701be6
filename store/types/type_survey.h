/* Works out the facts about types, from the binaries and the samples. */
#pragma once

#include "store/query/session.h"
#include "store/types/type_facts.h"

/* Fills zeroed facts: with those that the store keeps, if they still hold, or else afresh, which sets
 * *is_new. On failure they still have to be freed. */
bool type_survey_obtain(struct session *session, struct type_facts *facts, bool *is_new,
                        struct progress *progress, struct error *error);
/* Changes with the files that would make the facts be worked out again. Never 0. */
uint64_t type_survey_stamp(const struct store *store);
