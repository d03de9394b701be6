/* Why a thread was off the CPU. */
#include "store/scan/scan.h"

static void fill_states(struct scan *scan, struct vector_room *room)
{
    struct vector states = scan_field(scan, FIELD_STATE);
    for (size_t i = 0; i < scan->count; i++)
        vector_set(room, i, states.values[i], states.present[i] && states.values[i] < THREAD_RUNNING);
}

/* clang-format off */
const struct column_definition state_column = {
    {.name = "state", "STATE", CELL_TEXT, "of time off the CPU: blocked (it slept) or preempted",
     thread_state_names, THREAD_RUNNING},
    .field = FIELD_STATE, .fill = fill_states};
/* clang-format on */
