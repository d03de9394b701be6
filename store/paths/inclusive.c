#include "store/paths/inclusive.h"

#include "store/paths/path_scan.h"

struct inclusive_pass {
    const struct catalog *catalog;
    const struct frame_groups *groups;
    struct inclusive *inclusive;
    pthread_mutex_t lock; /* over all that follows */
    uint64_t *weights;    /* by path */
    uint32_t *on_path;    /* by group: how many frames of the current path are in it */
    size_t current;       /* a row of the catalog's frames */
};

/* Counts a location's frames as on the path, or with a `step` of -1 as no longer so. A group that was not on
 * it gains `weight`. */
static void count_location(struct inclusive_pass *pass, size_t location, int step, uint64_t weight)
{
    const struct frame_table *table = pass->groups->table;
    for (uint32_t call = table ? table->locations[location].inlined : 0;;
         call = table->calls.at[call].caller) {
        uint32_t group = pass->groups->group_of[call    ? table->calls.at[call].function
                                                : table ? table->locations[location].function
                                                        : location];
        pass->inclusive->weights[group] += pass->on_path[group] ? 0 : weight;
        pass->on_path[group] += (uint32_t)step;
        if (!call)
            return;
    }
}

/* Callers are earlier rows, so stepping outwards from the later of two frames finds where their paths meet.
 */
static void move_to(struct inclusive_pass *pass, size_t frame)
{
    const struct frame_list *frames = &pass->catalog->frames;
    for (size_t from = pass->current, to = frame; from != to;) {
        size_t *later = from > to ? &from : &to;
        count_location(pass, frame_list_location(frames, *later), from > to ? -1 : 1, 0);
        *later = frame_list_caller(frames, *later);
    }
    pass->current = frame;
}

/* The stack of a precise event is taken after the skid, so it may lack the sample's own function. */
static void add_own_location(struct inclusive_pass *pass, size_t stack, size_t location, uint64_t weight)
{
    size_t innermost = frame_list_location(&pass->catalog->frames, stack);
    const struct frame_groups *groups = pass->groups;
    const struct location_frames *frames = groups->table ? groups->table->locations : NULL;
    if (frames ? frames[innermost].inlined == frames[location].inlined &&
                     frames[innermost].function == frames[location].function
               : groups->group_of[innermost] == groups->group_of[location])
        return;
    move_to(pass, stack);
    count_location(pass, location, 1, weight);
    count_location(pass, location, -1, 0);
}

static bool weigh_block(void *context, struct scan *scan, struct error *error)
{
    struct inclusive_pass *pass = context;
    if (!scan_load(scan, PATH_FIELDS | 1U << FIELD_WEIGHT | path_coverage_fields(), error))
        return false;
    struct path_coverage coverage = {0};
    path_coverage_add(&coverage, scan);
    const uint64_t *paths = path_scan_numbers(scan, &scan->scratch);
    const uint64_t *stacks = scan_field(scan, FIELD_STACK).values;
    const uint64_t *locations = scan_field(scan, FIELD_LOCATION).values;
    const uint64_t *weights = scan_field(scan, FIELD_WEIGHT).values;
    const struct frame_list *frames = &pass->catalog->frames;
    uint64_t total = 0;
    for (size_t i = 0; i < scan->count; i++) {
        scan->keep[i] = stacks[i] && frame_list_location(frames, stacks[i]) != locations[i];
        total += weights[i];
    }
    pthread_mutex_lock(&pass->lock);
    path_coverage_merge(&pass->inclusive->coverage, &coverage);
    pass->inclusive->total += total;
    for (size_t i = 0; i < scan->count; i++) {
        pass->weights[paths[i]] += weights[i];
        if (scan->keep[i])
            add_own_location(pass, stacks[i], locations[i], weights[i]);
    }
    pthread_mutex_unlock(&pass->lock);
    return true;
}

/* A group gains all that lies below each of its frames that has none of its others above it. */
static void add_subtrees(struct inclusive_pass *pass)
{
    const struct catalog *catalog = pass->catalog;
    const struct frame_list *frames = &catalog->frames;
    for (size_t frame = frames->count; --frame;)
        if (frame_list_ends_path(frames, frame - 1)) /* so it begins the next */
            pass->weights[frame_list_path(frames, frame_list_caller(frames, frame))] +=
                pass->weights[frame_list_path(frames, frame)];
    for (size_t frame = 1; frame < frames->count; frame++) {
        uint64_t weight = pass->weights[frame_list_path(frames, frame)];
        if (!weight)
            continue;
        move_to(pass, frame_list_caller(frames, frame));
        count_location(pass, frame_list_location(frames, frame), 1, weight);
        pass->current = frame;
    }
    move_to(pass, 0);
    for (size_t location = 0; location < catalog->locations.count; location++) {
        count_location(pass, location, 1, pass->weights[catalog->frames.paths + location]);
        count_location(pass, location, -1, 0);
    }
}

bool inclusive_read(struct session *session, const struct filter *filter, const struct frame_groups *groups,
                    struct inclusive *inclusive, struct progress *progress, struct error *error)
{
    const struct catalog *catalog = &session->store->catalog;
    *inclusive = (struct inclusive){.weights = alloc_zeroed(groups->count, sizeof *inclusive->weights)};
    struct inclusive_pass pass = {
        catalog,
        groups,
        inclusive,
        PTHREAD_MUTEX_INITIALIZER,
        .weights = alloc_zeroed(catalog->frames.paths + catalog->locations.count, sizeof *pass.weights),
        .on_path = alloc_zeroed(groups->count, sizeof *pass.on_path)};
    struct scan_plan plan = {.filter = filter, .visit = weigh_block, .context = &pass};
    bool ok = scan_run(session, &plan, progress, error);
    if (ok)
        add_subtrees(&pass);
    free(pass.weights);
    free(pass.on_path);
    return ok;
}
