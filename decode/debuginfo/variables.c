#include "decode/debuginfo/variables.h"

#include "decode/base/search.h"
#include "decode/debuginfo/display_name.h"
#include "decode/debuginfo/entries.h"
#include "decode/debuginfo/type_path.h"
#include "decode/debuginfo/type_reader.h"
#include "decode/elf/split_units.h"

#include <dwarf.h>
#include <inttypes.h>

enum {
    DEPTH_LIMIT = 64
};

struct variables {
    VEC(struct variable) all; /* by address */
    struct functions symbols; /* for their names */
    struct type_table types;
    struct type_reader *reader; /* while they are being read */
    bool borrows_types;
};

/* Of aliases, the one with the fewest leading underscores. */
static int best_first(const void *left, const void *right)
{
    const struct variable *a = left, *b = right;
    if (a->address != b->address || a->size != b->size)
        return a->address != b->address ? COMPARE(a->address, b->address) : COMPARE(b->size, a->size);
    int plainer = COMPARE(strspn(a->name, "_"), strspn(b->name, "_"));
    return plainer ? plainer : strcmp(a->name, b->name);
}

static void tidy(struct variables *variables)
{
    size_t kept = 0;
    VEC_SORT(variables->all, best_first);
    VEC_EACH (variable, variables->all) {
        const struct variable *before = kept ? &variables->all.at[kept - 1] : NULL;
        if (!before || variable->address - before->address >= before->size)
            variables->all.at[kept++] = *variable;
    }
    variables->all.count = kept;
}

static void read_symbols(struct variables *variables, const struct image *image)
{
    image_add_variables(image, &variables->symbols);
    VEC_EACH (symbol, variables->symbols.all)
        VEC_PUSH(variables->all, (struct variable){symbol->address, symbol->size, symbol->name, 0, 0});
    VEC_FREE(variables->symbols.all);
    tidy(variables);
}

static struct variable *find(const struct variables *variables, size_t count, uint64_t address)
{
    size_t after = UPPER_BOUND(variables->all.at, count, address, address);
    struct variable *variable = after ? &variables->all.at[after - 1] : NULL;
    return variable && address - variable->address < variable->size ? variable : NULL;
}

/* A symbol's name is kept where it has the scope, as C++'s do; else the source's replaces "count.0". */
static void take_variable(struct variables *variables, size_t symbols, Dwarf_Die *die)
{
    Dwarf_Addr address;
    const char *name = entry_fixed_address(die, &address) ? dwarf_diename(die) : NULL;
    if (!name)
        return;
    uint32_t type = type_reader_complete(variables->reader, type_reader_type_of(variables->reader, die));
    type = type_at(&variables->types, type)->size ? type : 0;
    struct variable *known = find(variables, symbols, address);
    if (known && known->address == address) {
        known->type = type ? type : known->type;
        known->name = strncmp(known->name, "_Z", 2) == 0 ? known->name : name;
    } else if (!known && type) {
        VEC_PUSH(variables->all,
                 (struct variable){address, type_at(&variables->types, type)->size, name, type, 0});
    }
}

static void read_scope(struct variables *variables, size_t symbols, Dwarf_Die *scope, int depth)
{
    Dwarf_Die die;
    for (int end = depth < DEPTH_LIMIT ? dwarf_child(scope, &die) : 1; !end;
         end = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_variable)
            take_variable(variables, symbols, &die);
        else if (tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_subprogram ||
                 tag == DW_TAG_lexical_block)
            read_scope(variables, symbols, &die, depth + 1);
    }
}

struct variables *variables_read(struct image *image, struct progress *progress, struct error *error)
{
    struct variables *variables = alloc_zeroed(1, sizeof *variables);
    read_symbols(variables, image);
    size_t symbols = variables->all.count;
    variables->reader = type_reader_open(image, &variables->types, false);
    Dwarf *dwarf = image_dwarf(image);
    Dwarf_Die unit;
    for (Dwarf_CU *at = NULL; dwarf && dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit, NULL) == 0;) {
        if (!progress_step(progress, 0, error)) {
            variables_free(variables);
            return NULL;
        }
        if (!unit.addr)
            continue;
        struct unit_contents contents = split_units_contents(image, &unit);
        read_scope(variables, symbols, &contents.die, 0);
    }
    type_reader_close(variables->reader);
    variables->reader = NULL;
    tidy(variables);
    return variables;
}

struct variables *variables_of_list(const struct functions *list)
{
    struct variables *variables = alloc_zeroed(1, sizeof *variables);
    VEC_EACH (symbol, list->all)
        VEC_PUSH(variables->all, (struct variable){symbol->address, symbol->size, symbol->name, 0, 0});
    tidy(variables);
    return variables;
}

struct variables *variables_of_table(const struct variable *all, size_t count, const struct type_table *types)
{
    struct variables *variables = alloc_zeroed(1, sizeof *variables);
    *variables = (struct variables){.types = *types, .borrows_types = true};
    for (size_t i = 0; i < count; i++)
        VEC_PUSH(variables->all, all[i]);
    tidy(variables);
    return variables;
}

void variables_free(struct variables *variables)
{
    if (!variables)
        return;
    VEC_FREE(variables->all);
    functions_free(&variables->symbols);
    type_reader_close(variables->reader);
    if (!variables->borrows_types)
        type_table_free(&variables->types);
    free(variables);
}

const struct variable *variables_find(const struct variables *variables, uint64_t address)
{
    return find(variables, variables->all.count, address);
}

const struct type_table *variables_types(const struct variables *variables)
{
    return &variables->types;
}

bool variables_settle(const struct variables *variables, uint64_t *address)
{
    const struct variable *variable = find(variables, variables->all.count, *address);
    if (variable)
        *address = variable->address + type_path_of_address(&variables->types, variable->type,
                                                            *address - variable->address, false, NULL);
    return variable != NULL;
}

uint64_t variables_start(const struct variables *variables, uint64_t address)
{
    return find(variables, variables->all.count, address)->address;
}

bool variables_name(const struct variables *variables, uint64_t address, enum naming naming, bool demangle,
                    struct buffer *out)
{
    const struct variable *variable = find(variables, variables->all.count, address);
    if (!variable)
        return false;
    display_name_add(variable->name, demangle, out);
    uint64_t offset = address - variable->address;
    if (naming != NAME_VARIABLE)
        type_path_of_address(&variables->types, variable->type, offset, naming == NAME_EXACTLY, out);
    if (naming == NAME_EXACTLY && !variable->type && offset)
        buffer_format(out, "+0x%" PRIx64, offset);
    return true;
}
