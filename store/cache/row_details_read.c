/* Reading the details of rows, and how each kind lies in its record. */
#include "store/cache/row_details.h"

#include <malloc.h>

struct charts {
    struct keyed_records *known;
    const struct group_lookup *lookup;
};

static bool take_charts(void *context, uint32_t group, const struct chart_counts *counts, struct error *error)
{
    const struct charts *charts = context;
    return keyed_records_write(charts->known, counts, sizeof *counts, error) &&
           keyed_records_end(charts->known, hash_index_key(&charts->lookup->groups, group), error);
}

static bool read_charts(struct row_details *details, const struct group_lookup *lookup,
                        struct progress *progress, struct error *error)
{
    return chart_counts_read(details->session, lookup, chart_counts_room(details->session), take_charts,
                             &(struct charts){&details->known, lookup}, progress, error);
}

struct top_targets {
    struct row_details *details;
    const struct group_lookup *lookup;
    uint32_t group;
    size_t count;
    struct branch_target targets[TARGETS_LISTED + 1];
    char *names[TARGETS_LISTED + 1];
};

/* Each target is followed by its name. */
static bool finish_branch(struct top_targets *top, bool ok, struct error *error)
{
    struct keyed_records *known = &top->details->known;
    for (size_t i = 0; i < top->count; i++) {
        ok = ok && keyed_records_write(known, &top->targets[i], sizeof *top->targets, error) &&
             keyed_records_write(known, top->names[i], strlen(top->names[i]) + 1, error);
        free(top->names[i]);
    }
    ok = ok &&
         (!top->count || keyed_records_end(known, hash_index_key(&top->lookup->groups, top->group), error));
    top->count = 0;
    return ok;
}

static bool take_target(void *context, uint32_t group, const struct branch_target *target, const char *name,
                        struct error *error)
{
    struct top_targets *top = context;
    if (group != top->group && !finish_branch(top, true, error))
        return false;
    top->group = group;
    size_t at = top->count++;
    for (; at && top->targets[at - 1].samples < target->samples; at--) {
        top->targets[at] = top->targets[at - 1];
        top->names[at] = top->names[at - 1];
    }
    top->targets[at] = *target;
    top->names[at] = alloc_string(name);
    if (top->count > TARGETS_LISTED)
        free(top->names[--top->count]);
    return true;
}

static bool read_targets(struct row_details *details, const struct group_lookup *lookup,
                         struct progress *progress, struct error *error)
{
    struct top_targets top = {details, lookup, .count = 0};
    return finish_branch(&top, targets_read(details->session, lookup, take_target, &top, progress, error),
                         error);
}

/* Each line is followed by its accesses. */
static bool read_lines(struct row_details *details, const struct hash_index *keys, struct progress *progress,
                       struct error *error)
{
    struct contention contention;
    struct contention_request request = {&details->filter, keys->count, .any_line = true,
                                         .keys = keys->words.at};
    bool ok = contention_read(details->session, request, &contention, progress, error);
    VEC_EACH (line, contention.lines) {
        ok = ok && keyed_records_write(&details->known, line, sizeof *line, error) &&
             keyed_records_write(&details->known, line->accesses, line->access_count * sizeof *line->accesses,
                                 error) &&
             keyed_records_end(&details->known, line->key, error);
    }
    contention_free(&contention);
    return ok;
}

/* Takes over the keys. */
static bool read_rows(struct row_details *details, struct hash_index keys, struct progress *progress,
                      struct error *error)
{
    struct group_lookup lookup = {details->grouping, keys, NULL};
    bool ok = details->pane == VIEW_PANE_ROW_LINE
                  ? read_lines(details, &keys, progress, error)
                  : group_lookup_prepare(&lookup, details->session, progress, error) &&
                        (details->pane == VIEW_PANE_TARGETS ? read_targets : read_charts)(details, &lookup,
                                                                                          progress, error);
    group_lookup_free(&lookup);
    ok = ok && keyed_records_commit(&details->known, error);
    malloc_trim(0); /* as after a table's query */
    return ok;
}

/* Many rows take a temporary file, and can fail where the first alone does not. */
bool row_details_read(struct row_details *details, struct progress *progress, struct error *error)
{
    struct hash_index all = details->wanted, first = {.width = all.width};
    uint64_t key[1 + GROUP_KEYS_LIMIT];
    memcpy(key, hash_index_key(&all, 0), 8 * all.width);
    details->wanted = first;
    bool ok = read_rows(details, all, progress, error);
    if (!ok && all.count > 1 && progress_step(progress, 0, error)) {
        keyed_records_clear(&details->known);
        hash_index_add(&first, key);
        ok = read_rows(details, first, progress, error);
    }
    if (!ok) {
        keyed_records_abandon(&details->known);
    } else if (!row_details_know(details, key)) { /* it has no samples */
        ok = keyed_records_end(&details->known, key, error) && keyed_records_commit(&details->known, error);
    }
    return ok;
}

static bool copy_targets(const struct row_details *details, struct record_place place,
                         struct row_detail *detail, struct error *error)
{
    char *bytes = alloc_zeroed(place.size, 1);
    bool ok = temp_buffer_read(&details->known.bytes, place.offset, place.size, bytes, error);
    for (const char *at = bytes; ok && at < bytes + place.size; at += strlen(at) + 1) {
        struct branch_target target;
        memcpy(&target, at, sizeof target);
        at += sizeof target;
        target.name = string_pool_add(&detail->target_names, at);
        VEC_PUSH(detail->targets, target);
    }
    free(bytes);
    return ok;
}

static bool copy_line(const struct row_details *details, struct record_place place,
                      struct contention *contention, struct error *error)
{
    struct contended_line line;
    if (!temp_buffer_read(&details->known.bytes, place.offset, sizeof line, &line, error))
        return false;
    line.accesses = VEC_RESERVE(contention->accesses, line.access_count);
    contention->accesses.count = line.access_count;
    VEC_PUSH(contention->lines, line);
    return temp_buffer_read(&details->known.bytes, place.offset + sizeof line, place.size - sizeof line,
                            line.accesses, error);
}

bool row_details_copy(const struct row_details *details, const uint64_t *key, struct row_detail *detail,
                      struct error *error)
{
    struct record_place place;
    *detail = (struct row_detail){0};
    if (!keyed_records_find(&details->known, key, &place, error))
        return false;
    if (!place.size)
        return true;
    switch (details->pane) {
    case VIEW_PANE_ROW_LINE: return copy_line(details, place, &detail->contention, error);
    case VIEW_PANE_TARGETS: return copy_targets(details, place, detail, error);
    default: return temp_buffer_read(&details->known.bytes, place.offset, place.size, &detail->charts, error);
    }
}
