/* --fail-above: whether the cost rose by more than a limit, and which rows are to blame. */
#pragma once

#include "store/diff/totals.h"

/* Gives the table's summary its verdict, if a gate was asked for. The summary has its totals. */
void gate_judge(struct event_totals *totals, struct table *table);
/* Whether a row of this event with these costs is among the culprits so far. */
bool gate_suspects(const struct table *table, const struct event_total *total,
                   const struct estimate costs[SIDES]);
/* Adds such a row. Takes over its name, which is safe to print. */
void gate_blame(struct table *table, const struct event_total *total, const struct estimate costs[SIDES],
                bool knows_before, char *name);
