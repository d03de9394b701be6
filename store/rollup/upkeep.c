#include "store/rollup/upkeep.h"

#include "store/rollup/build.h"
#include "store/rollup/classes.h"
#include "store/rollup/storage.h"

#ifndef ROLLUP_LEAST_SAMPLES
#define ROLLUP_LEAST_SAMPLES (1 << 19) /* fewer are scanned in a few milliseconds */
#endif

enum {
    BLOCK_COST = 1024,    /* of opening one, in samples scanned */
    BYTES_FOR_SAMPLE = 4, /* of a rollup, that take as long to read */
};

bool rollups_attach(struct session *session, struct progress *progress, struct error *warning)
{
    struct store *store = session->store;
    if (store->samples < ROLLUP_LEAST_SAMPLES || store->pack || (session->rollups = rollups_load(store)) ||
        !store_is_writable(store))
        return true;
    struct rollups *built = rollups_build(session, rollup_usual_limits(store), progress, warning);
    bool saved = built && rollups_save(store, built, warning);
    struct rollups *kept = saved ? rollups_load(store) : NULL; /* which frees the temporary file */
    session->rollups = kept ? kept : built;
    rollups_release(kept ? built : NULL);
    return saved || FAIL(warning, "cannot keep rollups, so queries will be slower: %s", warning->text);
}

/* Extending rewrites the rollups. It waits until the new blocks cost a query about as much as those do, so
 * that neither the queries nor the extending grow with the recording. */
static bool is_worth_extending(const struct store *store, const struct rollups *rollups)
{
    uint64_t new_cost = 0, bytes = 0;
    for (size_t id = rollups ? rollups->slab_of.count : 0; id < store->blocks.count; id++)
        new_cost += store->blocks.at[id].samples + BLOCK_COST;
    for (size_t i = 0; rollups && i < rollups->list.all.count; i++)
        bytes += rollups->list.all.at[i].bytes;
    return new_cost >= MAX(bytes / BYTES_FOR_SAMPLE, ROLLUP_LEAST_SAMPLES / 4);
}

/* Names that arrive late, as those of JIT code may, regroup old locations. Starting again then reads every
 * block, so it waits until the store has doubled. */
void rollups_follow(struct session *session, struct rollups **latest, struct progress *progress)
{
    const struct store *store = session->store;
    struct rollups *earlier = *latest;
    if (earlier && earlier->functions_hash != classes_hash(&store->catalog, earlier->locations)) {
        if (store->samples < 2 * earlier->first_samples)
            return;
        rollups_release(earlier);
        *latest = earlier = NULL;
    }
    struct rollups *later =
        is_worth_extending(store, earlier)
            ? rollups_extend(session, earlier, rollup_usual_limits(store), progress, &(struct error){""})
            : NULL;
    if (later) {
        rollups_release(earlier);
        *latest = later;
    }
    session->rollups = rollups_hold(*latest);
}
