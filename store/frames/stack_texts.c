#include "store/frames/stack_texts.h"

#include "decode/base/string_pool.h"

/* What a function adds to a path, as numbers in `labels`: its name, or its name and a ';'. No name has a ';',
 * so paths compare as the sequences of their labels do. */
struct function_labels {
    uint32_t last, calling;
    size_t length; /* of the second */
};

struct stack_texts {
    const struct frame_table *table;
    struct string_pool labels;
    struct function_labels *functions;
    uint32_t *by_path;
    VEC(uint32_t) innermost; /* for each text, the last frame of a path that reads so */

    /* Of merged texts, which have none of the above. */
    const struct stack_texts *sides[2];
    VEC(uint32_t) numbers[2]; /* for each path of a side */
    VEC(uint32_t) sources;    /* for each path here: twice its number on a side, plus that side */
};

void stack_texts_protect(char *name)
{
    while ((name = strchr(name, ';')))
        *name = ':';
}

static void label_functions(struct stack_texts *texts)
{
    size_t count = texts->table->functions.count;
    texts->functions = alloc_zeroed(count, sizeof *texts->functions);
    for (size_t i = 0; i < count; i++) {
        struct function_labels *labels = &texts->functions[i];
        char *label = alloc_format("%s;", texts->table->functions.at[i].label);
        labels->length = strlen(label);
        stack_texts_protect(label);
        label[labels->length - 1] = ';';
        labels->calling = string_pool_add(&texts->labels, label);
        label[labels->length - 1] = '\0';
        labels->last = string_pool_add(&texts->labels, label);
        free(label);
    }
    uint32_t *sorted = string_pool_sort(&texts->labels);
    for (struct function_labels *labels = texts->functions; labels < texts->functions + count; labels++)
        *labels = (struct function_labels){sorted[labels->last], sorted[labels->calling], labels->length};
    free(sorted);
}

/* One of the functions, inlined or not, that a frame of the table stands for. */
struct visit {
    uint32_t label, frame;
    uint16_t depth;  /* of inlining */
    bool is_last;    /* the path ends here; otherwise this stands for the paths through the frame */
    bool ends_group; /* the visit below it reads differently */
};

/* A depth-first search of the call tree, which takes a group of frames that read the same as one node. */
struct traversal {
    struct stack_texts *texts;
    uint32_t *first_callee, *next_sibling; /* frames, by path: the first of each path that follows it */
    VEC(struct visit) pending;
    VEC(uint32_t) callees;
    struct path_frames frames;
};

static void link_callees(struct traversal *traversal, size_t count)
{
    const struct frame_table *table = traversal->texts->table;
    const struct frame_list *rows = &table->catalog->frames;
    for (size_t frame = 1; frame < count; frame++) {
        /* A sample with no PC has no path. */
        if (frame == rows->count || (frame < rows->count && !frame_list_ends_path(rows, frame - 1)))
            continue;
        uint32_t *callees =
            &traversal->first_callee[frame_list_path(rows, frame_table_frame_caller(table, frame))];
        traversal->next_sibling[frame_table_path_of_frame(table, frame)] = *callees;
        *callees = (uint32_t)frame;
    }
}

static bool is_within_path(const struct frame_table *table, size_t frame)
{
    return frame < table->catalog->frames.count && !frame_list_ends_path(&table->catalog->frames, frame);
}

/* These two give 0 if there is none. */
static uint32_t first_callee(const struct traversal *traversal, uint32_t frame)
{
    const struct frame_table *table = traversal->texts->table;
    return is_within_path(table, frame) ? frame + 1
                                        : traversal->first_callee[frame_table_path_of_frame(table, frame)];
}

static uint32_t next_callee(const struct traversal *traversal, uint32_t caller, uint32_t frame)
{
    const struct frame_table *table = traversal->texts->table;
    return is_within_path(table, caller) ? 0
                                         : traversal->next_sibling[frame_table_path_of_frame(table, frame)];
}

static int by_label_descending(const void *a, const void *b)
{
    return COMPARE(((const struct visit *)b)->label, ((const struct visit *)a)->label);
}

/* False if the location has no frame so deep. */
static bool push_frame(struct traversal *traversal, uint32_t frame, uint16_t depth)
{
    const struct frame_table *table = traversal->texts->table;
    const struct frame_list *rows = &table->catalog->frames;
    traversal->frames.all.count = 0;
    frame_table_add_location(table, frame_table_frame_location(table, frame), &traversal->frames);
    if (depth >= traversal->frames.all.count)
        return false;
    size_t within = traversal->frames.all.count - 1 - depth;
    const struct function_labels *labels =
        &traversal->texts->functions[traversal->frames.all.at[within].function];
    if (!within && (frame >= rows->count || frame_list_is_innermost(rows, frame)))
        VEC_PUSH(traversal->pending, (struct visit){labels->last, frame, depth, true, false});
    if (within || first_callee(traversal, frame))
        VEC_PUSH(traversal->pending, (struct visit){labels->calling, frame, depth, false, false});
    return true;
}

static bool repeats_caller(const struct frame_table *table, size_t frame)
{
    return frame < table->catalog->frames.count && frame_table_repeats_caller(table->catalog, frame);
}

static void list_callees(struct traversal *traversal, uint32_t caller, bool repeating)
{
    for (uint32_t frame = first_callee(traversal, caller); frame;
         frame = next_callee(traversal, caller, frame))
        if (repeats_caller(traversal->texts->table, frame) == repeating)
            VEC_PUSH(traversal->callees, frame);
}

/* A frame that repeats its caller stands beside it. */
static void push_callees(struct traversal *traversal, uint32_t caller)
{
    const struct frame_table *table = traversal->texts->table;
    list_callees(traversal, caller, false);
    while (traversal->callees.count) {
        uint32_t frame = traversal->callees.at[--traversal->callees.count];
        push_frame(traversal, frame, 0);
        if (!table->catalog->locations.at[frame_table_frame_location(table, frame)].symbol)
            list_callees(traversal, frame, true);
    }
}

/* Moves the visits from `pushed` on down to `first`, and makes groups of them. */
static void group_visits(struct traversal *traversal, size_t first, size_t pushed)
{
    struct visit *visits = traversal->pending.at;
    size_t count = traversal->pending.count - pushed;
    traversal->pending.count = first + count;
    if (!count)
        return;
    memmove(visits + first, visits + pushed, count * sizeof *visits);
    qsort(visits + first, count, sizeof *visits, by_label_descending);
    for (size_t i = first; i < first + count; i++)
        visits[i].ends_group = i == first || visits[i].label != visits[i - 1].label;
}

static void visit_group(struct traversal *traversal)
{
    struct stack_texts *texts = traversal->texts;
    size_t end = traversal->pending.count, first = end - 1;
    while (!traversal->pending.at[first].ends_group)
        first--;
    if (traversal->pending.at[first].is_last)
        VEC_PUSH(texts->innermost, traversal->pending.at[first].frame);
    for (size_t i = first; i < end; i++) {
        struct visit visit = traversal->pending.at[i];
        if (visit.is_last)
            texts->by_path[frame_table_path_of_frame(texts->table, visit.frame)] =
                (uint32_t)texts->innermost.count;
        else if (!push_frame(traversal, visit.frame, (uint16_t)(visit.depth + 1)))
            push_callees(traversal, visit.frame);
    }
    group_visits(traversal, first, end);
}

struct stack_texts *stack_texts_create(const struct frame_table *table, bool of_locations)
{
    struct stack_texts *texts = alloc_zeroed(1, sizeof *texts);
    size_t paths = frame_table_path_count(table);
    texts->table = table;
    texts->by_path = alloc_zeroed(paths, sizeof *texts->by_path);
    label_functions(texts);
    struct traversal traversal = {texts, alloc_zeroed(paths, sizeof(uint32_t)),
                                  .next_sibling = alloc_zeroed(paths, sizeof(uint32_t))};
    link_callees(&traversal, of_locations ? frame_table_frame_count(table) : table->catalog->frames.count);
    push_callees(&traversal, 0);
    group_visits(&traversal, 0, 0);
    while (traversal.pending.count)
        visit_group(&traversal);
    free(traversal.first_callee);
    free(traversal.next_sibling);
    VEC_FREE(traversal.callees);
    VEC_FREE(traversal.pending);
    VEC_FREE(traversal.frames.all);
    return texts;
}

struct stack_texts *stack_texts_merge(const struct stack_texts *before, const struct stack_texts *after)
{
    struct stack_texts *merged = alloc_zeroed(1, sizeof *merged);
    *merged = (struct stack_texts){.sides = {before, after}};
    struct buffer next[2] = {{0}, {0}};
    for (;;) {
        bool left[2];
        for (size_t side = 0; side < 2; side++) {
            left[side] = merged->numbers[side].count < stack_texts_count(merged->sides[side]);
            if (left[side] && !next[side].count)
                stack_texts_write(merged->sides[side], merged->numbers[side].count, &next[side]);
        }
        if (!left[0] && !left[1])
            break;
        int order =
            left[0] && left[1] ? strcmp(buffer_string(&next[0]), buffer_string(&next[1])) : left[1] - left[0];
        VEC_PUSH(merged->sources, (uint32_t)(2 * merged->numbers[order > 0].count + (order > 0)));
        for (size_t side = order > 0; side <= (order >= 0); side++) {
            VEC_PUSH(merged->numbers[side], (uint32_t)merged->sources.count - 1);
            next[side].count = 0;
        }
    }
    buffer_free(&next[0]);
    buffer_free(&next[1]);
    return merged;
}

uint32_t stack_texts_merged_number(const struct stack_texts *merged, size_t side, uint64_t number)
{
    return merged->numbers[side].at[number];
}

void stack_texts_destroy(struct stack_texts *texts)
{
    if (!texts)
        return;
    string_pool_free(&texts->labels);
    free(texts->functions);
    free(texts->by_path);
    VEC_FREE(texts->innermost);
    VEC_FREE(texts->numbers[0]);
    VEC_FREE(texts->numbers[1]);
    VEC_FREE(texts->sources);
    free(texts);
}

uint32_t stack_texts_count(const struct stack_texts *texts)
{
    return (uint32_t)(texts->table ? texts->innermost.count : texts->sources.count);
}

const uint32_t *stack_texts_by_path(const struct stack_texts *texts)
{
    return texts->by_path;
}

/* Returns the length of a path's text and a last ';'. Given `end`, it writes them so that they end there. */
static size_t spell_backwards(const struct stack_texts *texts, size_t frame, char *end)
{
    const struct frame_table *table = texts->table;
    size_t length = 0;
    for (; frame; frame = frame_table_frame_caller(table, frame)) {
        if (repeats_caller(table, frame))
            continue;
        const struct location_frames *location = &table->locations[frame_table_frame_location(table, frame)];
        for (uint32_t call = location->inlined;; call = table->calls.at[call].caller) {
            const struct function_labels *labels =
                &texts->functions[call ? table->calls.at[call].function : location->function];
            length += labels->length;
            if (end)
                memcpy(end - length, string_pool_text(&texts->labels, labels->calling), labels->length);
            if (!call)
                break;
        }
    }
    return length;
}

/* Frames lead outwards, so the path is measured, and then written from its end. */
void stack_texts_write(const struct stack_texts *texts, uint64_t number, struct buffer *out)
{
    while (!texts->table) {
        uint32_t source = texts->sources.at[number];
        texts = texts->sides[source % 2];
        number = source / 2;
    }
    size_t length = spell_backwards(texts, texts->innermost.at[number], NULL);
    spell_backwards(texts, texts->innermost.at[number], (char *)buffer_room(out, length) + length);
    out->count += length - 1; /* less the last ';' */
}
