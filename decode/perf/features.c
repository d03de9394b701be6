#include "decode/perf/features.h"

#include "decode/base/text.h"
#include "decode/perf/abi/format.h"
#include "decode/perf/recorder_records.h"

enum {
    FEATURE_PMU_CAPS = 31
};

static char *read_string(struct cursor *in)
{
    uint32_t size = cursor_u32(in);
    const uint8_t *text = cursor_take(in, size);
    return text ? alloc_substring((const char *)text, size) : NULL;
}

static void replace_string(char **field, struct cursor *in)
{
    free(*field);
    *field = read_string(in);
}

static void add_build_id(struct perf_features *features, uint16_t misc, struct cursor *entry)
{
    cursor_i32(entry);
    const uint8_t *id = cursor_take(entry, 24);
    unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (!id || mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER)
        return;
    size_t size = misc & MISC_BUILD_ID_SIZE ? id[BUILD_ID_BYTES] : BUILD_ID_BYTES;
    char *path = alloc_substring((const char *)entry->at, entry->left);
    struct build_id listed = build_id_from_bytes(id, size);
    uint32_t number = string_pool_add(&features->build_id_paths, path);
    if (number == features->build_ids.count) {
        VEC_PUSH(features->build_ids, listed);
        VEC_PUSH(features->build_id_counts, 1);
    } else if (!build_id_equal(&features->build_ids.at[number], &listed)) {
        features->build_id_counts.at[number] = 0;
    } else if (features->build_id_counts.at[number]) {
        features->build_id_counts.at[number]++;
    }
    free(path);
}

static void read_build_ids(struct perf_features *features, struct cursor *in)
{
    for (const uint8_t *header; in->left && (header = cursor_take(in, RECORD_HEADER_SIZE));) {
        size_t size = (size_t)bytes_u16(header + 6) - RECORD_HEADER_SIZE;
        const uint8_t *body = cursor_take(in, size);
        if (body)
            add_build_id(features, bytes_u16(header + 4), &(struct cursor){.at = body, .left = size});
    }
}

static void read_event_names(struct perf_features *features, struct cursor *in)
{
    uint32_t count = cursor_u32(in), attr_size = cursor_u32(in);
    for (size_t i = 0; i < MIN(count, EVENT_LIMIT) && !in->overrun; i++) {
        cursor_take(in, attr_size);
        uint64_t ids = cursor_u32(in);
        char *name = read_string(in);
        cursor_take(in, 8 * ids);
        if (i == features->event_names.count)
            VEC_PUSH(features->event_names, NULL);
        if (features->event_names.at[i]) /* our recorder gives them twice */
            free(name);
        else
            features->event_names.at[i] = name;
    }
}

static bool is_heard_of(uint64_t feature)
{
    return feature <= FEATURE_LAST_OF_PERF ||
           (feature >= FEATURE_FIRST_OF_SIMPLEPERF && feature <= FEATURE_INIT_MAP) ||
           (feature >= FEATURE_FIRST_OF_HIPERF && feature <= FEATURE_LAST_OF_HIPERF);
}

static void read_pmus(struct perf_features *features, struct cursor *in)
{
    for (uint32_t count = cursor_u32(in); count && !in->overrun; count--) {
        uint32_t type = cursor_u32(in);
        char *name = read_string(in);
        if (name && features->pmus.count < PMU_LIMIT && !perf_features_pmu(features, type))
            VEC_PUSH(features->pmus, (struct perf_pmu){.type = type, .name = name});
        else
            free(name);
    }
}

/* Each PMU's name follows its capabilities. */
static void read_capabilities(struct perf_features *features, struct cursor *in)
{
    for (uint32_t pmus = cursor_u32(in); pmus && !in->overrun; pmus--) {
        uint64_t least = 0;
        for (uint32_t count = cursor_u32(in); count && !in->overrun; count--) {
            char *name = read_string(in), *value = read_string(in);
            if (value && text_same(name, "min_interval") && !text_to_number(value, &least))
                least = 0;
            free(name);
            free(value);
        }
        char *name = read_string(in);
        VEC_EACH (pmu, features->pmus)
            pmu->min_interval = text_same(pmu->name, name) ? least : pmu->min_interval;
        free(name);
    }
}

uint64_t perf_features_min_interval(const struct perf_features *features, uint32_t type)
{
    VEC_EACH (pmu, features->pmus)
        if (pmu->type == type)
            return pmu->min_interval;
    return 0;
}

/* Whether it is one string, as hiperf writes it, and no list. A list's first string begins with its length,
 * which has a zero byte. */
static bool is_one_string(struct cursor in)
{
    uint32_t size = cursor_u32(&in);
    return size && size <= in.left && memchr(in.at, 0, size) == in.at + size - 1 && size > sizeof size;
}

/* Options end at "--", or at the second word in a row, after "perf record", that is not one. */
static void read_command_line(struct perf_features *features, struct cursor *in)
{
    if (is_one_string(*in))
        return;
    bool after_option = true, in_options = true;
    for (uint32_t i = 0, count = cursor_u32(in); i < count && !in->overrun; i++) {
        char *word = read_string(in);
        if (word && i >= 2) {
            in_options &= strcmp(word, "--") != 0 && (after_option || word[0] == '-');
            features->snapshot_option |=
                in_options && (text_starts_with(word, "-S") || text_starts_with(word, "--snapshot"));
            after_option = word[0] == '-';
        }
        free(word);
    }
}

/* The header's comes last in the recording and is read first. */
static void add_moment(struct perf_features *features, struct clock_pair moment)
{
    while (features->moments.count && (VEC_LAST(features->moments).own >= moment.own ||
                                       VEC_LAST(features->moments).monotonic >= moment.monotonic))
        features->moments.count--;
    VEC_PUSH(features->moments, moment);
}

/* Our recorder adds a magic and CLOCK_MONOTONIC to what perf writes. */
static void read_clock(struct perf_features *features, struct cursor *in)
{
    uint32_t version = cursor_u32(in);
    cursor_u32(in); /* which clock */
    uint64_t wall = cursor_u64(in), own = cursor_u64(in);
    if (version == 1 && !in->overrun)
        features->wall_clock = wall - own;
    if (version == 1 && in->left >= 16 && cursor_u64(in) == META_MAGIC)
        add_moment(features, (struct clock_pair){own, cursor_u64(in)});
}

bool perf_features_wanted(uint64_t feature)
{
    struct perf_features scratch = {0};
    /* Every feature that we read fails on a cursor that has already run out. */
    bool wanted =
        !perf_features_read(&scratch, feature, (struct cursor){.at = (const uint8_t *)"", .overrun = true});
    perf_features_free(&scratch);
    return wanted;
}

bool perf_features_read(struct perf_features *features, uint64_t feature, struct cursor content)
{
    switch (feature) {
    case FEATURE_BUILD_ID: read_build_ids(features, &content); break;
    case FEATURE_HOSTNAME: replace_string(&features->hostname, &content); break;
    case FEATURE_OSRELEASE: replace_string(&features->release, &content); break;
    case FEATURE_NUMA_TOPOLOGY: topology_read_cpus(&features->topology, &content); break;
    case FEATURE_CACHE: topology_read_caches(&features->topology, &content); break;
    case FEATURE_MEM_TOPOLOGY: topology_read_memory(&features->topology, &content); break;
    case FEATURE_CLOCK_DATA: read_clock(features, &content); break;
    case FEATURE_ARCH: replace_string(&features->arch, &content); break;
    case FEATURE_CPUID: replace_string(&features->cpuid, &content); break;
    case FEATURE_EVENT_DESC: read_event_names(features, &content); break;
    case FEATURE_PMU_MAPPINGS: read_pmus(features, &content); break;
    case FEATURE_PMU_CAPS: read_capabilities(features, &content); break;
    case FEATURE_CMDLINE: read_command_line(features, &content); break;
    case FEATURE_DIR_FORMAT: features->has_parts = cursor_u64(&content) == 1; break;
    case FEATURE_HIPERF_STACK_TABLE: stack_table_read(&features->stack_table, &content); break;
    case FEATURE_SIMPLEPERF_FILE:
    case FEATURE_SIMPLEPERF_FILE2:
    case FEATURE_HIPERF_FILES: file_symbols_read(&features->symbols, feature, &content); break;
    case FEATURE_META_INFO:
        features->simpleperf = true;
        event_types_read_meta_info(&features->event_types, &content);
        break;
    default: features->unknown += !is_heard_of(feature); return true;
    }
    return !content.overrun;
}

struct build_id perf_features_build_id(const struct perf_features *features, const char *path)
{
    uint32_t number = string_pool_find(&features->build_id_paths, path);
    return number == HASH_INDEX_NONE ? (struct build_id){{0}} : features->build_ids.at[number];
}

const char *perf_features_pmu(const struct perf_features *features, uint32_t type)
{
    VEC_EACH (pmu, features->pmus)
        if (pmu->type == type)
            return pmu->name;
    return NULL;
}

void perf_features_free(struct perf_features *features)
{
    free(features->hostname);
    free(features->release);
    free(features->arch);
    topology_free(&features->topology);
    free(features->cpuid);
    VEC_EACH (pmu, features->pmus)
        free(pmu->name);
    VEC_FREE(features->pmus);
    VEC_FREE(features->moments);
    VEC_EACH (name, features->event_names)
        free(*name);
    VEC_FREE(features->event_names);
    file_symbols_free(&features->symbols);
    event_types_free(&features->event_types);
    stack_table_free(&features->stack_table);
    string_pool_free(&features->build_id_paths);
    VEC_FREE(features->build_ids);
    VEC_FREE(features->build_id_counts);
}
