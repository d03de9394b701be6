#include "decode/tasks/locator.h"

#include "decode/base/hot.h"
#include "decode/tasks/siblings.h"

static struct intern_key task_key(int32_t tid, uint32_t state, uint32_t cgroup)
{
    return (struct intern_key){(uint64_t)cgroup << 32 | (uint32_t)MAX(tid, -1), (uint32_t)(state + 1)};
}

void numbering_init(struct numbering *numbering)
{
    numbering->jit = (struct jit_versions){0};
    intern_init(&numbering->tasks, task_key(-1, HISTORY_NONE, 0));
    call_tree_init(&numbering->frames);
    location_table_init(&numbering->locations);
}

void numbering_free(struct numbering *numbering)
{
    intern_free(&numbering->tasks);
    location_table_free(&numbering->locations);
    call_tree_free(&numbering->frames);
    jit_versions_free(&numbering->jit);
}

static struct task describe_task(const struct history *history, struct intern_key key)
{
    struct task task = {.pid = ABSENT, .tid = (int32_t)key.word};
    if (key.tag) {
        const struct thread_state *state = &history->states.at[key.tag - 1];
        task.pid = state->pid;
        task.since = state->since;
        task.space = state->space;
        if (state->comm != HISTORY_NONE && task.tid >= 0)
            task.comm = alloc_string(string_pool_text(&history->comms, state->comm));
    }
    return task;
}

/* The first time they go into huge pages, since page faults would take longer than copying. */
static void publish_locations(const struct intern *numbered, struct catalog *catalog)
{
    if (catalog->locations.count == 1 && numbered->keys.count > 1) {
        free(catalog->locations.at);
        catalog->locations.capacity = numbered->keys.count;
        catalog->locations.at = alloc_scattered(numbered->keys.count * sizeof *catalog->locations.at);
    }
    for (size_t i = catalog->locations.count; i < numbered->keys.count; i++) {
        struct intern_key key = numbered->keys.at[i];
        VEC_PUSH(catalog->locations,
                 (struct location){.offset = key.word, .object = (uint32_t)(key.tag - 1)});
    }
}

void numbering_publish(struct numbering *numbering, const struct history *history, struct catalog *catalog)
{
    intern_trim(&numbering->locations.hashed);
    for (size_t i = catalog->tasks.count; i < numbering->tasks.keys.count; i++)
        VEC_PUSH(catalog->tasks, describe_task(history, numbering->tasks.keys.at[i]));
    /* While recording, a group's path can come later than its first samples. */
    for (size_t i = 0; history->cgroups.ids.count && i < catalog->tasks.count; i++)
        if (!catalog->tasks.at[i].cgroup)
            catalog->tasks.at[i].cgroup = alloc_optional(
                cgroups_path(&history->cgroups, (uint32_t)(numbering->tasks.keys.at[i].word >> 32)));
    for (size_t i = catalog->address_spaces.count; i < history->spaces.all.count; i++) {
        const struct space *space = &history->spaces.all.at[i];
        VEC_PUSH(catalog->address_spaces,
                 (struct address_space){space->parent, space->born, history->processes.at[i].inherited_code});
    }
    for (size_t i = 0; i < history->spaces.all.count; i++)
        VEC_EACH (mapping, history->spaces.all.at[i].mappings)
            catalog->maps.at[mapping->map].space = (int64_t)i;
    call_tree_publish(&numbering->frames, catalog);
    publish_locations(&numbering->locations.hashed, catalog);
}

void locator_init(struct locator *locator, const struct history *history, const struct catalog *catalog,
                  struct numbering *numbering)
{
    /* Zeroed maps are true as they stand: nothing is mapped at address 0 of the empty space. */
    if (locator->history) /* a new one is left untouched, and takes memory only as it fills */
        memset(locator, 0, sizeof *locator);
    locator->history = history;
    locator->catalog = catalog;
    locator->numbering = numbering;
    locator_look_up_task(locator, -1, 0);
}

static struct known_task search_for_task(struct locator *locator, int32_t tid, uint64_t time)
{
    struct thread_span span = history_thread(locator->history, tid_for_process(tid), time);
    bool known = span.state != HISTORY_NONE;
    uint32_t cgroup = known && tid >= 0 ? locator->history->states.at[span.state].cgroup : 0;
    return (struct known_task){
        .tid = tid,
        .has_process = known,
        .task = intern_add(&locator->numbering->tasks, task_key(tid, span.state, cgroup)),
        .state = span.state,
        .space = known ? locator->history->states.at[span.state].space : SPACE_EMPTY,
        .from = span.from,
        .until = span.until,
    };
}

void locator_look_up_task(struct locator *locator, int32_t tid, uint64_t time)
{
    struct known_task *slot = &locator->tasks[(uint32_t)tid % LOCATOR_TASKS];
    if (!slot->task || slot->tid != tid || time < slot->from || time > slot->until)
        *slot = search_for_task(locator, tid, time);
    locator->current = *slot;
}

uint32_t locator_task_in_cgroup(struct locator *locator, uint64_t id)
{
    const struct known_task *known = &locator->current;
    uint32_t cgroup = cgroups_find(&locator->history->cgroups, id);
    return intern_add(&locator->numbering->tasks, task_key(known->tid, known->state, cgroup));
}

static void search_for_map(struct locator *locator, struct known_map *slot, uint32_t space, uint64_t address,
                           uint64_t time)
{
    slot->span = history_map(locator->history, space, address, time);
    slot->space = space;
    const struct map *map = &locator->catalog->maps.at[slot->span.map];
    slot->object = (uint32_t)map->object;
    /* A forked child goes on to fill its parent's memory with code of its own. */
    const struct process *process = &locator->history->processes.at[space];
    if (process->inherited_code && map->pid != process->pid &&
        locator->catalog->objects.at[map->object].kind == OBJECT_JIT)
        slot->object = process->inherited_code;
    slot->untimed_object = slot->object;
    slot->object = jit_versions_find(&locator->numbering->jit, slot->object, address, time, &slot->span);
    slot->bias = map->start - map->file_offset;
    slot->directory = 0;
}

static struct known_map *recent_map(struct locator *locator, uint32_t space, uint64_t address, uint64_t time)
{
    struct known_map *recent = locator->recent_maps[space % LOCATOR_SPACES];
    for (size_t i = 0; i < LOCATOR_RECENT_MAPS; i++)
        if (known_map_holds(&recent[i], space, address, time))
            return &recent[i];
    struct known_map *map = &recent[locator->searches[space % LOCATOR_SPACES]++ % LOCATOR_RECENT_MAPS];
    search_for_map(locator, map, space, address, time);
    return map;
}

void locator_look_up_map(struct locator *locator, struct known_map *slot, uint32_t space, uint64_t address,
                         uint64_t time)
{
    *slot = *recent_map(locator, space, address, time);
}

/* Narrows the span to the segment that holds the address. */
static void attach_directory(struct locator *locator, struct known_map *map, uint64_t address)
{
    uint64_t offset = address - map->bias, before = offset % CODE_SEGMENT_BYTES;
    if (map->directory || map->object != map->untimed_object)
        return;
    map->directory =
        location_table_directory(&locator->numbering->locations, location_key(map->object, offset));
    map->span.start = address - MIN(address - map->span.start, before);
    map->span.last = address + MIN(map->span.last - address, CODE_SEGMENT_BYTES - 1 - before);
}

static void look_up_code(struct locator *locator, struct known_map *slot, uint32_t space, uint64_t address,
                         uint64_t time)
{
    struct known_map *map = recent_map(locator, space, address, time);
    attach_directory(locator, map, address);
    *slot = *map;
}

/* For the instructions at the `missed` places, which the page table did not have. */
static void add_locations(struct locator *locator, const struct code_query *query, size_t first,
                          uint8_t *missed, size_t count, uint64_t *locations)
{
    struct location_table *table = &locator->numbering->locations;
    struct intern_key keys[LOCATOR_CODE_LIMIT];
    uint32_t numbers[LOCATOR_CODE_LIMIT];
    size_t paged = 0;
    for (size_t k = 0; k < count; k++) {
        size_t i = first + missed[k];
        uint64_t address = query->addresses[i];
        struct known_map *map = &locator->maps[locator_slot(query->spaces[i], address)];
        if (!known_map_holds(map, query->spaces[i], address, query->times[i]))
            look_up_code(locator, map, query->spaces[i], address, query->times[i]);
        attach_directory(locator, map, address);
        if (map->object == map->untimed_object) {
            missed[paged] = missed[k];
            keys[paged++] = location_key(map->object, address - map->bias);
        } else {
            locations[missed[k]] = location_number(table, query->timed[i] ? map->object : map->untimed_object,
                                                   address - map->bias);
        }
    }
    if (paged)
        location_table_add_paged(table, keys, paged, numbers);
    for (size_t k = 0; k < paged; k++)
        locations[missed[k]] = numbers[k];
}

/* The page table is too large for the cache. Each level has a short loop, in which many misses overlap. */
HOT void locator_find_code(struct locator *locator, struct code_query *query, size_t first, size_t end,
                           uint64_t *restrict maps, uint64_t *restrict locations)
{
    const _Atomic uint16_t *directories = locator->numbering->locations.directories;
    const _Atomic uint32_t *numbers = locator->numbering->locations.numbers;
    const uint64_t *addresses = query->addresses + first, *times = query->times + first;
    uint32_t *spaces = query->spaces + first;
    const size_t count = end - first;
    uint32_t
        places[LOCATOR_CODE_LIMIT]; /* of its slot in bytes, then in the directories, then of its number */
    for (size_t i = 0; i < count; i++) {
        uint32_t space = spaces[i];
        spaces[i] = addresses[i] >> 63 ? SPACE_KERNEL : space;
        places[i] = locator_slot(spaces[i], addresses[i]) * (uint32_t)sizeof(struct known_map);
    }
    uint64_t any_bits = 0;
    for (size_t i = 0; i < count; i++) {
        struct known_map *slot = (void *)((char *)locator->maps + places[i]);
        if (__builtin_expect(!known_map_holds(slot, spaces[i], addresses[i], times[i]), false))
            look_up_code(locator, slot, spaces[i], addresses[i], times[i]);
        uint64_t offset = addresses[i] - slot->bias;
        any_bits |= offset;
        maps[i] = slot->span.map;
        places[i] = location_instruction(slot->directory, offset);
    }
    if (any_bits % CODE_INSTRUCTION_BYTES)
        memset(places, 0, count * sizeof *places);
    for (size_t i = 0; i < count; i++) {
        places[i] = location_place(directories, places[i]);
        __builtin_prefetch((const void *)&numbers[places[i]]);
    }
    uint8_t missed[LOCATOR_CODE_LIMIT];
    size_t misses = 0;
    for (size_t i = 0; i < count; i++) {
        locations[i] = atomic_load_explicit(&numbers[places[i]], memory_order_relaxed);
        missed[misses] = (uint8_t)i;
        misses += !locations[i];
    }
    if (misses)
        add_locations(locator, query, first, missed, misses, locations);
}
