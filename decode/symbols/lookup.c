#include "decode/symbols/lookup.h"

#include "decode/base/hash.h"
#include "decode/base/text.h"
#include "decode/os/file.h"
#include "decode/symbols/buildid_paths.h"
#include "decode/symbols/identity.h"
#include "decode/symbols/reach.h"
#include "decode/symbols/running_kernel.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

char **lookup_symfs_folders(const struct symbol_search *search)
{
    size_t length = search->symfs ? strlen(search->symfs) : 0, slots = length / 2 + 2, count = 0;
    char **folders = alloc_zeroed(1, slots * sizeof *folders + length + 1), *rest;
    char *text = memcpy(folders + slots, search->symfs ? search->symfs : "", length);
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        folders[count++] = line;
    return folders;
}

uint64_t lookup_status_stamp(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return errno == EACCES;
    /* The times of folders and devices change for reasons of their own. */
    if (!S_ISREG(status.st_mode))
        return status.st_mode;
    const uint64_t words[] = {status.st_ino,
                              status.st_mode,
                              status.st_uid,
                              (uint64_t)status.st_size,
                              running_kernel_nanoseconds(status.st_mtim),
                              running_kernel_nanoseconds(status.st_ctim)};
    return hash_words(words, LENGTH(words)) | UINT64_C(1) << 63;
}

/* What is worked out while a file cannot be opened, as NFS may have it for a moment, must not be kept. */
uint64_t lookup_file_stamp(const char *path)
{
    uint64_t stamp = lookup_status_stamp(path);
    if (!(stamp >> 63))
        return stamp;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return stamp ^ 2;
    close(fd);
    return stamp;
}

uint64_t lookup_add_place(struct buffer *places, const char *path)
{
    uint64_t stamp = lookup_file_stamp(path);
    buffer_add(places, path, strlen(path) + 1);
    buffer_add(places, &stamp, sizeof stamp);
    return stamp;
}

bool lookup_look(struct lookup *lookup, const char *path)
{
    if (!reach_allows(lookup->search, path))
        return false;
    struct buffer *places = lookup->memory->places;
    uint64_t stamp = places ? lookup_add_place(places, path) : lookup_file_stamp(path);
    buffer_format(&lookup->searched, "%s\n", path);
    lookup->stamp = hash_mix(lookup->stamp, stamp);
    return stamp;
}

void lookup_refuse(struct lookup *lookup, enum object_state state, const char *path, const char *format, ...)
{
    if (lookup->reason && (lookup->refusal != OBJECT_MISSING || state == OBJECT_MISSING))
        return;
    free(lookup->reason);
    va_list arguments;
    va_start(arguments, format);
    char *why = alloc_vformat(format, arguments);
    va_end(arguments);
    lookup->refusal = state;
    lookup->reason = alloc_format("%s %s", path, why);
    free(why);
}

bool lookup_done(const struct lookup *lookup)
{
    unsigned needs = lookup->search->needs;
    const struct image *image = lookup->image;
    return (image->symbols || !(needs & NEED_NAMES)) && (image->mapped || !(needs & NEED_CODE)) &&
           (image->debug || !(needs & NEED_DWARF));
}

struct elf_file *lookup_open(struct lookup *lookup, char *path)
{
    struct error why;
    struct elf_file *file = NULL;
    if (path && lookup_look(lookup, path) &&
        !(file = elf_file_open(path, lookup->object->kind == OBJECT_MODULE, &why)))
        lookup_refuse(lookup, OBJECT_UNUSABLE, path, "%s", why.text);
    free(path);
    return file;
}

static bool runs_on(const struct elf_file *file, const char *arch)
{
    unsigned machine = image_machine_of_arch(arch), own = file->header.e_machine;
    return machine == EM_NONE || own == machine || own == (machine == EM_AARCH64 ? EM_ARM : EM_386);
}

static bool is_of_right_kind(struct lookup *lookup, const struct elf_file *file)
{
    bool module = lookup->object->kind == OBJECT_MODULE;
    unsigned type = file->header.e_type;
    if (module ? type != ET_REL : type != ET_EXEC && type != ET_DYN)
        lookup_refuse(lookup, OBJECT_UNUSABLE, file->path, "is not a %s",
                      module ? "kernel module" : "program or a shared library");
    else if (!build_id_known(&lookup->id) && !runs_on(file, lookup->search->arch))
        lookup_refuse(lookup, OBJECT_MISMATCHED, file->path,
                      "was not used: it is built for another architecture than the capture");
    else
        return true;
    return false;
}

/* A synthetic ID says that the file has none. A copy with symbols cannot have a stripped file's checksum. */
static enum check check_id(const struct lookup *lookup, const struct elf_file *file)
{
    const struct object *object = lookup->object;
    if (build_id_is_synthetic_id(&lookup->id) && !build_id_known(&file->id))
        return CHECK_UNKNOWN;
    if (build_id_known(&lookup->id))
        return build_id_equal(&lookup->id, &file->id) ? CHECK_SAME : CHECK_DIFFERENT;
    if (identity_is_stripped(object->identity) && file->has_symbols && !file_same(file->path, object->path))
        return CHECK_UNKNOWN;
    return identity_check(object->identity, file);
}

/* The user's word was for the file as it was then. In a folder of copies, a new one is a correction. At the
 * recorded path it is more likely the next build, or another host's. */
static bool word_holds(const struct lookup *lookup, const struct elf_file *file)
{
    const struct symbol_search *search = lookup->search;
    return (search->takes_corrections &&
            (search->symfs_given || !file_same(file->path, lookup->object->path))) ||
           !identity_is_other_named(lookup->object->identity, file);
}

static void refuse_for_id(struct lookup *lookup, const struct elf_file *file)
{
    if (!build_id_known(&lookup->id))
        lookup_refuse(lookup, OBJECT_MISMATCHED, file->path,
                      "was not used: its checksum differs from that of the file that ran");
    else
        lookup_refuse(lookup, OBJECT_MISMATCHED, file->path,
                      "was not used: its build ID (%s) differs from the %s one (%s)",
                      build_id_known(&file->id) ? build_id_to_text(&file->id).text : "none",
                      lookup->object->build_id ? "recorded" : "mapped file's",
                      build_id_to_text(&lookup->id).text);
}

static void refuse_for_inode(struct lookup *lookup, const struct elf_file *file, enum inode_check inode)
{
    static const char *const reasons[] = {
        [INODE_NOT_RECORDED] = "nothing else shows that this is the file that ran",
        [INODE_OF_OTHER_HOST] = "the capture was recorded on another host",
        [INODE_OTHER] = "this is not the inode that was mapped",
        [INODE_CHANGED] = "the file has changed since it was mapped",
        [INODE_MAYBE_CHANGED] = "the file may have been overwritten since it was mapped",
    };
    lookup_refuse(lookup, inode >= INODE_OTHER ? OBJECT_UNVERIFIED : OBJECT_UNUSABLE, file->path,
                  "was not used: no recorded build ID identifies it, and %s", reasons[inode]);
    lookup->unproved = true;
}

void lookup_offer(struct lookup *lookup, struct elf_file *file, enum place place)
{
    if (!file || !is_of_right_kind(lookup, file)) {
        elf_file_close(file);
        return;
    }
    /* Of two files that no ID ties together, the second may only bring the symbols that the first lacks. */
    bool first = !lookup->image->files.count, adds = !first && !lookup->image->symbols && file->has_symbols;
    enum inode_check inode = evidence_of_inode(file, lookup->object, lookup->search);
    struct evidence evidence = {check_id(lookup, file), inode == INODE_SAME ? CHECK_SAME : CHECK_UNKNOWN,
                                place == PLACE_NAMED &&
                                    (first ? word_holds(lookup, file) : (adds && !lookup->named))};
    if (evidence_suffices(evidence)) {
        evidence.named = false;
        lookup->named |= !evidence_suffices(evidence);
        lookup->id = first ? file->id : lookup->id;
        image_adopt(lookup->image, file);
        return;
    }
    if (evidence.id == CHECK_DIFFERENT)
        refuse_for_id(lookup, file);
    else if (first && place == PLACE_RECORDED)
        refuse_for_inode(lookup, file, inode);
    else if (first && place == PLACE_NAMED)
        lookup_refuse(lookup, OBJECT_MISMATCHED, file->path,
                      "was not used: it has changed since it gave the names");
    else if (first && place == PLACE_AMBIGUOUS)
        lookup_refuse(
            lookup, OBJECT_UNVERIFIED, file->path,
            "was not used: the capture has several files of that name, so each must be under its full path");
    elf_file_close(file);
}

/* The file that ran is always worth having: only it has the PLT, and says for certain where its code is. */
void lookup_try(struct lookup *lookup, char *path, enum place place)
{
    if ((lookup_done(lookup) && lookup->image->mapped) ||
        (place == PLACE_GUESSED && !build_id_known(&lookup->id)))
        free(path);
    else
        lookup_offer(lookup, lookup_open(lookup, path), place);
}

/* Old versions of perf link straight to the file. */
static void try_cache(struct lookup *lookup, char *folder, const char *name)
{
    char *entry = folder ? buildid_path_entry(folder, &lookup->id, "") : NULL;
    struct stat status;
    if (entry && lookup_look(lookup, entry) && stat(entry, &status) == 0) {
        lookup_try(lookup, S_ISDIR(status.st_mode) ? alloc_format("%s/%s", entry, name) : alloc_string(entry),
                   PLACE_GUESSED);
        lookup_try(lookup, S_ISDIR(status.st_mode) ? alloc_format("%s/debug", entry) : NULL, PLACE_GUESSED);
    }
    free(entry);
    free(folder);
}

void lookup_by_build_id(struct lookup *lookup, const char *name)
{
    if (!build_id_known(&lookup->id) || (lookup_done(lookup) && lookup->image->mapped))
        return;
    try_cache(lookup, buildid_path_folder(), name);
    SYMFS_EACH (symfs, lookup->symfs) {
        char *folder = alloc_format("%s" DEBUG_FOLDER, symfs);
        try_cache(lookup, alloc_format("%s/.debug", symfs), name);
        try_cache(lookup, alloc_string(symfs), name);
        lookup_try(lookup, buildid_path_entry(symfs, &lookup->id, ".debug"), PLACE_GUESSED);
        lookup_try(lookup, buildid_path_entry(folder, &lookup->id, ".debug"), PLACE_GUESSED);
        free(folder);
    }
    lookup_try(lookup, buildid_path_entry(DEBUG_FOLDER, &lookup->id, ".debug"), PLACE_GUESSED);
}

static void try_download(struct lookup *lookup, bool executable)
{
    struct error why;
    char *path = debuginfod_download(&lookup->memory->downloader, build_id_to_text(&lookup->id).text,
                                     executable, lookup->search->progress);
    lookup->asked = true;
    /* Not noted as a place: debuginfod cleans its cache, which is no reason to search again. */
    lookup_offer(lookup, path ? elf_file_open(path, lookup->object->kind == OBJECT_MODULE, &why) : NULL,
                 PLACE_GUESSED);
    free(path);
}

void lookup_download(struct lookup *lookup, bool names_lacking)
{
    unsigned needs = lookup->search->needs;
    if (!build_id_known(&lookup->id) || !debuginfod_servers() || (needs & NEED_NO_DOWNLOAD))
        return;
    names_lacking &= (needs & NEED_NAMES) && !lookup->image->symbols;
    if (names_lacking || ((needs & NEED_DWARF) && !lookup->image->debug))
        try_download(lookup, false);
    if (!lookup->image->mapped && !lookup->image->code && (names_lacking || (needs & NEED_CODE)))
        try_download(lookup, true);
}
