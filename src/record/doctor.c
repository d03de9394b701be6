#include "record/doctor.h"

#include "decode/base/text.h"
#include "decode/spe/packets/source.h"
#include "record/cache/cache_usage.h"
#include "record/events/event_fds.h"
#include "record/host/diagnose.h"
#include "record/host/etm_caps.h"
#include "record/host/size.h"

#include <inttypes.h>
#include <sys/utsname.h>
#include <unistd.h>

enum {
    LABEL_WIDTH = 18,
    TEXT_WIDTH = 60,
};

void doctor_line(struct buffer *out, const char *label, const char *text)
{
    do {
        size_t length = text_wrap(text, TEXT_WIDTH);
        buffer_format(out, "%-*s%.*s\n", LABEL_WIDTH, label, (int)length, text);
        text += length + (text[length] == ' ');
        label = "";
    } while (*text);
}

static void list_cpus(const struct id_list *cpus, struct buffer *out)
{
    const int *ids = cpus->ids.at;
    for (size_t start = 0, end; start < cpus->ids.count; start = end + 1) {
        for (end = start; end + 1 < cpus->ids.count && ids[end + 1] == ids[end] + 1;)
            end++;
        buffer_format(out, end > start ? "%s%d-%d" : "%s%d", start ? "," : "", ids[start], ids[end]);
    }
}

static void describe_unit(const struct pmu *pmu, struct buffer *out)
{
    struct buffer text = {0};
    const struct cpu_model *model =
        pmu->cpus.ids.count ? cpu_model_find(host_midr(pmu->cpus.ids.at[0])) : NULL;
    buffer_text(&text, "CPUs ");
    list_cpus(&pmu->cpus, &text);
    buffer_format(&text, "; %s; least period %" PRIu64 "; data sources %s",
                  model ? model->name : "unknown model", pmu->min_interval,
                  model && model->table != TABLE_NONE ? "known" : "inferred");
    doctor_line(out, pmu->name, buffer_string(&text));
    buffer_free(&text);
}

static void describe_units(const struct host *host, struct buffer *out)
{
    struct id_list without = {0};
    struct buffer text = {0};
    VEC_EACH (pmu, host->pmus)
        describe_unit(pmu, out);
    VEC_EACH (cpu, host->online.ids) {
        bool served = false;
        VEC_EACH (pmu, host->pmus)
            served |= id_list_has(&pmu->cpus, *cpu);
        if (!served)
            VEC_PUSH(without.ids, *cpu);
    }
    if (host->pmus.count)
        list_cpus(&without, &text);
    else
        buffer_format(&text, "no: %s", diagnose_no_spe(host));
    if (text.count)
        doctor_line(out, host->pmus.count ? "CPUs without SPE" : "Arm SPE", buffer_string(&text));
    buffer_free(&text);
    VEC_FREE(without.ids);
}

/* Said beside another cause too, so that one reboot is enough. */
static void describe_kpti(const struct host *host, struct buffer *out)
{
    if (!host->arm64 || host->pmus.count)
        return;
    struct platform platform = platform_of_host();
    const char *kpti = platform_why_kpti(&platform);
    if (kpti && kpti != platform_why_no_spe(&platform) && (platform.has_device || !platform.virtual_machine))
        doctor_line(out, "Also", kpti);
}

static void try_request(const struct host *host, const char *label, const struct request *request,
                        struct buffer *out)
{
    struct plan plan;
    struct events events = {0};
    struct error error;
    struct buffer text = {0};
    if (plan_make(&plan, host, request, &error) && events_open(&events, &plan, getpid(), &error)) {
        buffer_format(&text, "yes: %s, in rings of %" PRIu64 " KiB",
                      plan.traces == AUX_ARM_SPE ? "SPE" : plan.events.at[0].name,
                      (plan.traces ? plan.aux_bytes : plan.data_bytes) >> 10);
        buffer_text(&text, plan.shrunk ? " ('ulimit -l' allows no more)" : "");
        if (plan.traces == AUX_ARM_SPE && request->call_graph)
            buffer_format(&text, "; estimated from samples of %s", plan.no_cycles ? "cpu-clock" : "cycles");
        else if (plan.traces == AUX_ARM_SPE &&
                 !(plan.events.at[0].wide.attr.sample_type & PERF_SAMPLE_PHYS_ADDR))
            buffer_text(&text, "; no physical addresses, which need root and -a, -G or --per-thread");
        buffer_text(&text, plan.no_kernel
                               ? "; user code only, as the kernel needs root or perf_event_paranoid=1"
                               : "");
    } else {
        buffer_format(&text, "no: %s", error.text);
    }
    doctor_line(out, label, buffer_string(&text));
    buffer_free(&text);
    events_close(&events);
    plan_free(&plan);
}

static void describe_tracers(const struct pmu *pmu, struct buffer *out)
{
    struct buffer text = {0};
    char *sinks = pmu_list(pmu, "sinks");
    buffer_text(&text, "CPUs ");
    list_cpus(&pmu->cpus, &text);
    buffer_format(&text, "; %s; sinks %s", etm_name(pmu, pmu->cpus.ids.at[0]), sinks);
    doctor_line(out, pmu->name, buffer_string(&text));
    free(sinks);
    buffer_free(&text);
}

static void try_format(const struct host *host, enum aux_kind kind, const char *event, struct buffer *out)
{
    const char *lack = diagnose_lack(host, kind);
    if (!lack && kind == AUX_CORESIGHT)
        describe_tracers(&host->coresight, out);
    char *text = lack ? alloc_format("no: %s", lack) : NULL;
    if (text)
        doctor_line(out, diagnose_format_name(kind), text);
    else
        try_request(host, diagnose_format_name(kind), &(struct request){.event = event}, out);
    free(text);
}

/* The path and the command are not wrapped, so that they can be copied. */
static void describe_cache(struct buffer *out)
{
    struct cache_usage usage = cache_usage_find();
    buffer_format(out, "%-*s", LABEL_WIDTH, "Build-ID cache");
    text_escape(out, usage.folder ? usage.folder : "none; recordings keep no code");
    uint64_t bytes = cache_usage_bytes(&usage);
    if (usage.folder)
        buffer_format(out, " holds %s", size_to_text(bytes).text);
    buffer_char(out, '\n');
    if (bytes) {
        doctor_line(
            out, "",
            "record copies each build that runs there, to name its code after it is rebuilt or removed. "
            "This empties it:");
        buffer_format(out, "%-*s%s\n", LABEL_WIDTH, "", usage.command);
    }
    cache_usage_free(&usage);
}

void doctor_report(struct buffer *out)
{
    struct host host;
    struct utsname system = {0};
    host_inspect(&host);
    uname(&system);
    char *text =
        alloc_format("%s, Linux %s, %zu CPUs", system.machine, system.release, host.online.ids.count);
    doctor_line(out, "Machine", text);
    free(text);
    describe_units(&host, out);
    describe_kpti(&host, out);
    try_request(&host, "A command, or -p", &(struct request){0}, out);
    try_request(&host, "All CPUs (-a)", &(struct request){.all_cpus = true}, out);
    try_request(&host, "Call stacks (-g)", &(struct request){.call_graph = CALL_GRAPH_FRAME_POINTERS}, out);
    try_request(&host, "A cgroup (-G)",
                &(struct request){.cgroup = host.cgroups.mount ? host.cgroups.mount : "/"}, out);
    try_format(&host, AUX_CORESIGHT, "cs_etm//", out);
    try_format(&host, AUX_INTEL_PT, "intel_pt//", out);
    if (host.own_pid_namespace)
        doctor_line(out, "PID namespace",
                    "threads are told apart by switch records, and those outside have no pid");
    describe_cache(out);
    host_free(&host);
}
