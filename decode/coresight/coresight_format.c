/* CoreSight as a trace format. */
#include "decode/base/buffer.h"
#include "decode/capture/diagnostics.h"
#include "decode/coresight/coresight.h"
#include "decode/coresight/tracers.h"
#include "decode/itrace/flow.h"
#include "decode/itrace/itrace_health.h"
#include "decoders.h"

#include <inttypes.h>

#ifdef HAVE_OPENCSD
#include <opencsd/c_api/opencsd_c_api.h>

static char *describe_library(void)
{
    return alloc_format("OpenCSD %s", ocsd_get_version_str());
}

static struct origin describe_cpu(const struct capture *capture, uint64_t cpu)
{
    const struct tracers *tracers = capture->hardware;
    const struct tracer *tracer = tracers_of_cpu(tracers, (int32_t)cpu);
    struct origin origin = capture_describe_pmu(capture, tracers->pmu, "cs_etm", (int32_t)cpu);
    if (tracer && tracers_id(tracers, tracer))
        origin.trace_id = tracers_id(tracers, tracer);
    return origin;
}

static void describe_ids(struct capture *capture)
{
    const struct tracers *tracers = capture->hardware;
    struct buffer text = {0};
    uint64_t count = 0;
    VEC_EACH (tracer, tracers->all) {
        if (!tracer->bytes || !tracers_id(tracers, tracer))
            continue;
        buffer_text(&text, count++ ? "; " : "");
        buffer_format(&text, "0x%02x is CPU %d, with %" PRIu64 " bytes", tracers_id(tracers, tracer),
                      tracer->cpu, tracer->bytes);
    }
    if (count)
        buffer_format(&text, ". They are from %s.",
                      tracers->ids_given ? "the kernel's AUX_OUTPUT_HW_ID records" : "the file's header");
    else
        buffer_text(&text, "No CPU with a trace ID wrote any trace.");
    diagnostics_add(capture, "trace_ids", count, NO_ADVICE, buffer_take(&text));
}

static void describe_unknown_ids(struct capture *capture, uint64_t bytes)
{
    const struct tracers *tracers = capture->hardware;
    struct buffer text = {0};
    for (unsigned id = 0; bytes && id < TRACE_IDS; id++)
        if (tracers->unknown_ids[id])
            buffer_format(
                &text, "%s0x%02x",
                text.count ? ", " : "Bytes of trace with an ID that the capture gives to no one CPU (", id);
    buffer_text(
        &text, bytes ? "). They are left out. Another session may have shared the sink, or records were lost."
                     : "Every trace ID is known.");
    diagnostics_add(capture, "unknown_trace_id", bytes, "record with no other trace session running",
                    buffer_take(&text));
}

static void describe_health(struct capture *capture, const struct decode_counts *by_ring,
                            const struct decode_counts *all)
{
    (void)by_ring;
    flow_describe_health(
        capture, all,
        (struct flow_advice){{"record with contextid", "Record with contextid, or with --per-thread."},
                             "Only timestamps from the CPU's own timer can be converted."});
    diagnostics_if_any(
        capture, "collisions", capture->counts.collisions, "use a larger -m,SIZE",
        "Times that the trace buffer wrapped before the kernel could stop it, which leaves a gap.");
    describe_ids(capture);
    describe_unknown_ids(capture, all->unknown_id_bytes);
}
#endif

const struct trace_format coresight_format = {
    .name = "CoreSight",
    .arch = "aarch64",
    .package = "libopencsd-dev",
    .positions_count_up = true,
#ifdef HAVE_OPENCSD
    .library = describe_library,
    .create_hardware = tracers_create,
    .destroy_hardware = tracers_destroy,
    .read_info = tracers_read,
    .take_hardware_id = tracers_take_id,
    .traces_calls = true,
    .overlap = overlap_by_position,
    .create_decoder = flow_create,
    .destroy_decoder = free,
    .decode = coresight_samples_decode,
    .origin = describe_cpu,
    .health = describe_health,
    .list = coresight_list_packets,
#endif
};
