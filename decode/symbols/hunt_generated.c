/* Code that was made at run time: by a JIT compiler, or by the kernel. */
#include "decode/symbols/hunt.h"

#include "base/text.h"
#include "decode/symbols/cache.h"
#include "decode/symbols/lines.h"
#include "decode/symbols/perf_map.h"

static void try_perf_map(struct hunt *hunt, char *path)
{
    struct buffer bytes = {0};
    struct error why;
    struct functions *functions = &hunt->image->functions;
    bool there = path && !hunt->listing && hunt_look(hunt, path);
    if (there && lines_read(path, &bytes, &why)) {
        perf_map_parse(functions, bytes.at, bytes.count);
        error_format(&why, bytes.count ? "has no line of the form START SIZE NAME" : "is empty");
    }
    if (there && functions->all.count) {
        hunt->listing = alloc_string(path);
    } else if (there) {
        hunt_refuse(hunt, OBJECT_UNUSABLE, path, "%s", why.text);
        functions_free(functions);
    }
    buffer_free(&bytes);
    free(path);
}

void hunt_jit(struct hunt *hunt)
{
    const char *symfs = hunt->search->symfs, *path = hunt->object->path;
    if (symfs) {
        try_perf_map(hunt, alloc_format("%s%s", symfs, path));
        try_perf_map(hunt, alloc_format("%s/%s", symfs, text_basename(path)));
    }
    try_perf_map(hunt, cache_jit_map(hunt->search->recording_id, text_basename(path)));
    try_perf_map(hunt, alloc_string(path));
    VEC_PUSH(hunt->image->addresses.all, (struct stretch){0, UINT64_MAX, 0});
}

void hunt_ksymbol(struct hunt *hunt)
{
    struct functions *functions = &hunt->image->functions;
    char *name = alloc_string(hunt->object->path);
    VEC_PUSH(functions->texts, name);
    VEC_PUSH(functions->all, (struct function){0, UINT64_MAX, name, 0, true});
    functions_settle_by_rank(functions);
    VEC_PUSH(hunt->image->addresses.all, (struct stretch){0, UINT64_MAX, 0});
    hunt->listing = alloc_string("the capture");
}
