#include "record/trigger/trigger.h"

#include "decode/base/text.h"
#include "decode/os/parallel.h"
#include "decode/os/stopwatch.h"
#include "record/host/priority.h"
#include "record/synth/record_builder.h"
#include "record/trigger/rate_limit.h"
#include "record/trigger/startup.h"
#include "record/trigger/watcher.h"

#include <inttypes.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <unistd.h>

enum {
    HITS_IN_A_SECOND = 1000, /* each costs its thread a trap, so the rest of that second goes without */
    NOTE_SECONDS = 60,
    LONGEST_NAME = 4096,
    USUAL_MAX_BYTES = 1 << 30,
};

struct pending_hit {
    struct recorder_hit hit;
    double due;
};

struct trigger {
    const struct trigger_request *request;
    struct buffer remarks;
    int launched, wakeup, stop, stops_of_tracees;
    pthread_t thread;
    bool threaded, seized;
    sem_t ready;

    /* The thread's. */
    struct watcher watcher;
    struct startup startup;
    struct rate_limit limit;
    double second_began;
    uint64_t hits_this_second;

    /* The recorder's. */
    struct trigger_counts noted;
    double noted_at;         /* 0 before the first note */
    uint64_t skipped_before; /* this file */

    pthread_mutex_t lock;
    VEC(struct pending_hit) pending;
    size_t due; /* of those, the first so many */
    struct trigger_counts counts;
};

static void take_hits(struct trigger *trigger)
{
    struct watcher *watcher = &trigger->watcher;
    watcher_read(watcher);
    double now = stopwatch_now();
    if (now - trigger->second_began >= 1) {
        trigger->second_began = now;
        trigger->hits_this_second = 0;
    }
    trigger->hits_this_second += watcher->hits.count;
    bool hot = trigger->hits_this_second > HITS_IN_A_SECOND;
    if (hot != watcher->breakpoints.disabled)
        breakpoints_enable(&watcher->breakpoints, !hot);
    pthread_mutex_lock(&trigger->lock);
    trigger->counts.skipped_more |= hot || watcher->lost;
    VEC_EACH (hit, watcher->hits) {
        bool keeps_up = (hit->delay ? trigger->due : trigger->pending.count) < TRIGGER_MOST_DUE;
        if (!trigger->counts.full && keeps_up && rate_limit_admits(&trigger->limit, hit->time, hit->tid))
            VEC_PUSH(trigger->pending, (struct pending_hit){*hit, now + (double)hit->delay / 1e9});
        else
            trigger->counts.skipped++;
    }
    pthread_mutex_unlock(&trigger->lock);
    watcher->hits.count = 0;
}

/* Returns the milliseconds until there is something to do. */
static int announce_due(struct trigger *trigger)
{
    double now = stopwatch_now(),
           wait = trigger->watcher.breakpoints.disabled ? trigger->second_began + 1 - now : 60;
    pthread_mutex_lock(&trigger->lock);
    size_t before = trigger->due;
    while (trigger->due < trigger->pending.count && trigger->pending.at[trigger->due].due <= now)
        trigger->due++;
    if (trigger->due < trigger->pending.count)
        wait = MIN(wait, trigger->pending.at[trigger->due].due - now);
    if (trigger->due > before)
        eventfd_write(trigger->wakeup, 1);
    pthread_mutex_unlock(&trigger->lock);
    return (int)(MAX(wait, 0) * 1000) + 1;
}

/* The records of what a process has mapped are in the rings by the time that it stops. */
static void resume_tracees(struct trigger *trigger)
{
    struct watcher *watcher = &trigger->watcher;
    while (read(trigger->stops_of_tracees, &(struct signalfd_siginfo){0}, sizeof(struct signalfd_siginfo)) >
           0)
        continue;
    for (int pid; (pid = startup_next(&trigger->startup));) {
        take_hits(trigger);
        announce_due(trigger);
        startup_resume(&trigger->startup, breakpoints_are_in(&watcher->breakpoints, pid), watcher->loading);
        watcher->loading = false;
    }
}

static void *watch(void *argument)
{
    struct trigger *trigger = argument;
    trigger->seized = trigger->launched && startup_seize(trigger->launched);
    sem_post(&trigger->ready);
    priority_raise_thread();
    VEC(struct pollfd) fds = {0};
    VEC_PUSH(fds, (struct pollfd){.fd = trigger->stop, .events = POLLIN});
    VEC_PUSH(fds, (struct pollfd){.fd = trigger->stops_of_tracees, .events = POLLIN});
    VEC_EACH (ring, trigger->watcher.breakpoints.rings)
        VEC_PUSH(fds, (struct pollfd){.fd = ring->fd, .events = POLLIN});
    while (!fds.at[0].revents) {
        poll(fds.at, fds.count, announce_due(trigger));
        take_hits(trigger);
        if (fds.at[1].revents)
            resume_tracees(trigger);
    }
    VEC_FREE(fds);
    return NULL;
}

struct trigger *trigger_open(const struct host *host, const struct request *request, struct error *error)
{
    if (request->trigger.rotates && request->watched) {
        error_format(error, "--rotate does not go with --live, which shows one file; use 'spescope record'");
        return NULL;
    }
    struct trigger *trigger = alloc_zeroed(1, sizeof *trigger);
    *trigger = (struct trigger){.request = &request->trigger,
                                .stop = eventfd(0, EFD_CLOEXEC),
                                .stops_of_tracees = -1,
                                .limit.interval = request->trigger.interval_ns,
                                .lock = PTHREAD_MUTEX_INITIALIZER};
    sem_init(&trigger->ready, 0, 0);
    if (locator_begin(&trigger->watcher.locator, request, &trigger->remarks, error) &&
        breakpoints_open(&trigger->watcher.breakpoints, host, request, error))
        return trigger;
    trigger_close(trigger);
    return NULL;
}

/* Every thread must block SIGCHLD, and the kernel sends none for a stop while it is ignored. */
static int open_child_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    signal(SIGCHLD, SIG_DFL);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    return signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
}

bool trigger_start(struct trigger *trigger, int launched, int wakeup, struct error *error)
{
    if (!trigger)
        return true;
    const struct request *request = trigger->watcher.breakpoints.request;
    trigger->launched = request->pids.ids.count || request->tids.ids.count ? 0 : launched;
    trigger->wakeup = wakeup;
    if (trigger->launched && (trigger->stops_of_tracees = open_child_signals()) < 0)
        return FAIL_ERRNO(error, "cannot follow the command's start");
    trigger->threaded = watcher_attach(&trigger->watcher, trigger->launched, error) &&
                        parallel_start(&trigger->thread, watch, trigger, error);
    while (trigger->threaded && sem_wait(&trigger->ready) != 0)
        continue;
    if (trigger->launched && !trigger->seized)
        buffer_text(&trigger->remarks,
                    "ptrace is refused, so calls in a program's first moments may be missed. ");
    return trigger->threaded;
}

void trigger_remarks(const struct trigger *trigger, struct buffer *out)
{
    if (!trigger || !trigger->remarks.count)
        return;
    buffer_text(out, out->count ? " " : "");
    buffer_add(out, trigger->remarks.at, trigger->remarks.count - 1);
}

enum trigger_order trigger_next(struct trigger *trigger, uint64_t snapshots, uint64_t bytes,
                                struct recorder_hit *hit)
{
    if (!trigger)
        return TRIGGER_WAIT;
    const struct trigger_request *request = trigger->request;
    struct trigger_counts *counts = &trigger->counts;
    pthread_mutex_lock(&trigger->lock);
    bool at_limit =
        (request->max_snapshots && snapshots >= request->max_snapshots) ||
        (trigger->due && snapshots && bytes > (request->max_bytes ? request->max_bytes : USUAL_MAX_BYTES));
    counts->full |= at_limit && !request->rotates;
    if (counts->full) {
        counts->skipped += trigger->pending.count;
        trigger->pending.count = trigger->due = 0;
    }
    bool found = trigger->due;
    if (found) {
        *hit = trigger->pending.at[0].hit;
        memmove(trigger->pending.at, trigger->pending.at + 1,
                --trigger->pending.count * sizeof *trigger->pending.at);
        trigger->due--;
        counts->taken++;
    }
    pthread_mutex_unlock(&trigger->lock);
    return !found ? TRIGGER_WAIT : at_limit ? TRIGGER_ROTATE : TRIGGER_SNAPSHOT;
}

void trigger_end_snapshot(const struct recorder_hit *hit, struct buffer *out)
{
    size_t start = record_builder_begin_note(out, META_SNAPSHOT);
    buffer_add(out, hit, sizeof *hit);
    record_builder_end(out, start);
}

struct trigger_counts trigger_counts(struct trigger *trigger)
{
    if (!trigger)
        return (struct trigger_counts){0};
    pthread_mutex_lock(&trigger->lock);
    struct trigger_counts counts = trigger->counts;
    pthread_mutex_unlock(&trigger->lock);
    return counts;
}

void trigger_note(struct trigger *trigger, bool urgent, struct buffer *out)
{
    if (!trigger)
        return;
    struct trigger_counts counts = trigger_counts(trigger);
    double now = stopwatch_now();
    bool changed =
        counts.skipped != trigger->noted.skipped || counts.skipped_more != trigger->noted.skipped_more;
    if (trigger->noted_at > 0 && !(changed && (urgent || now - trigger->noted_at >= NOTE_SECONDS)))
        return;
    trigger->noted = counts;
    trigger->noted_at = now;
    size_t start = record_builder_begin_note(out, META_TRIGGER);
    record_builder_u64(out, counts.skipped - trigger->skipped_before);
    record_builder_u64(out, counts.skipped_more);
    buffer_add(out, trigger->request->symbol, strnlen(trigger->request->symbol, LONGEST_NAME));
    record_builder_end(out, start);
}

void trigger_begin_file(struct trigger *trigger)
{
    trigger->skipped_before = trigger->noted.skipped;
    trigger->noted_at = 0;
}

void trigger_stop(struct trigger *trigger)
{
    if (!trigger)
        return;
    eventfd_write(trigger->stop, 1);
    if (trigger->threaded)
        pthread_join(trigger->thread, NULL);
    trigger->threaded = false;
    breakpoints_close(&trigger->watcher.breakpoints);
    trigger->due = trigger->pending.count;
}

static void describe_hits(const struct trigger *trigger, struct error *outcome)
{
    const struct trigger_counts *counts = &trigger->counts;
    uint64_t hits = counts->taken + counts->skipped;
    const char *bound = counts->skipped_more ? "at least " : "";
    error_format(outcome, "%s %s was called %s%" PRIu64 " time%s", outcome->text, trigger->request->symbol,
                 bound, hits, text_plural(hits));
    if (counts->skipped)
        error_format(outcome, "%s; skipped %s%" PRIu64 " hit%s%s", outcome->text, bound, counts->skipped,
                     text_plural(counts->skipped),
                     counts->full ? ", having reached the limit on what is kept" : " that came too soon");
    error_format(outcome, "%s.", outcome->text);
}

static void describe_denial(const struct trigger *trigger, struct error *outcome)
{
    if (trigger->startup.denied)
        error_format(outcome,
                     "%s %s ran without its set-uid rights, since the trigger was tracing the process that "
                     "started it; "
                     "start the service yourself, and use -p.",
                     outcome->text, trigger->startup.denied);
}

bool trigger_outcome(struct trigger *trigger, struct error *outcome)
{
    if (!trigger)
        return true;
    const struct watcher *watcher = &trigger->watcher;
    const char *symbol = trigger->request->symbol, *problem = watcher->locator.problem;
    if (!watcher->locator.found)
        return FAIL(outcome, "the trigger %s %s%s%s", symbol,
                    problem ? problem : "was not a function of any program or library that was loaded",
                    trigger->startup.denied ? "; tracing withheld the set-uid rights of " : "",
                    trigger->startup.denied ? trigger->startup.denied : "");
    if (watcher->was_set)
        describe_hits(trigger, outcome);
    else if (!watcher->failure.text[0])
        error_format(outcome, "%s The file that has %s was never loaded.", outcome->text, symbol);
    if (watcher->failure.text[0])
        error_format(outcome, "%s A process went without the trigger: %s.", outcome->text,
                     watcher->failure.text);
    if (problem)
        error_format(outcome, "%s A file went without the trigger, which %s.", outcome->text, problem);
    describe_denial(trigger, outcome);
    return true;
}

void trigger_close(struct trigger *trigger)
{
    if (!trigger)
        return;
    trigger_stop(trigger);
    watcher_free(&trigger->watcher);
    startup_free(&trigger->startup);
    close(trigger->stop);
    if (trigger->stops_of_tracees >= 0)
        close(trigger->stops_of_tracees);
    sem_destroy(&trigger->ready);
    VEC_FREE(trigger->pending);
    buffer_free(&trigger->remarks);
    free(trigger);
}
