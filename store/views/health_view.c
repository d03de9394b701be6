/* Rows that are facts about the capture: those noted at import, and what lacks a symbol or a type now. */
#include "store/table/row_builder.h"

#include "store/types/type_coverage.h"
#include "store/views/definition.h"
#include "store/views/unresolved.h"

static const struct heading headings[] = {
    {.name = "item", "ITEM", CELL_TEXT, "what is counted"},
    {.name = "count", "COUNT", CELL_COUNT, "how many"},
    {.name = "detail", "DETAIL", CELL_TEXT, "what it means for the results, and what to do"},
    {.name = "warning", "WARNING", CELL_COUNT, "1 if the results are short of something"},
    {0},
};

static struct diagnostic describe_object(const struct session *session, const struct object *object,
                                         uint64_t count)
{
    struct buffer text = {0};
    buffer_format(&text, "%s (", object->path ? object->path : "Outside every map");
    cell_show(&measures[MEASURE_PERCENT].heading,
              cell_from_real(100.0 * (double)count / (double)session->store->samples), &text);
    buffer_text(&text, " of samples");
    if (object->build_id)
        buffer_format(&text, ", build ID %s", object->build_id);
    if (!object->path)
        buffer_text(&text,
                    "): the capture does not say what code was at these addresses, or which process ran it.");
    else if (object->state == OBJECT_RESOLVED)
        buffer_format(&text, "): %s", object->gaps ? object->gaps : "no symbol covers these addresses.");
    else
        buffer_format(&text, "): %s", object->note ? object->note : "not looked for.");
    bool mismatched = object->state == OBJECT_MISMATCHED || object->state == OBJECT_UNVERIFIED;
    return (struct diagnostic){alloc_string(mismatched ? "mismatched_object" : "unresolved_object"),
                               (int64_t)count, mismatched, buffer_take(&text), NULL};
}

static int by_count(const void *left, const void *right)
{
    const struct diagnostic *a = left, *b = right;
    return a->count != b->count ? COMPARE(b->count, a->count) : strcmp(a->detail, b->detail);
}

/* Fills found->facts: the total, then each object, largest first. */
static bool find_unresolved(struct execution *execution, struct catalog *found, struct error *error)
{
    struct session *session = execution->table->session;
    size_t objects = session->store->catalog.objects.count;
    uint64_t *counts = unresolved_count(session, &(struct filter){0}, false, execution->progress, error),
             total = 0;
    if (!counts)
        return false;
    VEC_PUSH(found->facts, (struct diagnostic){.item = alloc_string("unresolved")});
    for (size_t object = 0; object < objects; object++) {
        if (counts[object])
            VEC_PUSH(found->facts,
                     describe_object(session, &session->store->catalog.objects.at[object], counts[object]));
        total += counts[object];
    }
    free(counts);
    qsort(found->facts.at + 1, found->facts.count - 1, sizeof(struct diagnostic), by_count);
    found->facts.at[0].count = (int64_t)total;
    found->facts.at[0].detail = alloc_string(total ? "Samples without a symbol, which read " UNKNOWN_NAME
                                                     ". The rows below say where they are, and why."
                                                   : "Every sample has a symbol.");
    return true;
}

static void list_facts(struct row_builder *builder, const struct catalog *catalog)
{
    VEC_EACH (fact, catalog->facts) {
        row_builder_text(builder, fact->item);
        row_builder_number(builder, (uint64_t)fact->count, true);
        row_builder_text(builder, fact->detail);
        row_builder_number(builder, (uint64_t)fact->warning, true);
    }
}

static bool produce(struct execution *execution, struct error *error)
{
    struct catalog found = {0};
    struct row_builder builder = {.width = LENGTH(headings) - 1};
    bool ok = find_unresolved(execution, &found, error) &&
              type_coverage_describe(execution->table->session, &found, execution->progress, error);
    list_facts(&builder, &execution->table->session->store->catalog);
    list_facts(&builder, &found);
    catalog_free(&found);
    return row_builder_finish(&builder, ok, execution, error);
}

const struct view health_view = {
    .name = "health",
    .title = "Health",
    .help = "a fact about the whole capture",
    .key = 'h',
    .produce = produce,
    .headings = headings,
    .columns = "item,count,detail",
    .screen = "item,count,detail",
    .whole = true,
    .is_kept = true,
    .caption = "The whole capture, whatever the filter",
    .ignores_filter = true,
};
