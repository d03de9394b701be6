#include "store/rollup/processes.h"

#include "decode/base/hash_index.h"
#include "store/query/dictionary.h"
#include "store/scan/scan.h"

enum {
    BLOCKS_READ = 128,
    ROWS_APART = 16,
    GREAT_SHARE = 4, /* one in so many samples is enough for any process */
    FAIR_SHARE = 24, /* and this for a large one */
};

struct process {
    uint64_t samples;
    bool is_known;
};

/* Blocks are drawn by the golden ratio, since a fixed step could always meet the same CPU. */
static bool estimate(struct rollups *rollups, struct session *session, const size_t *blocks, size_t count,
                     struct error *error)
{
    const struct filter everything = {0};
    const struct scan_plan plan = {.filter = &everything};
    struct block_cursor *cursor = scan_begin(session, &plan, NULL, error);
    size_t drawn = MIN(count, BLOCKS_READ);
    bool ok = cursor != NULL;
    for (size_t n = 0; ok && n < drawn; n++) {
        size_t index = drawn == count ? n : (uint32_t)(n * 0x9E3779B9) * (uint64_t)count >> 32;
        struct scan *scan = scan_block(cursor, 0, blocks[index]);
        ok = scan_read(scan, BIT(CLASSED_FIELDS) - 1, error);
        for (enum field field = 0; ok && field < (int)CLASSED_FIELDS; field++) {
            const uint64_t *rows = scan_field(scan, field).values;
            for (size_t i = 0; i < scan->count; i += ROWS_APART)
                rollups->samples_of[field].at[rows[i]] += MIN(scan->count - i, ROWS_APART) * count / drawn;
        }
        ok = ok && scan_check(scan, error);
    }
    scan_end(cursor);
    return ok;
}

bool processes_choose(struct rollups *rollups, struct session *session, const size_t *blocks, size_t count,
                      uint64_t large_samples, struct error *error)
{
    const struct catalog *catalog = &session->store->catalog;
    size_t known = rollups->samples_of[FIELD_TASK].count;
    uint64_t all = 0;
    for (enum field field = 0; field < (int)CLASSED_FIELDS; field++)
        while (rollups->samples_of[field].count < dictionary_rows(catalog, field))
            VEC_PUSH(rollups->samples_of[field], 0);
    if (!estimate(rollups, session, blocks, count, error))
        return false;
    for (size_t i = 0; i < count; i++)
        all += session->store->blocks.at[blocks[i]].samples;
    struct process *processes = alloc_zeroed(catalog->tasks.count, sizeof *processes);
    struct hash_index pids = {.width = 1};
    for (size_t row = 0; row < catalog->tasks.count; row++) {
        struct process *process =
            &processes[hash_index_add(&pids, &(uint64_t){(uint64_t)catalog->tasks.at[row].pid})];
        process->samples += rollups->samples_of[FIELD_TASK].at[row];
        process->is_known |= row < known;
    }
    for (uint32_t i = 0; i < pids.count && rollups->pids.count + 1 < KEY_PROCESSES; i++) {
        uint64_t own = processes[i].samples;
        if (!processes[i].is_known && own * (own >= large_samples ? FAIR_SHARE : GREAT_SHARE) > all)
            VEC_PUSH(rollups->pids, *hash_index_key(&pids, i));
    }
    hash_index_free(&pids);
    free(processes);
    return true;
}
