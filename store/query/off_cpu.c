#include "store/query/off_cpu.h"

#include "decode/base/text.h"
#include "store/query/event_units.h"

bool off_cpu_is_excluded(const struct filter *filter)
{
    VEC_EACH (term, filter->terms)
        if (term->column == COLUMN_STATE && term->comparison == IS && term->accepts_absent &&
            !term_matches_text(term, thread_state_names[THREAD_BLOCKED]) &&
            !term_matches_text(term, thread_state_names[THREAD_PREEMPTED]))
            return true;
    return filter->off_cpu == OFF_CPU_EXCLUDED;
}

bool off_cpu_is_visited(const struct filter *filter)
{
    return filter &&
           (filter->off_cpu == OFF_CPU_INCLUDED || filter_find(filter, COLUMN_EVENT) ||
            filter_find(filter, COLUMN_STATE)) &&
           !off_cpu_is_excluded(filter);
}

bool off_cpu_is_selected(const struct filter *filter)
{
    VEC_EACH (term, filter->terms)
        if (term->column == COLUMN_STATE && term->accepts_absent == term_is_negated(term))
            return true;
    return text_same(event_of_filter(filter), OFF_CPU_EVENT);
}

void off_cpu_settle(const struct session *session, struct filter *filter, bool wanted)
{
    filter->off_cpu = OFF_CPU_UNSAID;
    if (!store_has(session->store, FIELD_STATE))
        return;
    VEC_EACH (term, filter->terms)
        if (term->column == COLUMN_STATE || (term->column == COLUMN_EVENT && !term_is_negated(term)))
            return;
    filter->off_cpu = wanted ? OFF_CPU_INCLUDED : OFF_CPU_EXCLUDED;
}
