#include "decode/catalog.h"

#include "base/text.h"

void catalog_init(struct catalog *catalog)
{
    *catalog = (struct catalog){0};
    VEC_PUSH(catalog->origins, (struct origin){.cpu = ABSENT, .trace_id = ABSENT});
    VEC_PUSH(catalog->tasks, (struct task){.pid = ABSENT, .tid = ABSENT});
    VEC_PUSH(catalog->kinds, (struct kind){ABSENT, ABSENT, ABSENT, ABSENT, 0, 0, ABSENT, ABSENT, ABSENT});
    VEC_PUSH(catalog->maps, (struct map){.pid = ABSENT});
    VEC_PUSH(catalog->objects, (struct object){0});
    VEC_PUSH(catalog->symbols, (struct symbol){0});
    VEC_PUSH(catalog->locations, (struct location){0});
}

void catalog_drop_symbols(struct catalog *catalog, size_t count)
{
    for (; catalog->symbols.count > count; catalog->symbols.count--) {
        free(VEC_LAST(catalog->symbols).name);
        free(VEC_LAST(catalog->symbols).linkage_name);
    }
}

void catalog_free(struct catalog *catalog)
{
    VEC_EACH (origin, catalog->origins) {
        free(origin->event);
        free(origin->pmu);
        free(origin->model);
    }
    VEC_EACH (task, catalog->tasks)
        free(task->comm);
    VEC_EACH (object, catalog->objects) {
        free(object->path);
        free(object->build_id);
        free(object->note);
    }
    VEC_EACH (fact, catalog->facts) {
        free(fact->item);
        free(fact->detail);
    }
    catalog_drop_symbols(catalog, 0);
    VEC_FREE(catalog->origins);
    VEC_FREE(catalog->tasks);
    VEC_FREE(catalog->kinds);
    VEC_FREE(catalog->maps);
    VEC_FREE(catalog->objects);
    VEC_FREE(catalog->symbols);
    VEC_FREE(catalog->locations);
    VEC_FREE(catalog->facts);
}

bool catalog_object_is_file(const struct object *object)
{
    return object->path && object->path[0] == '/' && object->path[1] != '/';
}

const char *catalog_object_name(const struct object *object)
{
    return catalog_object_is_file(object) ? text_basename(object->path) : object->path;
}
