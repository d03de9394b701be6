/* Programs, libraries and the vDSO. */
#include "decode/symbols/lookup.h"

#include "decode/base/bytes.h"
#include "decode/base/text.h"
#include "decode/elf/split_units.h"
#include "decode/os/file.h"
#include "decode/symbols/buildid_paths.h"
#include "decode/symbols/running_kernel.h"

#include <inttypes.h>
#include <sys/stat.h>

#define DELETED " (deleted)"

/* For a place where a file that will not do is not worth a word. */
static void try_quietly(struct lookup *lookup, char *path, enum place place)
{
    struct lookup before = *lookup;
    lookup->reason = NULL;
    lookup_try(lookup, path, place);
    free(lookup->reason);
    lookup->refusal = before.refusal;
    lookup->reason = before.reason;
    lookup->unproved = before.unproved;
}

/* A process in a container has a root of its own, which can be reached while it runs. */
static void try_recorded_path(struct lookup *lookup, const char *path, enum place place)
{
    (lookup->search->symfs ? try_quietly : lookup_try)(lookup, alloc_string(path), place);
    if (!lookup->image->files.count && lookup->object->mapped_by && evidence_same_host(lookup->search))
        try_quietly(lookup, alloc_format("/proc/%" PRIu64 "/root%s", lookup->object->mapped_by, path), place);
}

/* perf's hard link keeps the recorded inode when another file takes its path. */
static void try_cached_links(struct lookup *lookup, const char *path)
{
    if (lookup->image->files.count || build_id_known(&lookup->id) || !lookup->object->inode)
        return;
    char **folders = buildid_paths_of_file(path);
    for (char **folder = folders; *folder; free(*folder++)) {
        char *link = alloc_format("%s/elf", *folder);
        struct stat status;
        if (stat(link, &status) == 0 && status.st_ino == lookup->object->inode)
            try_quietly(lookup, alloc_string(link), PLACE_RECORDED);
        free(link);
    }
    free(folders);
}

void lookup_by_path(struct lookup *lookup, const char *path)
{
    /* What has the name of a deleted file now is most likely its successor. */
    bool deleted = text_ends_with(path, DELETED);
    char *name = alloc_substring(path, strlen(path) - (deleted ? strlen(DELETED) : 0));
    if (name[0] == '/') {
        try_recorded_path(lookup, name, deleted ? PLACE_GUESSED : PLACE_RECORDED);
        try_cached_links(lookup, name);
        SYMFS_EACH (symfs, lookup->symfs)
            lookup_try(lookup, alloc_format("%s%s", symfs[1] ? symfs : "", name),
                       deleted ? PLACE_GUESSED : PLACE_NAMED);
    }
    SYMFS_EACH (symfs, lookup->symfs) {
        char *flat = alloc_format("%s/%s", symfs, text_basename(name));
        bool ambiguous = lookup->object->has_namesake && !file_same(flat, name);
        lookup_try(lookup, flat, ambiguous ? PLACE_AMBIGUOUS : PLACE_NAMED);
    }
    free(name);
}

/* A build ID is the better proof, and spares reading the whole file. */
static void try_linked(struct lookup *lookup, char *path, uint32_t crc)
{
    if (lookup_done(lookup) || (build_id_known(&lookup->id) && !build_id_is_synthetic_id(&lookup->id))) {
        lookup_try(lookup, path, PLACE_GUESSED);
        return;
    }
    struct elf_file *file = lookup_open(lookup, path);
    if (file && evidence_suffices(
                    (struct evidence){.id = elf_file_crc(file) == crc ? CHECK_SAME : CHECK_DIFFERENT})) {
        image_adopt(lookup->image, file);
    } else if (file) {
        lookup_refuse(lookup, OBJECT_MISMATCHED, file->path,
                      "was not used: its checksum differs from the one in .gnu_debuglink");
        elf_file_close(file);
    }
}

/* The section holds a file name, padding to four bytes, and a checksum. */
static void follow_link(struct lookup *lookup, const char *recorded)
{
    const struct elf_file *file = lookup->image->mapped;
    GElf_Shdr header;
    const Elf_Data *link = file ? elf_file_section(file, ".gnu_debuglink", &header) : NULL;
    size_t crc_at = link ? strnlen(link->d_buf, link->d_size) / 4 * 4 + 4 : 0;
    if (!link || crc_at + 4 > link->d_size)
        return;
    const char *name = link->d_buf;
    uint32_t crc = bytes_u32(name + crc_at);
    int beside = (int)(text_basename(file->path) - file->path),
        folder = (int)(text_basename(recorded) - recorded);
    if (strcmp(name, text_basename(file->path)) != 0)
        try_linked(lookup, alloc_format("%.*s%s", beside, file->path, name), crc);
    try_linked(lookup, alloc_format("%.*s.debug/%s", beside, file->path, name), crc);
    SYMFS_EACH (symfs, lookup->symfs) {
        try_linked(lookup, alloc_format("%s" DEBUG_FOLDER "%.*s%s", symfs, folder, recorded, name), crc);
        try_linked(lookup, alloc_format("%s/%s", symfs, name), crc);
    }
    try_linked(lookup, alloc_format(DEBUG_FOLDER "%.*s%s", folder, recorded, name), crc);
}

void lookup_debug_file(struct lookup *lookup, const char *path)
{
    if (lookup_done(lookup))
        return;
    follow_link(lookup, path);
    SYMFS_EACH (symfs, lookup->symfs) {
        lookup_try(lookup, alloc_format("%s/%s.debug", symfs, text_basename(path)), PLACE_GUESSED);
        if (path[0] == '/')
            lookup_try(lookup, alloc_format("%s" DEBUG_FOLDER "%s", symfs, path), PLACE_GUESSED);
    }
    if (path[0] == '/' && !*lookup->symfs)
        lookup_try(lookup, alloc_format(DEBUG_FOLDER "%s", path), PLACE_GUESSED);
}

/* Returns whether something else was there. */
static bool try_shared(struct lookup *lookup, char *path, const struct build_id *id)
{
    struct error why;
    bool there = path && !lookup->image->shared_debug && lookup_file_stamp(path);
    struct elf_file *file = there ? elf_file_open(path, false, &why) : NULL;
    free(path);
    if (file && build_id_equal(&file->id, id)) {
        VEC_PUSH(lookup->image->files, lookup->image->shared_debug = file);
        return false;
    }
    elf_file_close(file);
    return there;
}

/* dwz moves what several debug files have in common into one more. */
void lookup_shared_dwarf(struct lookup *lookup)
{
    struct image *image = lookup->image;
    struct build_id id;
    const char *path = lookup->object->path;
    bool may_follow = lookup->search->reach == REACH_ANYWHERE ||
                      (*lookup->symfs && path[0] == '/' && !strstr(path, "/../"));
    split_units_locate(image, may_follow ? path : "/", lookup->symfs);
    const char *link = image->debug ? elf_file_shared_dwarf(image->debug, &id) : NULL;
    if (!link)
        return;
    char *own = realpath(image->debug->path, NULL);
    int beside = own && link[0] != '/' ? (int)(text_basename(own) - own) : 0;
    bool false_one = try_shared(lookup, buildid_path_entry(DEBUG_FOLDER, &id, ".debug"), &id);
    false_one |= try_shared(lookup, alloc_format("%.*s%s", beside, own ? own : "", link), &id);
    free(own);
    SYMFS_EACH (symfs, lookup->symfs) {
        try_shared(lookup, alloc_format("%s/%s", symfs, link), &id);
        try_shared(lookup, alloc_format("%s/%s", symfs, text_basename(link)), &id);
    }
    if (!image->shared_debug && (lookup->search->needs & (NEED_DWARF | NEED_NO_DOWNLOAD)) == NEED_DWARF)
        try_shared(lookup,
                   debuginfod_download(&lookup->memory->downloader, build_id_to_text(&id).text, false,
                                       lookup->search->progress),
                   &id);
    /* Left to itself, libdw would open what is in the first two places, and believe it. */
    if (false_one && !image->shared_debug)
        image->debug = NULL;
}

static void complete(struct lookup *lookup)
{
    struct image *image = lookup->image;
    bool names = lookup->search->needs & NEED_NAMES;
    lookup_debug_file(lookup, lookup->object->path);
    if (names && !image->symbols && image->mapped && (image->embedded = elf_file_embedded(image->mapped)))
        VEC_PUSH(image->files, image->embedded);
    lookup_download(lookup, !image->embedded);
    lookup_shared_dwarf(lookup);
    if (image->files.count)
        image_assemble(image, names);
}

void lookup_program(struct lookup *lookup)
{
    lookup_by_path(lookup, lookup->object->path);
    lookup_by_build_id(lookup, "elf");
    complete(lookup);
}

/* Ours is the recorded one if their build IDs agree, or, for want of one, if the boot is the same. */
static void try_own_vdso(struct lookup *lookup)
{
    size_t size;
    const void *bytes = lookup->image->mapped ? NULL : running_kernel_vdso(&size);
    struct elf_file *file =
        bytes ? elf_file_from_memory("this kernel's vDSO", alloc_copy(bytes, size, 1), size) : NULL;
    if (file && !build_id_known(&lookup->id) && strcmp(lookup->object->path, "[vdso]") == 0 &&
        running_kernel_is_boot(lookup->search->boot_id))
        lookup->id = file->id;
    if (file && build_id_equal(&lookup->id, &file->id))
        lookup_offer(lookup, file, PLACE_GUESSED);
    else
        elf_file_close(file);
}

void lookup_vdso(struct lookup *lookup)
{
    lookup_by_path(lookup, lookup->object->path);
    if (strcmp(lookup->object->path, "[vdso]") == 0)
        lookup_by_path(lookup, "vdso.so");
    try_own_vdso(lookup);
    lookup_by_build_id(lookup, "vdso");
    complete(lookup);
}
