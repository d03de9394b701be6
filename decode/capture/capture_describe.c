/* What a scanned capture says of itself, and the catalog's rows for that. */
#include "decode/capture/capture.h"

#include "decode/base/text.h"
#include "decode/perf/off_cpu_record.h"

const char *capture_arch(const struct capture *capture)
{
    const char *arch = capture->file.features.arch;
    return arch || !capture->format ? arch : capture->format->arch;
}

bool arch_is_narrow(const char *arch)
{
    static const char *const names[] = {"arm", "i386", "i486", "i586",   "i686",
                                        "x86", "mips", "ppc",  "riscv32"};
    bool narrow = arch && text_starts_with(arch, "armv");
    for (size_t i = 0; i < LENGTH(names); i++)
        narrow |= text_same(arch, names[i]);
    return narrow;
}

bool capture_arch_is_narrow(const struct capture *capture)
{
    return arch_is_narrow(capture_arch(capture));
}

uint64_t capture_wall_clock(const struct capture *capture)
{
    /* Under -k the feature is about the chosen clock, while trace is stamped on perf's own. */
    return capture_has_trace(capture) && !capture->clocks_agree ? 0 : capture->file.features.wall_clock;
}

const struct perf_event_attr *capture_attr_of_pmu(const struct capture *capture, uint64_t type)
{
    VEC_EACH (attr, capture->file.attrs)
        if (attr->type == type)
            return attr;
    return NULL;
}

struct origin capture_describe_pmu(const struct capture *capture, uint64_t type, const char *name,
                                   int32_t cpu)
{
    const struct perf_event_attr *attr = capture_attr_of_pmu(capture, type);
    bool named = attr && perf_file_event_name(&capture->file, attr);
    return (struct origin){cpu, ABSENT, named ? perf_event_label(&capture->file, attr) : alloc_string(name),
                           alloc_string(name), .latency_limit = ABSENT};
}

const struct cpu_schedule *capture_schedule(const struct capture *capture, const struct ring *ring,
                                            int32_t cpu)
{
    const struct cpu_schedule *schedule = schedule_cpu(&capture->schedule, cpu);
    /* A CPU-wide event starts once, so without switches ITRACE_START names only the first of many tasks. */
    bool starts_once = !capture->tracks_switches && ring->tid == -1;
    return schedule && (schedule->has_switches || !starts_once) ? schedule : NULL;
}

static bool is_off_cpu(const struct capture *capture, const struct perf_event_attr *attr)
{
    return off_cpu_is_event(&capture->file, attr, capture->recorder_flags & RECORDER_IS_SPESCOPE);
}

char *capture_format(const struct capture *capture)
{
    if (capture_has_trace(capture))
        return alloc_string(capture->format->name);
    const struct perf_event_attr *only = NULL;
    size_t events = 0;
    VEC_EACH (attr, capture->file.attrs) {
        if ((attr->type != PERF_TYPE_SOFTWARE || attr->config != PERF_COUNT_SW_DUMMY) &&
            !is_off_cpu(capture, attr)) {
            only = attr;
            events++;
        }
    }
    char *name = events == 1 ? perf_event_label(&capture->file, only) : alloc_format("%zu events", events);
    char *format =
        alloc_format("%s%s", name, capture->recorder_flags & RECORDER_NO_TRACE_PMU ? " (no trace PMU)" : "");
    free(name);
    return format;
}

/* perf gives such an event no period, and simpleperf one that is never reached. */
static bool is_member(const struct perf_event_attr *attr)
{
    return (attr->read_format & PERF_FORMAT_GROUP) && (!attr->sample_period || attr->sample_period >> 62);
}

static struct origin describe_origin(const struct capture *capture, struct intern_key key)
{
    if (capture->format && key.tag == 1) {
        struct origin origin = capture->format->origin(capture, key.word);
        origin.precise = ABSENT;
        return origin;
    }
    const struct perf_event_attr *attr = &capture->file.attrs.at[key.tag - 2];
    return (struct origin){.cpu = (int64_t)key.word,
                           ABSENT,
                           is_off_cpu(capture, attr) ? alloc_string(OFF_CPU_EVENT)
                                                     : perf_event_label(&capture->file, attr),
                           alloc_optional(perf_event_pmu(&capture->file, attr)),
                           .latency_limit = ABSENT,
                           .is_member = is_member(attr),
                           .precise = (int64_t)attr->precise_ip};
}

/* Trace may have a name that is not its attr's, but then its PMU has only one. */
static const struct perf_event_attr *find_attr(const struct perf_file *file, const struct origin *origin)
{
    const struct perf_event_attr *of_pmu = NULL;
    for (size_t i = 0; i < file->attrs.count; i++) {
        const struct perf_event_attr *attr = &file->attrs.at[i];
        if (i < file->labels.texts.count && text_same(string_pool_text(&file->labels, i), origin->event))
            return attr;
        if (origin->precise == ABSENT && origin->pmu && text_same(perf_event_pmu(file, attr), origin->pmu))
            of_pmu = attr;
    }
    return of_pmu;
}

/* How the event was set up decides which captures can be compared. */
static void describe_settings(const struct capture *capture, struct origin *origin)
{
    const struct perf_event_attr *attr = find_attr(&capture->file, origin);
    origin->every = capture->options.every;
    if (!attr)
        return;
    origin->levels = (attr->exclude_user ? 0 : RECORDS_USER) | (attr->exclude_kernel ? 0 : RECORDS_KERNEL);
    origin->config = attr->config;
    origin->config1 = attr->config1;
    origin->config2 = attr->config2;
}

bool capture_publish(struct capture *capture, struct error *error)
{
    if (capture->op_classes.keys.overflowed || capture->numbering.locations.hashed.overflowed ||
        capture->numbering.tasks.overflowed || capture->numbering.frames.overflowed)
        return FAIL(error,
                    "holds more than %d distinct code addresses, call paths, threads or kinds of sample",
                    INTERN_LIMIT);
    numbering_publish(&capture->numbering, &capture->history, &capture->catalog);
    code_publish(&capture->code, &capture->catalog);
    op_classes_publish(&capture->op_classes, capture->format ? capture->format->unpack_op_class : NULL,
                       &capture->catalog);
    for (size_t i = capture->catalog.origins.count; i < capture->origins.keys.count; i++) {
        VEC_PUSH(capture->catalog.origins, describe_origin(capture, capture->origins.keys.at[i]));
        describe_settings(capture, &VEC_LAST(capture->catalog.origins));
    }
    topology_publish(&capture->file.features.topology, &capture->catalog);
    for (; capture->catalog.recorded_snapshots < capture->snapshots; capture->catalog.recorded_snapshots++)
        VEC_PUSH(capture->catalog.snapshots.all, (struct snapshot){0});
    for (size_t i = capture->catalog.hits.count; i < capture->recorder_meta.hits.count; i++)
        VEC_PUSH(capture->catalog.hits, capture->recorder_meta.hits.at[i]);
    recorder_meta_name_snapshots(&capture->recorder_meta, &capture->catalog.snapshots);
    return true;
}
