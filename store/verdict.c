/* Whether a contended line is shared falsely or truly. docs/analysis.md gives the rules. */
#include "store/contention.h"

#include "store/atlas.h"

enum {
    LEAST_PEER_LOADS = 10,
    LEAST_WRITES = 3,
    MAJORITY_PERCENT = 75,
    NEGLIGIBLE = 10,      /* a byte counts if it has one in so many of the busiest byte's accesses */
    APART_NS = 100000000, /* threads that are further apart than this did not meet */
};

const char *const verdict_names[3] = {"unclear", "false", "true"};

/* Samples at each byte: those that read, and those that write. */
struct use {
    uint64_t at[2][LINE_BYTES];
    uint64_t first_ns, last_ns;
    bool writes;
};

/* Adds the accesses of the thread that begins at `first`, and returns where the next begins. */
static size_t add_thread(const struct contended_line *line, size_t first, struct use *use)
{
    size_t i = first;
    use->first_ns = UINT64_MAX;
    use->last_ns = 0;
    use->writes = false;
    for (; i < line->access_count && line->accesses[i].tid == line->accesses[first].tid; i++) {
        const struct access *access = &line->accesses[i];
        use->at[access->writes][access->offset] += access->samples;
        use->first_ns = MIN(use->first_ns, access->first_ns);
        use->last_ns = MAX(use->last_ns, access->last_ns);
        use->writes |= access->writes;
    }
    return i;
}

/* The bytes at which other threads read, or write, more than negligibly. */
static uint64_t bytes_of_others(const struct use *all, const struct use *own, bool writes)
{
    uint64_t busiest = 0, bytes = 0;
    for (size_t i = 0; i < LINE_BYTES; i++)
        busiest = MAX(busiest, all->at[writes][i] - own->at[writes][i]);
    for (size_t i = 0; busiest && i < LINE_BYTES; i++)
        bytes |= (uint64_t)((all->at[writes][i] - own->at[writes][i]) * NEGLIGIBLE >= busiest) << i;
    return bytes;
}

/* A peer load is put down to other threads' writes; if there are none, to their reading what this one writes.
 */
static void weigh(const struct contended_line *line, const struct use *all, uint64_t evidence[3])
{
    for (size_t first = 0, end; first < line->access_count; first = end) {
        struct use own = {0};
        end = add_thread(line, first, &own);
        if (line->accesses[first].tid < 0)
            continue;
        uint64_t written = bytes_of_others(all, &own, true), read = bytes_of_others(all, &own, false),
                 ours = 0;
        for (size_t i = 0; i < LINE_BYTES; i++)
            ours |= (uint64_t)(own.at[true][i] != 0) << i;
        for (const struct access *access = line->accesses + first; access < line->accesses + end; access++) {
            bool same = written ? written >> access->offset & 1 : (read & ours) != 0;
            evidence[!written && !(read && ours) ? VERDICT_UNCLEAR
                     : same                      ? VERDICT_TRUE
                                                 : VERDICT_FALSE] += access->peer_loads;
        }
    }
}

struct stay {
    uint64_t first_ns, last_ns;
};

static int by_arrival(const void *a, const void *b)
{
    return COMPARE(((const struct stay *)a)->first_ns, ((const struct stay *)b)->first_ns);
}

/* Counts the threads, and says whether any two may have used the line at one time. */
static bool count_threads(struct contended_line *line, struct use *all)
{
    VEC(struct stay) stays = {0};
    bool met = false;
    for (size_t first = 0, end; first < line->access_count && line->accesses[first].tid >= 0; first = end) {
        end = add_thread(line, first, all);
        line->threads++;
        line->writers += all->writes;
        met |= all->first_ns > all->last_ns;
        VEC_PUSH(stays, (struct stay){all->first_ns, all->last_ns});
    }
    VEC_SORT(stays, by_arrival);
    for (size_t i = 1; i < stays.count; i++)
        met |= stays.at[i].first_ns - MIN(stays.at[i].first_ns, stays.at[i - 1].last_ns) <= APART_NS;
    VEC_FREE(stays);
    return met;
}

void contention_judge(struct contended_line *line)
{
    struct use all = {0};
    uint64_t evidence[3] = {0};
    bool met = count_threads(line, &all);
    line->verdict = VERDICT_UNCLEAR;
    line->why = !(line->key[0] & 3) ? "It is not known which process these samples are from."
                : line->threads < 2 ? "Only one thread was seen to use it."
                : !line->writers    ? "No write to it was sampled."
                : !line->peer_loads ? "No load found it in another core's cache."
                : !met              ? "The threads used it at different times."
                : line->peer_loads < LEAST_PEER_LOADS || line->writes < LEAST_WRITES
                    ? "Too few samples to tell; record for longer."
                    : NULL;
    if (line->why)
        return;
    weigh(line, &all, evidence);
    for (enum verdict verdict = VERDICT_FALSE; verdict <= VERDICT_TRUE; verdict++)
        line->verdict =
            100 * evidence[verdict] >= MAJORITY_PERCENT * line->peer_loads ? verdict : line->verdict;
    line->why =
        line->verdict == VERDICT_FALSE  ? "Threads contend for it over different bytes: move those apart."
        : line->verdict == VERDICT_TRUE ? "Threads contend for the same bytes: padding will not help."
                                        : "Threads contend both for the same bytes and over different ones.";
}
