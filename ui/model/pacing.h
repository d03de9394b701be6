/* When a live view may take a newer store. A scan takes ever longer as a recording grows, so after reading a
 * screen it rests for several times as long: the total then stays in proportion to the recording's length.
 * Times are in seconds, and positive. Zeroed, it is due. */
#pragma once

#include <stdbool.h>

struct pacing {
    double taken_at, shown_at; /* when the newest store was taken, and the one that the rows are of */
    double due_at;
    bool is_reading;
};

/* A newer store has been taken. */
void pacing_begin(struct pacing *pacing, double now);
/* Its rows are on the screen. */
void pacing_show(struct pacing *pacing);
/* So is all else. */
void pacing_end(struct pacing *pacing, double now);
bool pacing_is_due(const struct pacing *pacing, double now);
/* The age of the rows, while refreshes are slow enough to notice; otherwise 0. */
double pacing_lag(const struct pacing *pacing, double now);
