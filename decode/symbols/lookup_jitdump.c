/* Finds the jitdump that a process mapped, and the evidence that a file is that one. */
#include "decode/symbols/lookup.h"

#include "decode/base/hash.h"
#include "decode/base/text.h"
#include "decode/jit/jitdump.h"
#include "decode/jit/jitdump_cache.h"
#include "decode/os/file.h"
#include "decode/symbols/buildid_paths.h"
#include "decode/symbols/reach.h"

#include <unistd.h>

#define SECOND UINT64_C(1000000000)

enum source_of_dump {
    DUMP_NAMED,      /* by the user */
    DUMP_KEPT,       /* by our recorder, which took it from the process itself */
    DUMP_OF_RUNTIME, /* where the process wrote it */
};

struct candidate {
    char *path;
    enum source_of_dump source;
};

struct candidates {
    VEC(struct candidate) all;
};

/* What can be told of a file without indexing it. */
struct opening {
    struct jitdump_header header;
    uint64_t size, first_time;
    bool same_inode;
};

static struct candidates list_candidates(const struct jit_process *process,
                                         const struct symbol_search *search)
{
    struct candidates places = {0};
    char *path = jit_process_dump_path(process), **folders = lookup_symfs_folders(search);
    SYMFS_EACH (symfs, folders) {
        VEC_PUSH(places.all, (struct candidate){alloc_format("%s%s", symfs, path), DUMP_NAMED});
        VEC_PUSH(places.all,
                 (struct candidate){alloc_format("%s/%s", symfs, text_basename(path)), DUMP_NAMED});
    }
    char *name = alloc_format("jit-%d.dump", process->pid),
         *kept = buildid_path_jit_map(search->recording_id, name);
    if (kept)
        VEC_PUSH(places.all, (struct candidate){kept, DUMP_KEPT});
    VEC_PUSH(places.all, (struct candidate){path, DUMP_OF_RUNTIME});
    if (reach_allows(search, path) && evidence_still_runs(process, search) && !lookup_file_stamp(path))
        VEC_PUSH(places.all,
                 (struct candidate){alloc_format("/proc/%d/root%s", process->pid, path), DUMP_OF_RUNTIME});
    free(name);
    free(folders);
    return places;
}

static void free_candidates(struct candidates *places)
{
    VEC_EACH (place, places->all)
        free(place->path);
    VEC_FREE(places->all);
}

static bool read_opening(struct lookup *lookup, const struct jit_process *process, const char *path,
                         struct opening *opening)
{
    struct jitdump_reader reader;
    struct jitdump_record record = {0};
    struct error why;
    int fd = file_open_regular(path);
    bool ok = fd >= 0 ? jitdump_reader_begin(&reader, fd, &why) : FAIL_ERRNO(&why, "cannot be read");
    if (ok) {
        const struct jit_dump_map *map = &process->dump;
        struct object mapped = {.device = map->device, .inode = map->inode, .generation = map->generation};
        bool any = jitdump_reader_next(&reader, &record);
        *opening = (struct opening){reader.header, reader.size, any ? record.time : 0,
                                    evidence_is_mapped_inode(fd, &mapped, lookup->search)};
    } else {
        lookup_refuse(lookup, OBJECT_UNUSABLE, path, "%s", why.text);
    }
    if (fd >= 0)
        close(fd);
    return ok;
}

/* A later process with the pid writes over the same inode. V8 dates its header in microseconds since 1970. */
static bool began_after_recording(const struct opening *opening, const struct jit_process *process,
                                  const struct symbol_search *search)
{
    if (opening->header.by_v8 && search->ended && opening->header.time > (search->ended + SECOND) / 1000)
        return true;
    return !opening->header.counter_times && process->dump.until && opening->first_time > process->dump.until;
}

/* The file grows after it is mapped, so the rule for a perf map's times stands in for "unchanged". */
static const char *doubt_of_original(const char *path, const struct opening *opening,
                                     const struct jit_process *process, const struct symbol_search *search)
{
    const struct jit_dump_map *map = &process->dump;
    if (map->inode && !opening->same_inode)
        return "it is not the file that the process mapped";
    if (began_after_recording(opening, process, search))
        return "it was begun after the recording";
    bool dated_within = map->until && !opening->header.counter_times && opening->first_time >= map->from;
    return !map->inode && dated_within ? NULL : evidence_against_perf_map(path, process, search);
}

/* Not even the user's word outweighs the header. */
static const char *contradiction_of(const struct opening *opening, const struct jit_process *process,
                                    const struct symbol_search *search)
{
    char *path = jit_process_dump_path(process);
    bool same_pid = opening->header.pid == strtoul(text_basename(path) + strlen("jit-"), NULL, 10);
    unsigned machine = image_machine_of_arch(search->arch), own = opening->header.machine;
    free(path);
    if (!same_pid)
        return "it is of another process";
    return machine && own != machine && (own == EM_AARCH64 || own == EM_X86_64)
               ? "it is of another architecture"
               : NULL;
}

static bool is_believed(struct lookup *lookup, const struct jit_process *process,
                        const struct candidate *place, const struct opening *opening)
{
    const char *doubt = contradiction_of(opening, process, lookup->search);
    bool can_vouch = !doubt && !process->pid_reused;
    if (!doubt && place->source == DUMP_OF_RUNTIME)
        doubt = doubt_of_original(place->path, opening, process, lookup->search);
    else if (!doubt && process->pid_reused)
        doubt = "a later program in the capture had the same pid";
    if (doubt)
        lookup_refuse(lookup, OBJECT_MISMATCHED, place->path, "was not used: %s%s", doubt,
                      can_vouch ? ". If it is the recorded process's, add --symfs /" : "");
    return !doubt;
}

/* A runtime buffers its writes, so what it compiled during the recording may reach its file only later. */
static bool continues(const struct opening *original, const struct opening *copy)
{
    return original->size > copy->size && original->header.pid == copy->header.pid &&
           original->header.time == copy->header.time && original->first_time == copy->first_time;
}

static const struct candidate *choose(struct lookup *lookup, const struct jit_process *process,
                                      const struct candidates *places)
{
    const struct candidate *chosen = NULL;
    struct opening best = {0}, opening;
    VEC_EACH (place, places->all) {
        if (!lookup_look(lookup, place->path) || !read_opening(lookup, process, place->path, &opening))
            continue;
        if (chosen ? continues(&opening, &best) : is_believed(lookup, process, place, &opening)) {
            chosen = place;
            best = opening;
        }
        if (chosen && chosen->source != DUMP_KEPT)
            break;
    }
    return chosen;
}

static void adopt(struct lookup *lookup, const struct jit_process *process, const struct candidate *place)
{
    if (!lookup->search->jitdumps && !lookup->memory->jitdumps)
        lookup->memory->jitdumps = jitdump_cache_create();
    struct jitdump_cache *cache =
        lookup->search->jitdumps ? lookup->search->jitdumps : lookup->memory->jitdumps;
    struct error why;
    uint64_t stamp = lookup_file_stamp(place->path);
    struct jitdump *dump = jitdump_cache_open(cache, place->path, stamp, process->dump.until, &why);
    if (dump && !dump->loads.count && dump->first_time) { /* its clock is not ours, and yet it is believed */
        jitdump_release(dump);
        dump = jitdump_cache_open(cache, place->path, stamp, 0, &why);
    }
    if (!dump) {
        lookup_refuse(lookup, OBJECT_UNUSABLE, place->path, "%s", why.text);
        return;
    }
    if (!dump->loads.count)
        lookup_refuse(lookup, OBJECT_UNUSABLE, place->path, "has no whole record of code");
    lookup->image->jitdump = dump;
    lookup->image->jit_version = (uint32_t)lookup->object->base;
    lookup->image->only_linked_code = lookup->search->needs & NEED_LINKED_CODE;
    if (!lookup->listing) {
        lookup->listing = alloc_string(place->path);
        lookup->named = place->source == DUMP_NAMED;
    }
}

void lookup_jitdump(struct lookup *lookup, const struct jit_process *process)
{
    if (!process->dump.path)
        return;
    struct candidates places = list_candidates(process, lookup->search);
    const struct candidate *chosen = choose(lookup, process, &places);
    if (chosen)
        adopt(lookup, process, chosen);
    free_candidates(&places);
}

uint64_t lookup_jitdump_stamp(const struct object *object, const struct symbol_search *search)
{
    struct jit_process process;
    if (!jit_process_with_dump(object->processes, &process))
        return 0;
    struct candidates places = list_candidates(&process, search);
    uint64_t stamp = 1;
    VEC_EACH (place, places.all)
        stamp = hash_mix(stamp, reach_allows(search, place->path) ? lookup_file_stamp(place->path) : 0);
    free_candidates(&places);
    return stamp;
}
