#include "selftest/selftest.h"

#include "import/load.h"
#include "record/recorder.h"
#include "selftest/report.h"
#include "selftest/workload.h"

#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    /* The chase makes about ten million loads a second, and this gives some hundreds of them. */
    SPE_PERIOD = 1 << 14
};

static bool record(const struct host *host, const char *output, int cancel, struct error *error)
{
    struct workload workload;
    struct request request = {.period = host->pmus.count ? SPE_PERIOD : 0, .output = output};
    bool ok = workload_prepare(&workload, host, error);
    VEC_PUSH(request.pids.ids, workload.pid);
    struct recorder *recorder = ok ? recorder_start(&request, error) : NULL;
    ok = recorder && workload_run(&workload, cancel, error);
    if (recorder) {
        struct recorder_status status = recorder_close(recorder);
        ok = ok && (!status.failed || FAIL(error, "%s", status.outcome.text));
    }
    workload_end(&workload);
    VEC_FREE(request.pids.ids);
    return ok;
}

static bool judge(const char *recording, const char *store, struct buffer *report, bool *passed,
                  struct error *error)
{
    struct load_options options = {
        .file = recording, .store = store, .capture.every = 1, .jobs = 1, .discards_store = true};
    struct loaded loaded;
    if (!load_store(&options, &loaded, NULL, error))
        return false;
    struct tally *tally = tally_read(loaded.session, error);
    bool ok = tally != NULL;
    *passed = ok && report_results(loaded.session, tally, report);
    free(tally);
    session_close(loaded.session);
    return ok;
}

static bool run_in(const char *folder, const struct selftest_options *options, struct buffer *report,
                   bool *passed, struct error *error)
{
    char *temporary = alloc_format("%s/perf.data", folder), *store = alloc_format("%s/store", folder);
    const char *recording = options->recording;
    bool ok = true;
    if (!recording) {
        struct host host;
        host_inspect(&host);
        report_machine(&host, report);
        recording = options->output ? options->output : temporary;
        ok = record(&host, recording, options->cancel, error);
        host_free(&host);
    }
    ok = ok && judge(recording, store, report, passed, error);
    free(temporary);
    free(store);
    return ok;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    remove(path);
    return 0;
}

bool selftest_run(const struct selftest_options *options, struct buffer *report, bool *passed,
                  struct error *error)
{
    /* Nothing is to be left in a cache, and no server is to be asked. */
    setenv("PERF_BUILDID_DIR", "/dev/null", 1);
    unsetenv("DEBUGINFOD_URLS");
    const char *place = getenv("TMPDIR");
    place = place && *place ? place : "/tmp";
    char *folder = alloc_format("%s/spescope-XXXXXX", place);
    bool ok =
        mkdtemp(folder) || FAIL_ERRNO(error, "cannot make a folder in %s; name another in TMPDIR", place);
    if (ok) {
        ok = run_in(folder, options, report, passed, error);
        nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    }
    free(folder);
    return ok;
}
