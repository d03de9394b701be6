/* Whether a sample's callers are estimates. SPE records hold no stack, so theirs always are. */
#include "decode/base/text.h"
#include "store/scan/scan.h"

static void fill_estimated(struct scan *scan, struct vector_room *room)
{
    const struct origin *origins = scan->session->store->catalog.origins.at;
    const uint64_t *rows = scan_field(scan, FIELD_ORIGIN).values,
                   *frames = scan_field(scan, FIELD_STACK).values;
    uint64_t known = 0;
    bool is_spe = false;
    for (size_t i = 0, count = scan->count; i < count; i++) {
        if (rows[i] != known) {
            known = rows[i];
            is_spe = origins[known].pmu && text_starts_with(origins[known].pmu, "arm_spe");
        }
        room->present[i] = frames[i] != 0;
        room->values[i] = is_spe;
    }
}

/* clang-format off */
const struct column_definition stack_estimated_column = {
    {.name = "stack_estimated", "ESTIMATED", CELL_NUMBER,
     "1 if the callers in the stack are estimates, as for SPE"},
    .field = FIELD_STACK, .reads = 1U << FIELD_ORIGIN, .fill = fill_estimated};
/* clang-format on */
