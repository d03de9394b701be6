#include "store/rollup/upkeep.h"

#include "store/rollup/build.h"
#include "store/rollup/classes.h"
#include "store/rollup/storage.h"

enum {
    LEAST_SAMPLES = 1 << 19, /* fewer are scanned in a few milliseconds */
    BLOCK_COST = 1024,       /* of opening one, in samples scanned */
    BYTES_FOR_SAMPLE = 4,    /* of a rollup, that take as long to read */
};

bool rollups_attach(struct session *session, struct progress *progress, struct error *warning)
{
    struct store *store = session->store;
    if (store->samples < LEAST_SAMPLES || store->pack || (session->rollups = rollups_load(store)) ||
        !store_is_writable(store))
        return true;
    struct rollup_limits limits = rollup_usual_limits(store);
    struct rollups *built = rollups_can_be_saved(store, limits.bytes, warning)
                                ? rollups_build(session, limits, progress, warning)
                                : NULL;
    bool saved = built && rollups_save(store, built, warning);
    struct rollups *kept = saved ? rollups_load(store) : NULL; /* which frees the temporary file */
    session->rollups = kept ? kept : built;
    rollups_release(kept ? built : NULL);
    return saved || (progress && progress->cancelled) ||
           FAIL(warning, "cannot keep rollups, so queries will be slower: %s", warning->text);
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
    return new_cost >= MAX(bytes / BYTES_FOR_SAMPLE, LEAST_SAMPLES / 4);
}

/* Names that arrive late, as those of JIT code may, regroup old locations. Starting again then reads every
 * block, as does trying again after a failure, so both wait until the store has doubled. */
void rollups_follow(struct rollup_follower *follower, struct session *session, struct progress *progress)
{
    const struct store *store = session->store;
    struct rollups *earlier = follower->latest, *later = NULL;
    if (earlier && earlier->functions_hash != classes_hash(&store->catalog, earlier->locations)) {
        rollups_release(earlier);
        follower->latest = earlier = NULL;
        follower->pause_until = 2 * follower->first_samples;
    }
    if (store->samples >= follower->pause_until && is_worth_extending(store, earlier)) {
        later = rollups_extend(session, earlier, rollup_usual_limits(store), progress, &(struct error){""});
        follower->pause_until = later ? 0 : 2 * store->samples;
    }
    if (later) {
        follower->first_samples = earlier ? follower->first_samples : store->samples;
        follower->latest = later;
        rollups_release(earlier);
    }
    session->rollups = rollups_hold(follower->latest);
}
