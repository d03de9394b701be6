#include "store/paths/path_scan.h"

#include "decode/base/text.h"
#include "store/aggregate/groups.h"
#include "store/query/off_cpu.h"

const uint64_t *path_scan_numbers(struct scan *scan, struct vector_room *room)
{
    const uint64_t *stacks = scan_field(scan, FIELD_STACK).values, *locations = NULL;
    const struct frame_list *frames = &scan->session->store->catalog.frames;
    for (size_t i = 0; i < scan->count; i++) {
        if (!stacks[i] && !locations)
            locations = scan_field(scan, FIELD_LOCATION).values;
        room->values[i] = frame_list_path_of_sample(frames, stacks[i], locations ? locations[i] : 0);
    }
    return room->values;
}

struct event_rank {
    const char *name;
    int preference;
    uint64_t samples;
};

struct event_ranks {
    struct session *session;
    VEC(struct event_rank) all;
};

static int preference_of(const struct catalog *catalog, const char *event)
{
    VEC_EACH (origin, catalog->origins)
        if (text_same(origin->event, event) && origin->pmu && text_starts_with(origin->pmu, "arm_spe"))
            return 1;
    return strcmp(event, OFF_CPU_EVENT) == 0 ? -1 : 0;
}

static bool rank_event(void *context, const uint64_t *key, const struct measured *group, struct error *error)
{
    (void)error;
    struct event_ranks *ranks = context;
    if (key[0] & 1) {
        const char *name = column_heading(ranks->session, COLUMN_EVENT).texts[key[1]];
        VEC_PUSH(ranks->all, (struct event_rank){name, preference_of(&ranks->session->store->catalog, name),
                                                 group->aggregate->weight.count});
    }
    return true;
}

static int by_rank(const void *left, const void *right)
{
    const struct event_rank *a = left, *b = right;
    return a->preference != b->preference ? COMPARE(b->preference, a->preference)
           : a->samples != b->samples     ? COMPARE(b->samples, a->samples)
                                          : strcmp(a->name, b->name);
}

bool path_scan_events(struct session *session, const struct filter *filter, struct path_events *events,
                      struct progress *progress, struct error *error)
{
    struct event_ranks ranks = {.session = session};
    bool ok = groups_run(session, &(struct grouping){filter, {COLUMN_EVENT}, .key_count = 1}, rank_event,
                         &ranks, progress, error);
    VEC_SORT(ranks.all, by_rank);
    VEC_EACH (rank, ranks.all)
        VEC_PUSH(events->names, rank->name);
    VEC_FREE(ranks.all);
    return ok;
}
