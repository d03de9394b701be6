/* Each unit of a package is shown to libdw as an ELF file of its own. They all share one copy of the
 * sections. */
#include "decode/elf/split_units.h"

#include "decode/base/bytes.h"
#include "decode/base/hash_index.h"
#include "decode/base/text.h"
#include "decode/elf/image_state.h"
#include "decode/elf/sections.h"

#include <dwarf.h>

enum part {
    PART_INFO,
    PART_ABBREV,
    PART_STR_OFFSETS,
    PART_RNGLISTS,
    PART_LOCLISTS,
    PART_LOC,
    PART_STR,
    PART_ADDR, /* from here on they are the program's */
    PART_RANGES,
    PART_LINE,
    PART_LINE_STR,
    PARTS,
};

enum {
    LIST_PADDING = 8, /* libdw takes the offsets 0 and 1 of a list for something else */
    INDEX_HEADER_BYTES = 16,
};

/* `column` is its number in the package's index; 0 if the units share all of it. */
static const struct {
    const char *name;
    uint32_t column;
} parts[PARTS] = {{".debug_info", 1},     {".debug_abbrev", 3},   {".debug_str_offsets", 6},
                  {".debug_rnglists", 8}, {".debug_loclists", 5}, {".debug_loc", 5},
                  {".debug_str", 0},      {".debug_addr", 0},     {".debug_ranges", 0},
                  {".debug_line", 0},     {".debug_line_str", 0}};

struct packaged_unit {
    uint32_t row; /* in the index, from 1 */
    Elf *elf;
    Dwarf *dwarf;
};

struct package {
    char *path;
    bool tried;
    struct buffer index;
    uint32_t version, columns, rows;
    size_t
        tables; /* where the index has its columns' numbers, then the rows of offsets, then those of sizes */
    struct hash_index ids;
    VEC(struct packaged_unit) units; /* as numbered by `ids` */
    struct buffer bytes;             /* room for the header of each unit, and then the sections */
    struct section sections[PARTS];
};

static void add_place(struct image *image, char *path)
{
    struct package *package = alloc_zeroed(1, sizeof *package);
    *package = (struct package){.path = path, .ids.width = 1};
    VEC_PUSH(image->packages, package);
}

void split_units_locate(struct image *image, const char *path, char *const *symfs)
{
    const char *debug = image->debug ? image->debug->path : NULL;
    if (!debug)
        return;
    add_place(image, alloc_format("%s.dwp", debug));
    if (text_ends_with(debug, ".debug"))
        add_place(image, alloc_format("%.*s.dwp", (int)(strlen(debug) - strlen(".debug")), debug));
    if (!*symfs) {
        add_place(image, alloc_format("%s.dwp", path));
        add_place(image, alloc_format("/usr/lib/debug%s.dwp", path));
    }
    for (; *symfs; symfs++) {
        add_place(image, alloc_format("%s%s.dwp", *symfs, path));
        add_place(image, alloc_format("%s/usr/lib/debug%s.dwp", *symfs, path));
        add_place(image, alloc_format("%s/%s.dwp", *symfs, text_basename(path)));
    }
}

/* libdw tries the name beside the debug file, and then in the folder of the compilation. */
static void list_dwo_places(Dwarf_Die *skeleton, const char *debug,
                            void (*visit)(void *context, const char *path), void *context)
{
    Dwarf_Attribute attribute;
    unsigned which = dwarf_hasattr(skeleton, DW_AT_dwo_name) ? DW_AT_dwo_name : DW_AT_GNU_dwo_name;
    const char *name = dwarf_formstring(dwarf_attr(skeleton, which, &attribute));
    const char *folders[] = {".", dwarf_formstring(dwarf_attr(skeleton, DW_AT_comp_dir, &attribute))};
    for (size_t i = 0; name && i < LENGTH(folders) && folders[i]; i++) {
        int beside = folders[i][0] == '/' ? 0 : (int)(text_basename(debug) - debug);
        char *path =
            name[0] == '/' ? alloc_string(name) : alloc_format("%.*s%s/%s", beside, debug, folders[i], name);
        visit(context, path);
        free(path);
    }
}

bool split_units_list_places(struct image *image, void (*visit)(void *context, const char *path),
                             void *context)
{
    if (!image->dwarf || !image->debug)
        return false;
    char *debug = realpath(image->debug->path, NULL);
    bool is_split = false;
    uint8_t type;
    Dwarf_Die unit;
    for (Dwarf_CU *at = NULL; dwarf_get_units(image->dwarf, at, &at, NULL, &type, &unit, NULL) == 0;) {
        is_split |= type == DW_UT_skeleton;
        if (type == DW_UT_skeleton)
            list_dwo_places(&unit, debug ? debug : image->debug->path, visit, context);
    }
    for (size_t i = 0; is_split && i < image->packages.count; i++)
        visit(context, image->packages.at[i]->path);
    free(debug);
    return true;
}

/* DWARF 5, section 7.3.5.3. Version 2 is GNU's earlier form of the same. */
static bool read_index(struct package *package)
{
    struct cursor index = {(const uint8_t *)package->index.at, package->index.count, false};
    package->version = cursor_u32(&index);
    package->columns = cursor_u32(&index);
    package->rows = cursor_u32(&index);
    size_t slots = cursor_u32(&index);
    const uint8_t *ids = cursor_take(&index, 8 * slots), *rows = cursor_take(&index, 4 * slots);
    package->tables = INDEX_HEADER_BYTES + 12 * slots;
    if (index.overrun || (package->version != 2 && package->version != 5) || !package->columns ||
        index.left / 4 / package->columns < 1 + 2 * (size_t)package->rows)
        return false;
    for (size_t slot = 0; slot < slots; slot++) {
        uint32_t row = bytes_u32(rows + 4 * slot);
        if (row && row <= package->rows && package->units.count < package->rows &&
            hash_index_add(&package->ids, (uint64_t[]){bytes_u64(ids + 8 * slot)}) == package->units.count)
            VEC_PUSH(package->units, (struct packaged_unit){.row = row});
    }
    return true;
}

static void read_sections(struct package *package, const struct elf_file *file, Elf *program)
{
    struct buffer *bytes = &package->bytes;
    buffer_room(bytes, package->units.count * SECTIONS_HEADER_BYTES);
    bytes->count = package->units.count * SECTIONS_HEADER_BYTES;
    for (enum part part = 0; part < PARTS; part++) {
        size_t start = bytes->count;
        char *name = alloc_format("%s.dwo", parts[part].name);
        struct cursor own = sections_loaded(program, parts[part].name);
        buffer_add(bytes, (char[LIST_PADDING]){0}, part == PART_RANGES ? LIST_PADDING : 0);
        if (part >= PART_ADDR)
            buffer_add(bytes, own.at, own.left);
        else
            sections_read(file, name, bytes);
        package->sections[part] = (struct section){parts[part].name, start, bytes->count - start};
        free(name);
    }
}

static void open_package(struct package *package, Elf *program)
{
    struct error why;
    struct elf_file *file = elf_file_open(package->path, false, &why);
    if (file && sections_read(file, ".debug_cu_index", &package->index) && read_index(package))
        read_sections(package, file, program);
    elf_file_close(file);
    package->tried = true;
}

static uint32_t index_cell(const struct package *package, size_t row, size_t column)
{
    return bytes_u32(package->index.at + package->tables + 4 * (row * package->columns + column));
}

static struct section slice(struct section whole, uint64_t offset, uint64_t size)
{
    offset = MIN(offset, whole.size);
    return (struct section){whole.name, whole.offset + offset, MIN(size, whole.size - offset)};
}

static struct section contribution(const struct package *package, uint32_t row, enum part part)
{
    struct section whole = package->sections[part];
    for (size_t column = 0; column < package->columns; column++)
        if (parts[part].column && index_cell(package, 0, column) == parts[part].column)
            return slice(whole, index_cell(package, row, column),
                         index_cell(package, (size_t)package->rows + row, column));
    return parts[part].column ? slice(whole, 0, 0) : whole;
}

static uint64_t offset_attribute(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) == 0 ? value : 0;
}

static struct cursor cursor_over(const struct package *package, struct section section)
{
    return (struct cursor){(const uint8_t *)package->bytes.at + section.offset, section.size, false};
}

static bool open_unit(struct package *package, uint32_t number, Dwarf_Die *skeleton,
                      struct unit_contents *contents)
{
    struct packaged_unit *unit = &package->units.at[number];
    struct section sections[PARTS];
    for (enum part part = 0; part < PARTS; part++)
        sections[part] = contribution(package, unit->row, part);
    unsigned base = dwarf_hasattr(skeleton, DW_AT_addr_base) ? DW_AT_addr_base : DW_AT_GNU_addr_base;
    sections[PART_ADDR] = slice(sections[PART_ADDR], offset_attribute(skeleton, base), UINT64_MAX);
    sections[PART_LINE] = slice(sections[PART_LINE], offset_attribute(skeleton, DW_AT_stmt_list), UINT64_MAX);
    /* Whatever comes before a unit's locations serves as their padding. */
    sections[PART_LOC].offset -= LIST_PADDING;
    sections[PART_LOC].size += LIST_PADDING;
    if (!unit->elf) {
        unit->elf =
            sections_open(&package->bytes, (size_t)number * SECTIONS_HEADER_BYTES, EM_NONE, sections, PARTS);
        unit->dwarf = unit->elf ? dwarf_begin_elf(unit->elf, DWARF_C_READ, NULL) : NULL;
    }
    Dwarf_CU *first;
    Dwarf_Die die;
    Dwarf_Addr low;
    Dwarf_Half version;
    if (!unit->dwarf || dwarf_get_units(unit->dwarf, NULL, &first, &version, NULL, &die, NULL) != 0 ||
        !die.addr)
        return false;
    *contents = (struct unit_contents){
        .die = die,
        .is_packaged = true,
        .base_address = dwarf_lowpc(skeleton, &low) == 0 ? low : 0,
        .ranges_base =
            package->version == 2 ? LIST_PADDING + offset_attribute(skeleton, DW_AT_GNU_ranges_base) : 0,
        .locations_base = version < 5 ? LIST_PADDING : 0,
        .range_lists = cursor_over(package, sections[PART_RNGLISTS]),
        .location_lists = cursor_over(package, sections[version < 5 ? PART_LOC : PART_LOCLISTS]),
    };
    return true;
}

struct unit_contents split_units_contents(struct image *image, Dwarf_Die *unit)
{
    uint8_t type;
    uint64_t id;
    Dwarf_Die split;
    struct unit_contents contents = {.die = *unit};
    if (dwarf_cu_info(unit->cu, NULL, &type, NULL, &split, &id, NULL, NULL) != 0 || type != DW_UT_skeleton)
        return contents;
    if (split.addr)
        return (struct unit_contents){.die = split};
    for (size_t i = 0; i < image->packages.count; i++) {
        struct package *package = image->packages.at[i];
        if (!package->tried)
            open_package(package, dwarf_getelf(image->dwarf));
        uint32_t number = hash_index_find(&package->ids, &id);
        if (number != HASH_INDEX_NONE && open_unit(package, number, unit, &contents))
            return contents;
    }
    contents.is_missing = true;
    return contents;
}

/* An index leads to one of the offsets that follow the header of the unit's lists, and count from there. */
static uint64_t find_list(struct cursor lists, uint64_t base, Dwarf_Attribute *ranges)
{
    uint8_t width = 4;
    Dwarf_Word index;
    dwarf_cu_info(ranges->cu, NULL, NULL, NULL, NULL, NULL, NULL, &width);
    if (dwarf_whatform(ranges) == DW_FORM_sec_offset)
        return base + bytes_load(ranges->valp, width);
    uint64_t header = width == 4 ? 12 : 20;
    if (dwarf_formudata(ranges, &index) != 0 || index >= lists.left ||
        header + (index + 1) * width > lists.left)
        return 0;
    return header + bytes_load(lists.at + header + index * width, width);
}

ptrdiff_t split_units_ranges(const struct unit_contents *contents, Dwarf_Die *die, ptrdiff_t next,
                             Dwarf_Addr *base, Dwarf_Addr *start, Dwarf_Addr *end)
{
    Dwarf_Attribute ranges;
    if (!next && contents->is_packaged && dwarf_attr(die, DW_AT_ranges, &ranges)) {
        uint64_t list = find_list(contents->range_lists, contents->ranges_base, &ranges);
        if (list <= 1 || list > PTRDIFF_MAX)
            return -1;
        next = (ptrdiff_t)list;
        *base = contents->base_address;
    }
    return dwarf_ranges(die, next, base, start, end);
}

ptrdiff_t split_units_locations(const struct unit_contents *contents, Dwarf_Attribute *location,
                                ptrdiff_t next, Dwarf_Addr *base, Dwarf_Addr *start, Dwarf_Addr *end,
                                Dwarf_Op **steps, size_t *count)
{
    unsigned form = dwarf_whatform(location);
    if (!next && contents->is_packaged && (form == DW_FORM_loclistx || form == DW_FORM_sec_offset)) {
        uint64_t list = find_list(contents->location_lists, contents->locations_base, location);
        if (list <= 1 || list >= contents->location_lists.left)
            return -1;
        next = (ptrdiff_t)list;
        *base = contents->base_address;
    }
    return dwarf_getlocations(location, next, base, start, end, steps, count);
}

void split_units_free(struct image *image)
{
    VEC_EACH (entry, image->packages) {
        struct package *package = *entry;
        VEC_EACH (unit, package->units) {
            dwarf_end(unit->dwarf);
            elf_end(unit->elf);
        }
        VEC_FREE(package->units);
        hash_index_free(&package->ids);
        buffer_free(&package->index);
        buffer_free(&package->bytes);
        free(package->path);
        free(package);
    }
    VEC_FREE(image->packages);
}
