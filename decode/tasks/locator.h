/* Turns a tid, an address and a time into rows of the catalog. One for each decoding thread: it remembers
 * its last answers, and how far each of them holds. */
#pragma once

#include "decode/base/intern.h"
#include "decode/model/catalog.h"
#include "decode/tasks/call_tree.h"
#include "decode/tasks/history.h"
#include "decode/tasks/jit_versions.h"

/* The rows that decoding threads have asked for, until numbering_publish puts them in the catalog. */
struct numbering {
    struct intern tasks;     /* (cgroup and tid, state + 1) */
    struct intern locations; /* (offset, object + 1) */
    struct call_tree frames;
    struct jit_versions jit; /* the objects for JIT code, which are made before any thread asks */
};

enum {
    LOCATOR_MAPS = 4096
};

struct locator {
    const struct history *history;
    const struct catalog *catalog;
    struct numbering *numbering;
    struct known_task {
        int32_t tid;
        bool has_process;
        uint32_t task, state, space;
        uint64_t from, until;
    } current;
    struct known_map {
        struct map_span span;
        uint32_t space, object;
        uint32_t
            untimed_object; /* for a time that is only estimated: JIT code may have been replaced near it */
        uint64_t bias;      /* address minus file offset */
    } maps[LOCATOR_MAPS];
};

void numbering_init(struct numbering *numbering);
void numbering_free(struct numbering *numbering);
/* Appends the new rows. No thread may be decoding. */
void numbering_publish(const struct numbering *numbering, const struct history *history,
                       struct catalog *catalog);

/* Call again whenever the history has changed. */
void locator_init(struct locator *locator, const struct history *history, const struct catalog *catalog,
                  struct numbering *numbering);
void locator_look_up_task(struct locator *locator, int32_t tid, uint64_t time);
/* The row of the task last asked for, while in the control group that a sample of it names. */
uint32_t locator_task_in_cgroup(struct locator *locator, uint64_t id);
void locator_look_up_map(struct locator *locator, struct known_map *slot, uint32_t space, uint64_t address,
                         uint64_t time);

static inline const struct known_task *locator_task(struct locator *locator, int32_t tid, uint64_t time)
{
    const struct known_task *known = &locator->current;
    if (known->tid != tid || time < known->from || time > known->until)
        locator_look_up_task(locator, tid, time);
    return known;
}

static inline const struct known_map *locator_map_in(struct locator *locator, uint32_t space,
                                                     uint64_t address, uint64_t time)
{
    struct known_map *slot = &locator->maps[hash_mix((uint64_t)space << 46, address >> 18) % LOCATOR_MAPS];
    const struct map_span *span = &slot->span;
    if (slot->space != space || address - span->start > span->last - span->start ||
        time - span->from > span->until - span->from)
        locator_look_up_map(locator, slot, space, address, time);
    return slot;
}

/* In the kernel, or in the task last asked for. */
static inline const struct known_map *locator_map(struct locator *locator, uint64_t address, uint64_t time)
{
    return locator_map_in(locator, address >> 63 ? SPACE_KERNEL : locator->current.space, address, time);
}

static inline struct intern_key location_key(uint32_t object, uint64_t offset)
{
    return (struct intern_key){offset, (uint64_t)object + 1};
}
