/* Reads the jitdumps of a capture's processes before their samples are decoded, relates their clocks to the
 * capture's, and makes an object for each version of their code. */
#include "decode/capture/anonymous.h"

#include "decode/base/search.h"
#include "decode/capture/diagnostics.h"
#include "decode/elf/image_state.h"
#include "decode/jit/jitdump.h"
#include "decode/jit/jitdump_cache.h"
#include "decode/symbols/lookup.h"

#include <time.h>

/* The JVM reports code some time after it has begun to run. */
#define SLACK UINT64_C(1000000000)

enum {
    VERSION_LIMIT = 32768, /* of all dumps, since each is a row of the catalog */
    DRIFT_FRACTION = 1000, /* twice the most by which the kernel lets NTP change the clock's frequency */
};

struct dump_reading {
    uint64_t stamp;
    uint32_t versions; /* that have objects */
    uint64_t damaged, excess;
    uint64_t untimed; /* loads that overlap others, and that no time tells from them */
};

static bool has_exact_times(const struct capture *capture)
{
    return !capture->history.by_position && (!capture_has_trace(capture) || capture->clocks_agree);
}

/* Whether all events are timed by perf's own clock, or else all by CLOCK_MONOTONIC. */
static bool uses_clock(const struct capture *capture, bool monotonic)
{
    VEC_EACH (attr, capture->file.attrs)
        if (attr->use_clockid != monotonic || (monotonic && attr->clockid != CLOCK_MONOTONIC))
            return false;
    return !capture->history.by_position;
}

/* Roughly. 0 if the clocks cannot be related. */
static uint64_t to_monotonic(const struct capture *capture, uint64_t time)
{
    const struct perf_features *features = &capture->file.features;
    if (uses_clock(capture, true))
        return time;
    if (!features->moments.count || !uses_clock(capture, false))
        return 0;
    size_t after = UPPER_BOUND(features->moments.at, features->moments.count, own, time);
    const struct clock_pair *near = &features->moments.at[after - (after > 0)];
    return time - near->own + near->monotonic;
}

struct jit_dump_map jit_dumps_describe_map(const struct capture *capture, uint64_t object, uint32_t space)
{
    const struct object *file = &capture->catalog.objects.at[object];
    uint64_t born = capture->history.spaces.all.at[space].born;
    uint64_t from = born ? to_monotonic(capture, born) : 0;
    uint64_t until = capture->options.growing ? 0 : to_monotonic(capture, capture->latest_time);
    return (struct jit_dump_map){.path = file->path,
                                 .device = file->device,
                                 .inode = file->inode,
                                 .generation = file->generation,
                                 .from = from - MIN(from, SLACK),
                                 .until = until && capture->latest_time ? until + SLACK : 0};
}

static bool find_clock(const struct capture *capture, const struct jitdump *dump, struct jit_clock *clock)
{
    if (!has_exact_times(capture))
        return false;
    if (dump->header.counter_times) {
        clock->counter = capture->clock;
        return capture->clock.known && uses_clock(capture, false);
    }
    VEC_EACH (moment, capture->file.features.moments)
        VEC_PUSH(clock->moments, *moment);
    return clock->moments.count ? uses_clock(capture, false) : uses_clock(capture, true);
}

/* V8 maps its dump before it writes the first load, and writes the last before it exits. The capture has
 * the times of the map and the exit, so the offset between the clocks lies within two bounds. */
static bool bound_clock(const struct capture *capture, const struct jitdump *dump, uint32_t space,
                        struct jit_clock *clock)
{
    const struct map *map = &capture->catalog.maps.at[capture->mappings.anonymous.spaces.at[space].dump_map];
    const struct process *process = &capture->history.processes.at[space];
    if (!has_exact_times(capture) || capture->file.features.moments.count || !dump->header.by_v8 ||
        dump->header.counter_times || !dump->loads.count || !map->time || map->pid != process->pid ||
        process->ended <= map->time)
        return false;
    uint64_t life = process->ended - map->time, drift = MIN(life / DRIFT_FRACTION, map->time),
             written = VEC_LAST(dump->loads).time - dump->first_time;
    if (written > life + drift)
        return false;
    VEC_PUSH(clock->moments, (struct clock_pair){map->time - drift, dump->first_time});
    clock->doubt = life + 2 * drift - written;
    return true;
}

/* A process in a time namespace has another CLOCK_MONOTONIC, and some runtimes write no times. */
static bool clock_fits(const struct capture *capture, const struct jit_timeline *timeline, uint32_t space)
{
    uint64_t first = jit_clock_convert(&timeline->clock, timeline->dump->first_time);
    uint64_t born = capture->history.spaces.all.at[space].born;
    return timeline->dump->first_time && first >= born - MIN(born, SLACK) &&
           (!capture->latest_time || first <= capture->latest_time + SLACK);
}

/* It has the file name of the object that maps have, so that a process has one `dso` of JIT code. Its path
 * keeps apart the instructions of versions that have one name and address. */
static uint32_t version_object(struct capture *capture, uint64_t object, uint32_t version)
{
    const char *own = capture->catalog.objects.at[object].path;
    char *path = version == JITDUMP_NO_CODE
                     ? alloc_string(own)
                     : alloc_format("/[version %u]/%s", version, own + (own[0] == '/'));
    uint64_t number = mappings_jit_version(capture, path, object, version);
    struct object *objects = capture->catalog.objects.at;
    if (!objects[number].processes)
        objects[number].processes = alloc_string(objects[object].processes);
    free(path);
    return (uint32_t)number;
}

static void add_objects(struct jit_dumps *dumps, struct capture *capture, uint64_t object,
                        struct jit_timeline *timeline, struct dump_reading *reading)
{
    uint32_t wanted =
        timeline->dump->versions > 1 || timeline->dump->excess.count ? timeline->dump->versions : 0;
    dumps->versions -= reading->versions;
    reading->versions = (uint32_t)MIN(wanted, VERSION_LIMIT - dumps->versions);
    dumps->versions += reading->versions;
    timeline->no_code = version_object(capture, object, JITDUMP_NO_CODE);
    for (uint32_t version = 1; version <= reading->versions; version++)
        VEC_PUSH(timeline->objects, version_object(capture, object, version));
}

static void take_dump(struct jit_dumps *dumps, struct capture *capture, const struct jit_object *jit,
                      struct jitdump *dump, struct dump_reading *reading)
{
    struct jit_timeline *timeline = alloc_zeroed(1, sizeof *timeline);
    timeline->dump = jitdump_share(dump);
    jit_versions_set(&capture->numbering.jit, jit->object, timeline);
    bool exact = find_clock(capture, dump, &timeline->clock);
    bool timed = exact ? clock_fits(capture, timeline, jit->space)
                       : bound_clock(capture, dump, jit->space, &timeline->clock);
    if (timed)
        add_objects(dumps, capture, jit->object, timeline, reading);
    else
        jit_versions_set(&capture->numbering.jit, jit->object, NULL);
    reading->damaged = dump->damaged;
    reading->excess = dump->excess.count;
    reading->untimed = 0;
    VEC_EACH (load, dump->loads) {
        bool lacks_object = load->overlapped && load->version > reading->versions;
        reading->excess += timed && lacks_object;
        reading->untimed += !(timed && exact) && load->overlapped;
    }
}

/* Samples are decoded again if another dump turns up. */
static void read_dump(struct jit_dumps *dumps, struct capture *capture, const struct jit_object *jit,
                      struct dump_reading *reading)
{
    struct symbol_search search = mappings_search(capture);
    struct object object = capture->catalog.objects.at[jit->object];
    uint64_t stamp = lookup_jitdump_stamp(&object, &search);
    if (stamp == reading->stamp)
        return;
    reading->stamp = stamp;
    object.note = NULL;
    search.needs = NEED_CODE;
    struct image *image = search_object(&object, &search);
    bool found = image && image->jitdump;
    if (found)
        take_dump(dumps, capture, jit, image->jitdump, reading);
    code_prepare(&capture->code, &capture->catalog, search);
    code_depend_on(&capture->code, &capture->catalog, (uint32_t)jit->object, found);
    image_close(image);
    free(object.note);
}

void jit_dumps_settle(struct jit_dumps *dumps, struct capture *capture)
{
    const struct anonymous *anonymous = &capture->mappings.anonymous;
    for (size_t i = 0; i < anonymous->objects.count; i++) {
        if (!anonymous->spaces.at[anonymous->objects.at[i].space].dump)
            continue;
        while (dumps->readings.count <= i)
            VEC_PUSH(dumps->readings, (struct dump_reading){0});
        dumps->cache = dumps->cache ? dumps->cache : jitdump_cache_create();
        read_dump(dumps, capture, &anonymous->objects.at[i], &dumps->readings.at[i]);
    }
}

void jit_dumps_describe(struct capture *capture)
{
    struct dump_reading all = {0};
    struct hash_index seen = {.width = 1}; /* a process may have several objects, and has one dump */
    VEC_EACH (reading, capture->mappings.dumps.readings) {
        uint32_t known = seen.count;
        if (hash_index_add(&seen, &reading->stamp) < known)
            continue;
        all.damaged += reading->damaged;
        all.excess += reading->excess;
        all.untimed += reading->untimed;
    }
    hash_index_free(&seen);
    diagnostics_if_any(
        capture, "bad_jitdump_records", all.damaged,
        capture->options.growing ? NO_ADVICE : "let the runtime exit",
        "Records of jitdump files that are damaged or cut, and were left out; several in a row count as one. "
        "Their code has no name, or that of the code which it replaced. A runtime that still runs, or was "
        "killed, has not written its last records.");
    diagnostics_if_any(
        capture, "untimed_jit_code", all.untimed, NO_ADVICE,
        "Pieces of JIT code that shared their addresses with others, in a jitdump whose clock cannot be "
        "related exactly to the capture's. Where that leaves a doubt, an address has a name only if "
        "all its code had the same. Record with spescope record, or with perf record -k mono.");
    diagnostics_if_any(
        capture, "excess_jit_code", all.excess, "record a younger process",
        "Pieces of JIT code that have no name, because a jitdump has more of them, or reuses an "
        "address more often, than can be indexed.");
}

void jit_dumps_free(struct jit_dumps *dumps)
{
    jitdump_cache_destroy(dumps->cache);
    VEC_FREE(dumps->readings);
}
