/* What COLUMN_DATA_TYPE keeps for a session. Only this folder looks inside. */
#pragma once

#include "store/types/data_types.h"
#include "store/types/type_texts.h"

struct type_state {
    struct store *store;
    struct type_facts facts;
    struct type_texts texts;
    uint8_t *precisions;      /* by origin */
    uint32_t *instruction_at; /* by location */
    uint64_t sources_stamp;   /* type_survey_stamp, just before the facts were obtained */
    bool is_unsaved;
};

static inline const struct type_state *type_state_of(const struct session *session)
{
    return column_state(session, COLUMN_DATA_TYPE);
}
