/* The calling context tree, against sums over the paths themselves. */
#include "check.h"
#include "store_maker.h"

#include "decode/tasks/call_tree.h"
#include "store/paths/path_tree.h"

enum {
    FUNCTIONS = 12, /* named a to l, with two locations each */
    DEPTH = 16,
    SAMPLES = 2 * BATCH_ROWS,
};

/* Sample n has the weight n % 7 + 1 and the latency n % 100. Its path is letters, outermost first. */
static char paths[SAMPLES][DEPTH + 1];

static void add_code(struct catalog *catalog)
{
    VEC_PUSH(catalog->origins, catalog->origins.at[0]);
    VEC_LAST(catalog->origins).event = alloc_string("cycles");
    for (uint32_t symbol = 1; symbol <= FUNCTIONS; symbol++) {
        symbol_add(catalog, 0, 0, (struct symbol_names){(char[]){(char)('a' + symbol - 1), 0}, NULL});
        for (uint32_t copy = 0; copy < 2; copy++)
            VEC_PUSH(catalog->locations, (struct location){16 * symbol + copy, 0, symbol});
    }
}

/* A path of one function has no stack. */
static void add_sample(struct batch *batch, size_t n, struct call_tree *stacks, uint64_t *seed)
{
    uint32_t locations[DEPTH] = {0};
    size_t depth = 1 + random_below(seed, DEPTH), row = batch->count++;
    for (size_t i = 0; i < depth; i++) {
        uint64_t function = random_below(seed, 1 + random_below(seed, FUNCTIONS));
        paths[n][depth - 1 - i] = (char)('a' + function);
        locations[i] = (uint32_t)(1 + 2 * function + random_below(seed, 2));
    }
    batch->present[row] = 1U << FIELD_ORIGIN | 1U << FIELD_WEIGHT | 1U << FIELD_TOTAL_LAT |
                          1U << FIELD_LOCATION | (depth > 1 ? 1U << FIELD_STACK : 0);
    batch->values[FIELD_ORIGIN][row] = 1;
    batch->values[FIELD_WEIGHT][row] = n % 7 + 1;
    batch->values[FIELD_TOTAL_LAT][row] = n % 100;
    batch->values[FIELD_LOCATION][row] = locations[0];
    batch->values[FIELD_STACK][row] = depth > 1 ? call_tree_add(stacks, locations, depth) : 0;
}

static struct session *make_store(void)
{
    struct catalog catalog;
    struct call_tree stacks;
    struct store_maker maker = store_maker_begin();
    struct batch *batch = maker.batch;
    uint64_t seed = 1;
    catalog_init(&catalog);
    add_code(&catalog);
    call_tree_init(&stacks);
    for (size_t n = 0; n < SAMPLES; n++) {
        add_sample(batch, n, &stacks, &seed);
        store_maker_flush_at(&maker, BATCH_ROWS);
    }
    call_tree_publish(&stacks, &catalog);
    call_tree_free(&stacks);
    return store_maker_open(&maker, &catalog, 2);
}

struct expected {
    struct path_sums total, self;
    uint64_t children[FUNCTIONS]; /* the metric of each */
};

static struct expected sums_below(const char *prefix, const struct path_tree_query *query)
{
    struct expected expected = {0};
    for (size_t n = 0; n < SAMPLES; n++) {
        size_t depth = strlen(paths[n]), same = 0;
        while (prefix[same] && same < depth &&
               prefix[same] == paths[n][query->inverted ? depth - 1 - same : same])
            same++;
        if (prefix[same])
            continue;
        struct path_sums own = {1, n % 7 + 1, n % 100, {0}};
        expected.total.samples++;
        expected.total.weight += own.weight;
        expected.total.latency += own.latency;
        expected.self.weight += same == depth ? own.weight : 0;
        if (same < depth)
            expected.children[paths[n][query->inverted ? depth - 1 - same : same] - 'a'] +=
                path_sums_metric(&own, query->metric);
    }
    return expected;
}

/* Checks that the node has the right sums, and just the children that are heavy enough, in order. */
static void check_subtree(const struct path_tree *tree, const struct path_tree_query *query, uint32_t number,
                          char *prefix)
{
    const struct path_node *node = &tree->nodes.at[number];
    uint64_t least =
        (uint64_t)(query->least_share * (double)path_sums_metric(&tree->nodes.at[0].total, query->metric));
    prefix[node->depth] = '\0';
    struct expected expected = sums_below(prefix, query);
    CHECK(memcmp(&node->total, &expected.total, sizeof expected.total) == 0);
    CHECK_EQUAL(node->self.weight, expected.self.weight);
    uint32_t child = node->first_child;
    for (int function = 0; function < FUNCTIONS; function++) {
        if (expected.children[function] < least)
            continue;
        CHECK(child > number && tree->nodes.at[child].parent == number);
        prefix[node->depth] = (char)('a' + function);
        CHECK(path_node_label(tree, &tree->nodes.at[child])[0] == prefix[node->depth]);
        check_subtree(tree, query, child, prefix);
        child = tree->nodes.at[child].next_sibling;
    }
    CHECK_EQUAL(child, 0);
}

TEST(a_pruned_tree_has_all_heavy_nodes_with_exact_sums)
{
    struct error error;
    struct session *session = make_store();
    for (unsigned kind = 0; kind < 6; kind++) {
        struct path_tree_query query = {
            .metric = (enum path_metric)(kind / 2), .inverted = kind % 2, .least_share = 0.005};
        struct path_tree tree;
        CHECK(path_tree_build(session, &query, &tree, NULL, &error));
        CHECK(tree.nodes.count > 30 && strcmp(tree.event, "cycles") == 0);
        check_subtree(&tree, &query, 0, (char[DEPTH + 1]){0});
        path_tree_free(&tree);
    }
    session_close(session);
}

TEST(a_zoomed_tree_prunes_by_its_own_root_and_finds_what_it_pruned)
{
    struct error error;
    struct session *session = make_store();
    const struct frame_table *frames = frames_prepare(session, NULL, &error);
    uint32_t zoom[] = {frames->locations[3].function, frames->locations[1].function};
    bool *sought = alloc_zeroed(frames->functions.count, sizeof *sought);
    sought[frames->locations[2 * (size_t)FUNCTIONS].function] = true;
    struct path_tree_query query = {.zoom = zoom, .zoom_depth = 2, .least_share = 0.05, .sought = sought};
    struct path_tree tree;
    CHECK(path_tree_build(session, &query, &tree, NULL, &error));
    check_subtree(&tree, &query, 2, (char[DEPTH + 1]){"ba"});
    uint64_t found = 0, without_stack = 0;
    for (size_t n = 0; n < SAMPLES; n++) {
        found += strncmp(paths[n], "ba", 2) == 0 && strchr(paths[n], 'a' + FUNCTIONS - 1);
        without_stack += !paths[n][1];
    }
    CHECK(found);
    CHECK_EQUAL(tree.found.samples, found);
    CHECK_EQUAL(tree.all.samples, SAMPLES);
    CHECK_EQUAL(tree.coverage.without_stack, without_stack);
    path_tree_free(&tree);
    free(sought);
    session_close(session);
}

TEST(a_tree_with_too_many_nodes_is_pruned_until_it_fits)
{
    struct error error;
    struct session *session = make_store();
    struct path_tree tree;
    CHECK(path_tree_build(session, &(struct path_tree_query){0}, &tree, NULL, &error));
    CHECK(tree.nodes.count <= PATH_TREE_NODES && tree.nodes.count > PATH_TREE_NODES / 4);
    CHECK_EQUAL(tree.nodes.at[0].total.samples, SAMPLES);
    path_tree_free(&tree);
    session_close(session);
}
