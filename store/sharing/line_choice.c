#include "store/sharing/line_choice.h"

#include "decode/base/hash.h"
#include "store/aggregate/counters.h"
#include "store/dimensions/data_address.h"
#include "store/sharing/line_set.h"

enum {
    MOST_BUCKETS = 1 << 20,
    /* A bucket's count only chooses it, and stops here: it takes 2^45 samples for too many to get so far. */
    MOST_MISSES = INT32_MAX,
};

static int most_transfers_first(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    for (size_t i = LINE_KEYS; a->transfers == b->transfers && i + 1; i--)
        if (a->key[i] != b->key[i])
            return COMPARE(a->key[i], b->key[i]);
    return COMPARE(b->transfers, a->transfers);
}

void line_choice_keep(struct line_choice *choice, size_t count)
{
    VEC_SORT(choice->best, most_transfers_first);
    choice->left_out += choice->best.count - MIN(choice->best.count, count);
    choice->best.count = MIN(choice->best.count, count);
}

struct top_lines {
    struct line_choice *choice;
    size_t lines;
};

static void add_candidate(const struct top_lines *top, const uint64_t *key, uint64_t transfers)
{
    struct candidate candidate = {.transfers = transfers};
    memcpy(candidate.key, key, sizeof candidate.key);
    VEC_PUSH(top->choice->best, candidate);
    if (top->choice->best.count >= 2 * top->lines + 4096)
        line_choice_keep(top->choice, top->lines);
}

static bool take_line(void *context, const uint64_t *key, const struct measured *group, struct error *error)
{
    (void)error;
    add_candidate(context, key, group->aggregate->ops.counts[OPS_PEER_LOADS]);
    return true;
}

bool line_choice_by_loads(struct session *session, const struct contention_request *request,
                          struct line_choice *choice, struct progress *progress, struct error *error)
{
    struct filter filter = {0};
    struct grouping grouping = {.filter = &filter, .key_count = LINE_KEYS, .needs = NEEDS_OPS};
    memcpy(grouping.keys, line_keys, sizeof line_keys);
    filter_append(&filter, request->filter);
    bool ok = filter_parse(&filter, request->any_line ? "vaddr!=none" : "peer=1 vaddr!=none", error) &&
              groups_run(session, &grouping, take_line, &(struct top_lines){choice, request->lines}, progress,
                         error);
    filter_free(&filter);
    line_choice_keep(choice, request->lines);
    return ok;
}

/* Any streaming store misses, so such lines are too many to count one by one. A first scan counts them by
 * hash, and a second counts only the lines of the busiest buckets that had several threads. */
struct hashed_lines {
    _Atomic uint32_t misses;
    _Atomic uint32_t threads; /* the bits that were 1 in some thread's ID, and above them those that were 0 */
};

struct sketch {
    struct hashed_lines *buckets;
    size_t count;
    struct counters lines;  /* in the second scan */
    atomic_bool any_shared; /* the first found a miss on shared memory other than the kernel's */
};

enum {
    MISSES,
    HIGHEST_TID,
    NOT_LOWEST_TID,
};

static struct hashed_lines *bucket_of(const struct sketch *sketch, const uint64_t key[1 + LINE_KEYS])
{
    return &sketch->buckets[hash_words(key, 1 + LINE_KEYS) & (sketch->count - 1)];
}

/* Private memory needs no map to find its bucket, and looking maps up is most of the cost. */
static void drop_empty_buckets(const struct sketch *sketch, struct scan *scan)
{
    const uint64_t *tasks = scan_field(scan, FIELD_TASK).values,
                   *addresses = scan_field(scan, FIELD_VADDR).values;
    for (size_t i = 0, count = scan->count; i < count; i++) {
        uint64_t key[1 + LINE_KEYS];
        line_key_at(scan->session, 0, addresses[i], tasks[i], key);
        scan->keep[i] =
            addresses[i] >> 63 || atomic_load_explicit(&bucket_of(sketch, key)->misses, memory_order_relaxed);
    }
    scan_narrow(scan);
}

static bool visit_writes(void *context, struct scan *scan, struct error *error)
{
    struct sketch *sketch = context;
    if (!scan_load(scan, DATA_SPACES_FIELDS, error))
        return false;
    if (sketch->lines.parts && !sketch->any_shared)
        drop_empty_buckets(sketch, scan);
    if (!scan->count)
        return true;
    const struct resolved_addresses *resolved = data_spaces_locate(data_spaces_of(scan->session), scan);
    const uint64_t *tasks = scan_field(scan, FIELD_TASK).values;
    for (size_t i = 0; i < scan->count; i++) {
        int64_t tid = scan->session->store->catalog.tasks.at[tasks[i]].tid;
        uint64_t key[1 + LINE_KEYS];
        line_key_of(scan->session, resolved, i, tasks[i], key);
        struct hashed_lines *bucket = bucket_of(sketch, key);
        if (line_may_be_aliased(key) && !sketch->any_shared)
            sketch->any_shared = true;
        if (tid >= 0 && !sketch->lines.parts) {
            uint32_t folded = (uint16_t)(tid ^ tid >> 16), tid_bits = folded | ~folded << 16;
            if (atomic_fetch_add_explicit(&bucket->misses, 1, memory_order_relaxed) >= MOST_MISSES)
                atomic_fetch_sub_explicit(&bucket->misses, 1, memory_order_relaxed);
            if (tid_bits & ~atomic_load_explicit(&bucket->threads, memory_order_relaxed))
                atomic_fetch_or_explicit(&bucket->threads, tid_bits, memory_order_relaxed);
        } else if (tid >= 0 && atomic_load_explicit(&bucket->misses, memory_order_relaxed)) {
            uint64_t *words = counters_at(&sketch->lines, scan->job, key);
            words[MISSES]++;
            words[HIGHEST_TID] = MAX(words[HIGHEST_TID], (uint64_t)tid);
            words[NOT_LOWEST_TID] = MAX(words[NOT_LOWEST_TID], ~(uint64_t)tid);
        }
    }
    return true;
}

static int descending(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)right, *(const uint64_t *)left);
}

static uint32_t misses_of_several(const struct hashed_lines *bucket)
{
    return bucket->threads & bucket->threads >> 16 ? bucket->misses : 0;
}

/* Empties all but the `most` busiest buckets of several threads. Returns how many such there were. */
static size_t keep_busiest(struct sketch *sketch, size_t most)
{
    size_t with_misses[256] = {0}, least = LENGTH(with_misses) - 1;
    for (size_t i = 0; i < sketch->count; i++)
        with_misses[MIN(misses_of_several(&sketch->buckets[i]), least)]++;
    for (size_t above = 0; least > 1 && (above += with_misses[least]) < most;) /* to spare sorting the rest */
        least--;
    VEC(uint64_t) ranks = {0};
    for (size_t i = 0; i < sketch->count; i++) {
        uint64_t misses = misses_of_several(&sketch->buckets[i]);
        if (misses >= least)
            VEC_PUSH(ranks, misses << 32 | i);
        atomic_store_explicit(&sketch->buckets[i].misses, 0, memory_order_relaxed);
    }
    VEC_SORT(ranks, descending);
    for (size_t i = 0; i < MIN(ranks.count, most); i++)
        sketch->buckets[(uint32_t)ranks.at[i]].misses = 1;
    VEC_FREE(ranks);
    return sketch->count - with_misses[0];
}

bool line_choice_by_writes(struct session *session, const struct contention_request *request,
                           struct line_choice *choice, struct progress *progress, struct error *error)
{
    if (!contention_has_writes(session) || !store_has(session->store, FIELD_VADDR))
        return true;
    struct sketch sketch = {.count = 1024};
    while (sketch.count < MIN(4 * session->store->samples, MOST_BUCKETS))
        sketch.count *= 2;
    sketch.buckets = alloc_zeroed(sketch.count, sizeof *sketch.buckets);
    struct filter filter = {0};
    filter_append(&filter, request->filter);
    contention_widen(&filter);
    struct scan_plan plan = {.filter = &filter, .visit = visit_writes, .context = &sketch};
    bool ok = filter_parse(&filter, "write_miss=1 vaddr!=none", error) &&
              column_prepare(session, COLUMN_CACHE_LINE, progress, error) &&
              scan_run(session, &plan, progress, error);
    size_t found = keep_busiest(&sketch, request->lines);
    choice->left_out = found > request->lines;
    sketch.lines = counters_create(session->store->jobs, 1 + LINE_KEYS, 1, 2);
    ok = ok && (!found || scan_run(session, &plan, progress, error));
    free(sketch.buckets);
    for (uint32_t i = 0, count = counters_merge(&sketch.lines); i < count; i++) {
        const uint64_t *words = counters_words(&sketch.lines, i);
        if (words[HIGHEST_TID] != ~words[NOT_LOWEST_TID])
            add_candidate(&(struct top_lines){choice, request->lines}, counters_key(&sketch.lines, i),
                          words[MISSES]);
    }
    line_choice_keep(choice, request->lines);
    counters_free(&sketch.lines);
    filter_free(&filter);
    return ok;
}
