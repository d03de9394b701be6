#include "store/types/type_storage.h"

#include "decode/base/hash.h"
#include "store/file/codec.h"
#include "store/file/db.h"

enum {
    FORMAT = 5, /* packs hold the same bytes: see PACK_FORMAT */
    /* A writer that waits keeps new readers out, so it gives way to those that it finds. */
    WAIT_FOR_READERS_MS = 50,
};

static void code_field(struct codec *codec, const struct type_facts *facts, struct named_field *field)
{
    CODE(field->type, facts->table.types.count - 1);
    CODE(field->path, facts->table.names.texts.count - 1);
    CODE(field->offset, UINT64_MAX);
}

static void code_instruction(struct codec *codec, const struct type_facts *facts,
                             struct typed_instruction *instruction, size_t locations)
{
    CODE(instruction->location, locations - 1);
    CODE(instruction->helper, UINT32_MAX);
    CODE(instruction->width, UINT32_MAX);
    CODE(instruction->outcome, ACCESS_OUTCOMES - 1);
    CODE(instruction->base, BASE_STATIC);
    CODE(instruction->role, ROLE_UNKNOWN);
    code_field(codec, facts, &instruction->field);
    code_field(codec, facts, &instruction->source);
    CODE(instruction->choice.first, MAX(facts->instructions.count, 2) - 2);
    CODE(instruction->choice.mask, UINT16_MAX);
    CODE(instruction->choice.residue, UINT16_MAX);
    CODE(instruction->is_exact, 1);
    CODE(instruction->is_element, 1);
    CODE(instruction->is_chased, 1);
    CODE(instruction->is_inferred, 1);
    CODE(instruction->is_refuted, 1);
}

static void code_objects(struct codec *codec, const struct type_facts *facts, struct typed_objects *objects)
{
    CODE_COUNT(objects->all);
    VEC_EACH (object, objects->all) {
        CODE(object->scope, UINT64_MAX);
        CODE(object->type, facts->table.types.count - 1);
        CODE(object->start, UINT64_MAX);
        CODE(object->size, UINT64_MAX);
        CODE(object->first, UINT64_MAX);
        CODE(object->last, UINT64_MAX);
    }
}

static bool code_facts(struct codec *codec, struct type_facts *facts, const struct catalog *catalog)
{
    CODE(facts->version, UINT64_MAX);
    CODE_COUNT(facts->sources);
    VEC_EACH (source, facts->sources) {
        CODE(source->identity, UINT64_MAX);
        CODE(source->stamp, UINT64_MAX);
        CODE(source->has_dwarf, 1);
    }
    codec_names(codec);
    if (!codec_types(codec, &facts->table) || facts->sources.count != catalog->objects.count)
        return false;
    CODE_COUNT(facts->instructions);
    VEC_EACH (instruction, facts->instructions)
        code_instruction(codec, facts, instruction, catalog->locations.count);
    if (!facts->instructions.count)
        return false;
    CODE_COUNT(facts->calls);
    VEC_EACH (call, facts->calls) {
        CODE(call->key, UINT64_MAX);
        CODE(call->instruction, facts->instructions.count - 1);
    }
    code_objects(codec, facts, &facts->globals);
    code_objects(codec, facts, &facts->inferred);
    return !codec->in.overrun;
}

void type_storage_encode(struct type_facts *facts, const struct catalog *catalog, struct buffer *out)
{
    code_facts(&(struct codec){&facts->table.names, out, {0}}, facts, catalog);
}

bool type_storage_decode(struct cursor bytes, const struct catalog *catalog, struct type_facts *facts)
{
    bool sound = bytes.left && code_facts(&(struct codec){&facts->table.names, NULL, bytes}, facts, catalog);
    if (!sound)
        type_facts_free(facts);
    return sound;
}

/* On a connection of its own, as other threads may be using the store's. */
bool type_storage_load(const struct store *store, struct type_facts *facts)
{
    struct error ignored;
    sqlite3 *db = store->growing ? NULL : db_open_to_read(store->path, &ignored);
    sqlite3_stmt *select =
        db ? db_prepare(db, "SELECT checksum, facts FROM data_types WHERE store_id = ? AND format = ?",
                        &ignored)
           : NULL;
    bool sound = select && sqlite3_bind_text(select, 1, store->metadata.id, -1, SQLITE_STATIC) == SQLITE_OK &&
                 sqlite3_bind_int(select, 2, FORMAT) == SQLITE_OK && sqlite3_step(select) == SQLITE_ROW;
    if (sound) {
        struct cursor bytes = {.at = sqlite3_column_blob(select, 1)};
        bytes.left = (size_t)sqlite3_column_bytes(select, 1);
        sound = bytes.left && hash_bytes(bytes.at, bytes.left) == (uint64_t)sqlite3_column_int64(select, 0) &&
                type_storage_decode(bytes, &store->catalog, facts);
    }
    sqlite3_finalize(select);
    sqlite3_close(db);
    return sound;
}

static bool read_checksum(void *checksum, sqlite3 *db, struct error *error)
{
    sqlite3_stmt *select = db_prepare(db, "SELECT checksum FROM data_types", error);
    if (select && sqlite3_step(select) == SQLITE_ROW)
        *(uint64_t *)checksum = (uint64_t)sqlite3_column_int64(select, 0);
    sqlite3_finalize(select);
    return true;
}

uint64_t type_storage_checksum(struct store *store)
{
    uint64_t checksum = 0;
    store_read(store, read_checksum, &checksum, &(struct error){""});
    return checksum;
}

struct saving {
    const struct store *store;
    struct buffer bytes;
};

static bool write_facts(void *context, sqlite3 *db, struct error *error)
{
    const struct saving *saving = context;
    sqlite3_busy_timeout(db, WAIT_FOR_READERS_MS);
    if (!db_run(db,
                "PRAGMA cache_spill = OFF; DROP TABLE IF EXISTS data_types;"
                "CREATE TABLE data_types(store_id TEXT, format INTEGER, checksum INTEGER, facts BLOB)",
                error))
        return false;
    sqlite3_stmt *insert = db_prepare(
        db, "INSERT INTO data_types SELECT store_id, ?, ?, ? FROM about WHERE store_id = ?", error);
    if (!insert)
        return false;
    sqlite3_bind_int(insert, 1, FORMAT);
    sqlite3_bind_int64(insert, 2, (int64_t)hash_bytes(saving->bytes.at, saving->bytes.count));
    sqlite3_bind_blob64(insert, 3, saving->bytes.at, saving->bytes.count, SQLITE_STATIC);
    sqlite3_bind_text(insert, 4, saving->store->metadata.id, -1, SQLITE_STATIC);
    bool ok = db_insert(insert, error) && (sqlite3_changes(db) || FAIL(error, "it has been rebuilt"));
    sqlite3_finalize(insert);
    return ok;
}

bool type_storage_save(struct store *store, struct type_facts *facts)
{
    if (!store_is_writable(store))
        return true;
    struct saving saving = {store, {0}};
    type_storage_encode(facts, &store->catalog, &saving.bytes);
    bool saved = store_change(store, write_facts, &saving, &(struct error){""});
    buffer_free(&saving.bytes);
    return saved;
}
