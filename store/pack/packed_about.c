/* What a pack says of the whole capture: its health, and its `about` row. */
#include "store/pack/packing.h"

#include "decode/base/text.h"

#include <time.h>
#include <unistd.h>

#define PACK_ITEM "pack"

/* The details of these name no process, file or machine. Any other item's may. */
/* clang-format off */
static const char *const impersonal_items[] = {
    "allocations", "bad_packets", "bad_records", "blind_returns", "branch_entries", "collisions",
    "cut_call_chains", "cut_records", "cut_stack_copies", "damaged_file", "deep_forks", "dropped_stacks",
    "duplicates", "estimated_stacks", "events", "instructions", "kernel_only_stacks", "lost",
    "lost_allocations", "marked_snapshots", "mismatches", "missing_trace", "no_source_table", "off_cpu",
    "off_cpu_sums", "off_cpu_without_stack", "one_frame_stacks", "overflows", "partial", "partial_stacks",
    "samples", "sampling_bias", "saturated", "short_stacks", "skipped_hits", "trace_ids", "truncated",
    "unattributed", "unknown_features", "unknown_records", "unknown_threads", "unknown_trace_id",
    "unmatched_stacks", "unsynced", "untimed"};
/* clang-format on */

static bool is_impersonal(const struct diagnostic *fact)
{
    bool found = strcmp(fact->item, "missing_code") == 0 && !fact->count;
    for (size_t i = 0; i < LENGTH(impersonal_items); i++)
        found |= strcmp(fact->item, impersonal_items[i]) == 0;
    return found;
}

void packing_make_health(struct packing *packing, struct catalog *catalog)
{
    bool is_careful = packing->summary.is_filtered || packing->redactor.is_on;
    if (packing->summary.is_filtered)
        VEC_PUSH(
            catalog->facts,
            (struct diagnostic){alloc_string(PACK_ITEM), (int64_t)packing->selection.samples, 0,
                                alloc_string("Samples that a filter chose for this pack. The counts before "
                                             "'unresolved' are of the whole capture."),
                                NULL});
    VEC_EACH (fact, packing->session->store->catalog.facts) {
        if (strcmp(fact->item, PACK_ITEM) == 0 || (is_careful && strcmp(fact->item, "missing_file") == 0))
            continue;
        bool is_kept = !is_careful || is_impersonal(fact);
        VEC_PUSH(catalog->facts,
                 (struct diagnostic){alloc_string(fact->item), fact->count, fact->warning,
                                     alloc_string(is_kept ? redactor_name(&packing->redactor, fact->detail)
                                                          : "The details are left out of this pack."),
                                     is_kept ? alloc_optional(fact->advice) : NULL});
    }
}

/* Its content is no capture's, so no import takes it for a store to reuse or to move. */
struct metadata packing_make_metadata(const struct packing *packing)
{
    const struct metadata *from = &packing->session->store->metadata;
    bool hides = packing->redactor.is_on;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    char *id = alloc_format("%llx-%lx-%x", (long long)now.tv_sec, now.tv_nsec, getpid());
    return (struct metadata){
        .id = id,
        .content = alloc_format("pack %s", id),
        .capture = alloc_optional(hides ? "redacted" : from->capture),
        .host = hides ? NULL : alloc_optional(from->host),
        .format = alloc_optional(from->format),
        .arch = alloc_optional(from->arch),
        .reach = REACH_NAMED_PLACES,
        .demangle = from->demangle,
        .times_agree = from->times_agree,
        .wall_clock = from->wall_clock,
        .line_bytes = from->line_bytes,
        .page_bytes = from->page_bytes,
    };
}
