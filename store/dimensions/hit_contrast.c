#include "store/dimensions/hit_contrast.h"

#include "decode/base/alloc.h"

#include <math.h>

enum {
    UNIT_BITS = 10, /* the first bins are about a microsecond wide */
    STEPS = 8,
    EXTENSION = 4, /* bins */
};

/* The part of a cut's entropy that the categories must explain. */
#define LEAST_EXPLAINED 0.3
#define NEARLY_ALL 0.9

static size_t bin_of(uint64_t distance)
{
    uint64_t units = (distance >> UNIT_BITS) + STEPS;
    size_t doublings = (size_t)(__builtin_clzll(STEPS) - __builtin_clzll(units));
    return MIN(doublings * STEPS + (units >> doublings) % STEPS, CONTRAST_BINS - 1);
}

static uint64_t end_of(size_t bin)
{
    return ((((uint64_t)STEPS + 1 + bin % STEPS) << bin / STEPS) - STEPS) << UNIT_BITS;
}

void hit_contrast_add(struct hit_contrast *contrast, enum hit_side side, uint64_t distance, uint64_t category,
                      uint64_t weight)
{
    atomic_fetch_add_explicit(&contrast->weights[side][bin_of(distance)][category % CONTRAST_CATEGORIES],
                              weight, memory_order_relaxed);
}

/* Returns the weight that it added. */
static double add_bin(const struct hit_contrast *contrast, size_t side, size_t bin, double *by_category)
{
    double all = 0;
    for (size_t category = 0; category < CONTRAST_CATEGORIES; category++) {
        double weight = (double)contrast->weights[side][bin][category];
        by_category[category] += weight;
        all += weight;
    }
    return all;
}

static double add_all(const struct hit_contrast *contrast, double *by_category)
{
    double all = 0;
    for (size_t side = 0; side < HIT_SIDES; side++)
        for (size_t bin = 0; bin < CONTRAST_BINS; bin++)
            all += add_bin(contrast, side, bin, by_category);
    return all;
}

uint64_t hit_contrast_weight(const struct hit_contrast *contrast)
{
    return (uint64_t)MIN(add_all(contrast, (double[CONTRAST_CATEGORIES]){0}), 0x1p63);
}

uint64_t hit_contrast_weight_between(const struct hit_contrast *contrast, uint64_t near, uint64_t far)
{
    double by_category[CONTRAST_CATEGORIES] = {0}, weight = 0;
    for (size_t bin = bin_of(near); bin < CONTRAST_BINS && end_of(bin) <= far; bin++)
        weight += add_bin(contrast, BEFORE_HIT, bin, by_category);
    return (uint64_t)MIN(weight, 0x1p63);
}

uint64_t hit_contrast_reach(const struct hit_contrast *contrast, enum hit_side side)
{
    double by_category[CONTRAST_CATEGORIES] = {0};
    for (size_t bin = CONTRAST_BINS; bin--;)
        if (add_bin(contrast, side, bin, by_category) > 0)
            return end_of(bin);
    return 0;
}

/* Of splitting `whole`, times its weight. */
static double entropy(double part, double whole)
{
    double rest = whole - part;
    return part > 0 && rest > 0 ? part * log(whole / part) + rest * log(whole / rest) : 0;
}

/* The last bin within the best cut; CONTRAST_BINS if no cut explains enough. */
static size_t best_bin(const struct hit_contrast *contrast, size_t side, const double *all, double total,
                       double least)
{
    uint64_t reach = hit_contrast_reach(contrast, (enum hit_side)side);
    double near[CONTRAST_CATEGORIES] = {0}, inside = 0, best = 0;
    size_t last = CONTRAST_BINS;
    for (size_t bin = 0; bin < CONTRAST_BINS; bin++) {
        double added = add_bin(contrast, side, bin, near);
        if (added <= 0)
            continue;
        inside += added;
        if (total - inside < least && end_of(bin + 1) >= reach)
            break;
        double information = entropy(inside, total);
        for (size_t category = 0; category < CONTRAST_CATEGORIES; category++)
            information -= entropy(near[category], all[category]);
        if (information > MAX(best, LEAST_EXPLAINED * entropy(inside, total))) {
            best = information;
            last = bin;
        }
    }
    return last;
}

/* The best cut may fall short: in the bin where the stretch begins, or between two of its phases. So it moves
 * on over the next few bins while they are largely of categories that are not seen further off. */
static size_t extend(const struct hit_contrast *contrast, size_t side, size_t last, const double *all,
                     double total)
{
    double near[CONTRAST_CATEGORIES] = {0}, inside = 0;
    size_t horizon = MIN(last + EXTENSION, CONTRAST_BINS - 1);
    for (size_t bin = 0; bin <= horizon; bin++)
        inside += add_bin(contrast, side, bin, near);
    for (size_t bin = last + 1; inside <= NEARLY_ALL * total && bin <= horizon; bin++) {
        double own[CONTRAST_CATEGORIES] = {0}, weight = add_bin(contrast, side, bin, own), confined = 0;
        for (size_t category = 0; category < CONTRAST_CATEGORIES; category++)
            confined += near[category] >= NEARLY_ALL * all[category] ? own[category] : 0;
        last = confined > 0 ? bin : last;
        if (confined < weight / 4)
            break;
    }
    return last;
}

uint64_t hit_contrast_cut(const struct hit_contrast *contrast, enum hit_side side, uint64_t least)
{
    double all[CONTRAST_CATEGORIES] = {0}, total = add_all(contrast, all);
    size_t last = best_bin(contrast, side, all, total, (double)least);
    return last < CONTRAST_BINS ? end_of(extend(contrast, side, last, all, total)) : 0;
}

uint64_t hit_contrast_trim(const struct hit_contrast *contrast, enum hit_side side, uint64_t near,
                           uint64_t far, double share)
{
    double by_category[CONTRAST_CATEGORIES] = {0}, weight = 0, most = 0;
    uint64_t best = near;
    for (size_t bin = bin_of(near); bin < CONTRAST_BINS && end_of(bin) <= far; bin++) {
        weight += add_bin(contrast, side, bin, by_category);
        double excess = weight - share * (double)(end_of(bin) - near);
        best = excess > most ? end_of(bin) : best;
        most = MAX(most, excess);
    }
    return best;
}

uint64_t hit_contrast_include_crossing(const struct hit_contrast *contrast, uint64_t distance)
{
    double by_category[CONTRAST_CATEGORIES] = {0};
    for (size_t bin = bin_of(distance); bin < CONTRAST_BINS; bin++) {
        double weight = add_bin(contrast, BEFORE_HIT, bin, by_category);
        if (weight > 0)
            return !bin || (double)end_of(bin - 1) - weight < (double)distance ? end_of(bin) : distance;
    }
    return distance;
}
