/* The tests for noise, against the values of SciPy 1.18. Three standard errors are a two-sided p of 0.0027.
 */
#include "tests/unit/check.h"

#include "store/diff/noise.h"

#include <math.h>

static struct estimate of_runs(const double *values, size_t count)
{
    struct estimate estimate = {0};
    for (size_t i = 0; i < count; i++)
        spread_add(&estimate.spread, values[i]);
    return estimate;
}

static const double before[] = {100, 104, 97, 109}, after[] = {118, 131, 112};

/* t.ppf(0.975, freedom) */
TEST(students_quantile_is_within_a_percent)
{
    static const double known[][2] = {{1, 12.7062}, {1.2, 8.6488}, {1.8, 4.7949}, {2.5, 3.5747}, {5, 2.5706},
                                      {8, 2.3060},  {15, 2.1314},  {31, 2.0395},  {62, 1.9990}};
    for (size_t i = 0; i < LENGTH(known); i++)
        CHECK(fabs(noise_student(known[i][0]) / known[i][1] - 1) < 0.01);
}

/* The factors at which ttest_ind(after, factor * before, equal_var=False) has a p of 0.05. */
TEST(the_range_of_a_change_inverts_welchs_test)
{
    double low, high;
    noise_bounds((struct estimate[]){of_runs(before, 4), of_runs(after, 3)}, &low, &high);
    CHECK(fabs(low - 0.97594) < 0.001);
    CHECK(fabs(high - 1.36326) < 0.001);
}

/* mean + t.ppf(0.975, 3) * std * sqrt(1 + 1 / 4) is 120.988. */
TEST(a_single_run_is_held_against_a_prediction_interval)
{
    CHECK_EQUAL(noise_trend((struct estimate[]){of_runs(before, 4), of_runs(&(double){120.98}, 1)}, 1), 0);
    CHECK_EQUAL(noise_trend((struct estimate[]){of_runs(before, 4), of_runs(&(double){121.0}, 1)}, 1), 1);
    CHECK_EQUAL(noise_trend((struct estimate[]){of_runs(&(double){121.0}, 1), of_runs(before, 4)}, 1), -1);
}

/* The least count after that is significant by binomtest, which is the exact test of two Poisson counts. */
TEST(counts_differ_within_one_of_where_the_exact_test_says)
{
    static const double known[][2] = {{1, 13}, {20, 45}, {1000, 1140}};
    for (size_t i = 0; i < LENGTH(known); i++) {
        struct estimate sides[] = {{{1, known[i][0], 0}, 1}, {{1, known[i][1] - 1, 0}, 1}};
        CHECK_EQUAL(noise_trend(sides, 1), 0);
        sides[AFTER].spread.mean += 2;
        CHECK_EQUAL(noise_trend(sides, 1), 1);
    }
}

/* chi2_contingency, with Yates's correction */
TEST(shares_differ_where_the_chi_squared_test_says)
{
    CHECK(noise_in_shares((struct proportion[]){{1000, 0.100}, {1000, 0.144}}));
    CHECK(!noise_in_shares((struct proportion[]){{1000, 0.100}, {1000, 0.145}}));
}

static struct moments with_deviation(double count, double mean, double deviation)
{
    return (struct moments){count, count * mean, (count - 1) * deviation * deviation + count * mean * mean};
}

/* ttest_ind_from_stats gives a t of 2.85 and of 3.16. */
TEST(means_differ_where_welchs_test_says)
{
    CHECK(noise_in_means((struct moments[]){with_deviation(100, 10, 4), with_deviation(150, 11.8, 6)}));
    CHECK(!noise_in_means((struct moments[]){with_deviation(100, 10, 4), with_deviation(150, 12, 6)}));
}
