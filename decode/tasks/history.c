#include "decode/tasks/history.h"

enum {
    SEEN_LATELY = 16384
};

static uint64_t key_of(int32_t id)
{
    return (uint32_t)id;
}

static const struct thread_life *life_of(const struct history *history, int32_t tid)
{
    uint32_t number = hash_index_find(&history->tids, &(uint64_t){key_of(tid)});
    return number == HASH_INDEX_NONE ? NULL : &history->lives.at[number];
}

static struct thread_state *latest_state(const struct history *history, int32_t tid)
{
    const struct thread_life *life = life_of(history, tid);
    return life ? &history->states.at[VEC_LAST(life->states)] : NULL;
}

static void count_thread(struct history *history, struct thread_life *life, uint32_t space)
{
    history->processes.at[life->alive_in].threads--;
    history->processes.at[life->alive_in = space].threads++;
}

static void add_state(struct history *history, struct thread_state state)
{
    const struct thread_state *latest = latest_state(history, state.tid);
    if (latest)
        state.since = MAX(state.since, latest->since);
    uint32_t number = hash_index_add(&history->tids, &(uint64_t){key_of(state.tid)});
    if (number == history->lives.count)
        VEC_PUSH(history->lives, (struct thread_life){0});
    if (state.since < history->lives.at[number].moving_until)
        state.cgroup = 0;
    VEC_PUSH(history->lives.at[number].states, (uint32_t)history->states.count);
    VEC_PUSH(history->states, state);
    count_thread(history, &history->lives.at[number], state.space);
}

static uint32_t add_space(struct history *history, int32_t pid, uint32_t parent, uint64_t time)
{
    VEC_PUSH(history->processes, (struct process){.pid = pid});
    return spaces_create(&history->spaces, parent, time);
}

/* The process's present address space, which is made on first mention. */
static uint32_t *space_of(struct history *history, int32_t pid)
{
    uint32_t number = hash_index_add(&history->pids, &(uint64_t){key_of(pid)});
    if (number == history->latest_spaces.count)
        VEC_PUSH(history->latest_spaces, add_space(history, pid, SPACE_EMPTY, 0));
    return &history->latest_spaces.at[number];
}

/* By a fork or an exec, either of which ends what had the pid before. */
static void replace_space(struct history *history, const struct history_event *event, uint32_t parent)
{
    uint32_t space = add_space(history, event->pid, parent, event->time);
    uint32_t number = hash_index_add(&history->pids, &(uint64_t){key_of(event->pid)});
    history->processes.at[space].began_by_exec = event->change == HISTORY_EXEC;
    if (number == history->latest_spaces.count) {
        VEC_PUSH(history->latest_spaces, space);
        return;
    }
    struct process *before = &history->processes.at[history->latest_spaces.at[number]];
    before->ended_by_exec = event->change == HISTORY_EXEC;
    before->ended = before->ended ? before->ended : event->time;
    history->latest_spaces.at[number] = space;
}

/* Makes sure that the thread is known as one of this process, and returns its present state. */
static struct thread_state *meet(struct history *history, const struct history_event *event)
{
    struct thread_state *latest = latest_state(history, event->tid);
    if (latest && latest->pid == event->pid)
        return latest;
    uint32_t space = *space_of(history, event->pid);
    uint64_t since = latest ? event->time : history->spaces.all.at[space].born;
    add_state(history, (struct thread_state){event->pid, event->tid, HISTORY_NONE, space, since, 0});
    return &VEC_LAST(history->states);
}

static void apply_fork(struct history *history, const struct history_event *event)
{
    const struct thread_state *known = latest_state(history, event->tid);
    if (event->time == 0 && known && known->pid == event->pid)
        return; /* the recorder's description of a thread that was already running */
    if (event->time)
        history->first_fork = MIN(history->first_fork, event->time);
    if (event->time && event->pid == event->tid)
        history->first_process_fork = MIN(history->first_process_fork, event->time);
    const struct thread_state *parent = latest_state(history, event->parent_tid);
    bool inherits = parent && parent->pid == event->parent_pid && parent->tid;
    uint32_t comm = inherits ? parent->comm : HISTORY_NONE, cgroup = inherits ? parent->cgroup : 0;
    if (event->pid == event->tid)
        replace_space(history, event,
                      event->inherits_maps ? *space_of(history, event->parent_pid) : SPACE_EMPTY);
    add_state(history, (struct thread_state){event->pid, event->tid, comm, *space_of(history, event->pid),
                                             event->time, cgroup});
}

static void apply_name(struct history *history, const struct history_event *event)
{
    bool first_news = !latest_state(history, event->tid);
    struct thread_state *latest = meet(history, event);
    bool exec = event->change == HISTORY_EXEC;
    if (history->by_position && latest->comm == HISTORY_NONE && (first_news || !exec)) {
        latest->comm = event->comm;
        return;
    }
    if (exec)
        replace_space(history, event, SPACE_EMPTY);
    add_state(history, (struct thread_state){event->pid, event->tid, event->comm,
                                             *space_of(history, event->pid), event->time, latest->cgroup});
}

static void apply_cgroup(struct history *history, const struct history_event *event)
{
    bool moving = event->change == HISTORY_MOVING;
    struct thread_state *latest = meet(history, event), next = *latest;
    next.since = event->time;
    next.cgroup = moving ? 0 : event->cgroup;
    struct thread_life *life =
        &history->lives.at[hash_index_find(&history->tids, &(uint64_t){key_of(event->tid)})];
    life->moving_until = moving ? event->until : life->moving_until;
    if (next.cgroup == latest->cgroup || (!moving && event->time < life->moving_until))
        return;
    if (latest->since == next.since)
        *latest = next;
    else
        add_state(history, next);
}

/* A recording of one thread knows of no other, so the last thread's exit is not enough. */
static void apply_exit(struct history *history, const struct history_event *event)
{
    uint32_t space = meet(history, event)->space;
    struct process *process = &history->processes.at[space];
    count_thread(history,
                 &history->lives.at[hash_index_find(&history->tids, &(uint64_t){key_of(event->tid)})],
                 SPACE_EMPTY);
    process->leader_exited |= event->tid == event->pid;
    if (process->leader_exited && !process->threads && !process->ended)
        process->ended = event->time;
}

static void apply(struct history *history, const struct history_event *event)
{
    if (event->change == HISTORY_MAP) {
        uint32_t space = event->pid == -1 ? SPACE_KERNEL : *space_of(history, event->pid);
        spaces_map(&history->spaces, space, event->mapping);
        if (event->executable && space != SPACE_KERNEL)
            VEC_PUSH(history->placed_code, (struct placed_map){event->mapping.map, space});
    }
    if (event->pid <= 0 || event->tid <= 0)
        return; /* the kernel, the idle task, or a task that is dead or outside the recorder's namespace */
    if (event->change == HISTORY_FORK)
        apply_fork(history, event);
    else if (event->change == HISTORY_EXEC || event->change == HISTORY_COMM)
        apply_name(history, event);
    else if (event->change == HISTORY_CGROUP || event->change == HISTORY_MOVING)
        apply_cgroup(history, event);
    else if (event->change == HISTORY_EXIT)
        apply_exit(history, event);
    else
        meet(history, event);
}

/* At one time, a map belongs to the program that a fork or exec has just made. */
static int by_time(const void *left, const void *right)
{
    const struct history_event *a = left, *b = right;
    if (a->time != b->time)
        return COMPARE(a->time, b->time);
    int late = COMPARE(a->change >= HISTORY_MAP, b->change >= HISTORY_MAP);
    return late ? late : COMPARE(a->order, b->order);
}

void history_init(struct history *history)
{
    *history = (struct history){.tids.width = 1, .pids.width = 1, .seen.width = 1, .cgroups.ids.width = 1};
    history->seen_lately = alloc_zeroed(SEEN_LATELY, sizeof *history->seen_lately);
    history->first_fork = history->first_process_fork = UINT64_MAX;
    spaces_init(&history->spaces);
    while (history->processes.count < history->spaces.all.count)
        VEC_PUSH(history->processes, (struct process){.pid = -1});
    add_state(history, (struct thread_state){.comm = string_pool_add(&history->comms, "swapper"),
                                             .space = SPACE_EMPTY});
}

void history_free(struct history *history)
{
    string_pool_free(&history->comms);
    cgroups_free(&history->cgroups);
    spaces_free(&history->spaces);
    hash_index_free(&history->tids);
    hash_index_free(&history->pids);
    hash_index_free(&history->seen);
    free(history->seen_lately);
    history->seen_lately = NULL;
    VEC_EACH (life, history->lives)
        VEC_FREE(life->states);
    VEC_FREE(history->lives);
    VEC_FREE(history->states);
    VEC_FREE(history->processes);
    VEC_FREE(history->placed_code);
    VEC_FREE(history->latest_spaces);
    VEC_FREE(history->pending);
}

void history_add(struct history *history, struct history_event event)
{
    event.order = history->added++;
    VEC_PUSH(history->pending, event);
}

void history_see(struct history *history, int32_t pid, int32_t tid, uint64_t time)
{
    uint64_t key = key_of(pid) << 32 | key_of(tid), *lately = &history->seen_lately[key % SEEN_LATELY];
    if (key && *lately == key)
        return;
    *lately = key;
    uint32_t known = history->seen.count;
    if (hash_index_add(&history->seen, &key) == known)
        history_add(history,
                    (struct history_event){.change = HISTORY_SEEN, .pid = pid, .tid = tid, .time = time});
}

void history_exit(struct history *history, int32_t pid, int32_t tid, uint64_t time)
{
    history_add(history,
                (struct history_event){.change = HISTORY_EXIT, .pid = pid, .tid = tid, .time = time});
}

void history_settle(struct history *history, uint64_t until)
{
    size_t kept = 0;
    VEC_SORT(history->pending, by_time);
    VEC_EACH (event, history->pending) {
        if (event->time <= until)
            apply(history, event);
        else
            history->pending.at[kept++] = *event;
    }
    history->pending.count = kept;
    if (!kept)
        VEC_FREE(history->pending);
    spaces_index(&history->spaces);
}

struct thread_span history_thread(const struct history *history, int32_t tid, uint64_t time)
{
    struct thread_span span = {.until = UINT64_MAX, .state = HISTORY_NONE};
    const struct thread_life *life = life_of(history, tid);
    if (!life)
        return span;
    size_t low = 0, high = life->states.count;
    if (history->by_position)
        span.state = life->states.at[low++];
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        uint32_t state = life->states.at[middle];
        uint64_t since = history->states.at[state].since;
        if (since <= time) {
            span.from = since;
            span.state = state;
            low = middle + 1;
        } else {
            span.until = since - 1;
            high = middle;
        }
    }
    return span;
}

struct map_span history_map(const struct history *history, uint32_t space, uint64_t address, uint64_t time)
{
    struct map_span span = spaces_find(&history->spaces, space, address, time);
    if (history->by_position && !span.map && span.until != UINT64_MAX) {
        span = spaces_find(&history->spaces, space, address, span.until + 1);
        span.from = 0;
    }
    return span;
}

bool history_only_thread(const struct history *history, int32_t tid)
{
    return history->tids.count == 1U + (life_of(history, tid) != NULL);
}
