#include "decode/symbols/search.h"

#include "base/hash.h"
#include "base/text.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#define ADVICE "Put the recorded build in a folder, and name that with --symfs."

static void conclude(struct object *object, enum object_state state, char *note)
{
    free(object->note);
    object->state = state;
    object->note = note;
}

/* Without a recorded build ID, the architecture still exposes a file of this host's at the same path. */
static enum object_state check(struct image *image, const struct object *object, const char *arch,
                               struct error *why)
{
    struct build_id recorded = build_id_from_text(object->build_id ? object->build_id : "");
    struct build_id found = image_build_id(image);
    if (build_id_known(&recorded) && !build_id_equal(&recorded, &found)) {
        error_format(why, "was not used: its build ID (%s) differs from the recorded one (%s)",
                     build_id_known(&found) ? build_id_to_text(&found).text : "none", object->build_id);
        return OBJECT_MISMATCHED;
    }
    if (!build_id_known(&recorded) && !image_runs_on(image, arch)) {
        error_format(why, "was not used: it is built for another architecture than the capture");
        return OBJECT_MISMATCHED;
    }
    error_format(why, "has no symbols");
    return image_load(image) ? OBJECT_RESOLVED : OBJECT_STRIPPED;
}

/* Of several files that fail, the first that exists gives the reason. */
static struct image *try_path(struct object *object, const char *path, const char *arch)
{
    if (access(path, F_OK) != 0 && (errno == ENOENT || errno == ENOTDIR))
        return NULL;
    struct error why;
    struct image *image = image_open(path, &why);
    enum object_state state = image ? check(image, object, arch, &why) : OBJECT_UNUSABLE;
    if (state == OBJECT_RESOLVED) {
        conclude(object, state, alloc_string(path));
        return image;
    }
    if (object->state == OBJECT_MISSING)
        conclude(object, state, alloc_format("%s %s. " ADVICE, path, why.text));
    if (state == OBJECT_STRIPPED)
        return image;
    image_close(image);
    return NULL;
}

struct places {
    char *paths[2];
};

static struct places places_for(const struct object *object, const char *symfs)
{
    if (!catalog_object_is_file(object))
        return (struct places){0};
    if (!symfs)
        return (struct places){{alloc_string(object->path)}};
    return (struct places){{alloc_format("%s%s", symfs, object->path),
                            alloc_format("%s/%s", symfs, text_basename(object->path))}};
}

uint64_t search_stamp(const struct object *object, const struct symbol_search *search)
{
    struct places places = places_for(object, search->symfs);
    uint64_t stamp = 0;
    for (size_t i = 0; i < LENGTH(places.paths); i++) {
        struct stat status = {0};
        if (places.paths[i] && stat(places.paths[i], &status) == 0)
            stamp = hash_words((uint64_t[]){stamp, status.st_ino, (uint64_t)status.st_ctim.tv_sec,
                                            (uint64_t)status.st_ctim.tv_nsec},
                               4);
        free(places.paths[i]);
    }
    return stamp | 1;
}

struct image *search_object(struct object *object, const struct symbol_search *search)
{
    if (!catalog_object_is_file(object))
        conclude(
            object, OBJECT_UNUSABLE,
            alloc_string("This version of spescope names only code in ELF files: not the kernel, the vDSO or "
                         "code generated at run time."));
    else if (search->symfs)
        conclude(object, OBJECT_MISSING,
                 alloc_format("Not under %s, by its full path or by its file name. " ADVICE, search->symfs));
    else
        conclude(object, OBJECT_MISSING, alloc_string("No such file on this machine. " ADVICE));
    struct places places = places_for(object, search->symfs);
    struct image *image = NULL;
    for (size_t i = 0; i < LENGTH(places.paths); i++) {
        struct image *found = places.paths[i] && object->state != OBJECT_RESOLVED
                                  ? try_path(object, places.paths[i], search->arch)
                                  : NULL;
        if (found) {
            image_close(image);
            image = found;
        }
        free(places.paths[i]);
    }
    return image;
}
