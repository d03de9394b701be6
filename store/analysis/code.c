#include "store/analysis/code.h"

enum {
    LONGEST_FUNCTION = 1 << 20,
    LONGEST_INSTRUCTION = 15,
};

struct step {
    struct code_point point;
    char *text;
};

/* Walks through one function after another, and holds only the instructions that ranges still reach. */
struct walk {
    struct session *session;
    struct code_reading *reading;
    const struct aggregate *all;
    struct progress *progress;
    struct binary *binary; /* NULL between functions */
    struct sorted_point first;
    uint64_t at, last; /* the next instruction to list, and the end of what is to be listed */
    VEC(struct step) steps;
    VEC(struct code_point) ranges; /* that have not been spread over the steps */
    uint64_t reach;                /* of those */
};

/* With no samples yet. */
static struct code_point point_at(const struct sorted_point *of, uint64_t offset)
{
    return (struct code_point){.function = {of->function.present, of->function.symbol, of->dso,
                                            of->function.path, of->function.start},
                               .object = of->function.object,
                               .offset = offset};
}

static void name_target(const struct binary *binary, uint64_t offset, struct buffer *text)
{
    struct buffer name = {0};
    binary_name_code(binary, offset, &name);
    if (name.count)
        buffer_format(text, " <%s>", buffer_string(&name));
    buffer_free(&name);
}

/* Adds the instruction at walk->at, which may not reach past `limit`, and returns its size: 0 if unknown. */
static size_t add_step(struct walk *walk, uint64_t limit)
{
    struct code_reading *reading = walk->reading;
    struct binary *binary = walk->binary;
    struct step step = {point_at(&walk->first, walk->at), NULL};
    uint8_t bytes[LONGEST_INSTRUCTION];
    uint64_t offset = walk->at, address = binary_address(binary, offset);
    size_t size = disassembler_fixed_size(binary->machine);
    size_t got = binary->image && (reading->listing || !size)
                     ? image_read(binary->image, offset, bytes, MIN(sizeof bytes, limit - offset))
                     : 0;
    struct disassembler *disassembler = got ? binary_disassembler(binary, &reading->trouble) : NULL;
    if (disassembler || (got && size)) {
        struct buffer text = {0};
        struct instruction found =
            disassembler_decode(disassembler, binary->machine, bytes, got, address, &text);
        if (found.has_target && reading->listing)
            name_target(binary, found.target - address + offset, &text);
        step.text = buffer_take(&text);
        size = found.size;
    }
    VEC_PUSH(walk->steps, step);
    return size;
}

/* From `*start` to `*last`, inclusive. A function without a size that can be trusted is left as it is. */
static void widen_to_function(const struct binary *binary, uint64_t *start, uint64_t *last)
{
    size_t index = binary->image ? image_find(binary->image, *start) : SIZE_MAX;
    const struct function *function = index == SIZE_MAX ? NULL : image_function(binary->image, index);
    uint64_t before = function ? binary_address(binary, *start) - function->address : 0;
    if (function && function->size <= LONGEST_FUNCTION && before < function->size && before <= *start &&
        image_read(binary->image, *start, &(uint8_t){0}, 1)) {
        *start -= before;
        *last = MAX(*last, *start + function->size - 1);
    }
}

static void spread(const struct code_point *point, struct step *first, const struct step *end)
{
    struct step *last = first;
    while (last + 1 < end && last[1].point.offset - point->offset <= point->span)
        last++;
    struct aggregate each = point->aggregate;
    uint64_t instructions = (uint64_t)(last - first) + 1;
    each.weight.total /= instructions;
    aggregate_add(&last->point.aggregate, &each);
    last->point.aggregate.weight.total += point->aggregate.weight.total % instructions; /* without the code */
    memcpy(last->point.percentiles, point->percentiles, sizeof point->percentiles);
    for (; first < last; first++)
        aggregate_add(&first->point.aggregate, &(struct aggregate){.weight = each.weight, .traced = true});
}

static void give_steps(struct walk *walk)
{
    struct step *step = walk->steps.at, *end = step + walk->steps.count;
    VEC_EACH (range, walk->ranges) {
        while (step + 1 < end && step->point.offset < range->offset)
            step++;
        spread(range, step, end);
    }
    VEC_EACH (each, walk->steps) {
        walk->reading->sink(walk->reading->context, &each->point, walk->all, walk->binary, each->text);
        free(each->text);
    }
    walk->steps.count = walk->ranges.count = 0;
    walk->reach = 0;
}

/* Every sampled place starts an instruction, so data among the code cannot put the rest out of step. */
static void list_steps(struct walk *walk, uint64_t next_sampled)
{
    for (bool goes_on = true; goes_on;) {
        uint64_t at = walk->at;
        size_t size = add_step(walk, next_sampled);
        goes_on = size && size <= walk->last - MIN(walk->last, at) && size < next_sampled - at;
        walk->at = goes_on ? at + size : next_sampled;
        if (walk->at > walk->reach)
            give_steps(walk);
    }
}

static void end_function(struct walk *walk)
{
    if (walk->binary) {
        list_steps(walk, UINT64_MAX);
        give_steps(walk);
    }
    walk->binary = NULL;
}

static bool take_point(void *context, const uint64_t *row, struct error *error)
{
    struct walk *walk = context;
    struct sorted_point sorted;
    memcpy(&sorted, row, sizeof sorted);
    if (memcmp(&sorted.function, &walk->first.function, sizeof sorted.function) != 0)
        end_function(walk);
    if (!walk->binary) {
        walk->binary = binary_cache_binary(walk->session->binary_cache, sorted.function.object);
        walk->first = sorted;
        walk->at = walk->last = sorted.offset;
        if (walk->reading->listing && (sorted.function.present & BIT(FUNCTION_KEYS - 1)))
            widen_to_function(walk->binary, &walk->at, &walk->last);
    }
    if (walk->at < sorted.offset)
        list_steps(walk, sorted.offset);
    struct code_point range = point_at(&sorted, sorted.offset);
    range.span = sorted.span;
    memcpy(&range.aggregate, sorted.aggregate, sizeof sorted.aggregate);
    memcpy(range.percentiles, sorted.percentiles, sizeof sorted.percentiles);
    VEC_PUSH(walk->ranges, range);
    walk->last = MAX(walk->last, range.offset + MIN(range.span, LONGEST_FUNCTION));
    walk->reach = MAX(walk->reach, range.offset + MIN(range.span, UINT64_MAX - range.offset));
    return progress_step(walk->progress, 1, error);
}

bool code_read(struct session *session, struct code_reading *reading, struct progress *progress,
               struct error *error)
{
    struct code_points points;
    bool ok = code_points_collect(session, reading->filter, reading->needs, &points, progress, error) &&
              binary_cache_enter(session->binary_cache, progress, error);
    if (ok) {
        struct walk walk = {session, reading, &points.all, .progress = progress};
        progress_begin(progress, "Reading the code", points.count);
        ok = sorter_read(points.sorter, take_point, &walk, NULL, error);
        end_function(&walk);
        VEC_FREE(walk.steps);
        VEC_FREE(walk.ranges);
        binary_cache_leave(session->binary_cache);
    }
    sorter_destroy(points.sorter);
    return ok;
}

struct hottest {
    size_t words;
    uint64_t key[1 + GROUP_KEYS_LIMIT], samples;
};

static bool keep_hottest(void *context, const uint64_t *key, const struct measured *group,
                         struct error *error)
{
    (void)error;
    struct hottest *best = context;
    uint64_t samples =
        group->aggregate->traced ? group->aggregate->weight.total : group->aggregate->weight.count;
    if (samples > best->samples ||
        (samples == best->samples && memcmp(key, best->key, 8 * best->words) < 0)) {
        memcpy(best->key, key, 8 * best->words);
        best->samples = samples;
    }
    return true;
}

bool code_pick_hottest(struct session *session, struct filter *filter, const enum column *keys, size_t count,
                       struct progress *progress, struct error *error)
{
    struct hottest best = {.words = 1 + count};
    struct grouping grouping = {.filter = filter, .key_count = count};
    memcpy(grouping.keys, keys, count * sizeof *keys);
    if (!groups_run(session, &grouping, keep_hottest, &best, progress, error))
        return false;
    for (size_t k = 0; best.samples && k < count; k++) {
        struct heading heading = column_heading(session, keys[k]);
        filter_add_cell(filter, keys[k], &heading, best.key[1 + k], best.key[0] >> k & 1);
    }
    return true;
}
