/* Packs the few-valued parts of an SPE record into a key, so that they are interpreted once per distinct
 * combination instead of once per record. */
#pragma once

#include "decode/capture/op_classes.h"
#include "decode/spe/packets/operation.h"
#include "decode/spe/packets/record_layout.h"
#include "decode/spe/packets/source.h"

/* Where each part stands in the key's tag. */
enum {
    KEY_CLASS = 0,
    KEY_EL = 2,
    KEY_TABLE = 4,
    KEY_HAS_PC = 6,
    KEY_SUBCLASS = 8,
    KEY_SOURCE = 16,
    KEY_HAS_OPERATION = 32,
    KEY_HAS_EVENTS,
    KEY_HAS_SOURCE,
};

_Static_assert((int)KEY_HAS_SOURCE < (int)OP_CLASS_TAG_BITS, "a key fits its tag");
_Static_assert(SPE_EVENTS == SPE_OPERATION + 1 && SPE_SOURCE == SPE_OPERATION + 2, "three flags move as one");

/* The key's word is the record's events. */
static inline uint64_t spe_op_class_tag(const struct spe_records *records, size_t i, enum source_table table)
{
    uint32_t seen = records->seen[i], has_pc = seen >> SPE_PC & 1;
    uint32_t low = records->operation[i] | (spe_exception_level(records->pc[i]) & -has_pc) << KEY_EL |
                   table << KEY_TABLE | has_pc << KEY_HAS_PC | (uint32_t)records->source[i] << KEY_SOURCE;
    return low | (uint64_t)(seen >> SPE_OPERATION & 7) << KEY_HAS_OPERATION;
}

struct kind spe_op_class_unpack(struct intern_key key);
