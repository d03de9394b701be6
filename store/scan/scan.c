#include "store/scan/scan.h"

#include "decode/base/bytes.h"
#include "decode/base/hot.h"
#include "decode/os/parallel.h"
#include "store/query/dictionary.h"
#include "store/query/off_cpu.h"
#include "store/query/times.h"
#include "store/scan/intervals.h"
#include "store/scan/predicate.h"

struct ranked_block {
    uint64_t rank;
    size_t id;
};

struct block_cursor {
    struct session *session;
    const struct scan_plan *plan;
    struct predicate *predicate;
    VEC(struct ranked_block) blocks;
    size_t next; /* of those, for scan_next */
    struct scan **scans;
    struct progress *progress;
    struct time_set times; /* that the filter allows, if intervals are visited */
};

HOT static bool all_below(const uint64_t *values, size_t count, uint64_t limit)
{
    uint64_t beyond = 0;
    for (size_t i = 0; i < count; i++)
        beyond |= values[i] | (limit - 1 - values[i]);
    return beyond >> 63 == 0;
}

/* Damage is noted for scan_run to report, and reads as zeros until then. */
static void unpack(struct scan *scan, enum field field)
{
    struct vector_room *room = &scan->fields[field];
    size_t limit = dictionary_rows(&scan->session->store->catalog, field);
    const uint8_t *bytes = (const uint8_t *)scan->bytes.at;
    bool sound = scan->count < scan->block.rows
                     ? block_pick(&scan->block, bytes, field, scan->selection, scan->count, room->values,
                                  room->present)
                     : block_unpack(&scan->block, bytes, field, room->values, room->present);
    if (!sound || (limit && !all_below(room->values, scan->count, limit))) {
        memset(room, 0, sizeof *room);
        scan->damaged = true;
    }
    scan->unpacked |= 1U << field;
}

struct vector scan_field(struct scan *scan, enum field field)
{
    if (!(scan->unpacked >> field & 1))
        unpack(scan, field);
    const struct vector_room *room = &scan->fields[field];
    return (struct vector){room->values, block_is_dense(&scan->block, field) ? scan->ones : room->present};
}

struct vector scan_column(struct scan *scan, enum column column, struct vector_room *room)
{
    if (column_at(column)->fill) {
        column_at(column)->fill(scan, room);
    } else if (column_at(column)->in_catalog) {
        const struct property property = *dictionary_property(scan->session->dictionary, column);
        const uint64_t *rows = scan_field(scan, column_at(column)->field).values;
        for (size_t i = 0, count = scan->count; i < count; i++) {
            size_t row = property_row(&property, rows[i]);
            room->values[i] = property.cells[row];
            room->present[i] = property.present[row];
        }
    } else {
        return scan_field(scan, column_at(column)->field);
    }
    return (struct vector){room->values, room->present};
}

/* Samples of one task or time come in long stretches, so eight at a time can often be passed over. */
static size_t list_kept(const uint8_t *restrict keep, size_t before, uint16_t *restrict kept)
{
    size_t count = 0, i = 0;
    for (; i + 8 <= before; i += 8) {
        if (!bytes_u64(keep + i))
            continue;
#pragma GCC unroll 8
        for (size_t k = i; k < i + 8; k++) {
            kept[count] = (uint16_t)k;
            count += keep[k];
        }
    }
    for (; i < before; i++) {
        kept[count] = (uint16_t)i;
        count += keep[i];
    }
    return count;
}

void scan_narrow(struct scan *scan)
{
    const uint16_t *kept = scan->kept;
    size_t count =
        memchr(scan->keep, 0, scan->count) ? list_kept(scan->keep, scan->count, scan->kept) : scan->count;
    if (count == scan->count)
        return;
    if (scan->count == scan->block.rows)
        memcpy(scan->selection, kept, count * sizeof *kept);
    else
        for (size_t i = 0; i < count; i++)
            scan->selection[i] = scan->selection[kept[i]];
    for (enum field field = 0; field < FIELD_COUNT; field++)
        if (scan->unpacked >> field & 1)
            block_narrow(kept, count, scan->fields[field].values,
                         block_is_dense(&scan->block, field) ? NULL : scan->fields[field].present);
    scan->count = count;
    scan->selections++;
}

bool scan_narrow_by_runs(struct scan *scan, enum field field, const uint8_t *matches)
{
    if (scan->unpacked || scan->count < scan->block.rows || !block_has_runs(&scan->block, field))
        return false;
    size_t limit = dictionary_rows(&scan->session->store->catalog, field);
    scan->damaged |= !block_select_runs(&scan->block, (const uint8_t *)scan->bytes.at, field, matches, limit,
                                        scan->selection, &scan->count);
    scan->selections++;
    return true;
}

void scan_narrow_to(struct scan *scan, enum field field)
{
    memcpy(scan->keep, scan_field(scan, field).present, scan->count);
    scan_narrow(scan);
}

bool scan_read(struct scan *scan, uint32_t fields, struct error *error)
{
    bool intervals = scan->session->store->blocks.at[scan->id].fields >> FIELD_STATE & 1;
    fields |= intervals ? INTERVAL_FIELDS : 0;
    if (!store_read_block(scan->session->store, scan->job, scan->id,
                          fields | predicate_fields(scan->predicate), &scan->block, &scan->bytes, error))
        return false;
    scan->count = scan->block.rows;
    scan->unpacked = 0;
    scan->selections++;
    const struct scan_plan *plan = scan->cursor->plan;
    if (intervals)
        intervals_clip(scan, plan->whole_intervals ? NULL : &scan->cursor->times, plan->with_running);
    return true;
}

const struct time_set *scan_allowed_times(const struct scan *scan)
{
    return &scan->cursor->times;
}

void scan_supply(struct scan *scan, size_t rows, uint32_t fields, uint32_t sparse)
{
    scan->block = (struct block){.rows = rows, .fields = fields};
    for (enum field field = 0; field < FIELD_COUNT; field++)
        if (fields >> field & 1)
            scan->block.columns[field] = (struct block_column){
                .count = sparse >> field & 1 ? 0 : (uint16_t)rows, .greatest = UINT64_MAX};
    scan->count = rows;
    scan->unpacked = fields;
    scan->selections++;
}

void scan_select(struct scan *scan)
{
    predicate_apply(scan->predicate, scan);
}

bool scan_load(struct scan *scan, uint32_t fields, struct error *error)
{
    if (!scan_read(scan, fields, error))
        return false;
    scan_select(scan);
    return true;
}

struct scan *scan_block(struct block_cursor *cursor, size_t job, size_t id)
{
    struct scan *scan = cursor->scans[job];
    if (!scan) {
        scan = cursor->scans[job] = alloc_zeroed(1, sizeof *scan);
        scan->session = cursor->session;
        scan->job = job;
        scan->interval = cursor->plan->interval;
        scan->predicate = cursor->predicate;
        scan->cursor = cursor;
        memset(scan->ones, 1, sizeof scan->ones);
    }
    scan->id = id;
    return scan;
}

bool scan_check(const struct scan *scan, struct error *error)
{
    if (scan->damaged)
        error_format(error, "block %zu fails its checks", scan->id);
    return !scan->damaged || store_fail(scan->session->store, error);
}

static int by_rank(const void *left, const void *right)
{
    const struct ranked_block *a = left, *b = right;
    return a->rank != b->rank ? COMPARE(a->rank, b->rank) : COMPARE(a->id, b->id);
}

static bool asks_for_branches(const struct term *term)
{
    bool mispredicted = term->column == COLUMN_EVENTS && term->ranges.count;
    VEC_EACH (range, term->ranges)
        mispredicted &= (range->low & BIT(EVENT_MISPREDICT)) != 0;
    return term->comparison == IS &&
           (mispredicted || (term->column == COLUMN_OP && term_matches_text(term, op_names[OP_BRANCH])));
}

uint32_t scan_branch_fields(const struct session *session, const struct filter *filter)
{
    uint32_t fields = 0;
    bool asked = false;
    for (size_t i = 0; filter && i < filter->terms.count; i++)
        asked |= asks_for_branches(&filter->terms.at[i]);
    if (asked)
        VEC_EACH (block, session->store->blocks)
            fields |= block->fields >> FIELD_BRANCH_INDEX & 1 ? block->fields : 0;
    return fields;
}

static struct time_set allowed_times(struct session *session, const struct filter *filter)
{
    struct filter resolved = {0};
    times_resolve(session, filter, &resolved, &(struct error){""}); /* the predicate has done the same */
    struct time_set times = time_set_of(&resolved);
    filter_free(&resolved);
    return times;
}

struct block_cursor *scan_begin(struct session *session, const struct scan_plan *plan,
                                struct progress *progress, struct error *error)
{
    struct predicate *predicate = predicate_create(session, plan->filter, progress, error);
    if (!predicate)
        return NULL;
    struct block_cursor *cursor = alloc_zeroed(1, sizeof *cursor);
    *cursor =
        (struct block_cursor){.session = session, .plan = plan, .predicate = predicate, .progress = progress};
    uint32_t unwanted = scan_branch_fields(session, plan->filter) ? 0 : 1U << FIELD_BRANCH_INDEX;
    uint32_t needed = plan->with_running ? 1U << FIELD_STATE : 0;
    if (plan->with_running || off_cpu_is_visited(plan->filter))
        cursor->times = allowed_times(session, plan->filter);
    else
        unwanted |= 1U << FIELD_STATE;
    for (size_t id = 0; id < session->store->blocks.count; id++)
        if ((session->store->blocks.at[id].fields & (unwanted | needed)) == needed &&
            !(plan->skipped && plan->skipped[id]) && predicate_may_match(predicate, id))
            VEC_PUSH(cursor->blocks,
                     (struct ranked_block){
                         plan->rank ? plan->rank(plan->context, &session->store->blocks.at[id]) : 0, id});
    if (plan->rank)
        VEC_SORT(cursor->blocks, by_rank);
    cursor->scans = alloc_zeroed(session->store->jobs, sizeof(struct scan *));
    return cursor;
}

bool scan_next(struct block_cursor *cursor, uint32_t fields, struct scan **scan, struct error *error)
{
    for (*scan = NULL; !*scan && cursor->next < cursor->blocks.count; *scan = (*scan)->count ? *scan : NULL) {
        *scan = scan_block(cursor, 0, cursor->blocks.at[cursor->next++].id);
        if (!scan_load(*scan, fields, error) || !scan_check(*scan, error))
            return false;
    }
    return true;
}

void scan_end(struct block_cursor *cursor)
{
    if (!cursor)
        return;
    for (size_t job = 0; job < cursor->session->store->jobs; job++) {
        store_end_reading(cursor->session->store, job);
        if (cursor->scans[job]) {
            buffer_free(&cursor->scans[job]->bytes);
            for (enum column column = 0; column < COLUMN_COUNT; column++)
                free(cursor->scans[job]->caches[column]);
        }
        free(cursor->scans[job]);
    }
    free(cursor->scans);
    VEC_FREE(cursor->blocks);
    VEC_FREE(cursor->times.ranges);
    predicate_destroy(cursor->predicate);
    free(cursor);
}

static bool visit_block(void *context, size_t job, size_t index, struct error *error)
{
    struct block_cursor *cursor = context;
    struct scan *scan = scan_block(cursor, job, cursor->blocks.at[index].id);
    return cursor->plan->visit(cursor->plan->context, scan, error) && scan_check(scan, error) &&
           progress_step(cursor->progress, 1, error);
}

bool scan_run(struct session *session, const struct scan_plan *plan, struct progress *progress,
              struct error *error)
{
    struct block_cursor *cursor = scan_begin(session, plan, progress, error);
    if (!cursor)
        return false;
    progress_begin(progress, "Reading samples", cursor->blocks.count);
    bool ok = parallel_run(session->store->jobs, cursor->blocks.count, visit_block, cursor, error);
    scan_end(cursor);
    return ok;
}
