#include "store/analysis/damage.h"

#include "store/analysis/findings.h"
#include "store/file/pack.h"

/* clang-format off */
/* How many samples one of a health item stands for. What a pause or a cut cost is not known, only that it may be much. */
static const struct {
    const char *item;
    double samples;
} damages[] = {
    {"bad_packets", 1}, {"cut_records", 1}, {"bad_records", 1}, {"lost", 1}, {"unattributed", 0.2},
    {"truncated", 100}, {"partial", 100}, {"collisions", 2}, {"missing_code", 1}, {"damaged_file", 1e18},
};
/* clang-format on */

static double samples_affected(const struct diagnostic *fact)
{
    for (size_t i = 0; fact->warning && i < LENGTH(damages); i++)
        if (strcmp(fact->item, damages[i].item) == 0)
            return (double)fact->count * damages[i].samples;
    return 0;
}

static bool is_heavy(const struct store *store, double samples)
{
    return samples > 0 &&
           100 * samples >= finding_rules[FINDING_DAMAGE].stake * (double)pack_capture_samples(store);
}

static void list_fact(const struct diagnostic *fact, size_t start, struct buffer *out)
{
    buffer_text(out, out->count > start ? ", " : "");
    buffer_thousands(out, (uint64_t)fact->count);
    buffer_format(out, " %s", fact->item);
}

void damage_list_heavy(const struct store *store, struct buffer *out)
{
    size_t start = out->count;
    VEC_EACH (fact, store->catalog.facts)
        if (is_heavy(store, samples_affected(fact)))
            list_fact(fact, start, out);
}

bool damage_list_losses(const struct store *store, struct buffer *out)
{
    size_t start = out->count;
    double lost = 0;
    VEC_EACH (fact, store->catalog.facts) {
        if (samples_affected(fact) > 0 && strcmp(fact->item, "unattributed") != 0) {
            lost += samples_affected(fact);
            list_fact(fact, start, out);
        }
    }
    return is_heavy(store, lost);
}
