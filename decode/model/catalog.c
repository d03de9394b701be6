#include "decode/model/catalog.h"

#include "decode/base/text.h"

void catalog_init(struct catalog *catalog)
{
    *catalog = (struct catalog){0};
    VEC_PUSH(
        catalog->origins,
        (struct origin){
            .cpu = ABSENT, .trace_id = ABSENT, .node = ABSENT, .latency_limit = ABSENT, .precise = ABSENT});
    VEC_PUSH(catalog->tasks, (struct task){.pid = ABSENT, .tid = ABSENT});
    VEC_PUSH(catalog->kinds, KIND_UNKNOWN);
    VEC_PUSH(catalog->maps, (struct map){.pid = ABSENT});
    VEC_PUSH(catalog->objects, (struct object){0});
    VEC_PUSH(catalog->symbols, (struct symbol){0});
    VEC_PUSH(catalog->locations, (struct location){0});
    frame_list_add(&catalog->frames, (struct frame){0});
    VEC_PUSH(catalog->alloc_sites, (struct alloc_site){0});
}

void catalog_drop_facts(struct catalog *catalog)
{
    VEC_EACH (fact, catalog->facts) {
        free(fact->item);
        free(fact->detail);
        free(fact->advice);
    }
    VEC_FREE(catalog->facts);
}

static void own(char **text)
{
    *text = alloc_optional(*text);
}

struct snapshots snapshots_copy(const struct snapshots *snapshots)
{
    struct snapshots copy = {0};
    VEC_EACH (snapshot, snapshots->all)
        VEC_PUSH(copy.all,
                 (struct snapshot){alloc_optional(snapshot->name), alloc_optional(snapshot->filter)});
    return copy;
}

void snapshots_inherit(struct snapshots *snapshots, const struct snapshots *earlier)
{
    for (size_t i = 0, recorded = snapshots->all.count; i < earlier->all.count; i++) {
        const struct snapshot *old = &earlier->all.at[i];
        if (old->filter) {
            VEC_PUSH(snapshots->all, (struct snapshot){alloc_optional(old->name), alloc_string(old->filter)});
        } else if (i < recorded && old->name) {
            free(snapshots->all.at[i].name);
            snapshots->all.at[i].name = alloc_string(old->name);
        }
    }
}

void snapshots_free(struct snapshots *snapshots)
{
    VEC_EACH (snapshot, snapshots->all) {
        free(snapshot->name);
        free(snapshot->filter);
    }
    VEC_FREE(snapshots->all);
}

#define COPY_ROWS(table)                                                                                     \
    (copy->table.capacity = copy->table.count,                                                               \
     copy->table.at = alloc_copy(copy->table.at, copy->table.count, sizeof *copy->table.at))

void catalog_copy(struct catalog *copy, const struct catalog *catalog)
{
    *copy = *catalog;
    copy->snapshots = snapshots_copy(&catalog->snapshots);
    COPY_ROWS(origins), COPY_ROWS(tasks), COPY_ROWS(kinds), COPY_ROWS(maps), COPY_ROWS(objects);
    COPY_ROWS(symbols), COPY_ROWS(locations), COPY_ROWS(facts);
    COPY_ROWS(address_spaces), COPY_ROWS(memory_ranges), COPY_ROWS(gaps), COPY_ROWS(alloc_sites);
    COPY_ROWS(hits);
    COPY_ROWS(frames.locations), COPY_ROWS(frames.innermost), COPY_ROWS(frames.branches);
    COPY_ROWS(frames.callers), COPY_ROWS(frames.ends);
    frame_list_number_paths(&copy->frames);
    VEC_EACH (origin, copy->origins)
        own(&origin->event), own(&origin->pmu), own(&origin->model);
    VEC_EACH (task, copy->tasks)
        own(&task->comm), own(&task->cgroup);
    VEC_EACH (object, copy->objects)
        own(&object->path), own(&object->build_id), own(&object->gaps), own(&object->unanswered),
            own(&object->processes), own(&object->note), own(&object->identity), own(&object->searched);
    string_heap_copy(&copy->symbol_names, &catalog->symbol_names);
    VEC_EACH (fact, copy->facts)
        own(&fact->item), own(&fact->detail), own(&fact->advice);
}

void catalog_free(struct catalog *catalog)
{
    VEC_EACH (origin, catalog->origins) {
        free(origin->event);
        free(origin->pmu);
        free(origin->model);
    }
    VEC_EACH (task, catalog->tasks) {
        free(task->comm);
        free(task->cgroup);
    }
    VEC_EACH (object, catalog->objects) {
        free(object->path);
        free(object->build_id);
        free(object->processes);
        free(object->gaps);
        free(object->unanswered);
        free(object->note);
        free(object->identity);
        free(object->searched);
    }
    catalog_drop_facts(catalog);
    snapshots_free(&catalog->snapshots);
    string_heap_free(&catalog->symbol_names);
    VEC_FREE(catalog->origins);
    VEC_FREE(catalog->tasks);
    VEC_FREE(catalog->kinds);
    VEC_FREE(catalog->maps);
    VEC_FREE(catalog->address_spaces);
    VEC_FREE(catalog->memory_ranges);
    VEC_FREE(catalog->gaps);
    VEC_FREE(catalog->objects);
    VEC_FREE(catalog->symbols);
    VEC_FREE(catalog->locations);
    frame_list_free(&catalog->frames);
    VEC_FREE(catalog->alloc_sites);
    VEC_FREE(catalog->hits);
}

bool catalog_object_is_file(const struct object *object)
{
    return object->kind != OBJECT_KSYMBOL && object->path && object->path[0] == '/' && object->path[1] != '/';
}

bool catalog_object_is_kernel(const struct object *object)
{
    return object->kind == OBJECT_KERNEL || object->kind == OBJECT_MODULE;
}

const char *catalog_object_name(const struct object *object)
{
    if (!object->path)
        return UNKNOWN_NAME;
    return catalog_object_is_file(object) ? text_basename(object->path) : object->path;
}
