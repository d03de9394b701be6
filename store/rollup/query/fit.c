#include "store/rollup/query/fit.h"

#include "store/query/dictionary.h"
#include "store/rollup/classes.h"
#include "store/scan/predicate.h"

struct fitting {
    struct session *session;
    enum rollup_shape shape;
    const uint32_t *origins, *tasks; /* by row: the one that stands for its class */
    bool by_latency;
};

static bool is_uniform(const struct property *property, const uint32_t *stands_for, size_t rows)
{
    for (size_t row = 0; row < rows; row++) {
        size_t own = property_row(property, row), other = property_row(property, stands_for[row]);
        if (property->cells[own] != property->cells[other] ||
            property->present[own] != property->present[other])
            return false;
    }
    return true;
}

/* A term on an origin or a task is judged by what it matches, and not here. */
static bool knows_column(struct fitting *fitting, enum column column, bool is_key)
{
    const struct column_definition *definition = column_at(column);
    const struct catalog *catalog = &fitting->session->store->catalog;
    bool by_task = fitting->shape == ROLLUP_BY_TASK;
    uint32_t fields = column_fields(column) & fitting->session->rollups->fields;
    fitting->by_latency |= fields >> FIELD_TOTAL_LAT & 1;
    fields &= ~(1U << FIELD_KIND | 1U << FIELD_TOTAL_LAT | (uint32_t)by_task << FIELD_TASK);
    if (!fields)
        return true;
    if (!definition->in_catalog || definition->fill || definition->match_paths)
        return false;
    if (fields == 1U << FIELD_LOCATION)
        return definition->by_function && !by_task;
    if (fields != 1U << FIELD_ORIGIN && fields != 1U << FIELD_TASK)
        return false;
    return !is_key || is_uniform(dictionary_property(fitting->session->dictionary, column),
                                 fields == 1U << FIELD_ORIGIN ? fitting->origins : fitting->tasks,
                                 dictionary_rows(catalog, definition->field));
}

/* Returns the task that stands for each one. */
static uint32_t *choose_tasks(const struct session *session, const uint8_t *matches, enum rollup_shape shape,
                              struct fit *fit)
{
    size_t count = session->store->catalog.tasks.count;
    const struct rollups *rollups = session->rollups;
    uint32_t *tasks = classes_of_tasks(&session->store->catalog, rollups, shape);
    for (uint32_t row = 0; row < count; row++)
        fit->tasks[tasks[row]] = row;
    for (uint32_t row = 0; matches && row < count; row++)
        if (matches[row])
            fit->tasks[tasks[row]] = row;
    for (size_t row = 0; row < count; row++) {
        tasks[row] = fit->tasks[tasks[row]];
        if (matches && shape != ROLLUP_BY_TASK && matches[tasks[row]] && !matches[row]) {
            fit->excluded = fit->excluded ? fit->excluded : alloc_zeroed(count, 1);
            fit->excluded[row] = 1;
        }
    }
    return tasks;
}

struct fit fit_of_shape(struct session *session, const struct rollup_query *query,
                        const struct predicate *predicate, enum rollup_shape shape)
{
    const struct catalog *catalog = &session->store->catalog;
    struct fit fit = {.answers = true};
    uint32_t *origins = classes_of_origins(catalog);
    uint32_t *tasks = choose_tasks(session, predicate_rows(predicate, FIELD_TASK), shape, &fit);
    struct fitting fitting = {session, shape, origins, tasks, false};
    const uint8_t *matches = predicate_rows(predicate, FIELD_ORIGIN);
    for (size_t row = 0; matches && row < catalog->origins.count; row++)
        fit.answers &= matches[row] == matches[origins[row]];
    for (size_t k = 0; k < query->key_count; k++)
        fit.answers = fit.answers && knows_column(&fitting, query->keys[k], true);
    /* A saved snapshot is a filter of its own, which may read any field. */
    VEC_EACH (term, query->filter->terms)
        fit.answers =
            fit.answers && term->column != COLUMN_SNAPSHOT && knows_column(&fitting, term->column, false);
    /* A row has only sums of these, which cannot be shared out among its latencies. */
    fit.by_latency = fitting.by_latency;
    fit.answers &= !fit.by_latency || (!query->needs_stages && session->rollups->weight != WEIGHTS_VARY);
    free(origins);
    free(tasks);
    return fit;
}
