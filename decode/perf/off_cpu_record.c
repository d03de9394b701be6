#include "decode/perf/off_cpu_record.h"

#include "decode/base/text.h"

/* perf numbers its sums from here, only to have them sorted last. */
#define FIRST_MADE_UP_TIME (UINT64_MAX << 32)

bool off_cpu_is_event(const struct perf_file *file, const struct perf_event_attr *attr, bool ours)
{
    if (attr->type != PERF_TYPE_SOFTWARE)
        return false;
    if (attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES)
        return ours && (attr->sample_type & PERF_SAMPLE_RAW);
    const char *name = attr->config == PERF_COUNT_SW_BPF_OUTPUT ? perf_file_event_name(file, attr) : NULL;
    return name && text_starts_with(name, "offcpu-time");
}

static bool read_ours(struct perf_sample *sample, struct off_cpu_interval *interval)
{
    uint32_t state = cursor_u32(&sample->raw);
    interval->state = state == THREAD_PREEMPTED ? THREAD_PREEMPTED : THREAD_BLOCKED;
    interval->ran_before = cursor_u64(&sample->raw);
    return !sample->raw.overrun && state <= THREAD_RUNNING;
}

/* The sample's own fields describe the thread that was making way. Some versions of perf exchange the pid and
 * the tid in all but their sums. */
static bool read_perfs_raw_data(struct perf_sample *sample, struct off_cpu_interval *interval)
{
    struct cursor *raw = &sample->raw;
    sample->task.pid = (int32_t)cursor_u32(raw);
    sample->task.tid = (int32_t)cursor_u32(raw);
    sample->period = cursor_u64(raw);
    uint64_t words = cursor_u64(raw);
    const uint8_t *first = words <= raw->left / 8 ? cursor_take(raw, 8 * words) : NULL;
    if (!first)
        return false;
    sample->callchain = (struct cursor){.at = first, .left = 8 * words};
    sample->cgroup = cursor_u64(raw);
    struct cursor chain = sample->callchain;
    cursor_u64(&chain); /* PERF_CONTEXT_USER */
    sample->ip = cursor_u64(&chain);
    sample->registers = sample->stack = (struct cursor){0};
    interval->pid_unsure = interval->timed;
    return !raw->overrun;
}

bool off_cpu_read(const struct perf_event_attr *attr, struct perf_sample *sample,
                  struct off_cpu_interval *interval)
{
    bool ours = attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES;
    *interval = (struct off_cpu_interval){THREAD_BLOCKED, .timed = (attr->sample_type & PERF_SAMPLE_TIME) &&
                                                                   sample->time < FIRST_MADE_UP_TIME};
    if (ours ? !read_ours(sample, interval) : sample->raw.left && !read_perfs_raw_data(sample, interval))
        return false;
    if (!ours) /* it gives 0, or the CPU on which the thread came back */
        sample->cpu = -1;
    interval->start = sample->time - sample->period;
    return !interval->timed || (sample->period <= sample->time && interval->ran_before <= interval->start);
}
