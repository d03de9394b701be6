/* Replays the steps of each thread's segments, as decode/itrace/segments.h explains. */
#include "import/stack_method.h"

#include "decode/base/search.h"
#include "decode/capture/diagnostics.h"
#include "decode/itrace/segments.h"

/* A step's ticket is its decode unit and a serial number. An answer's is its decode unit, its segment, and 0
 * for the row that says that there is an answer, or else a caller's depth from 1. */
enum {
    UNIT_SHIFT = 40,
    SEGMENT_SHIFT = 13,
    STEPS_AT_ONCE = 4096,
};
_Static_assert(SHADOW_STACK_LIMIT < 1 << SEGMENT_SHIFT, "a depth must fit a ticket");

struct logged_step {
    uint64_t sequence, time, ticket;
    struct segment segment;
    struct segment_step step;
};

struct answered_caller {
    uint64_t ticket;
    struct caller caller;
};

struct logged_stretch {
    uint64_t ticket;
    struct trace_stretch stretch;
};

struct lane {
    struct segment_exchange exchange; /* first, so that its address is the lane's */
    struct stack_join *join;
    uint64_t unit, ticket;
    struct answer_cursor cursor;
};

struct traced_stacks {
    struct lane *lanes;
    pthread_mutex_t lock;
    VEC(struct logged_stretch) stretches;
    _Atomic uint64_t steps;
};

struct loss {
    uint64_t from, until;
};

/* Times at which some CPU's trace is missing, by `from`. Each `until` is the latest so far. */
struct losses {
    VEC(struct loss) all;
};

struct replay {
    struct stack_join *join;
    struct progress *progress;
    struct losses losses;
    struct shadow_stack stack;
    struct logged_step last;
    uint64_t steps;
};

static bool log_step(struct segment_exchange *exchange, const struct segment *segment,
                     const struct segment_step *step, struct error *error)
{
    struct lane *lane = (struct lane *)exchange;
    struct stack_join *join = lane->join;
    size_t job = (size_t)(lane - join->traced->lanes);
    struct logged_step row = {segment->sequence, segment->time, lane->ticket++, *segment, *step};
    memcpy(sorter_room(join->questions, job), &row, sizeof row);
    join->traced->steps++;
    return sorter_add(join->questions, job, 1, error);
}

static void log_stretch(struct segment_exchange *exchange, const struct trace_stretch *stretch)
{
    struct lane *lane = (struct lane *)exchange;
    struct traced_stacks *traced = lane->join->traced;
    pthread_mutex_lock(&traced->lock);
    VEC_PUSH(traced->stretches, (struct logged_stretch){lane->ticket++, *stretch});
    pthread_mutex_unlock(&traced->lock);
}

static uint64_t answer_ticket(uint64_t unit, uint64_t segment)
{
    return unit << UNIT_SHIFT | segment << SEGMENT_SHIFT;
}

static bool load(struct segment_exchange *exchange, uint32_t segment, struct shadow_stack *stack,
                 bool *loaded, struct error *error)
{
    struct lane *lane = (struct lane *)exchange;
    uint64_t limit = answer_ticket(lane->unit, (uint64_t)segment + 1);
    for (const uint64_t *row; answer_cursor_take(&lane->cursor, limit, &row, error); *loaded = true) {
        if (!row)
            return true;
        struct answered_caller answer;
        memcpy(&answer, row, sizeof answer);
        if (*loaded)
            VEC_PUSH(stack->callers, answer.caller);
        else
            stack->callers.count = 0;
    }
    return false;
}

struct traced_stacks *traced_stacks_create(struct stack_join *join)
{
    struct traced_stacks *traced = alloc_zeroed(1, sizeof *traced);
    pthread_mutex_init(&traced->lock, NULL);
    traced->lanes = alloc_zeroed(join->jobs, sizeof *traced->lanes);
    return traced;
}

void traced_stacks_destroy(struct traced_stacks *traced)
{
    VEC_FREE(traced->stretches);
    free(traced->lanes);
    free(traced);
}

void traced_stacks_begin(struct stack_join *join)
{
    join->questions = sorter_create((struct sorter_setup){
        .key_words = 3, .row_words = sizeof(struct logged_step) / sizeof(uint64_t), .lanes = join->jobs});
    join->answers = answers_create(sizeof(struct answered_caller) / sizeof(uint64_t), BIT(UNIT_SHIFT));
    join->traced->stretches.count = 0;
    join->traced->steps = 0;
}

struct segment_exchange *traced_stacks_begin_unit(struct stack_join *join, size_t job, uint64_t unit)
{
    struct lane *lane = &join->traced->lanes[job];
    lane->exchange = (struct segment_exchange){join->questions != NULL, 0, log_step, log_stretch, load};
    lane->join = join;
    lane->unit = unit;
    lane->ticket = unit << UNIT_SHIFT;
    answer_cursor_begin(&lane->cursor, join->answers, unit);
    return &lane->exchange;
}

static int by_origin(const void *left, const void *right)
{
    const struct logged_stretch *a = left, *b = right;
    return a->stretch.origin != b->stretch.origin ? COMPARE(a->stretch.origin, b->stretch.origin)
                                                  : COMPARE(a->ticket, b->ticket);
}

static int by_start(const void *a, const void *b)
{
    return COMPARE(((const struct loss *)a)->from, ((const struct loss *)b)->from);
}

static void add_loss(struct losses *losses, uint64_t one, uint64_t other)
{
    VEC_PUSH(losses->all, (struct loss){MIN(one, other), MAX(one, other)});
}

/* Takes the stretches of one origin, and returns the first of the next. A snapshot lacks what its ring had
 * overwritten. */
static size_t find_losses_of_origin(const struct stack_join *join, size_t first, struct losses *losses)
{
    const struct logged_stretch *all = join->traced->stretches.at;
    const struct trace_stretch *before = NULL;
    bool lost = false;
    size_t at = first;
    for (; at < join->traced->stretches.count && all[at].stretch.origin == all[first].stretch.origin; at++) {
        const struct trace_stretch *stretch = &all[at].stretch;
        lost |= stretch->after_loss;
        if (!stretch->has_ranges)
            continue;
        if (lost || (before ? before->snapshot != stretch->snapshot : join->capture->snapshots > 0))
            add_loss(losses, before ? before->until : 0, stretch->from);
        if (stretch->has_losses)
            add_loss(losses, stretch->from, stretch->until);
        lost = stretch->has_losses;
        before = stretch;
    }
    if (lost && before)
        add_loss(losses, before->until, UINT64_MAX);
    return at;
}

static void find_losses(const struct stack_join *join, struct losses *losses)
{
    VEC_SORT(join->traced->stretches, by_origin);
    for (size_t first = 0; first < join->traced->stretches.count;)
        first = find_losses_of_origin(join, first, losses);
    VEC_SORT(losses->all, by_start);
    for (size_t i = 1; i < losses->all.count; i++)
        losses->all.at[i].until = MAX(losses->all.at[i].until, losses->all.at[i - 1].until);
}

static bool has_loss_between(const struct losses *losses, uint64_t from, uint64_t until)
{
    size_t earlier = LOWER_BOUND(losses->all.at, losses->all.count, from, until);
    return from < until && earlier && losses->all.at[earlier - 1].until > from;
}

/* A thread that ran unseen may well have come back to the same system call, but from another caller. */
static bool is_continued(const struct replay *replay, const struct segment *segment)
{
    const struct segment *before = &replay->last.segment;
    return before->number && before->sequence == segment->sequence && before->tid == segment->tid &&
           before->snapshot == segment->snapshot &&
           !(segment->time && has_loss_between(&replay->losses, before->until, segment->from));
}

static bool answer(struct replay *replay, uint64_t ticket, struct error *error)
{
    bool ok = answers_add(replay->join->answers, &(struct answered_caller){.ticket = ticket}, error);
    VEC_EACH (caller, replay->stack.callers)
        ok = ok && answers_add(replay->join->answers, &(struct answered_caller){++ticket, *caller}, error);
    return ok;
}

static bool replay_step(void *context, const uint64_t *words, struct error *error)
{
    struct replay *replay = context;
    struct logged_step row;
    memcpy(&row, words, sizeof row);
    uint64_t unit = row.ticket >> UNIT_SHIFT;
    uint32_t last_here = replay->last.ticket >> UNIT_SHIFT == unit ? replay->last.segment.number : 0;
    bool begins = row.segment.number != last_here, continued = !begins || is_continued(replay, &row.segment);
    if (!continued)
        row.step.first.discontinuity = TRACE_LOST;
    shadow_stack_move(&replay->stack, &replay->last.step.last, &row.step.first);
    replay->last = row;
    bool decoder_knows = !begins || (continued && last_here && last_here == row.segment.previous);
    return (decoder_knows || answer(replay, answer_ticket(unit, row.segment.number), error)) &&
           (++replay->steps % STEPS_AT_ONCE || progress_step(replay->progress, STEPS_AT_ONCE, error));
}

bool traced_stacks_answer(struct stack_join *join, struct progress *progress, struct error *error)
{
    struct replay replay = {join, .progress = progress};
    find_losses(join, &replay.losses);
    progress_begin(progress, "Following calls", join->traced->steps);
    bool ok = sorter_drain(join->questions, replay_step, &replay, NULL, error);
    VEC_FREE(replay.losses.all);
    VEC_FREE(replay.stack.callers);
    return ok;
}

void traced_stacks_describe(const struct stack_join *join, const struct decode_counts *by_ring)
{
    struct capture *capture = join->capture;
    struct decode_counts all = {0};
    for (size_t ring = 0; ring < capture->rings.all.count; ring++)
        decode_counts_add(&all, &by_ring[ring]);
    diagnostics_if_any(capture, "partial_stacks", all.partial_stacks, NO_ADVICE,
                       "Ranges with [unknown] in their call path, for calls that were made before the trace "
                       "began, in a gap, or in code that is missing.");
    diagnostics_if_any(
        capture, "dropped_stacks", all.dropped_stacks, "thin it with --every",
        "Ranges that have no call path, because the capture has more than two million distinct "
        "frames. Which ranges these are can differ from one import to the next.");
}
