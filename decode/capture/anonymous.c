#include "decode/capture/anonymous.h"

#include "decode/base/text.h"
#include "decode/capture/capture.h"

#include <fcntl.h>
#include <sys/stat.h>

#define MEMFD "/memfd:"
#define SECOND UINT64_C(1000000000)

enum {
    HUGE_PAGE = 2 << 20, /* the least that is used for text */
    EXEC_AT_ONCE_NS = 1000000000,
    TEXTS_LIMIT = 64,   /* that are tried for each map */
    CLOCK_DRIFT = 1000, /* the time of day and perf's clock part by less than one in so many */
};

static bool starts_with_any(const char *path, const char *const *starts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (text_starts_with(path, starts[i]))
            return true;
    return false;
}

/* These hold data too, and keep their names. */
static bool is_heap_or_stack(const char *path)
{
    return strcmp(path, "[heap]") == 0 || text_starts_with(path, "[stack");
}

bool anonymous_is_memory(const char *path)
{
    static const char *const starts[] = {"//anon", "/dev/zero", "/anon_hugepage",
                                         "/SYSV",  "[anon",     "/dev/ashmem"};
    return starts_with_any(path, starts, LENGTH(starts)) || is_heap_or_stack(path);
}

/* A compiler maps a file twice, to write and to run, and so must share it. A loader never does. */
static bool may_be_generated(const struct map *map, const struct object *object)
{
    static const char *const in_memory[] = {"/dev/shm/", "/dev/hugepages/"};
    return !object->build_id &&
           (anonymous_is_memory(object->path) || text_starts_with(object->path, MEMFD) ||
            text_starts_with(text_basename(object->path), "libhugetlbfs.tmp.") ||
            (map->shared && starts_with_any(object->path, in_memory, LENGTH(in_memory))));
}

static bool is_library(const char *path)
{
    const char *ending = strstr(text_basename(path), ".so");
    return ending && strchr(". ", ending[3]);
}

/* An executable is the first code in its process. A library's code mostly lies behind its headers. */
static bool is_loaded_memfd(const struct map *map, const struct object *object, bool first, bool after_exec)
{
    return text_starts_with(object->path, MEMFD) && !map->shared &&
           (is_library(object->path) || (first && after_exec) ||
            (map->inode != ABSENT && (first || map->file_offset)));
}

static uint64_t end_of(const struct map *map)
{
    return map->start + map->length;
}

static uint64_t bias_of(const struct map *map)
{
    return map->start - map->file_offset;
}

static bool fills_huge_pages(const struct map *map)
{
    return (map->start | map->length) % HUGE_PAGE == 0;
}

/* An executable cannot be unloaded, so code that takes the place of its text is a copy of that. A library
 * can, unseen, and a compiler may then be given its addresses; but hardly just its text, in whole huge pages.
 */
static bool is_copy_of(const struct map *map, const struct map *text, bool of_program)
{
    uint64_t margin = of_program && fills_huge_pages(map) ? HUGE_PAGE - 1 : 0;
    bool within = map->start + margin >= text->start && end_of(map) <= end_of(text) + margin &&
                  map->start < end_of(text) && text->start < end_of(map);
    return within && (of_program || (fills_huge_pages(map) && map->length > text->length / 2));
}

static const struct map *text_beneath(const struct anonymous *anonymous, const struct capture *capture,
                                      uint32_t space, const struct map *map)
{
    uint64_t program = anonymous->spaces.at[space].program, until = map->time;
    for (size_t left = TEXTS_LIMIT; space != SPACE_EMPTY && left; left -= left > 0) {
        const struct space_code *code = &anonymous->spaces.at[space];
        for (size_t i = 0; i < code->texts.count && left; i++, left--) {
            const struct map *text = &capture->catalog.maps.at[code->texts.at[i]];
            if (text->time <= until && is_copy_of(map, text, text->object == program))
                return text;
        }
        until = capture->history.spaces.all.at[space].born;
        space = capture->history.spaces.all.at[space].parent;
    }
    return NULL;
}

static bool is_text_beside(const struct capture *capture, const struct map *map, const struct map *other)
{
    const struct object *object = &capture->catalog.objects.at[other->object];
    return other->pid == map->pid && other->executable && object->kind == OBJECT_PLAIN &&
           catalog_object_is_file(object) && !may_be_generated(other, object) &&
           (other->time == map->time || capture->history.by_position) &&
           (end_of(other) == map->start ||
            (end_of(map) == other->start && other->file_offset >= map->length));
}

/* A process that was already running is described in the order of its addresses, and text that it had moved
 * is a hole in what is left of its file. */
static const struct map *text_beside(const struct capture *capture, const struct map *map, uint64_t program)
{
    const struct map *before = map - 1, *after = map + 1;
    bool has_before = is_text_beside(capture, map, before);
    bool has_after = map != &VEC_LAST(capture->catalog.maps) && is_text_beside(capture, map, after);
    if (has_before && has_after)
        return before->object == after->object && bias_of(before) == bias_of(after) ? before : NULL;
    if (!fills_huge_pages(map))
        return NULL;
    if (has_before && before->object == program)
        return before;
    return has_after && !program && !is_library(capture->catalog.objects.at[after->object].path) ? after
                                                                                                 : NULL;
}

static uint64_t jit_object_for(struct anonymous *anonymous, struct capture *capture, uint32_t space,
                               const char *region, bool inherited)
{
    size_t known = capture->catalog.objects.count;
    char *name = alloc_format("/tmp/perf-%d.map", capture->history.processes.at[space].pid);
    uint64_t object = mappings_jit_object(capture, is_heap_or_stack(region) ? region : name,
                                          (uint64_t)space << 1 | inherited);
    if (object == known)
        VEC_PUSH(anonymous->objects, (struct jit_object){object, space, inherited});
    free(name);
    return object;
}

/* Changing the protection of memory reports it as if it were new. */
static bool was_inherited(const struct capture *capture, uint32_t space, const struct map *map)
{
    const struct spaces *spaces = &capture->history.spaces;
    const struct space *own = &spaces->all.at[space];
    uint32_t parents = spaces_find(spaces, own->parent, map->start, own->born).map;
    return capture->catalog.objects.at[capture->catalog.maps.at[parents].object].kind == OBJECT_JIT;
}

static void take_text(struct space_code *code, const struct capture *capture, uint32_t row, bool first)
{
    const struct map *map = &capture->catalog.maps.at[row];
    const struct object *object = &capture->catalog.objects.at[map->object];
    if (!catalog_object_is_file(object))
        return;
    if (first && !is_library(object->path))
        code->program = map->object;
    if (code->texts.count < TEXTS_LIMIT &&
        (first || map->object == code->program || map->length >= HUGE_PAGE))
        VEC_PUSH(code->texts, row);
}

/* A process that was forked before the recording shows its parent's dump too. The name has the pid by which
 * the writer knew itself, which is another in a container. */
static void take_dump(struct space_code *code, uint32_t row, const struct map *map,
                      const struct object *object)
{
    bool named_for_it = strtol(text_basename(object->path) + strlen("jit-"), NULL, 10) == map->pid;
    if (named_for_it || map->time || (!code->dump && object->mapped_by == (uint64_t)map->pid)) {
        code->dump = map->object;
        code->dump_map = row;
    }
}

static void take_map(struct anonymous *anonymous, struct capture *capture, struct placed_map placed)
{
    struct space_code *code = &anonymous->spaces.at[placed.space];
    struct map *map = &capture->catalog.maps.at[placed.map];
    const struct object *object = &capture->catalog.objects.at[map->object];
    const struct space *space = &capture->history.spaces.all.at[placed.space];
    bool first = !code->texts.count && space->parent == SPACE_EMPTY;
    if (!map->object)
        return;
    if (object->kind == OBJECT_PLAIN && jit_process_is_dump(object->path)) {
        take_dump(code, placed.map, map, object);
        return;
    }
    if (!may_be_generated(map, object) ||
        is_loaded_memfd(map, object, first, capture->history.processes.at[placed.space].began_by_exec)) {
        take_text(code, capture, placed.map, first);
        return;
    }
    const struct map *text = text_beneath(anonymous, capture, placed.space, map);
    if (text || (text = text_beside(capture, map, code->program))) {
        map->object = text->object;
        map->file_offset = map->start - bias_of(text);
        map->shared = false;
        return;
    }
    map->object = jit_object_for(anonymous, capture, placed.space, object->path,
                                 was_inherited(capture, placed.space, map));
    map->file_offset = map->start;
    code->generates = true;
    code->first_code = MIN(code->first_code, map->time);
}

/* A child that was forked only to run another program generates nothing, and its parent's map will do. */
static void take_fork(struct anonymous *anonymous, struct capture *capture, uint32_t space)
{
    const struct space *own = &capture->history.spaces.all.at[space];
    struct process *process = &capture->history.processes.at[space];
    if (own->parent == SPACE_EMPTY || anonymous->spaces.at[own->parent].first_code > own->born)
        return;
    anonymous->spaces.at[space].first_code = own->born;
    if (!process->ended_by_exec || process->ended - own->born > EXEC_AT_ONCE_NS)
        process->inherited_code = (uint32_t)jit_object_for(anonymous, capture, space, "", true);
}

/* By how much the recording may be dated too late. Unless its file is a copy, that was created at the start.
 */
static uint64_t dating_error(const struct capture *capture)
{
    const uint64_t began = capture->mappings.builds.began, usual = 5 * SECOND, most = 60 * SECOND;
    struct statx status = {0};
    if (capture->file.features.wall_clock && !capture->history.by_position)
        return 0;
    if (statx(capture->file.fd, "", AT_EMPTY_PATH, STATX_BTIME, &status) != 0 ||
        !(status.stx_mask & STATX_BTIME))
        return usual;
    uint64_t created = (uint64_t)status.stx_btime.tv_sec * SECOND + status.stx_btime.tv_nsec;
    return created <= began ? MIN(began - created, most) : usual;
}

struct dating {
    uint64_t error;
    struct hash_index pids;
    VEC(uint64_t) last_born; /* of each pid's processes that generated code */
};

static struct jit_process describe_process(const struct capture *capture, const struct dating *dating,
                                           uint32_t space)
{
    const struct builds *clock = &capture->mappings.builds;
    const struct process *process = &capture->history.processes.at[space];
    uint64_t born = capture->history.spaces.all.at[space].born;
    uint64_t drift = (clock->ended - MIN(clock->began, clock->ended)) / CLOCK_DRIFT;
    uint32_t pid = hash_index_find(&dating->pids, &(uint64_t){(uint32_t)process->pid});
    struct jit_process described = {process->pid, .pid_reused = pid < dating->last_born.count &&
                                                                dating->last_born.at[pid] > born};
    if (born && (process->began_by_exec || !capture->history.by_position)) {
        uint64_t latest = clock->clock_zero ? clock->clock_zero + born : clock->began;
        described.started = latest - MIN(latest, dating->error + drift);
    }
    if (process->ended)
        described.ended = clock->clock_zero ? clock->clock_zero + process->ended + drift : clock->ended;
    return described;
}

static void list_processes(const struct anonymous *anonymous, struct capture *capture,
                           const struct dating *dating, const struct jit_object *jit)
{
    struct buffer text = {0};
    uint32_t space = jit->space;
    for (size_t steps = 0; steps <= JIT_ANCESTORS_LIMIT; steps++) {
        const struct space *own = &capture->history.spaces.all.at[space];
        struct jit_process process = describe_process(capture, dating, space);
        if (anonymous->spaces.at[space].dump)
            process.dump = jit_dumps_describe_map(capture, anonymous->spaces.at[space].dump, space);
        jit_process_write(&process, &text);
        if (!jit->inherited || own->parent == SPACE_EMPTY ||
            anonymous->spaces.at[own->parent].first_code > own->born)
            break;
        space = own->parent;
    }
    free(capture->catalog.objects.at[jit->object].processes);
    capture->catalog.objects.at[jit->object].processes = buffer_take(&text);
}

/* Which processes may have written a jitdump or a perf map for each object, and when they lived. While
 * recording, each round may bring the end of one. */
static void anonymous_list_processes(const struct anonymous *anonymous, struct capture *capture)
{
    struct dating dating = {dating_error(capture), .pids.width = 1};
    VEC_EACH (jit, anonymous->objects) {
        if (!anonymous->spaces.at[jit->space].generates)
            continue;
        uint32_t pid = hash_index_add(&dating.pids,
                                      &(uint64_t){(uint32_t)capture->history.processes.at[jit->space].pid});
        if (pid == dating.last_born.count)
            VEC_PUSH(dating.last_born, 0);
        dating.last_born.at[pid] =
            MAX(dating.last_born.at[pid], capture->history.spaces.all.at[jit->space].born);
    }
    VEC_EACH (jit, anonymous->objects)
        list_processes(anonymous, capture, &dating, jit);
    hash_index_free(&dating.pids);
    VEC_FREE(dating.last_born);
}

void anonymous_settle(struct anonymous *anonymous, struct capture *capture)
{
    struct history *history = &capture->history;
    uint32_t known = (uint32_t)anonymous->spaces.count;
    while (anonymous->spaces.count < history->spaces.all.count)
        VEC_PUSH(anonymous->spaces, (struct space_code){.first_code = UINT64_MAX});
    VEC_EACH (placed, history->placed_code) {
        struct space_code *code = &anonymous->spaces.at[placed->space];
        for (uint32_t space = placed->space, steps = 0;
             !code->program && space && steps < JIT_ANCESTORS_LIMIT; steps++)
            code->program = anonymous->spaces.at[space = history->spaces.all.at[space].parent].program;
        take_map(anonymous, capture, *placed);
    }
    VEC_FREE(history->placed_code);
    for (uint32_t space = known; space < history->spaces.all.count; space++)
        take_fork(anonymous, capture, space);
    if (anonymous->objects.count)
        anonymous_list_processes(anonymous, capture);
}

void anonymous_free(struct anonymous *anonymous)
{
    VEC_EACH (code, anonymous->spaces)
        VEC_FREE(code->texts);
    VEC_FREE(anonymous->spaces);
    VEC_FREE(anonymous->objects);
}
