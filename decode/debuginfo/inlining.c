#include "decode/debuginfo/inlining.h"

#include "decode/base/search.h"
#include "decode/base/string_pool.h"
#include "decode/base/text.h"

#include <dwarf.h>

enum {
    DEPTH_LIMIT = 1024 /* of entries within entries; compilers stay far below it */
};

struct function_range {
    uint64_t start, end;
    Dwarf_Die die;
};

struct inlining {
    Dwarf_Die unit;
    struct unit_contents contents;
    VEC(struct function_range) functions;
    struct string_pool names; /* that had to be put together */
};

static void add_function(struct inlining *inlining, Dwarf_Die *die)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0;
         (next = split_units_ranges(&inlining->contents, die, next, &base, &start, &end)) > 0;)
        if (start && start < end)
            VEC_PUSH(inlining->functions, (struct function_range){start, end, *die});
}

/* A function's entry may lie in one that does not hold its code: a lambda's is in its class, within the
 * function that it was written in, and Fortran's are in their modules. */
static void find_functions(struct inlining *inlining, Dwarf_Die *parent, int depth)
{
    Dwarf_Die die;
    for (int end = depth < DEPTH_LIMIT ? dwarf_child(parent, &die) : 1; !end;
         end = dwarf_siblingof(&die, &die)) {
        if (dwarf_tag(&die) == DW_TAG_subprogram)
            add_function(inlining, &die);
        find_functions(inlining, &die, depth + 1);
    }
}

static int by_start(const void *a, const void *b)
{
    return COMPARE(((const struct function_range *)a)->start, ((const struct function_range *)b)->start);
}

struct inlining *inlining_read(struct image *image, Dwarf_Die *unit)
{
    struct inlining *inlining = alloc_zeroed(1, sizeof *inlining);
    *inlining = (struct inlining){.unit = *unit, .contents = split_units_contents(image, unit)};
    find_functions(inlining, &inlining->contents.die, 0);
    VEC_SORT(inlining->functions, by_start);
    return inlining;
}

void inlining_free(struct inlining *inlining)
{
    if (!inlining)
        return;
    VEC_FREE(inlining->functions);
    string_pool_free(&inlining->names);
    free(inlining);
}

bool inlining_is_missing(const struct inlining *inlining)
{
    return inlining->contents.is_missing;
}

/* Files are numbered by the unit of the entry that has the attribute, or by its skeleton. */
static struct source_line place_of(struct inlining *inlining, Dwarf_Die *die, unsigned file_attribute,
                                   unsigned line_attribute)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file, line;
    Dwarf_Files *files;
    Dwarf_Die unit = inlining->unit;
    if (dwarf_formudata(dwarf_attr_integrate(die, line_attribute, &attribute), &line) != 0 ||
        dwarf_formudata(dwarf_attr_integrate(die, file_attribute, &attribute), &file) != 0)
        return (struct source_line){0};
    if (attribute.cu != inlining->contents.die.cu &&
        !dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL))
        return (struct source_line){0};
    const char *path =
        dwarf_getsrcfiles(&unit, &files, NULL) == 0 ? dwarf_filesrc(files, file, NULL, NULL) : NULL;
    return (struct source_line){path, path ? line : 0};
}

/* Appends "a.c:9" after `before`. */
static void add_place(struct source_line place, const char *before, struct buffer *out)
{
    if (place.file)
        buffer_format(out, "%s%s:%llu", before, text_basename(place.file), (unsigned long long)place.line);
}

static bool follow(Dwarf_Die *die, unsigned name, Dwarf_Die *target)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(die, name, &attribute), target);
}

/* By the type of `this`. */
static bool find_class(Dwarf_Die *call, Dwarf_Die *class)
{
    return follow(call, DW_AT_object_pointer, class) && follow(class, DW_AT_type, class) &&
           dwarf_peel_type(class, class) == 0 && follow(class, DW_AT_type, class) &&
           dwarf_peel_type(class, class) == 0;
}

/* Every lambda and function object is an operator(), so its class must tell them apart. A lambda's has no
 * name, or one such as "<lambda(int)>". */
static void add_name(struct inlining *inlining, Dwarf_Die *call, struct buffer *out)
{
    const char *name = dwarf_diename(call);
    Dwarf_Die class;
    if (name && text_starts_with(name, "operator()") && find_class(call, &class)) {
        const char *owner = dwarf_diename(&class);
        if (owner && owner[0] != '<') {
            buffer_format(out, "%s::", owner);
        } else {
            buffer_text(out, "{lambda");
            add_place(place_of(inlining, dwarf_hasattr(&class, DW_AT_decl_line) ? &class : call,
                               DW_AT_decl_file, DW_AT_decl_line),
                      " at ", out);
            buffer_text(out, "}::");
        }
    }
    buffer_text(out, name ? name : "?");
}

static bool holds(const struct inlining *inlining, Dwarf_Die *die, uint64_t address)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0;
         (next = split_units_ranges(&inlining->contents, die, next, &base, &start, &end)) > 0;)
        if (start <= address && address < end)
            return true;
    return false;
}

struct inlined_calls {
    VEC(Dwarf_Die) all; /* innermost first */
};

/* Returns whether a call below `parent` holds the address. A block need not say where its code is. */
static bool find_below(struct inlining *inlining, Dwarf_Die *parent, uint64_t address, int depth,
                       struct inlined_calls *calls)
{
    Dwarf_Die die;
    for (int end = depth < DEPTH_LIMIT ? dwarf_child(parent, &die) : 1; !end;
         end = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);
        bool is_block = tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
        if (is_block && find_below(inlining, &die, address, depth + 1, calls))
            return true;
        if (tag != DW_TAG_inlined_subroutine || !holds(inlining, &die, address))
            continue;
        find_below(inlining, &die, address, depth + 1, calls);
        VEC_PUSH(calls->all, die);
        return true;
    }
    return false;
}

static struct function_range *function_at(struct inlining *inlining, uint64_t address)
{
    size_t after = UPPER_BOUND(inlining->functions.at, inlining->functions.count, start, address);
    struct function_range *range = after ? &inlining->functions.at[after - 1] : NULL;
    return range && address < range->end ? range : NULL;
}

static struct inlined_calls find_calls(struct inlining *inlining, uint64_t address)
{
    struct inlined_calls calls = {0};
    struct function_range *range = function_at(inlining, address);
    if (range)
        find_below(inlining, &range->die, address, 0, &calls);
    return calls;
}

void inlining_describe(struct inlining *inlining, uint64_t address, struct buffer *out)
{
    struct inlined_calls found = find_calls(inlining, address);
    VEC_EACH (call, found.all) {
        buffer_text(out, call > found.all.at ? "; " : "");
        add_name(inlining, call, out);
        add_place(place_of(inlining, call, DW_AT_call_file, DW_AT_call_line), " called at ", out);
    }
    VEC_FREE(found.all);
}

static const char *name_of(struct inlining *inlining, Dwarf_Die *call)
{
    const char *name = dwarf_diename(call);
    if (!name || !text_starts_with(name, "operator()"))
        return name;
    struct buffer whole = {0};
    add_name(inlining, call, &whole);
    uint32_t number = string_pool_add(&inlining->names, buffer_string(&whole));
    buffer_free(&whole);
    return string_pool_text(&inlining->names, number);
}

void inlining_list(struct inlining *inlining, uint64_t address, struct source_calls *calls)
{
    struct inlined_calls found = find_calls(inlining, address);
    VEC_EACH (call, found.all) {
        Dwarf_Attribute attribute;
        VEC_LAST(calls->all).name = name_of(inlining, call);
        VEC_LAST(calls->all).linkage_name =
            dwarf_formstring(dwarf_attr_integrate(call, DW_AT_linkage_name, &attribute));
        VEC_PUSH(calls->all,
                 (struct source_call){.line = place_of(inlining, call, DW_AT_call_file, DW_AT_call_line)});
    }
    VEC_FREE(found.all);
}

bool inlining_find_entries(struct inlining *inlining, uint64_t address, struct code_entries *entries)
{
    struct function_range *range = function_at(inlining, address);
    *entries =
        (struct code_entries){inlining->contents.die, .row = dwarf_getsrc_die(&inlining->unit, address)};
    if (!range || !entries->row)
        return false;
    struct inlined_calls found = find_calls(inlining, address);
    VEC_EACH (call, found.all)
        VEC_PUSH(entries->functions, *call);
    VEC_PUSH(entries->functions, range->die);
    VEC_FREE(found.all);
    return true;
}
