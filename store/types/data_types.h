/* The type and the field of each sample's data. COLUMN_DATA_TYPE must be ready; any thread may then ask. */
#pragma once

#include "store/types/sampled_access.h"

/* How a sample came by its type, or why it has none. These continue enum access_outcome. */
enum {
    TYPED_AS_GLOBAL = ACCESS_OUTCOMES,
    TYPED_BY_ADDRESS,
    UNTYPED_MISALIGNED,
    UNTYPED_SKID,      /* the event does not say exactly which instruction it was */
    UNTYPED_NO_ACCESS, /* the sample is not of a load or store */
    TYPE_REASONS,
};

struct sample_type {
    uint32_t type;   /* in data_types_facts()->table; 0 if it is not known */
    uint32_t field;  /* the cell of data_field plus one, or 0 */
    uint64_t offset; /* in the type. Unless `is_exact`, an index within the field counts as 0 */
    bool is_exact;   /* the sample has an address, and that less the offset is where the object begins */
    uint8_t reason;
};

/* For each selected sample, of a scan that has loaded DATA_TYPES_FIELDS. Valid until the selection changes.
 */
const struct sample_type *data_types_of_samples(struct scan *scan);
const struct type_facts *data_types_facts(const struct session *session);
/* The type that a cell of data_type stands for. Different types of one name have different cells. */
uint32_t data_types_type_of_cell(const struct session *session, uint64_t cell);
/* The reverse, plus one; 0 for a type that no sample can have. */
uint32_t data_types_cell_of_type(const struct session *session, uint32_t type);
/* Never NULL. It has no type unless a load or store was sampled there. */
const struct typed_instruction *data_types_instruction(const struct session *session, uint64_t location);
/* What type_survey_stamp was when the session got its types; 0 if it has not asked for them. If the wait for
 * them is cancelled, it matches none. */
uint64_t data_types_sources_stamp(struct session *session, struct progress *progress);
