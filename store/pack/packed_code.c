/* The code in an excerpt: for each instruction that annotate could list, its bytes, its line and inlined
 * calls, the text of that line, and the type that it touches. */
#include "store/pack/excerpting.h"

enum {
    LONGEST_FUNCTION = 1 << 20,
    LONGEST_INSTRUCTION = 15,
};

struct stretch {
    uint64_t start, end; /* offsets */
    bool is_sampled;     /* else it is a call, of which only the line is needed */
};

const char *excerpting_text(struct excerpting *excerpting, const char *text)
{
    struct string_pool *names = &excerpting->excerpt->types.names;
    return text ? string_pool_text(names, string_pool_add(names, text)) : NULL;
}

static const char *copy_name(struct excerpting *excerpting, const char *name)
{
    return excerpting_text(excerpting, redactor_name(&excerpting->packing->redactor, name));
}

/* In a list, an address that two functions cover has no name. An empty one stands for the second. */
void excerpting_add_function(struct excerpting *excerpting, uint64_t offset)
{
    const struct image *image = excerpting->binary->image;
    size_t index = image_find(image, offset);
    struct function function = {binary_address(excerpting->binary, offset), 1, "", 0, true};
    if (index != SIZE_MAX)
        function = *image_function(image, index);
    else if (!excerpting->excerpt->is_listed)
        return;
    if (hash_index_add(&excerpting->functions, (uint64_t[]){index, function.address}) <
        excerpting->excerpt->functions.count)
        return;
    function.name = copy_name(excerpting, function.name);
    VEC_PUSH(excerpting->excerpt->functions, function);
}

/* The number of the innermost call at an address. Texts that the excerpt has are equal if their pointers are.
 */
static uint32_t add_calls(struct excerpting *excerpting, uint64_t address)
{
    struct line_table *table = &excerpting->excerpt->lines;
    struct source_calls calls = {0};
    uint32_t caller = 0;
    source_lines_list_calls(binary_lines(excerpting->binary), address, &calls);
    for (size_t i = calls.all.count; i--;) {
        struct source_call call = calls.all.at[i];
        call.name = copy_name(excerpting, call.name);
        call.linkage_name = copy_name(excerpting, call.linkage_name);
        call.line.file =
            excerpting_text(excerpting, redactor_path(&excerpting->packing->redactor, call.line.file));
        uint64_t key[] = {(uintptr_t)call.name, (uintptr_t)call.linkage_name, (uintptr_t)call.line.file,
                          call.line.line, caller};
        uint32_t number = hash_index_add(&excerpting->calls, key) + 1;
        if (number == table->calls.count)
            VEC_PUSH(table->calls, (struct line_call){call, caller});
        caller = number;
    }
    VEC_FREE(calls.all);
    return caller;
}

static void add_line(struct excerpting *excerpting, uint64_t offset, uint64_t size, bool is_listed)
{
    struct binary *binary = excerpting->binary;
    struct line_table *table = &excerpting->excerpt->lines;
    struct line_row row = {.size = size};
    if (!table->is_known || !image_address_of(binary->image, offset, &row.address))
        return;
    row.call = add_calls(excerpting, row.address);
    struct buffer inlined = {0};
    if (is_listed && table->calls.at[row.call].caller)
        source_lines_describe_inlining(binary_lines(binary), row.address, &inlined);
    row.inlined = inlined.count ? copy_name(excerpting, buffer_string(&inlined)) : NULL;
    buffer_free(&inlined);
    if (is_listed && !excerpting->packing->redactor.is_on)
        row.text = excerpting_text(excerpting, binary_source_text(binary, offset, excerpting->sources));
    struct line_row *last = table->rows.count ? &VEC_LAST(table->rows) : NULL;
    if (last && last->address + last->size == row.address && last->call == row.call &&
        last->inlined == row.inlined && last->text == row.text)
        last->size += size;
    else
        VEC_PUSH(table->rows, row);
}

static void add_access(struct excerpting *excerpting, uint64_t offset)
{
    struct typed_access access;
    const struct type_table *types;
    if (!binary_access(excerpting->binary, offset, &access, &types))
        return;
    const struct type *type = type_at(types, access.field.type);
    struct type bare[] = {{0},
                          {type->kind, type->alignment,
                           redactor_name(&excerpting->packing->redactor, type->name), .size = type->size}};
    const struct type_table table = {.types = {bare, LENGTH(bare), LENGTH(bare)}};
    access.field.type = type_copier_copy(&excerpting->copier, &table, 1);
    access.field.path = excerpting_text(excerpting, access.field.path);
    type_copier_forget(&excerpting->copier);
    VEC_PUSH(excerpting->excerpt->accesses,
             (struct excerpt_access){offset, access.field, access.is_exact, access.is_element});
}

/* Returns its size, which is 1 where that cannot be told. It adds the name of the function that it leads to.
 */
static uint64_t decode(struct excerpting *excerpting, uint64_t offset, uint64_t limit)
{
    struct binary *binary = excerpting->binary;
    uint8_t bytes[LONGEST_INSTRUCTION];
    size_t size = disassembler_fixed_size(binary->machine),
           got = image_read(binary->image, offset, bytes, MIN(sizeof bytes, limit - offset));
    struct error trouble;
    struct disassembler *disassembler =
        got && !excerpting->lacks_disassembler ? binary_disassembler(binary, &trouble) : NULL;
    excerpting->lacks_disassembler |= got && !disassembler;
    if (disassembler) {
        struct buffer text = {0};
        uint64_t address = binary_address(binary, offset);
        struct instruction found =
            disassembler_decode(disassembler, binary->machine, bytes, got, address, &text);
        buffer_free(&text);
        if (found.has_target && !excerpting->packing->redactor.is_on)
            excerpting_add_function(excerpting, found.target - address + offset);
        size = found.size;
    }
    return MIN(MAX(size, 1), limit - offset);
}

/* Code may come from several pieces of a file, and a read ends with each. */
static void add_bytes(struct excerpting *excerpting, struct stretch stretch)
{
    struct excerpt *excerpt = excerpting->excerpt;
    for (size_t got = 1; got && stretch.start < stretch.end; stretch.start += got) {
        size_t size = MIN(stretch.end - stretch.start, LONGEST_FUNCTION);
        got = image_read(excerpting->binary->image, stretch.start, buffer_room(&excerpt->code, size), size);
        if (got)
            VEC_PUSH(excerpt->contents.all, (struct offset_range){stretch.start, got, excerpt->code.count});
        excerpt->code.count += got;
    }
}

/* As in a listing, every sampled place starts an instruction. */
static void add_stretch(struct excerpting *excerpting, struct stretch stretch,
                        const struct packed_place **next, const struct packed_place *end)
{
    if (!stretch.is_sampled) {
        add_line(excerpting, stretch.start, 1, false);
        return;
    }
    bool has_code = image_has_code(excerpting->binary->image);
    if (!excerpting->packing->redactor.is_on)
        add_bytes(excerpting, stretch);
    for (uint64_t at = stretch.start, size;
         at < stretch.end && (has_code || excerpting->excerpt->lines.is_known); at += size) {
        while (*next < end && ((*next)->offset <= at || !(*next)->reach))
            ++*next;
        size = decode(excerpting, at, *next < end ? MIN((*next)->offset, stretch.end) : stretch.end);
        add_line(excerpting, at, size, true);
        add_access(excerpting, at);
    }
}

static struct stretch stretch_of(struct excerpting *excerpting, const struct packed_place *place)
{
    const struct binary *binary = excerpting->binary;
    size_t fixed = disassembler_fixed_size(binary->machine);
    uint64_t last = place->offset + place->reach - (place->reach > 0);
    if (!place->reach || last > UINT64_MAX - 2 * (uint64_t)LONGEST_FUNCTION)
        return (struct stretch){place->offset, place->offset + 1, false};
    struct stretch stretch = {place->offset, last + (fixed ? fixed : LONGEST_INSTRUCTION), true};
    size_t index = place->has_symbol ? image_find(binary->image, place->offset) : SIZE_MAX;
    const struct function *function = index == SIZE_MAX ? NULL : image_function(binary->image, index);
    uint64_t before = function ? binary_address(binary, place->offset) - function->address : 0;
    if (!function || function->size > LONGEST_FUNCTION || before >= function->size || before > place->offset)
        return stretch;
    excerpting_add_function(excerpting, place->offset);
    stretch.start -= before;
    if (last < stretch.start + function->size)
        stretch.end = stretch.start + function->size;
    return stretch;
}

static int by_start(const void *left, const void *right)
{
    const struct stretch *a = left, *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(b->is_sampled, a->is_sampled);
}

static int by_address(const void *left, const void *right)
{
    return COMPARE(((const struct line_row *)left)->address, ((const struct line_row *)right)->address);
}

bool excerpting_add_code(struct excerpting *excerpting, const struct packed_place *places, size_t count,
                         struct error *error)
{
    VEC(struct stretch) stretches = {0};
    for (size_t i = 0; i < count; i++)
        VEC_PUSH(stretches, stretch_of(excerpting, &places[i]));
    VEC_SORT(stretches, by_start);
    const struct packed_place *next = places;
    bool ok = true;
    for (size_t first = 0, after; ok && first < stretches.count; first = after) {
        struct stretch merged = stretches.at[first];
        for (after = first + 1; after < stretches.count && stretches.at[after].start < merged.end; after++)
            merged.end = MAX(merged.end, stretches.at[after].end);
        add_stretch(excerpting, merged, &next, places + count);
        ok = progress_step(excerpting->packing->progress, after - first, error);
    }
    VEC_SORT(excerpting->excerpt->lines.rows, by_address);
    VEC_FREE(stretches);
    return ok;
}
