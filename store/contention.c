#include "store/contention.h"

#include "decode/inspect/width.h"
#include "store/counters.h"
#include "store/data_names.h"
#include "store/inspector.h"
#include "store/prepared.h"

#include <elf.h>

enum {
    ACCESSES_LIMIT = 1 << 18,
    NAMES_SHOWN = 4,
};

static const enum column line_keys[LINE_KEYS] = {COLUMN_DATA_PID, COLUMN_MAPPING, COLUMN_CACHE_LINE};

enum {
    SAMPLES,
    PEER_LOADS,
    PEER_CYCLES,
    CYCLES,
    TIMED,
    SATURATED,
    NOT_FIRST_NS, /* from here on, maxima */
    LAST_NS,
    REFERENCE,
    WORDS,
};

struct reading {
    struct contention_request request;
    struct contention *contention;
    struct keymap lines;
    uint64_t *maybe;          /* a bit for each hash of a line's address */
    struct counters accesses; /* (line, thread, offset and use, location) */
    atomic_bool overflowed;
};

static int most_peer_loads_first(const void *left, const void *right)
{
    const struct contended_line *a = left, *b = right;
    for (size_t i = LINE_KEYS; a->peer_loads == b->peer_loads && i + 1; i--)
        if (a->key[i] != b->key[i])
            return COMPARE(a->key[i], b->key[i]);
    return COMPARE(b->peer_loads, a->peer_loads);
}

static void keep_best(struct contention *contention, size_t count)
{
    VEC_SORT(contention->lines, most_peer_loads_first);
    contention->left_out += contention->lines.count - MIN(contention->lines.count, count);
    contention->lines.count = MIN(contention->lines.count, count);
}

static bool take_line(void *context, const uint64_t *key, const struct measured *group, struct error *error)
{
    (void)error;
    struct reading *reading = context;
    struct contended_line line = {.peer_loads = group->tally->ops.counts[OPS_PEER_LOADS]};
    memcpy(line.key, key, sizeof line.key);
    VEC_PUSH(reading->contention->lines, line);
    if (reading->contention->lines.count >= 2 * reading->request.lines + 4096)
        keep_best(reading->contention, reading->request.lines);
    return true;
}

static bool choose_lines(struct store *store, struct reading *reading, struct progress *progress,
                         struct error *error)
{
    struct filter filter = {0};
    struct grouping grouping = {.filter = &filter, .key_count = LINE_KEYS, .needs = NEEDS_OPS};
    memcpy(grouping.keys, line_keys, sizeof line_keys);
    filter_append(&filter, reading->request.filter);
    bool ok =
        filter_parse(&filter, reading->request.any_line ? "vaddr!=none" : "peer=1 vaddr!=none", error) &&
        groups_run(store, &grouping, take_line, reading, progress, error);
    filter_free(&filter);
    keep_best(reading->contention, reading->request.lines);
    return ok;
}

enum {
    MAYBE_BITS = 20
};

static uint64_t line_hash(uint64_t address)
{
    return address / LINE_BYTES * 0x9E3779B97F4A7C15U >> (64 - MAYBE_BITS);
}

/* Deselects the samples that are on other lines, and gives the line of each of the rest. */
static void narrow_to_lines(const struct reading *reading, struct scan *scan, uint32_t *lines)
{
    const struct located *located = atlas_locate(scan->store->prepared->atlas, scan);
    const uint8_t *present = scan_field(scan, FIELD_VADDR).present;
    const uint64_t *tasks = scan_field(scan, FIELD_TASK).values;
    for (size_t i = 0, count = scan->count; i < count; i++) {
        uint64_t hash = line_hash(located->addresses[i]), shared = located->shared[i];
        scan->keep[i] = present[i] & (uint8_t)(reading->maybe[hash / 64] >> hash % 64);
        if (!scan->keep[i])
            continue;
        int64_t pid = shared ? ABSENT : scan->store->catalog.tasks.at[tasks[i]].pid;
        uint64_t key[] = {4U | (shared ? 2U : 0) | (pid >= 0), (uint64_t)MAX(pid, 0), shared - (shared != 0),
                          located->addresses[i] / LINE_BYTES * LINE_BYTES};
        *lines = keymap_find(&reading->lines, key);
        scan->keep[i] = *lines != KEYMAP_NONE;
        lines += scan->keep[i];
    }
    scan_narrow(scan);
}

static bool visit_block(void *context, struct scan *scan, struct error *error)
{
    struct reading *reading = context;
    const struct catalog *catalog = &scan->store->catalog;
    uint32_t lines[BLOCK_ROWS + 1];
    if (!scan_load(scan,
                   ATLAS_FIELDS | 1U << FIELD_ORIGIN | 1U << FIELD_KIND | 1U << FIELD_TOTAL_LAT |
                       1U << FIELD_LOCATION,
                   error))
        return false;
    narrow_to_lines(reading, scan, lines);
    if (!scan->count)
        return true;
    data_names_refer(scan->store->prepared->data_names, scan, scan->scratch.values);
    struct vector cycles = scan_field(scan, FIELD_TOTAL_LAT), times = scan_field(scan, FIELD_TIME);
    const uint64_t *tasks = scan_field(scan, FIELD_TASK).values, *kinds = scan_field(scan, FIELD_KIND).values,
                   *addresses = scan_field(scan, FIELD_VADDR).values,
                   *origins = scan_field(scan, FIELD_ORIGIN).values,
                   *locations = scan_field(scan, FIELD_LOCATION).values;
    for (size_t i = 0; i < scan->count; i++) {
        const struct task *task = &catalog->tasks.at[tasks[i]];
        const struct kind *kind = &catalog->kinds.at[kinds[i]];
        uint64_t use = kind_writes(kind) ? 1 : kind->op == OP_LOAD ? 0 : 2;
        uint64_t place = (addresses[i] % LINE_BYTES << 2 | use) << 32 | locations[i];
        uint64_t key[] = {lines[i], (uint64_t)task->tid << 32 | (uint32_t)task->pid, place};
        uint64_t *words = counters_at(&reading->accesses, scan->job, key), peer = kind_is_peer_load(kind);
        words[SAMPLES]++;
        words[PEER_LOADS] += peer;
        words[PEER_CYCLES] += peer * cycles.values[i];
        words[CYCLES] += cycles.values[i];
        words[TIMED] += cycles.present[i];
        words[SATURATED] += (int64_t)cycles.values[i] == catalog->origins.at[origins[i]].latency_limit;
        words[NOT_FIRST_NS] = MAX(words[NOT_FIRST_NS], times.present[i] ? ~times.values[i] : 0);
        words[LAST_NS] = MAX(words[LAST_NS], times.values[i]);
        words[REFERENCE] = MAX(words[REFERENCE], scan->scratch.values[i]);
    }
    if (reading->accesses.parts[scan->job].keys.count > ACCESSES_LIMIT && reading->lines.count > 1)
        reading->overflowed = true;
    return !reading->overflowed || FAIL(error, "too many accesses");
}

static void add_up(struct reading *reading, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        const uint64_t *words = counters_words(&reading->accesses, i);
        struct contended_line *line = &reading->contention->lines.at[*counters_key(&reading->accesses, i)];
        line->samples += words[SAMPLES];
        line->peer_cycles += words[PEER_CYCLES];
        line->latency = (struct sum){line->latency.total + words[CYCLES], line->latency.count + words[TIMED]};
        line->saturated += words[SATURATED];
    }
}

static void list_accesses(struct reading *reading, uint32_t count)
{
    struct contention *contention = reading->contention;
    VEC_RESERVE(contention->accesses, count);
    for (uint32_t i = 0; i < count; i++) {
        const uint64_t *key = counters_key(&reading->accesses, i),
                       *words = counters_words(&reading->accesses, i);
        struct contended_line *line = &contention->lines.at[key[0]];
        struct access *access = &contention->accesses.at[contention->accesses.count++];
        *access = (struct access){
            (int32_t)key[1],   (int32_t)(key[1] >> 32), (unsigned)(key[2] >> 34), 1,
            key[2] >> 32 & 1,  key[2] >> 33 & 1,        (uint32_t)key[2],         words[SAMPLES],
            words[PEER_LOADS], words[PEER_CYCLES],      ~words[NOT_FIRST_NS],     words[LAST_NS],
            words[REFERENCE]};
        line->accesses = line->access_count++ ? line->accesses : access;
    }
}

/* The second reading, if there is one, is of fewer samples than the first. Sets reading->overflowed, and
 * fails, if the lines have more accesses than fit in memory. */
static bool read_accesses(struct store *store, struct reading *reading, const struct filter *filter,
                          struct progress *progress, struct error *error)
{
    struct contention *contention = reading->contention;
    reading->lines.width = 1 + LINE_KEYS;
    reading->maybe = alloc_zeroed(BIT(MAYBE_BITS) / 64, sizeof *reading->maybe);
    reading->accesses = counters_create(store->jobs, 3, NOT_FIRST_NS, WORDS - NOT_FIRST_NS);
    reading->overflowed = false;
    VEC_EACH (line, contention->lines) {
        keymap_add(&reading->lines, line->key);
        reading->maybe[line_hash(line->key[LINE_KEYS]) / 64] |= BIT(line_hash(line->key[LINE_KEYS]) % 64);
    }
    struct scan_plan plan = {.filter = filter, .visit = visit_block, .context = reading};
    bool ok = scan_run(store, &plan, progress, error);
    uint32_t count = ok ? counters_merge(&reading->accesses) : 0;
    if (count > ACCESSES_LIMIT &&
        reading->lines.count > 1) { /* the same limit however many threads there are */
        reading->overflowed = true;
        ok = false;
    }
    if (ok && !contention->accesses.count)
        list_accesses(reading, count);
    if (ok && filter->terms.count == reading->request.filter->terms.count)
        add_up(reading, count);
    counters_free(&reading->accesses);
    keymap_free(&reading->lines);
    free(reading->maybe);
    return ok;
}

static bool judge(struct store *store, struct contention *contention, struct progress *progress,
                  struct error *error)
{
    if (!inspector_enter(store->inspector, progress, error))
        return false;
    uint8_t *widths = alloc_zeroed(store->catalog.locations.count, 1);
    VEC_EACH (access, contention->accesses) {
        const struct location *location = &store->catalog.locations.at[access->location];
        const struct binary *binary = inspector_binary(store->inspector, location->object);
        uint32_t word = 0;
        if (!widths[access->location] && binary->image && binary->machine == EM_AARCH64)
            image_read(binary->image, location->offset, &word, sizeof word);
        widths[access->location] = (uint8_t)MAX(MAX(widths[access->location], 1), width_of_access(word));
        access->width = MIN(widths[access->location], LINE_BYTES - access->offset);
    }
    free(widths);
    inspector_leave(store->inspector);
    VEC_EACH (line, contention->lines)
        contention_judge(line);
    return true;
}

void contention_widen(struct filter *filter)
{
    for (enum column column = 0; column < COLUMN_COUNT; column++)
        if (column != COLUMN_TIME && column != COLUMN_WALL_TIME && column != COLUMN_SNAPSHOT &&
            column != COLUMN_DATA_PID && column != COLUMN_MAPPING && column != COLUMN_CACHE_LINE)
            filter_remove(filter, column);
}

bool contention_read(struct store *store, struct contention_request request, struct contention *contention,
                     struct progress *progress, struct error *error)
{
    struct reading reading = {.request = request, .contention = contention};
    *contention = (struct contention){0};
    bool ok = choose_lines(store, &reading, progress, error);
    if (!ok || !contention->lines.count || !prepare_column(store, COLUMN_OBJECT, progress, error))
        return ok && !contention->lines.count;
    struct filter wide = {0};
    filter_append(&wide, request.filter);
    contention_widen(&wide);
    while (!(ok = read_accesses(store, &reading, &wide, progress, error)) && reading.overflowed)
        keep_best(contention, (contention->lines.count + 3) / 4);
    ok = ok && (wide.terms.count == request.filter->terms.count ||
                read_accesses(store, &reading, request.filter, progress, error));
    filter_free(&wide);
    return ok && judge(store, contention, progress, error);
}

void contention_free(struct contention *contention)
{
    VEC_FREE(contention->lines);
    VEC_FREE(contention->accesses);
}

void contention_name(const struct store *store, const struct access *access, struct buffer *out)
{
    data_names_exact(store->prepared->data_names, access->reference, out);
}

void contention_name_line(const struct store *store, const struct contended_line *line, struct buffer *out)
{
    const struct access *at[LINE_BYTES] = {0};
    for (size_t i = 0; i < line->access_count; i++)
        at[line->accesses[i].offset] = &line->accesses[i];
    struct names names = {0};
    struct buffer name = {0};
    for (size_t offset = 0; offset < LINE_BYTES && names.texts.count <= NAMES_SHOWN; offset++) {
        name.count = 0;
        if (at[offset]) {
            contention_name(store, at[offset], &name);
            names_add(&names, buffer_string(&name));
        }
    }
    for (size_t i = 0; i < names.texts.count; i++)
        buffer_format(out, "%s%s", i ? ", " : "", i < NAMES_SHOWN ? names_text(&names, i) : "...");
    names_free(&names);
    buffer_free(&name);
}
