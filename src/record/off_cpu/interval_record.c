#include "record/off_cpu/interval_record.h"

#include "decode/perf/off_cpu_record.h"

#if defined(__x86_64__)
#define PC_REGISTER 8
#else
#define PC_REGISTER 32 /* AArch64's. No other architecture has its registers sampled */
#endif

/* Where the fields of the event's samples are. The raw data follows the call chain. */
enum {
    MISC_AT = 4,
    IP_AT = 16,
    TIME_AT = 32,
    PERIOD_AT = 48,
    CHAIN_AT = 56,
    KERNELS_RAW_BYTES = 8, /* a size, and padding */
};

static size_t raw_at(const uint8_t *sample)
{
    return CHAIN_AT + 8 + 8 * bytes_u64(sample + CHAIN_AT);
}

static void set_word(void *record, size_t at, uint64_t value)
{
    memcpy((uint8_t *)record + at, &value, sizeof value);
}

void interval_record_make_sample(const struct perf_event_attr *attr, struct departure departure,
                                 struct buffer *out)
{
    size_t start = record_builder_begin(out, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER);
    buffer_add(out, (uint64_t[]){departure.id, departure.pc}, 16);
    buffer_add(out, &departure.task, sizeof departure.task);
    buffer_add(out, (uint64_t[]){0, (uint32_t)departure.cpu, 0, departure.pc ? 2 : 0}, 32);
    if (departure.pc)
        buffer_add(out, (uint64_t[]){(uint64_t)PERF_CONTEXT_USER, departure.pc}, 16);
    buffer_add(out, (uint32_t[]){4, 0}, KERNELS_RAW_BYTES);
    if (attr->sample_type & PERF_SAMPLE_REGS_USER)
        record_builder_u64(out, PERF_SAMPLE_REGS_ABI_NONE);
    if (attr->sample_type & PERF_SAMPLE_STACK_USER)
        record_builder_u64(out, 0);
    if (attr->sample_type & PERF_SAMPLE_CGROUP)
        record_builder_u64(out, departure.cgroup);
    record_builder_end(out, start);
}

/* 0 for a thread of the kernel. */
static uint64_t user_pc(const struct perf_event_attr *attr, const void *bytes)
{
    struct perf_record record = record_builder_read(bytes);
    record.attr = attr;
    struct perf_sample sample = perf_read_sample(&record);
    if (sample.registers.left && (attr->sample_regs_user & BIT(PC_REGISTER)))
        return bytes_u64(sample.registers.at +
                         8 * (size_t)__builtin_popcountll(attr->sample_regs_user & (BIT(PC_REGISTER) - 1)));
    return sample.callchain.left >= 16 ? bytes_u64(sample.callchain.at + 8) : 0; /* after PERF_CONTEXT_USER */
}

void interval_record_write(const struct perf_event_attr *attr, const void *sample, struct interval interval,
                           struct buffer *out)
{
    size_t start = out->count, raw = raw_at(sample), rest = raw + KERNELS_RAW_BYTES;
    buffer_add(out, sample, raw);
    buffer_add(out, (uint32_t[]){OFF_CPU_RAW_BYTES, interval.state}, 8);
    record_builder_u64(out, interval.ran);
    buffer_add(out, (const uint8_t *)sample + rest, record_builder_size(sample) - rest);
    record_builder_end(out, start);
    char *record = out->at + start;
    set_word(record, TIME_AT, interval.end);
    set_word(record, PERIOD_AT, interval.off);
    uint64_t pc = user_pc(attr, sample);
    if (pc) {
        set_word(record, IP_AT, pc);
        memcpy(record + MISC_AT, &(uint16_t){PERF_RECORD_MISC_USER}, 2);
    }
}

void interval_record_copy(const struct perf_event_attr *attr, const void *record, uint64_t least_wait,
                          struct buffer *out)
{
    const uint8_t *bytes = record;
    struct perf_record read = record_builder_read(record);
    bool in_user_code = (read.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER;
    if (!in_user_code || bytes_u64(bytes + PERIOD_AT) >= least_wait) {
        buffer_add(out, record, read.size);
        return;
    }
    struct departure where = {{read.trailer.pid, read.trailer.tid},
                              read.trailer.cpu,
                              bytes_u64(read.body.at),
                              bytes_u64(bytes + IP_AT),
                              attr->sample_type & PERF_SAMPLE_CGROUP ? record_builder_sample_cgroup(record)
                                                                     : 0};
    const uint8_t *raw = bytes + raw_at(bytes);
    struct interval interval = {(enum thread_activity)bytes_u32(raw + 4), bytes_u64(raw + 8),
                                bytes_u64(bytes + PERIOD_AT), read.trailer.time};
    struct buffer made = {0};
    interval_record_make_sample(attr, where, &made);
    interval_record_write(attr, made.at, interval, out);
    buffer_free(&made);
}

void interval_record_clip(void *record, uint64_t floor)
{
    const uint8_t *bytes = record;
    size_t ran_at = raw_at(bytes) + 8;
    uint64_t room = bytes_u64(bytes + TIME_AT) - floor, off = MIN(bytes_u64(bytes + PERIOD_AT), room);
    set_word(record, PERIOD_AT, off);
    set_word(record, ran_at, MIN(bytes_u64(bytes + ran_at), room - off));
}
