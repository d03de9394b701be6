#include "decode/symbols/search.h"

#include "decode/jit/jitdump_cache.h"
#include "decode/symbols/advice.h"
#include "decode/symbols/identity.h"
#include "decode/symbols/reach.h"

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
    VEC_EACH (map, memory->perf_maps)
        functions_release(*map);
    VEC_FREE(memory->perf_maps);
    jitdump_cache_destroy(memory->jitdumps);
    memory->jitdumps = NULL;
}

void search_memory_destroy(struct search_memory *memory)
{
    if (!memory)
        return;
    search_memory_trim(memory);
    debuginfod_close(&memory->downloader);
    free(memory);
}

/* False if the object is of no kind that has names. */
static bool run(struct lookup *lookup)
{
    switch (lookup->object->kind) {
    case OBJECT_KERNEL: lookup_kernel(lookup); return true;
    case OBJECT_MODULE: lookup_module(lookup); return true;
    case OBJECT_VDSO: lookup_vdso(lookup); return true;
    case OBJECT_JIT: lookup_jit(lookup); return true;
    case OBJECT_KSYMBOL: lookup_ksymbol(lookup); return true;
    default:
        if (catalog_object_is_file(lookup->object))
            lookup_program(lookup);
        return catalog_object_is_file(lookup->object);
    }
}

static void conclude(const struct lookup *lookup, bool identifies, struct search_result *result)
{
    const struct image *image = lookup->image;
    const struct downloader *downloader = &lookup->memory->downloader;
    const struct elf_file *file = image->symbols ? image->symbols : image->mapped;
    const char *source = lookup->listing ? lookup->listing : file ? file->path : NULL;
    if (source && image_function_count(image)) {
        result->state = OBJECT_RESOLVED;
        result->note = alloc_string(source);
        result->gaps = advice_for_gaps(lookup, source);
    } else {
        result->state = file ? OBJECT_STRIPPED : lookup->refusal;
        result->note = advice_for_nothing(lookup);
    }
    result->whole = image->symbols || lookup->listing;
    if (source && identifies)
        result->identity = identity_of(lookup);
    if (lookup->asked && downloader->failure && !downloader->slow)
        result->unanswered = alloc_string(build_id_to_text(&lookup->id).text);
}

/* An identity may cost reading a whole file. */
static struct image *find(const struct object *sought, const struct symbol_search *given, bool identifies,
                          struct search_result *result)
{
    struct object restricted = *sought, *object = &restricted;
    struct symbol_search allowed = *given, *search = &allowed;
    reach_restrict(object, search);
    struct lookup lookup = {object,
                            search,
                            search->memory ? search->memory : search_memory_create(),
                            alloc_zeroed(1, sizeof *lookup.image),
                            object->build_id ? build_id_from_text(object->build_id)
                                             : identity_build_id(object->identity),
                            .refusal = OBJECT_MISSING,
                            .symfs = lookup_symfs_folders(search),
                            .stamp = lookup_first_stamp(object, search)};
    *result = (struct search_result){.state = OBJECT_UNUSABLE};
    bool has_names = run(&lookup);
    lookup_capture(&lookup);
    if (has_names || lookup.listing)
        conclude(&lookup, identifies, result);
    else
        result->note = alloc_string("No file is behind this memory, so nothing names it.");
    result->searched = buffer_take(&lookup.searched);
    result->stamp = lookup.stamp | 1;
    free(lookup.reason);
    free(lookup.symfs);
    free(lookup.listing);
    if (!search->memory)
        search_memory_destroy(lookup.memory);
    if (result->state == OBJECT_RESOLVED || result->state == OBJECT_STRIPPED || lookup.image->code)
        return lookup.image;
    image_close(lookup.image);
    return NULL;
}

struct image *search_find(const struct object *object, const struct symbol_search *search,
                          struct search_result *result)
{
    return find(object, search, true, result);
}

struct image *search_object(struct object *object, const struct symbol_search *search)
{
    struct search_result result;
    struct image *image = find(object, search, false, &result);
    free(object->note);
    object->state = result.state;
    object->note = result.note;
    result.note = NULL;
    search_result_free(&result);
    return image;
}

void search_result_free(struct search_result *result)
{
    free(result->note);
    free(result->gaps);
    free(result->identity);
    free(result->searched);
    free(result->unanswered);
    *result = (struct search_result){0};
}
