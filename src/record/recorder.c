#include "record/recorder.h"

#include "decode/os/parallel.h"
#include "decode/os/stopwatch.h"
#include "record/drain.h"
#include "record/events/hotplug.h"
#include "record/events/rights.h"
#include "record/host/priority.h"
#include "record/synth/synthesize.h"
#include "record/workload/command.h"
#include "record/workload/log.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    ROUND_MILLISECONDS = 100,
    LONGEST_NAME = 65000, /* of a snapshot, to fit in a record */
};

#define NOT_A_RING UINT64_MAX

struct recorder {
    const struct request *request;
    struct host host;
    struct plan plan;
    struct events events;
    struct perf_header header;
    struct collector_thread *worker;
    struct perf_writer writer;
    struct drain drain;
    struct allocations *allocations; /* or NULL */
    struct trigger *trigger;         /* or NULL */
    struct command_process command;
    struct command_log log;
    char *remarks;
    int poller, wakeup;
    size_t living; /* rings with an event that samples, and whose tasks have not all ended */
    double started, looked_around;
    struct hotplug hotplug;
    struct error missed_cpu; /* why a CPU that came online is not recorded; or empty */
    bool withdrawn;          /* the events have become a danger to their tasks */

    pthread_t thread;
    bool threaded;
    atomic_uint snapshots_asked;
    atomic_bool stop_asked;
    pthread_mutex_t lock;
    pthread_cond_t changed; /* the status */
    struct recorder_status status;
    struct buffer notes; /* records that wait to be written */
};

static void publish_status(struct recorder *recorder)
{
    struct recorder_status *status = &recorder->status;
    bool shown = recorder->request->flight && recorder->request->watched;
    double held = shown ? flight_seconds_held(&recorder->drain.flight) : -1;
    pthread_mutex_lock(&recorder->lock);
    status->seconds = stopwatch_now() - recorder->started;
    status->seconds_held = held < 0 ? status->seconds : held;
    status->bytes = recorder->writer.committed;
    status->snapshots = recorder->drain.snapshots;
    struct trigger_counts counts = trigger_counts(recorder->trigger);
    status->hits = counts.taken + counts.skipped;
    status->skipped_hits = counts.skipped;
    status->rotations = recorder->drain.rotations;
    status->full = counts.full && recorder->command.pid;
    status->truncated = recorder->drain.truncated;
    status->collisions = recorder->drain.collisions;
    status->lost = recorder->drain.lost + recorder->drain.flight.left_out;
    pthread_cond_broadcast(&recorder->changed);
    pthread_mutex_unlock(&recorder->lock);
}

static bool watch(struct recorder *recorder, int fd, uint64_t tag)
{
    struct epoll_event event = {.events = EPOLLIN, .data.u64 = tag};
    return epoll_ctl(recorder->poller, EPOLL_CTL_ADD, fd, &event) == 0;
}

/* A ring wakes every descriptor that writes to it, so one is enough until its tasks have ended. Then comes
 * the next that samples, and after the last of those, the trackers. A turn counts through both lists. */
static bool watch_ring(struct recorder *recorder, size_t index, size_t turn)
{
    const struct events *events = &recorder->events;
    const struct event_ring *ring = &events->rings.at[index];
    for (size_t count = ring->event_fd_count; ring->control && turn < 2 * count; turn++) {
        const struct event_fd *event_fd =
            &events->event_fds.at[ring->first_event_fd + (turn < count ? turn : turn - count)];
        if (events_fd_samples(events, event_fd) == (turn < count)) {
            recorder->living += turn < count;
            return watch(recorder, event_fd->fd, (uint64_t)index << 32 | turn);
        }
    }
    return true;
}

static void watch_next(struct recorder *recorder, uint64_t tag)
{
    const struct events *events = &recorder->events;
    const struct event_ring *ring = &events->rings.at[tag >> 32];
    size_t turn = (uint32_t)tag;
    epoll_ctl(recorder->poller, EPOLL_CTL_DEL,
              events->event_fds.at[ring->first_event_fd + turn % ring->event_fd_count].fd, NULL);
    recorder->living -= turn < ring->event_fd_count;
    watch_ring(recorder, tag >> 32, turn + 1);
}

static void wait_for_data(struct recorder *recorder)
{
    struct epoll_event ready[256];
    int longest = recorder->allocations ? ALLOCATIONS_ROUND_MILLISECONDS : ROUND_MILLISECONDS;
    for (int i = 0, count = epoll_wait(recorder->poller, ready, LENGTH(ready), longest); i < count; i++) {
        if (ready[i].data.u64 == NOT_A_RING)
            eventfd_read(recorder->wakeup, &(eventfd_t){0});
        else if (ready[i].events & EPOLLHUP)
            watch_next(recorder, ready[i].data.u64);
    }
}

/* The descriptor that a ring was mapped through stays open, and is still woken. */
static void follow_cpus(struct recorder *recorder)
{
    struct id_list arrived = {0};
    hotplug_arrivals(&recorder->hotplug, &arrived);
    for (size_t i = 0; arrived.ids.count && i < recorder->events.rings.count; i++) {
        const struct event_ring *ring = &recorder->events.rings.at[i];
        bool watched = ring->control;
        if (id_list_has(&arrived, ring->cpu) && events_reopen(&recorder->events, i, &recorder->missed_cpu) &&
            !watched)
            watch_ring(recorder, i, 0);
    }
    VEC_FREE(arrived.ids);
}

/* For changes that the kernel wakes nobody for. Busy rings make far more rounds than these need. */
static void look_around(struct recorder *recorder)
{
    double now = stopwatch_now();
    if (now - recorder->looked_around < ROUND_MILLISECONDS / 2e3)
        return;
    recorder->looked_around = now;
    follow_cpus(recorder);
    recorder->withdrawn = recorder->plan.inherits_rights && rights_were_withdrawn();
}

static void describe_ending(struct recorder *recorder, struct error *outcome)
{
    int status = recorder->command.status;
    pthread_mutex_lock(&recorder->lock);
    recorder->status.command_ended = true;
    recorder->status.command_status = status;
    pthread_mutex_unlock(&recorder->lock);
    if (WIFSIGNALED(status))
        error_format(outcome, "The command was ended by a signal (%s).", strsignal(WTERMSIG(status)));
    else
        error_format(outcome, "The command ended with status %d.", WEXITSTATUS(status));
}

static bool is_over(struct recorder *recorder, struct error *outcome)
{
    uint64_t duration = recorder->request->duration_ns;
    if (command_has_ended(&recorder->command))
        describe_ending(recorder, outcome);
    else if (recorder->stop_asked)
        error_format(outcome, "Recording was stopped.");
    else if (duration && stopwatch_now() - recorder->started >= (double)duration / 1e9)
        error_format(outcome, "The time is up.");
    else if (events_cgroup_is_gone(&recorder->events))
        error_format(outcome, "The control group was removed.");
    else if (trigger_counts(recorder->trigger).full && !recorder->command.pid)
        error_format(outcome, "The limit on what is kept has been reached.");
    else if (!recorder->living && !recorder->command.pid)
        error_format(outcome, "The tasks have ended.");
    else
        return false;
    return true;
}

static bool take_snapshots(struct recorder *recorder, struct error *error)
{
    bool ok = true;
    for (unsigned asked = atomic_exchange(&recorder->snapshots_asked, 0); ok && asked; asked--)
        ok = drain_snapshot(&recorder->drain, error);
    pthread_mutex_lock(&recorder->lock);
    struct buffer notes = recorder->notes;
    recorder->notes = (struct buffer){0};
    pthread_mutex_unlock(&recorder->lock);
    for (size_t at = 0; ok && at < notes.count; at += record_builder_size(notes.at + at))
        ok = drain_note(&recorder->drain, notes.at + at, error);
    buffer_free(&notes);
    return ok;
}

static bool record(struct recorder *recorder, struct error *outcome)
{
    while (!recorder->withdrawn && !is_over(recorder, outcome)) {
        wait_for_data(recorder);
        if (!take_snapshots(recorder, outcome) || !drain_round(&recorder->drain, outcome))
            return false;
        publish_status(recorder);
        look_around(recorder);
    }
    if (recorder->withdrawn)
        error_format(outcome, "Recording ended early: perf_event_paranoid was raised, and with physical "
                              "addresses a task without root's rights could no longer fork.");
    if (!take_snapshots(recorder, outcome))
        return false;
    if (recorder->request->flight && recorder->drain.snapshots && !recorder->trigger)
        error_format(outcome, "%s What came after the last snapshot is not kept.", outcome->text);
    if (recorder->missed_cpu.text[0])
        error_format(outcome, "%s %s.", outcome->text, recorder->missed_cpu.text);
    return drain_finish(&recorder->drain, outcome) && trigger_outcome(recorder->trigger, outcome);
}

/* The command is not at fault, so it runs on for as long as it would have. */
static void await_command(struct recorder *recorder, struct error *outcome)
{
    struct error ending = {0};
    struct pollfd news[] = {{recorder->command.news, POLLIN, 0}, {recorder->wakeup, POLLIN, 0}};
    while (!is_over(recorder, &ending)) {
        double left = (double)recorder->request->duration_ns / 1e9 - (stopwatch_now() - recorder->started);
        poll(news, LENGTH(news),
             recorder->request->duration_ns ? (int)(MIN(MAX(left, 0), 3600) * 1000) + 1 : -1);
        eventfd_read(recorder->wakeup, &(eventfd_t){0});
    }
    error_format(outcome, "%s %s", outcome->text, ending.text);
}

static void *run(void *argument)
{
    struct recorder *recorder = argument;
    struct error outcome;
    if (recorder->trigger || recorder->request->off_cpu)
        priority_raise_thread();
    bool ok = record(recorder, &outcome);
    trigger_stop(recorder->trigger);
    publish_status(recorder);
    drain_free(&recorder->drain);
    events_close(&recorder->events); /* frees the PMU, though the explorer may stay open */
    allocations_stop(recorder->allocations);
    if (ok)
        allocations_outcome(recorder->allocations, &outcome);
    else
        error_format(&outcome, "Recording stopped: %s.", outcome.text);
    if (ok ? recorder->withdrawn && recorder->command.pid : recorder->command.outlives_us)
        await_command(recorder, &outcome);
    if (!command_stop(&recorder->command))
        error_format(&outcome, "%s Part of the command could not be stopped, and is still running.",
                     outcome.text);
    struct error unkept;
    uint64_t cached_bytes = 0;
    /* After the command, whose last act may be a JIT map. */
    if (!collector_thread_close(recorder->worker, &cached_bytes, &unkept))
        error_format(&outcome, "%s %s.", outcome.text, unkept.text);
    recorder->worker = NULL;
    if (!perf_writer_has_its_name(&recorder->writer))
        error_format(&outcome, "%s Something has moved or removed %s.", outcome.text,
                     recorder->request->output);
    log_finish(&recorder->log, &outcome);
    pthread_mutex_lock(&recorder->lock);
    recorder->status.finished = true;
    recorder->status.failed = !ok;
    recorder->status.cached_bytes = cached_bytes;
    recorder->status.outcome = outcome;
    pthread_cond_broadcast(&recorder->changed);
    pthread_mutex_unlock(&recorder->lock);
    return NULL;
}

static bool prepare_command(struct recorder *recorder, struct error *error)
{
    const struct request *request = recorder->request;
    if (!request->command)
        return true;
    if (request->allocations && !(recorder->allocations = allocations_open(request->command, error)))
        return false;
    struct command_setup setup = {request->command, allocations_environment(recorder->allocations), -1,
                                  request->allocations};
    if (!request->watched)
        return command_prepare(&recorder->command, setup, error);
    setup.log = log_create(&recorder->log, request->output, error);
    if (setup.log < 0)
        return false;
    bool ok = command_prepare(&recorder->command, setup, error);
    close(setup.log);
    return ok;
}

/* Tracking starts before /proc is read, so that nothing falls between the two, and sampling after. */
static bool begin(struct recorder *recorder, struct error *error)
{
    struct events *events = &recorder->events;
    bool waits_for_exec = recorder->plan.events.at[0].wide.attr.enable_on_exec,
         ok = watch(recorder, recorder->wakeup, NOT_A_RING) &&
              (!recorder->command.pid || watch(recorder, recorder->command.news, NOT_A_RING));
    for (size_t i = 0; i < events->rings.count; i++)
        ok = ok && watch_ring(recorder, i, 0);
    ok = ok || FAIL_ERRNO(error, "cannot wait for events");
    if (!waits_for_exec)
        events_enable_tracking(events);
    synthesize_describe(events, waits_for_exec, &recorder->writer.records);
    ok = ok && drain_begin(&recorder->drain, &recorder->writer, recorder->worker, recorder->wakeup, error);
    recorder->drain.allocations = recorder->allocations;
    recorder->drain.trigger = recorder->trigger;
    if (ok && !waits_for_exec)
        drain_resume(&recorder->drain);
    recorder->started = stopwatch_now();
    return ok && perf_writer_commit(&recorder->writer, error) && command_release(&recorder->command, error) &&
           perf_writer_publish(&recorder->writer, error);
}

struct recorder *recorder_start(const struct request *request, struct error *error)
{
    struct recorder *recorder = alloc_zeroed(1, sizeof *recorder);
    *recorder = (struct recorder){.request = request,
                                  .writer.fd = -1,
                                  .lock = PTHREAD_MUTEX_INITIALIZER,
                                  .changed = PTHREAD_COND_INITIALIZER};
    recorder->poller = epoll_create1(EPOLL_CLOEXEC);
    recorder->wakeup = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    host_inspect(&recorder->host);
    if (request_is_cpu_wide(request))
        hotplug_begin(&recorder->hotplug, &recorder->host);
    perf_header_begin(&recorder->header, &recorder->events);
    if (plan_make(&recorder->plan, &recorder->host, request, error) &&
        (!request->trigger.symbol || (recorder->trigger = trigger_open(&recorder->host, request, error))) &&
        prepare_command(recorder, error) &&
        events_open(&recorder->events, &recorder->plan, recorder->command.pid, error) &&
        trigger_start(recorder->trigger, recorder->command.pid, recorder->wakeup, error) &&
        perf_writer_create(&recorder->writer, request->output, &recorder->header, error) &&
        (recorder->worker = collector_thread_start(&recorder->header, error)) && begin(recorder, error)) {
        struct buffer remarks = {0};
        plan_remarks(&recorder->plan, &remarks);
        allocations_remarks(recorder->allocations, &recorder->plan, &remarks);
        trigger_remarks(recorder->trigger, &remarks);
        recorder->remarks = buffer_take(&remarks);
        log_publish(&recorder->log, request->output);
        publish_status(recorder);
        recorder->threaded = parallel_start(&recorder->thread, run, recorder, error);
    }
    if (recorder->threaded)
        return recorder;
    log_remove(&recorder->log);
    recorder_close(recorder);
    return NULL;
}

const char *recorder_remarks(const struct recorder *recorder)
{
    return recorder->remarks;
}

int recorder_file(const struct recorder *recorder)
{
    return recorder->writer.fd;
}

void recorder_snapshot(struct recorder *recorder)
{
    recorder->snapshots_asked++;
    eventfd_write(recorder->wakeup, 1);
}

void recorder_name_snapshot(struct recorder *recorder, uint64_t number, const char *name)
{
    pthread_mutex_lock(&recorder->lock);
    size_t start = record_builder_begin_note(&recorder->notes, META_SNAPSHOT_NAME);
    record_builder_u64(&recorder->notes, number);
    buffer_add(&recorder->notes, name, strnlen(name, LONGEST_NAME));
    record_builder_end(&recorder->notes, start);
    pthread_mutex_unlock(&recorder->lock);
    eventfd_write(recorder->wakeup, 1);
}

void recorder_stop(struct recorder *recorder)
{
    recorder->stop_asked = true;
    eventfd_write(recorder->wakeup, 1);
}

void recorder_wait(struct recorder *recorder)
{
    pthread_mutex_lock(&recorder->lock);
    while (!recorder->status.finished)
        pthread_cond_wait(&recorder->changed, &recorder->lock);
    pthread_mutex_unlock(&recorder->lock);
}

void recorder_wait_round(struct recorder *recorder)
{
    struct timespec limit;
    clock_gettime(CLOCK_MONOTONIC, &limit);
    long nanoseconds = limit.tv_nsec + ROUND_MILLISECONDS * 1000000L;
    limit = (struct timespec){limit.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
    pthread_mutex_lock(&recorder->lock);
    if (!recorder->status.finished)
        pthread_cond_clockwait(&recorder->changed, &recorder->lock, CLOCK_MONOTONIC, &limit);
    pthread_mutex_unlock(&recorder->lock);
}

struct recorder_status recorder_status(struct recorder *recorder)
{
    pthread_mutex_lock(&recorder->lock);
    struct recorder_status status = recorder->status;
    pthread_mutex_unlock(&recorder->lock);
    return status;
}

struct recorder_status recorder_close(struct recorder *recorder)
{
    recorder_stop(recorder);
    if (recorder->threaded)
        pthread_join(recorder->thread, NULL);
    struct recorder_status status = recorder->status;
    trigger_close(recorder->trigger);
    drain_free(&recorder->drain);
    events_close(&recorder->events);
    command_stop(&recorder->command);
    allocations_close(recorder->allocations);
    collector_thread_close(recorder->worker, &(uint64_t){0}, &(struct error){0});
    perf_writer_close(&recorder->writer);
    perf_header_free(&recorder->header);
    hotplug_free(&recorder->hotplug);
    plan_free(&recorder->plan);
    host_free(&recorder->host);
    close(recorder->poller);
    close(recorder->wakeup);
    free(recorder->remarks);
    buffer_free(&recorder->notes);
    log_free(&recorder->log);
    free(recorder);
    return status;
}
