/* A node's weight is spread over many paths, so it cannot be pruned until all are known, and the whole tree
 * may have millions of nodes. So a count-min sketch first adds up every prefix by its hash. It can only
 * overestimate, so the nodes that it lets pass include all that are heavy enough; a second scan gives those
 * their exact sums. */
#include "store/paths/path_tree.h"

#include "decode/base/hash.h"
#include "store/aggregate/aggregate.h"
#include "store/paths/path_scan.h"
#include "store/query/off_cpu.h"
#include "store/query/snapshots.h"

enum {
    SKETCH_BITS = 20,
    MOST_CANDIDATES = PATH_TREE_NODES,
};

/* What a path's word holds once the nodes are chosen: the deepest on it, and these. */
#define PATH_ENDS_THERE BIT(32)
#define PATH_IS_FOUND BIT(33)
#define PATH_IS_IN_ZOOM BIT(34)

struct tree_builder {
    struct session *session;
    const struct path_tree_query *query;
    struct path_tree *tree;
    struct progress *progress;
    struct filter filter;
    pthread_mutex_t lock; /* over what the scans add to */
    uint64_t *paths;      /* at first, each one's metric plus one, or 0 if it has no sample */
    uint64_t *sketch, total;
    struct hash_index children;       /* (parent, function); a node's number is one more */
    VEC(struct path_node) candidates; /* parents come first */
    struct kind_counts *kinds;
    struct path_frames frames;
};

static bool weigh_block(void *context, struct scan *scan, struct error *error)
{
    struct tree_builder *builder = context;
    enum field field = builder->query->metric == PATH_BY_LATENCY ? FIELD_TOTAL_LAT : FIELD_WEIGHT;
    if (!scan_load(scan, PATH_FIELDS | 1U << field, error))
        return false;
    const uint64_t *paths = path_scan_numbers(scan, &scan->scratch);
    const uint64_t *values =
        builder->query->metric == PATH_BY_SAMPLES ? NULL : scan_field(scan, field).values;
    pthread_mutex_lock(&builder->lock);
    for (size_t i = 0; i < scan->count; i++)
        builder->paths[paths[i]] += (values ? values[i] : 1) + !builder->paths[paths[i]];
    pthread_mutex_unlock(&builder->lock);
    return true;
}

/* Of the path that was last expanded, counting from the root of the tree. */
static struct path_frame frame_at(const struct tree_builder *builder, size_t depth)
{
    return builder->frames.all.at[builder->query->inverted ? depth : builder->frames.all.count - 1 - depth];
}

/* False if the path has no sample, or lies outside the zoom. */
static bool expand(struct tree_builder *builder, size_t path)
{
    if (!builder->paths[path])
        return false;
    frame_table_expand(builder->tree->frames, path, &builder->frames);
    bool within = builder->frames.all.count >= builder->query->zoom_depth;
    for (size_t depth = 0; within && depth < builder->query->zoom_depth; depth++)
        within = frame_at(builder, depth).function == builder->query->zoom[depth];
    return within;
}

/* Moves the hash of a prefix on by a frame. */
static uint64_t *counter_of(const struct tree_builder *builder, uint64_t *hash, size_t depth)
{
    *hash = hash_mix(*hash, (uint64_t)frame_at(builder, depth).function + 1);
    return &builder->sketch[*hash >> (64 - SKETCH_BITS)];
}

static bool is_cancelled(struct tree_builder *builder, size_t path, struct error *error)
{
    return path % BLOCK_ROWS == 0 && !progress_step(builder->progress, 0, error);
}

static bool sketch_prefixes(struct tree_builder *builder, struct error *error)
{
    for (size_t path = 1; path < frame_table_path_count(builder->tree->frames); path++) {
        if (is_cancelled(builder, path, error))
            return false;
        if (!expand(builder, path))
            continue;
        uint64_t hash = 0, metric = builder->paths[path] - 1;
        builder->total += metric;
        for (size_t depth = 0; depth < builder->frames.all.count; depth++) {
            uint64_t *counter = counter_of(builder, &hash, depth);
            *counter += MIN(metric, ~*counter);
        }
    }
    return true;
}

/* Returns the deepest candidate on the path that was last expanded, and adds those that are missing. */
static uint32_t descend(struct tree_builder *builder, uint64_t least)
{
    uint64_t hash = 0;
    uint32_t node = 0;
    for (uint32_t depth = 0; depth < builder->frames.all.count && *counter_of(builder, &hash, depth) >= least;
         depth++) {
        struct path_frame frame = frame_at(builder, depth);
        uint32_t child =
            1 + hash_index_add(&builder->children, &(uint64_t){(uint64_t)node << 32 | frame.function});
        if (child == builder->candidates.count)
            VEC_PUSH(builder->candidates,
                     (struct path_node){
                         .parent = node, .depth = depth + 1, .function = frame.function, .is_inlined = true});
        builder->candidates.at[child].is_inlined &= frame.inlined != 0;
        node = child;
    }
    return node;
}

/* Raises *least until the candidates fit. */
static bool choose_candidates(struct tree_builder *builder, uint64_t *least, struct error *error)
{
    size_t count = frame_table_path_count(builder->tree->frames);
    for (size_t path = 0; path < count;) {
        if (is_cancelled(builder, path, error))
            return false;
        if (!path) {
            hash_index_reset(&builder->children);
            builder->candidates.count = 0;
            VEC_PUSH(builder->candidates, (struct path_node){0});
        } else if (expand(builder, path)) {
            descend(builder, *least);
        }
        path++;
        if (builder->candidates.count > MOST_CANDIDATES && *least <= UINT64_MAX / 2) {
            *least = MAX(2 * *least, builder->total / MOST_CANDIDATES / 4 + 1);
            path = 0;
        }
    }
    return true;
}

static bool assign_paths(struct tree_builder *builder, uint64_t least, struct error *error)
{
    const bool *sought = builder->query->sought;
    for (size_t path = 1; path < frame_table_path_count(builder->tree->frames); path++) {
        if (is_cancelled(builder, path, error))
            return false;
        uint64_t word = 0;
        if (expand(builder, path)) {
            uint32_t node = descend(builder, least);
            word = node | PATH_IS_IN_ZOOM |
                   (builder->candidates.at[node].depth == builder->frames.all.count ? PATH_ENDS_THERE : 0);
            for (size_t i = 0; sought && i < builder->frames.all.count; i++)
                word |= sought[builder->frames.all.at[i].function] ? PATH_IS_FOUND : 0;
        }
        builder->paths[path] = word;
    }
    return true;
}

static void add_sums(struct path_sums *sums, const struct path_sums *more)
{
    sums->samples += more->samples;
    sums->weight += more->weight;
    sums->latency += more->latency;
    for (size_t i = 0; i < DISTANCES; i++)
        sums->loads[i] += more->loads[i];
}

static bool add_block(void *context, struct scan *scan, struct error *error)
{
    struct tree_builder *builder = context;
    uint32_t fields = 1U << FIELD_WEIGHT | 1U << FIELD_TOTAL_LAT | 1U << FIELD_KIND;
    if (!scan_load(scan, fields | PATH_FIELDS | path_coverage_fields(), error))
        return false;
    struct path_coverage coverage = {0};
    path_coverage_add(&coverage, scan);
    const uint64_t *paths = path_scan_numbers(scan, &scan->scratch),
                   *kinds = scan_field(scan, FIELD_KIND).values;
    const uint64_t *weights = scan_field(scan, FIELD_WEIGHT).values;
    const uint64_t *latencies = scan_field(scan, FIELD_TOTAL_LAT).values;
    pthread_mutex_lock(&builder->lock);
    path_coverage_merge(&builder->tree->coverage, &coverage);
    for (size_t i = 0; i < scan->count; i++) {
        struct path_sums sample = {1, weights[i], latencies[i], {0}};
        for (size_t distance = 0; distance < DISTANCES; distance++)
            sample.loads[distance] = builder->kinds[kinds[i]].events.counts[distance];
        uint64_t word = builder->paths[paths[i]];
        struct path_node *node = &builder->candidates.at[(uint32_t)word];
        add_sums(&builder->tree->all, &sample);
        if (word & PATH_IS_IN_ZOOM)
            add_sums(word & PATH_ENDS_THERE ? &node->self : &node->total, &sample);
        if (word & PATH_IS_FOUND)
            add_sums(&builder->tree->found, &sample);
    }
    pthread_mutex_unlock(&builder->lock);
    return true;
}

struct sibling {
    uint32_t parent, function, node;
};

static int by_parent_and_function(const void *left, const void *right)
{
    const struct sibling *a = left, *b = right;
    return a->parent != b->parent ? COMPARE(a->parent, b->parent) : COMPARE(a->function, b->function);
}

/* Completes the totals, and links the candidates that are heavy enough. */
static void link_candidates(struct tree_builder *builder, uint64_t least)
{
    struct path_node *nodes = builder->candidates.at;
    VEC(struct sibling) kept = {0};
    for (uint32_t node = (uint32_t)builder->candidates.count; --node;) {
        add_sums(&nodes[node].total, &nodes[node].self);
        add_sums(&nodes[nodes[node].parent].total, &nodes[node].total);
        if (path_sums_metric(&nodes[node].total, builder->query->metric) >= least)
            VEC_PUSH(kept, (struct sibling){nodes[node].parent, nodes[node].function, node});
    }
    VEC_SORT(kept, by_parent_and_function);
    for (size_t i = kept.count; i--;) {
        nodes[kept.at[i].node].next_sibling = nodes[kept.at[i].parent].first_child;
        nodes[kept.at[i].parent].first_child = kept.at[i].node;
    }
    VEC_FREE(kept);
}

static void copy_in_preorder(struct tree_builder *builder)
{
    const struct path_node *from = builder->candidates.at;
    uint32_t *numbers = alloc_zeroed(builder->candidates.count, sizeof *numbers), node = 0;
    do {
        numbers[node] = (uint32_t)builder->tree->nodes.count;
        VEC_PUSH(builder->tree->nodes, from[node]);
        uint32_t next = from[node].first_child;
        for (; !next && node; node = from[node].parent)
            next = from[node].next_sibling;
        node = next;
    } while (node);
    VEC_EACH (own, builder->tree->nodes) {
        own->parent = numbers[own->parent];
        own->first_child = numbers[own->first_child];
        own->next_sibling = numbers[own->next_sibling];
    }
    free(numbers);
}

static bool choose_event(struct tree_builder *builder, struct error *error)
{
    struct path_events events = {0};
    bool ok = path_scan_events(builder->session, &builder->filter, &events, builder->progress, error);
    builder->tree->event = events.names.count ? events.names.at[0] : NULL;
    builder->tree->has_other_events = events.names.count > 1;
    if (builder->tree->event)
        filter_add_name(&builder->filter, COLUMN_EVENT, builder->tree->event, false);
    VEC_FREE(events.names);
    return ok;
}

static bool build(struct tree_builder *builder, struct error *error)
{
    struct scan_plan plan = {.filter = &builder->filter, .visit = weigh_block, .context = builder};
    if (!choose_event(builder, error) || !scan_run(builder->session, &plan, builder->progress, error) ||
        !sketch_prefixes(builder, error))
        return false;
    double share = builder->query->least_share * (double)builder->total;
    uint64_t least = share >= (double)builder->total ? builder->total : (uint64_t)share;
    plan.visit = add_block;
    if (!choose_candidates(builder, &least, error) || !assign_paths(builder, least, error) ||
        !scan_run(builder->session, &plan, builder->progress, error))
        return false;
    link_candidates(builder, least);
    return true;
}

bool path_tree_build(struct session *session, const struct path_tree_query *query, struct path_tree *tree,
                     struct progress *progress, struct error *error)
{
    *tree = (struct path_tree){.frames = frames_prepare(session, progress, error)};
    if (!tree->frames)
        return false;
    struct tree_builder builder = {session,
                                   query,
                                   tree,
                                   progress,
                                   .lock = PTHREAD_MUTEX_INITIALIZER,
                                   .paths =
                                       alloc_zeroed(frame_table_path_count(tree->frames), sizeof(uint64_t)),
                                   .sketch = alloc_zeroed(BIT(SKETCH_BITS), sizeof(uint64_t)),
                                   .children.width = 1,
                                   .kinds = aggregate_counts_of_kinds(&session->store->catalog)};
    if (query->filter)
        filter_append(&builder.filter, query->filter);
    snapshots_expand(session, &builder.filter);
    off_cpu_settle(session, &builder.filter, true);
    bool ok = build(&builder, error);
    free(builder.paths);
    free(builder.sketch);
    if (ok)
        copy_in_preorder(&builder);
    filter_free(&builder.filter);
    hash_index_free(&builder.children);
    VEC_FREE(builder.candidates);
    VEC_FREE(builder.frames.all);
    free(builder.kinds);
    return ok;
}

void path_tree_free(struct path_tree *tree)
{
    VEC_FREE(tree->nodes);
}
