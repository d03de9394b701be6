#include "import/follow_rename.h"

#include "decode/base/hash.h"
#include "decode/base/text.h"
#include "decode/os/file.h"
#include "import/input.h"
#include "store/file/pack.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static char *without_ending(const char *path)
{
    return alloc_substring(path,
                           strlen(path) - (text_ends_with(path, STORE_ENDING) ? strlen(STORE_ENDING) : 0));
}

char *follow_rename_kept_path(const char *path, const struct metadata *metadata)
{
    const char *fingerprint = metadata->fingerprint ? metadata->fingerprint : "";
    char *stem = without_ending(path);
    char *kept = alloc_format("%s.%08" PRIx32 STORE_ENDING, stem,
                              (uint32_t)hash_bytes(fingerprint, strlen(fingerprint)));
    free(stem);
    return kept;
}

static bool is_kept(const struct store_file *file)
{
    char *ending = follow_rename_kept_path("", &file->metadata);
    bool kept = text_ends_with(file->path, ending);
    free(ending);
    return kept;
}

static bool holds_content(const char *path, const struct metadata *metadata)
{
    struct stat status;
    struct input input;
    if (stat(path, &status) != 0 || text_ends_with(path, STORE_ENDING) || text_basename(path)[0] == '.')
        return false;
    char *size = alloc_format("size=%jd ", (intmax_t)status.st_size), *content = NULL;
    bool likely =
        S_ISDIR(status.st_mode) || (S_ISREG(status.st_mode) && text_starts_with(metadata->content, size));
    if (likely && input_find(&input, path, false, NULL, &(struct error){""})) {
        content = input_content(&input);
        input_close(&input);
    }
    bool holds = text_same(content, metadata->content);
    free(content);
    free(size);
    return holds;
}

static bool is_store_of(const char *path, const struct metadata *metadata)
{
    struct store_file file;
    bool same = store_file_open(&file, path) && text_same(file.metadata.content, metadata->content);
    store_file_close(&file);
    return same;
}

/* Whether it is the very file that the store was made from, rather than a copy. */
static bool is_original(const char *path, const struct metadata *metadata)
{
    struct stat status;
    return stat(path, &status) == 0 && status.st_ino == metadata->inode;
}

/* Where the store would be if it were imported now; NULL if its capture is not in the folder, or has a store.
 * With `copies`, a copy of the capture will do. */
static char *find_home(const struct store_file *file, bool copies)
{
    char **paths = file_list_folder_of(file->path), *home = NULL;
    for (char **capture = paths; *capture; free(*capture++)) {
        if (home || !(copies || is_original(*capture, &file->metadata)) ||
            !holds_content(*capture, &file->metadata))
            continue;
        home = alloc_format("%s" STORE_ENDING, *capture);
        if (is_store_of(home, &file->metadata)) {
            free(home);
            home = NULL;
        }
    }
    free(paths);
    return home;
}

static bool has_saved_work(const struct store_file *file)
{
    VEC_EACH (snapshot, file->snapshots.all)
        if (snapshot->name || snapshot->filter)
            return true;
    return false;
}

static bool move(const char *from, const char *to, struct error *error)
{
    return rename(from, to) == 0 || FAIL_ERRNO(error, "cannot rename %s to %s", from, to);
}

static void tell_kept(const char *kept, const char *why, struct error *note)
{
    error_format(note, "%s%sThe earlier store has %s, and is kept as %s.", note->text, *note->text ? " " : "",
                 why, kept);
}

bool follow_rename_keep(const struct store_file *file, const char *why, struct error *note,
                        struct error *error)
{
    char *kept = follow_rename_kept_path(file->path, &file->metadata), *stem = without_ending(file->path);
    for (unsigned number = 2; access(kept, F_OK) == 0; number++) {
        char *numbered = alloc_format("%s.%u", stem, number);
        free(kept);
        kept = follow_rename_kept_path(numbered, &file->metadata);
        free(numbered);
    }
    free(stem);
    bool ok = move(file->path, kept, error);
    if (ok)
        tell_kept(kept, why, note);
    free(kept);
    return ok;
}

static bool vacate_path(const char *path, struct error *note, struct error *error)
{
    struct store_file file;
    enum store_identity identity = store_identify(path);
    if (pack_is_at(path))
        return FAIL(error, "%s is a pack, and is in the way", path);
    if (!store_file_open(&file, path))
        return identity == STORE_ABSENT || identity == STORE_OURS || FAIL(error, "%s is in the way", path);
    store_file_lock(&file, error); /* one that cannot be written needs no lock */
    bool ok = follow_rename_vacate(&file, note, error);
    store_file_close(&file);
    return ok;
}

/* By way of the kept name, because two captures may have traded names. */
static bool move_to(const struct store_file *file, const char *home, struct error *note, struct error *error)
{
    char *kept =
        is_kept(file) ? alloc_string(file->path) : follow_rename_kept_path(file->path, &file->metadata);
    bool ok = move(file->path, kept, error);
    if (ok && !(vacate_path(home, note, error) && move(kept, home, error)))
        tell_kept(kept, "no free place beside its capture", note);
    free(kept);
    return ok;
}

bool follow_rename_vacate(const struct store_file *file, struct error *note, struct error *error)
{
    char *original = find_home(file, false), *home = original ? original : find_home(file, true);
    char *capture = home ? without_ending(text_basename(home)) : NULL;
    if (home)
        store_file_name_capture(file, capture);
    free(capture);
    bool ok = home ? move_to(file, home, note, error)
                   : !has_saved_work(file) ||
                         follow_rename_keep(file, "the saved filters or snapshot names of another capture",
                                            note, error);
    free(home);
    return ok;
}

/* A store that the user named with --store has no capture of its name, and stays where it was put. */
static bool is_orphan_of(const struct store_file *file, const struct metadata *wanted)
{
    if (!text_same(file->metadata.content, wanted->content))
        return false;
    char *capture = without_ending(file->path);
    bool orphan = is_kept(file) || (text_same(text_basename(capture), file->metadata.capture) &&
                                    !holds_content(capture, wanted));
    char *owner = orphan && wanted->inode != file->metadata.inode ? find_home(file, false) : NULL;
    orphan &= !owner;
    free(owner);
    free(capture);
    return orphan;
}

bool follow_rename_reclaim(const char *path, const struct metadata *wanted, struct error *note,
                           struct error *error)
{
    struct store_file file;
    if (is_store_of(path, wanted) || !siblings_find(&file, path, is_orphan_of, wanted))
        return true;
    store_file_lock(&file, error);
    store_file_name_capture(&file, wanted->capture);
    bool ok = move_to(&file, path, note, error);
    store_file_close(&file);
    return ok;
}
