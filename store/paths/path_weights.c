#include "store/paths/path_weights.h"

#include "store/paths/frames.h"
#include "store/paths/path_scan.h"

enum {
    KEPT_BYTES = 4 << 20 /* beside the newest list */
};

struct weighing {
    _Atomic uint64_t *weights; /* by path */
    atomic_bool *has_sample;
};

static bool visit_block(void *context, struct scan *scan, struct error *error)
{
    const struct weighing *weighing = context;
    if (!scan_load(scan, PATH_FIELDS | 1U << FIELD_WEIGHT, error))
        return false;
    const uint64_t *paths = path_scan_numbers(scan, &scan->scratch),
                   *weights = scan_field(scan, FIELD_WEIGHT).values;
    for (size_t i = 0; i < scan->count; i++)
        if (!atomic_fetch_add_explicit(&weighing->weights[paths[i]], weights[i], memory_order_relaxed))
            atomic_store_explicit(&weighing->has_sample[paths[i]], true, memory_order_relaxed);
    return true;
}

static bool weigh(struct session *session, const struct filter *filter, struct weighed_paths *list,
                  struct progress *progress, struct error *error)
{
    size_t paths = frame_table_path_count(frames_of(session)), count = 0;
    struct weighing weighing = {alloc_zeroed(paths, sizeof *weighing.weights),
                                alloc_zeroed(paths, sizeof *weighing.has_sample)};
    struct scan_plan plan = {.filter = filter, .visit = visit_block, .context = &weighing};
    bool ok = scan_run(session, &plan, progress, error);
    for (size_t path = 0; ok && path < paths; path++)
        count += weighing.has_sample[path];
    list->paths = alloc_zeroed(count, sizeof *list->paths);
    list->weights = alloc_zeroed(count, sizeof *list->weights);
    for (uint32_t path = 0; list->count < count; path++) {
        list->paths[list->count] = path;
        list->weights[list->count] = weighing.weights[path];
        list->count += weighing.has_sample[path];
    }
    free(weighing.weights);
    free(weighing.has_sample);
    return ok;
}

static void free_list(struct weighed_paths *list)
{
    free(list->filter);
    free(list->paths);
    free(list->weights);
}

static const struct weighed_paths *list_for(struct path_weights *weights, struct session *session,
                                            const struct filter *filter, struct progress *progress,
                                            struct error *error)
{
    struct buffer text = {0};
    buffer_format(&text, "%d ", (int)filter->off_cpu);
    filter_write(filter, &text);
    struct weighed_paths list = {.filter = buffer_take(&text)};
    VEC_EACH (known, weights->lists) {
        if (strcmp(known->filter, list.filter) == 0) {
            free_list(&list);
            return known;
        }
    }
    if (path_weights_bytes(weights) > KEPT_BYTES)
        path_weights_free(weights);
    if (!weigh(session, filter, &list, progress, error)) {
        free_list(&list);
        return NULL;
    }
    VEC_PUSH(weights->lists, list);
    return &VEC_LAST(weights->lists);
}

static bool narrow(struct session *session, const struct term *term, const struct weighed_paths *list,
                   bool *excluded, struct progress *progress, struct error *error)
{
    if (!progress_step(progress, 0, error) || !column_prepare(session, term->column, progress, error))
        return false;
    uint8_t *matches = column_at(term->column)->match_paths(session, term);
    for (size_t i = 0; i < list->count; i++)
        excluded[i] |= (matches[list->paths[i]] != 0) == term_is_negated(term);
    free(matches);
    return true;
}

bool path_weights_read(struct path_weights *weights, struct session *session, const struct filter *filter,
                       path_weight_sink *sink, void *context, struct progress *progress, struct error *error)
{
    struct filter of_samples = {.off_cpu = filter->off_cpu};
    VEC_EACH (term, filter->terms)
        if (!column_at(term->column)->match_paths)
            filter_append_term(&of_samples, term);
    const struct weighed_paths *list = list_for(weights, session, &of_samples, progress, error);
    filter_free(&of_samples);
    if (!list)
        return false;
    bool *excluded = alloc_zeroed(list->count, sizeof *excluded), ok = true;
    VEC_EACH (term, filter->terms)
        ok = ok && (!column_at(term->column)->match_paths ||
                    narrow(session, term, list, excluded, progress, error));
    for (size_t i = 0; ok && i < list->count; i++)
        if (!excluded[i])
            sink(context, list->paths[i], list->weights[i]);
    free(excluded);
    return ok;
}

size_t path_weights_bytes(const struct path_weights *weights)
{
    size_t bytes = 0;
    VEC_EACH (list, weights->lists)
        bytes += strlen(list->filter) + list->count * (sizeof *list->paths + sizeof *list->weights);
    return bytes;
}

void path_weights_free(struct path_weights *weights)
{
    VEC_EACH (list, weights->lists)
        free_list(list);
    VEC_FREE(weights->lists);
}
