/* The flame graphs of a report, cut down to a size that a page can hold. */
#include "decode/base/text.h"
#include "store/paths/path_colour.h"
#include "store/paths/path_scan.h"
#include "store/query/event_units.h"
#include "store/query/off_cpu.h"
#include "store/report/contents.h"
#include "store/table/notes.h"
#include "store/views/views.h"

#include <inttypes.h>

enum {
    FRAMES_LIMIT = 4000,
    DEPTH_LIMIT = 256,
    EVENTS_LIMIT = 4,
};

#define LEAST_SHARE 0.0001

struct graphing {
    struct report *report;
    struct session *session;
    const char *side;
    struct progress *progress;
    struct error *error;
    bool has_several_events;
};

static int descending(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)right, *(const uint64_t *)left);
}

/* Frames no wider than this are left out. No frame is wider than its caller, so a tree remains. */
static uint64_t widest_dropped(const struct path_tree *tree, enum path_metric metric)
{
    VEC(uint64_t) widths = {0};
    VEC_EACH (node, tree->nodes)
        if (node->depth <= DEPTH_LIMIT)
            VEC_PUSH(widths, path_sums_metric(&node->total, metric));
    VEC_SORT(widths, descending);
    uint64_t width = widths.count > FRAMES_LIMIT ? widths.at[FRAMES_LIMIT] : 0;
    VEC_FREE(widths);
    return width;
}

/* Code outside every map has an object without a name. */
static const char *object_name(const struct object *object)
{
    return object && object->path ? catalog_object_name(object) : "";
}

static void add_frame(struct buffer *out, const struct path_tree *tree, const struct path_node *node,
                      enum path_metric metric)
{
    const struct path_function *function = node->depth ? &tree->frames->functions.at[node->function] : NULL;
    const struct object *object = function ? &tree->frames->catalog->objects.at[function->object] : NULL;
    char *file = report_name(object_name(object)), *name = report_name(function ? function->label : "all");
    buffer_format(out, "%" PRIu32 "\t%" PRIu64 "\t%" PRIu64 "\t%s", node->depth,
                  path_sums_metric(&node->total, metric), node->total.samples,
                  path_colour_meaning(tree, path_colour(tree, node)).name);
    for (enum distance distance = 0; distance < DISTANCES; distance++)
        buffer_format(out, "\t%" PRIu64, node->total.loads[distance]);
    buffer_format(out, "\t%s%s\t%s\n", file, node->is_inlined ? ", inlined" : "", name);
    free(file);
    free(name);
}

static bool has_pruned_children(const struct path_tree *tree, const struct path_node *node)
{
    uint64_t samples = node->self.samples;
    for (uint32_t child = node->first_child; child; child = tree->nodes.at[child].next_sibling)
        samples += tree->nodes.at[child].total.samples;
    return samples < node->total.samples;
}

static void add_frames(struct report_flame *flame, const struct path_tree *tree, enum path_metric metric)
{
    uint64_t dropped = widest_dropped(tree, metric);
    VEC_EACH (node, tree->nodes) {
        uint64_t width = path_sums_metric(&node->total, metric);
        if (!node->depth || (node->depth <= DEPTH_LIMIT && width > dropped))
            add_frame(&flame->frames, tree, node, metric);
        else
            flame->is_pruned |= width != 0;
        flame->is_pruned |= has_pruned_children(tree, node);
    }
    flame->by_source = path_colour_is_by_source(tree);
}

void flames_note_short_stacks(report_texts *notes, struct session *session)
{
    struct table *table = table_create(&(struct query){.view = &flame_view}, &(struct error){""});
    table_attach(table, session);
    notes_add(table);
    if (table->note.count)
        report_say(notes, "%s", buffer_string(&table->note));
    table_destroy(table);
}

static void add_flame(const struct graphing *graphing, const struct path_tree *tree, enum path_metric metric,
                      bool has_latency)
{
    const char *unit =
        metric == PATH_BY_LATENCY ? "cycles" : event_weight_unit(graphing->session, tree->event);
    struct buffer text = {0};
    buffer_text(&text, graphing->side ? graphing->side : "");
    if (graphing->has_several_events || !has_latency)
        buffer_join(&text, ": ", tree->event);
    if (has_latency)
        buffer_join(&text, ": ", metric == PATH_BY_LATENCY ? "by latency" : "by weight");
    struct report_flame flame = {report_name(buffer_string(&text)), .unit = report_name(unit)};
    add_frames(&flame, tree, metric);
    text.count = 0;
    path_coverage_describe(&tree->coverage, &text);
    if (text.count)
        report_say(&flame.notes, "%s", buffer_string(&text));
    flames_note_short_stacks(&flame.notes, graphing->session);
    if (flame.is_pruned)
        report_say(&flame.notes,
                   "The narrowest frames, and any deeper than %d, are left out. Their callers' "
                   "widths include them.",
                   DEPTH_LIMIT);
    if (graphing->side && graphing->report->diff->runs[BEFORE] + graphing->report->diff->runs[AFTER] > SIDES)
        report_say(&flame.notes, "This is the first run of its side.");
    buffer_free(&text);
    VEC_PUSH(graphing->report->flames, flame);
}

/* Each metric has a tree of its own, since a frame that is narrow by one can be wide by the other. */
static bool add_event(const struct graphing *graphing, const struct filter *filter)
{
    struct path_tree by_weight = {0}, by_latency = {0};
    struct path_tree_query query = {filter, PATH_BY_WEIGHT, .least_share = LEAST_SHARE};
    bool ok = path_tree_build(graphing->session, &query, &by_weight, graphing->progress, graphing->error);
    query.metric = PATH_BY_LATENCY;
    if (ok && by_weight.all.latency)
        ok = path_tree_build(graphing->session, &query, &by_latency, graphing->progress, graphing->error);
    if (ok && by_latency.all.latency)
        add_flame(graphing, &by_latency, PATH_BY_LATENCY, true);
    if (ok && by_weight.all.weight)
        add_flame(graphing, &by_weight, PATH_BY_WEIGHT, by_weight.all.latency);
    path_tree_free(&by_weight);
    path_tree_free(&by_latency);
    return ok;
}

bool flames_add(struct report *report, struct session *session, const struct filter *filter, const char *side,
                struct progress *progress, struct error *error)
{
    struct graphing graphing = {report, session, side, progress, error, false};
    struct filter all = {0};
    struct path_events events = {0};
    size_t first = report->flames.count;
    filter_append(&all, filter);
    all.off_cpu = OFF_CPU_UNSAID;
    off_cpu_settle(session, &all, flame_view.shows_off_cpu);
    bool ok = path_scan_events(session, &all, &events, progress, error);
    graphing.has_several_events = events.names.count > 1;
    for (size_t i = 0; ok && i < MIN(events.names.count, EVENTS_LIMIT); i++) {
        struct filter one = {0};
        filter_append(&one, &all);
        filter_add_name(&one, COLUMN_EVENT, events.names.at[i], false);
        ok = add_event(&graphing, &one);
        filter_free(&one);
    }
    if (events.names.count > EVENTS_LIMIT && first < report->flames.count)
        report_say(&report->flames.at[first].notes, "%d of %zu events have a graph; a filter chooses others.",
                   EVENTS_LIMIT, events.names.count);
    VEC_FREE(events.names);
    filter_free(&all);
    return ok;
}
