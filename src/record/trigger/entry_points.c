#include "record/trigger/entry_points.h"

#include "decode/base/text.h"
#include "decode/debuginfo/entries.h"
#include "decode/elf/demangle.h"
#include "decode/elf/image_state.h"
#include "decode/elf/split_units.h"
#include "decode/symbols/search.h"

#include <inttypes.h>

enum {
    LISTED = 6,
    DEPTH_LIMIT = 1024, /* of entries within entries */
};

struct candidate {
    const char *name, *source; /* the second is NULL unless the symbol is local */
    uint64_t address;
    bool indirect;
};

struct candidates {
    const char *wanted;
    char *identifier;
    enum name_match match;
    VEC(struct candidate) all; /* one for each address */
};

/* The file is at hand, so it is named as --symfs would name it. Nothing is downloaded while a target waits.
 */
static struct image *open_image(const char *path, unsigned needs)
{
    struct image *plain = image_open(path, &(struct error){0});
    if (!plain)
        return NULL;
    struct build_id id = image_build_id(plain);
    image_close(plain);
    struct object object = {.path = alloc_string(path),
                            .build_id =
                                build_id_known(&id) ? alloc_string(build_id_to_text(&id).text) : NULL};
    struct image *image = search_object(
        &object, &(struct symbol_search){.symfs = "/", .needs = needs | NEED_CODE | NEED_NO_DOWNLOAD});
    free(object.path);
    free(object.build_id);
    free(object.note);
    return image;
}

static void consider(struct candidates *found, struct candidate candidate)
{
    uint64_t address;
    enum name_match match = MATCH_NONE;
    if (text_starts_with(found->wanted, "0x") && text_to_number(found->wanted, &address))
        match = address == candidate.address ? MATCH_FULL : MATCH_NONE;
    else if (strstr(candidate.name, found->identifier) && !strstr(candidate.name, ".cold"))
        match = function_name_match(candidate.name, found->wanted);
    if (match == MATCH_NONE || match < found->match)
        return;
    if (match > found->match)
        found->all.count = 0;
    found->match = match;
    VEC_EACH (other, found->all)
        if (other->address == candidate.address)
            return;
    VEC_PUSH(found->all, candidate);
}

static void consider_file(struct candidates *found, const struct elf_file *file)
{
    GElf_Shdr header;
    for (Elf_Scn *table = NULL; file && (table = elf_nextscn(file->elf, table));) {
        if (!gelf_getshdr(table, &header) || (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
            continue;
        Elf_Data *data = elf_getdata(table, NULL);
        const char *source = "";
        GElf_Sym symbol;
        for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
            const char *name = elf_strptr(file->elf, header.sh_link, symbol.st_name);
            unsigned type = GELF_ST_TYPE(symbol.st_info);
            if (name && type == STT_FILE)
                source = name;
            if (name && symbol.st_shndx != SHN_UNDEF && (type == STT_FUNC || type == STT_GNU_IFUNC))
                consider(found, (struct candidate){name, GELF_ST_BIND(symbol.st_info) ? NULL : source,
                                                   symbol.st_value, type == STT_GNU_IFUNC});
        }
    }
}

/* What GCC split off a function is entered from the rest of it, unless all of the rest was inlined. */
static void drop_parts(struct candidates *found)
{
    size_t kept = 0;
    for (size_t i = 0; i < found->all.count; i++)
        if (!strstr(found->all.at[i].name, ".part."))
            found->all.at[kept++] = found->all.at[i];
    found->all.count = kept ? kept : found->all.count;
}

static char *signature_of(const struct candidate *candidate)
{
    char *stem = function_name_stem(candidate->name), *signature = demangle_signature(stem);
    if (signature)
        free(stem);
    return signature ? signature : stem;
}

/* Link-time optimisation renames static functions so, to keep those of one name apart. */
static bool is_clone(const char *name)
{
    return strchr(name, '.') && !strchr(name, '@') && !strstr(name, ".lto_priv.") && !strstr(name, ".llvm.");
}

/* Clones, versions and the variants of a constructor are one function. */
static bool is_same_function(const struct candidate *a, const struct candidate *b)
{
    char *texts[] = {signature_of(a), signature_of(b), function_name_stem(a->name),
                     function_name_stem(b->name)};
    bool namesakes =
        text_same(texts[2], texts[3]) && (a->source || b->source) && !is_clone(a->name) && !is_clone(b->name);
    bool same =
        text_same(texts[0], texts[1]) && !namesakes && !(a->source && b->source && a->source != b->source);
    for (size_t i = 0; i < LENGTH(texts); i++)
        free(texts[i]);
    return same;
}

static char *list_candidates(const struct candidates *found, const char *path)
{
    struct buffer text = {0};
    buffer_format(&text, "is ambiguous in %s; give one of these signatures or addresses:", path);
    for (size_t i = 0; i < MIN(found->all.count, LISTED); i++) {
        const struct candidate *candidate = &found->all.at[i];
        char *signature = signature_of(candidate);
        bool sourced = candidate->source && *candidate->source;
        buffer_format(&text, "%s %s at 0x%" PRIx64 "%s%s", i ? ";" : "", signature, candidate->address,
                      sourced ? " in " : "", sourced ? candidate->source : "");
        free(signature);
    }
    if (found->all.count > LISTED)
        buffer_format(&text, "; and %zu more", found->all.count - LISTED);
    return buffer_take(&text);
}

static char *find_problem(const struct candidates *found, const char *path)
{
    if (found->all.count > ENTRY_POINTS_LIMIT)
        return list_candidates(found, path);
    VEC_EACH (candidate, found->all) {
        if (candidate->indirect)
            return alloc_format("is an indirect function in %s: the loader picks one of several variants, so "
                                "name that variant, as a profile shows it",
                                path);
        for (const struct candidate *other = found->all.at; other < candidate; other++)
            if (!is_same_function(candidate, other))
                return list_candidates(found, path);
    }
    return NULL;
}

struct entry_points entry_points_find(const char *path, const char *wanted)
{
    struct image *image = open_image(path, NEED_NAMES);
    if (!image)
        return (struct entry_points){0};
    struct candidates found = {.wanted = wanted, .identifier = function_name_identifier(wanted)};
    consider_file(&found, image->symbols ? image->symbols : image->embedded);
    if (image->mapped != image->symbols)
        consider_file(&found, image->mapped);
    drop_parts(&found);
    struct entry_points entries = {found.match, find_problem(&found, path), .stripped = !image->symbols};
    VEC_EACH (candidate, found.all)
        if (!entries.problem && image_offset_of(image, candidate->address, &entries.offsets[entries.count]))
            entries.count++;
    VEC_FREE(found.all);
    free(found.identifier);
    image_close(image);
    return entries;
}

static bool is_call_of(Dwarf_Die *call, const char *wanted, const char *identifier)
{
    Dwarf_Attribute attribute;
    const char *name = dwarf_diename(call);
    if (!name || !strstr(name, identifier))
        return false;
    const char *symbol = dwarf_formstring(dwarf_attr_integrate(call, DW_AT_linkage_name, &attribute));
    return symbol ? function_name_match(symbol, wanted) != MATCH_NONE : text_same(name, identifier);
}

static bool has_call(Dwarf_Die *parent, const char *wanted, const char *identifier, int depth)
{
    Dwarf_Die die;
    EACH_CHILD (die, parent) {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_inlined_subroutine && is_call_of(&die, wanted, identifier))
            return true;
        if (depth < DEPTH_LIMIT && has_call(&die, wanted, identifier, depth + 1))
            return true;
    }
    return false;
}

bool entry_points_is_inlined(const char *path, const char *wanted)
{
    struct image *image = open_image(path, NEED_DWARF);
    Dwarf *dwarf = image ? image_dwarf(image) : NULL;
    char *name = demangle_name(wanted), *identifier = function_name_identifier(name ? name : wanted);
    bool found = false;
    Dwarf_Die unit;
    for (Dwarf_CU *at = NULL;
         dwarf && !found && dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit, NULL) == 0;) {
        struct unit_contents contents = split_units_contents(image, &unit);
        found = has_call(&contents.die, wanted, identifier, 0);
    }
    free(name);
    free(identifier);
    image_close(image);
    return found;
}
