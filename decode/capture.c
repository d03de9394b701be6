#include "decode/capture.h"

#include "decode/sideband.h"
#include "decode/spe/kind.h"

#include <sys/stat.h>

static bool scan_records(struct capture *capture, struct progress *progress, struct error *error)
{
    enum {
        REPORT_BYTES = 1 << 20
    };
    struct perf_records records;
    struct perf_record record;
    bool ok = true;
    progress_begin(progress, "Reading tasks and maps", capture->file.data_end);
    perf_records_begin(&records, &capture->file);
    for (uint64_t reported = 0; ok && perf_records_next(&records, &record);) {
        sideband_take(capture, &record);
        if (records.next - reported >= REPORT_BYTES) {
            ok = progress_step(progress, records.next - reported, error);
            reported = records.next;
        }
    }
    capture->counts.damage = records.damage;
    capture->counts.damage_at = records.next;
    return perf_records_end(&records, error) && ok;
}

static bool check_contents(const struct capture *capture, struct error *error)
{
    static const char *const kinds[] = {
        [AUX_INTEL_PT] = "Intel PT", "Intel BTS",     "CoreSight",
        [5] = "s390 sampling",       "HiSilicon PTT", "PowerPC DTL",
    };
    uint32_t kind = capture->aux_kind;
    if (kind == AUX_NONE && capture->counts.damage)
        return FAIL(error, "damaged perf.data: %s at byte %llu, before any trace", capture->counts.damage,
                    (unsigned long long)capture->counts.damage_at);
    if (kind == AUX_NONE)
        return FAIL(error, "holds no Arm SPE trace; record one with: perf record -e arm_spe// -- COMMAND");
    if (kind != AUX_ARM_SPE)
        return FAIL(error, "holds %s trace, and this version of spescope decodes only Arm SPE",
                    kind < LENGTH(kinds) ? kinds[kind] : "an unknown kind of");
    if (capture->bad_info)
        return FAIL(error,
                    "its description of the SPE hardware is damaged, or newer than this version of spescope");
    if (capture->compressed)
        return FAIL(error, "recorded with perf record -z, which this version of spescope does not read");
    return true;
}

static void read_attrs(struct capture *capture)
{
    bool timed = false, other_clock = false;
    VEC_EACH (attr, capture->file.attrs) {
        timed |= attr->sample_id_all && (attr->sample_type & PERF_SAMPLE_TIME);
        other_clock |= attr->use_clockid;
        capture->tracks_switches |= attr->context_switch;
    }
    capture->history.by_position = !timed;
    capture->clocks_agree = timed && capture->clock.known && !other_clock;
}

static bool open_raw(struct capture *capture, int fd, struct error *error)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return FAIL_ERRNO(error, "cannot read");
    capture->file.fd = fd;
    capture->file.size = (uint64_t)status.st_size;
    rings_add_chunk(&capture->rings, 0, -1, -1, (struct chunk){.size = capture->file.size});
    return capture->file.size > 0 || FAIL(error, "the file is empty");
}

bool capture_open(struct capture *capture, int fd, struct capture_options options, struct progress *progress,
                  struct error *error)
{
    *capture = (struct capture){.options = options, .machine.forced_midr = options.midr};
    sideband_init(capture);
    rings_init(&capture->rings);
    history_init(&capture->history);
    numbering_init(&capture->numbering);
    intern_init(&capture->kinds, (struct intern_key){0, 0});
    catalog_init(&capture->catalog);
    bool ok = options.raw_spe ? open_raw(capture, fd, error)
                              : perf_file_open(&capture->file, fd, error) &&
                                    scan_records(capture, progress, error) && check_contents(capture, error);
    if (!ok)
        return false;
    read_attrs(capture);
    sideband_settle(capture);
    rings_plan(&capture->rings);
    VEC_EACH (ring, capture->rings.all) {
        ring->origin = (uint32_t)capture->catalog.origins.count;
        VEC_PUSH(capture->catalog.origins, machine_origin(&capture->machine, &capture->file, ring->cpu));
    }
    return true;
}

bool capture_publish(struct capture *capture, struct error *error)
{
    if (capture->kinds.overflowed || capture->numbering.locations.overflowed ||
        capture->numbering.tasks.overflowed)
        return FAIL(error, "holds more than %d distinct code addresses, threads or kinds of sample",
                    INTERN_LIMIT);
    numbering_publish(&capture->numbering, &capture->history, &capture->catalog);
    for (size_t i = capture->catalog.kinds.count; i < capture->kinds.keys.count; i++)
        VEC_PUSH(capture->catalog.kinds, spe_kind_describe(capture->kinds.keys.at[i]));
    return true;
}

void capture_close(struct capture *capture)
{
    perf_file_close(&capture->file);
    machine_free(&capture->machine);
    rings_free(&capture->rings);
    history_free(&capture->history);
    schedule_free(&capture->schedule);
    keymap_free(&capture->object_keys);
    names_free(&capture->paths);
    numbering_free(&capture->numbering);
    intern_free(&capture->kinds);
    catalog_free(&capture->catalog);
}
