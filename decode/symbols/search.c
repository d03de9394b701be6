#include "decode/symbols/search.h"

#include "base/hash.h"
#include "base/text.h"
#include "decode/symbols/advice.h"
#include "decode/symbols/cache.h"
#include "decode/symbols/host.h"
#include "decode/symbols/lines.h"
#include "decode/symbols/perf_map.h"

#include <inttypes.h>
#include <unistd.h>

struct search_memory *search_memory_create(void)
{
    return alloc_zeroed(1, sizeof(struct search_memory));
}

void search_memory_trim(struct search_memory *memory)
{
    VEC_EACH (read, memory->kallsyms) {
        kallsyms_free(&(*read)->list);
        free((*read)->path);
        free((*read)->failure);
        free(*read);
    }
    VEC_FREE(memory->kallsyms);
}

void search_memory_destroy(struct search_memory *memory)
{
    if (!memory)
        return;
    search_memory_trim(memory);
    download_end(&memory->downloader);
    free(memory);
}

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

static void hunt_jit(struct hunt *hunt)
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

static void name_ksymbol(struct hunt *hunt)
{
    struct functions *functions = &hunt->image->functions;
    char *name = alloc_string(hunt->object->path);
    VEC_PUSH(functions->texts, name);
    VEC_PUSH(functions->all, (struct function){0, UINT64_MAX, name, 0, true});
    functions_settle_by_rank(functions);
    VEC_PUSH(hunt->image->addresses.all, (struct stretch){0, UINT64_MAX, 0});
    hunt->listing = alloc_string("the capture");
}

/* False if the object is of no kind that has names. */
static bool run(struct hunt *hunt)
{
    switch (hunt->object->kind) {
    case OBJECT_KERNEL: hunt_kernel(hunt); return true;
    case OBJECT_MODULE: hunt_module(hunt); return true;
    case OBJECT_VDSO: hunt_vdso(hunt); return true;
    case OBJECT_JIT: hunt_jit(hunt); return true;
    case OBJECT_KSYMBOL: name_ksymbol(hunt); return true;
    default:
        if (catalog_object_is_file(hunt->object))
            hunt_program(hunt);
        return catalog_object_is_file(hunt->object);
    }
}

static uint64_t mix_text(uint64_t stamp, const char *text)
{
    return hash_mix(stamp, text ? hash_bytes(text, strlen(text)) : 0);
}

/* Of all that decides where a search looks. */
static uint64_t stamp_options(const struct object *object, const struct symbol_search *search)
{
    char *cache = cache_folder();
    uint64_t stamp = mix_text(mix_text(mix_text(0, search->symfs), cache), download_servers());
    free(cache);
    if (catalog_object_is_kernel(object))
        stamp = mix_text(mix_text(mix_text(stamp, search->vmlinux), search->kallsyms), search->kcore_dir);
    return stamp;
}

/* Root sees addresses in /proc/kallsyms that others do not. */
static uint64_t stamp_start(const struct object *object, const struct symbol_search *search)
{
    bool asks_host = catalog_object_is_kernel(object) || object->kind == OBJECT_VDSO;
    return hash_mix(stamp_options(object, search),
                    asks_host && host_is_boot(search->boot_id) ? geteuid() + 1 : 0);
}

/* A perf map only ever grows. */
static char *identify(const struct hunt *hunt, const char *source)
{
    if (hunt->object->kind == OBJECT_JIT)
        return alloc_string("perf map");
    if (!hunt->listing && build_id_known(&hunt->id))
        return alloc_string(build_id_to_text(&hunt->id).text);
    return alloc_format("file %" PRIx64,
                        hunt_file_stamp(hunt->image->mapped ? hunt->image->mapped->path : source));
}

static void conclude(const struct hunt *hunt, struct finding *finding)
{
    const struct image *image = hunt->image;
    const struct downloader *downloader = &hunt->memory->downloader;
    const struct elf_file *file = image->symbols ? image->symbols : image->mapped;
    const char *source = hunt->listing ? hunt->listing : file ? file->path : NULL;
    if (source && image_function_count(image)) {
        finding->state = OBJECT_RESOLVED;
        finding->note = alloc_string(source);
        finding->gaps = advice_for_gaps(hunt, source);
        finding->identity = identify(hunt, source);
    } else {
        finding->state = file ? OBJECT_STRIPPED : hunt->refusal;
        finding->note = advice_for_nothing(hunt);
    }
    if (hunt->asked && downloader->failure && !downloader->slow)
        finding->unanswered = alloc_string(build_id_to_text(&hunt->id).text);
}

struct image *search_find(const struct object *object, const struct symbol_search *search,
                          struct finding *finding)
{
    struct hunt hunt = {object,
                        search,
                        search->memory ? search->memory : search_memory_create(),
                        alloc_zeroed(1, sizeof *hunt.image),
                        build_id_from_text(object->build_id ? object->build_id : ""),
                        .refusal = OBJECT_MISSING,
                        .stamp = stamp_start(object, search)};
    *finding = (struct finding){.state = OBJECT_UNUSABLE};
    if (run(&hunt))
        conclude(&hunt, finding);
    else
        finding->note = alloc_string("No file is behind this memory, so nothing names it.");
    finding->searched = buffer_take(&hunt.searched);
    finding->stamp = hunt.stamp | 1;
    free(hunt.reason);
    free(hunt.listing);
    if (!search->memory)
        search_memory_destroy(hunt.memory);
    if (finding->state == OBJECT_RESOLVED || finding->state == OBJECT_STRIPPED || hunt.image->code)
        return hunt.image;
    image_close(hunt.image);
    return NULL;
}

struct image *search_object(struct object *object, const struct symbol_search *search)
{
    struct finding finding;
    struct image *image = search_find(object, search, &finding);
    free(object->note);
    object->state = finding.state;
    object->note = finding.note;
    finding.note = NULL;
    finding_free(&finding);
    return image;
}

void finding_free(struct finding *finding)
{
    free(finding->note);
    free(finding->gaps);
    free(finding->identity);
    free(finding->searched);
    free(finding->unanswered);
    *finding = (struct finding){0};
}

static bool server_answers(const struct object *object, const struct symbol_search *search)
{
    struct downloader *downloader = &search->memory->downloader;
    struct build_id id = build_id_from_text(object->unanswered);
    free(download_file(downloader, build_id_to_text(&id).text, false, search->progress));
    return !downloader->failure || downloader->slow;
}

bool search_is_stale(const struct object *object, const struct symbol_search *search)
{
    uint64_t stamp = stamp_start(object, search);
    char *paths = alloc_string(object->searched ? object->searched : "");
    for (char *path = paths, *end; (end = strchr(path, '\n')); path = end + 1) {
        *end = '\0';
        stamp = hash_mix(stamp, hunt_file_stamp(path));
    }
    free(paths);
    return (stamp | 1) != object->stamp || (object->unanswered && server_answers(object, search));
}

static uint64_t mix_file(uint64_t stamp, char *path)
{
    stamp = hash_mix(stamp, path ? hunt_file_stamp(path) : 0);
    free(path);
    return stamp;
}

uint64_t search_stamp(const struct object *object, const struct symbol_search *search)
{
    uint64_t stamp = stamp_options(object, search);
    const char *symfs = search->symfs, *path = object->path ? object->path : "";
    struct build_id id = build_id_from_text(object->build_id ? object->build_id : "");
    bool vdso = object->kind == OBJECT_VDSO, kernel = object->kind == OBJECT_KERNEL;
    if (catalog_object_is_file(object))
        stamp = mix_file(stamp, alloc_format("%s%s", symfs ? symfs : "", path));
    if (symfs)
        stamp = mix_file(stamp, alloc_format("%s/%s", symfs,
                                             kernel ? "vmlinux"
                                             : vdso ? "vdso.so"
                                                    : text_basename(path)));
    if (build_id_known(&id)) {
        stamp = mix_file(stamp, cache_by_build_id(&id, vdso ? "vdso" : "elf"));
        stamp = mix_file(stamp, cache_entry(DEBUG_FOLDER, &id, ".debug"));
    }
    if (kernel)
        stamp = mix_file(mix_file(stamp, alloc_optional(search->vmlinux)), alloc_optional(search->kallsyms));
    return stamp | 1;
}
