#include "decode/capture/mappings.h"

#include "decode/base/text.h"
#include "decode/capture/capture.h"
#include "decode/perf/record_parse.h"
#include "decode/symbols/running_kernel.h"

#include <sys/utsname.h>

#define KERNEL_OBJECT "[kernel.kallsyms]"
#define UPPER_HALF (UINT64_C(1) << 63)

struct object_key {
    uint32_t path;
    struct build_id build_id;
    uint64_t kind, base, owner;
    struct file_key file;
};

enum {
    OBJECT_KEY_WORDS = sizeof(struct object_key) / 8,
    KSYMBOL_REMOVED = 1,
};

void mappings_init(struct mappings *mappings)
{
    *mappings = (struct mappings){.object_keys.width = OBJECT_KEY_WORDS};
}

void mappings_free_indexes(struct mappings *mappings)
{
    hash_index_free(&mappings->object_keys);
    string_pool_free(&mappings->paths);
    anonymous_free(&mappings->anonymous);
}

void mappings_free(struct mappings *mappings)
{
    mappings_free_indexes(mappings);
    builds_free(&mappings->builds);
    jit_dumps_free(&mappings->dumps);
    free(mappings->anchor);
    free(mappings->boot_id);
}

static void note_build_id(struct object *object, struct build_id id)
{
    if (!object->build_id && build_id_known(&id))
        object->build_id = alloc_string(build_id_to_text(&id).text);
}

static uint64_t object_for(struct capture *capture, const char *path, struct object_key key)
{
    uint64_t words[OBJECT_KEY_WORDS];
    key.path = string_pool_add(&capture->mappings.paths, path);
    memcpy(words, &key, sizeof words);
    uint64_t object = hash_index_add(&capture->mappings.object_keys, words) + UINT64_C(1);
    if (object == capture->catalog.objects.count) {
        VEC_PUSH(capture->catalog.objects,
                 (struct object){.path = alloc_string(path), .kind = (int64_t)key.kind, .base = key.base});
        note_build_id(&VEC_LAST(capture->catalog.objects), key.build_id);
    }
    return object;
}

static void add_map(struct capture *capture, const struct perf_mmap *mmap, uint64_t time, uint64_t object)
{
    struct history_event event = {.change = HISTORY_MAP,
                                  .pid = mmap->task.pid,
                                  .tid = mmap->task.tid,
                                  .executable = mmap->executable,
                                  .time = time};
    event.mapping = (struct mapping){
        .start = mmap->start,
        .last = mmap->start + MIN(mmap->length - 1, UINT64_MAX - mmap->start),
        .time = time,
        .map = (uint32_t)capture->catalog.maps.count,
    };
    VEC_PUSH(capture->catalog.maps, (struct map){.pid = MAX(mmap->task.pid, -1),
                                                 time,
                                                 mmap->start,
                                                 mmap->length,
                                                 mmap->file_offset,
                                                 object,
                                                 .shared = mmap->shared,
                                                 .executable = mmap->executable || mmap->task.pid == -1,
                                                 .device = mmap->inode ? (int64_t)mmap->device : ABSENT,
                                                 .inode = mmap->inode ? (int64_t)mmap->inode : ABSENT});
    history_add(&capture->history, event);
}

static uint64_t kernel_object(struct capture *capture)
{
    capture->mappings.kernel = object_for(capture, KERNEL_OBJECT, (struct object_key){.kind = OBJECT_KERNEL});
    return capture->mappings.kernel;
}

/* Without a map of its own, the kernel has the upper part of the address space. This must come before its
 * modules, since a later map hides an earlier one. */
static void assume_kernel(struct capture *capture)
{
    if (capture->mappings.kernel)
        return;
    uint64_t start = capture_arch_is_narrow(capture) ? NARROW_KERNEL_LOWEST_START : UPPER_HALF;
    struct perf_mmap all = {.task = {-1, 0}, .start = start, .length = -start, .file_offset = start};
    add_map(capture, &all, 0, kernel_object(capture));
}

/* The kernel's map is named for a symbol, as in "[kernel.kallsyms]_text", whose address stands in place of
 * the file offset. That is 0 if it was hidden from the recorder. */
static uint64_t take_kernel(struct capture *capture, struct perf_mmap *mmap, const char *anchor)
{
    uint64_t number = kernel_object(capture);
    note_build_id(&capture->catalog.objects.at[number], mmap->build_id);
    if (!capture->mappings.anchor && *anchor && mmap->file_offset) {
        capture->mappings.anchor = alloc_string(anchor);
        capture->mappings.anchor_address = mmap->file_offset;
    }
    mmap->file_offset = mmap->start;
    return number;
}

/* "[ext4]", or a path to ext4.ko, which may be compressed. */
static bool is_module(const char *path)
{
    return path[0] == '[' ? text_ends_with(path, "]") : strstr(text_basename(path), ".ko") != NULL;
}

uint64_t mappings_jit_object(struct capture *capture, const char *path, uint64_t owner)
{
    return object_for(capture, path, (struct object_key){.kind = OBJECT_JIT, .owner = owner});
}

uint64_t mappings_jit_version(struct capture *capture, const char *path, uint64_t object, uint32_t version)
{
    return object_for(capture, path,
                      (struct object_key){.kind = OBJECT_JIT, .base = version, .owner = object});
}

/* Also makes the map's file offset what the object's kind wants. */
static uint64_t take_object(struct capture *capture, struct perf_mmap *mmap, const char *path)
{
    struct object_key key = {.build_id = mmap->build_id};
    if (text_starts_with(path, KERNEL_OBJECT))
        return take_kernel(capture, mmap, path + strlen(KERNEL_OBJECT));
    if (mmap->task.pid == -1)
        assume_kernel(capture);
    if (mmap->task.pid == -1 && is_module(path)) {
        key.kind = OBJECT_MODULE;
        key.base = mmap->start;
        mmap->file_offset = 0;
    } else if (strcmp(path, "[vdso]") == 0) {
        /* A 32-bit process has another vDSO under the same name. */
        bool narrow = !(mmap->start >> 32) && image_machine_of_arch(capture_arch(capture));
        path = narrow ? "[vdso32]" : path;
        key.kind = OBJECT_VDSO;
        mmap->file_offset = 0;
    } else if (!anonymous_is_memory(path)) {
        key.file =
            builds_key(&capture->mappings.builds, string_pool_add(&capture->mappings.paths, path), mmap);
    }
    uint64_t object = object_for(capture, path, key);
    builds_note(&capture->catalog.objects.at[object], mmap);
    file_symbols_place(&capture->file.features.symbols, path, mmap);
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
    uint64_t object = strcmp(path, META_UNMAPPED) == 0 ? 0 : take_object(capture, &mmap, path);
    add_map(capture, &mmap, recorder_meta_map_time(record), object);
    free(path);
}

void mappings_take_ksymbol(struct capture *capture, struct perf_record *record)
{
    struct perf_mmap code = {.task = {-1, 0}, .start = cursor_u64(&record->body)};
    code.length = cursor_u32(&record->body);
    bool removed = cursor_u32(&record->body) >> 16 & KSYMBOL_REMOVED;
    char *name = perf_read_text(record);
    if (!record->body.overrun && code.length && (removed || *name)) {
        assume_kernel(capture);
        code.file_offset = removed ? code.start : 0;
        add_map(capture, &code, perf_record_time(record),
                removed ? 0 : object_for(capture, name, (struct object_key){.kind = OBJECT_KSYMBOL}));
    }
    free(name);
}

/* perf does not record which boot it ran in. Whoever relies on this also checks the addresses. */
static bool seems_of_this_boot(const struct capture *capture)
{
    const struct perf_features *features = &capture->file.features;
    const struct object *kernel = &capture->catalog.objects.at[capture->mappings.kernel];
    struct utsname system;
    if (!capture->mappings.anchor || uname(&system) != 0 || !text_same(features->hostname, system.nodename) ||
        !text_same(features->release, system.release) ||
        (capture->options.modified &&
         (int64_t)(capture->options.modified / 1000000000) < running_kernel_boot_time()))
        return false;
    struct build_id own = running_kernel_kernel_build_id();
    return !kernel->build_id || text_same(kernel->build_id, build_id_to_text(&own).text);
}

/* Where perf found the kernel's image, it lists the build ID under that file's path. */
static void note_vmlinux(const struct perf_features *features, struct object *kernel)
{
    for (size_t i = 0; !kernel->build_id && i < features->build_ids.count; i++)
        if (text_starts_with(text_basename(string_pool_text(&features->build_id_paths, i)), "vmlinux"))
            note_build_id(kernel, features->build_ids.at[i]);
}

void mappings_settle(struct capture *capture)
{
    assume_kernel(capture);
    builds_settle(&capture->mappings.builds, capture);
    note_vmlinux(&capture->file.features, &capture->catalog.objects.at[capture->mappings.kernel]);
    if (!capture->mappings.boot_id && seems_of_this_boot(capture))
        capture->mappings.boot_id = running_kernel_boot_id();
}

void mappings_settle_anonymous(struct capture *capture)
{
    anonymous_settle(&capture->mappings.anonymous, capture);
    jit_dumps_settle(&capture->mappings.dumps, capture);
}

struct symbol_search mappings_search(const struct capture *capture)
{
    struct symbol_search search = capture->options.search;
    search.host = capture->file.features.hostname;
    search.in_capture = &capture->file.features.symbols;
    search.began = capture->mappings.builds.began;
    search.ended = capture->mappings.builds.ended;
    search.arch = capture_arch(capture);
    search.release = capture->file.features.release;
    search.kernel_id = capture->catalog.objects.at[capture->mappings.kernel].build_id;
    search.anchor = capture->mappings.anchor;
    search.anchor_address = capture->mappings.anchor_address;
    const struct recorder_identity *identity = &capture->recorder_meta.identity;
    search.boot_id = identity->boot[0] ? identity->boot : capture->mappings.boot_id;
    search.recording_id = identity->recording[0] ? identity->recording : NULL;
    search.jitdumps = capture->mappings.dumps.cache;
    search.needs = NEED_NAMES | NEED_CODE | NEED_LINKED_CODE;
    return search;
}
