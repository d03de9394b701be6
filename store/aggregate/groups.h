/* The one engine under every aggregate view: groups the samples that match a filter by any of their columns.
 */
#pragma once

#include "decode/os/progress.h"
#include "store/aggregate/measures.h"
#include "store/query/filter.h"
#include "store/query/session.h"

enum {
    GROUP_BY_LIMIT = 8, /* for users; a view may have more, and two may be added to either */
    GROUP_KEYS_LIMIT = 14,
};

struct grouping {
    const struct filter *filter;
    enum column keys[GROUP_KEYS_LIMIT];
    size_t key_count;
    unsigned needs;
    uint64_t interval; /* of COLUMN_TIME_BUCKET */
    size_t memory;     /* bytes for groups; 0 for the usual */
};

/* key[0] has a bit for each key column that is present; their cells follow. */
typedef bool group_sink(void *context, const uint64_t *key, const struct measured *group,
                        struct error *error);

/* Gives each group to the sink once, in no set order, one at a time but from any thread. It reads rollups in
 * place of the blocks that they cover, wherever they can answer. Where one key is the event and the capture
 * has several, `all` is of that event alone. For very many groups, see set_sink.h. */
bool groups_run(struct session *session, const struct grouping *grouping, group_sink *sink, void *context,
                struct progress *progress, struct error *error);
/* Whether it would scan more than a few blocks. Its keys are ready. */
bool groups_need_scan(struct session *session, const struct grouping *grouping);
/* Whether the samples that the filter leaves may be of several events, whose weights must not be added. */
bool groups_mix_events(const struct session *session, const struct filter *filter);
/* The event of the samples that match, where groups_mix_events is false. NULL if there is no telling. */
const char *event_of_samples(struct session *session, const struct filter *filter);
/* The fields that its keys are made from, as 1 << field. */
uint32_t grouping_fields(const struct grouping *grouping);
