/* Compares what two SPE readers found, for the unit tests and the fuzzer. */
#pragma once

#include "decode/spe/packets/record_layout.h"

static inline bool spe_records_agree(const struct spe_records *a, const struct spe_records *b, size_t count)
{
#define SAME(column) (a->column[i] == b->column[i])
#define SAME_IF(field, column) (!spe_records_have(a, i, field) || SAME(column))
    for (size_t i = 0; i < count; i++)
        if (!(SAME(seen) && SAME(at) && SAME(operation) && SAME(source) && SAME(events) &&
              SAME_IF(SPE_PC, pc) && SAME_IF(SPE_TARGET, target) && SAME_IF(SPE_VADDR, vaddr) &&
              SAME_IF(SPE_PADDR, paddr) && SAME_IF(SPE_TOTAL, total) && SAME_IF(SPE_ISSUE, issue) &&
              SAME_IF(SPE_XLAT, xlat) && SAME_IF(SPE_TIMESTAMP, timestamp) &&
              SAME_IF(spe_context_field(a->seen[i]), context)))
            return false;
#undef SAME_IF
#undef SAME
    return true;
}
