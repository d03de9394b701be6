/* Whether a contended line is shared falsely or truly. docs/analysis.md gives the rules. */
#include "store/contention.h"

#include "store/atlas.h"

enum {
    LEAST_PEER_LOADS = 10,
    LEAST_SAMPLES = 3, /* of a thread, or of writes, for them to count */
    MAJORITY_PERCENT = 75,
    NEGLIGIBLE = 10,      /* a byte counts if it has one in so many of the busiest byte's accesses */
    APART_NS = 100000000, /* threads that are further apart than this did not meet */
};

const char *const verdict_names[VERDICTS] = {"unclear", "false", "true", "unclear"};

/* Samples that cover each byte: those that read, and those that write. */
struct use {
    uint64_t at[2][LINE_BYTES];
};

struct stay {
    uint64_t samples, first_ns, last_ns;
};

struct party {
    struct stay all, writes;
};

static uint64_t bytes_of(const struct access *access)
{
    return (UINT64_MAX >> (LINE_BYTES - access->width)) << access->offset;
}

static void extend(struct stay *stay, const struct access *access)
{
    *stay = (struct stay){stay->samples + access->samples, MIN(stay->first_ns, access->first_ns),
                          MAX(stay->last_ns, access->last_ns)};
}

/* Adds the accesses of the thread that begins at *next, and moves that on to the thread after. */
static struct party add_thread(const struct contended_line *line, size_t *next, struct use *use)
{
    struct party party = {.all.first_ns = UINT64_MAX, .writes.first_ns = UINT64_MAX};
    for (int64_t tid = line->accesses[*next].tid;
         *next < line->access_count && line->accesses[*next].tid == tid; ++*next) {
        const struct access *access = &line->accesses[*next];
        for (size_t i = access->offset; i < access->offset + access->width; i++)
            use->at[access->writes][i] += access->samples;
        extend(&party.all, access);
        if (access->writes)
            extend(&party.writes, access);
    }
    return party;
}

/* The bytes that are in `all` and not in `less` more than negligibly. */
static uint64_t busy_bytes(const uint64_t *all, const uint64_t *less)
{
    uint64_t busiest = 0, bytes = 0;
    for (size_t i = 0; i < LINE_BYTES; i++)
        busiest = MAX(busiest, all[i] - less[i]);
    for (size_t i = 0; busiest >= LEAST_SAMPLES && i < LINE_BYTES; i++)
        bytes |= (uint64_t)((all[i] - less[i]) * NEGLIGIBLE >= busiest) << i;
    return bytes;
}

/* A peer load is put down to other threads' writes; if there are none, to their reading what this one writes.
 */
static void weigh(const struct contended_line *line, const struct use *all, uint64_t evidence[VERDICTS])
{
    static const uint64_t nothing[LINE_BYTES];
    for (size_t first = 0, next = 0; first < line->access_count && line->accesses[first].tid >= 0;
         first = next) {
        struct use own = {0};
        add_thread(line, &next, &own);
        uint64_t written = busy_bytes(all->at[true], own.at[true]),
                 read = busy_bytes(all->at[false], own.at[false]);
        uint64_t ours = busy_bytes(own.at[true], nothing);
        for (const struct access *access = line->accesses + first; access < line->accesses + next; access++) {
            bool same = (written ? written & bytes_of(access) : read & ours) != 0;
            evidence[!written && !(read && ours) ? VERDICT_UNCLEAR
                     : same                      ? VERDICT_TRUE
                                                 : VERDICT_FALSE] += access->peer_loads;
        }
    }
}

/* Samples without times may have been at any. */
static bool are_near(struct stay a, struct stay b)
{
    uint64_t later_start = MAX(a.first_ns, b.first_ns), earlier_end = MIN(a.last_ns, b.last_ns);
    return a.first_ns > a.last_ns || b.first_ns > b.last_ns ||
           later_start - MIN(later_start, earlier_end) <= APART_NS;
}

/* Counts the threads, and returns why there can be no verdict, or NULL. */
static const char *examine(struct contended_line *line, struct use *all, uint64_t peer_loads)
{
    VEC(struct party) parties = {0};
    uint64_t writes = 0;
    for (size_t next = 0; next < line->access_count && line->accesses[next].tid >= 0;) {
        struct party party = add_thread(line, &next, all);
        line->threads++;
        line->writers += party.writes.samples > 0;
        writes += party.writes.samples;
        if (party.all.samples >= LEAST_SAMPLES)
            VEC_PUSH(parties, party);
    }
    bool met = false, thin = parties.count < 2 || peer_loads < LEAST_PEER_LOADS || writes < LEAST_SAMPLES;
    VEC_EACH (writer, parties)
        for (size_t i = 0; !met && writer->writes.samples && i < parties.count; i++)
            met = &parties.at[i] != writer && are_near(writer->writes, parties.at[i].all);
    VEC_FREE(parties);
    return !(line->key[0] & 3) ? "It is not known which process these samples are from."
           : line->threads < 2 ? "Only one thread was seen to use it."
           : !line->writers    ? "No write to it was sampled."
           : !peer_loads       ? "No load found it in another core's cache."
           : thin              ? "Too few samples to tell; record for longer."
           : !met              ? "No write came near another thread's use of it."
                               : NULL;
}

void contention_judge(struct contended_line *line)
{
    static const char *const reasons[VERDICTS] = {
        "Too few of the writes were sampled to tell; record for longer.",
        "Threads contend for it over different bytes: move those apart.",
        "Threads contend for the same bytes: padding will not help.",
        "Threads contend both for the same bytes and over different ones.",
    };
    struct use all = {0};
    uint64_t evidence[VERDICTS] = {0}, peer_loads = 0;
    for (size_t i = 0; i < line->access_count; i++)
        peer_loads += line->accesses[i].peer_loads;
    line->verdict = VERDICT_UNCLEAR;
    if ((line->why = examine(line, &all, peer_loads)))
        return;
    weigh(line, &all, evidence);
    evidence[VERDICT_MIXED] = evidence[VERDICT_FALSE] + evidence[VERDICT_TRUE];
    for (enum verdict verdict = VERDICT_MIXED; verdict >= VERDICT_FALSE; verdict--)
        line->verdict = 100 * evidence[verdict] >= MAJORITY_PERCENT * peer_loads ? verdict : line->verdict;
    line->why = reasons[line->verdict];
}
