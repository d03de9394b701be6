/* Which queries see time off the CPU. Its samples are intervals, in blocks of their own, and are left out
 * unless the filter has a term on the event or the state: most views are about execution. */
#pragma once

#include "store/query/filter.h"
#include "store/query/session.h"

/* Whether a scan with this filter, which may be NULL, visits them. */
bool off_cpu_is_visited(const struct filter *filter);
/* Whether the filter keeps them out, whatever terms on the event are added to it. */
bool off_cpu_is_excluded(const struct filter *filter);
/* Whether the filter passes no other samples. */
bool off_cpu_is_selected(const struct filter *filter);
/* Makes the filter bring them in beside the other samples, or keep them out; unless it
 * says which events or states it wants, or the store has no such samples. */
void off_cpu_settle(const struct session *session, struct filter *filter, bool wanted);
