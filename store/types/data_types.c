/* The columns data_type and data_field. */
#include "store/types/type_state.h"

#include "decode/os/lock.h"
#include "store/query/dictionary.h"
#include "store/types/type_storage.h"
#include "store/types/type_survey.h"

/* Saving may have been held up by a reader, which may have been our own SQL statement. */
static void release(void *context)
{
    struct type_state *state = context;
    if (state->is_unsaved)
        type_storage_save(state->store, &state->facts);
    type_facts_free(&state->facts);
    type_texts_free(&state->texts);
    free(state->precisions);
    free(state->instruction_at);
    free(state);
}

static bool prepare_type(struct session *session, void **kept, struct progress *progress, struct error *error)
{
    struct type_state *state = alloc_zeroed(1, sizeof *state);
    bool is_new;
    state->store = session->store;
    state->sources_stamp = type_survey_stamp(session->store);
    if (!type_survey_obtain(session, &state->facts, &is_new, progress, error)) {
        release(state);
        return false;
    }
    state->is_unsaved =
        is_new && state->facts.instructions.count > 1 && !type_storage_save(state->store, &state->facts);
    struct string_pool types = {0}, fields = {0};
    state->texts = type_texts_make(&state->facts, &types, &fields);
    state->precisions = sampled_access_precisions(&state->store->catalog);
    state->instruction_at = type_facts_index(&state->facts, state->store->catalog.locations.count);
    dictionary_adopt(session->dictionary, COLUMN_DATA_TYPE, (struct property){0}, types);
    dictionary_adopt(session->dictionary, COLUMN_DATA_FIELD, (struct property){0}, fields);
    *kept = state;
    return true;
}

static bool prepare_field(struct session *session, void **state, struct progress *progress,
                          struct error *error)
{
    (void)state;
    return column_prepare(session, COLUMN_DATA_TYPE, progress, error);
}

static void fill_type(struct scan *scan, struct vector_room *room)
{
    const struct sample_type *samples = data_types_of_samples(scan);
    const uint32_t *cells = type_state_of(scan->session)->texts.cell_of_type;
    for (size_t i = 0, count = scan->count; i < count; i++)
        vector_set(room, i, cells[samples[i].type] - 1, cells[samples[i].type]);
}

static void fill_field(struct scan *scan, struct vector_room *room)
{
    const struct sample_type *samples = data_types_of_samples(scan);
    for (size_t i = 0, count = scan->count; i < count; i++)
        vector_set(room, i, samples[i].field - 1, samples[i].field);
}

static bool lacks_types(struct session *session)
{
    return !column_heading(session, COLUMN_DATA_TYPE).text_count;
}

/* clang-format off */
const struct column_definition data_type_column = {
    {.name = "data_type", "TYPE", CELL_TEXT, "the type of the object that is loaded from or stored to"},
    .field = FIELD_LOCATION, .reads = DATA_TYPES_FIELDS, .prepare = prepare_type, .release = release,
    .names = NAMES_TYPES, .fill = fill_type, .is_lacking = lacks_types};
const struct column_definition data_field_column = {
    {.name = "data_field", "FIELD", CELL_TEXT, "the path to the member of that type"},
    .field = FIELD_LOCATION, .reads = DATA_TYPES_FIELDS, .prepare = prepare_field, .fill = fill_field,
    .is_lacking = lacks_types};
/* clang-format on */

uint64_t data_types_sources_stamp(struct session *session, struct progress *progress)
{
    struct prepared_column *column = &session->columns[COLUMN_DATA_TYPE];
    if (!lock_unless_cancelled(&column->lock, progress, &(struct error){""}))
        return UINT64_MAX;
    uint64_t stamp = column->ready ? type_state_of(session)->sources_stamp : 0;
    pthread_mutex_unlock(&column->lock);
    return stamp;
}

const struct type_facts *data_types_facts(const struct session *session)
{
    return &type_state_of(session)->facts;
}

uint32_t data_types_type_of_cell(const struct session *session, uint64_t cell)
{
    return type_state_of(session)->texts.type_of_cell[cell];
}

uint32_t data_types_cell_of_type(const struct session *session, uint32_t type)
{
    return type_state_of(session)->texts.cell_of_type[type];
}

const struct typed_instruction *data_types_instruction(const struct session *session, uint64_t location)
{
    const struct type_state *state = type_state_of(session);
    return &state->facts.instructions.at[state->instruction_at[location]];
}
