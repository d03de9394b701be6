#include "import/alloc_join.h"

#include "decode/allocations/sweep.h"
#include "decode/capture/diagnostics.h"
#include "import/answers.h"
#include "store/aggregate/sorter.h"

/* A sample's ticket: its batch's position and its row. Questions of inheritance have a space there instead,
 * and so come first among those of one time, parents before children. */
#define OF_A_SAMPLE BIT(63)
#define BLOCK_FIELDS_PRESENT                                                                                 \
    (1U << FIELD_ALLOC_SITE | 1U << FIELD_BLOCK_OFFSET | 1U << FIELD_BLOCK_SIZE | 1U << FIELD_BLOCK_ID)

enum {
    MOST_ANCESTORS = 16,
    RECENT_INHERITANCES = 1024,
    QUESTIONS_AT_ONCE = 4096,
};

enum {
    QUESTION_TIME,
    QUESTION_TICKET,
    QUESTION_SPACE,
    QUESTION_ADDRESS,
    QUESTION_WORDS
};
enum {
    ANSWER_TICKET,
    ANSWER_SITE,
    ANSWER_OFFSET,
    ANSWER_SIZE,
    ANSWER_ID,
    ANSWER_WORDS
};

struct alloc_join {
    struct capture *capture;
    size_t jobs;
    struct sweep *sweep;
    struct sorter *questions;
    struct answers *answers;
    struct progress *progress;
    _Atomic uint64_t addressed, untimed; /* samples */
    uint64_t asked, named;
    bool damaged, overflowed;
};

static struct sweep *create_sweep(struct capture *capture)
{
    struct alloc_source source = {capture->file.fd,  &capture->alloc_log, &capture->clock,
                                  &capture->history, &capture->catalog,   &capture->numbering};
    return sweep_create(source, capture->options.growing, SWEEP_BYTES);
}

static struct sorter *create_questions(size_t jobs)
{
    return sorter_create((struct sorter_setup){.key_words = 2, .row_words = QUESTION_WORDS, .lanes = jobs});
}

struct alloc_join *alloc_join_create(struct capture *capture, size_t jobs)
{
    if (!capture->alloc_log.exists)
        return NULL;
    struct alloc_join *join = alloc_zeroed(1, sizeof *join);
    *join = (struct alloc_join){.capture = capture,
                                .jobs = jobs,
                                .sweep = create_sweep(capture),
                                .questions = create_questions(jobs)};
    return join;
}

void alloc_join_destroy(struct alloc_join *join)
{
    if (!join)
        return;
    if (join->sweep)
        sweep_destroy(join->sweep);
    sorter_destroy(join->questions);
    answers_destroy(join->answers);
    free(join);
}

static struct alloc_clock clock_of(const struct capture *capture)
{
    return (struct alloc_clock){.log = &capture->alloc_log, .kernels = &capture->clock};
}

static uint32_t space_of_task(struct capture *capture, uint64_t task)
{
    struct intern *tasks = &capture->numbering.tasks;
    pthread_mutex_lock(&tasks->lock);
    uint64_t state = tasks->keys.at[task].tag;
    pthread_mutex_unlock(&tasks->lock);
    return state ? capture->history.states.at[state - 1].space : SPACE_EMPTY;
}

/* One batch's questions. */
struct asking {
    struct alloc_join *join;
    size_t job;
    uint64_t recent[RECENT_INHERITANCES][2]; /* space and address */
};

static bool ask(struct asking *asking, const uint64_t question[QUESTION_WORDS], struct error *error)
{
    memcpy(sorter_room(asking->join->questions, asking->job), question, QUESTION_WORDS * sizeof *question);
    return sorter_add(asking->join->questions, asking->job, 1, error);
}

/* To copy all of a parent's blocks at every fork would take quadratic time, so only sampled ones are copied.
 */
static bool ask_ancestors(struct asking *asking, uint32_t space, uint64_t address, struct error *error)
{
    const struct space *spaces = asking->join->capture->history.spaces.all.at;
    if (spaces[space].parent == SPACE_EMPTY)
        return true;
    uint64_t *recent = asking->recent[hash_mix(space, address) % RECENT_INHERITANCES];
    if (recent[0] == space && recent[1] == address)
        return true;
    recent[0] = space;
    recent[1] = address;
    for (int i = 0; i < MOST_ANCESTORS && spaces[space].parent != SPACE_EMPTY;
         i++, space = spaces[space].parent)
        if (!ask(asking, (uint64_t[]){spaces[space].born, space, space, address}, error))
            return false;
    return true;
}

bool alloc_join_ask(struct alloc_join *join, size_t job, const struct batch *batch, uint64_t position,
                    struct error *error)
{
    struct asking asking = {.join = join, .job = job};
    struct alloc_clock clock = clock_of(join->capture);
    uint32_t times = alloc_clock_is_known(&clock) ? 1U << FIELD_TIME | 1U << FIELD_TICKS : 0,
             space = SPACE_EMPTY;
    uint64_t task = 0, addressed = 0, untimed = 0;
    bool ok = true;
    for (size_t row = 0; ok && row < batch->count; row++) {
        uint32_t present = batch->present[row];
        if (!(present >> FIELD_VADDR & 1))
            continue;
        addressed++;
        untimed += !(present & times);
        if (task != batch->values[FIELD_TASK][row])
            space = space_of_task(join->capture, task = batch->values[FIELD_TASK][row]);
        uint64_t address = batch->values[FIELD_VADDR][row];
        if (!(present & times) || space == SPACE_EMPTY || address >> 63)
            continue;
        uint64_t time = present >> FIELD_TIME & 1 ? batch->values[FIELD_TIME][row]
                                                  : alloc_clock_ns(&clock, batch->values[FIELD_TICKS][row]);
        sweep_expect(join->sweep, address);
        ok = ask(&asking,
                 (uint64_t[]){MIN(time, UINT64_MAX - 1), OF_A_SAMPLE | (position * BATCH_ROWS + row), space,
                              address},
                 error) &&
             ask_ancestors(&asking, space, address, error);
    }
    join->addressed += addressed;
    join->untimed += untimed;
    return ok;
}

static bool advance(struct alloc_join *join, uint64_t time, struct error *error)
{
    while (sweep_advance(join->sweep, time))
        if (!progress_step(join->progress, 0, error))
            return false;
    return true;
}

static bool answer_one(void *context, const uint64_t *question, struct error *error)
{
    struct alloc_join *join = context;
    uint32_t space = (uint32_t)question[QUESTION_SPACE];
    uint64_t address = question[QUESTION_ADDRESS], time = MIN(question[QUESTION_TIME], UINT64_MAX - 1);
    struct heap_block block;
    if (!advance(join, time, error))
        return false;
    if (!(question[QUESTION_TICKET] & OF_A_SAMPLE)) {
        sweep_inherit(join->sweep, space, address);
        return true;
    }
    if (++join->asked % QUESTIONS_AT_ONCE == 0 && !progress_step(join->progress, QUESTIONS_AT_ONCE, error))
        return false;
    if (!sweep_find(join->sweep, space, address, time, &block))
        return true;
    const uint64_t answer[] = {question[QUESTION_TICKET] - OF_A_SAMPLE, block.site, address - block.start,
                               block.size, block.id};
    join->named++;
    return answers_add(join->answers, answer, error);
}

static bool run_passes(struct alloc_join *join, struct error *error)
{
    bool growing = join->capture->options.growing;
    sweep_follow(join->sweep);
    do {
        progress_begin(join->progress, "Matching samples to allocations", join->addressed);
        if (!sorter_read(join->questions, answer_one, join, NULL, error) ||
            (!growing && !advance(join, UINT64_MAX, error)))
            return false;
        join->damaged |= sweep_met_damage(join->sweep);
        join->overflowed = sweep_overflowed(join->sweep);
    } while (!growing && sweep_next_pass(join->sweep));
    return true;
}

bool alloc_join_answer(struct alloc_join *join, struct progress *progress, struct error *error)
{
    struct alloc_clock clock = clock_of(join->capture);
    answers_destroy(join->answers);
    join->answers = answers_create(ANSWER_WORDS, BATCH_ROWS);
    if (!alloc_clock_is_known(&clock))
        return true;
    join->progress = progress;
    bool ok = run_passes(join, error);
    sorter_destroy(join->questions);
    join->questions = create_questions(join->jobs);
    if (!join->capture->options.growing) {
        sweep_destroy(join->sweep);
        join->sweep = NULL;
    }
    return ok && answers_settle(join->answers, error);
}

bool alloc_join_fill(const struct alloc_join *join, struct batch *batch, uint64_t position,
                     struct error *error)
{
    struct answer_cursor cursor;
    answer_cursor_begin(&cursor, join->answers, position);
    for (const uint64_t *answer; answer_cursor_take(&cursor, UINT64_MAX, &answer, error);) {
        if (!answer)
            return true;
        size_t row = answer[ANSWER_TICKET] % BATCH_ROWS;
        batch->present[row] |= BLOCK_FIELDS_PRESENT;
        batch->values[FIELD_ALLOC_SITE][row] = answer[ANSWER_SITE];
        batch->values[FIELD_BLOCK_OFFSET][row] = answer[ANSWER_OFFSET];
        batch->values[FIELD_BLOCK_SIZE][row] = answer[ANSWER_SIZE];
        batch->values[FIELD_BLOCK_ID][row] = answer[ANSWER_ID];
    }
    return false;
}

/* Returns the advice. */
static const char *describe_coverage(const struct alloc_join *join, struct buffer *text)
{
    const struct capture *capture = join->capture;
    struct alloc_clock clock = clock_of(capture);
    if (!capture->alloc_log.records.count) {
        buffer_text(
            text, "No allocation was logged. A static or set-uid program does not load the library that logs "
                  "them, and one with a malloc of its own does not call it.");
        return capture->options.growing ? NO_ADVICE : "record a dynamically linked program";
    }
    if (!alloc_clock_is_known(&clock)) {
        buffer_text(text,
                    "Allocations were logged, but their times cannot be compared with those of samples.");
        return capture->options.growing ? NO_ADVICE : "record again";
    }
    buffer_text(text, "Blocks that the command allocated, from a log of ");
    buffer_thousands(text, capture->alloc_log.bytes);
    buffer_text(text, " bytes. Of ");
    buffer_thousands(text, join->addressed);
    buffer_text(text, " samples with a data address, ");
    buffer_thousands(text, join->named);
    buffer_text(text,
                " are in a block and have an alloc_site. The others are in stacks, globals, the allocator's "
                "own memory, or processes that logged nothing.");
    if (join->overflowed)
        buffer_text(text,
                    " Too many blocks were alive at once to follow them all, so some samples lack a site.");
    if (!join->untimed)
        return !join->overflowed          ? NO_ADVICE
               : capture->options.growing ? "whole when recording ends"
                                          : "thin it with --every";
    buffer_char(text, ' ');
    buffer_thousands(text, join->untimed);
    buffer_text(text, " have no time, and so no block.");
    return "record with ts_enable=1";
}

void alloc_join_describe(const struct alloc_join *join)
{
    struct capture *capture = join->capture;
    struct buffer text = {0};
    uint64_t blocks = 0;
    VEC_EACH (site, capture->catalog.alloc_sites)
        blocks += site->blocks;
    const char *advice = describe_coverage(join, &text);
    diagnostics_add(capture, "allocations", blocks, advice, buffer_take(&text));
    diagnostics_always(
        capture, "lost_allocations", capture->alloc_log.lost + join->damaged,
        join->damaged ? "the log is damaged" : "record to a faster disk", "The log of allocations is whole.",
        "Allocations and frees, at least, that are missing from the log, because the recorder could not "
        "keep up or the file is damaged. Blocks that were alive at a loss have no alloc_site from then on.");
}
