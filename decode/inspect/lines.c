#include "decode/inspect/lines.h"

#include "base/names.h"
#include "base/text.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

enum {
    DEPTH_LIMIT = 128
};

struct unit_range {
    uint64_t start, end;
    Dwarf_Die unit, contents; /* they differ when the contents are in a file of their own */
};

struct lines_index {
    VEC(struct unit_range) ranges; /* our own, since libdw's needs .debug_aranges, which clang leaves out */
    struct names paths;
};

static int by_start(const void *a, const void *b)
{
    return COMPARE(((const struct unit_range *)a)->start, ((const struct unit_range *)b)->start);
}

struct lines_index *lines_open(Dwarf *dwarf)
{
    struct lines_index *index = alloc_zeroed(1, sizeof *index);
    Dwarf_Die unit, split;
    uint8_t type;
    for (Dwarf_CU *at = NULL; dwarf && dwarf_get_units(dwarf, at, &at, NULL, &type, &unit, &split) == 0;) {
        Dwarf_Addr base, start, end;
        Dwarf_Die contents = type == DW_UT_skeleton && split.addr ? split : unit;
        for (ptrdiff_t next = 0; unit.addr && (next = dwarf_ranges(&unit, next, &base, &start, &end)) > 0;)
            if (start && start < end) /* code that the linker dropped is left at 0 */
                VEC_PUSH(index->ranges, (struct unit_range){start, end, unit, contents});
    }
    VEC_SORT(index->ranges, by_start);
    return index;
}

void lines_close(struct lines_index *index)
{
    if (!index)
        return;
    VEC_FREE(index->ranges);
    names_free(&index->paths);
    free(index);
}

bool lines_are_known(const struct lines_index *index)
{
    return index->ranges.count > 0;
}

static struct unit_range *range_at(struct lines_index *index, uint64_t address)
{
    struct unit_range *range = index->ranges.at;
    for (size_t count = index->ranges.count; count > 1; count -= count / 2)
        range += range[count / 2].start <= address ? count / 2 : 0;
    return range && range->start <= address && address < range->end ? range : NULL;
}

static const char *full_path(struct lines_index *index, Dwarf_Die *unit, const char *name)
{
    Dwarf_Attribute attribute;
    const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
    if (name[0] == '/' || !folder || (folder[0] != '/' && text_starts_with(name, folder)))
        return name;
    char *path = alloc_format("%s/%s", folder, name + (text_starts_with(name, "./") ? 2 : 0));
    uint32_t number = names_add(&index->paths, path);
    free(path);
    return names_text(&index->paths, number);
}

struct source_line lines_find(struct lines_index *index, uint64_t address)
{
    struct unit_range *range = range_at(index, address);
    Dwarf_Line *row = range ? dwarf_getsrc_die(&range->unit, address) : NULL;
    const char *name = row ? dwarf_linesrc(row, NULL, NULL) : NULL;
    int line = 0;
    if (!name || dwarf_lineno(row, &line) != 0 || line <= 0)
        return (struct source_line){0};
    return (struct source_line){full_path(index, &range->unit, name), (uint64_t)line};
}

static void describe_call(Dwarf_Die *unit, Dwarf_Die *call, struct buffer *out)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file, line;
    Dwarf_Files *files;
    const char *name = dwarf_diename(call), *path = NULL;
    buffer_join(out, "; ", name ? name : "?");
    if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &file) == 0 &&
        dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line) == 0 &&
        dwarf_getsrcfiles(unit, &files, NULL) == 0 && (path = dwarf_filesrc(files, file, NULL, NULL)))
        buffer_format(out, " called at %s:%llu", text_basename(path), (unsigned long long)line);
}

/* Returns whether anything below `parent` holds the address. */
static bool describe_below(Dwarf_Die *unit, Dwarf_Die *parent, uint64_t address, int depth,
                           struct buffer *out)
{
    Dwarf_Die die;
    for (int end = depth < DEPTH_LIMIT ? dwarf_child(parent, &die) : 1; !end;
         end = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);
        bool is_code =
            tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine;
        if (tag == DW_TAG_namespace && describe_below(unit, &die, address, depth + 1, out))
            return true;
        if (!is_code || dwarf_haspc(&die, address) != 1)
            continue;
        describe_below(unit, &die, address, depth + 1, out);
        if (tag == DW_TAG_inlined_subroutine)
            describe_call(unit, &die, out);
        return true;
    }
    return false;
}

void lines_describe_inlining(struct lines_index *index, uint64_t address, struct buffer *out)
{
    struct unit_range *range = range_at(index, address);
    struct buffer calls = {0};
    if (range)
        describe_below(&range->contents, &range->contents, address, 0, &calls);
    buffer_add(out, calls.at, calls.count);
    buffer_free(&calls);
}
