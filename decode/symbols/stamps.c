/* Tells, without reading any file, whether a search would now go otherwise. */
#include "decode/symbols/lookup.h"

#include "decode/base/hash.h"
#include "decode/base/text.h"
#include "decode/symbols/buildid_paths.h"
#include "decode/symbols/reach.h"
#include "decode/symbols/running_kernel.h"

#include <unistd.h>

static uint64_t mix_text(uint64_t stamp, const char *text)
{
    return hash_mix(stamp, text ? hash_bytes(text, strlen(text)) : 0);
}

/* Of all that decides where a search looks. */
static uint64_t stamp_options(const struct object *object, const struct symbol_search *search)
{
    char *cache = buildid_path_folder();
    uint64_t stamp = mix_text(mix_text(mix_text(0, search->symfs), cache), debuginfod_servers());
    free(cache);
    if (catalog_object_is_kernel(object))
        stamp = mix_text(mix_text(mix_text(stamp, search->vmlinux), search->kallsyms), search->kcore_dir);
    return stamp;
}

/* Root sees addresses in /proc/kallsyms that others do not. */
uint64_t lookup_first_stamp(const struct object *object, const struct symbol_search *search)
{
    bool asks_host = catalog_object_is_kernel(object) || object->kind == OBJECT_VDSO;
    return hash_mix(stamp_options(object, search),
                    asks_host && running_kernel_is_boot(search->boot_id) ? geteuid() + 1 : 0);
}

static bool server_answers(const struct object *object, const struct symbol_search *search)
{
    struct downloader *downloader = &search->memory->downloader;
    struct build_id id = build_id_from_text(object->unanswered);
    free(debuginfod_download(downloader, build_id_to_text(&id).text, false, search->progress));
    return !downloader->failure || downloader->slow;
}

bool search_is_stale(const struct object *object, const struct symbol_search *search)
{
    uint64_t stamp = lookup_first_stamp(object, search);
    char *paths = alloc_string(object->searched ? object->searched : "");
    for (char *path = paths, *end; (end = strchr(path, '\n')); path = end + 1) {
        *end = '\0';
        stamp = hash_mix(stamp, reach_allows(search, path) ? lookup_file_stamp(path) : 0);
    }
    free(paths);
    return (stamp | 1) != object->stamp ||
           (object->unanswered && search->reach == REACH_ANYWHERE && server_answers(object, search));
}

static uint64_t mix_file(const struct symbol_search *search, uint64_t stamp, char *path)
{
    stamp = hash_mix(stamp, path && reach_allows(search, path) ? lookup_file_stamp(path) : 0);
    free(path);
    return stamp;
}

uint64_t search_stamp(const struct object *object, const struct symbol_search *search)
{
    uint64_t stamp = stamp_options(object, search);
    char **folders = lookup_symfs_folders(search);
    const char *path = object->path ? object->path : "";
    struct build_id id = build_id_from_text(object->build_id ? object->build_id : "");
    bool vdso = object->kind == OBJECT_VDSO, kernel = object->kind == OBJECT_KERNEL;
    if (catalog_object_is_file(object))
        stamp = mix_file(search, stamp, alloc_string(path));
    SYMFS_EACH (symfs, folders) {
        const char *name = kernel ? "vmlinux" : vdso ? "vdso.so" : text_basename(path);
        stamp = mix_file(search, stamp,
                         catalog_object_is_file(object) ? alloc_format("%s%s", symfs, path) : NULL);
        stamp = mix_file(search, stamp, alloc_format("%s/%s", symfs, name));
    }
    free(folders);
    if (build_id_known(&id)) {
        stamp = mix_file(search, stamp, buildid_path_by_build_id(&id, vdso ? "vdso" : "elf"));
        stamp = mix_file(search, stamp, buildid_path_entry(DEBUG_FOLDER, &id, ".debug"));
    }
    if (object->kind == OBJECT_JIT && search->reach == REACH_ANYWHERE)
        stamp ^= lookup_jitdump_stamp(object, search);
    if (kernel)
        stamp = mix_file(search, mix_file(search, stamp, alloc_optional(search->vmlinux)),
                         alloc_optional(search->kallsyms));
    return stamp | 1;
}
