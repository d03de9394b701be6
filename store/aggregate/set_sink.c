/* groups_run, as a set_sink that lets one thread at a time call the group_sink. */
#include "store/aggregate/set_sink.h"

#include <pthread.h>

enum {
    BATCH = 64 /* groups whose sums are read before the lock is taken */
};

struct serial_sink {
    pthread_mutex_t lock; /* over the rest */
    group_sink *sink;
    void *context;
    bool refused;
};

/* After a failure, which its own thread reports, the sink gets no more. */
static bool take_set(void *context, size_t thread, const struct group_set *set, const struct aggregate *all,
                     struct error *error)
{
    (void)thread;
    struct serial_sink *serial = context;
    const struct histograms *histograms = set->grouping->needs & NEEDS_HISTOGRAM ? &set->histograms : NULL;
    struct aggregate aggregates[BATCH];
    bool ok = true;
    for (uint32_t first = 0; ok && first < set->keys.count; first += BATCH) {
        uint32_t count = MIN(set->keys.count - first, BATCH);
        memset(aggregates, 0, count * sizeof *aggregates);
        for (uint32_t i = 0; i < count; i++)
            sums_read(&set->sums, first + i, &aggregates[i]);
        pthread_mutex_lock(&serial->lock);
        for (uint32_t i = 0; i < count && !serial->refused; i++) {
            ok = serial->sink(serial->context, hash_index_key(&set->keys, first + i),
                              &(struct measured){&aggregates[i], all, histograms, first + i, NULL}, error);
            serial->refused = !ok;
        }
        pthread_mutex_unlock(&serial->lock);
    }
    return ok;
}

bool groups_run(struct session *session, const struct grouping *grouping, group_sink *sink, void *context,
                struct progress *progress, struct error *error)
{
    struct serial_sink serial = {PTHREAD_MUTEX_INITIALIZER, sink, context, .refused = false};
    return groups_run_sets(session, grouping, &(struct set_sink){take_set, .context = &serial}, progress,
                           error);
}
