#include "decode/perf/sample_record.h"

enum {
    BRANCH_HAS_COUNTERS = 1 << 19
};

static uint64_t word_if(struct cursor *in, uint64_t condition)
{
    return condition ? cursor_u64(in) : 0;
}

static struct cursor take_words(struct cursor *in, uint64_t count, uint64_t each)
{
    uint64_t size = count <= in->left ? 8 * count * each : UINT64_MAX;
    const uint8_t *at = cursor_take(in, size);
    return (struct cursor){.at = at, .left = at ? size : 0};
}

static struct cursor read_counts(struct cursor *in, uint64_t format)
{
    uint64_t each = 1 + (uint64_t)__builtin_popcountll(format & (PERF_FORMAT_ID | READ_FORMAT_LOST));
    uint64_t times = (uint64_t)__builtin_popcountll(format & READ_FORMAT_TIMES), count = 1;
    if (format & PERF_FORMAT_GROUP) {
        count = cursor_u64(in);
        take_words(in, times, 1);
    } else {
        each += times;
    }
    struct cursor counts = take_words(in, count, each);
    return format & PERF_FORMAT_ID ? counts : (struct cursor){0};
}

static struct cursor read_branches(struct cursor *in, uint64_t type)
{
    uint64_t count = cursor_u64(in);
    word_if(in, type & PERF_SAMPLE_BRANCH_HW_INDEX);
    struct cursor entries = take_words(in, count, 3);
    if (type & BRANCH_HAS_COUNTERS)
        take_words(in, count, 1);
    return entries;
}

static void read_user_state(struct cursor *in, const struct perf_event_attr *attr, struct perf_sample *sample)
{
    uint64_t abi = word_if(in, attr->sample_type & PERF_SAMPLE_REGS_USER);
    sample->registers_64_bit = abi == PERF_SAMPLE_REGS_ABI_64;
    if (abi)
        sample->registers = take_words(in, (uint64_t)__builtin_popcountll(attr->sample_regs_user), 1);
    if (attr->sample_type & SAMPLE_HIPERF_SERVER_PIDS)
        take_words(in, cursor_u64(in), 1);
    uint64_t size = word_if(in, attr->sample_type & PERF_SAMPLE_STACK_USER);
    if (size) {
        sample->stack = take_words(in, size / 8, 1);
        uint64_t filled = cursor_u64(in);
        sample->stack.left = MIN(sample->stack.left, filled);
    }
}

struct perf_sample perf_read_sample(struct perf_record *record)
{
    const struct perf_event_attr *attr = record->attr;
    struct cursor *in = &record->body;
    uint64_t type = attr->sample_type;
    struct perf_sample sample = {.task = {-1, -1}};
    word_if(in, type & PERF_SAMPLE_IDENTIFIER);
    sample.ip = word_if(in, type & PERF_SAMPLE_IP);
    if (type & PERF_SAMPLE_TID)
        sample.task = perf_read_task(record);
    sample.time = word_if(in, type & PERF_SAMPLE_TIME);
    sample.address = word_if(in, type & PERF_SAMPLE_ADDR);
    word_if(in, type & PERF_SAMPLE_ID);
    word_if(in, type & PERF_SAMPLE_STREAM_ID);
    sample.cpu = type & PERF_SAMPLE_CPU ? (int32_t)cursor_u64(in) : -1;
    sample.period = type & PERF_SAMPLE_PERIOD ? cursor_u64(in) : attr->freq ? 1 : attr->sample_period;
    if (type & PERF_SAMPLE_READ)
        sample.counts = read_counts(in, attr->read_format);
    if (type & PERF_SAMPLE_CALLCHAIN)
        sample.callchain = take_words(in, cursor_u64(in), 1);
    if (type & PERF_SAMPLE_RAW) {
        uint32_t size = cursor_u32(in);
        sample.raw.at = cursor_take(in, size);
        sample.raw.left = sample.raw.at ? size : 0;
    }
    if (type & PERF_SAMPLE_BRANCH_STACK)
        sample.branches = read_branches(in, attr->branch_sample_type);
    read_user_state(in, attr, &sample);
    sample.latency =
        word_if(in, type & PERF_SAMPLE_WEIGHT_TYPE) & (type & PERF_SAMPLE_WEIGHT ? UINT64_MAX : UINT32_MAX);
    sample.data_source = word_if(in, type & PERF_SAMPLE_DATA_SRC);
    word_if(in, type & PERF_SAMPLE_TRANSACTION);
    if (word_if(in, type & PERF_SAMPLE_REGS_INTR))
        take_words(in, (uint64_t)__builtin_popcountll(attr->sample_regs_intr), 1);
    sample.physical = word_if(in, type & PERF_SAMPLE_PHYS_ADDR);
    sample.cgroup = word_if(in, type & PERF_SAMPLE_CGROUP);
    if ((type & PERF_SAMPLE_CALLCHAIN) && !sample.callchain.left && in->left == 8)
        sample.stack_id = cursor_u64(in);
    return sample;
}
