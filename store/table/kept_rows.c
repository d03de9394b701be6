#include "store/table/kept_rows.h"

#include "store/results/kept_results.h"
#include "store/scan/predicate.h"
#include "store/table/dependencies.h"
#include "store/table/row_coding.h"

/* Takes the rows of `whole`, which has every column, to the table that was asked for. */
struct projection {
    struct execution *execution;
    struct table *whole;
    size_t sources[TABLE_COLUMNS]; /* for each column of that table, its place in `whole` */
    bool has_headings;
    struct row_encoder *encoder; /* while rows are being made */
    pthread_mutex_t lock;        /* likewise, over all of this */
    bool failed;
    struct error error;
};

bool kept_rows_apply(const struct table *table)
{
    return table->view->is_kept && kept_results_apply(table->session->store);
}

/* It borrows the filter and the session. */
static struct table *create_whole(const struct table *table)
{
    struct table *whole = alloc_copy(table, 1, sizeof *table);
    whole->note = (struct buffer){0};
    buffer_add(&whole->note, table->note.count ? table->note.at : "", table->note.count);
    whole->sort = TABLE_COLUMNS;
    whole->uncounted = false;
    table_choose_all_columns(whole);
    whole->row_words = whole->key_words + 1 + whole->count + (whole->count > NARROW_COLUMNS);
    return whole;
}

static size_t find_source(const struct table *whole, const struct table_column *column)
{
    size_t i = 0;
    while (whole->columns[i].source != column->source || whole->columns[i].id != column->id)
        i++;
    return i;
}

static void copy_headings(struct projection *projection)
{
    struct table *table = projection->execution->table;
    for (size_t i = 0; i < table->count; i++) {
        const struct table_column *source = &projection->whole->columns[projection->sources[i]];
        if (source->source == FROM_MEASURE)
            continue;
        table->columns[i].heading.texts = source->heading.texts;
        table->columns[i].heading.text_count = source->heading.text_count;
        table->columns[i].heading.heap = source->heading.heap;
        table->columns[i].lacking = source->lacking;
    }
    projection->has_headings = true;
}

/* Gives the table what `whole` has besides its rows, and frees that. */
static void finish(struct projection *projection)
{
    struct table *table = projection->execution->table, *whole = projection->whole;
    copy_headings(projection);
    memcpy(table->texts, whole->texts, sizeof table->texts);
    table->kept_texts = whole->kept_texts;
    buffer_free(&table->note);
    table->note = whole->note;
    free(whole);
}

static bool project_row(void *context, const uint64_t *source, struct error *error)
{
    struct projection *projection = context;
    const struct table *table = projection->execution->table, *whole = projection->whole;
    if (!projection->has_headings)
        copy_headings(projection);
    uint64_t *row = memcpy(sorter_room(projection->execution->sorter, 0), source, 8 * table->key_words);
    rows_clear(table, row, source[whole->key_words] & -BIT(NARROW_COLUMNS));
    for (size_t i = 0; i < table->count; i++) {
        rows_mark(table, row, i, table_has(whole, source, projection->sources[i]));
        row[table->key_words + 1 + i] = table_cell(whole, source, projection->sources[i]);
    }
    return rows_offer(projection->execution, row, error);
}

/* As the `keep` of a sorter that keeps nothing. A view may add rows from several threads. */
static bool pass_row_on(void *context, const uint64_t *row)
{
    struct projection *projection = context;
    pthread_mutex_lock(&projection->lock);
    row_encoder_add(projection->encoder, row);
    projection->failed = projection->failed || !project_row(projection, row, &projection->error);
    pthread_mutex_unlock(&projection->lock);
    return false;
}

static void save(const struct projection *projection, const struct buffer *key)
{
    const struct execution *execution = projection->execution;
    struct buffer value = {0};
    if (row_encoder_has_all(projection->encoder) &&
        dependencies_write(execution->table->session, &value, execution->progress)) {
        row_encoder_write(projection->encoder, execution->totals->samples, &value);
        kept_results_save(execution->table->session->store, key, &value);
    }
    buffer_free(&value);
}

static bool make_rows(struct projection *projection, const struct buffer *key, struct error *error)
{
    struct table *whole = projection->whole;
    struct totals totals = {0};
    struct execution execution = {whole, &(struct window){0}, .totals = &totals,
                                  .progress = projection->execution->progress};
    for (size_t i = 0; i < whole->count; i++)
        if (!table_prepare_column(whole, &whole->columns[i], execution.progress, error))
            return false;
    execution.sorter = sorter_create((struct sorter_setup){whole->key_words, whole->row_words, .lanes = 1,
                                                           .keep = pass_row_on, .context = projection});
    projection->encoder = row_encoder_create(whole);
    bool ok = whole->view->produce(&execution, error) &&
              (!projection->failed || FAIL(error, "%s", projection->error.text));
    sorter_destroy(execution.sorter);
    projection->execution->totals->samples = totals.samples;
    if (ok)
        save(projection, key);
    row_encoder_destroy(projection->encoder);
    return ok;
}

/* The filter's text is in the rows of findings, but it alone does not say which samples match. */
static bool make_key(struct table *table, struct buffer *key, struct progress *progress, struct error *error)
{
    const struct filter *filter = table->view->ignores_filter ? &(struct filter){0} : &table->filter;
    struct predicate *predicate = predicate_create(table->session, filter, progress, error);
    if (!predicate)
        return false;
    buffer_format(key, "rows %s %u %d %d", table->view->name, table->grouping.needs,
                  table->filtered && filter->terms.count, (int)filter->off_cpu);
    for (size_t k = 0; k < table->grouping.key_count; k++)
        buffer_format(key, " %s", column_at(table->grouping.keys[k])->heading.name);
    buffer_format(key, "\n%s\n", buffer_string(&table->note));
    filter_write(filter, key);
    buffer_char(key, '\0');
    buffer_varint(key, predicate_hash(predicate, table->session));
    predicate_destroy(predicate);
    return true;
}

/* Leaves `rows` at the first byte of those that are kept. */
static bool find_rows(struct projection *projection, const struct buffer *key, struct buffer *value,
                      struct cursor *rows)
{
    struct session *session = projection->whole->session;
    if (!kept_results_load(session->store, key, value))
        return false;
    *rows = (struct cursor){.at = (const uint8_t *)value->at, .left = value->count};
    return dependencies_hold(session, rows, projection->execution->progress);
}

bool kept_rows_produce(struct execution *execution, struct error *error)
{
    struct table *table = execution->table;
    struct buffer key = {0}, value = {0};
    if (!make_key(table, &key, execution->progress, error))
        return false;
    struct projection projection = {execution, .whole = create_whole(table),
                                    .lock = PTHREAD_MUTEX_INITIALIZER};
    projection.whole->grouping.filter = &projection.whole->filter;
    for (size_t i = 0; i < table->count; i++)
        projection.sources[i] = find_source(projection.whole, &table->columns[i]);
    struct cursor rows;
    bool ok =
        find_rows(&projection, &key, &value, &rows)
            ? row_decode(projection.whole, rows, &execution->totals->samples, project_row, &projection, error)
            : make_rows(&projection, &key, error);
    finish(&projection);
    buffer_free(&key);
    buffer_free(&value);
    return ok && (!table->view->needs_types ||
                  column_prepare(table->session, COLUMN_DATA_TYPE, execution->progress, error));
}
