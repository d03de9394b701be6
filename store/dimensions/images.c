#include "store/dimensions/images.h"

#include "store/dimensions/binary_cache.h"

#include <gelf.h>

enum {
    NEAR_ROWS = 8 /* more than a file has maps */
};

/* A kernel's map does not go by its file. All of the kernel was moved alike, so any place in it will do. */
static bool find_kernel_bias(const struct map *map, const struct image *image, uint64_t *bias)
{
    uint64_t address;
    bool found = image_address_of(image, map->file_offset, &address);
    *bias = map->start - address;
    return found;
}

static bool maps_part_of(const struct map *map, const GElf_Phdr *segment)
{
    return segment->p_type == PT_LOAD && segment->p_offset < map->file_offset + map->length &&
           map->file_offset < segment->p_offset + segment->p_filesz;
}

static uint64_t bias_as(const struct map *map, const GElf_Phdr *segment)
{
    return map->start - map->file_offset + segment->p_offset - segment->p_vaddr;
}

/* How many of the maps that were reported together with one are segments of its file at this bias. */
static size_t count_agreeing(const struct catalog *catalog, uint32_t row, Elf *elf, uint64_t bias)
{
    const struct map *map = &catalog->maps.at[row];
    size_t count = 0;
    GElf_Phdr segment;
    for (size_t near = row - MIN(row, NEAR_ROWS); near < MIN(row + NEAR_ROWS, catalog->maps.count); near++) {
        const struct map *other = &catalog->maps.at[near];
        bool together =
                 other->space == map->space && other->object == map->object && other->time == map->time,
             agrees = false;
        for (int i = 0; together && gelf_getphdr(elf, i, &segment); i++)
            agrees |= maps_part_of(other, &segment) && bias_as(other, &segment) == bias;
        count += agrees;
    }
    return count;
}

/* lld lets segments share a page of the file, so a map of data can have the offset of the code. It may be
 * called executable too, under READ_IMPLIES_EXEC or by an emulator. Its neighbours show which it is. */
static bool is_map_of_data(const struct catalog *catalog, uint32_t row, Elf *elf, uint64_t bias_as_code)
{
    const struct map *map = &catalog->maps.at[row];
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
        if (maps_part_of(map, &segment) && !(segment.p_flags & PF_X) &&
            count_agreeing(catalog, row, elf, bias_as(map, &segment)) >
                count_agreeing(catalog, row, elf, bias_as_code))
            return true;
    return false;
}

static void place(struct images *images, const struct catalog *catalog, uint32_t row, struct image *image)
{
    const struct map *map = &catalog->maps.at[row];
    bool is_kernel = catalog->objects.at[map->object].kind == OBJECT_KERNEL;
    struct loaded_image loaded = {row, .code_end = map->start + map->length};
    bool holds_code = is_kernel && find_kernel_bias(map, image, &loaded.bias);
    GElf_Phdr segment;
    for (int i = 0; !is_kernel && gelf_getphdr(image_elf(image), i, &segment); i++) {
        if ((segment.p_flags & PF_X) && maps_part_of(map, &segment)) {
            holds_code = true;
            loaded.bias = bias_as(map, &segment);
            loaded.code_end = loaded.bias + segment.p_vaddr + segment.p_filesz;
        }
    }
    if (!holds_code || (!is_kernel && is_map_of_data(catalog, row, image_elf(image), loaded.bias)))
        return;
    for (int i = 0; gelf_getphdr(image_elf(image), i, &segment); i++) {
        uint64_t start = segment.p_vaddr + loaded.bias, end = start + segment.p_memsz;
        bool is_per_cpu = is_kernel && !(segment.p_vaddr >> 63); /* x86 has that at 0 */
        if (segment.p_type != PT_LOAD || is_per_cpu || start >= end)
            continue;
        spaces_map(&images->spaces, (uint32_t)map->space,
                   (struct mapping){start, end - 1, map->time, .map = (uint32_t)images->all.count});
        loaded.end = MAX(loaded.end, end);
    }
    VEC_PUSH(images->all, loaded);
}

/* Our recorder notes what was unmapped, as maps of no object. An image's data goes with its code. */
static void remove_unmapped(struct images *images, const struct catalog *catalog)
{
    VEC(struct mapping) gone = {0}; /* `map` is the row that says so */
    VEC_EACH (map, catalog->maps) {
        if (map->object || !map->space || !map->length)
            continue;
        const struct loaded_image *image =
            &images->all.at[spaces_find(&images->spaces, (uint32_t)map->space, map->start, map->time).map];
        if (map->start < image->code_end && image->code_end - map->start <= map->length)
            VEC_PUSH(gone, (struct mapping){map->start, image->end - 1, map->time,
                                            (uint32_t)(map - catalog->maps.at)});
    }
    VEC_EACH (range, gone)
        spaces_map(&images->spaces, (uint32_t)catalog->maps.at[range->map].space,
                   (struct mapping){range->start, range->last, range->time, .map = 0});
    spaces_index(&images->spaces);
    VEC_FREE(gone);
}

bool images_place(struct images *images, struct session *session, const bool *wanted,
                  struct progress *progress, struct error *error)
{
    const struct catalog *catalog = &session->store->catalog;
    *images = (struct images){0};
    map_cache_make_spaces(catalog, &images->spaces);
    VEC_PUSH(images->all, (struct loaded_image){0});
    if (!binary_cache_enter(session->binary_cache, progress, error))
        return false;
    bool ok = true;
    progress_begin(progress, "Opening binaries", catalog->maps.count);
    for (uint32_t row = 1; row < catalog->maps.count && (ok = progress_step(progress, 1, error)); row++) {
        const struct map *map = &catalog->maps.at[row];
        struct image *image = map->space && map->executable && wanted[map->object]
                                  ? binary_cache_binary(session->binary_cache, map->object)->image
                                  : NULL;
        if (image && image_elf(image))
            place(images, catalog, row, image);
    }
    binary_cache_leave(session->binary_cache);
    spaces_index(&images->spaces);
    remove_unmapped(images, catalog);
    return ok;
}

void images_free(struct images *images)
{
    spaces_free(&images->spaces);
    VEC_FREE(images->all);
}

/* An image is gone once another file lies there, or anything that begins over its code. The map of the code
 * does not say where that ends: loaders map a whole image with its first segment, which on AArch64 is the
 * code, and then lay the data and .bss over the rest. */
static bool replaces(const struct catalog *catalog, const struct map *later, const struct loaded_image *image)
{
    const struct map *code = &catalog->maps.at[image->map];
    if (later->time <= code->time || later->object == code->object)
        return false;
    return catalog_object_is_file(&catalog->objects.at[later->object]) || later->start < image->code_end;
}

void images_find(const struct images *images, struct scan *scan, struct resolved_addresses *located)
{
    const struct catalog *catalog = &scan->session->store->catalog;
    if (images->all.count == 1) {
        memset(located->images, 0, scan->count * sizeof *located->images);
        return;
    }
    map_cache_run(&located->in_images, &images->spaces, scan, scan_field(scan, FIELD_VADDR), located->images);
    for (size_t i = 0; i < scan->count; i++)
        if (located->images[i] &&
            replaces(catalog, &catalog->maps.at[located->maps[i]], &images->all.at[located->images[i]]))
            located->images[i] = 0;
}
