/* Whose memory a sample's data is in, and its page and cache line there. */
#include "decode/base/hot.h"
#include "store/dimensions/data_address.h"
#include "store/file/granules.h"
#include "store/query/dictionary.h"

static bool prepare_mapping(struct session *session, void **state, struct progress *progress,
                            struct error *error)
{
    struct string_pool texts = {0};
    *state = data_spaces_create(session, &texts, progress, error);
    dictionary_adopt(session->dictionary, COLUMN_MAPPING, (struct property){0}, texts);
    return *state != NULL;
}

static void release_mapping(void *state)
{
    data_spaces_destroy(state);
}

static bool share_mapping(struct session *session, void **state, struct progress *progress,
                          struct error *error)
{
    (void)state;
    return column_prepare(session, COLUMN_MAPPING, progress, error);
}

/* The one text is then the kernel's, which `object` shows. */
static bool lacks_mappings(struct session *session)
{
    return column_heading(session, COLUMN_MAPPING).text_count == 1;
}

HOT static void fill_mapping(struct scan *scan, struct vector_room *restrict room)
{
    const uint32_t *shared = data_spaces_identify(data_spaces_of(scan->session), scan)->shared;
    for (size_t i = 0, count = scan->count; i < count; i++)
        vector_set(room, i, shared[i] - 1, shared[i]);
}

HOT static void fill_data_pid(struct scan *scan, struct vector_room *restrict room)
{
    const uint32_t *shared = data_spaces_identify(data_spaces_of(scan->session), scan)->shared;
    const struct task *tasks = scan->session->store->catalog.tasks.at;
    const uint8_t *present = scan_field(scan, FIELD_VADDR).present;
    const uint64_t *rows = scan_field(scan, FIELD_TASK).values;
    size_t count = scan->count;
    for (size_t i = 0; i < count; i++)
        room->values[i] = (uint64_t)tasks[rows[i]].pid;
    for (size_t i = 0; i < count; i++)
        vector_set(room, i, room->values[i], present[i] & !shared[i] & ((int64_t)room->values[i] >= 0));
}

HOT static void fill_rounded(struct scan *scan, uint64_t bytes, struct vector_room *restrict room)
{
    const uint64_t *addresses = data_spaces_identify(data_spaces_of(scan->session), scan)->addresses;
    const uint8_t *present = scan_field(scan, FIELD_VADDR).present;
    for (size_t i = 0, count = scan->count; i < count; i++)
        vector_set(room, i, addresses[i] & -bytes, present[i]);
}

static void fill_page(struct scan *scan, struct vector_room *room)
{
    fill_rounded(scan, granule_of_page(scan->session->store), room);
}

static void fill_cache_line(struct scan *scan, struct vector_room *room)
{
    fill_rounded(scan, granule_of_line(scan->session->store), room);
}

static void fill_line_offset(struct scan *scan, struct vector_room *room)
{
    struct vector addresses = scan_field(scan, FIELD_VADDR);
    uint64_t mask = granule_of_line(scan->session->store) - 1;
    for (size_t i = 0, count = scan->count; i < count; i++)
        vector_set(room, i, addresses.values[i] & mask, addresses.present[i]);
}

/* clang-format off */
const struct column_definition mapping_column = {
    {.name = "mapping", "SHARED AS", CELL_TEXT, "the shared memory that it is in"},
    .field = FIELD_VADDR, .reads = DATA_SPACES_FIELDS, .prepare = prepare_mapping,
    .release = release_mapping, .fill = fill_mapping, .is_lacking = lacks_mappings};
const struct column_definition data_pid_column = {
    {.name = "data_pid", "PID", CELL_NUMBER, "the process whose memory it is, unless that is shared"},
    .field = FIELD_VADDR, .reads = DATA_SPACES_FIELDS, .short_name = "pid",
    .prepare = share_mapping, .fill = fill_data_pid};
const struct column_definition page_column = {
    {.name = "page", "PAGE", CELL_ADDRESS, "the data's page"},
    .field = FIELD_VADDR, .reads = DATA_SPACES_FIELDS, .prepare = share_mapping, .fill = fill_page};
const struct column_definition cache_line_column = {
    {.name = "cache_line", "CACHE LINE", CELL_ADDRESS, "the data's cache line"},
    .field = FIELD_VADDR, .reads = DATA_SPACES_FIELDS, .prepare = share_mapping, .fill = fill_cache_line};
const struct column_definition line_offset_column = {
    {.name = "line_offset", "BYTE", CELL_NUMBER, "where in that line it begins"},
    .field = FIELD_VADDR, .fill = fill_line_offset};
/* clang-format on */
