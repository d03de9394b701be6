#include "cli/record.h"

#include "cli/commands.h"
#include "cli/console.h"
#include "decode/base/text.h"
#include "import/live.h"
#include "record/cache/cache_usage.h"
#include "record/host/size.h"
#include "ui/explorer.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static void mention_cache(uint64_t added)
{
    struct cache_usage usage = cache_usage_find();
    if (added && usage.command) {
        console_say("added %s to the build-ID cache in %s, to name code after it is rebuilt or removed",
                    size_to_text(added).text, usage.folder);
        console_say("to empty that cache: %s", usage.command);
    }
    cache_usage_free(&usage);
}

static int summarize(const struct request *request, const struct recorder_status *status)
{
    console_say("%s", status->outcome.text);
    mention_cache(status->cached_bytes);
    char *contents = request->flight ? alloc_format("%" PRIu64 " snapshot%s", status->snapshots,
                                                    text_plural(status->snapshots))
                                     : alloc_format("%.1f s of recording", status->seconds);
    console_say("wrote %s to %s (%s)%s", contents, request->output, size_to_text(status->bytes).text,
                status->failed ? "; it opens as far as it goes" : "");
    free(contents);
    return status->failed ? EXIT_FAILED : EXIT_DONE;
}

/* Each kind of trouble is mentioned when it first happens. */
static void mention_news(const struct recorder_status *before, const struct recorder_status *now)
{
    bool rotated = now->rotations > before->rotations;
    if (rotated)
        console_say("began a new file; the last one's name now ends in .old");
    for (uint64_t number = rotated ? 1 : before->snapshots + 1; number <= now->snapshots; number++)
        console_say("took snapshot %" PRIu64, number);
    if (now->full && !before->full && !now->finished)
        console_say("the limit on what is kept has been reached; from now on hits are only counted");
    if (now->truncated && !before->truncated)
        console_say("warning: truncated: the trace buffer filled up; " ADVICE_TRUNCATED);
    if (now->collisions && !before->collisions)
        console_say("warning: collisions: the hardware is dropping samples; " ADVICE_COLLISIONS);
    if (now->lost && !before->lost)
        console_say("warning: lost: the kernel is dropping records; " ADVICE_LOST);
}

/* Ends as the command did. Our own core dump would only take the place of the command's. */
static int pass_on(int status)
{
    if (!WIFSIGNALED(status))
        return WEXITSTATUS(status);
    sigset_t fatal;
    sigemptyset(&fatal);
    sigaddset(&fatal, WTERMSIG(status));
    prctl(PR_SET_DUMPABLE, 0);
    sigprocmask(SIG_UNBLOCK, &fatal, NULL);
    console_die(WTERMSIG(status));
    return 128 + WTERMSIG(status); /* a container's first process cannot signal itself */
}

int record_run(struct options *options)
{
    static const int wanted[] = {SIGINT, SIGTERM, SIGUSR2, SIGPIPE};
    struct error error;
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < LENGTH(wanted); i++)
        sigaddset(&signals, wanted[i]);
    console_heed(&signals, SIGHUP);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    struct recorder *recorder = recorder_start(&options->request, &error);
    if (!recorder)
        return console_fail(EXIT_FAILED, &error);
    if (*recorder_remarks(recorder))
        console_say("%s", recorder_remarks(recorder));
    console_say("recording to %s; %s'kill -USR2 %d' takes a snapshot", options->request.output,
                options->request.command ? "" : "Ctrl-C stops, and ", getpid());
    /* Ctrl-C reaches the command too, and may end it before we have noticed. So its status is its own only if
     * no signal is waiting for us after it has ended. */
    bool stopped = false, own_status = false;
    for (struct recorder_status before = {0}, now; !before.finished; before = now) {
        now = recorder_status(recorder);
        mention_news(&before, &now);
        int caught = sigtimedwait(&signals, NULL, &(struct timespec){.tv_nsec = now.finished ? 0 : 20000000});
        if (caught == SIGUSR2) {
            recorder_snapshot(recorder);
        } else if (caught > 0 && caught != SIGPIPE) {
            recorder_stop(recorder);
            stopped = true;
        }
        own_status |= now.command_ended && !stopped;
    }
    struct recorder_status status = recorder_close(recorder);
    int exit_status = summarize(&options->request, &status);
    return exit_status == EXIT_DONE && own_status ? pass_on(status.command_status) : exit_status;
}

/* What the explorer sees of a recording. */
struct live_recording {
    const struct request *request;
    struct recorder *recorder;
    struct live *live;
};

static struct session *first_store(void *context, struct progress *progress, struct error *error)
{
    (void)progress, (void)error;
    return live_take(((struct live_recording *)context)->live);
}

static struct session *newer_store(void *context)
{
    return live_take(((struct live_recording *)context)->live);
}

static void describe(void *context, struct recording_state *state)
{
    struct live_recording *recording = context;
    struct recorder_status status = recorder_status(recording->recorder);
    struct error failure;
    bool ended = live_has_ended(recording->live, &failure);
    *state = (struct recording_state){
        .recording = !status.finished,
        .ended = ended && status.finished,
        .flight = recording->request->flight,
        .seconds = status.seconds,
        .seconds_held = status.seconds_held,
        .snapshots = status.snapshots,
        .trigger = recording->request->trigger.symbol,
        .hits = status.hits,
        .skipped_hits = status.skipped_hits,
        .losses = {status.truncated, status.collisions, status.lost},
        .failed = status.failed || failure.text[0],
    };
    error_format(&state->notice, "%s%s%s",
                 status.finished   ? status.outcome.text
                 : failure.text[0] ? "Recording goes on."
                                   : recorder_remarks(recording->recorder),
                 failure.text[0] ? " The views are no longer brought up to date: " : "", failure.text);
}

static void take_snapshot(void *context)
{
    recorder_snapshot(((struct live_recording *)context)->recorder);
}

static bool rename_snapshot(void *context, uint64_t number, const char *name, struct error *error)
{
    return live_rename(((struct live_recording *)context)->live, number, name, error);
}

int record_browse(struct options *options, const struct theme *theme)
{
    struct error error;
    options->request.watched = true;
    options->load.file = options->request.output;
    struct live_recording recording = {&options->request, recorder_start(&options->request, &error), NULL};
    if (!recording.recorder)
        return console_fail(EXIT_FAILED, &error);
    recording.live = live_start(recording.recorder, &options->load, &error);
    struct store_provider provider = {.name = options->load.file,
                                      .open = first_store,
                                      .context = &recording,
                                      .newer = newer_store,
                                      .describe = describe,
                                      .snapshot = take_snapshot,
                                      .rename = rename_snapshot};
    int fatal_signal = 0;
    bool ok = recording.live && explorer_run(&provider, &options->query, theme, &fatal_signal, &error);
    recorder_stop(recording.recorder);
    recorder_wait(recording.recorder);
    ok = recording.live && live_close(recording.live, &error) && ok;
    struct recorder_status status = recorder_close(recording.recorder);
    int exit_status = summarize(&options->request, &status);
    console_die(fatal_signal);
    return ok ? exit_status : console_fail(EXIT_FAILED, &error);
}
