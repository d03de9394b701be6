/* The open perf events, and the rings that the kernel fills through them. */
#pragma once

#include "decode/model/clock.h"
#include "record/events/plan.h"

/* One descriptor. */
struct event_fd {
    int fd;       /* -1 until its CPU has been online */
    size_t event; /* in the plan */
    size_t ring;
    uint64_t id; /* as the file has it; those of a ring ascend */
    int cpu, tid;
};

/* An event that was opened after the file had listed the ids takes over the id of the one that it replaces.
 */
struct id_alias {
    uint64_t kernels, files;
};

struct event_ring {
    int cpu, tid;
    int fd; /* that it was mapped through */
    VEC(struct id_alias) aliases;
    size_t first_event_fd, event_fd_count;
    struct perf_event_mmap_page *control; /* NULL until its CPU has been online */
    const uint8_t *data, *aux;            /* `aux` is NULL where there is no trace */
    uint64_t data_bytes, aux_bytes;
};

struct events {
    const struct plan *plan;
    VEC(struct event_fd) event_fds;
    VEC(struct event_ring) rings;
    struct id_list threads; /* that were attached to */
    char *cgroup;           /* the path of the group that is sampled, or NULL */
    int cgroup_fd;
    struct clock clock; /* of the timestamps in trace, as it was before anything was enabled */
};

/* Opens them disabled, with fewer features each time, until the kernel agrees. `launched` is the command's
 * pid. */
bool events_open(struct events *events, struct plan *plan, int launched, struct error *error);
/* Opens and enables the events of a CPU-wide ring again, once its CPU has come online. */
bool events_reopen(struct events *events, size_t ring, struct error *error);
void events_close(struct events *events);
bool events_cgroup_is_gone(const struct events *events);
void events_enable_tracking(const struct events *events);
/* These act on the events that sample into a ring, and on their inherited copies. */
void events_enable(const struct events *events, const struct event_ring *ring);
void events_disable(const struct events *events, const struct event_ring *ring);
void event_fd_enable(const struct event_fd *event_fd);
void event_fd_disable(const struct event_fd *event_fd);
/* NULL if the ring has no event of that id. */
const struct event_fd *events_find(const struct events *events, size_t ring, uint64_t id);

static inline bool events_fd_samples(const struct events *events, const struct event_fd *event_fd)
{
    return !events->plan->events.at[event_fd->event].tracks;
}

/* Those of events with `own_ring` come after all the others. */
static inline bool events_ring_is_apart(const struct events *events, size_t ring)
{
    return events->plan->events.at[events->event_fds.at[events->rings.at[ring].first_event_fd].event]
        .own_ring;
}

/* Appends the records that have come, and frees their room. */
void event_ring_drain(const struct event_ring *ring, struct buffer *out);
uint64_t event_ring_aux_head(const struct event_ring *ring);
void event_ring_free_aux(const struct event_ring *ring, uint64_t up_to);
