#include "import/earlier_names.h"

#include "decode/base/hash.h"
#include "decode/base/hash_index.h"
#include "decode/base/text.h"
#include "decode/symbols/identity.h"
#include "decode/symbols/running_kernel.h"

#include <sys/stat.h>

enum {
    OBJECT_KEY_WORDS = 4
};

static uint64_t hash_text(const char *text)
{
    return text ? hash_bytes(text, strlen(text)) : 0;
}

/* Numbers the objects by what they are, and gives each number's row; 0 where two rows share a number. */
static uint32_t *number_objects(struct hash_index *numbers, const struct catalog *catalog, size_t room)
{
    uint32_t *rows = alloc_zeroed(room, sizeof *rows);
    bool *seen = alloc_zeroed(room, sizeof *seen);
    for (uint32_t row = 1; row < catalog->objects.count; row++) {
        const struct object *object = &catalog->objects.at[row];
        uint32_t number = hash_index_add(
            numbers, (uint64_t[OBJECT_KEY_WORDS]){hash_text(object->path), hash_text(object->build_id),
                                                  (uint64_t)object->kind, object->base});
        rows[number] = seen[number] ? 0 : row;
        seen[number] = true;
    }
    free(seen);
    return rows;
}

/* For each object of `earlier`, its row in `catalog`, or 0. */
static uint32_t *match_objects(const struct catalog *catalog, const struct catalog *earlier)
{
    struct hash_index numbers = {.width = OBJECT_KEY_WORDS};
    size_t room = catalog->objects.count + earlier->objects.count;
    uint32_t *now = number_objects(&numbers, catalog, room),
             *before = number_objects(&numbers, earlier, room);
    uint32_t *matches = alloc_zeroed(earlier->objects.count, sizeof *matches);
    for (size_t number = 0; number < numbers.count; number++)
        if (before[number])
            matches[before[number]] = now[number];
    hash_index_free(&numbers);
    free(now);
    free(before);
    return matches;
}

static bool is_gone(const struct object *object, const struct metadata *metadata)
{
    struct symbol_search search = metadata_symbol_search(metadata);
    struct search_result result;
    search.needs = NEED_NAMES;
    image_close(search_find(object, &search, &result));
    bool gone = result.state != OBJECT_RESOLVED;
    search_result_free(&result);
    return gone;
}

/* A store's ID starts with the time of its import. */
static uint64_t import_time(const struct metadata *metadata)
{
    char *end;
    uint64_t seconds = strtoull(metadata->id, &end, 16);
    return seconds * 1000000000 + (*end ? strtoull(end + 1, NULL, 16) : 0);
}

/* Whether the file that gave an object its names is still there, so that the evidence decides on it anew. One
 * that was written between the map and the import counts whatever has happened to its ctime since. */
static bool is_still_there(const struct object *object, const struct metadata *metadata, uint64_t mapped_at)
{
    struct stat status;
    if (!object->note || stat(object->note, &status) != 0)
        return false;
    uint64_t written = running_kernel_nanoseconds(status.st_mtim), imported = import_time(metadata);
    return written <= imported &&
           (written > mapped_at || running_kernel_nanoseconds(status.st_ctim) <= imported);
}

const struct object *earlier_names_lost_code(const struct store *store, const struct metadata *wanted,
                                             bool unwound)
{
    struct metadata metadata = *wanted;
    metadata.host = store->metadata.host;
    metadata_borrow_machine(&metadata, metadata_symbol_search(&store->metadata));
    struct symbol_search search = metadata_symbol_search(&metadata);
    search.needs = NEED_CODE;
    VEC_EACH (object, store->catalog.objects) {
        bool used = object->code_stamp
                        ? !(object->code_stamp & 1)
                        : unwound && object->state == OBJECT_RESOLVED && object->kind == OBJECT_PLAIN;
        if (!used || is_still_there(object, &store->metadata, 0))
            continue;
        struct search_result result;
        struct image *image = search_find(object, &search, &result);
        bool gone = !image || !image_has_code(image);
        image_close(image);
        search_result_free(&result);
        if (gone)
            return object;
    }
    return NULL;
}

/* Trades what the search for names found. What the capture says of each stays. */
static void trade_results(struct object *a, struct object *b)
{
    struct object *sides[] = {a, b}, before[] = {*b, *a};
    for (size_t i = 0; i < LENGTH(sides); i++) {
        sides[i]->state = before[i].state;
        sides[i]->note = before[i].note;
        sides[i]->gaps = before[i].gaps;
        sides[i]->identity = before[i].identity;
        sides[i]->searched = before[i].searched;
        sides[i]->unanswered = before[i].unanswered;
        sides[i]->stamp = before[i].stamp;
    }
}

/* What an object of the earlier store is to the new one. */
struct earlier_object {
    bool gives; /* its names hold in the new store */
    bool gone;  /* and cannot be read again */
};

/* Returns whether a name of a file that is gone found no place. */
static bool copy_names(struct catalog *catalog, const struct catalog *earlier, const uint32_t *matches,
                       const struct earlier_object *sources, bool any_gone)
{
    struct hash_index places = {.width = 2};
    VEC(struct location *) locations = {0};
    struct buffer scratch = {0};
    VEC_EACH (location, catalog->locations)
        if ((!location->symbol || any_gone) &&
            hash_index_add(&places, (uint64_t[]){location->object, location->offset}) == locations.count)
            VEC_PUSH(locations, location);
    uint32_t *copies = alloc_zeroed(earlier->symbols.count, sizeof *copies);
    bool left = false;
    VEC_EACH (old, earlier->locations) {
        const struct earlier_object *source = &sources[old->object];
        uint32_t place = old->symbol && source->gives
                             ? hash_index_find(&places, (uint64_t[]){matches[old->object], old->offset})
                             : HASH_INDEX_NONE;
        left |= old->symbol && source->gone && place == HASH_INDEX_NONE;
        if (place >= locations.count || locations.at[place]->symbol)
            continue;
        if (!copies[old->symbol])
            copies[old->symbol] =
                symbol_add(catalog, matches[old->object], earlier->symbols.at[old->symbol].address,
                           symbol_names_read(earlier, old->symbol, &scratch));
        locations.at[place]->symbol = copies[old->symbol];
    }
    free(copies);
    buffer_free(&scratch);
    VEC_FREE(locations);
    hash_index_free(&places);
    return left;
}

bool earlier_names_take(struct catalog *catalog, struct store *earlier, struct earlier_names_rule how)
{
    size_t count = earlier->catalog.objects.count;
    uint32_t *matches = match_objects(catalog, &earlier->catalog);
    struct earlier_object *sources = alloc_zeroed(count, sizeof *sources);
    bool any = false, any_gone = false, code_is_gone = false;
    for (size_t row = 1; row < count; row++) {
        struct object *old = &earlier->catalog.objects.at[row], *now = &catalog->objects.at[matches[row]];
        if (old->state != OBJECT_RESOLVED || (!how.same_options && identity_is_named(old->identity)))
            continue;
        bool named = now->state == OBJECT_RESOLVED;
        bool doubted =
            how.older_decoder && !old->build_id && is_still_there(old, &earlier->metadata, now->mapped_at);
        struct earlier_object source = {
            .gives = matches[row] && !how.afresh && !doubted &&
                     (!named || (old->identity && text_same(old->identity, now->identity))),
            .gone = !named && (now->state != OBJECT_UNTRIED || is_gone(old, &earlier->metadata))};
        code_is_gone |= source.gone && old->code_stamp;
        any |= source.gives || source.gone;
        any_gone |= source.gone;
        sources[row] = source;
        if (source.gives && source.gone)
            trade_results(now, old);
    }
    bool left = any && copy_names(catalog, &earlier->catalog, matches, sources, any_gone);
    free(sources);
    free(matches);
    return left || code_is_gone;
}
