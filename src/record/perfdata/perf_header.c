#include "record/perfdata/perf_header.h"

#include "record/perfdata/cpu_caches.h"
#include "record/perfdata/numa.h"
#include "record/synth/record_builder.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

#define SYSTEM "/sys/devices/system"

enum {
    NOTE_BYTES = 60000 /* a multiple of 8 that fits in a record */
};

static void read_uuid(const char *name, char *text, size_t size)
{
    char *found = host_read("/proc/sys/kernel/random/%s", name);
    snprintf(text, size, "%s", found ? found : "");
    free(found);
}

void perf_header_begin(struct perf_header *header, const struct events *events)
{
    *header = (struct perf_header){.events = events};
    wall_clock_measure(&header->moment);
    read_uuid("boot_id", header->identity.boot, sizeof header->identity.boot);
    read_uuid("uuid", header->identity.recording, sizeof header->identity.recording);
    numa_describe_cpus(SYSTEM, &header->node_cpus);
    numa_describe_memory(SYSTEM, &header->node_memory);
    cpu_caches_describe(SYSTEM, &header->caches);
}

void perf_header_free(struct perf_header *header)
{
    buffer_free(&header->node_cpus);
    buffer_free(&header->node_memory);
    buffer_free(&header->caches);
    buffer_free(&header->build_ids);
}

uint32_t perf_header_attr_size(const struct events *events)
{
    uint32_t size = 0;
    VEC_EACH (event, events->plan->events)
        size = MAX(size, event->wide.attr.size);
    return size;
}

void perf_header_attr(const struct events *events, size_t event, struct buffer *out)
{
    const struct planned_event *planned = &events->plan->events.at[event];
    union wide_attr wide = planned->wide;
    wide.attr.size = perf_header_attr_size(events);
    if (planned->tracks && !planned->off_cpu) { /* its samples, if it takes any, stay out of the file */
        wide.attr.config = PERF_COUNT_SW_DUMMY;
        wide.attr.sample_period = 1;
        wide.attr.sample_type &= ~(uint64_t)PERF_SAMPLE_CGROUP;
    }
    buffer_add(out, wide.bytes, wide.attr.size);
}

size_t perf_header_ids(const struct events *events, size_t event, struct buffer *out)
{
    size_t before = out->count;
    VEC_EACH (event_fd, events->event_fds)
        if (event_fd->event == event)
            record_builder_u64(out, event_fd->id);
    return (out->count - before) / 8;
}

static void add_event_names(const struct events *events, bool with_ids, struct buffer *out)
{
    record_builder_u32(out, (uint32_t)events->plan->events.count);
    record_builder_u32(out, perf_header_attr_size(events));
    for (size_t event = 0; event < events->plan->events.count; event++) {
        struct buffer ids = {0};
        perf_header_attr(events, event, out);
        record_builder_u32(out, with_ids ? (uint32_t)perf_header_ids(events, event, &ids) : 0);
        record_builder_string(out, events->plan->events.at[event].name);
        buffer_add(out, ids.at, ids.count);
        buffer_free(&ids);
    }
}

static void add_pmu(const struct pmu *pmu, struct buffer *out)
{
    if (!pmu->name)
        return;
    record_builder_u32(out, pmu->type);
    record_builder_string(out, pmu->name);
}

static void add_pmus(const struct host *host, struct buffer *out)
{
    record_builder_u32(out, (uint32_t)host->pmus.count + 1 + !!host->coresight.name + !!host->pt.name);
    add_pmu(&(struct pmu){.name = "software", .type = PERF_TYPE_SOFTWARE}, out);
    VEC_EACH (pmu, host->pmus)
        add_pmu(pmu, out);
    add_pmu(&host->coresight, out);
    add_pmu(&host->pt, out);
}

static uint64_t x86_number(const char *label)
{
    char *text = host_find(label, "/proc/cpuinfo");
    uint64_t number = text ? strtoull(text, NULL, 10) : 0;
    free(text);
    return number;
}

/* A PT decoder works round a CPU's errata by its model. */
static void add_cpu_id(const struct host *host, struct buffer *out)
{
    uint64_t midr = host_midr(host->online.ids.at[0]);
    char *text = midr          ? alloc_format("0x%016" PRIx64, midr)
                 : host->intel ? alloc_format("GenuineIntel,%" PRIu64 ",%" PRIu64 ",%" PRIu64,
                                              x86_number("cpu family\t:"), x86_number("model\t\t:"),
                                              x86_number("stepping\t:"))
                               : NULL;
    if (text)
        record_builder_string(out, text);
    free(text);
}

static void add_clock(struct wall_clock_moment moment, struct buffer *out)
{
    if (!moment.since_1970)
        return;
    record_builder_u32(out, 1);
    record_builder_u32(out, UINT32_MAX); /* no clockid stands for perf's own clock */
    record_builder_u64(out, moment.since_1970);
    record_builder_u64(out, moment.own);
    buffer_add(out, (uint64_t[]){META_MAGIC, moment.monotonic}, 16); /* the clock of jitdumps */
}

bool perf_header_feature(const struct perf_header *header, unsigned feature, bool with_ids,
                         struct buffer *out)
{
    const struct host *host = header->events->plan->host;
    struct utsname system = {0};
    size_t before = out->count;
    uname(&system);
    switch (feature) {
    case FEATURE_BUILD_ID: buffer_add(out, header->build_ids.at, header->build_ids.count); break;
    case FEATURE_HOSTNAME: record_builder_string(out, system.nodename); break;
    case FEATURE_OSRELEASE: record_builder_string(out, system.release); break;
    case FEATURE_ARCH: record_builder_string(out, system.machine); break;
    case FEATURE_NRCPUS:
        record_builder_u32(out, (uint32_t)MAX(sysconf(_SC_NPROCESSORS_CONF), VEC_LAST(host->online.ids) + 1));
        record_builder_u32(out, (uint32_t)host->online.ids.count);
        break;
    case FEATURE_CPUID: add_cpu_id(host, out); break;
    case FEATURE_EVENT_DESC: add_event_names(header->events, with_ids, out); break;
    case FEATURE_NUMA_TOPOLOGY: buffer_add(out, header->node_cpus.at, header->node_cpus.count); break;
    case FEATURE_PMU_MAPPINGS: add_pmus(host, out); break;
    case FEATURE_CACHE: buffer_add(out, header->caches.at, header->caches.count); break;
    case FEATURE_MEM_TOPOLOGY: buffer_add(out, header->node_memory.at, header->node_memory.count); break;
    case FEATURE_CLOCK_DATA: add_clock(header->moment, out); break;
    default: break;
    }
    return out->count > before;
}

void perf_header_note_feature(const struct perf_header *header, unsigned feature, struct buffer *out)
{
    struct buffer content = {0};
    perf_header_feature(header, feature, false, &content);
    for (size_t at = 0; at < content.count; at += NOTE_BYTES) {
        bool last = content.count - at <= NOTE_BYTES;
        size_t start = record_builder_begin_note(out, last ? META_FEATURE : META_FEATURE_PART);
        if (last)
            record_builder_u64(out, feature);
        buffer_add(out, content.at + at, MIN(content.count - at, NOTE_BYTES));
        record_builder_end(out, start);
    }
    buffer_free(&content);
}
