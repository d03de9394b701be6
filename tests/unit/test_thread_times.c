/* Pairing switches into intervals, at the edges that a real recording cannot be made to reach. */
#include "tests/unit/check.h"

#include "decode/perf/off_cpu_record.h"
#include "record/host/request.h"
#include "record/off_cpu/thread_times.h"

#include <inttypes.h>

enum {
    IN = 0,
    SLEEPS = PERF_RECORD_MISC_SWITCH_OUT,
    YIELDS = PERF_RECORD_MISC_SWITCH_OUT | PERF_RECORD_MISC_SWITCH_OUT_PREEMPT,
};

static const struct perf_event_attr attr = {
    .type = PERF_TYPE_SOFTWARE,
    .config = PERF_COUNT_SW_CONTEXT_SWITCHES,
    .sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                   PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW};

struct scene {
    struct id_list cpus;
    struct thread_times times;
    struct buffer out;
};

static void begin(struct scene *scene)
{
    *scene = (struct scene){.times = {&attr, 1, &scene->cpus, .tids.width = 1}};
}

/* FORK and EXIT have a body, which the others ignore. */
static void happen(struct scene *scene, uint32_t type, uint16_t misc, int32_t tid, uint64_t time,
                   uint64_t cpu)
{
    struct buffer record = {0};
    size_t start = record_builder_begin(&record, type, misc);
    buffer_add(&record, (int32_t[]){1, 1, tid, 1, 0, 0}, 24);
    record_builder_trailer(&record, (struct perf_task){1, tid}, time, cpu);
    record_builder_end(&record, start);
    thread_times_take(&scene->times, record.at, &scene->out);
    buffer_free(&record);
}

static void switches(struct scene *scene, int32_t tid, uint16_t misc, uint64_t time, uint64_t cpu)
{
    happen(scene, PERF_RECORD_SWITCH, misc, tid, time, cpu);
}

/* Ends the scene at 1000. Each interval reads as the tid, a letter for the state, and its start and end. */
static bool gives(struct scene *scene, const char *expected)
{
    struct buffer text = {0};
    thread_times_cut(&scene->times, 1000, 1000, &scene->out);
    for (size_t at = 0; at < scene->out.count; at += record_builder_size(scene->out.at + at)) {
        struct perf_record record = record_builder_read(scene->out.at + at);
        record.attr = &attr;
        struct perf_sample sample = perf_read_sample(&record);
        struct off_cpu_interval interval;
        if (!off_cpu_read(&attr, &sample, &interval))
            buffer_text(&text, "damaged ");
        if (interval.ran_before)
            buffer_format(&text, "%dR%" PRIu64 "-%" PRIu64 " ", sample.task.tid,
                          interval.start - interval.ran_before, interval.start);
        if (sample.period)
            buffer_format(&text, "%d%c%" PRIu64 "-%" PRIu64 " ", sample.task.tid, "BP"[interval.state],
                          interval.start, sample.time);
    }
    bool same = strcmp(buffer_string(&text), expected) == 0;
    buffer_free(&text);
    buffer_free(&scene->out);
    VEC_FREE(scene->cpus.ids);
    thread_times_free(&scene->times);
    return same;
}

TEST(thread_times_follow_a_thread_to_a_cpu_that_is_not_recorded)
{
    struct scene scene;
    begin(&scene);
    VEC_PUSH(scene.cpus.ids, 0);
    switches(&scene, 2, IN, 10, 0);
    switches(&scene, 2, YIELDS, 20, 0);
    switches(&scene, 2, IN, 30, 1);
    switches(&scene, 2, SLEEPS, 40, 1);
    switches(&scene, 2, IN, 50, 0);
    CHECK(gives(&scene, "2R10-20 2P20-30 2R50-1000 "));
}

TEST(thread_times_never_span_a_loss)
{
    struct scene scene;
    begin(&scene);
    switches(&scene, 2, SLEEPS, 10, 0);
    thread_times_lose(&scene.times, 20, 40, &scene.out);
    switches(&scene, 2, IN, 25, 1);
    switches(&scene, 2, SLEEPS, 30, 1);
    switches(&scene, 2, IN, 50, 0);
    switches(&scene, 2, SLEEPS, 60, 0);
    CHECK(gives(&scene, "2B10-20 2R50-60 2B60-1000 "));
}

TEST(thread_times_end_at_an_exit_until_the_tid_is_used_again)
{
    struct scene scene;
    begin(&scene);
    switches(&scene, 0, SLEEPS, 5, 0);
    switches(&scene, 2, IN, 10, 0);
    happen(&scene, PERF_RECORD_EXIT, 0, 2, 20, 0);
    switches(&scene, 2, SLEEPS, 30, 0);
    happen(&scene, PERF_RECORD_FORK, 0, 2, 500, 0);
    switches(&scene, 2, IN, 600, 0);
    CHECK(gives(&scene, "2R10-20 2R600-1000 "));
}

TEST(thread_times_give_the_leaders_tid_to_a_thread_that_calls_exec)
{
    struct scene scene;
    begin(&scene);
    switches(&scene, 2, IN, 10, 0);
    happen(&scene, PERF_RECORD_EXIT, 0, 1, 20, 1);
    happen(&scene, PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, 1, 30, 0);
    switches(&scene, 1, SLEEPS, 40, 0);
    CHECK(gives(&scene, "2R10-30 1R30-40 1B40-1000 "));
}

TEST(thread_times_correct_what_proc_said_by_the_first_switch)
{
    struct scene scene;
    begin(&scene);
    thread_times_add(&scene.times, (struct departure){.task = {1, 2}}, true, 10);
    thread_times_add(&scene.times, (struct departure){.task = {1, 3}}, false, 10);
    switches(&scene, 2, SLEEPS, 20, 0);
    switches(&scene, 3, IN, 20, 0);
    CHECK(gives(&scene, "3P10-20 2R10-20 2B20-1000 3R20-1000 "));
}
