/* The diagnostics about time off the CPU. */
#include "decode/capture/health.h"

#include "decode/capture/diagnostics.h"

void health_describe_off_cpu(struct capture *capture, const struct decode_counts *counts)
{
    if (counts->off_cpu_samples)
        diagnostics_add(
            capture, "off_cpu", counts->off_cpu_samples, NO_ADVICE,
            alloc_format(
                "Samples of time off the CPU, besides the others; the filter event=off-cpu picks them.%s",
                capture->counts.lost_records && capture->recorder_flags
                    ? " Where records were lost, each thread's time is left out until its next switch."
                    : ""));
    if (counts->off_cpu_without_stack == counts->off_cpu_samples)
        diagnostics_if_any(
            capture, "off_cpu_without_stack", counts->off_cpu_without_stack, "record as root",
            "Samples with the time off the CPU, but no stack to say where. A thread leaves the CPU in "
            "the kernel, so its stack needs root, CAP_PERFMON, or perf_event_paranoid at 1 or less.");
    else
        diagnostics_if_any(
            capture, "off_cpu_without_stack", counts->off_cpu_without_stack, NO_ADVICE,
            "Samples with the time off the CPU, but no stack to say where: the thread left the CPU "
            "before recording began, or the recorder had no right to sample in the kernel.");
    diagnostics_if_any(
        capture, "off_cpu_sums", counts->off_cpu_sums, NO_ADVICE,
        "Samples in which perf has added up all of a thread's waits at one stack. They have no time, "
        "so timelines and filters on time leave them out.");
}
