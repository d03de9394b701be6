#include "decode/tasks/locator.h"

#include "decode/tasks/siblings.h"

static struct intern_key task_key(int32_t tid, uint32_t state, uint32_t cgroup)
{
    return (struct intern_key){(uint64_t)cgroup << 32 | (uint32_t)MAX(tid, -1), (uint32_t)(state + 1)};
}

void numbering_init(struct numbering *numbering)
{
    intern_init(&numbering->tasks, task_key(-1, HISTORY_NONE, 0));
    call_tree_init(&numbering->frames);
    intern_init(&numbering->locations, (struct intern_key){0, 0});
}

void numbering_free(struct numbering *numbering)
{
    intern_free(&numbering->tasks);
    intern_free(&numbering->locations);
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

void numbering_publish(const struct numbering *numbering, const struct history *history,
                       struct catalog *catalog)
{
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
    for (size_t i = catalog->locations.count; i < numbering->locations.keys.count; i++) {
        struct intern_key key = numbering->locations.keys.at[i];
        VEC_PUSH(catalog->locations,
                 (struct location){.offset = key.word, .object = (uint32_t)(key.tag - 1)});
    }
}

void locator_init(struct locator *locator, const struct history *history, const struct catalog *catalog,
                  struct numbering *numbering)
{
    /* Zeroed maps are true as they stand: nothing is mapped at address 0 of the empty space. */
    memset(locator, 0, sizeof *locator);
    locator->history = history;
    locator->catalog = catalog;
    locator->numbering = numbering;
    locator_look_up_task(locator, -1, 0);
}

void locator_look_up_task(struct locator *locator, int32_t tid, uint64_t time)
{
    struct thread_span span = history_thread(locator->history, tid_for_process(tid), time);
    bool known = span.state != HISTORY_NONE;
    uint32_t cgroup = known && tid >= 0 ? locator->history->states.at[span.state].cgroup : 0;
    locator->current = (struct known_task){
        .tid = tid,
        .has_process = known,
        .task = intern_add(&locator->numbering->tasks, task_key(tid, span.state, cgroup)),
        .state = span.state,
        .space = known ? locator->history->states.at[span.state].space : SPACE_EMPTY,
        .from = span.from,
        .until = span.until,
    };
}

uint32_t locator_task_in_cgroup(struct locator *locator, uint64_t id)
{
    const struct known_task *known = &locator->current;
    uint32_t cgroup = cgroups_find(&locator->history->cgroups, id);
    return intern_add(&locator->numbering->tasks, task_key(known->tid, known->state, cgroup));
}

void locator_look_up_map(struct locator *locator, struct known_map *slot, uint32_t space, uint64_t address,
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
}
