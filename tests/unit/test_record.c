#include "check.h"

#include "record/diagnose.h"
#include "record/fold.h"

#include <errno.h>

TEST(each_reason_for_lacking_spe_has_its_fix)
{
    struct host host = {.virtual_machine = true, .kpti = true};
    CHECK(strstr(diagnose_no_spe(&host), "not an Arm machine"));
    host.arm64 = true;
    CHECK(strstr(diagnose_no_spe(&host), "bare-metal"));
    host.virtual_machine = false;
    CHECK(strstr(diagnose_no_spe(&host), "modprobe arm_spe_pmu"));
    host.module_loaded = true;
    CHECK(strstr(diagnose_no_spe(&host), "KPTI keeps"));
    host.kpti = false;
    CHECK(strstr(diagnose_no_spe(&host), "firmware"));
}

TEST(a_refusal_names_the_least_that_would_do)
{
    struct error error;
    struct host host = {.paranoid = 2};
    diagnose_refusal(&host, "cycles", &(struct refusal){.code = EACCES, .kernel = true}, &error);
    CHECK(strstr(error.text, "perf_event_paranoid=1"));
    diagnose_refusal(&host, "cycles", &(struct refusal){.code = EACCES}, &error);
    CHECK(strstr(error.text, "another user's task"));
    diagnose_refusal(&host, "cycles", &(struct refusal){.step = REFUSED_MAP, .code = EPERM}, &error);
    CHECK(strstr(error.text, "ulimit -l"));
}

/* As the kernel reports a task's birth or end. */
static void fold_task(struct fold *fold, uint32_t type, int32_t pid, int32_t parent)
{
    struct buffer record = {0};
    size_t start = wire_begin(&record, type, 0);
    buffer_add(&record, (int32_t[]){pid, parent, pid, parent, 0, 0}, 24);
    wire_trailer(&record, (struct perf_task){parent, parent}, 1, 0);
    wire_end(&record, start);
    fold_take(fold, record.at, false);
    buffer_free(&record);
}

static void check_written(struct fold *fold, const char *expected)
{
    struct buffer records = {0}, found = {0};
    fold_write(fold, 9, &records);
    for (size_t at = 0; at < records.count; at += wire_size(records.at + at)) {
        struct perf_record record = wire_read(records.at + at);
        if (record.type == PERF_RECORD_COMM)
            perf_read_task(&record);
        else if (record.type == PERF_RECORD_MMAP2)
            perf_read_mmap(&record);
        buffer_format(&found, "%d:%s ", record.trailer.pid,
                      record.type == PERF_RECORD_FORK ? "" : (const char *)record.body.at);
        CHECK_EQUAL(record.trailer.time, 9);
    }
    CHECK_TEXT(buffer_string(&found), expected);
    buffer_free(&records);
    buffer_free(&found);
}

TEST(folding_keeps_only_what_is_alive_and_unwritten)
{
    struct fold fold = {0};
    struct buffer records = {0};
    wire_comm(&records, (struct perf_task){1, 1}, "shell", 0);
    wire_mmap(&records, &(struct wire_map){.mmap = {.task = {1, 1}, .start = 4096, .length = 4096}}, "/old",
              0);
    wire_mmap(&records, &(struct wire_map){.mmap = {.task = {1, 1}, .start = 0, .length = 8192}}, "/new", 0);
    for (size_t at = 0; at < records.count; at += wire_size(records.at + at))
        fold_take(&fold, records.at + at, true);
    for (int32_t pid = 2; pid < 1000; pid++) {
        fold_task(&fold, PERF_RECORD_FORK, pid, 1);
        if (pid != 500)
            fold_task(&fold, PERF_RECORD_EXIT, pid, 1);
    }
    CHECK_EQUAL(fold.processes.count, 2);
    check_written(&fold, "500: 500:shell 500:/new ");
    check_written(&fold, "");
    fold_free(&fold);
    buffer_free(&records);
}
