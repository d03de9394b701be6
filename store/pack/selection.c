#include "store/pack/selection.h"

#include "store/dimensions/data_names.h"
#include "store/file/granules.h"
#include "store/scan/predicate.h"
#include "store/sharing/access_widths.h"
#include "store/types/data_types.h"

enum {
    LONGEST_SPAN = 1 << 20
};

struct marking {
    struct selection *selection;
    struct map_cache targets;
    uint32_t maps[BLOCK_ROWS];
    struct data_naming namings[BLOCK_ROWS];
};

const struct row_numbers *selection_numbers(const struct selection *selection, enum field field)
{
    const struct row_numbers *const tables[FIELD_COUNT] = {
        [FIELD_ORIGIN] = &selection->origins,     [FIELD_TASK] = &selection->tasks,
        [FIELD_LOCATION] = &selection->locations, [FIELD_MAP] = &selection->maps,
        [FIELD_STACK] = &selection->frames,       [FIELD_ALLOC_SITE] = &selection->alloc_sites};
    return tables[field];
}

/* A scan leaves out the blocks that a view must ask for, such as those of branch stacks. This takes all. */
bool selection_scan(const struct selection *selection,
                    bool (*visit)(void *context, struct scan *scan, struct error *error), void *context,
                    struct progress *progress, struct error *error)
{
    const struct scan_plan plan = {.filter = selection->filter, .with_running = true};
    struct block_cursor *cursor = scan_begin(selection->session, &plan, progress, error);
    size_t blocks = selection->session->store->blocks.count;
    bool ok = cursor != NULL;
    progress_begin(progress, "Reading samples", blocks);
    for (size_t id = 0; ok && id < blocks; id++) {
        struct scan *scan = scan_block(cursor, 0, id);
        if (predicate_may_match(scan->predicate, id))
            ok = scan_load(scan, (uint32_t)(BIT(FIELD_COUNT) - 1), error) &&
                 (!scan->count || visit(context, scan, error)) && scan_check(scan, error);
        ok = ok && progress_step(progress, 1, error);
    }
    scan_end(cursor);
    return ok;
}

static void mark_fields(struct selection *selection, struct scan *scan)
{
    for (enum field field = 0; field < FIELD_COUNT; field++) {
        const struct row_numbers *numbers = selection_numbers(selection, field);
        const uint64_t *rows = numbers ? scan_field(scan, field).values : NULL;
        for (size_t i = 0; rows && i < scan->count; i++)
            numbers->of[rows[i]] = 1;
    }
    const uint64_t *locations = scan_field(scan, FIELD_LOCATION).values,
                   *spans = scan_field(scan, FIELD_SPAN).values,
                   *snapshots = scan_field(scan, FIELD_SNAPSHOT).values;
    for (size_t i = 0; i < scan->count; i++) {
        uint32_t *reach = &selection->reaches[locations[i]];
        *reach = MAX(*reach, (uint32_t)MIN(spans[i], LONGEST_SPAN) + 1);
        selection->snapshots[snapshots[i]] = true;
    }
}

static void mark_targets(struct marking *marking, struct scan *scan)
{
    struct selection *selection = marking->selection;
    const struct catalog *catalog = &scan->session->store->catalog;
    struct vector targets = scan_field(scan, FIELD_TARGET);
    const uint64_t *tasks = scan_field(scan, FIELD_TASK).values;
    map_cache_run(&marking->targets, data_spaces_spaces(data_spaces_of(scan->session)), scan, targets,
                  marking->maps);
    for (size_t i = 0; i < scan->count; i++) {
        const struct map *map = &catalog->maps.at[marking->maps[i]];
        uint64_t object = map_cache_code_object(catalog, map, tasks[i]);
        selection->maps.of[marking->maps[i]] = selection->objects.of[object] = 1;
        if (object)
            hash_index_add(&selection->targets,
                           (uint64_t[]){object, targets.values[i] - map->start + map->file_offset, 0});
    }
}

static void mark_shared(struct selection *selection, struct scan *scan,
                        const struct resolved_addresses *located, size_t i)
{
    uint64_t address = scan_field(scan, FIELD_VADDR).values[i],
             page_bytes = granule_of_page(scan->session->store);
    struct shared_place place = {located->maps[i], .shift = located->addresses[i] - address};
    if (!place.map) {
        place.page = scan_field(scan, FIELD_PADDR).values[i] / page_bytes;
        place.shift = located->addresses[i] - address % page_bytes;
    }
    if (hash_index_add(&selection->shared_keys, (uint64_t[]){place.map, place.page}) <
        selection->shared.all.count)
        return;
    place.name = column_heading(scan->session, COLUMN_MAPPING).texts[located->shared[i] - 1];
    shared_memory_add(&selection->shared, place);
}

static void mark_object_at(const struct typed_objects *objects, uint64_t scope, uint64_t address, bool *marks)
{
    const struct typed_object *all = objects->all.at;
    size_t low = 0;
    for (size_t high = objects->all.count; low < high;) {
        size_t middle = (low + high) / 2;
        bool is_before =
            all[middle].scope != scope ? all[middle].scope < scope : all[middle].start <= address;
        *(is_before ? &low : &high) = middle + is_before;
    }
    if (low && all[low - 1].scope == scope && address - all[low - 1].start < all[low - 1].size)
        marks[low - 1] = true;
}

static void mark_typed_objects(struct selection *selection, struct scan *scan)
{
    const struct type_facts *facts = data_types_facts(scan->session);
    const uint64_t *addresses = scan_field(scan, FIELD_VADDR).values,
                   *tasks = scan_field(scan, FIELD_TASK).values;
    struct vector blocks = scan_field(scan, FIELD_BLOCK_ID);
    for (size_t i = 0; i < scan->count; i++) {
        uint64_t space = sampled_access_space(&scan->session->store->catalog, tasks[i], addresses[i]);
        mark_object_at(&facts->globals, space, addresses[i], selection->globals);
        mark_object_at(&facts->inferred, blocks.present[i] ? SCOPE_BLOCK | blocks.values[i] : space,
                       addresses[i], selection->inferred);
    }
}

/* Every sample that the scan has left has a data address. */
static void mark_data(struct marking *marking, struct scan *scan)
{
    struct selection *selection = marking->selection;
    const struct catalog *catalog = &scan->session->store->catalog;
    data_names_trace(data_names_of(scan->session), scan, marking->namings);
    const struct resolved_addresses *located = data_spaces_locate(data_spaces_of(scan->session), scan);
    const uint64_t *addresses = scan_field(scan, FIELD_VADDR).values,
                   *kinds = scan_field(scan, FIELD_KIND).values,
                   *locations = scan_field(scan, FIELD_LOCATION).values;
    for (size_t i = 0; i < scan->count; i++) {
        const struct data_naming *naming = &marking->namings[i];
        const struct location *location = &catalog->locations.at[locations[i]];
        selection->maps.of[located->maps[i]] = selection->maps.of[naming->code_map] = 1;
        selection->is_placed[catalog->maps.at[naming->code_map].object] = true;
        if (naming->variable)
            hash_index_add(&selection->variables,
                           (uint64_t[]){naming->object, naming->variable->address, naming->ordinal});
        if (location->object)
            hash_index_add(&selection->accesses, (uint64_t[]){location->object, location->offset,
                                                              access_form(&catalog->kinds.at[kinds[i]])});
        if (located->shared[i] && !(addresses[i] >> 63))
            mark_shared(selection, scan, located, i);
    }
    mark_typed_objects(selection, scan);
}

static bool mark_block(void *context, struct scan *scan, struct error *error)
{
    (void)error;
    struct marking *marking = context;
    uint32_t fields = scan->block.fields;
    marking->selection->samples += fields & (BIT(FIELD_BRANCH_INDEX) | BIT(FIELD_STATE)) ? 0 : scan->count;
    marking->selection->rows += scan->count;
    mark_fields(marking->selection, scan);
    if (fields >> FIELD_TARGET & 1)
        mark_targets(marking, scan);
    scan_narrow_to(scan, FIELD_VADDR);
    if (scan->count)
        mark_data(marking, scan);
    return true;
}

/* An image is placed by the maps that were reported together with its code, and ends where an unmapping
 * says. The last have no object, and so name nothing. */
static void mark_related_maps(struct selection *selection, const struct catalog *catalog)
{
    struct hash_index loads = {.width = 3};
    for (size_t row = 1; row < catalog->maps.count; row++) {
        const struct map *map = &catalog->maps.at[row];
        if (selection->maps.of[row] && map->executable &&
            catalog_object_is_file(&catalog->objects.at[map->object])) {
            hash_index_add(&loads, (uint64_t[]){(uint64_t)map->space, map->object, map->time});
            hash_index_add(&loads, (uint64_t[]){(uint64_t)map->space, 0, 0});
        }
    }
    for (size_t row = 1; row < catalog->maps.count; row++) {
        const struct map *map = &catalog->maps.at[row];
        uint64_t key[] = {(uint64_t)map->space, map->object, map->object ? map->time : 0};
        selection->maps.of[row] |= hash_index_find(&loads, key) != HASH_INDEX_NONE;
    }
    hash_index_free(&loads);
}

/* Callers and parents are earlier rows, so one pass backwards finds them all. */
static void mark_referred(struct selection *selection, const struct catalog *catalog)
{
    for (size_t row = catalog->frames.count; row-- > 1;)
        if (selection->frames.of[row])
            selection->frames.of[frame_list_caller(&catalog->frames, row)] =
                selection->locations.of[frame_list_location(&catalog->frames, row)] = 1;
    for (size_t row = catalog->alloc_sites.count; row-- > 1;)
        if (selection->alloc_sites.of[row])
            selection->alloc_sites.of[catalog->alloc_sites.at[row].caller] =
                selection->locations.of[catalog->alloc_sites.at[row].location] = 1;
    for (size_t row = 1; row < catalog->locations.count; row++)
        if (selection->locations.of[row])
            selection->objects.of[catalog->locations.at[row].object] =
                selection->symbols.of[catalog->locations.at[row].symbol] = 1;
    for (size_t row = 1; row < catalog->symbols.count; row++)
        selection->objects.of[catalog->symbols.at[row].object] |= selection->symbols.of[row];
    mark_related_maps(selection, catalog);
    for (size_t row = 1; row < catalog->maps.count; row++)
        if (selection->maps.of[row])
            selection->objects.of[catalog->maps.at[row].object] =
                selection->spaces.of[catalog->maps.at[row].space] = 1;
    for (size_t row = 1; row < catalog->tasks.count; row++)
        selection->spaces.of[catalog->tasks.at[row].space] |= selection->tasks.of[row];
    for (size_t row = catalog->address_spaces.count; row-- > 1;)
        selection->spaces.of[catalog->address_spaces.at[row].parent] |= selection->spaces.of[row];
    selection->spaces.of[SPACE_KERNEL] = 1;
    for (size_t row = 1; !selection->filter->terms.count && row < catalog->origins.count; row++)
        selection->origins.of[row] = 1; /* the cpus view lists those without samples too */
}

static bool is_stray(const struct selection *selection, const struct catalog *catalog, size_t location)
{
    return selection->locations.of[location] && !catalog->locations.at[location].object &&
           !selection->reaches[location];
}

/* A walk by frame pointers through code without them takes data for return addresses, be it text or keys.
 * Such callers lie outside every map and have no name, so they all become one location, without an address.
 */
static void number_locations(struct selection *selection, const struct catalog *catalog)
{
    uint32_t next = 1;
    selection->locations.of[0] = 0;
    for (size_t row = 1; row < catalog->locations.count; row++) {
        uint32_t *number = &selection->locations.of[row];
        if (is_stray(selection, catalog, row))
            *number = selection->stray_location =
                selection->stray_location ? selection->stray_location : next++;
        else if (*number)
            *number = next++;
    }
    selection->locations.count = next;
}

static void allocate(struct row_numbers *numbers, size_t rows)
{
    *numbers = (struct row_numbers){alloc_zeroed(rows, sizeof *numbers->of), rows};
}

/* Turns marks into numbers. */
static void number_rows(struct row_numbers *numbers)
{
    uint32_t next = 1;
    numbers->of[0] = 0;
    for (size_t row = 1; row < numbers->count; row++)
        numbers->of[row] = numbers->of[row] ? next++ : 0;
    numbers->count = next;
}

static void release(struct row_numbers *numbers)
{
    free(numbers->of);
}

/* All but the locations. */
static void each_table(struct selection *selection, void (*visit)(struct row_numbers *numbers))
{
    struct row_numbers *tables[] = {&selection->origins, &selection->tasks,      &selection->maps,
                                    &selection->spaces,  &selection->objects,    &selection->symbols,
                                    &selection->frames,  &selection->alloc_sites};
    for (size_t i = 0; i < LENGTH(tables); i++)
        visit(tables[i]);
}

static void begin(struct selection *selection, const struct catalog *catalog, const struct type_facts *facts)
{
    allocate(&selection->origins, catalog->origins.count);
    allocate(&selection->tasks, catalog->tasks.count);
    allocate(&selection->maps, catalog->maps.count);
    allocate(&selection->spaces, MAX(catalog->address_spaces.count, SPACE_KERNEL + 1));
    allocate(&selection->objects, catalog->objects.count);
    allocate(&selection->symbols, catalog->symbols.count);
    allocate(&selection->locations, catalog->locations.count);
    allocate(&selection->frames, catalog->frames.count);
    allocate(&selection->alloc_sites, catalog->alloc_sites.count);
    selection->snapshots = alloc_zeroed(catalog->recorded_snapshots + 2, sizeof(bool));
    selection->reaches = alloc_zeroed(catalog->locations.count, sizeof *selection->reaches);
    selection->is_placed = alloc_zeroed(catalog->objects.count, sizeof(bool));
    selection->globals = alloc_zeroed(facts->globals.all.count + 1, sizeof(bool));
    selection->inferred = alloc_zeroed(facts->inferred.all.count + 1, sizeof(bool));
}

bool selection_make(struct selection *selection, struct session *session, const struct filter *filter,
                    struct progress *progress, struct error *error)
{
    *selection = (struct selection){session,
                                    filter,
                                    .targets.width = SELECTED_WORDS,
                                    .variables.width = SELECTED_WORDS,
                                    .accesses.width = SELECTED_WORDS,
                                    .shared_keys.width = 2};
    if (!column_prepare(session, COLUMN_OBJECT, progress, error) ||
        !column_prepare(session, COLUMN_DATA_TYPE, progress, error))
        return false;
    begin(selection, &session->store->catalog, data_types_facts(session));
    struct marking *marking = alloc_zeroed(1, sizeof *marking);
    marking->selection = selection;
    bool ok = selection_scan(selection, mark_block, marking, progress, error);
    free(marking);
    mark_referred(selection, &session->store->catalog);
    each_table(selection, number_rows);
    number_locations(selection, &session->store->catalog);
    return ok;
}

void selection_free(struct selection *selection)
{
    each_table(selection, release);
    release(&selection->locations);
    free(selection->snapshots);
    free(selection->reaches);
    free(selection->is_placed);
    free(selection->globals);
    free(selection->inferred);
    hash_index_free(&selection->targets);
    hash_index_free(&selection->variables);
    hash_index_free(&selection->accesses);
    shared_memory_free(&selection->shared);
    hash_index_free(&selection->shared_keys);
}
