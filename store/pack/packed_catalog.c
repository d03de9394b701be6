/* The catalog of a pack. Rows are copied whole, so a new member needs a line here only if it is a row number,
 * or a text that may name a path or another process. A new table stays out until it has a rule here. */
#include "store/pack/packing.h"

#include "store/query/dictionary.h"

#define REASON_LEFT_OUT "The reason is left out of this pack."

/* Moves the selected rows of a table from one catalog to another. */
static void *take_rows(void *from, size_t count, size_t size, const struct row_numbers *numbers)
{
    char *rows = alloc_zeroed(numbers->count, size);
    for (size_t row = 0; row < count; row++) {
        if (row && !numbers->of[row])
            continue;
        memcpy(rows + numbers->of[row] * size, (char *)from + row * size, size);
        memset((char *)from + row * size, 0, size);
    }
    return rows;
}

#define TAKE(table, numbers)                                                                                 \
    (catalog->table.at = take_rows(whole->table.at, whole->table.count, sizeof *whole->table.at, numbers),   \
     catalog->table.count = catalog->table.capacity = (numbers)->count)

static void take_frames(const struct selection *selection, const struct frame_list *from,
                        struct frame_list *to)
{
    for (size_t row = 0; row < from->count; row++) {
        struct frame frame = frame_list_at(from, row);
        if (!row || selection->frames.of[row])
            frame_list_add(to, (struct frame){selection->frames.of[frame.caller],
                                              selection->locations.of[frame.location], frame.innermost});
    }
}

/* It tells nothing of any process. */
#define TAKE_ALL(table) (catalog->table = whole->table, memset(&whole->table, 0, sizeof whole->table))

static void replace(char **text, const char *with)
{
    char *copy = alloc_optional(with);
    free(*text);
    *text = copy;
}

static void redact_name(struct packing *packing, char **name)
{
    if (packing->redactor.is_on)
        replace(name, redactor_name(&packing->redactor, *name));
}

static void take_symbols(struct packing *packing, const struct catalog *whole, struct catalog *catalog)
{
    const struct selection *selection = &packing->selection;
    for (size_t row = 0; row < whole->symbols.count; row++) {
        if (row && !selection->symbols.of[row])
            continue;
        const struct symbol *symbol = &whole->symbols.at[row];
        struct symbol_names names = symbol_names(whole, row);
        names.name = redactor_name(&packing->redactor, names.name);
        names.linkage_name = redactor_name(&packing->redactor, names.linkage_name);
        symbol_add(catalog, selection->objects.of[symbol->object], symbol->address, names);
    }
}

static void renumber_code(struct packing *packing, struct catalog *catalog)
{
    const struct selection *selection = &packing->selection;
    VEC_EACH (location, catalog->locations) {
        location->object = selection->objects.of[location->object];
        location->symbol = selection->symbols.of[location->symbol];
    }
    catalog->locations.at[selection->stray_location].offset = 0;
    VEC_EACH (site, catalog->alloc_sites) {
        site->caller = selection->alloc_sites.of[site->caller];
        site->location = selection->locations.of[site->location];
    }
}

/* A map that a process inherited has its parent's pid, which may not be selected. */
static void renumber_tasks(struct packing *packing, struct catalog *catalog)
{
    const struct selection *selection = &packing->selection;
    struct hash_index pids = {.width = 1};
    VEC_EACH (task, catalog->tasks) {
        task->space = selection->spaces.of[task->space];
        hash_index_add(&pids, &(uint64_t){(uint64_t)task->pid});
        redact_name(packing, &task->comm);
        if (packing->redactor.is_on)
            replace(&task->cgroup, NULL);
    }
    VEC_EACH (map, catalog->maps) {
        map->object = selection->objects.of[map->object];
        map->space = selection->spaces.of[map->space];
        if (map->pid != ABSENT && hash_index_find(&pids, &(uint64_t){(uint64_t)map->pid}) == HASH_INDEX_NONE)
            map->pid = 0;
    }
    VEC_EACH (space, catalog->address_spaces) {
        space->parent = selection->spaces.of[space->parent];
        space->inherited_code = selection->objects.of[space->inherited_code];
    }
    VEC_EACH (origin, catalog->origins)
        redact_name(packing, &origin->event);
    hash_index_free(&pids);
}

/* Nothing that serves the search for its file is kept. */
static struct object make_object(struct packing *packing, const struct object *from, bool is_placed)
{
    bool hides = packing->redactor.is_on, is_resolved = from->state == OBJECT_RESOLVED;
    return (struct object){
        .path = alloc_optional(redactor_name(&packing->redactor, from->path)),
        .build_id = alloc_optional(from->build_id),
        .kind = from->kind,
        .base = from->base,
        .has_namesake = from->has_namesake,
        /* Another sample than those selected may have had the file opened. */
        .state = is_placed && from->path && from->state == OBJECT_UNTRIED ? OBJECT_RESOLVED : from->state,
        .note = is_resolved || !from->note ? NULL : alloc_string(hides ? REASON_LEFT_OUT : from->note),
        .gaps = hides ? NULL : alloc_optional(from->gaps),
    };
}

static void take_objects(struct packing *packing, const struct catalog *whole, struct catalog *catalog)
{
    const struct selection *selection = &packing->selection;
    for (size_t row = 0; row < whole->objects.count; row++)
        if (!row || selection->objects.of[row])
            VEC_PUSH(catalog->objects,
                     make_object(packing, &whole->objects.at[row], selection->is_placed[row]));
}

static bool has_id(const struct hash_index *ids, enum column column, int64_t id)
{
    return hash_index_find(ids, (uint64_t[]){column, (uint64_t)id}) != HASH_INDEX_NONE;
}

/* Lists the CPUs and threads of a catalog, for has_id. */
static struct hash_index list_ids(const struct catalog *catalog)
{
    struct hash_index ids = {.width = 2};
    VEC_EACH (origin, catalog->origins)
        hash_index_add(&ids, (uint64_t[]){COLUMN_CPU, (uint64_t)origin->cpu});
    VEC_EACH (task, catalog->tasks)
        hash_index_add(&ids, (uint64_t[]){COLUMN_TID, (uint64_t)task->tid});
    return ids;
}

static void take_gaps(const struct hash_index *ids, const struct catalog *whole, struct catalog *catalog)
{
    VEC_EACH (gap, whole->gaps) {
        bool of_thread = gap->tid == ABSENT || has_id(ids, COLUMN_TID, gap->tid);
        if (of_thread || (gap->cpu != ABSENT && has_id(ids, COLUMN_CPU, gap->cpu))) {
            VEC_PUSH(catalog->gaps, *gap);
            VEC_LAST(catalog->gaps).tid = of_thread ? gap->tid : ABSENT;
        }
    }
}

static void take_hits(const struct packing *packing, const struct hash_index *ids,
                      const struct catalog *whole, struct catalog *catalog)
{
    VEC_EACH (hit, whole->hits)
        if (!packing->selection.filter->terms.count || has_id(ids, COLUMN_TID, (int64_t)hit->tid))
            VEC_PUSH(catalog->hits, *hit);
}

/* The recorder's snapshots keep their numbers. A saved filter could name anything. */
static void take_snapshots(const struct packing *packing, const struct catalog *whole,
                           struct catalog *catalog)
{
    bool is_filtered = packing->selection.filter->terms.count, hides = packing->redactor.is_on;
    for (size_t i = 0; i < whole->snapshots.all.count; i++) {
        struct snapshot snapshot = whole->snapshots.all.at[i];
        if (snapshot.filter && (is_filtered || hides))
            continue;
        bool is_named = !hides && (!is_filtered ||
                                   (i < whole->recorded_snapshots && packing->selection.snapshots[i + 1]));
        snapshot.name = is_named ? alloc_optional(snapshot.name) : NULL;
        snapshot.filter = alloc_optional(snapshot.filter);
        VEC_PUSH(catalog->snapshots.all, snapshot);
    }
    catalog->recorded_snapshots = whole->recorded_snapshots;
}

/* A site's totals are sums over all its rows, so the first that the pack has gets those of the rest. */
static bool total_sites(struct packing *packing, struct catalog *catalog, struct error *error)
{
    static const enum column columns[] = {COLUMN_ALLOC_SITE, COLUMN_ALLOC_FILE, COLUMN_ALLOC_LINE,
                                          COLUMN_ALLOC_BYTES, COLUMN_ALLOC_BLOCKS};
    const uint64_t *cells[LENGTH(columns)];
    for (size_t i = 0; i < LENGTH(columns); i++) {
        if (!column_prepare(packing->session, columns[i], packing->progress, error))
            return false;
        cells[i] = dictionary_property(packing->session->dictionary, columns[i])->cells;
    }
    struct hash_index sites = {.width = 3};
    for (size_t row = 1; row < packing->session->store->catalog.alloc_sites.count; row++) {
        uint32_t number = packing->selection.alloc_sites.of[row], known = sites.count;
        if (!number)
            continue;
        bool is_first =
            hash_index_add(&sites, (uint64_t[]){cells[0][row], cells[1][row], cells[2][row]}) == known;
        catalog->alloc_sites.at[number].bytes = is_first ? cells[3][row] : 0;
        catalog->alloc_sites.at[number].blocks = is_first ? cells[4][row] : 0;
    }
    hash_index_free(&sites);
    return true;
}

bool packing_make_catalog(struct packing *packing, struct catalog *catalog, struct error *error)
{
    const struct selection *selection = &packing->selection;
    struct catalog copy, *whole = &copy;
    catalog_copy(whole, &packing->session->store->catalog);
    TAKE(origins, &selection->origins);
    TAKE(tasks, &selection->tasks);
    TAKE(maps, &selection->maps);
    TAKE(address_spaces, &selection->spaces);
    take_symbols(packing, whole, catalog);
    TAKE(locations, &selection->locations);
    take_frames(selection, &whole->frames, &catalog->frames);
    TAKE(alloc_sites, &selection->alloc_sites);
    TAKE_ALL(kinds);
    TAKE_ALL(memory_ranges);
    take_objects(packing, whole, catalog);
    take_snapshots(packing, whole, catalog);
    struct hash_index ids = list_ids(catalog);
    take_gaps(&ids, whole, catalog);
    take_hits(packing, &ids, whole, catalog);
    hash_index_free(&ids);
    catalog_free(whole);
    renumber_code(packing, catalog);
    renumber_tasks(packing, catalog);
    packing_make_health(packing, catalog);
    return total_sites(packing, catalog, error);
}
