/* Intel PT as a trace format. */
#include "decode/itrace/itrace_health.h"
#include "decode/pt/hardware.h"
#include "decode/pt/pt.h"
#include "decoders.h"

#ifdef HAVE_LIBIPT
#include <intel-pt.h>

static char *describe_library(void)
{
    struct pt_version version = pt_library_version();
    return alloc_format("libipt %u.%u.%u", version.major, version.minor, version.patch);
}

static struct origin describe_ring(const struct capture *capture, uint64_t ring)
{
    const struct pt_hardware *hardware = capture->hardware;
    return capture_describe_pmu(capture, hardware->pmu, "intel_pt", capture->rings.all.at[ring].cpu);
}

static void describe_health(struct capture *capture, const struct decode_counts *by_ring,
                            const struct decode_counts *all)
{
    (void)by_ring;
    flow_describe_health(
        capture, all,
        (struct flow_advice){
            {"record with --switch-events", "Record with --switch-events and tsc=1, or with --per-thread."},
            "Record per CPU with tsc=1."});
}
#endif

const struct trace_format pt_format = {
    .name = "Intel PT",
    .arch = "x86_64",
#if defined(__x86_64__) || defined(__i386__)
    .package = "libipt-dev",
#else
    .package = "libipt from its source (Debian has libipt-dev only for x86)",
#endif
#ifdef HAVE_LIBIPT
    .library = describe_library,
    .create_hardware = pt_hardware_create,
    .destroy_hardware = free,
    .read_info = pt_hardware_read,
    .traces_calls = true,
    .overlap = overlap_by_content,
    .create_decoder = pt_reader_create,
    .destroy_decoder = pt_reader_destroy,
    .decode = pt_samples_decode,
    .origin = describe_ring,
    .health = describe_health,
    .list = pt_list_packets,
#endif
};
