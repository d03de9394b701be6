#include "store/table/dependencies.h"

#include "decode/base/hash.h"
#include "decode/symbols/lookup.h"
#include "store/dimensions/binary_cache.h"
#include "store/types/data_types.h"
#include "store/types/type_storage.h"
#include "store/types/type_survey.h"

static uint64_t mix_texts(uint64_t stamp, const char *const *texts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        stamp = hash_mix(stamp, texts[i] ? hash_bytes(texts[i], strlen(texts[i])) : 0);
    return stamp;
}

/* Of the store as it is in memory, since a read-only one cannot keep the names that it finds. */
static uint64_t stamp_of_names(const struct store *store)
{
    const struct catalog *catalog = &store->catalog;
    struct symbol_search search = metadata_symbol_search(&store->metadata);
    const uint64_t words[] = {lookup_first_stamp(&(struct object){.kind = OBJECT_KERNEL}, &search),
                              search.reach, (uint64_t)store->metadata.demangle, catalog->symbols.count};
    uint64_t stamp = hash_words(words, LENGTH(words));
    VEC_EACH (object, catalog->objects) {
        const char *texts[] = {object->path, object->build_id, object->note, object->identity, object->gaps};
        stamp = hash_mix(hash_mix(mix_texts(stamp, texts, LENGTH(texts)), (uint64_t)object->state),
                         object->stamp);
    }
    VEC_EACH (fact, catalog->facts)
        stamp = hash_mix(mix_texts(stamp, (const char *[]){fact->item, fact->detail}, 2),
                         (uint64_t)fact->count << 1 | (fact->warning != 0));
    return stamp;
}

/* Types outlast the binaries that gave them, so they are a dependency of their own. Never 0. */
static uint64_t stamp_of_types(struct store *store, uint64_t sources)
{
    return hash_mix(sources, type_storage_checksum(store)) | 1;
}

bool dependencies_write(struct session *session, struct buffer *out, struct progress *progress)
{
    size_t start = out->count;
    uint64_t sources = data_types_sources_stamp(session, progress);
    buffer_varint(out, stamp_of_names(session->store));
    buffer_varint(out, sources ? stamp_of_types(session->store, sources) : 0);
    if (!binary_cache_enter(session->binary_cache, progress, &(struct error){""}))
        return false;
    bool listed = binary_cache_list_places(session->binary_cache, out);
    binary_cache_leave(session->binary_cache);
    struct cursor written = {.at = (const uint8_t *)out->at + start, .left = out->count - start};
    return listed && dependencies_hold(session, &written, progress);
}

bool dependencies_hold(struct session *session, struct cursor *in, struct progress *progress)
{
    struct store *store = session->store;
    uint64_t names = cursor_varint(in), types = cursor_varint(in);
    if (names != stamp_of_names(store) || (types && types != stamp_of_types(store, type_survey_stamp(store))))
        return false;
    return binary_cache_places_hold(session->binary_cache, in, progress);
}
