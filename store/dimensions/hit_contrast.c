#include "store/dimensions/hit_contrast.h"

#include "decode/base/alloc.h"

#include <math.h>

enum {
    UNIT_BITS = 10, /* the first bins are about a microsecond wide */
    STEPS = 8,
};

/* The part of a cut's entropy that the categories must explain. */
#define LEAST_EXPLAINED 0.3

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

/* Whether the bin has any of a category that lies mostly within the cut, so that the stretch begins in it. */
static bool is_straddled(const struct hit_contrast *contrast, size_t side, size_t bin, const double *near,
                         const double *all)
{
    for (size_t category = 0; bin < CONTRAST_BINS && category < CONTRAST_CATEGORIES; category++)
        if (contrast->weights[side][bin][category] && 2 * near[category] > all[category])
            return true;
    return false;
}

uint64_t hit_contrast_cut(const struct hit_contrast *contrast, enum hit_side side)
{
    double all[CONTRAST_CATEGORIES] = {0}, near[CONTRAST_CATEGORIES] = {0};
    double total = add_all(contrast, all), inside = 0, best = 0;
    uint64_t cut = 0;
    for (size_t bin = 0; bin < CONTRAST_BINS; bin++) {
        double added = add_bin(contrast, side, bin, near);
        if (added <= 0)
            continue;
        inside += added;
        double information = entropy(inside, total);
        for (size_t category = 0; category < CONTRAST_CATEGORIES; category++)
            information -= entropy(near[category], all[category]);
        if (information > MAX(best, LEAST_EXPLAINED * entropy(inside, total))) {
            best = information;
            cut = end_of(bin + is_straddled(contrast, side, bin + 1, near, all));
        }
    }
    return cut;
}
