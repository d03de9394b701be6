#include "decode/debuginfo/source_lines.h"

#include "decode/base/search.h"
#include "decode/base/string_pool.h"
#include "decode/base/text.h"
#include "decode/debuginfo/checksums.h"
#include "decode/debuginfo/inlining.h"
#include "decode/debuginfo/line_table.h"
#include "decode/elf/sections.h"
#include "decode/jit/jitdump_lines.h"

#include <dwarf.h>

struct compile_unit {
    Dwarf_Die die;
    /* Read when first wanted. */
    struct inlining *inlining;
    bool has_checksums;
    struct checksums checksums;
};

struct unit_range {
    uint64_t start, end;
    size_t unit;
};

struct lines_index {
    struct image *image;
    const struct line_table *table; /* if not NULL, there is nothing else */
    VEC(struct compile_unit) units;
    VEC(struct unit_range) ranges; /* our own, since libdw's needs .debug_aranges, which clang leaves out */
    struct string_pool paths;
    struct jitdump_lines jit;
};

static int by_start(const void *a, const void *b)
{
    return COMPARE(((const struct unit_range *)a)->start, ((const struct unit_range *)b)->start);
}

static void add_range(struct lines_index *index, uint64_t start, uint64_t end)
{
    if (start && start < end) /* code that the linker dropped is left at 0 */
        VEC_PUSH(index->ranges, (struct unit_range){start, end, index->units.count - 1});
}

/* perf inject's one unit does not say where its code is, and its last line lasts to the end of the code. */
static void add_generated(struct lines_index *index, Dwarf_Die *unit)
{
    Dwarf_Lines *rows;
    size_t count;
    Dwarf_Addr start;
    if (dwarf_getsrclines(unit, &rows, &count) == 0 && dwarf_lineaddr(dwarf_onesrcline(rows, 0), &start) == 0)
        add_range(index, start, UINT64_MAX);
}

struct lines_index *source_lines_of_image(struct image *image)
{
    Dwarf *dwarf = image ? image_dwarf(image) : NULL;
    struct lines_index *index = alloc_zeroed(1, sizeof *index);
    Dwarf_Die unit;
    index->image = image;
    for (Dwarf_CU *at = NULL; dwarf && dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit, NULL) == 0;) {
        Dwarf_Addr base, start, end;
        if (!unit.addr)
            continue;
        VEC_PUSH(index->units, (struct compile_unit){.die = unit});
        for (ptrdiff_t next = 0; (next = dwarf_ranges(&unit, next, &base, &start, &end)) > 0;)
            add_range(index, start, end);
        if (!index->ranges.count && image_is_generated(image))
            add_generated(index, &unit);
    }
    VEC_SORT(index->ranges, by_start);
    return index;
}

struct lines_index *source_lines_of_table(const struct line_table *table)
{
    return alloc_copy(&(struct lines_index){.table = table}, 1, sizeof(struct lines_index));
}

void source_lines_close(struct lines_index *index)
{
    if (!index)
        return;
    VEC_EACH (unit, index->units) {
        inlining_free(unit->inlining);
        VEC_FREE(unit->checksums.by_file);
    }
    VEC_FREE(index->units);
    VEC_FREE(index->ranges);
    string_pool_free(&index->paths);
    jitdump_lines_free(&index->jit);
    free(index);
}

bool source_lines_are_known(const struct lines_index *index)
{
    if (index->table)
        return index->table->is_known;
    return index->ranges.count > 0 || (index->image && image_jitdump(index->image, &(uint32_t){0}));
}

static struct unit_range *range_at(struct lines_index *index, uint64_t address)
{
    size_t after = UPPER_BOUND(index->ranges.at, index->ranges.count, start, address);
    return after && address < index->ranges.at[after - 1].end ? &index->ranges.at[after - 1] : NULL;
}

static const char *full_path(struct lines_index *index, Dwarf_Die *unit, const char *name)
{
    Dwarf_Attribute attribute;
    const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
    if (name[0] == '/' || !folder || (folder[0] != '/' && text_starts_with(name, folder)))
        return name;
    char *path = alloc_format("%s/%s", folder, name + (text_starts_with(name, "./") ? 2 : 0));
    uint32_t number = string_pool_add(&index->paths, path);
    free(path);
    return string_pool_text(&index->paths, number);
}

/* libdw takes a table's last row for its end, even if it is not marked so. */
static Dwarf_Line *row_at(struct lines_index *index, const struct unit_range *range, uint64_t address)
{
    Dwarf_Die *unit = &index->units.at[range->unit].die;
    Dwarf_Line *row = dwarf_getsrc_die(unit, address);
    Dwarf_Lines *rows;
    size_t count;
    if (!row && range->end == UINT64_MAX && dwarf_getsrclines(unit, &rows, &count) == 0)
        return dwarf_onesrcline(rows, count - 1);
    return row;
}

struct source_line source_lines_find(struct lines_index *index, uint64_t address)
{
    if (index->table)
        return line_table_line(index->table, address);
    uint32_t version;
    struct jitdump *dump = index->image ? image_jitdump(index->image, &version) : NULL;
    if (dump) {
        struct jit_line found = jitdump_lines_find(&index->jit, dump, version, address);
        return (struct source_line){found.file, found.line};
    }
    struct unit_range *range = range_at(index, address);
    Dwarf_Line *row = range ? row_at(index, range, address) : NULL;
    const char *name = row ? dwarf_linesrc(row, NULL, NULL) : NULL;
    int line = 0;
    if (!name || dwarf_lineno(row, &line) != 0 || line <= 0)
        return (struct source_line){0};
    return (struct source_line){full_path(index, &index->units.at[range->unit].die, name), (uint64_t)line};
}

static void read_checksums(struct compile_unit *unit)
{
    struct cursor table = sections_loaded(dwarf_getelf(dwarf_cu_getdwarf(unit->die.cu)), ".debug_line");
    Dwarf_Attribute attribute;
    Dwarf_Word offset;
    if (dwarf_formudata(dwarf_attr(&unit->die, DW_AT_stmt_list, &attribute), &offset) == 0 && table.at &&
        cursor_take(&table, offset))
        unit->checksums = checksums_read(table);
    unit->has_checksums = true;
}

const uint8_t *source_lines_checksum(struct lines_index *index, uint64_t address)
{
    struct unit_range *range = range_at(index, address);
    Dwarf_Line *row = range ? row_at(index, range, address) : NULL;
    Dwarf_Files *files;
    size_t file;
    if (!row || dwarf_line_file(row, &files, &file) != 0)
        return NULL;
    struct compile_unit *unit = &index->units.at[range->unit];
    if (!unit->has_checksums)
        read_checksums(unit);
    return file < unit->checksums.by_file.count ? unit->checksums.by_file.at[file] : NULL;
}

static struct inlining *inlining_of(struct lines_index *index, struct compile_unit *unit)
{
    if (!unit->inlining)
        unit->inlining = inlining_read(index->image, &unit->die);
    return unit->inlining;
}

bool source_lines_describe_inlining(struct lines_index *index, uint64_t address, struct buffer *out)
{
    const struct line_row *row = index->table ? line_table_find(index->table, address) : NULL;
    if (row && row->inlined)
        buffer_text(out, row->inlined);
    struct unit_range *range = range_at(index, address);
    if (!range)
        return true;
    struct compile_unit *unit = &index->units.at[range->unit];
    inlining_describe(inlining_of(index, unit), address, out);
    return !inlining_is_missing(unit->inlining);
}

void source_lines_list_calls(struct lines_index *index, uint64_t address, struct source_calls *calls)
{
    if (index->table) {
        line_table_list_calls(index->table, address, calls);
        return;
    }
    VEC_PUSH(calls->all, (struct source_call){.line = source_lines_find(index, address)});
    struct unit_range *range = range_at(index, address);
    if (!range)
        return;
    struct compile_unit *unit = &index->units.at[range->unit];
    inlining_list(inlining_of(index, unit), address, calls);
    for (size_t i = 1; i < calls->all.count; i++)
        if (calls->all.at[i].line.file)
            calls->all.at[i].line.file = full_path(index, &unit->die, calls->all.at[i].line.file);
}

struct inlining *source_lines_inlining(struct lines_index *index, uint64_t address)
{
    struct unit_range *range = range_at(index, address);
    return range ? inlining_of(index, &index->units.at[range->unit]) : NULL;
}
