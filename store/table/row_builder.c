#include "store/table/row_builder.h"

/* The words of builder->row. */
enum {
    WORD_NUMBER,
    WORD_FLAGS,
    WORD_PRESENT, /* a bit for each slot */
    WORD_CELLS = WORD_PRESENT + 2,
};

_Static_assert(WORD_CELLS + GROUP_KEYS_LIMIT + TABLE_COLUMNS + MEASURE_COUNT <= SPILL_ROW_WORDS,
               "a row has too many slots");

struct row_builder row_builder_begin(const struct table *table)
{
    size_t width = table->grouping.key_count + table_own_headings(table->view) +
                   (table->view->has_measures ? MEASURE_COUNT : 0);
    return (struct row_builder){width, .is_filtered = !table->view->ignores_filter};
}

static void begin_row(struct row_builder *builder)
{
    memset(builder->row, 0, WORD_CELLS * sizeof *builder->row);
    builder->slot = 0;
}

/* A whole row waits for its caveats, or to be emitted, until the next one begins. */
static void keep_whole_row(struct row_builder *builder)
{
    size_t words = WORD_CELLS + builder->width;
    if (builder->slot < builder->width)
        return;
    if (!builder->kept)
        builder->kept =
            sorter_create((struct sorter_setup){1, words, .lanes = 1, .taken = SORTER_LEAST_MEMORY});
    builder->row[WORD_NUMBER] = builder->kept_count++;
    if (!builder->error.text[0]) {
        memcpy(sorter_room(builder->kept, 0), builder->row, 8 * words);
        sorter_add(builder->kept, 0, 1, &builder->error);
    }
    begin_row(builder);
}

void row_builder_number(struct row_builder *builder, uint64_t number, bool present)
{
    keep_whole_row(builder);
    size_t slot = builder->slot++;
    builder->row[WORD_PRESENT + slot / 64] |= (uint64_t)present << slot % 64;
    builder->row[WORD_CELLS + slot] = present ? number : 0;
}

void row_builder_text(struct row_builder *builder, const char *text)
{
    keep_whole_row(builder);
    if (!builder->texts)
        builder->texts = alloc_zeroed(builder->width, sizeof *builder->texts);
    row_builder_number(builder, text ? string_pool_add(&builder->texts[builder->slot], text) : 0,
                       text != NULL);
}

void row_builder_ratio(struct row_builder *builder, double part, uint64_t whole)
{
    row_builder_number(builder, whole ? cell_from_real(part / (double)whole) : 0, whole != 0);
}

void row_builder_keys(struct row_builder *builder, const uint64_t *key, size_t count)
{
    for (size_t k = 0; k < count; k++)
        row_builder_number(builder, key[1 + k], key[0] >> k & 1);
}

void row_builder_measures(struct row_builder *builder, const struct measured *of)
{
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
        uint64_t cell;
        bool present = measure_cell(measure, of, &cell);
        bool is_count = measure == MEASURE_SAMPLES || measure == MEASURE_WEIGHT || measure == MEASURE_PERCENT;
        row_builder_number(builder, cell, present && (of->aggregate->weight.count || is_count));
    }
    row_builder_caveats(builder, measure_caveats(of->aggregate));
}

void row_builder_caveats(struct row_builder *builder, uint64_t row_flags)
{
    builder->row[WORD_FLAGS] = row_flags;
}

static size_t slot_of(const struct table *table, const struct table_column *column)
{
    size_t keys = table->grouping.key_count, k = 0;
    if (column->source != FROM_SAMPLE)
        return keys + (column->source == FROM_MEASURE ? table_own_headings(table->view) : 0) + column->id;
    while (table->grouping.keys[k] != column->id)
        k++;
    return k;
}

uint32_t *row_builder_adopt_texts(struct table *table, size_t slot, struct string_pool *texts)
{
    uint32_t *sorted = string_pool_sort(texts);
    row_builder_borrow_texts(table, slot,
                             (struct heading){.texts = (const char *const *)texts->texts.at,
                                              .text_count = (uint32_t)texts->texts.count});
    for (size_t column = 0; column < table->count; column++) {
        if (slot_of(table, &table->columns[column]) == slot) {
            table->texts[column] = *texts;
            *texts = (struct string_pool){0};
        }
    }
    string_pool_free(texts);
    return sorted;
}

void row_builder_borrow_texts(struct table *table, size_t slot, struct heading heading)
{
    for (struct table_column *own = table->columns; own < table->columns + table->count; own++) {
        if (slot_of(table, own) == slot) {
            own->heading.texts = heading.texts;
            own->heading.text_count = heading.text_count;
        }
    }
}

/* `sorted` is NULL, or has the new numbers of the texts for each slot that has any. */
struct offering {
    struct row_builder *builder;
    struct execution *execution;
    uint32_t **sorted;
};

static bool offer_row(const struct offering *offering, const uint64_t *built, uint64_t rank,
                      struct error *error)
{
    struct row_builder *builder = offering->builder;
    const struct table *table = offering->execution->table;
    uint64_t *row = memset(sorter_room(offering->execution->sorter, 0), 0, 8 * table->row_words);
    row[ORDER_WORDS] = rank;
    row[ORDER_WORDS + 1] = builder->rows++;
    row[table->key_words] = built[WORD_FLAGS];
    for (size_t column = 0; column < table->count; column++) {
        size_t slot = slot_of(table, &table->columns[column]);
        bool present = built[WORD_PRESENT + slot / 64] >> slot % 64 & 1;
        const uint32_t *sorted = present && offering->sorted ? offering->sorted[slot] : NULL;
        uint64_t cell = built[WORD_CELLS + slot];
        builder->present[column] |= present;
        rows_mark(table, row, column, present);
        row[table->key_words + 1 + column] = sorted ? sorted[cell] : cell;
    }
    return rows_offer(offering->execution, row, error);
}

bool row_builder_emit(struct row_builder *builder, struct execution *execution, uint64_t rank,
                      struct error *error)
{
    bool ok = offer_row(&(struct offering){builder, execution, NULL}, builder->row, rank, error);
    begin_row(builder);
    return ok;
}

static bool offer_kept_row(void *context, const uint64_t *built, struct error *error)
{
    return offer_row(context, built, built[WORD_NUMBER], error);
}

static bool offer_kept_rows(struct row_builder *builder, struct execution *execution, struct error *error)
{
    if (builder->error.text[0]) {
        *error = builder->error;
        return false;
    }
    struct offering offering = {builder, execution, alloc_zeroed(builder->width, sizeof(uint32_t *))};
    for (size_t slot = 0; builder->texts && slot < builder->width; slot++)
        if (builder->texts[slot].texts.count)
            offering.sorted[slot] = row_builder_adopt_texts(execution->table, slot, &builder->texts[slot]);
    bool ok = sorter_read(builder->kept, offer_kept_row, &offering, execution->progress, error);
    for (size_t slot = 0; slot < builder->width; slot++)
        free(offering.sorted[slot]);
    free(offering.sorted);
    return ok;
}

bool row_builder_finish(struct row_builder *builder, bool ok, struct execution *execution,
                        struct error *error)
{
    struct table *table = execution->table;
    keep_whole_row(builder);
    if (builder->kept) {
        ok = ok && offer_kept_rows(builder, execution, error);
        sorter_destroy(builder->kept);
    }
    for (size_t column = 0; builder->is_filtered && builder->rows && column < table->count; column++)
        if (table->columns[column].source != FROM_MEASURE)
            table->columns[column].lacking = !builder->present[column];
    if (!builder->is_filtered)
        execution->totals->samples = table->session->store->samples;
    for (size_t slot = 0; builder->texts && slot < builder->width; slot++)
        string_pool_free(&builder->texts[slot]);
    free(builder->texts);
    return ok;
}
