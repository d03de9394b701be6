/* Turns a tid, an address and a time into rows of the catalog. One for each decoding thread: it remembers
 * its last answers, and how far each of them holds. */
#pragma once

#include "decode/base/intern.h"
#include "decode/model/catalog.h"
#include "decode/tasks/call_tree.h"
#include "decode/tasks/history.h"
#include "decode/tasks/jit_versions.h"
#include "decode/tasks/location_table.h"

/* The rows that decoding threads have asked for, until numbering_publish puts them in the catalog. */
struct numbering {
    struct intern tasks; /* (cgroup and tid, state + 1) */
    struct location_table locations;
    struct call_tree frames;
    struct jit_versions jit; /* the objects for JIT code, which are made before any thread asks */
};

enum {
    LOCATOR_MAP_BITS = 12,
    LOCATOR_MAPS = 1 << LOCATOR_MAP_BITS,
    LOCATOR_SPACES = 2048,
    LOCATOR_RECENT_MAPS = 4,
    LOCATOR_TASKS = 8192,
    LOCATOR_CODE_LIMIT = 256,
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
    } current, tasks[LOCATOR_TASKS];
    struct known_map {
        struct map_span span;
        uint32_t space, object;
        uint32_t
            untimed_object; /* for a time that is only estimated: JIT code may have been replaced near it */
        uint32_t directory; /* of the location table, for all of the span; or 0 */
        uint64_t bias;      /* address minus file offset */
    } maps[LOCATOR_MAPS];
    /* By space. A large map takes many slots above, but needs only one search. */
    struct known_map recent_maps[LOCATOR_SPACES][LOCATOR_RECENT_MAPS];
    uint8_t searches[LOCATOR_SPACES];
};

/* Instructions to look up together. */
struct code_query {
    uint64_t addresses[LOCATOR_CODE_LIMIT], times[LOCATOR_CODE_LIMIT];
    uint32_t spaces[LOCATOR_CODE_LIMIT]; /* of their tasks; that of a kernel address is replaced */
    bool timed[LOCATOR_CODE_LIMIT];      /* false if the time is only an estimate */
};

void numbering_init(struct numbering *numbering);
void numbering_free(struct numbering *numbering);
/* Appends the new rows. No thread may be decoding. */
void numbering_publish(struct numbering *numbering, const struct history *history, struct catalog *catalog);

/* For a zeroed locator. Call again whenever the history has changed. */
void locator_init(struct locator *locator, const struct history *history, const struct catalog *catalog,
                  struct numbering *numbering);
void locator_look_up_task(struct locator *locator, int32_t tid, uint64_t time);
/* The row of the task last asked for, while in the control group that a sample of it names. */
uint32_t locator_task_in_cgroup(struct locator *locator, uint64_t id);
void locator_look_up_map(struct locator *locator, struct known_map *slot, uint32_t space, uint64_t address,
                         uint64_t time);
/* The rows of the map and the location of instructions `first` to `end`. It is quick for AArch64 code. */
void locator_find_code(struct locator *locator, struct code_query *query, size_t first, size_t end,
                       uint64_t *maps, uint64_t *locations);

static inline const struct known_task *locator_task(struct locator *locator, int32_t tid, uint64_t time)
{
    const struct known_task *known = &locator->current;
    if (known->tid != tid || time < known->from || time > known->until)
        locator_look_up_task(locator, tid, time);
    return known;
}

/* With 32 bits, so that vector instructions can work it out. */
static inline uint32_t locator_slot(uint32_t space, uint64_t address)
{
    return ((uint32_t)(address >> 18) + space * 0x85EBCA6BU) * 0x9E3779B1U >> (32 - LOCATOR_MAP_BITS);
}

static inline bool known_map_holds(const struct known_map *map, uint32_t space, uint64_t address,
                                   uint64_t time)
{
    const struct map_span *span = &map->span;
    return map->space == space && address >= span->start && address <= span->last && time >= span->from &&
           time <= span->until;
}

static inline const struct known_map *locator_map_in(struct locator *locator, uint32_t space,
                                                     uint64_t address, uint64_t time)
{
    struct known_map *slot = &locator->maps[locator_slot(space, address)];
    if (!known_map_holds(slot, space, address, time))
        locator_look_up_map(locator, slot, space, address, time);
    return slot;
}

/* In the kernel, or in the task last asked for. */
static inline const struct known_map *locator_map(struct locator *locator, uint64_t address, uint64_t time)
{
    return locator_map_in(locator, address >> 63 ? SPACE_KERNEL : locator->current.space, address, time);
}
