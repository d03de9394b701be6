/* Code that was made at run time: by a JIT compiler, or by the kernel. */
#include "decode/symbols/lookup.h"

#include "decode/base/hash.h"
#include "decode/base/text.h"
#include "decode/elf/perf_map.h"
#include "decode/symbols/buildid_paths.h"

enum {
    REMEMBERED_MAPS = 8
};

enum source_of_map {
    MAP_NAMED,      /* by the user */
    MAP_KEPT,       /* by our recorder, which took it from the process itself */
    MAP_OF_RUNTIME, /* where the process would have written it */
};

/* The search for one process's perf map. */
struct map_search {
    struct lookup *lookup;
    struct jit_process process;
    bool found;
};

/* With one user, the caller. NULL if it is of no use. */
static struct shared_functions *read_perf_map(struct lookup *lookup, const char *path, uint64_t stamp)
{
    struct shared_functions *map = alloc_zeroed(1, sizeof *map);
    struct error why;
    map->users = 1;
    map->stamp = stamp;
    if (perf_map_read(&map->functions, path, &why))
        return map;
    lookup_refuse(lookup, OBJECT_UNUSABLE, path, "%s", why.text);
    functions_release(map);
    return NULL;
}

/* Out of the memory's list. */
static struct shared_functions *take_remembered(struct search_memory *memory, size_t index)
{
    struct shared_functions *map = memory->perf_maps.at[index];
    for (memory->perf_maps.count--; index < memory->perf_maps.count; index++)
        memory->perf_maps.at[index] = memory->perf_maps.at[index + 1];
    return map;
}

/* Every forked child needs its parent's map, which is therefore remembered. */
static bool add_perf_map(struct lookup *lookup, const char *path, bool named)
{
    struct search_memory *memory = lookup->memory;
    uint64_t stamp = hash_mix(lookup_file_stamp(path), hash_bytes(path, strlen(path)));
    size_t index = 0;
    while (index < memory->perf_maps.count && memory->perf_maps.at[index]->stamp != stamp)
        index++;
    struct shared_functions *map =
        index < memory->perf_maps.count ? take_remembered(memory, index) : read_perf_map(lookup, path, stamp);
    if (!map)
        return false;
    if (memory->perf_maps.count == REMEMBERED_MAPS)
        functions_release(take_remembered(memory, 0));
    VEC_PUSH(memory->perf_maps, map);
    functions_fall_back(&lookup->image->functions, map);
    if (!lookup->listing) {
        lookup->listing = alloc_string(path);
        lookup->named = named;
    }
    return true;
}

static const char *doubt_of(const struct map_search *search, const char *path, enum source_of_map source)
{
    if (source == MAP_OF_RUNTIME)
        return evidence_against_perf_map(path, &search->process, search->lookup->search);
    return search->process.pid_reused ? "a later program in the capture had the same pid" : NULL;
}

/* Frees the path. */
static void try_perf_map(struct map_search *search, char *path, enum source_of_map source)
{
    if (path && !search->found && lookup_look(search->lookup, path)) {
        const char *doubt = doubt_of(search, path, source);
        struct evidence evidence = {.file = doubt || source == MAP_NAMED ? CHECK_UNKNOWN : CHECK_SAME,
                                    .named = !doubt && source == MAP_NAMED};
        if (evidence_suffices(evidence))
            search->found = add_perf_map(search->lookup, path, evidence.named);
        else
            lookup_refuse(search->lookup, OBJECT_MISMATCHED, path, "was not used: %s%s", doubt,
                          search->process.pid_reused || !text_starts_with(path, "/tmp/")
                              ? ""
                              : ". If it is the recorded process's, add --symfs /tmp");
    }
    free(path);
}

static void find_perf_map(struct map_search *search)
{
    const struct symbol_search *options = search->lookup->search;
    char *name = alloc_format("perf-%d.map", search->process.pid);
    SYMFS_EACH (symfs, search->lookup->symfs) {
        try_perf_map(search, alloc_format("%s/tmp/%s", symfs, name), MAP_NAMED);
        try_perf_map(search, alloc_format("%s/%s", symfs, name), MAP_NAMED);
    }
    try_perf_map(search, buildid_path_jit_map(options->recording_id, name), MAP_KEPT);
    try_perf_map(search, evidence_private_perf_map(&search->process, options), MAP_OF_RUNTIME);
    try_perf_map(search, alloc_format("/tmp/%s", name), MAP_OF_RUNTIME);
    free(name);
}

/* A store that is too old to list the processes has only the path of the map. */
static char *processes_of(const struct object *object)
{
    struct buffer text = {0};
    const char *pid = strrchr(object->path, '-');
    if (object->processes)
        buffer_text(&text, object->processes);
    else if (pid)
        jit_process_write(&(struct jit_process){.pid = (int32_t)strtol(pid + 1, NULL, 10)}, &text);
    return buffer_take(&text);
}

/* What a forked process has not listed itself, it has inherited. */
void lookup_jit(struct lookup *lookup)
{
    char *processes = processes_of(lookup->object);
    struct map_search search = {.lookup = lookup};
    if (jit_process_with_dump(processes, &search.process))
        lookup_jitdump(lookup, &search.process);
    for (const char *next = processes; jit_process_read(&next, &search.process); search.found = false)
        find_perf_map(&search);
    free(processes);
    VEC_PUSH(lookup->image->addresses.all, (struct offset_range){0, UINT64_MAX, 0});
}

void lookup_ksymbol(struct lookup *lookup)
{
    struct functions *functions = &lookup->image->functions;
    char *name = alloc_string(lookup->object->path);
    VEC_PUSH(functions->texts, name);
    VEC_PUSH(functions->all, (struct function){0, UINT64_MAX, name, 0, true});
    functions_settle_unranked(functions);
    VEC_PUSH(lookup->image->addresses.all, (struct offset_range){0, UINT64_MAX, 0});
    lookup->listing = alloc_string("the capture");
}
