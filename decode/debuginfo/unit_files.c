#include "decode/debuginfo/unit_files.h"

#include <dwarf.h>

enum {
    KEPT_ROWS = 32768,
    /* A new handle steps through all the units before the one that is wanted, so one that has come far is
     * kept for longer. */
    BYTES_PER_KEPT_ROW = 256,
};

/* Split units and type units cannot be found again by their offsets alone. */
static bool is_ordinary(struct image *image, Dwarf_Die *unit)
{
    return dwarf_cu_getdwarf(unit->cu) == image_dwarf(image) && dwarf_tag(unit) != DW_TAG_type_unit;
}

static bool find_in_scratch(struct unit_files *files, Dwarf_Die *unit, Dwarf_Die *same)
{
    Dwarf_Off offset = dwarf_dieoffset(unit);
    if (!files->scratch || files->rows > KEPT_ROWS + offset / BYTES_PER_KEPT_ROW) {
        dwarf_end(files->scratch);
        files->scratch = dwarf_begin_elf(dwarf_getelf(image_dwarf(files->image)), DWARF_C_READ, NULL);
        files->rows = 0;
        if (files->scratch && image_shared_dwarf(files->image))
            dwarf_setalt(files->scratch, image_shared_dwarf(files->image));
    }
    return files->scratch && dwarf_offdie(files->scratch, offset, same) && same->addr == unit->addr;
}

static void read_unit(struct unit_files *files, Dwarf_Die *unit)
{
    Dwarf_Die same;
    Dwarf_Files *list;
    Dwarf_Lines *rows;
    size_t count;
    if (is_ordinary(files->image, unit) && find_in_scratch(files, unit, &same)) {
        unit = &same;
        files->rows += dwarf_getsrclines(unit, &rows, &count) == 0 ? count : 0;
    }
    if (dwarf_getsrcfiles(unit, &list, &count) != 0)
        count = 0;
    for (size_t i = 0; i < count; i++) {
        const char *name = dwarf_filesrc(list, i, NULL, NULL);
        VEC_PUSH(files->numbers, name ? string_pool_add(&files->names, name) : HASH_INDEX_NONE);
    }
    VEC_PUSH(files->ends, files->numbers.count);
}

/* dwarf_decl_file takes DWARF 5's file 0 for none. */
const char *unit_files_find(struct unit_files *files, Dwarf_Die *die)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file;
    Dwarf_Half version;
    Dwarf_Die unit;
    if (dwarf_formudata(dwarf_attr_integrate(die, DW_AT_decl_file, &attribute), &file) != 0 ||
        !dwarf_cu_die(attribute.cu, &unit, &version, NULL, NULL, NULL, NULL, NULL) || (!file && version < 5))
        return NULL;
    files->units.width = 1;
    uint32_t number = hash_index_add(&files->units, &(uint64_t){(uintptr_t)attribute.cu});
    if (number == files->ends.count)
        read_unit(files, &unit);
    size_t first = number ? files->ends.at[number - 1] : 0;
    uint32_t name = file < files->ends.at[number] - first ? files->numbers.at[first + file] : HASH_INDEX_NONE;
    return name == HASH_INDEX_NONE ? NULL : string_pool_text(&files->names, name);
}

void unit_files_free(struct unit_files *files)
{
    dwarf_end(files->scratch);
    hash_index_free(&files->units);
    VEC_FREE(files->ends);
    VEC_FREE(files->numbers);
    string_pool_free(&files->names);
}
