/* Time off the CPU, and the running time between, as rows of a batch that holds nothing else. */
#include "decode/samples/sample_rows.h"

#include "decode/perf/off_cpu_record.h"

/* Whether the history has this thread in this process. */
static bool is_known(struct decoder *decoder, struct perf_task task, uint64_t time)
{
    const struct history *history = &decoder->capture->history;
    uint32_t state = history_thread(history, task.tid, time).state;
    return state != HISTORY_NONE && history->states.at[state].pid == task.pid;
}

/* Returns the new row, which has no place in the code yet. */
static size_t add_row(struct decoder *decoder, const struct perf_event_attr *attr,
                      const struct perf_sample *sample, uint32_t snapshot, uint64_t time)
{
    struct batch *batch = decoder->intervals;
    size_t row = batch->count++;
    batch->values[FIELD_TASK][row] = locator_task(&decoder->locator, sample->task.tid, time)->task;
    if (sample->cgroup)
        batch->values[FIELD_TASK][row] = locator_task_in_cgroup(&decoder->locator, sample->cgroup);
    batch->values[FIELD_ORIGIN][row] = capture_origin_of_event(decoder->capture, attr, sample->cpu);
    batch->values[FIELD_SNAPSHOT][row] = snapshot;
    batch->values[FIELD_KIND][row] = batch->values[FIELD_MAP][row] = batch->values[FIELD_LOCATION][row] = 0;
    batch->present[row] = DECODER_FIELDS | 1U << FIELD_STATE;
    return row;
}

static void set_interval(struct batch *batch, size_t row, enum thread_activity state, uint64_t start,
                         uint64_t length, bool timed)
{
    batch->values[FIELD_STATE][row] = state;
    batch->values[FIELD_WEIGHT][row] = length;
    batch->present[row] |= batch_set_if(batch, row, FIELD_TIME, start, timed);
}

static void locate(struct decoder *decoder, const struct perf_record *record,
                   const struct perf_sample *sample, size_t row, uint64_t time)
{
    struct batch *batch = decoder->intervals;
    /* Only a thread without user code is placed in the kernel. */
    bool kernel = decoder_is_kernel_address(decoder, sample->ip, time);
    struct perf_event_attr attr = *record->attr;
    attr.sample_type |= PERF_SAMPLE_CALLCHAIN; /* perf may have it in the raw data */
    batch->values[FIELD_LOCATION][row] =
        decoder_locate(decoder, sample->ip, time, kernel, &batch->values[FIELD_MAP][row]);
    uint32_t stack = callchain_number(decoder, &attr, sample, kernel, time);
    batch->present[row] |= batch_set_if(batch, row, FIELD_STACK, stack, stack);
}

bool off_cpu_samples_flush(struct decoder *decoder, struct error *error)
{
    struct batch *batch = decoder->intervals;
    if (!batch || !batch->count)
        return true;
    bool ok = decoder->sink(decoder->context, batch, error);
    batch->count = 0;
    return ok;
}

/* --every leaves these alone: one interval may hold most of the time. */
bool off_cpu_samples_add(struct decoder *decoder, const struct perf_record *record,
                         struct perf_sample *sample, uint32_t snapshot, struct error *error)
{
    struct off_cpu_interval interval;
    bool sound = off_cpu_read(record->attr, sample, &interval);
    decoder->counts.bad_samples += !sound;
    if (!sound || !decoder->sink)
        return true;
    if (!decoder->intervals)
        decoder->intervals = alloc_zeroed(1, sizeof *decoder->intervals);
    uint64_t time = decoder->capture->history.by_position ? record->offset
                    : interval.timed                      ? sample->time
                                                          : UINT64_MAX;
    struct perf_task exchanged = {sample->task.tid, sample->task.pid};
    if (interval.pid_unsure && !is_known(decoder, sample->task, time) && is_known(decoder, exchanged, time))
        sample->task = exchanged;
    if (interval.ran_before)
        set_interval(decoder->intervals, add_row(decoder, record->attr, sample, snapshot, time),
                     THREAD_RUNNING, interval.start - interval.ran_before, interval.ran_before,
                     interval.timed);
    if (sample->period) {
        size_t row = add_row(decoder, record->attr, sample, snapshot, time);
        set_interval(decoder->intervals, row, interval.state, interval.start, sample->period, interval.timed);
        if (sample->ip)
            locate(decoder, record, sample, row, time);
        decoder->counts.off_cpu_samples++;
        decoder->counts.off_cpu_without_stack += !sample->ip;
        decoder->counts.off_cpu_sums += !interval.timed;
    }
    return decoder->intervals->count + 2 <= BATCH_ROWS || off_cpu_samples_flush(decoder, error);
}
