#include "store/diff/noise.h"

#include "store/aggregate/measures.h"

#include <math.h>

/* A diff has thousands of rows, so the test that each must pass is a strict one. */
#define SIGMAS 3.0
#define FACTOR_LIMIT 1e6

/* Welford's method. */
void spread_add(struct spread *spread, double value)
{
    double deviation = value - spread->mean;
    spread->mean += deviation / (double)++spread->runs;
    spread->squares += deviation * (value - spread->mean);
}

/* Its logarithm is nearly linear in 1 / freedom. */
double noise_student(double freedom)
{
    static const struct {
        double freedom, quantile;
    } table[] = {{1, 12.7062}, {1.2, 8.6488}, {1.5, 6.0167}, {2, 4.3027},  {3, 3.1824},
                 {4, 2.7764},  {6, 2.4469},   {10, 2.2281},  {20, 2.0860}, {INFINITY, 1.9600}};
    size_t i = 1;
    while (table[i].freedom < freedom)
        i++;
    double from = 1 / table[i - 1].freedom, part = (from - 1 / freedom) / (from - 1 / table[i].freedom);
    return table[i - 1].quantile * pow(table[i].quantile / table[i - 1].quantile, part);
}

/* Welch's t-test. If the sides are alike, a single run varies as those of the other side do, which makes
 * this their prediction interval. */
static double margin_between_runs(const struct spread sides[SIDES], double factor)
{
    double variance = 0, divisor = 0;
    for (size_t side = 0; side < SIDES; side++) {
        double runs = (double)sides[side].runs, scale = side == BEFORE ? factor : 1;
        if (runs < 2)
            continue;
        double of_mean = sides[side].squares * scale * scale / (runs - 1) / runs;
        if (sides[!side].runs < 2)
            return noise_student(runs - 1) * sqrt(of_mean * (runs + 1));
        variance += of_mean;
        divisor += of_mean * of_mean / (runs - 1);
    }
    return divisor > 0 ? noise_student(MAX(variance * variance / divisor, 1)) * sqrt(variance) : 0;
}

bool noise_between_runs(const struct spread sides[SIDES])
{
    return fabs(sides[AFTER].mean - sides[BEFORE].mean) < margin_between_runs(sides, 1);
}

/* Each side is a compound Poisson sum, and the test has a continuity correction. */
int noise_trend(const struct estimate sides[SIDES], double factor)
{
    double before = factor * sides[BEFORE].spread.mean, after = sides[AFTER].spread.mean;
    double steps = factor * sides[BEFORE].step + sides[AFTER].step;
    double sampling = steps / 2 + SIGMAS * sqrt((before + after) / 2 * steps);
    double runs = margin_between_runs((struct spread[]){sides[BEFORE].spread, sides[AFTER].spread}, factor);
    double rounding = 1e-12 * after; /* exact counts that meet a limit exactly do not pass it */
    return fabs(after - before) > MAX(sampling, runs) + rounding ? COMPARE(after, before) : 0;
}

/* Where the trend stops being 0, by bisection. */
static double find_bound(const struct estimate sides[SIDES], double within, double beyond)
{
    for (int i = 0; i < 64; i++) {
        double middle = (within + beyond) / 2;
        *(noise_trend(sides, middle) ? &beyond : &within) = middle;
    }
    return within;
}

void noise_bounds(const struct estimate sides[SIDES], double *low, double *high)
{
    double ratio = sides[AFTER].spread.mean / sides[BEFORE].spread.mean, far = FACTOR_LIMIT * MAX(ratio, 1);
    *low = find_bound(sides, ratio, 0);
    *high = noise_trend(sides, far) ? find_bound(sides, ratio, far) : NAN;
    if (*high - *low < 1e-9 * ratio)
        *low = *high = ratio;
}

/* Two proportions, with a continuity correction. */
bool noise_in_shares(const struct proportion sides[SIDES])
{
    const struct proportion *before = &sides[BEFORE], *after = &sides[AFTER];
    double pooled =
        (before->share * before->count + after->share * after->count) / (before->count + after->count);
    double spread = 1 / before->count + 1 / after->count;
    return fabs(after->share - before->share) - spread / 2 <=
           SIGMAS * sqrt(MAX(pooled * (1 - pooled), 0) * spread);
}

/* Welch's test. A mean of a handful of samples proves nothing. */
bool noise_in_means(const struct moments sides[SIDES])
{
    double variance = 0, means[SIDES];
    for (size_t side = 0; side < SIDES; side++) {
        double count = sides[side].count;
        if (count < THIN_SAMPLES)
            return true;
        means[side] = sides[side].sum / count;
        variance += MAX(sides[side].squares - count * means[side] * means[side], 0) / (count - 1) / count;
    }
    return fabs(means[AFTER] - means[BEFORE]) <= SIGMAS * sqrt(variance);
}
