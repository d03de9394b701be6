#include "decode/itrace/itrace_health.h"

#include "decode/capture/diagnostics.h"
#include "decode/capture/health.h"

#include <inttypes.h>

static void describe_ranges(struct capture *capture, const struct decode_counts *counts)
{
    struct buffer text = {0};
    if (counts->instructions) {
        buffer_text(&text, "One sample is a range of instructions that ran in a row within one function. Its "
                           "weight counts them.");
    } else if (counts->trace_bytes) {
        buffer_text(&text, "No instruction could be decoded from the ");
        buffer_thousands(&text, counts->trace_bytes);
        buffer_text(&text, " bytes of trace; the items below say why.");
    } else {
        buffer_text(&text, "The capture holds no trace.");
    }
    if (counts->instructions && capture->options.every > 1) {
        buffer_format(&text, " --every kept 1 in %" PRIu64 " of the ", capture->options.every);
        buffer_thousands(&text, counts->records);
        buffer_text(&text, " ranges and scaled their weights, which are therefore estimates.");
    }
    health_describe_samples(capture, counts, &text);
    diagnostics_add(
        capture, "instructions", counts->instructions, NO_ADVICE,
        alloc_string("Instructions that were decoded. Those in gaps are not counted, nor guessed at."));
}

struct wanted {
    uint64_t misses;
    const char *path; /* or NULL */
    char *detail;
    bool in_kernel;
};

static int most_first(const void *left, const void *right)
{
    const struct wanted *a = left, *b = right;
    return a->misses != b->misses ? COMPARE(b->misses, a->misses) : strcmp(a->detail, b->detail);
}

static char *describe_file(const struct object *object, const struct code_file *file)
{
    if (!object->path)
        return alloc_string(
            "Outside every map: the capture does not say what code was at these addresses, or which "
            "process ran it.");
    struct buffer text = {0};
    buffer_text(&text, object->path);
    if (object->build_id)
        buffer_format(&text, " (build ID %s)", object->build_id);
    if (object->kind == OBJECT_JIT)
        buffer_text(&text,
                    ": code made at run time can be followed only where a jitdump has it, as it was at "
                    "that time and address.");
    else if (object->kind == OBJECT_KERNEL)
        buffer_text(
            &text,
            ": the kernel's code is not at hand. Name it with --vmlinux, record with perf record --kcore, "
            "or trace only user code (//u).");
    else if (object->kind == OBJECT_MODULE)
        buffer_text(&text,
                    ": a module's code is complete only once the kernel has loaded it. Record with perf "
                    "record --kcore, or trace only user code (//u).");
    else if (file->image)
        buffer_format(
            &text,
            ": no code at these addresses was found. Name a folder with the file that ran with --symfs.");
    else
        buffer_format(&text, ": %s", file->note ? file->note : "not found.");
    return buffer_take(&text);
}

static char *summarize(const struct wanted *files, size_t count)
{
    enum {
        MOST_NAMES = 12
    };
    if (!count)
        return alloc_string("All the code that the trace led to was at hand.");
    struct buffer text = {0};
    buffer_text(&text, "Times that the trace led into code that is not at hand: ");
    for (size_t i = 0; i < MIN(count, MOST_NAMES); i++)
        buffer_format(&text, "%s%s", i ? ", " : "",
                      files[i].path ? files[i].path : "addresses outside every map");
    buffer_text(&text, count > MOST_NAMES ? " and more." : ".");
    buffer_text(&text, " What ran from there to the next address in known code is left out. ");
    buffer_text(&text, files[0].in_kernel
                           ? "For the kernel and its modules, record with perf record --kcore."
                           : "Supply the files with --symfs, and the capture is decoded again.");
    return buffer_take(&text);
}

static void describe_missing_code(struct capture *capture)
{
    VEC(struct wanted) files = {0};
    uint64_t total = 0;
    for (size_t number = 0; number < capture->code.files.count; number++) {
        const struct code_file *file = &capture->code.files.at[number];
        const struct object *object = &capture->catalog.objects.at[number];
        total += file->misses;
        if (file->misses)
            VEC_PUSH(files, (struct wanted){file->misses, object->path, describe_file(object, file),
                                            catalog_object_is_kernel(object)});
    }
    VEC_SORT(files, most_first);
    diagnostics_add(capture, "missing_code", total,
                    files.count && files.at[0].in_kernel ? "record with perf record --kcore"
                                                         : "supply the files with --symfs",
                    summarize(files.at, files.count));
    VEC_EACH (file, files)
        diagnostics_add(capture, "missing_file", file->misses, NO_ADVICE, file->detail);
    VEC_FREE(files);
}

static void describe_damage(struct capture *capture, const struct decode_counts *counts)
{
    diagnostics_if_any(
        capture, "blind_returns", counts->blind_returns, "supply the missing code with --symfs",
        "Returns that the trace gives no address for, because it expects their calls to have been "
        "followed; but "
        "those lay before a gap. What ran up to the next address is left out.");
    diagnostics_always(
        capture, "bad_packets", counts->bad_packets, "see 'spescope dump'", "Every packet was understood.",
        "Packets that made no sense. The trace up to the next synchronization point is left out. "
        "'spescope dump' "
        "shows them.");
    diagnostics_always(
        capture, "mismatches", counts->mismatches, "supply the code that ran with --symfs",
        "The trace never contradicted the code.",
        "Times that the trace contradicted the code, so decoding skipped ahead. The trace is damaged, or the "
        "code that ran is not the code in the file, as with a kernel that patches itself.");
    diagnostics_if_any(
        capture, "unsynced", counts->unsynced_bytes, NO_ADVICE,
        "Bytes of trace that could not be decoded for want of a synchronization point before them: "
        "at the start "
        "of a snapshot, and after a loss or damage.");
}

static uint64_t bytes_not_in_file(const struct capture *capture)
{
    uint64_t promised = capture->options.growing ? 0 : capture->counts.streamed_bytes;
    VEC_EACH (ring, capture->rings.all)
        VEC_EACH (chunk, ring->chunks)
            promised -= ring->index == RING_OF_SAMPLES ? 0 : MIN(promised, chunk->size);
    return promised;
}

static void describe_losses(struct capture *capture, const struct decode_counts *counts)
{
    const struct scan_counts *scan = &capture->counts;
    diagnostics_always(
        capture, "overflows", counts->overflows, "trace less code", "The trace unit kept up.",
        "Times that the hardware made trace faster than it could write it, and dropped some. Trace "
        "less: only "
        "user code (//u), or a range of addresses.");
    diagnostics_always(
        capture, "truncated", scan->truncated, "use a larger -m,SIZE", "The trace buffer never filled up.",
        "Times that the trace buffer filled up and trace was lost, so counts are too low. Record "
        "with a larger "
        "buffer (-m,64M), or take snapshots (-S).");
    diagnostics_always(capture, "partial", scan->partial, "use a larger -m,SIZE",
                       "The hardware reported no gaps.",
                       "Stretches of trace that the kernel flagged as having gaps, so counts are too low.");
    diagnostics_if_any(capture, "missing_trace", bytes_not_in_file(capture),
                       "record again, and let the recorder finish",
                       "Bytes of trace that the kernel announced, and that are not in the file. The recorder "
                       "dropped them, or "
                       "did not finish.");
    diagnostics_always(
        capture, "duplicates", counts->duplicates, NO_ADVICE, "No trace came twice.",
        "Bytes of trace that a later snapshot of the ring held again. They are counted once, in the first.");
    health_describe_lost(capture);
}

void flow_describe_health(struct capture *capture, const struct decode_counts *counts,
                          struct flow_advice advice)
{
    describe_ranges(capture, counts);
    describe_missing_code(capture);
    health_describe_tasks(capture, counts, advice.threads);
    if (counts->untimed)
        diagnostics_add(
            capture, "untimed", counts->untimed, NO_ADVICE,
            alloc_format(
                "Samples without a time on the capture's clock. Maps are those at the end of each sample's "
                "stretch of trace, which can be wrong where an address was used for other code before. %s",
                advice.times));
    describe_damage(capture, counts);
    describe_losses(capture, counts);
}
