#include "store/diff/gate.h"

#include "decode/base/text.h"

#include <inttypes.h>
#include <math.h>

enum {
    LEAST_SAMPLES = 100,
    WIDEST_NOISE = 100, /* points above the limit: a gate that could miss a doubling has not judged */
    WIDEST_EXCESS = 10, /* points above the limit that a measured rise may be, and pass as noise */
    CULPRITS = 5,
};

static bool lacks_samples(const struct runs *runs, const struct event_total *total,
                          const struct diff_total *summary, struct buffer *reason)
{
    for (const struct run *run = runs->at; !total->is_exact && run < runs->at + runs->count; run++) {
        if (run->session->store->samples < LEAST_SAMPLES) {
            buffer_text(reason, "too few samples: ");
            text_escape(reason, run_name(run));
            buffer_format(reason, " has %" PRIu64 ", and each capture needs %d", run->session->store->samples,
                          LEAST_SAMPLES);
            return true;
        }
    }
    if (summary->samples[BEFORE] && summary->samples[AFTER] &&
        (total->is_exact || MAX(summary->samples[BEFORE], summary->samples[AFTER]) >= LEAST_SAMPLES))
        return false;
    buffer_format(reason,
                  "too few samples of %s: %" PRIu64 " before and %" PRIu64
                  " after, where both sides need some and one needs %d",
                  summary->event, summary->samples[BEFORE], summary->samples[AFTER], LEAST_SAMPLES);
    if (!summary->samples[BEFORE] != !summary->samples[AFTER])
        buffer_text(
            reason,
            ". If a name differs between the builds, give each side its own with --before and --after");
    return true;
}

/* A rise that noise keeps from failing must not pass if it is far over the limit. Under a small limit, twice
 * the limit is far, but reruns get there by chance, so it must then be certain that the cost rose at all. */
static bool is_suspect(const struct diff_amount *cost, double limit)
{
    return cost->change > limit + WIDEST_EXCESS || (cost->change > 2 * limit && cost->outcome == DIFF_WORSE);
}

static enum gate_verdict judge(const struct runs *runs, const struct event_total *total,
                               const struct diff_total *summary, double limit, struct buffer *reason)
{
    const struct diff_amount *cost = &summary->cost;
    const char *what = total->by_latency ? "latency" : summary->event;
    if (summary->obstacle) {
        buffer_text(reason, summary->obstacle);
        return GATE_UNDECIDED;
    }
    if (lacks_samples(runs, total, summary, reason))
        return GATE_UNDECIDED;
    if (isnan(cost->change)) {
        buffer_format(reason, "there was no %s before", what);
        return GATE_UNDECIDED;
    }
    if (noise_trend(total->costs, 1 + limit / 100) > 0) {
        buffer_format(reason, "%s rose by %.1f%%, and by at least %.1f%% beyond noise; the limit is %g%%",
                      what, cost->change, cost->low, limit);
        return GATE_FAILED;
    }
    const char *scarce = runs->count > SIDES ? "runs or samples" : "samples";
    if (!(cost->high < limit + WIDEST_NOISE)) {
        buffer_format(reason, "too few %s: %s changed by %+.1f%%, but noise could hide a doubling", scarce,
                      what, cost->change);
        return GATE_UNDECIDED;
    }
    if (is_suspect(cost, limit)) {
        buffer_format(reason,
                      "too few %s: %s rose by %.1f%%, well above the limit of %g%%, but noise leaves "
                      "anything from %+.1f%% to %+.1f%%; record more",
                      scarce, what, cost->change, limit, cost->low, cost->high);
        return GATE_UNDECIDED;
    }
    buffer_format(reason, "%s changed by %+.1f%%, which is %s the limit of %g%%", what, cost->change,
                  cost->change > limit ? "within noise of" : "within", limit);
    if (cost->high > limit)
        buffer_format(reason, "; noise could hide up to %+.1f%%", cost->high);
    return GATE_PASSED;
}

/* A server that does less work waits longer, so time off the CPU is judged only if it is all that was chosen.
 * Of several events, the worst verdict stands. */
void gate_judge(struct event_totals *totals, struct table *table)
{
    struct diff_summary *summary = &table->diff;
    if (!table->settings.diff || !table->settings.diff->gated)
        return;
    const struct diff_total *next = summary->totals.at;
    for (size_t place = 0; place < totals->count; place++) {
        struct event_total *total = totals->by_event[place];
        const struct diff_total *own = total ? next++ : NULL;
        if (!total || (total->is_off_cpu && summary->totals.count > 1))
            continue;
        struct buffer reason = {0};
        enum gate_verdict verdict = judge(totals->runs, total, own, table->settings.diff->limit, &reason);
        total->has_failed = verdict == GATE_FAILED;
        if (verdict > summary->verdict)
            summary->reason.count = 0;
        if (verdict >= summary->verdict && !strstr(buffer_string(&summary->reason), buffer_string(&reason))) {
            summary->verdict = verdict;
            buffer_join(&summary->reason, "; ", buffer_string(&reason));
        }
        buffer_free(&reason);
    }
    if (!summary->verdict) {
        summary->verdict = GATE_UNDECIDED;
        buffer_text(&summary->reason, "too few samples: neither side has any that the filter selects");
    }
}

static struct diff_culprit culprit_of(const struct event_total *total, const struct estimate costs[SIDES])
{
    double before = costs[BEFORE].spread.mean, after = costs[AFTER].spread.mean;
    return (struct diff_culprit){NULL,
                                 total->unit,
                                 {total->is_scaled ? before : NAN, total->is_scaled ? after : NAN},
                                 100 * (after - before) / total->costs[BEFORE].spread.mean,
                                 noise_trend(costs, 1) > 0};
}

/* Rows that rose within their own noise are named only if no row rose beyond it. */
bool gate_suspects(const struct table *table, const struct event_total *total,
                   const struct estimate costs[SIDES])
{
    if (!total->has_failed || costs[AFTER].spread.mean <= costs[BEFORE].spread.mean)
        return false;
    if (!table->diff.culprits.count)
        return true;
    struct diff_culprit culprit = culprit_of(total, costs), last = VEC_LAST(table->diff.culprits);
    if (culprit.is_proven != last.is_proven)
        return culprit.is_proven;
    return table->diff.culprits.count < CULPRITS || culprit.part > last.part;
}

static int largest_first(const void *left, const void *right)
{
    const struct diff_culprit *a = left, *b = right;
    int order =
        a->is_proven != b->is_proven ? COMPARE(b->is_proven, a->is_proven) : COMPARE(b->part, a->part);
    return order ? order : strcmp(a->name, b->name);
}

void gate_blame(struct table *table, const struct event_total *total, const struct estimate costs[SIDES],
                bool knows_before, char *name)
{
    struct diff_summary *summary = &table->diff;
    VEC_PUSH(summary->culprits, culprit_of(total, costs));
    VEC_LAST(summary->culprits).name = name;
    if (!knows_before)
        VEC_LAST(summary->culprits).costs[BEFORE] = NAN;
    VEC_SORT(summary->culprits, largest_first);
    while (summary->culprits.count > CULPRITS ||
           VEC_LAST(summary->culprits).is_proven != summary->culprits.at[0].is_proven)
        free(summary->culprits.at[--summary->culprits.count].name);
}
