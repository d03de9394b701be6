#include "decode/spe/callers.h"

#include "decode/base/hash.h"
#include "decode/base/hash_index.h"
#include "decode/model/sample.h"

#include <math.h>

enum {
    NEIGHBOURS = 32 /* stacks on each side from which a caller may be drawn */
};

/* As many samples as a caller is assumed to have had at the common rate, before its own are counted. */
#define PRIOR_SAMPLES 1.0
/* Keeps a caller that never gives way to another from having no chance at all. */
#define LEAST_TURNOVER 0.01

struct path {
    uint32_t stacks, followed, repeated; /* all, those that are not the last, and those that it follows too */
    double persistence; /* how much likelier than by chance the next stack has it too: 0 to 1 */
    double affinity;    /* its share of the outcome's samples, over its share of the stacks */
};

/* A question that has a stack within reach. */
struct match {
    uint64_t gap;
    uint32_t question, nearest;
};

struct estimate {
    const struct stack_sighting *sightings;
    size_t count;
    uint32_t *path_of; /* by sighting */
    VEC(struct path) paths;
    VEC(struct match) matches; /* of one outcome, in order of time */
};

/* The stacks around one, with running sums of their chances. */
struct neighbourhood {
    size_t centre, first, count;
    double sums[2 * NEIGHBOURS + 1];
    double mean_affinity;
};

uint32_t callers_outcome(const struct kind *kind)
{
    uint64_t events = kind->has_events ? (uint64_t)kind->events : 0;
    return events & BIT(EVENT_LLC_MISS)     ? 3
           : events & BIT(EVENT_L1D_MISS)   ? 2
           : events & BIT(EVENT_MISPREDICT) ? 1
                                            : 0;
}

static uint64_t distance(uint64_t a, uint64_t b)
{
    return a > b ? a - b : b - a;
}

static struct path *path_at(const struct estimate *estimate, size_t sighting)
{
    return &estimate->paths.at[estimate->path_of[sighting]];
}

static void find_paths(struct estimate *estimate)
{
    struct hash_index numbers = {.width = 1};
    for (size_t i = 0; i < estimate->count; i++) {
        estimate->path_of[i] = hash_index_add(&numbers, &(uint64_t){estimate->sightings[i].caller});
        if (estimate->path_of[i] == estimate->paths.count)
            VEC_PUSH(estimate->paths, (struct path){0});
        struct path *path = path_at(estimate, i);
        path->stacks++;
        path->followed += i + 1 < estimate->count;
        path->repeated +=
            i + 1 < estimate->count && estimate->sightings[i + 1].caller == estimate->sightings[i].caller;
    }
    hash_index_free(&numbers);
    VEC_EACH (path, estimate->paths) {
        double share = (double)path->stacks / (double)estimate->count;
        double again = path->followed ? (double)path->repeated / path->followed : 0;
        path->persistence = again > share ? (again - share) / (1 - share) : 0;
    }
}

static void find_matches(struct estimate *estimate, struct caller_question *questions, size_t count,
                         uint32_t outcome)
{
    const struct stack_sighting *sightings = estimate->sightings;
    estimate->matches.count = 0;
    for (uint32_t i = 0, nearest = 0; i < count; i++) {
        uint64_t time = questions[i].time;
        if (questions[i].outcome != outcome)
            continue;
        while (nearest + 1 < estimate->count &&
               distance(sightings[nearest + 1].time, time) <= distance(sightings[nearest].time, time))
            nearest++;
        uint64_t gap = distance(sightings[nearest].time, time);
        questions[i].caller = gap <= CALLERS_REACH ? sightings[nearest].caller : CALLER_NONE;
        if (gap <= CALLERS_REACH && estimate->paths.count > 1)
            VEC_PUSH(estimate->matches, (struct match){gap, i, nearest});
    }
}

static int by_gap(const void *left, const void *right)
{
    const struct match *a = left, *b = right;
    return a->gap != b->gap ? COMPARE(a->gap, b->gap) : COMPARE(a->question, b->question);
}

/* The samples that lie closest to a stack are likeliest to share its caller, and which ones do is chance. So
 * they show how an outcome divides among callers, where the stacks themselves show only how time does. Taking
 * more would lessen the noise, and let in more that are wrong. */
static void find_affinities(struct estimate *estimate)
{
    size_t count = estimate->matches.count, closest = (size_t)ceil(sqrt((double)count));
    struct match *sorted = alloc_copy(estimate->matches.at, count, sizeof *sorted);
    qsort(sorted, count, sizeof *sorted, by_gap);
    VEC_EACH (path, estimate->paths)
        path->affinity = PRIOR_SAMPLES;
    for (size_t i = 0; i < closest; i++)
        path_at(estimate, sorted[i].nearest)->affinity++;
    VEC_EACH (path, estimate->paths)
        path->affinity /= PRIOR_SAMPLES + (double)closest * path->stacks / (double)estimate->count;
    free(sorted);
}

/* A persistent caller has its samples next to its own stacks, so it is seldom drawn for others. */
static void survey(const struct estimate *estimate, size_t centre, struct neighbourhood *around)
{
    const struct stack_sighting *sightings = estimate->sightings;
    size_t first = centre - MIN(centre, NEIGHBOURS), end = MIN(centre + NEIGHBOURS + 1, estimate->count);
    double sum = 0, turnovers = 0;
    for (size_t i = first; i < end; i++) {
        const struct path *path = path_at(estimate, i);
        bool near = distance(sightings[i].time, sightings[centre].time) <= CALLERS_REACH;
        double turnover = near ? MAX(1 - path->persistence, LEAST_TURNOVER) : 0;
        turnovers += turnover;
        around->sums[i - first] = sum += turnover * path->affinity;
    }
    around->centre = centre;
    around->first = first;
    around->count = end - first;
    around->mean_affinity = sum / turnovers;
}

/* The chance that the caller has not changed between the sample and its nearest stack. If the stack on the
 * other side agrees, it would have had to change twice. */
static double chance_unchanged(const struct estimate *estimate, size_t nearest, uint64_t time)
{
    size_t other = time < estimate->sightings[nearest].time ? nearest - 1 : nearest + 1;
    double changed = 1 - path_at(estimate, nearest)->persistence;
    bool agrees = other < estimate->count && estimate->path_of[other] == estimate->path_of[nearest];
    return 1 - (agrees ? changed * changed : changed);
}

/* Always taking the likeliest caller would give it the samples of the others, so one is drawn by its chance.
 */
static size_t draw(const struct estimate *estimate, const struct neighbourhood *around, uint64_t time,
                   uint64_t random)
{
    double unchanged = chance_unchanged(estimate, around->centre, time);
    double own = unchanged * path_at(estimate, around->centre)->affinity;
    double others = (1 - unchanged) * around->mean_affinity;
    double point = (double)(random >> 11) * 0x1p-53 * (own + others);
    if (point <= own)
        return around->centre;
    point = (point - own) / others * around->sums[around->count - 1];
    size_t at = 0;
    while (at + 1 < around->count && around->sums[at] < point)
        at++;
    return around->first + at;
}

static void draw_callers(struct estimate *estimate, struct caller_question *questions)
{
    struct neighbourhood around = {0};
    survey(estimate, estimate->matches.at[0].nearest, &around);
    VEC_EACH (match, estimate->matches) {
        struct caller_question *question = &questions[match->question];
        if (around.centre != match->nearest)
            survey(estimate, match->nearest, &around);
        uint64_t random = hash_words((uint64_t[]){question->time, match->question}, 2);
        question->caller = estimate->sightings[draw(estimate, &around, question->time, random)].caller;
    }
}

void callers_estimate(const struct stack_sighting *sightings, size_t sighting_count,
                      struct caller_question *questions, size_t question_count)
{
    struct estimate estimate = {sightings, sighting_count,
                                .path_of = alloc_zeroed(sighting_count, sizeof(uint32_t))};
    find_paths(&estimate);
    for (uint32_t outcome = 0; outcome < CALLERS_OUTCOMES; outcome++) {
        find_matches(&estimate, questions, question_count, outcome);
        if (!estimate.matches.count)
            continue;
        find_affinities(&estimate);
        draw_callers(&estimate, questions);
    }
    free(estimate.path_of);
    VEC_FREE(estimate.paths);
    VEC_FREE(estimate.matches);
}
