#include "store/feedback/function_profile.h"

#include "decode/base/search.h"

#include <inttypes.h>

#define NO_PARENT UINT64_C(0)

enum node_type {
    NODE_LINE,
    NODE_CALLEE,   /* of a call on that line */
    NODE_FUNCTION, /* inlined at that line, unless it has no parent */
};

struct profile_node {
    uint64_t parent, number; /* numbers count from 1 */
    uint32_t line, discriminator;
    enum node_type type;
    const char *name;
    uint64_t count;
};

static struct profile_node *node_at(struct function_profile *profile, uint64_t parent, enum node_type type,
                                    struct profile_frame place, const char *name)
{
    uint32_t named = string_pool_add(&profile->names, name);
    uint64_t key[] = {parent, (uint64_t)place.line << 32 | place.discriminator, (uint64_t)type << 32 | named};
    profile->keys.width = LENGTH(key);
    uint32_t index = hash_index_add(&profile->keys, key);
    if (index == profile->nodes.count)
        VEC_PUSH(profile->nodes,
                 (struct profile_node){parent, index + 1, place.line, place.discriminator, type,
                                       .name = string_pool_text(&profile->names, named)});
    return &profile->nodes.at[index];
}

/* Returns the number of the innermost. */
static uint64_t add_to_functions(struct function_profile *profile, const struct inline_stack *stack,
                                 uint64_t total)
{
    uint64_t parent = NO_PARENT;
    struct profile_frame call = {0};
    VEC_EACH (frame, stack->frames) {
        struct profile_node *node = node_at(profile, parent, NODE_FUNCTION, call, frame->function);
        node->count += total;
        parent = node->number;
        call = *frame;
    }
    return parent;
}

/* A line ran as often as its busiest instruction. Totals weigh instructions by their bytes, as llvm-profgen's
 * do, since the compiler's thresholds for inlining are tuned to those. */
void function_profile_add_instruction(struct function_profile *profile, const struct inline_stack *stack,
                                      uint64_t count, uint64_t size)
{
    uint64_t function = add_to_functions(profile, stack, count * size);
    if (!stack->has_line)
        return;
    struct profile_node *line = node_at(profile, function, NODE_LINE, VEC_LAST(stack->frames), "");
    line->count = MAX(line->count, count * stack->copies);
}

void function_profile_add_call(struct function_profile *profile, const struct inline_stack *stack,
                               const char *callee, uint64_t count)
{
    if (!stack->has_line)
        return;
    uint64_t function = add_to_functions(profile, stack, 0);
    node_at(profile, function, NODE_LINE, VEC_LAST(stack->frames), "");
    node_at(profile, function, NODE_CALLEE, VEC_LAST(stack->frames), callee)->count += count;
}

static int in_written_order(const void *left, const void *right)
{
    const struct profile_node *a = left, *b = right;
    const uint64_t keys[][2] = {{a->parent, b->parent}, {a->type == NODE_FUNCTION, b->type == NODE_FUNCTION},
                                {a->line, b->line},     {a->discriminator, b->discriminator},
                                {a->type, b->type},     {b->count, a->count}};
    for (size_t i = 0; i < LENGTH(keys); i++)
        if (keys[i][0] != keys[i][1])
            return COMPARE(keys[i][0], keys[i][1]);
    return strcmp(a->name, b->name);
}

/* Each line is ended by the next. */
static void write_body(const struct function_profile *profile, uint64_t parent, size_t depth,
                       struct buffer *out)
{
    const struct profile_node *nodes = profile->nodes.at;
    for (size_t i = LOWER_BOUND(nodes, profile->nodes.count, parent, parent);
         i < profile->nodes.count && nodes[i].parent == parent; i++) {
        const struct profile_node *node = &nodes[i];
        if (node->type != NODE_CALLEE) {
            buffer_char(out, '\n');
            buffer_repeat(out, " ", depth);
            buffer_decimal(out, node->line);
            if (node->discriminator)
                buffer_format(out, ".%" PRIu32, node->discriminator);
            buffer_char(out, ':');
        }
        buffer_format(out, " %s%s%" PRIu64, node->name, node->type == NODE_LINE ? "" : ":", node->count);
        if (node->type == NODE_FUNCTION)
            write_body(profile, node->number, depth + 1, out);
    }
}

bool function_profile_write(struct function_profile *profile, uint64_t entries, struct buffer *out)
{
    size_t before = out->count;
    VEC_SORT(profile->nodes, in_written_order);
    VEC_EACH (node, profile->nodes) {
        if (node->parent != NO_PARENT || !node->count)
            break;
        /* A symbol may cover several of DWARF's functions. It is entered at the first. */
        buffer_format(out, "%s:%" PRIu64 ":%" PRIu64, node->name, node->count,
                      node->number == 1 ? entries : 0);
        write_body(profile, node->number, 1, out);
        buffer_char(out, '\n');
    }
    function_profile_free(profile);
    return out->count > before;
}

void function_profile_free(struct function_profile *profile)
{
    string_pool_free(&profile->names);
    hash_index_free(&profile->keys);
    VEC_FREE(profile->nodes);
    *profile = (struct function_profile){0};
}
