#include "decode/mappings.h"

#include "base/text.h"
#include "decode/capture.h"
#include "decode/perf/bodies.h"

#define KERNEL_OBJECT "[kernel.kallsyms]"

struct object_key {
    uint32_t path;
    struct build_id build_id;
};

enum {
    OBJECT_KEY_WORDS = sizeof(struct object_key) / 8
};

void mappings_init(struct mappings *mappings)
{
    *mappings = (struct mappings){.object_keys.width = OBJECT_KEY_WORDS};
}

void mappings_free(struct mappings *mappings)
{
    keymap_free(&mappings->object_keys);
    names_free(&mappings->paths);
}

static uint64_t object_for(struct capture *capture, const char *path, struct build_id build_id)
{
    /* The kernel's map is named for the symbol at its start, as in "[kernel.kallsyms]_text". */
    if (text_starts_with(path, KERNEL_OBJECT))
        path = KERNEL_OBJECT;
    uint64_t words[OBJECT_KEY_WORDS];
    memcpy(words, &(struct object_key){names_add(&capture->mappings.paths, path), build_id}, sizeof words);
    uint64_t object = keymap_add(&capture->mappings.object_keys, words) + UINT64_C(1);
    if (object == capture->catalog.objects.count) {
        char *id = build_id_known(&build_id) ? alloc_string(build_id_to_text(&build_id).text) : NULL;
        VEC_PUSH(capture->catalog.objects, (struct object){.path = alloc_string(path), .build_id = id});
    }
    return object;
}

void mappings_take(struct capture *capture, struct perf_record *record)
{
    struct perf_mmap mmap = perf_read_mmap(record);
    unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    bool guest = mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER;
    if (record->body.overrun || guest || !mmap.length)
        return;
    char *path = perf_read_text(record);
    struct map map = {.pid = MAX(mmap.task.pid, -1),
                      perf_record_time(record),
                      mmap.start,
                      mmap.length,
                      mmap.file_offset,
                      object_for(capture, path, mmap.build_id),
                      .shared = mmap.shared,
                      .device = mmap.inode ? (int64_t)mmap.device : ABSENT,
                      .inode = mmap.inode ? (int64_t)mmap.inode : ABSENT};
    free(path);
    struct history_event event = {
        .change = HISTORY_MAP, .pid = mmap.task.pid, .tid = mmap.task.tid, .time = map.time};
    event.mapping = (struct mapping){
        .start = map.start,
        .last = map.start + MIN(map.length - 1, UINT64_MAX - map.start),
        .time = map.time,
        .map = (uint32_t)capture->catalog.maps.count,
    };
    VEC_PUSH(capture->catalog.maps, map);
    history_add(&capture->history, event);
}

void mappings_settle(struct capture *capture)
{
    VEC_EACH (object, capture->catalog.objects) {
        if (!object->path || object->build_id)
            continue;
        struct build_id listed = perf_features_build_id(&capture->file.features, object->path);
        if (build_id_known(&listed))
            object->build_id = alloc_string(build_id_to_text(&listed).text);
    }
}

struct symbol_search mappings_search(const struct capture *capture)
{
    struct symbol_search search = capture->options.search;
    search.arch = capture_arch(capture);
    return search;
}
