#include "store/dimensions/data_address.h"

#include "decode/base/hash.h"
#include "decode/base/hot.h"
#include "decode/base/text.h"
#include "store/aggregate/counters.h"
#include "store/excerpts/shared_memory.h"
#include "store/file/granules.h"
#include "store/file/pack.h"
#include "store/query/kinds.h"

#include <inttypes.h>

enum {
    WANTED_PAGES_LIMIT = 1 << 18, /* with more, all pages are counted, on disk if need be */
    REGION_SHIFT = 16,
    REGIONS = 1 << 15,
};

struct identity {
    uint32_t name; /* plus one; 0 for private memory */
    uint64_t shift;
};

struct data_spaces {
    struct spaces spaces;
    struct identity *of_map;
    uint32_t kernel;
    uint64_t page_bytes;
    struct hash_index physical_pages; /* those that several processes use, though no map says so */
    VEC(struct identity) of_physical; /* `shift` is the page's address */
    bool has_shared_maps;
    uint8_t may_be_shared[REGIONS]; /* by region_of: whether any shared map has such addresses */
};

static bool is_anonymous(const struct object *object)
{
    return !catalog_object_is_file(object) || text_starts_with(object->path, "/dev/zero");
}

/* Unrelated memory can have one path, as all shared anonymous memory does, so the name may need a number. */
static uint32_t add_name(struct string_pool *names, const char *path, uint32_t number)
{
    char *name =
        alloc_format(string_pool_find(names, path) == HASH_INDEX_NONE ? "%s" : "%s #%u", path, number + 1);
    uint32_t added = string_pool_add(names, name);
    free(name);
    return added + 1;
}

static void place_maps(struct data_spaces *data_spaces, const struct catalog *catalog)
{
    map_cache_make_spaces(catalog, &data_spaces->spaces);
    for (uint32_t row = 1; row < catalog->maps.count; row++) {
        const struct map *map = &catalog->maps.at[row];
        if (map->space && map->length)
            spaces_map(&data_spaces->spaces, (uint32_t)map->space,
                       (struct mapping){map->start, map->start + MIN(map->length - 1, ~map->start), map->time,
                                        .map = row});
    }
    spaces_index(&data_spaces->spaces);
}

static void identify_maps(struct data_spaces *data_spaces, const struct catalog *catalog,
                          struct string_pool *names)
{
    struct hash_index files = {.width = 3};
    VEC(struct identity) firsts = {0};
    for (uint32_t row = 1; row < catalog->maps.count; row++) {
        const struct map *map = &catalog->maps.at[row];
        const struct object *object = &catalog->objects.at[map->object];
        if (!map->shared || !object->path)
            continue;
        const char *name = map->inode == ABSENT ? object->path : text_basename(object->path);
        uint64_t bias = map->start - map->file_offset;
        uint64_t key[] = {(uint64_t)map->device, (uint64_t)map->inode,
                          map->inode == ABSENT && is_anonymous(object) ? row
                                                                       : hash_bytes(name, strlen(name))};
        uint32_t file = hash_index_add(&files, key);
        if (file >= firsts.count)
            VEC_PUSH(firsts, (struct identity){add_name(names, object->path, file), bias});
        data_spaces->of_map[row] = (struct identity){firsts.at[file].name, firsts.at[file].shift - bias};
    }
    hash_index_free(&files);
    VEC_FREE(firsts);
}

static size_t region_of(uint64_t address)
{
    return (address >> REGION_SHIFT) % REGIONS;
}

static void mark_shared_regions(struct data_spaces *data_spaces, const struct catalog *catalog)
{
    for (uint32_t row = 1; row < catalog->maps.count; row++) {
        const struct map *map = &catalog->maps.at[row];
        if (!data_spaces->of_map[row].name)
            continue;
        data_spaces->has_shared_maps = true;
        size_t first = region_of(map->start), count = MIN((map->length >> REGION_SHIFT) + 2, REGIONS);
        size_t before_end = MIN(count, REGIONS - first);
        memset(data_spaces->may_be_shared + first, 1, before_end);
        memset(data_spaces->may_be_shared, 1, count - before_end);
    }
}

static struct resolved_addresses *answers_of(struct scan *scan)
{
    if (!scan->caches[COLUMN_MAPPING])
        scan->caches[COLUMN_MAPPING] = alloc_zeroed(1, sizeof(struct resolved_addresses));
    return scan->caches[COLUMN_MAPPING];
}

struct resolved_addresses *data_spaces_locate(const struct data_spaces *data_spaces, struct scan *scan)
{
    struct resolved_addresses *located = answers_of(scan);
    if (located->selection == scan->selections && located->has_maps)
        return located;
    located->selection = scan->selections;
    located->has_maps = true;
    struct vector virtual = scan_field(scan, FIELD_VADDR);
    map_cache_run(&located->map_cache, &data_spaces->spaces, scan, virtual, located->maps);
    for (size_t i = 0, count = scan->count; i < count; i++) {
        struct identity identity = data_spaces->of_map[located->maps[i]];
        located->shared[i] = virtual.values[i] >> 63 ? data_spaces->kernel : identity.name;
        located->addresses[i] = virtual.values[i] + identity.shift;
    }
    struct vector physical = data_spaces->of_physical.count ? scan_field(scan, FIELD_PADDR) : virtual;
    for (size_t i = 0; data_spaces->of_physical.count && i < scan->count; i++) {
        if (!physical.present[i] || !virtual.present[i] || located->maps[i] || located->shared[i])
            continue;
        uint32_t page = hash_index_find(&data_spaces->physical_pages,
                                        &(uint64_t){physical.values[i] / data_spaces->page_bytes});
        if (page != HASH_INDEX_NONE) {
            located->shared[i] = data_spaces->of_physical.at[page].name;
            located->addresses[i] = data_spaces->of_physical.at[page].shift +
                                    virtual.values[i] % data_spaces->page_bytes;
        }
    }
    return located;
}

static bool may_be_shared(const struct data_spaces *data_spaces, struct vector addresses, size_t count)
{
    uint8_t any = 0;
    for (size_t i = 0; i < count; i++)
        any |= data_spaces->may_be_shared[region_of(addresses.values[i])] & addresses.present[i];
    return any;
}

HOT static void take_as_private(uint32_t kernel, const uint64_t *restrict addresses, size_t count,
                                struct resolved_addresses *restrict located)
{
    for (size_t i = 0; i < count; i++) {
        located->shared[i] = kernel & -(uint32_t)(addresses[i] >> 63);
        located->addresses[i] = addresses[i];
    }
}

/* Most blocks come near no shared map, and then no map need be found. */
const struct resolved_addresses *data_spaces_identify(const struct data_spaces *data_spaces,
                                                      struct scan *scan)
{
    struct resolved_addresses *located = answers_of(scan);
    if (located->selection == scan->selections)
        return located;
    struct vector virtual = scan_field(scan, FIELD_VADDR);
    if (data_spaces->of_physical.count ||
        (data_spaces->has_shared_maps && may_be_shared(data_spaces, virtual, scan->count)))
        return data_spaces_locate(data_spaces, scan);
    located->selection = scan->selections;
    located->has_maps = false;
    take_as_private(data_spaces->kernel, virtual.values, scan->count, located);
    return located;
}

/* Physical pages that a peer load touched, and then who else did. */
struct page_search {
    struct data_spaces *data_spaces;
    struct string_pool *names;
    struct counters wanted, users;
    bool wants_all;
};

enum {
    HAS_PEER_LOAD,
    HIGHEST_PID,
    LOWEST_PID, /* inverted, as is the next */
    LOWEST_PAGE,
    USER_WORDS,
};

static bool search_block(void *context, struct scan *scan, struct error *error)
{
    struct page_search *search = context;
    if (!scan_load(scan, DATA_SPACES_FIELDS | 1U << FIELD_KIND, error))
        return false;
    const struct resolved_addresses *located = data_spaces_locate(search->data_spaces, scan);
    struct vector virtual = scan_field(scan, FIELD_VADDR), physical = scan_field(scan, FIELD_PADDR);
    const uint64_t *tasks = scan_field(scan, FIELD_TASK).values, *kinds = scan_field(scan, FIELD_KIND).values;
    const struct catalog *catalog = &scan->session->store->catalog;
    for (size_t i = 0; i < scan->count; i++) {
        int64_t pid = catalog->tasks.at[tasks[i]].pid;
        uint64_t page = physical.values[i] / search->data_spaces->page_bytes;
        if (!physical.present[i] || !virtual.present[i] || located->maps[i] || located->shared[i] || pid < 0)
            continue;
        if (!search->users.parts) {
            if (search->wanted.parts[scan->job].keys.count <= WANTED_PAGES_LIMIT)
                counters_at(&search->wanted, scan->job, &page);
        } else if (search->wants_all || counters_find(&search->wanted, &page) != HASH_INDEX_NONE) {
            uint64_t *words = counters_at(&search->users, scan->job, &page);
            words[HAS_PEER_LOAD] |= kind_is_peer_load(&catalog->kinds.at[kinds[i]]);
            words[HIGHEST_PID] = MAX(words[HIGHEST_PID], (uint64_t)pid);
            words[LOWEST_PID] = MAX(words[LOWEST_PID], ~(uint64_t)pid);
            words[LOWEST_PAGE] =
                MAX(words[LOWEST_PAGE], ~(virtual.values[i] / search->data_spaces->page_bytes));
        }
    }
    return !search->users.parts || counters_spill(&search->users, scan->job, error);
}

static bool add_page_if_shared(void *context, const uint64_t *page, struct error *error)
{
    (void)error;
    struct page_search *search = context;
    struct data_spaces *data_spaces = search->data_spaces;
    const uint64_t *words = page + 1;
    if (!words[HAS_PEER_LOAD] || words[HIGHEST_PID] == ~words[LOWEST_PID])
        return true;
    char *name = alloc_format("[physical 0x%" PRIx64 "]", *page * data_spaces->page_bytes);
    uint32_t number = hash_index_add(&data_spaces->physical_pages, page);
    VEC_PUSH(data_spaces->of_physical, (struct identity){add_name(search->names, name, number),
                                                         ~words[LOWEST_PAGE] * data_spaces->page_bytes});
    free(name);
    return true;
}

/* Where a capture has no map for an address, the same physical page in two processes shows it to be shared.
 * Only pages with a peer load are kept: there can be too many of the rest. */
static bool identify_physical(struct data_spaces *data_spaces, struct session *session,
                              struct string_pool *names, struct progress *progress, struct error *error)
{
    struct page_search search = {data_spaces, names,
                                 .wanted = counters_create(session->store->jobs, 1, 0, 1)};
    struct filter peers = {0};
    struct scan_plan plan = {.filter = &peers, .visit = search_block, .context = &search};
    filter_add_range(&peers, COLUMN_PEER, IS, 1, 1, false);
    bool ok = scan_run(session, &plan, progress, error);
    filter_free(&peers);
    uint32_t wanted = counters_merge(&search.wanted);
    search.users = counters_create(session->store->jobs, 1, 0, USER_WORDS);
    search.wants_all = wanted > WANTED_PAGES_LIMIT;
    ok = ok && (!wanted || scan_run(session, &plan, progress, error)) &&
         counters_read(&search.users, add_page_if_shared, &search, progress, error);
    counters_free(&search.wanted);
    counters_free(&search.users);
    return ok;
}

/* A pack lacks the other processes, by which shared memory got its names and addresses. */
static bool identify_as_packed(struct data_spaces *data_spaces, const struct store *store,
                               struct string_pool *names, struct error *error)
{
    struct shared_memory memory = {0};
    bool ok = shared_memory_decode(pack_part(store->pack, PART_SHARED_MEMORY, 0), store->catalog.maps.count,
                                   &memory);
    for (size_t i = 0; ok && i < memory.all.count; i++) {
        const struct shared_place *place = &memory.all.at[i];
        struct identity identity = {string_pool_add(names, place->name) + 1, place->shift};
        if (place->map)
            data_spaces->of_map[place->map] = identity;
        else if (hash_index_add(&data_spaces->physical_pages, &place->page) == data_spaces->of_physical.count)
            VEC_PUSH(data_spaces->of_physical, identity);
    }
    shared_memory_free(&memory);
    return ok || FAIL(error, "%s: the pack's list of shared memory is damaged", store->path);
}

static bool identify(struct data_spaces *data_spaces, struct session *session, struct string_pool *names,
                     struct progress *progress, struct error *error)
{
    if (session->store->pack)
        return identify_as_packed(data_spaces, session->store, names, error);
    identify_maps(data_spaces, &session->store->catalog, names);
    return !store_has(session->store, FIELD_PADDR) ||
           identify_physical(data_spaces, session, names, progress, error);
}

struct data_spaces *data_spaces_create(struct session *session, struct string_pool *names,
                                       struct progress *progress, struct error *error)
{
    struct data_spaces *data_spaces = alloc_zeroed(1, sizeof *data_spaces);
    data_spaces->physical_pages.width = 1;
    data_spaces->page_bytes = granule_of_page(session->store);
    data_spaces->kernel = add_name(names, KERNEL_NAME, 0);
    data_spaces->of_map = alloc_zeroed(session->store->catalog.maps.count, sizeof *data_spaces->of_map);
    place_maps(data_spaces, &session->store->catalog);
    if (!identify(data_spaces, session, names, progress, error)) {
        data_spaces_destroy(data_spaces);
        return NULL;
    }
    uint32_t *sorted = string_pool_sort(names);
    data_spaces->kernel = sorted[data_spaces->kernel - 1] + 1;
    for (struct identity *map = data_spaces->of_map;
         map < data_spaces->of_map + session->store->catalog.maps.count; map++)
        map->name = map->name ? sorted[map->name - 1] + 1 : 0;
    VEC_EACH (page, data_spaces->of_physical)
        page->name = sorted[page->name - 1] + 1;
    free(sorted);
    mark_shared_regions(data_spaces, &session->store->catalog);
    return data_spaces;
}

void data_spaces_destroy(struct data_spaces *data_spaces)
{
    if (!data_spaces)
        return;
    spaces_free(&data_spaces->spaces);
    free(data_spaces->of_map);
    hash_index_free(&data_spaces->physical_pages);
    VEC_FREE(data_spaces->of_physical);
    free(data_spaces);
}

const struct spaces *data_spaces_spaces(const struct data_spaces *data_spaces)
{
    return &data_spaces->spaces;
}
