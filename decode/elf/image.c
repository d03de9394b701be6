#include "decode/elf/image_state.h"

#include "decode/base/bytes.h"
#include "decode/elf/elf_symbols.h"
#include "decode/elf/sections.h"
#include "decode/jit/jitdump.h"

struct image *image_open(const char *path, struct error *error)
{
    struct elf_file *file = elf_file_open(path, false, error);
    if (file && (file->header.e_type == ET_EXEC || file->header.e_type == ET_DYN)) {
        struct image *image = alloc_zeroed(1, sizeof *image);
        image_adopt(image, file);
        return image;
    }
    if (file)
        error_format(error, "is not a program or a shared library");
    elf_file_close(file);
    return NULL;
}

void image_adopt(struct image *image, struct elf_file *file)
{
    if (!image->mapped && file->has_code)
        image->mapped = file;
    if (!image->symbols && file->has_symbols)
        image->symbols = file;
    if (!image->debug && file->has_dwarf)
        image->debug = file;
    if (!image->frames && sections_has(file, ".debug_frame"))
        image->frames = file;
    if (file == image->mapped || file == image->symbols || file == image->debug || file == image->frames ||
        !image->files.count)
        VEC_PUSH(image->files, file);
    else
        elf_file_close(file);
}

void image_close(struct image *image)
{
    if (!image)
        return;
    image_end_dwarf(image);
    VEC_EACH (page, image->pages)
        free(*page);
    VEC_FREE(image->pages);
    VEC_EACH (file, image->files)
        elf_file_close(*file);
    VEC_FREE(image->files);
    VEC_FREE(image->addresses.all);
    VEC_FREE(image->contents.all);
    functions_free(&image->functions);
    functions_free(&image->stubs);
    jitdump_release(image->jitdump);
    free(image);
}

struct build_id image_build_id(const struct image *image)
{
    return image->files.count ? image->files.at[0]->id : (struct build_id){{0}};
}

unsigned image_machine(const struct image *image)
{
    if (image->jitdump)
        return image->jitdump->header.machine;
    return image->files.count ? image->files.at[0]->header.e_machine : EM_NONE;
}

unsigned image_machine_of_arch(const char *arch)
{
    if (arch && (strcmp(arch, "aarch64") == 0 || strcmp(arch, "arm64") == 0))
        return EM_AARCH64;
    return arch && strcmp(arch, "x86_64") == 0 ? EM_X86_64 : EM_NONE;
}

void image_add_symbols(struct image *image)
{
    const struct elf_file *table = image->symbols ? image->symbols : image->embedded;
    if (table)
        elf_symbols_add(table, image->base, &image->functions);
    if (image->mapped && image->mapped != table)
        elf_symbols_add(image->mapped, image->base, &image->functions);
}

void image_add_variables(const struct image *image, struct functions *variables)
{
    const struct elf_file *file = image->symbols ? image->symbols : image->mapped;
    if (file)
        elf_symbols_add_variables(file, variables);
}

void image_assemble(struct image *image, bool with_names)
{
    image->code = image->mapped;
    if (image->code)
        VEC_PUSH(image->contents.all, (struct offset_range){0, image->code->size, 0});
    segments_addresses(image->mapped ? image->mapped : image->files.at[0], &image->addresses);
    if (image_is_generated(image)) /* there is one for each function, and so thousands */
        elf_file_release_descriptor(image->mapped);
    if (!with_names)
        return;
    image_add_symbols(image);
    functions_settle(&image->functions);
    if (image->mapped)
        elf_symbols_stubs(image->mapped, &image->functions, &image->stubs);
}

static size_t first_load(const struct image *image)
{
    return functions_count(&image->functions) + image->stubs.all.count;
}

size_t image_function_count(const struct image *image)
{
    return first_load(image) + (image->jitdump ? image->jitdump->loads.count : 0);
}

bool image_address_of(const struct image *image, uint64_t offset, uint64_t *address)
{
    const struct offset_range *range = offset_ranges_find(&image->addresses, offset);
    *address = range ? offset - range->offset + range->target : 0;
    return range;
}

bool image_offset_of(const struct image *image, uint64_t address, uint64_t *offset)
{
    VEC_EACH (range, image->addresses.all) {
        *offset = address - range->target + range->offset;
        if (address - range->target < range->size)
            return true;
    }
    return false;
}

/* A perf map knows no better than the dump what the dump has. */
static bool is_in_jitdump(const struct image *image, uint64_t address)
{
    if (!image->jitdump || image->jit_version == JITDUMP_NO_CODE)
        return false;
    struct jitdump_cover cover = jitdump_cover(image->jitdump, address);
    return jitdump_cover_next(&cover);
}

size_t image_find(const struct image *image, uint64_t offset)
{
    uint64_t address;
    if (!image_address_of(image, offset, &address))
        return SIZE_MAX;
    if (is_in_jitdump(image, address)) {
        size_t load = jitdump_find(image->jitdump, image->jit_version, address);
        return load == SIZE_MAX ? load : first_load(image) + load;
    }
    size_t index = functions_find(&image->functions, address);
    if (index != SIZE_MAX)
        return index;
    index = functions_find(&image->stubs, address);
    return index == SIZE_MAX ? index : functions_count(&image->functions) + index;
}

static const struct function *function_at(const struct image *image, size_t index)
{
    size_t own = functions_count(&image->functions);
    if (index >= first_load(image))
        return jitdump_function(image->jitdump, index - first_load(image));
    return index < own ? functions_at(&image->functions, index) : &image->stubs.all.at[index - own];
}

const struct function *image_function(const struct image *image, size_t index)
{
    const struct function *function = function_at(image, index);
    string_heap_touch(functions_heap_of(&image->functions, function->name), function->name);
    return function;
}

struct function image_read_function(const struct image *image, size_t index, struct buffer *scratch)
{
    struct function function = *function_at(image, index);
    function.name =
        string_heap_read(functions_heap_of(&image->functions, function.name), function.name, 1, scratch);
    return function;
}

uint32_t image_name_place(const struct image *image, size_t index)
{
    return (uint32_t)(uintptr_t)function_at(image, index)->name;
}

void image_move_to_file(struct image *image)
{
    functions_move_to_file(&image->functions);
}

void image_drop_pages(const struct image *image)
{
    functions_drop_pages(&image->functions);
}

bool image_is_generated(const struct image *image)
{
    return image->mapped && image->mapped->is_generated;
}

struct jitdump *image_jitdump(const struct image *image, uint32_t *version)
{
    *version = image->jit_version;
    return image->jitdump;
}

uint64_t image_modified(const struct image *image)
{
    uint64_t oldest = image->jitdump ? image->jitdump->modified : 0;
    VEC_EACH (file, image->files)
        if ((*file)->modified && *file != image->shared_debug)
            oldest = oldest ? MIN(oldest, (*file)->modified) : (*file)->modified;
    return oldest;
}

bool image_has_debug_frame(const struct image *image)
{
    return image->frames;
}

bool image_has_code(const struct image *image)
{
    return image->code || image->jitdump;
}

static size_t read_jit_code(const struct image *image, uint64_t address, void *into, size_t size)
{
    uint64_t last;
    const struct jit_load *load = jitdump_code_at(image->jitdump, image->jit_version, address, &last);
    if (!load || (load->moved && image->only_linked_code))
        return 0;
    size = MIN(size, last - address + 1);
    return jitdump_read(image->jitdump, load, address, into, size) ? size : 0;
}

size_t image_read(const struct image *image, uint64_t offset, void *into, size_t size)
{
    if (image->jitdump)
        return read_jit_code(image, offset, into, size);
    const struct offset_range *range = offset_ranges_find(&image->contents, offset);
    if (!range)
        return 0;
    uint64_t skipped = offset - range->offset;
    return elf_file_read(image->code, range->target + skipped, into, MIN(size, range->size - skipped));
}

Elf *image_elf(struct image *image)
{
    return image->mapped ? image->mapped->elf : image->symbols ? image->symbols->elf : NULL;
}

Elf *image_symbols_elf(struct image *image)
{
    return image->symbols ? image->symbols->elf : image_elf(image);
}

/* Pages overlap by a word, so that none is read from two. */
static const uint8_t *bytes_at(struct image *image, uint64_t offset)
{
    enum {
        PAGE = 16384
    };
    while (image->pages.count <= offset / PAGE)
        VEC_PUSH(image->pages, NULL);
    uint8_t **page = &image->pages.at[offset / PAGE];
    if (!*page) {
        *page = alloc_zeroed(PAGE + 8, 1);
        elf_file_read(image->mapped, offset / PAGE * PAGE, *page, PAGE + 8);
    }
    return *page + offset % PAGE;
}

bool image_read_word(struct image *image, uint64_t address, uint64_t *word)
{
    VEC_EACH (range, image->addresses.all) {
        uint64_t offset = address - range->target + range->offset;
        if (address - range->target < range->size && image->mapped && offset < image->mapped->size) {
            *word = bytes_u64(bytes_at(image, offset));
            return true;
        }
    }
    return false;
}

bool image_unwind_index(struct image *image, struct unwind_index *index)
{
    /* Version 1, and the encodings that linkers use: a 4-byte pointer, a 4-byte count, 4-byte offsets. */
    const uint32_t usual = 0x3B031B01;
    GElf_Phdr segment = {0};
    for (int i = 0; segment.p_type != PT_GNU_EH_FRAME; i++)
        if (!image->mapped || !gelf_getphdr(image->mapped->elf, i, &segment))
            return false;
    uint64_t header = segment.p_vaddr, start, count;
    if (!image_read_word(image, header, &start) || (uint32_t)start != usual ||
        !image_read_word(image, header + 8, &count))
        return false;
    *index = (struct unwind_index){header, header + 12, (uint32_t)count};
    return true;
}
