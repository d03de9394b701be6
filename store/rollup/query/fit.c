#include "store/rollup/query/fit.h"

#include "store/query/dictionary.h"
#include "store/rollup/classes.h"
#include "store/scan/predicate.h"

struct fitting {
    struct session *session;
    enum rollup_shape shape;
    uint32_t *classes[CLASSED_FIELDS]; /* then replaced by the row that stands for each one's */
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

/* Any term on an origin or a task will do, since what it leaves out can be subtracted. */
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
    return !is_key ||
           is_uniform(dictionary_property(fitting->session->dictionary, column),
                      fitting->classes[definition->field], dictionary_rows(catalog, definition->field));
}

static void choose_rows(struct fit *fit, enum field field, uint32_t *classes, size_t rows,
                        const uint8_t *matches)
{
    uint32_t *chosen = fit->stands_for[field] = alloc_zeroed(MAX(rows, KEY_PROCESSES), sizeof *chosen);
    for (uint32_t row = 0; row < rows; row++)
        chosen[classes[row]] = row;
    for (uint32_t row = 0; matches && row < rows; row++)
        if (matches[row])
            chosen[classes[row]] = row;
    for (size_t row = 0; row < rows; row++) {
        classes[row] = chosen[classes[row]];
        if (matches && matches[classes[row]] && !matches[row]) {
            fit->excluded[field] = fit->excluded[field] ? fit->excluded[field] : alloc_zeroed(rows, 1);
            fit->excluded[field][row] = 1;
        }
    }
}

struct fit fit_of_shape(struct session *session, const struct rollup_query *query,
                        const struct predicate *predicate, enum rollup_shape shape)
{
    const struct catalog *catalog = &session->store->catalog;
    struct fit fit = {.answers = true};
    struct fitting fitting = {session, shape, .classes[FIELD_ORIGIN] = classes_of_origins(catalog),
                              .classes[FIELD_TASK] = classes_of_tasks(catalog, session->rollups, shape)};
    for (enum field field = 0; field < (int)CLASSED_FIELDS; field++)
        choose_rows(&fit, field, fitting.classes[field], dictionary_rows(catalog, field),
                    predicate_rows(predicate, field));
    /* A key may have any origin of its class, and not only the first. */
    memcpy(fit.stands_for[FIELD_ORIGIN], fitting.classes[FIELD_ORIGIN],
           catalog->origins.count * sizeof(uint32_t));
    for (size_t k = 0; k < query->key_count; k++)
        fit.answers = fit.answers && knows_column(&fitting, query->keys[k], true);
    /* A saved snapshot is a filter of its own, which may read any field. */
    VEC_EACH (term, query->filter->terms)
        fit.answers =
            fit.answers && term->column != COLUMN_SNAPSHOT && knows_column(&fitting, term->column, false);
    /* A row has only sums of these, which cannot be shared out among its latencies. */
    fit.by_latency = fitting.by_latency;
    fit.answers &= !fit.by_latency || (!query->needs_stages && session->rollups->weight != WEIGHTS_VARY);
    free(fitting.classes[FIELD_ORIGIN]);
    free(fitting.classes[FIELD_TASK]);
    return fit;
}

void fit_free(struct fit *fit)
{
    for (enum field field = 0; field < (int)CLASSED_FIELDS; field++) {
        free(fit->stands_for[field]);
        free(fit->excluded[field]);
    }
}
