#include "store/scan/intervals.h"

#include "decode/base/search.h"

static int by_value(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static bool allows(const struct filter *filter, uint64_t time)
{
    VEC_EACH (term, filter->terms)
        if (term->column == COLUMN_TIME && term_matches_number(term, time) == term_is_negated(term))
            return false;
    return true;
}

/* Between one bound of a range and the next, every term has one answer. */
struct time_set time_set_of(const struct filter *filter)
{
    VEC(uint64_t) bounds = {0};
    VEC_PUSH(bounds, 0);
    VEC_EACH (term, filter->terms) {
        for (size_t i = 0; term->column == COLUMN_TIME && i < term->ranges.count; i++) {
            VEC_PUSH(bounds, term->ranges.at[i].low);
            VEC_PUSH(bounds, term->ranges.at[i].high + 1);
        }
    }
    VEC_SORT(bounds, by_value);
    struct time_set set = {0};
    for (size_t i = 0; i < bounds.count; i++) {
        bool last = i + 1 == bounds.count;
        if ((!last && bounds.at[i] == bounds.at[i + 1]) || !allows(filter, bounds.at[i]))
            continue;
        if (!set.ranges.count || VEC_LAST(set.ranges).high + 1 < bounds.at[i])
            VEC_PUSH(set.ranges, (struct range){UINT64_MAX, bounds.at[i], 0});
        VEC_LAST(set.ranges).high = last ? UINT64_MAX : bounds.at[i + 1] - 1;
    }
    VEC_FREE(bounds);
    return set;
}

static void clip(const struct time_set *allowed, uint64_t *time, uint64_t *length)
{
    uint64_t first = *time, last = first + MIN(*length - 1, ~first), covered = 0;
    for (size_t i = LOWER_BOUND(allowed->ranges.at, allowed->ranges.count, high, first);
         i < allowed->ranges.count && allowed->ranges.at[i].low <= last; i++) {
        uint64_t from = MAX(first, allowed->ranges.at[i].low);
        *time = covered ? *time : from;
        covered += MIN(last, allowed->ranges.at[i].high) - from + 1;
    }
    *length = covered ? covered : *length;
}

void intervals_clip(struct scan *scan, const struct time_set *allowed, bool with_running)
{
    const uint64_t *states = scan_field(scan, FIELD_STATE).values;
    for (size_t i = 0; i < scan->count; i++)
        scan->keep[i] = with_running || states[i] != THREAD_RUNNING;
    scan_narrow(scan);
    if (!allowed || !scan->count)
        return;
    const uint8_t *timed = scan_field(scan, FIELD_TIME).present;
    const uint64_t *lengths = scan_field(scan, FIELD_WEIGHT).values;
    for (size_t i = 0; i < scan->count; i++)
        if (timed[i] && lengths[i])
            clip(allowed, &scan->fields[FIELD_TIME].values[i], &scan->fields[FIELD_WEIGHT].values[i]);
}

bool intervals_next_piece(const struct time_set *allowed, struct interval *rest, struct interval *piece)
{
    size_t i = LOWER_BOUND(allowed->ranges.at, allowed->ranges.count, high, rest->start);
    *piece = *rest;
    if (i + 1 < allowed->ranges.count && rest->length &&
        rest->length - 1 > allowed->ranges.at[i].high - rest->start) {
        piece->length = allowed->ranges.at[i].high - rest->start + 1;
        rest->start = allowed->ranges.at[i + 1].low;
    }
    rest->length -= piece->length;
    return piece->length;
}
