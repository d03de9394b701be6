#include "decode/symbols/reach.h"

#include "decode/base/hash.h"
#include "decode/base/text.h"
#include "decode/symbols/lookup.h"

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
    bool allowed = false;
    SYMFS_EACH (symfs, folders)
        allowed |= is_inside(symfs, path);
    free(folders);
    return allowed;
}

/* Where the first place had all that was wanted, the list of places was not kept. */
bool reach_has_seen(const struct object *object, const struct symbol_search *search)
{
    if (search->reach != REACH_SEEN_FILES || object->kind != OBJECT_PLAIN || !catalog_object_is_file(object))
        return false;
    const struct symbol_search then = {0};
    uint64_t file = lookup_file_stamp(object->path);
    if (!(file >> 63))
        return false;
    if (!object->searched)
        return object->stamp == (hash_mix(lookup_first_stamp(object, &then), file) | 1);
    struct object answered = *object;
    answered.unanswered = NULL;
    return text_starts_with(object->searched, object->path) &&
           object->searched[strlen(object->path)] == '\n' && !search_is_stale(&answered, &then);
}

void reach_restrict(struct object *object, struct symbol_search *search)
{
    if (search->reach == REACH_ANYWHERE)
        return;
    search->host = search->boot_id = search->recording_id = NULL;
    search->needs |= NEED_NO_DOWNLOAD;
    if (object && reach_has_seen(object, search))
        search->reach = REACH_ANYWHERE;
    else if (object)
        object->inode = 0;
}
