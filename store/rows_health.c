/* Rows that are facts about the capture: those noted at import, and what is unresolved now. */
#include "store/rows.h"

#include "base/text.h"
#include "store/scan.h"

enum {
    ITEM,
    COUNT,
    DETAIL,
    WARNING,
};

bool rows_health_heading(size_t index, struct heading *heading)
{
    static const struct heading headings[] = {
        [ITEM] = {.name = "item", "ITEM", CELL_TEXT, "what is counted"},
        [COUNT] = {.name = "count", "COUNT", CELL_COUNT, "how many"},
        [DETAIL] = {.name = "detail", "DETAIL", CELL_TEXT, "what it means for the results, and what to do"},
        [WARNING] = {.name = "warning", "WARNING", CELL_COUNT, "1 if the results are short of something"},
    };
    if (index < LENGTH(headings))
        *heading = headings[index];
    return index < LENGTH(headings);
}

static bool count_unresolved(void *context, struct scan *scan, struct error *error)
{
    const struct catalog *catalog = &scan->store->catalog;
    uint64_t *counts = (uint64_t *)context + scan->job * catalog->objects.count;
    if (!scan_load(scan, 1U << FIELD_LOCATION, error))
        return false;
    const uint64_t *rows = scan_field(scan, FIELD_LOCATION).values;
    for (size_t i = 0; i < scan->count; i++)
        if (!catalog->locations.at[rows[i]].symbol)
            counts[catalog->locations.at[rows[i]].object]++;
    return true;
}

static struct fact describe_object(const struct store *store, const struct object *object, uint64_t count)
{
    struct buffer text = {0};
    buffer_format(&text, "%s (", object->path ? object->path : "Outside every map");
    cell_show(&measures[MEASURE_PERCENT].heading,
              cell_from_real(100.0 * (double)count / (double)store->samples), &text);
    buffer_text(&text, " of samples");
    if (object->build_id)
        buffer_format(&text, ", build ID %s", object->build_id);
    if (!object->path)
        buffer_text(&text,
                    "): the capture does not say what code was at these addresses, or which process ran it.");
    else if (object->state == OBJECT_RESOLVED)
        buffer_format(&text,
                      "): no symbol in %s covers these addresses. If it is stripped, put a copy with symbols "
                      "in a folder, and name that with --symfs.",
                      object->note);
    else
        buffer_format(&text, "): %s", object->note ? object->note : "not looked for.");
    bool mismatched = object->state == OBJECT_MISMATCHED;
    return (struct fact){alloc_string(mismatched ? "mismatched_object" : "unresolved_object"), (int64_t)count,
                         mismatched, buffer_take(&text)};
}

static int by_count(const void *left, const void *right)
{
    const struct fact *a = left, *b = right;
    return a->count != b->count ? COMPARE(b->count, a->count) : strcmp(a->detail, b->detail);
}

/* Fills found->facts: the total, then each object, largest first. */
static bool find_unresolved(struct production *production, struct catalog *found, struct error *error)
{
    struct store *store = production->table->store;
    size_t objects = store->catalog.objects.count;
    uint64_t *counts = alloc_zeroed(store->jobs * objects, sizeof *counts), total = 0;
    const struct filter everything = {0};
    struct scan_plan plan = {.filter = &everything, .visit = count_unresolved, .context = counts};
    bool ok = scan_run(store, &plan, production->progress, error);
    VEC_PUSH(found->facts, (struct fact){.item = alloc_string("unresolved")});
    for (size_t object = 0; object < objects; object++) {
        for (size_t job = 1; job < store->jobs; job++)
            counts[object] += counts[job * objects + object];
        if (counts[object])
            VEC_PUSH(found->facts,
                     describe_object(store, &store->catalog.objects.at[object], counts[object]));
        total += counts[object];
    }
    free(counts);
    qsort(found->facts.at + 1, found->facts.count - 1, sizeof(struct fact), by_count);
    found->facts.at[0].count = (int64_t)total;
    found->facts.at[0].detail = alloc_string(total ? "Samples without a symbol, which read " UNKNOWN_NAME
                                                     ". The rows below say where they are, and why."
                                                   : "Every sample has a symbol.");
    return ok;
}

/* Writes one column of all rows, `cells` being that of the first. */
static void fill_column(struct table *table, size_t column, const struct fact *const *facts, size_t count,
                        uint64_t *cells)
{
    unsigned id = table->columns[column].id;
    struct names *texts = &table->texts[column];
    for (size_t i = 0; i < count; i++) {
        uint64_t number = (uint64_t)(id == COUNT ? facts[i]->count : facts[i]->warning);
        cells[i * table->row_words] = id == COUNT || id == WARNING
                                          ? number
                                          : names_add(texts, id == ITEM ? facts[i]->item : facts[i]->detail);
    }
    uint32_t *sorted = names_sort(texts);
    for (size_t i = 0; texts->texts.count && i < count; i++)
        cells[i * table->row_words] = sorted[cells[i * table->row_words]];
    free(sorted);
    table->columns[column].heading.texts = (const char *const *)texts->texts.at;
    table->columns[column].heading.text_count = texts->texts.count;
}

static bool offer_facts(struct production *production, const struct fact *const *facts, size_t count,
                        struct error *error)
{
    struct table *table = production->table;
    uint64_t *rows = alloc_zeroed(count, 8 * table->row_words);
    for (size_t column = 0; column < table->count; column++)
        fill_column(table, column, facts, count, rows + table->key_words + 1 + column);
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        uint64_t *row =
            memcpy(sorter_room(production->sorter, 0), rows + i * table->row_words, 8 * table->row_words);
        row[ORDER_WORDS] = i;
        row[table->key_words] = UINT64_MAX;
        ok = rows_offer(production, row, error);
    }
    free(rows);
    return ok;
}

bool rows_health(struct production *production, struct error *error)
{
    const struct store *store = production->table->store;
    struct catalog found = {0};
    VEC(const struct fact *) facts = {0};
    bool ok = find_unresolved(production, &found, error);
    VEC_EACH (fact, store->catalog.facts)
        VEC_PUSH(facts, fact);
    VEC_EACH (fact, found.facts)
        VEC_PUSH(facts, fact);
    production->totals->samples = store->samples;
    ok = ok && offer_facts(production, facts.at, facts.count, error);
    VEC_FREE(facts);
    catalog_free(&found);
    return ok;
}
