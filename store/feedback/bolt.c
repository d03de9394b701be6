/* BOLT's pre-aggregated branches. Before version 22 that format has no plain samples, so those are written in
 * BOLT's own format (fdata), which every version reads. */
#include "decode/base/search.h"
#include "decode/base/string_pool.h"
#include "store/feedback/execution_counts.h"
#include "store/table/notes.h"

#include <gelf.h>
#include <inttypes.h>

struct local_symbol {
    uint64_t address;
    uint32_t name, number;
};

struct bolt {
    struct profiled_binary profiled;
    bool begun;
    struct string_pool names;
    VEC(struct local_symbol) locals; /* by address */
};

static int by_address(const void *left, const void *right)
{
    const struct local_symbol *a = left, *b = right;
    return COMPARE(a->address, b->address);
}

static void add_locals(struct bolt *bolt, Elf *elf, Elf_Data *table, size_t strings)
{
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(table, i, &symbol); i++) {
        int type = GELF_ST_TYPE(symbol.st_info);
        const char *name = elf_strptr(elf, strings, symbol.st_name);
        if (name && GELF_ST_BIND(symbol.st_info) == STB_LOCAL && (type == STT_FUNC || type == STT_OBJECT))
            VEC_PUSH(bolt->locals,
                     (struct local_symbol){symbol.st_value, .name = string_pool_add(&bolt->names, name)});
    }
}

/* BOLT calls a local symbol NAME/N, where N counts those of that name in order of address. */
static void number_locals(struct bolt *bolt)
{
    Elf *elf = image_symbols_elf(bolt->profiled.binary->image);
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_SYMTAB)
            add_locals(bolt, elf, elf_getdata(section, NULL), header.sh_link);
    VEC_SORT(bolt->locals, by_address);
    uint32_t *seen = alloc_zeroed(bolt->names.texts.count + 1, sizeof *seen);
    VEC_EACH (local, bolt->locals)
        local->number = ++seen[local->name];
    free(seen);
}

/* 0 for a global function. */
static uint32_t number_of(const struct bolt *bolt, const struct function *function)
{
    uint32_t name = string_pool_find(&bolt->names, function->name);
    for (size_t i = LOWER_BOUND(bolt->locals.at, bolt->locals.count, address, function->address);
         i < bolt->locals.count && bolt->locals.at[i].address == function->address; i++)
        if (bolt->locals.at[i].name == name)
            return bolt->locals.at[i].number;
    return 0;
}

static void write_sample(struct bolt *bolt, const struct execution_count *count, struct buffer *out)
{
    if (!bolt->begun) {
        number_locals(bolt);
        /* BOLT looks in the event's name only for whether it counts instructions or time. */
        buffer_format(out, "no_lbr %s\n",
                      strstr(bolt->profiled.event, "instructions") ? "instructions" : "cycles");
        notes_say(bolt->profiled.document->table,
                  "Give this file to llvm-bolt with -data, and without --pa.");
    }
    bolt->begun = true;
    if (!profile_can_name(count->function->name) || profile_is_stub(count->function))
        return;
    buffer_format(out, "1 %s", count->function->name);
    uint32_t number = number_of(bolt, count->function);
    if (number)
        buffer_format(out, "/%" PRIu32, number);
    buffer_format(out, " %" PRIx64 " %" PRIu64 "\n", count->address - count->function->address, count->count);
}

/* A range counts the edges between the basic blocks that it runs through. A range of type f also counts the
 * edge from the call before it, which is all that an empty one does. */
static bool write_count(void *context, const struct execution_count *count, struct error *error)
{
    struct bolt *bolt = context;
    struct buffer *out = &bolt->profiled.document->text;
    switch (count->type) {
    case COUNTED_BRANCH:
        buffer_format(out, "B %" PRIx64 " ", count->address);
        if (count->other == PLACE_OUTSIDE)
            buffer_text(out, "X:0");
        else
            buffer_format(out, "%" PRIx64, count->other);
        buffer_format(out, " %" PRIu64 " %" PRIu64 "\n", count->count, count->mispredicted);
        break;
    case COUNTED_FROM_OUTSIDE:
        buffer_format(out, "B X:0 %" PRIx64 " %" PRIu64 " %" PRIu64 "\n", count->address, count->count,
                      count->mispredicted);
        break;
    case COUNTED_RANGE:
        if (profile_is_stub(count->function)) /* BOLT has no graph of it, and would report a mismatch */
            break;
        buffer_format(out, "F %" PRIx64 " %" PRIx64 " %" PRIu64 "\n", count->address, count->other,
                      count->count);
        break;
    case COUNTED_RETURN:
        buffer_format(out, "f %" PRIx64 " %" PRIx64 " %" PRIu64 "\n", count->address, count->address,
                      count->count);
        break;
    case COUNTED_SAMPLE: write_sample(bolt, count, out); break;
    default: break;
    }
    return document_flush(bolt->profiled.document, error);
}

static bool write_bolt(struct document *document, struct error *error)
{
    struct bolt bolt = {0};
    bool ok = profiled_binary_choose(&bolt.profiled, document, false, error) &&
              execution_counts_read(&bolt.profiled, (struct count_reader){write_count, NULL, &bolt}, error);
    profiled_binary_close(&bolt.profiled);
    string_pool_free(&bolt.names);
    VEC_FREE(bolt.locals);
    return ok;
}

const struct export_format format_bolt = {.name = "bolt",
                                          .ending = ".preagg",
                                          .help = "a profile of one binary (--dso), for llvm-bolt",
                                          .write = write_bolt};
