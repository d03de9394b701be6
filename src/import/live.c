#include "import/live.h"

#include "decode/base/text.h"
#include "decode/os/file.h"
#include "decode/os/parallel.h"
#include "decode/os/stopwatch.h"
#include "import/import.h"
#include "store/query/snapshots.h"
#include "store/rollup/rollups.h"
#include "store/rollup/upkeep.h"

#define REFRESH_SECONDS 0.4

struct live {
    struct recorder *recorder;
    struct load_options options;
    struct import import;
    struct progress progress;
    struct rollup_follower rollups;
    pthread_t thread;
    bool threaded;

    pthread_mutex_t lock; /* over what follows */
    struct session *offered, *final;
    struct snapshots names; /* that the final store has yet to get */
    bool renamed, ended;
    struct error failure;
};

static void offer(struct live *live, struct session *session)
{
    session_close(live->offered);
    live->offered = session;
}

static void offer_read_view(struct live *live)
{
    struct session *session = session_open(import_read_view(&live->import));
    rollups_follow(&live->rollups, session, &live->progress);
    pthread_mutex_lock(&live->lock);
    for (size_t i = 0; i < MIN(live->names.all.count, session->store->catalog.snapshots.all.count); i++) {
        struct snapshot *snapshot = &session->store->catalog.snapshots.all.at[i];
        free(snapshot->name);
        snapshot->name = alloc_optional(live->names.all.at[i].name);
    }
    live->renamed = false;
    offer(live, session);
    pthread_mutex_unlock(&live->lock);
}

static bool follow(struct live *live, struct error *error)
{
    const struct capture *capture = &live->import.capture;
    for (double refreshed = 0; progress_step(&live->progress, 0, error);
         recorder_wait_round(live->recorder)) {
        struct recorder_status status = recorder_status(live->recorder);
        if (status.finished)
            return true;
        pthread_mutex_lock(&live->lock);
        bool urgent = live->renamed || status.snapshots > capture->snapshots;
        pthread_mutex_unlock(&live->lock);
        if (!urgent && (status.bytes == capture->scanned || stopwatch_now() - refreshed < REFRESH_SECONDS))
            continue;
        refreshed = stopwatch_now();
        if (!import_more(&live->import, status.bytes, error))
            return false;
        offer_read_view(live);
    }
    return false;
}

/* The finished file is imported like any other, so that it gives the same results now as when it is reopened.
 */
static bool load_final(struct live *live, struct progress *progress, struct error *error)
{
    struct loaded loaded;
    struct load_options options = live->options;
    char *by_descriptor = alloc_format("/proc/self/fd/%d", live->import.fd);
    options.file = file_is_named(live->import.fd, options.file) ? options.file : by_descriptor;
    bool ok = load_store(&options, &loaded, progress, error);
    free(by_descriptor);
    pthread_mutex_lock(&live->lock);
    for (size_t i = 0; ok && i < live->names.all.count; i++)
        ok = !live->names.all.at[i].name ||
             snapshots_rename(loaded.session, i + 1, live->names.all.at[i].name, error);
    if (loaded.session) {
        live->final = session_hold(loaded.session);
        offer(live, loaded.session);
    }
    pthread_mutex_unlock(&live->lock);
    return ok;
}

static void *run(void *argument)
{
    struct live *live = argument;
    struct error error;
    bool ok = follow(live, &error) && load_final(live, &live->progress, &error);
    pthread_mutex_lock(&live->lock);
    live->ended = true;
    if (!ok)
        live->failure = error;
    pthread_mutex_unlock(&live->lock);
    return NULL;
}

struct live *live_start(struct recorder *recorder, const struct load_options *options, struct error *error)
{
    struct writer *writer = writer_open_scratch(error);
    if (!writer)
        return NULL;
    struct live *live = alloc_zeroed(1, sizeof *live);
    *live = (struct live){.recorder = recorder, .options = *options, .lock = PTHREAD_MUTEX_INITIALIZER};
    live->import = (struct import){.fd = recorder_file(recorder),
                                   .name = options->file,
                                   .options = options->capture,
                                   .jobs = options->jobs,
                                   .writer = writer,
                                   .progress = &live->progress};
    live->import.options.growing = true;
    live->import.metadata.capture = alloc_string(text_basename(options->file));
    if (symbols_choose(&options->symbols, &live->import.metadata, error) &&
        import_begin(&live->import, error)) {
        offer_read_view(live);
        live->threaded = parallel_start(&live->thread, run, live, error);
    }
    if (live->threaded)
        return live;
    live_close(live, error);
    return NULL;
}

bool live_close(struct live *live, struct error *error)
{
    live->progress.cancelled = true;
    if (live->threaded)
        pthread_join(live->thread, NULL);
    bool ok = live->final || !live->names.all.count || load_final(live, NULL, error);
    session_close(live->offered);
    session_close(live->final);
    rollups_release(live->rollups.latest);
    snapshots_free(&live->names);
    import_end(&live->import);
    metadata_free(&live->import.metadata);
    writer_close(live->import.writer);
    free(live);
    return ok;
}

struct session *live_take(struct live *live)
{
    pthread_mutex_lock(&live->lock);
    struct session *session = live->offered;
    live->offered = NULL;
    pthread_mutex_unlock(&live->lock);
    return session;
}

bool live_has_ended(struct live *live, struct error *failure)
{
    pthread_mutex_lock(&live->lock);
    bool ended = live->ended && !live->offered;
    *failure = live->failure;
    pthread_mutex_unlock(&live->lock);
    return ended;
}

bool live_rename(struct live *live, uint64_t snapshot, const char *name, struct error *error)
{
    recorder_name_snapshot(live->recorder, snapshot, name);
    pthread_mutex_lock(&live->lock);
    bool ok = !live->final || snapshots_rename(live->final, snapshot, name, error);
    while (live->names.all.count < snapshot)
        VEC_PUSH(live->names.all, (struct snapshot){0});
    free(live->names.all.at[snapshot - 1].name);
    live->names.all.at[snapshot - 1].name = *name ? alloc_string(name) : NULL;
    live->renamed = true;
    pthread_mutex_unlock(&live->lock);
    return ok;
}
