#include "store/file/siblings.h"

#include "decode/base/text.h"
#include "decode/os/file.h"
#include "store/file/schema.h"
#include "store/file/store.h"

bool store_file_open(struct store_file *file, const char *path)
{
    struct error ignored;
    *file = (struct store_file){.path = alloc_string(path)};
    if (store_identify(path) == STORE_OURS && (file->db = db_open(path, NULL, &ignored)) &&
        schema_load_metadata(file->db, &file->metadata, &ignored) && file->metadata.content)
        return true;
    store_file_close(file);
    return false;
}

bool store_file_lock(struct store_file *file, struct error *error)
{
    bool locked = db_run(file->db, "PRAGMA synchronous = OFF; BEGIN IMMEDIATE", error);
    return schema_load_snapshots(file->db, &file->snapshots, error) && locked;
}

void store_file_name_capture(const struct store_file *file, const char *name)
{
    struct error ignored; /* a store that cannot be written only shows the old name */
    sqlite3_stmt *update = db_prepare(file->db, "UPDATE about SET capture = ?", &ignored);
    db_bind_name(update, 1, name);
    if (update && db_insert(update, &ignored))
        db_run(file->db, "COMMIT; BEGIN IMMEDIATE", &ignored);
    sqlite3_finalize(update);
}

void store_file_close(struct store_file *file)
{
    sqlite3_close(file->db);
    metadata_free(&file->metadata);
    snapshots_free(&file->snapshots);
    free(file->path);
    *file = (struct store_file){0};
}

bool siblings_find(struct store_file *file, const char *path,
                   bool (*accept)(const struct store_file *file, const struct metadata *wanted),
                   const struct metadata *wanted)
{
    *file = (struct store_file){0};
    char **paths = file_list_folder_of(path);
    for (char **other = paths; *other; free(*other++))
        if (!file->db && text_ends_with(*other, STORE_ENDING) && store_file_open(file, *other) &&
            !accept(file, wanted))
            store_file_close(file);
    free(paths);
    return file->db != NULL;
}

static bool has_same_id(const struct store_file *file, const struct metadata *wanted)
{
    return text_same(file->metadata.id, wanted->id);
}

static bool has_same_capture(const struct store_file *file, const struct metadata *wanted)
{
    return metadata_same_capture(&file->metadata, wanted);
}

static bool find_successor(struct store_file *file, const char *path, const struct metadata *metadata)
{
    if (store_file_open(file, path) && has_same_capture(file, metadata))
        return true;
    store_file_close(file);
    /* A stranger's store could claim to be any of the user's. */
    return metadata->reach == REACH_ANYWHERE && (siblings_find(file, path, has_same_id, metadata) ||
                                                 siblings_find(file, path, has_same_capture, metadata));
}

bool siblings_lock_successor(struct store_file *file, const char *path, const struct metadata *metadata,
                             struct error *error)
{
    while (find_successor(file, path, metadata)) {
        int moved = 0; /* by whoever held the lock before us */
        bool locked = store_file_lock(file, error);
        sqlite3_file_control(file->db, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
        if (!moved)
            return locked;
        store_file_close(file);
    }
    return FAIL(
        error,
        "the store is gone, or was a temporary one; open the capture again, with --store if it is a pipe");
}
