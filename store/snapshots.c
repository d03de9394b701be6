#include "store/snapshots.h"

#include "store/tables.h"

struct snapshots snapshots_of(struct store *store)
{
    pthread_mutex_lock(&store->snapshots_lock);
    struct snapshots copy = snapshots_copy(&store->catalog.snapshots);
    pthread_mutex_unlock(&store->snapshots_lock);
    return copy;
}

struct change {
    struct snapshots result;
    uint64_t number; /* 0 to add one */
    const char *text;
};

/* Starts from what the file has now, so that another spescope's snapshots are not lost. */
static bool apply(void *context, sqlite3 *db, struct error *error)
{
    struct change *change = context;
    struct snapshots *result = &change->result;
    if (!tables_load_snapshots(db, result, error))
        return false;
    if (change->number > result->all.count)
        return FAIL(error, "there is no such snapshot");
    if (change->number) {
        free(result->all.at[change->number - 1].name);
        result->all.at[change->number - 1].name = *change->text ? alloc_string(change->text) : NULL;
    } else {
        VEC_PUSH(result->all, (struct snapshot){NULL, alloc_string(change->text)});
        change->number = result->all.count;
    }
    return tables_save_snapshots(db, result, error);
}

static bool commit(struct store *store, struct change *change, struct error *error)
{
    bool ok = store_change(store, apply, change, error);
    if (ok) {
        pthread_mutex_lock(&store->snapshots_lock);
        struct snapshots before = store->catalog.snapshots;
        store->catalog.snapshots = change->result;
        change->result = before;
        pthread_mutex_unlock(&store->snapshots_lock);
    }
    snapshots_free(&change->result);
    return ok;
}

bool snapshots_save(struct store *store, const struct filter *filter, uint64_t *number, struct error *error)
{
    struct filter plain = {0};
    struct buffer text = {0};
    filter_append(&plain, filter);
    snapshots_expand(store, &plain);
    filter_write(&plain, &text);
    struct change change = {.text = buffer_string(&text)};
    bool ok = commit(store, &change, error);
    *number = change.number;
    filter_free(&plain);
    buffer_free(&text);
    return ok;
}

bool snapshots_rename(struct store *store, uint64_t number, const char *name, struct error *error)
{
    return commit(store, &(struct change){.number = number, .text = name}, error);
}

static const char *saved_filter(const struct snapshots *snapshots, const struct term *term)
{
    bool single = term->column == COLUMN_SNAPSHOT && term->comparison == IS && term->values.count == 1 &&
                  term->ranges.count == 1 && term->ranges.at[0].low == term->ranges.at[0].high;
    uint64_t index = single ? term->ranges.at[0].low - 1 : UINT64_MAX;
    return index < snapshots->all.count ? snapshots->all.at[index].filter : NULL;
}

void snapshots_expand(struct store *store, struct filter *filter)
{
    struct snapshots snapshots = snapshots_of(store);
    struct filter expanded = {0};
    struct error ignored;
    VEC_EACH (term, filter->terms) {
        const char *saved = saved_filter(&snapshots, term);
        if (!saved || !filter_parse(&expanded, saved, &ignored))
            filter_append(&expanded, &(struct filter){.terms = {.at = term, .count = 1}});
    }
    filter_free(filter);
    *filter = expanded;
    snapshots_free(&snapshots);
}
