/* The kernel and its modules. Names may come from ELF or kallsyms, and code from ELF or a copy of kcore. */
#include "decode/symbols/lookup_kallsyms.h"

#include "decode/base/text.h"
#include "decode/elf/elf_symbols.h"
#include "decode/elf/symbol_lines.h"
#include "decode/symbols/running_kernel.h"

/* A copy of the kernel's memory has the code as it ran, after the kernel patched and linked it. `probe` is an
 * offset that it must hold. */
static void try_kcore(struct lookup *lookup, uint64_t base, const uint64_t *probe)
{
    struct image *image = lookup->image;
    const char *folder = lookup->search->kcore_dir;
    struct elf_file *file = folder && (lookup->search->needs & NEED_CODE)
                                ? lookup_open(lookup, alloc_format("%s/kcore", folder))
                                : NULL;
    if (file && file->header.e_type == ET_CORE)
        segments_contents(file, -base, &image->contents);
    if (probe ? offset_ranges_find(&image->contents, *probe) != NULL : image->contents.all.count) {
        VEC_PUSH(image->files, image->code = file);
    } else {
        VEC_FREE(image->contents.all);
        elf_file_close(file);
    }
}

static void take_listing(struct lookup *lookup, const struct found_kallsyms *found, const char *module,
                         uint64_t shift)
{
    kallsyms_add(found->list, module, shift, &lookup->image->functions);
    lookup->listing = alloc_string(found->path);
    lookup->named = found->named;
}

/* `root` is a --symfs folder, or "". */
static void try_installed_vmlinux(struct lookup *lookup, const char *root)
{
    static const struct {
        const char *before, *after; /* the release */
    } places[] = {
        {"/boot/vmlinux-", ""},
        {"/lib/modules/", "/build/vmlinux"},
        {DEBUG_FOLDER "/boot/vmlinux-", ""},
        {DEBUG_FOLDER "/lib/modules/", "/vmlinux"},
    };
    const char *release = lookup->search->release;
    for (size_t i = 0; release && i < LENGTH(places); i++)
        lookup_try(lookup, alloc_format("%s%s%s%s", root, places[i].before, release, places[i].after),
                   *root ? PLACE_NAMED : PLACE_GUESSED);
}

static void find_vmlinux(struct lookup *lookup)
{
    if (lookup->search->vmlinux) {
        lookup_try(lookup, alloc_string(lookup->search->vmlinux), PLACE_NAMED);
        if (!lookup->image->files.count)
            return;
    }
    SYMFS_EACH (symfs, lookup->symfs) {
        lookup_try(lookup, alloc_format("%s/vmlinux", symfs), PLACE_NAMED);
        try_installed_vmlinux(lookup, symfs);
    }
    if (!*lookup->symfs)
        try_installed_vmlinux(lookup, "");
    lookup_by_build_id(lookup, "elf");
}

static uint64_t section_address(const struct elf_file *file, const char *name)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL;
         (section = elf_nextscn(file->elf, section)) && gelf_getshdr(section, &header);)
        if (strcmp(elf_file_section_name(file, &header), name) == 0)
            return header.sh_addr;
    return 0;
}

/* Where the anchor was linked, or 0. Without symbols, the two usual anchors are the starts of sections. */
static uint64_t linked_address(const struct image *image, const char *anchor)
{
    if (image->symbols)
        return elf_symbols_address(image->symbols, anchor);
    bool whole = strcmp(anchor, "_text") == 0;
    uint64_t head = whole ? section_address(image->files.at[0], ".head.text") : 0;
    uint64_t text = whole || strcmp(anchor, "_stext") == 0 ? section_address(image->files.at[0], ".text") : 0;
    return head && head < text ? head : text;
}

/* If the capture does not say where the kernel was, a kallsyms does; without both, it is where it was linked.
 */
static bool find_slide(struct lookup *lookup, const struct found_kallsyms *found, uint64_t *slide)
{
    const struct symbol_search *search = lookup->search;
    const struct elf_file *file = lookup->image->symbols ? lookup->image->symbols : lookup->image->mapped;
    const char *anchor = search->anchor                                          ? search->anchor
                         : found->list && kallsyms_address(found->list, "_text") ? "_text"
                                                                                 : "_stext";
    uint64_t linked = linked_address(lookup->image, anchor);
    uint64_t loaded = search->anchor ? search->anchor_address
                      : found->list  ? kallsyms_address(found->list, anchor)
                                     : 0;
    *slide = linked && loaded ? loaded - linked : 0;
    if (linked || !search->anchor || lookup_kernel_unmoved(search, section_address(file, ".text")))
        return true;
    lookup_refuse(lookup, OBJECT_UNUSABLE, file->path,
                  "was not used: it lacks %s, by which the capture places the kernel", anchor);
    return false;
}

void lookup_kernel(struct lookup *lookup)
{
    const struct symbol_search *search = lookup->search;
    struct image *image = lookup->image;
    find_vmlinux(lookup);
    /* What the user names is not quietly replaced by something else. */
    bool refused = search->vmlinux && !image->files.count;
    if (refused && !search->kallsyms)
        return;
    struct found_kallsyms found = {0};
    if (!image->symbols || !search->anchor || search->kallsyms)
        found = lookup_kallsyms(lookup, "");
    try_kcore(lookup, 0, NULL);
    lookup_download(lookup, !found.list);
    uint64_t slide = 0;
    if ((image->symbols || image->mapped) && !find_slide(lookup, &found, &slide))
        image->mapped = image->symbols = image->debug = NULL;
    VEC_PUSH(image->addresses.all, (struct offset_range){0, UINT64_MAX, -slide});
    if (!image->code && (image->code = image->mapped))
        segments_contents(image->code, slide, &image->contents);
    if (image->symbols)
        image_add_symbols(image);
    else if (found.list)
        take_listing(lookup, &found, "", found.slide - slide);
    /* For modules that have no map of their own. */
    if (found.has_modules)
        kallsyms_add(found.list, NULL, -slide, &image->functions);
    functions_settle(&image->functions);
    lookup_shared_dwarf(lookup);
}

char *lookup_module_name(const char *path)
{
    const char *start = path[0] == '[' ? path + 1 : text_basename(path);
    char *name = alloc_substring(start, strcspn(start, "].:"));
    for (char *dash = name; (dash = strchr(dash, '-'));)
        *dash = '_';
    return name;
}

struct module_index {
    struct lookup *lookup;
    const char *folder, *name;
    enum place place;
};

/* Each line of the index starts with a path and a colon. */
static void try_listed_module(void *context, char *line)
{
    const struct module_index *index = context;
    line[strcspn(line, ":")] = '\0';
    char *listed = lookup_module_name(line);
    if (strcmp(listed, index->name) == 0)
        lookup_try(index->lookup, alloc_format("%s/%s", index->folder, line), index->place);
    free(listed);
}

/* For a module that the capture only names. */
static void try_installed_module(struct lookup *lookup, const char *root, const char *name)
{
    if (lookup->object->path[0] != '[' || !lookup->search->release || lookup->image->mapped)
        return;
    char *folder = alloc_format("%s/lib/modules/%s", root, lookup->search->release);
    char *index = alloc_format("%s/modules.dep", folder);
    struct module_index reader = {lookup, folder, name, *root ? PLACE_NAMED : PLACE_GUESSED};
    if (lookup_look(lookup, index))
        lines_visit_file(index, try_listed_module, &reader, &(size_t){0}, &(struct error){""});
    free(index);
    free(folder);
}

/* Distributions compress modules, and a file may have dashes where the kernel has underscores. */
static void try_named_module(struct lookup *lookup, const char *symfs, const char *name)
{
    static const char *const endings[] = {"", ".xz", ".zst", ".gz"};
    char *dashed = alloc_string(name);
    for (char *at = dashed; (at = strchr(at, '_'));)
        *at = '-';
    for (size_t i = 0; i < LENGTH(endings) && !lookup->image->mapped; i++) {
        lookup_try(lookup, alloc_format("%s/%s.ko%s", symfs, name, endings[i]), PLACE_NAMED);
        if (strcmp(name, dashed) != 0)
            lookup_try(lookup, alloc_format("%s/%s.ko%s", symfs, dashed, endings[i]), PLACE_NAMED);
    }
    free(dashed);
}

/* What is loaded now, in the recorded boot and at the recorded address, is what was loaded then. */
static void learn_module_id(struct lookup *lookup, const char *name)
{
    if (build_id_known(&lookup->id) || !running_kernel_is_boot(lookup->search->boot_id) ||
        !lookup_is_loaded(lookup, name))
        return;
    char *notes = alloc_format("/sys/module/%s/notes/.note.gnu.build-id", name);
    lookup->id = running_kernel_note_build_id(notes);
    free(notes);
}

static void find_module_file(struct lookup *lookup, const char *name)
{
    const char *path = lookup->object->path;
    const char *ending = strstr(text_basename(path), ".ko");
    char *plain = ending ? alloc_format("%.*s.ko", (int)(ending - path), path) : alloc_format("%s.ko", name);
    learn_module_id(lookup, name);
    if (path[0] != '[' && strcmp(path, plain) != 0)
        lookup_by_path(lookup, path);
    lookup_by_path(lookup, plain);
    SYMFS_EACH (symfs, lookup->symfs) {
        try_named_module(lookup, symfs, name);
        try_installed_module(lookup, symfs, name);
    }
    if (!*lookup->symfs)
        try_installed_module(lookup, "", name);
    lookup_by_build_id(lookup, "elf");
    lookup_debug_file(lookup, plain);
    free(plain);
}

/* kallsyms comes first, as it also knows the parts of a module whose place its file does not tell. */
void lookup_module(struct lookup *lookup)
{
    struct image *image = lookup->image;
    unsigned needs = lookup->search->needs;
    char *name = lookup_module_name(lookup->object->path);
    image->base = lookup->object->base;
    struct found_kallsyms found = *name ? lookup_kallsyms(lookup, name) : (struct found_kallsyms){0};
    if (!found.list || needs != NEED_NAMES)
        find_module_file(lookup, name);
    try_kcore(lookup, image->base, &(uint64_t){0});
    lookup_download(lookup, !found.list);
    VEC_PUSH(image->addresses.all, (struct offset_range){0, UINT64_MAX, image->base});
    /* In its file, a module's calls lead nowhere yet. */
    if (!image->code && !(needs & NEED_LINKED_CODE) && (image->code = image->mapped))
        segments_module_contents(image->code, &image->contents);
    if (found.list)
        take_listing(lookup, &found, name, 0);
    else
        image_add_symbols(image);
    functions_settle(&image->functions);
    lookup_shared_dwarf(lookup);
    free(name);
}
