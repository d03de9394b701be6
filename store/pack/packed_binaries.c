/* Writes an excerpt for each object that the selected samples need more of than its path, one at a time. */
#include "store/pack/excerpting.h"

#include "decode/elf/image_state.h"
#include "store/dimensions/data_names.h"
#include "store/sharing/access_widths.h"

enum {
    SEGMENTS_KEPT = 64
};

/* One of the selection's lists, by object and then by place, and how far it has been read. */
struct sorted_keys {
    uint64_t (*all)[SELECTED_WORDS];
    size_t count, next;
};

struct needs {
    VEC(struct packed_place) places;
    size_t next_place;
    struct sorted_keys targets, variables, accesses;
};

static int by_words(const void *left, const void *right)
{
    const uint64_t *a = left, *b = right;
    size_t word = 0;
    while (word + 1 < SELECTED_WORDS && a[word] == b[word])
        word++;
    return COMPARE(a[word], b[word]);
}

static struct sorted_keys sort_keys(const struct hash_index *keys)
{
    struct sorted_keys sorted = {NULL, keys->count, 0};
    if (keys->count) {
        sorted.all = alloc_copy(keys->words.at, keys->count, sizeof *sorted.all);
        qsort(sorted.all, keys->count, sizeof *sorted.all, by_words);
    }
    return sorted;
}

static bool has_key(const struct sorted_keys *keys, uint64_t object)
{
    return keys->next < keys->count && keys->all[keys->next][SELECTED_OBJECT] == object;
}

/* NULL after the object's last. */
static const uint64_t *next_key(struct sorted_keys *keys, uint64_t object)
{
    return has_key(keys, object) ? keys->all[keys->next++] : NULL;
}

static int by_place(const void *left, const void *right)
{
    const struct packed_place *a = left, *b = right;
    return a->object != b->object ? COMPARE(a->object, b->object) : COMPARE(a->offset, b->offset);
}

static struct needs list_needs(const struct selection *selection)
{
    const struct catalog *catalog = &selection->session->store->catalog;
    struct needs needs = {.targets = sort_keys(&selection->targets),
                          sort_keys(&selection->variables),
                          sort_keys(&selection->accesses)};
    for (size_t row = 1; row < catalog->locations.count; row++) {
        const struct location *location = &catalog->locations.at[row];
        if (selection->locations.of[row])
            VEC_PUSH(needs.places, (struct packed_place){location->object, location->offset,
                                                         selection->reaches[row], location->symbol});
    }
    VEC_SORT(needs.places, by_place);
    return needs;
}

static void begin(struct excerpting *excerpting)
{
    struct excerpt *excerpt = excerpting->excerpt = alloc_zeroed(1, sizeof *excerpt);
    excerpting->copier = type_copier_begin(&excerpt->types);
    excerpting->functions.width = 2;
    excerpting->calls.width = 5;
    VEC_PUSH(excerpt->lines.calls, (struct line_call){0});
}

static int by_address(const void *left, const void *right)
{
    const struct function *a = left, *b = right;
    return a->address != b->address ? COMPARE(a->address, b->address) : strcmp(a->name, b->name);
}

/* Saves the excerpt unless `ok` is false, and frees it. */
static bool finish(struct excerpting *excerpting, bool ok, enum part_kind kind, uint64_t object,
                   struct error *error)
{
    struct buffer bytes = {0};
    VEC_SORT(excerpting->excerpt->functions, by_address);
    excerpt_encode(excerpting->excerpt, &bytes);
    ok = ok && pack_add_part(excerpting->packing->db, kind, object, &bytes, error);
    buffer_free(&bytes);
    type_copier_free(&excerpting->copier);
    hash_index_free(&excerpting->functions);
    hash_index_free(&excerpting->calls);
    excerpt_free(excerpting->excerpt);
    return ok;
}

static void describe_file(struct excerpting *excerpting, const struct object *object)
{
    struct binary *binary = excerpting->binary;
    struct excerpt *excerpt = excerpting->excerpt;
    excerpt->machine = binary->machine;
    excerpt->has_image = binary->image != NULL;
    excerpt->is_listed = object->kind == OBJECT_JIT;
    excerpt->lines.is_known = source_lines_are_known(binary_lines(binary));
    char *trouble = binary->trouble
                        ? alloc_format(binary->excerpt ? "%s" : "When the pack was made: %s", binary->trouble)
                        : NULL;
    excerpt->trouble =
        excerpting_text(excerpting, excerpting->packing->redactor.is_on
                                        ? "The pack was made with --redact, and holds no code or source text."
                                        : trouble);
    free(trouble);
    if (!binary->image)
        return;
    VEC_EACH (range, binary->image->addresses.all)
        VEC_PUSH(excerpt->addresses.all, *range);
    Elf *elf = image_elf(binary->image);
    GElf_Phdr segment;
    for (int i = 0; elf && excerpt->segments.count < SEGMENTS_KEPT && gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD)
            VEC_PUSH(excerpt->segments, segment);
}

static void add_variables(struct excerpting *excerpting, struct sorted_keys *keys, uint64_t object)
{
    if (!has_key(keys, object))
        return;
    struct redactor *redactor = &excerpting->packing->redactor;
    const struct variables *variables =
        data_names_variables(data_names_of(excerpting->packing->session), object);
    struct type_table types = redactor_types(redactor, variables_types(variables));
    for (const uint64_t *key; (key = next_key(keys, object));) {
        struct variable variable = *variables_find(variables, key[SELECTED_PLACE]);
        variable.name = excerpting_text(excerpting, redactor_name(redactor, variable.name));
        variable.type = type_copier_copy(&excerpting->copier, &types, variable.type);
        variable.ordinal = (uint32_t)key[SELECTED_DETAIL];
        VEC_PUSH(excerpting->excerpt->variables, variable);
    }
    type_copier_forget(&excerpting->copier);
    type_table_free(&types);
}

/* The verdicts on sharing rest on these, and a redacted pack has no code to read them from. */
static void add_widths(struct excerpting *excerpting, struct sorted_keys *keys, uint64_t object)
{
    for (const uint64_t *key; (key = next_key(keys, object));) {
        uint8_t form = (uint8_t)key[SELECTED_DETAIL];
        struct width width = access_width_at(excerpting->binary, key[SELECTED_PLACE], form);
        if (width.most)
            VEC_PUSH(excerpting->excerpt->widths, (struct excerpt_width){key[SELECTED_PLACE], form, width});
    }
}

static bool add_binary(struct packing *packing, struct needs *needs, struct sources *sources, uint64_t object,
                       struct error *error)
{
    size_t first = needs->next_place;
    while (needs->next_place < needs->places.count && needs->places.at[needs->next_place].object == object)
        needs->next_place++;
    size_t count = needs->next_place - first;
    if (!count && !has_key(&needs->targets, object) && !packing->selection.is_placed[object])
        return true;
    struct binary *binary = binary_cache_binary(packing->session->binary_cache, object);
    struct excerpting excerpting = {.packing = packing, binary, sources};
    begin(&excerpting);
    describe_file(&excerpting, &packing->session->store->catalog.objects.at[object]);
    add_variables(&excerpting, &needs->variables, object);
    add_widths(&excerpting, &needs->accesses, object);
    for (const uint64_t *key; (key = next_key(&needs->targets, object));)
        if (binary->image)
            excerpting_add_function(&excerpting, key[SELECTED_PLACE]);
    bool ok =
        !count || !binary->image || excerpting_add_code(&excerpting, needs->places.at + first, count, error);
    if (excerpting.lacks_disassembler && !packing->redactor.is_on &&
        !strstr(buffer_string(packing->notes), "LLVM"))
        buffer_join(
            packing->notes, " ",
            "Without LLVM to read the code, the pack lacks the names of the functions that it calls.");
    binary_trim(binary);
    return finish(&excerpting, ok, PART_BINARY, packing->selection.objects.of[object], error);
}

static bool add_kernel_data(struct packing *packing, struct needs *needs, struct error *error)
{
    struct excerpting excerpting = {.packing = packing};
    begin(&excerpting);
    add_variables(&excerpting, &needs->variables, packing->session->store->catalog.objects.count);
    return finish(&excerpting, true, PART_KERNEL_DATA, 0, error);
}

bool packing_add_binaries(struct packing *packing, struct error *error)
{
    struct session *session = packing->session;
    if (!binary_cache_enter(session->binary_cache, packing->progress, error))
        return false;
    struct needs needs = list_needs(&packing->selection);
    struct sources sources = {.folder = packing->source_dir};
    bool ok = true;
    progress_begin(packing->progress, "Reading the code", needs.places.count);
    for (size_t object = 0; ok && object < session->store->catalog.objects.count; object++) {
        ok = add_binary(packing, &needs, &sources, object, error);
        sources_drop_texts(&sources);
    }
    ok = ok && add_kernel_data(packing, &needs, error);
    binary_cache_leave(session->binary_cache);
    sources_explain(&sources, packing->notes);
    sources_free(&sources);
    VEC_FREE(needs.places);
    free(needs.targets.all);
    free(needs.variables.all);
    free(needs.accesses.all);
    return ok;
}
