#include "decode/symbols/search.h"

#include "base/text.h"

#include <errno.h>
#include <unistd.h>

#define ADVICE "Put the recorded build in a folder, and name that with --symfs."

static void conclude(struct object *object, enum object_state state, char *note)
{
    free(object->note);
    object->state = state;
    object->note = note;
}

/* Without a recorded build ID, the architecture still exposes a file of this host's at the same path. */
static enum object_state check(struct image *image, const struct object *object, struct error *why)
{
    struct build_id recorded = build_id_from_text(object->build_id ? object->build_id : "");
    struct build_id found = image_build_id(image);
    if (build_id_known(&recorded) && !build_id_equal(&recorded, &found)) {
        error_format(why, "was not used: its build ID (%s) differs from the recorded one (%s)",
                     build_id_known(&found) ? build_id_to_text(&found).text : "none", object->build_id);
        return OBJECT_MISMATCHED;
    }
    if (!build_id_known(&recorded) && !image_is_arm(image)) {
        error_format(why, "was not used: it is built for another architecture than the capture");
        return OBJECT_MISMATCHED;
    }
    error_format(why, "has no symbols");
    return image_load(image) ? OBJECT_RESOLVED : OBJECT_UNUSABLE;
}

/* Of several files that fail, the first that exists gives the reason. */
static struct image *try_path(struct object *object, const char *path)
{
    if (access(path, F_OK) != 0 && (errno == ENOENT || errno == ENOTDIR))
        return NULL;
    struct error why;
    struct image *image = image_open(path, &why);
    enum object_state state = image ? check(image, object, &why) : OBJECT_UNUSABLE;
    if (state == OBJECT_RESOLVED) {
        conclude(object, state, alloc_string(path));
        return image;
    }
    if (object->state == OBJECT_MISSING)
        conclude(object, state, alloc_format("%s %s. " ADVICE, path, why.text));
    image_close(image);
    return NULL;
}

static struct image *search_symfs(struct object *object, const char *symfs)
{
    conclude(object, OBJECT_MISSING,
             alloc_format("Not under %s, by its full path or by its file name. " ADVICE, symfs));
    char *full = alloc_format("%s%s", symfs, object->path);
    char *flat = alloc_format("%s/%s", symfs, text_basename(object->path));
    struct image *image = try_path(object, full);
    if (!image)
        image = try_path(object, flat);
    free(full);
    free(flat);
    return image;
}

struct image *search_object(struct object *object, const char *symfs)
{
    if (!catalog_object_is_file(object)) {
        conclude(
            object, OBJECT_UNUSABLE,
            alloc_string("This version of spescope names only code in ELF files: not the kernel, the vDSO or "
                         "code generated at run time."));
        return NULL;
    }
    if (symfs)
        return search_symfs(object, symfs);
    conclude(object, OBJECT_MISSING, alloc_string("No such file on this machine. " ADVICE));
    return try_path(object, object->path);
}
