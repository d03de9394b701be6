/* Sorts SPE samples and sampled stacks by thread and time, and estimates callers for a window of them at a
 * time, function by function. */
#include "import/stack_method.h"

#include "decode/capture/diagnostics.h"
#include "decode/spe/callers.h"

enum {
    WINDOW_SAMPLES = 1 << 17,
    WINDOW_FRAMES = 1 << 19, /* in all of its stacks */
    CARRIED_STACKS = 1 << 15,
    UNMATCHED_WARNING_PERCENT = 20,
};

#define END_OF_LIST UINT32_MAX

/* An SPE sample, or a sampled stack. */
struct question {
    uint64_t tid, time;
    uint64_t is_sample;
    uint64_t ticket; /* its batch's position and its row */
    uint32_t row;    /* its location, or the stack's innermost frame */
    uint32_t kind;   /* of a sample */
};

struct sampled_stacks {
    _Atomic uint64_t samples, untimed, anonymous, questions;
    uint64_t matched, dropped;
    /* While recording: the latest stacks, since trace can reach the file later than they do. */
    VEC(struct question) carried;
};

/* Lists of what a window has of one function, latest first. */
struct function_lists {
    uint32_t sample, sighting;
};

struct linked_sighting {
    uint32_t stack, caller, next;
};

struct window_state {
    struct stack_join *join;
    const struct catalog *catalog;
    struct progress *progress;
    uint64_t tid;
    VEC(struct question) samples, stacks;
    size_t frames;

    struct hash_index functions;
    VEC(struct function_lists) lists; /* by function */
    VEC(uint32_t) next_sample;
    VEC(struct linked_sighting) linked;
    VEC(struct stack_sighting) sightings; /* of one function, as are the next */
    VEC(struct caller_question) asked;
};

/* Stacks that are taken when something particular happens, such as a switch, are not typical of their time.
 */
static bool samples_stacks(const struct perf_event_attr *attr)
{
    bool is_clock = attr->config == PERF_COUNT_SW_CPU_CLOCK || attr->config == PERF_COUNT_SW_TASK_CLOCK;
    return (attr->sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER)) &&
           (attr->type != PERF_TYPE_SOFTWARE || is_clock) && attr->type != PERF_TYPE_TRACEPOINT &&
           attr->type != PERF_TYPE_BREAKPOINT;
}

struct sampled_stacks *sampled_stacks_create(const struct capture *capture)
{
    VEC_EACH (attr, capture->file.attrs)
        if (samples_stacks(attr) && (capture->counts.ordinary_samples || capture->options.growing))
            return alloc_zeroed(1, sizeof(struct sampled_stacks));
    return NULL;
}

void sampled_stacks_destroy(struct sampled_stacks *sampled)
{
    VEC_FREE(sampled->carried);
    free(sampled);
}

void sampled_stacks_begin(struct stack_join *join)
{
    join->questions = sorter_create((struct sorter_setup){
        .key_words = 4, .row_words = sizeof(struct question) / sizeof(uint64_t), .lanes = join->jobs});
    join->answers = answers_create(2, BATCH_ROWS);
    join->sampled->questions = 0;
}

static struct intern_key key_of_row(struct intern *intern, uint64_t row)
{
    pthread_mutex_lock(&intern->lock);
    struct intern_key key = intern->keys.at[row];
    pthread_mutex_unlock(&intern->lock);
    return key;
}

static bool ask(struct stack_join *join, size_t job, const struct question *question, struct error *error)
{
    memcpy(sorter_room(join->questions, job), question, sizeof *question);
    return sorter_add(join->questions, job, 1, error);
}

bool stack_join_ask(struct stack_join *join, size_t job, const struct batch *batch, uint64_t position,
                    struct error *error)
{
    struct capture *capture = join->capture;
    uint64_t task = 0, origin = 0, samples = 0, untimed = 0, anonymous = 0;
    int32_t tid = -1;
    bool is_trace = false, is_stack = false, ok = true;
    for (size_t row = 0; ok && row < batch->count; row++) {
        if (task != batch->values[FIELD_TASK][row])
            tid = (int32_t)key_of_row(&capture->numbering.tasks, task = batch->values[FIELD_TASK][row]).word;
        if (origin != batch->values[FIELD_ORIGIN][row]) {
            uint64_t tag = key_of_row(&capture->origins, origin = batch->values[FIELD_ORIGIN][row]).tag;
            is_trace = tag == 1;
            is_stack = tag > 1 && samples_stacks(&capture->file.attrs.at[tag - 2]);
        }
        bool timed = (batch->present[row] >> FIELD_TIME & 1) && capture->clocks_agree;
        samples += is_trace;
        untimed += is_trace && !timed;
        anonymous += is_trace && timed && tid < 0;
        if (!timed || tid < 0 || !(is_trace || (is_stack && (batch->present[row] >> FIELD_STACK & 1))))
            continue;
        uint64_t ticket = position * BATCH_ROWS + row;
        ok = ask(join, job,
                 &(struct question){(uint64_t)tid, batch->values[FIELD_TIME][row], is_trace, ticket,
                                    (uint32_t)batch->values[is_trace ? FIELD_LOCATION : FIELD_STACK][row],
                                    (uint32_t)batch->values[FIELD_KIND][row]},
                 error);
    }
    join->sampled->samples += samples;
    join->sampled->untimed += untimed;
    join->sampled->anonymous += anonymous;
    join->sampled->questions += batch->count;
    return ok;
}

/* Without a symbol, only the same instruction is surely the same function. */
static uint64_t function_of(const struct catalog *catalog, uint32_t location)
{
    uint32_t symbol = catalog->locations.at[location].symbol;
    return symbol ? symbol : BIT(32) | location;
}

static void link_samples(struct window_state *window)
{
    hash_index_reset(&window->functions);
    window->lists.count = window->next_sample.count = window->linked.count = 0;
    for (uint32_t i = 0; i < window->samples.count; i++) {
        uint64_t key = function_of(window->catalog, window->samples.at[i].row);
        uint32_t function = hash_index_add(&window->functions, &key);
        if (function == window->lists.count)
            VEC_PUSH(window->lists, (struct function_lists){END_OF_LIST, END_OF_LIST});
        VEC_PUSH(window->next_sample, window->lists.at[function].sample);
        window->lists.at[function].sample = i;
    }
}

/* A stack is cut at a recursive function's innermost frame. */
static void link_stack(struct window_state *window, uint32_t stack)
{
    const struct frame_list *frames = &window->catalog->frames;
    for (uint32_t frame = window->stacks.at[stack].row; frame; frame = frame_list_caller(frames, frame)) {
        uint64_t key = function_of(window->catalog, frame_list_location(frames, frame));
        uint32_t function = hash_index_find(&window->functions, &key);
        if (function == HASH_INDEX_NONE)
            continue;
        uint32_t *latest = &window->lists.at[function].sighting;
        if (*latest != END_OF_LIST && window->linked.at[*latest].stack == stack)
            continue;
        VEC_PUSH(window->linked, (struct linked_sighting){stack, frame_list_caller(frames, frame), *latest});
        *latest = (uint32_t)window->linked.count - 1;
    }
}

static void gather(struct window_state *window, struct function_lists lists)
{
    size_t sightings = 0, samples = 0;
    for (uint32_t at = lists.sighting; at != END_OF_LIST; at = window->linked.at[at].next)
        sightings++;
    for (uint32_t at = lists.sample; at != END_OF_LIST; at = window->next_sample.at[at])
        samples++;
    window->sightings.count = window->asked.count = 0;
    VEC_RESERVE(window->sightings, sightings);
    VEC_RESERVE(window->asked, samples);
    window->sightings.count = sightings;
    window->asked.count = samples;
    for (uint32_t at = lists.sighting; at != END_OF_LIST; at = window->linked.at[at].next)
        window->sightings.at[--sightings] = (struct stack_sighting){
            window->stacks.at[window->linked.at[at].stack].time, window->linked.at[at].caller};
    for (uint32_t at = lists.sample; at != END_OF_LIST; at = window->next_sample.at[at]) {
        const struct question *sample = &window->samples.at[at];
        window->asked.at[--samples] = (struct caller_question){
            sample->time, callers_outcome(&window->catalog->kinds.at[sample->kind]), CALLER_NONE};
    }
}

static bool answer_function(struct window_state *window, struct function_lists lists, struct error *error)
{
    struct stack_join *join = window->join;
    gather(window, lists);
    callers_estimate(window->sightings.at, window->sightings.count, window->asked.at, window->asked.count);
    size_t index = window->asked.count;
    for (uint32_t at = lists.sample; at != END_OF_LIST; at = window->next_sample.at[at]) {
        const struct question *sample = &window->samples.at[at];
        uint32_t caller = window->asked.at[--index].caller;
        if (caller == CALLER_NONE)
            continue;
        uint32_t frame = call_tree_derive(&join->capture->numbering.frames, caller, sample->row, true);
        ++*(frame ? &join->sampled->matched : &join->sampled->dropped);
        if (frame && !answers_add(join->answers, (uint64_t[]){sample->ticket, frame}, error))
            return false;
    }
    return true;
}

static bool answer_window(struct window_state *window, struct error *error)
{
    link_samples(window);
    for (uint32_t stack = 0; window->samples.count && stack < window->stacks.count; stack++)
        link_stack(window, stack);
    VEC_EACH (lists, window->lists)
        if (lists->sighting != END_OF_LIST && !answer_function(window, *lists, error))
            return false;
    uint64_t done = window->samples.count;
    window->samples.count = 0;
    return progress_step(window->progress, done, error);
}

static size_t depth_of(const struct catalog *catalog, uint32_t frame)
{
    size_t depth = 0;
    for (; frame; frame = frame_list_caller(&catalog->frames, frame))
        depth++;
    return depth;
}

/* Leaves the stacks that are still within reach, as far as they fill half a window. */
static void keep_latest_stacks(struct window_state *window)
{
    struct question *stacks = window->stacks.at;
    size_t first = window->stacks.count;
    for (window->frames = 0; first && window->frames < WINDOW_FRAMES / 2 &&
                             VEC_LAST(window->stacks).time - stacks[first - 1].time <= CALLERS_REACH;)
        window->frames += depth_of(window->catalog, stacks[--first].row);
    window->stacks.count -= first;
    if (first)
        memmove(stacks, stacks + first, window->stacks.count * sizeof *stacks);
}

static bool end_thread(struct window_state *window, struct error *error)
{
    struct sampled_stacks *sampled = window->join->sampled;
    const struct capture *capture = window->join->capture;
    if (!answer_window(window, error))
        return false;
    VEC_EACH (stack, window->stacks)
        if (capture->options.growing && sampled->carried.count < CARRIED_STACKS &&
            stack->time + 2 * CALLERS_REACH >= capture->latest_time)
            VEC_PUSH(sampled->carried, *stack);
    window->stacks.count = window->frames = 0;
    return true;
}

static bool take_question(void *context, const uint64_t *words, struct error *error)
{
    struct window_state *window = context;
    struct question question;
    memcpy(&question, words, sizeof question);
    if (question.tid != window->tid && !end_thread(window, error))
        return false;
    window->tid = question.tid;
    if (question.is_sample && question.row) {
        VEC_PUSH(window->samples, question);
    } else if (!question.is_sample &&
               !(window->stacks.count && VEC_LAST(window->stacks).time == question.time)) {
        VEC_PUSH(window->stacks, question); /* once, though each member of a group has it */
        window->frames += depth_of(window->catalog, question.row);
    }
    if (window->samples.count < WINDOW_SAMPLES && window->frames < WINDOW_FRAMES)
        return true;
    bool ok = answer_window(window, error);
    keep_latest_stacks(window);
    return ok;
}

/* The estimates depend on the symbols, so a file that turns up later must cause a new import. */
static bool name_functions(struct capture *capture, struct resolver *resolver, struct progress *progress,
                           struct error *error)
{
    resolver->search = mappings_search(capture);
    resolver->keeps_files = true;
    bool ok = capture_publish(capture, error) && resolver_run(resolver, &capture->catalog, progress, error);
    resolver->keeps_files = capture->options.growing;
    for (uint32_t number = 1; ok && number < capture->catalog.objects.count; number++) {
        const struct object *object = &capture->catalog.objects.at[number];
        if (object->state != OBJECT_UNTRIED && object->kind == OBJECT_PLAIN && catalog_object_is_file(object))
            code_depend_on(&capture->code, &capture->catalog, number,
                           object->state == OBJECT_RESOLVED || object->state == OBJECT_STRIPPED);
    }
    return ok;
}

bool sampled_stacks_answer(struct stack_join *join, struct resolver *resolver, struct progress *progress,
                           struct error *error)
{
    struct sampled_stacks *sampled = join->sampled;
    struct window_state window = {join, &join->capture->catalog, progress, .functions.width = 1};
    bool ok = name_functions(join->capture, resolver, progress, error);
    VEC_EACH (stack, sampled->carried)
        ok = ok && ask(join, 0, stack, error);
    sampled->carried.count = 0;
    progress_begin(progress, "Matching samples to stacks", sampled->questions);
    ok = ok && sorter_drain(join->questions, take_question, &window, NULL, error) &&
         end_thread(&window, error);
    hash_index_free(&window.functions);
    VEC_FREE(window.samples), VEC_FREE(window.stacks), VEC_FREE(window.lists), VEC_FREE(window.next_sample);
    VEC_FREE(window.linked), VEC_FREE(window.sightings), VEC_FREE(window.asked);
    return ok;
}

bool sampled_stacks_fill(const struct stack_join *join, struct batch *batch, uint64_t position,
                         struct error *error)
{
    struct answer_cursor cursor;
    answer_cursor_begin(&cursor, join->answers, position);
    for (const uint64_t *answer; answer_cursor_take(&cursor, UINT64_MAX, &answer, error);) {
        if (!answer)
            return true;
        batch->present[answer[0] % BATCH_ROWS] |= 1U << FIELD_STACK;
        batch->values[FIELD_STACK][answer[0] % BATCH_ROWS] = answer[1];
    }
    return false;
}

static void mention(struct buffer *text, uint64_t count, const char *why)
{
    if (!count)
        return;
    buffer_char(text, ' ');
    buffer_thousands(text, count);
    buffer_text(text, why);
}

void sampled_stacks_describe(const struct stack_join *join)
{
    const struct sampled_stacks *sampled = join->sampled;
    uint64_t unmatched = sampled->samples - sampled->matched;
    uint64_t unseen = unmatched - sampled->untimed - sampled->anonymous - sampled->dropped;
    diagnostics_if_any(
        join->capture, "estimated_stacks", sampled->matched, NO_ADVICE,
        "SPE samples whose callers are estimates, from stacks that another event sampled nearby "
        "in the same thread.");
    if (!unmatched)
        return;
    struct buffer text = {0};
    buffer_format(&text, "%.1f%% of SPE samples have no call path.",
                  100.0 * (double)unmatched / (double)sampled->samples);
    mention(
        &text, unseen,
        " are in code without symbols, or in a function that no stack of their thread held within a second.");
    mention(&text, sampled->untimed, " have no time on the clock of the stacks.");
    mention(&text, sampled->anonymous, " have no thread.");
    mention(&text, sampled->dropped, " came after two million distinct frames.");
    const char *advice = 100 * unmatched < UNMATCHED_WARNING_PERCENT * sampled->samples ? NO_ADVICE
                         : sampled->untimed > unseen   ? "record with ts_enable=1, and no -k"
                         : sampled->anonymous > unseen ? "record with --switch-events"
                         : sampled->dropped > unseen   ? "thin it with --every"
                                                       : "use a larger -F";
    diagnostics_add(join->capture, "unmatched_stacks", unmatched, advice, buffer_take(&text));
}
