#include "record/preamble.h"

#include "decode/perf/notes.h"
#include "record/wire.h"

#include <inttypes.h>
#include <sys/utsname.h>
#include <unistd.h>

#define MODEL_BITS 0xFF0FFFF0U

enum {
    ENTRIES_IN_A_RECORD = 1024
};

uint32_t preamble_attr_size(const struct events *events)
{
    uint32_t size = 0;
    VEC_EACH (event, events->plan->events)
        size = MAX(size, event->wide.attr.size);
    return size;
}

void preamble_attr(const struct events *events, size_t event, struct buffer *out)
{
    union wide_attr wide = events->plan->events.at[event].wide;
    wide.attr.size = preamble_attr_size(events);
    buffer_add(out, wide.bytes, wide.attr.size);
}

size_t preamble_ids(const struct events *events, size_t event, struct buffer *out)
{
    size_t before = out->count;
    VEC_EACH (tap, events->taps)
        if (tap->event == event)
            wire_u64(out, tap->id);
    return (out->count - before) / 8;
}

static void add_string(struct buffer *out, const char *text)
{
    wire_u32(out, (uint32_t)(strlen(text) / 64 + 1) * 64);
    wire_text(out, text, 64);
}

static void add_event_names(const struct events *events, bool with_ids, struct buffer *out)
{
    wire_u32(out, (uint32_t)events->plan->events.count);
    wire_u32(out, preamble_attr_size(events));
    for (size_t event = 0; event < events->plan->events.count; event++) {
        struct buffer ids = {0};
        preamble_attr(events, event, out);
        wire_u32(out, with_ids ? (uint32_t)preamble_ids(events, event, &ids) : 0);
        add_string(out, events->plan->events.at[event].name);
        buffer_add(out, ids.at, ids.count);
        buffer_free(&ids);
    }
}

static void add_pmus(const struct host *host, struct buffer *out)
{
    wire_u32(out, (uint32_t)host->pmus.count + 1);
    wire_u32(out, PERF_TYPE_SOFTWARE);
    add_string(out, "software");
    VEC_EACH (pmu, host->pmus) {
        wire_u32(out, pmu->type);
        add_string(out, pmu->name);
    }
}

static bool add_midr(uint64_t midr, struct buffer *out)
{
    char *text = alloc_format("0x%016" PRIx64, midr);
    if (midr)
        add_string(out, text);
    free(text);
    return midr;
}

bool preamble_feature(const struct events *events, unsigned feature, bool with_ids, struct buffer *out)
{
    const struct host *host = events->plan->host;
    struct utsname system = {0};
    uname(&system);
    switch (feature) {
    case FEATURE_HOSTNAME: add_string(out, system.nodename); return true;
    case FEATURE_OSRELEASE: add_string(out, system.release); return true;
    case FEATURE_ARCH: add_string(out, system.machine); return true;
    case FEATURE_NRCPUS:
        wire_u32(out, (uint32_t)MAX(sysconf(_SC_NPROCESSORS_CONF), VEC_LAST(host->online.ids) + 1));
        wire_u32(out, (uint32_t)host->online.ids.count);
        return true;
    case FEATURE_CPUID: return add_midr(host_midr(host->online.ids.at[0]), out);
    case FEATURE_EVENT_DESC: add_event_names(events, with_ids, out); return true;
    case FEATURE_PMU_MAPPINGS: add_pmus(host, out); return true;
    default: return false;
    }
}

static void add_clock(const volatile struct perf_event_mmap_page *page, struct buffer *out)
{
    uint64_t words[6];
    uint32_t sequence;
    do {
        sequence = __atomic_load_n(&page->lock, __ATOMIC_ACQUIRE);
        const uint64_t now[] = {
            page->time_shift, page->time_mult,
            page->time_zero,  page->time_cycles,
            page->time_mask,  (uint64_t)page->cap_user_time_zero | (uint64_t)page->cap_user_time_short << 8};
        memcpy(words, now, sizeof words);
    } while ((sequence & 1) || __atomic_load_n(&page->lock, __ATOMIC_SEQ_CST) != sequence);
    if (!(words[5] & 1))
        return;
    size_t start = wire_begin(out, RECORD_TIME_CONV, 0);
    buffer_add(out, words, sizeof words);
    wire_end(out, start);
}

static void add_id_index(const struct events *events, struct buffer *out)
{
    for (size_t first = 0; first < events->taps.count; first += ENTRIES_IN_A_RECORD) {
        size_t count = MIN(ENTRIES_IN_A_RECORD, events->taps.count - first),
               start = wire_begin(out, RECORD_ID_INDEX, 0);
        wire_u64(out, count);
        for (const struct tap *tap = events->taps.at + first; count--; tap++)
            buffer_add(out, (int64_t[]){(int64_t)tap->id, (int64_t)tap->ring, tap->cpu, tap->tid}, 32);
        wire_end(out, start);
    }
}

static bool cpus_are_alike(const struct host *host)
{
    uint64_t first = host_midr(host->online.ids.at[0]);
    VEC_EACH (cpu, host->online.ids)
        if ((host_midr(*cpu) ^ first) & MODEL_BITS)
            return false;
    return true;
}

static void add_cpu_block(const struct host *host, int cpu, struct buffer *out)
{
    uint64_t block[] = {SPE_INFO_CPU_MAGIC, (uint64_t)cpu, 4, host_midr(cpu), UINT64_MAX, 0, 0};
    VEC_EACH (pmu, host->pmus) {
        if (id_list_has(&pmu->cpus, cpu)) {
            block[4] = pmu->type;
            block[5] = pmu->min_interval;
        }
    }
    buffer_add(out, block, sizeof block);
}

/* Version 1 unless the CPUs differ, because older perf knows no other. */
static void add_spe_info(const struct plan *plan, bool alike, struct buffer *out)
{
    size_t cpus = MIN(plan->host->online.ids.count, ENTRIES_IN_A_RECORD),
           start = wire_begin(out, RECORD_AUXTRACE_INFO, 0);
    uint64_t type = plan->events.at[0].wide.attr.type;
    wire_u64(out, AUX_ARM_SPE);
    if (alike)
        buffer_add(out, (uint64_t[]){type, 0}, 16);
    else
        buffer_add(out, (uint64_t[]){2, 4, type, cpus}, 32);
    for (size_t i = 0; !alike && i < cpus; i++)
        add_cpu_block(plan->host, plan->host->online.ids.at[i], out);
    wire_end(out, start);
}

static size_t begin_note(struct buffer *out, enum note_kind kind, uint64_t word)
{
    size_t start = wire_begin(out, RECORD_FINISHED_ROUND, 0);
    buffer_add(out, (uint64_t[]){NOTE_MAGIC, kind, word}, 24);
    return start;
}

void preamble_records(const struct events *events, struct buffer *out)
{
    const struct plan *plan = events->plan;
    bool alike = cpus_are_alike(plan->host);
    add_clock(events->rings.at[0].control, out);
    add_id_index(events, out);
    if (plan->traces)
        add_spe_info(plan, alike, out);
    unsigned flags = NOTED | (plan->host->own_pid_namespace ? NOTED_FOREIGN_TIDS : 0) |
                     (alike ? NOTED_CPUS_ALIKE : 0) | (plan_fell_back(plan) ? NOTED_NO_TRACE_PMU : 0);
    wire_end(out, begin_note(out, NOTE_FLAGS, flags));
    for (unsigned feature = 0; feature < FEATURE_AUXTRACE; feature++) {
        size_t start = begin_note(out, NOTE_FEATURE, feature);
        if (preamble_feature(events, feature, false, out))
            wire_end(out, start);
        else
            out->count = start;
    }
}
