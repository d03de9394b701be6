#include "store/table/diff_summary.h"

#include "store/frames/stack_texts.h"
#include "store/table/summary.h"

#include <math.h>

const char *diff_outcome_name(enum diff_outcome outcome)
{
    static const char *const names[] = {
        [DIFF_NOISE] = "noise", [DIFF_SAME] = "same", [DIFF_BETTER] = "better", [DIFF_WORSE] = "worse"};
    return names[outcome];
}

const char *gate_verdict_name(enum gate_verdict verdict)
{
    static const char *const names[] = {
        [GATE_PASSED] = "passed", [GATE_UNDECIDED] = "undecided", [GATE_FAILED] = "failed"};
    return names[verdict];
}

void diff_write_cost(double cost, const char *unit, struct buffer *out)
{
    static const char prefixes[] = "kMGTPE";
    if (strcmp(unit, "ns") == 0 && cost < 0x1p63) {
        summary_of_duration((uint64_t)cost, out);
    } else if (cost < 1e5) {
        buffer_thousands(out, (uint64_t)(cost + 0.5));
        buffer_format(out, " %s", unit);
    } else {
        const char *prefix = prefixes;
        for (cost /= 1000; cost >= 1000 && prefix[1]; prefix++)
            cost /= 1000;
        buffer_format(out, "%.*f%c %s", cost < 10 ? 2 : 1, cost, *prefix, unit);
    }
}

static void write_costs(const double costs[SIDES], const char *unit, struct buffer *out)
{
    for (size_t side = 0; side < SIDES; side++) {
        buffer_text(out, side ? " -> " : "");
        if (isnan(costs[side]))
            buffer_text(out, "unknown");
        else
            diff_write_cost(costs[side], unit, out);
        if (side == BEFORE && !isnan(costs[BEFORE] + costs[AFTER]) && strcmp(unit, "ns") != 0)
            out->count -= 1 + strlen(unit); /* it is said once */
    }
}

void diff_write_amount(const struct diff_amount *amount, struct buffer *out)
{
    write_costs(amount->sides, amount->unit, out);
    if (!isnan(amount->change))
        buffer_format(out, ", %+.1f%%", amount->change);
    if (amount->low < amount->high)
        buffer_format(out, " (%+.1f%% to %+.1f%%)", amount->low, amount->high);
    else if (!isnan(amount->low) && isnan(amount->high))
        buffer_format(out, " (%+.1f%% or more)", amount->low);
    buffer_format(out, ": %s", amount->outcome ? diff_outcome_name(amount->outcome) : "not comparable");
}

void diff_write_culprit(const struct diff_culprit *culprit, struct buffer *out)
{
    buffer_format(out, "%s: ", culprit->name);
    write_costs(culprit->costs, culprit->unit, out);
    buffer_format(out, ", %+.1f%% of the total%s", culprit->part,
                  culprit->is_proven ? "" : " (within its own noise)");
}

const char *diff_noise_caveat(const struct diff_summary *summary)
{
    if (summary->runs[BEFORE] > 1 && summary->runs[AFTER] > 1)
        return "Costs are means of a side's runs. Noise is that of sampling, and that between the runs.";
    if (summary->runs[BEFORE] > 1 || summary->runs[AFTER] > 1)
        return "Costs are means of a side's runs. The single run is taken to vary as the other side's do.";
    return "One run a side shows the noise of sampling, but not how runs differ; give several with --vs.";
}

void diff_summary_free(struct diff_summary *summary)
{
    VEC_EACH (total, summary->totals) {
        free(total->event);
        free(total->obstacle);
    }
    VEC_EACH (culprit, summary->culprits)
        free(culprit->name);
    VEC_EACH (stacks, summary->merged_stacks)
        stack_texts_destroy(*stacks);
    VEC_FREE(summary->merged_stacks);
    VEC_FREE(summary->totals);
    VEC_FREE(summary->culprits);
    buffer_free(&summary->headline);
    buffer_free(&summary->reason);
}
