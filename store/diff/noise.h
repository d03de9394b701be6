/* Whether a difference between two sides is more than noise. It must pass a test against the noise of
 * sampling and, where a side has several runs, one against their spread. docs/comparing.md names the tests.
 */
#pragma once

#include "store/table/diff_summary.h"

/* A value for each run of one side. */
struct spread {
    size_t runs;
    double mean, squares; /* of the deviations from the mean */
};

/* A sum over samples, such as a cost, on one side. */
struct estimate {
    struct spread spread;
    double
        step; /* the sampling variance of the mean, over the mean: about what one sample adds. 0 if exact */
};

/* A count of samples, and the share of their weight that a row has. */
struct proportion {
    double count, share;
};

/* Of single samples. */
struct moments {
    double count, sum, squares;
};

void spread_add(struct spread *spread, double value);
/* The 97.5th percentile of Student's t, for 1 or more degrees of freedom, which need not be whole. */
double noise_student(double freedom);
/* Whether the runs' spread explains the difference between the means. False with one run a side. */
bool noise_between_runs(const struct spread sides[SIDES]);
/* -1, 0 or 1: whether the side after is below or above `factor` times the side before, beyond noise. */
int noise_trend(const struct estimate sides[SIDES], double factor);
/* The least and the greatest factor for which that is 0. The side before must be above 0. The greatest is NAN
 * if there is none. */
void noise_bounds(const struct estimate sides[SIDES], double *low, double *high);
/* Whether sampling explains the difference between two shares, or between two means. */
bool noise_in_shares(const struct proportion sides[SIDES]);
bool noise_in_means(const struct moments sides[SIDES]);
