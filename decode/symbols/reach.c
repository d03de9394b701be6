#include "decode/symbols/reach.h"

#include "decode/base/hash.h"
#include "decode/base/text.h"
#include "decode/symbols/buildid_paths.h"
#include "decode/symbols/lookup.h"

#include <sys/stat.h>

static bool is_inside(const char *folder, const char *path)
{
    size_t length = strlen(folder);
    return strcmp(folder, "/") == 0 || (strncmp(path, folder, length) == 0 && path[length] == '/' &&
                                        !strstr(path + length, "/../") && !text_ends_with(path, "/.."));
}

bool reach_allows(const struct symbol_search *search, const char *path)
{
    if (search->reach == REACH_ANYWHERE || text_same(path, search->vmlinux) ||
        text_same(path, search->kallsyms))
        return true;
    char **folders = lookup_symfs_folders(search);
    char *cache = search->reach == REACH_CACHE ? buildid_path_folder() : NULL;
    bool allowed = cache && is_inside(cache, path);
    free(cache);
    SYMFS_EACH (symfs, folders)
        allowed |= is_inside(symfs, path);
    free(folders);
    return allowed;
}

/* As version 0.1.0 computed it. */
static uint64_t early_file_stamp(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return lookup_status_stamp(path);
    const uint64_t words[] = {status.st_ino,
                              status.st_mode,
                              status.st_uid,
                              (uint64_t)status.st_size,
                              (uint64_t)status.st_mtim.tv_sec,
                              (uint64_t)status.st_mtim.tv_nsec};
    return hash_words(words, LENGTH(words)) | UINT64_C(1) << 63;
}

/* Goes through places, one a line, as a search did. Only a regular file's stamp is hard to guess. */
static bool leads_to_stamp(const struct object *object, const struct symbol_search *search,
                           const char *places, bool is_early)
{
    uint64_t stamp = lookup_first_stamp(object, search);
    char *paths = alloc_string(places);
    bool has_file = false, matches = false;
    for (char *path = paths, *end; !matches && (end = strchr(path, '\n')); path = end + 1) {
        *end = '\0';
        uint64_t file = is_early ? early_file_stamp(path) : lookup_status_stamp(path);
        has_file |= file >> 63;
        stamp = hash_mix(stamp, file);
        matches = has_file && (stamp | 1) == object->stamp;
    }
    free(paths);
    return matches;
}

static void list_places_by_build_id(const struct object *object, struct buffer *places)
{
    struct build_id id = build_id_from_text(object->build_id ? object->build_id : "");
    if (!build_id_known(&id))
        return;
    char *cache = buildid_path_folder(), *entry = cache ? buildid_path_entry(cache, &id, "") : NULL,
         *debug = buildid_path_entry(DEBUG_FOLDER, &id, ".debug");
    if (entry)
        buffer_format(places, "%s\n", entry);
    if (entry && lookup_status_stamp(entry))
        buffer_format(places, "%s/elf\n%s/debug\n", entry, entry);
    buffer_format(places, "%s\n", debug);
    free(debug);
    free(entry);
    free(cache);
}

/* A search that found all it wanted kept no list of places. These are those with which one begins. */
static bool was_found_soon(const struct object *object, const struct symbol_search *search, bool is_early)
{
    char **folders = lookup_symfs_folders(search);
    struct buffer places = {0};
    if (!is_early || !*folders)
        buffer_format(&places, "%s\n", object->path);
    if (!is_early && object->mapped_by && !lookup_status_stamp(object->path))
        buffer_char(&places, '\n'); /* the root of a process that is gone */
    SYMFS_EACH (symfs, folders)
        buffer_format(&places, "%s%s\n", symfs[1] ? symfs : "", object->path);
    SYMFS_EACH (symfs, folders)
        buffer_format(&places, "%s/%s\n", symfs, text_basename(object->path));
    list_places_by_build_id(object, &places);
    bool found = leads_to_stamp(object, search, buffer_string(&places), is_early);
    buffer_free(&places);
    free(folders);
    return found;
}

static bool was_seen(const struct object *object, const struct symbol_search *search, bool is_early)
{
    if (object->searched)
        return leads_to_stamp(object, search, object->searched, is_early);
    if (catalog_object_is_file(object))
        return was_found_soon(object, search, is_early);
    char *place = alloc_format("%s\n", object->note ? object->note : ""); /* such as --vmlinux */
    bool found = leads_to_stamp(object, search, place, is_early);
    free(place);
    return found;
}

bool reach_has_seen(const struct object *object, const struct symbol_search *search)
{
    return object->path && (was_seen(object, search, true) || was_seen(object, search, false));
}

void reach_restrict(struct object *object, struct symbol_search *search)
{
    if (search->reach == REACH_ANYWHERE)
        return;
    search->host = search->boot_id = search->recording_id = NULL;
    search->needs |= NEED_NO_DOWNLOAD;
    if (object)
        object->inode = 0;
}
