/* Reads a jitdump's records into its index. */
#include "decode/jit/jitdump.h"

#include <sys/stat.h>
#include <unistd.h>

#define LONGEST_FILE (UINT64_C(1) << 40)

enum {
    LOAD_LIMIT = 1500000, /* 60 MB of index */
    WAITING_LINES = 64, /* threads that compile at once may put other records between lines and their load */
};

struct indexing {
    struct jitdump *dump;
    struct jitdump_reader reader;
    uint64_t until;
    struct jitdump_record lines[WAITING_LINES];
    size_t lines_seen;
    struct hash_index moved; /* the runtime's numbers for code that moves */
    VEC(uint32_t) origins;   /* for each of those, its latest load plus one, or 0 */
};

static void add_excess(struct jitdump_excess *excess, const struct jit_load *load)
{
    if (!excess->count++)
        *excess = (struct jitdump_excess){1, load->time, UINT64_MAX, 0};
    excess->start = MIN(excess->start, load->address);
    excess->end = MAX(excess->end, load->address + load->size);
}

/* False if there was no room. */
static bool add_load(struct jitdump *dump, struct jit_load load)
{
    if (dump->loads.count == LOAD_LIMIT) {
        add_excess(&dump->excess, &load);
        return false;
    }
    VEC_PUSH(dump->loads, load);
    return true;
}

static uint32_t claim_lines(struct indexing *work, const struct jitdump_record *load)
{
    for (size_t back = 1; back <= MIN(work->lines_seen, WAITING_LINES); back++) {
        struct jitdump_record *lines = &work->lines[(work->lines_seen - back) % WAITING_LINES];
        if (lines->address == load->address) {
            uint64_t distance = lines->offset ? load->offset - lines->offset : 0;
            lines->offset = 0;
            return distance <= UINT32_MAX ? (uint32_t)distance : 0;
        }
    }
    return 0;
}

static void take_load(struct indexing *work, const struct jitdump_record *record)
{
    struct jit_load load = {record->address, record->time, record->offset & (LONGEST_FILE - 1),
                            .size = (uint32_t)record->code_size, .lines = claim_lines(work, record)};
    if (!load.size || !add_load(work->dump, load))
        return;
    uint32_t moves = work->origins.count ? hash_index_find(&work->moved, &record->index) : HASH_INDEX_NONE;
    if (moves != HASH_INDEX_NONE)
        work->origins.at[moves] = (uint32_t)work->dump->loads.count;
}

/* Code whose load is lost still hides what was at its new address, as a load without a record. */
static void take_move(struct indexing *work, const struct jitdump_record *record)
{
    uint32_t number = work->moved.count < LOAD_LIMIT / 4 ? hash_index_add(&work->moved, &record->index)
                                                         : hash_index_find(&work->moved, &record->index);
    uint32_t origin = number < work->origins.count ? work->origins.at[number] : 0;
    struct jit_load load = origin ? work->dump->loads.at[origin - 1]
                                  : (struct jit_load){.size = (uint32_t)MIN(record->code_size, UINT16_MAX)};
    load.address = record->address;
    load.time = record->time;
    load.moved = true;
    bool fits = load.size <= UINT64_MAX - load.address;
    work->reader.damaged += !fits || (!origin && !work->dump->excess.count);
    if (fits && load.size)
        add_load(work->dump, load);
}

/* A runtime that still runs has written only the start of its last code. That hides the code which it
 * replaced. Lines come before their load and give no size, but whatever held their address is gone. */
static void take_unfinished(struct indexing *work)
{
    struct jitdump_record record = work->reader.cut;
    const struct jitdump_record *lines = &work->lines[(work->lines_seen - 1) % WAITING_LINES];
    const struct jitdump *dump = work->dump;
    if (!record.size && work->lines_seen && lines->offset &&
        (!dump->loads.count || lines->offset > VEC_LAST(dump->loads).record))
        record = *lines;
    if (!record.size || record.time > work->until)
        return;
    uint64_t size = record.code_size;
    VEC_EACH (load, dump->loads)
        if (record.kind == JITDUMP_DEBUG && record.address - load->address < load->size)
            size = MAX(size, load->address + load->size - record.address);
    if (size)
        add_load(work->dump, (struct jit_load){record.address, record.time, .size = (uint32_t)size});
}

static void scan(struct indexing *work)
{
    struct jitdump *dump = work->dump;
    dump->loads.count = dump->excess.count = work->lines_seen = work->reader.damaged = 0;
    work->reader.next = dump->header.size;
    for (struct jitdump_record record; jitdump_reader_next(&work->reader, &record);) {
        if (record.kind == JITDUMP_LOAD && !dump->first_time)
            dump->first_time = record.time;
        if (record.kind == JITDUMP_DEBUG)
            work->lines[work->lines_seen++ % WAITING_LINES] = record;
        else if (record.time <= work->until)
            (record.kind == JITDUMP_LOAD ? take_load : take_move)(work, &record);
    }
    take_unfinished(work);
    dump->damaged = work->reader.damaged;
}

/* Few runtimes move code, so the first scan only learns which loads the second must remember. */
static void read_loads(struct indexing *work)
{
    scan(work);
    while (work->origins.count < work->moved.count)
        VEC_PUSH(work->origins, 0);
    if (work->moved.count)
        scan(work);
    hash_index_free(&work->moved);
    VEC_FREE(work->origins);
}

static int by_address(const void *left, const void *right, void *context)
{
    const struct jit_load *loads = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return loads[a].address != loads[b].address ? COMPARE(loads[a].address, loads[b].address) : COMPARE(a, b);
}

static struct jit_load *sorted(const struct jitdump *dump, size_t place)
{
    return &dump->loads.at[dump->by_address[place]];
}

static uint64_t end_of(const struct jit_load *load)
{
    return load->address + load->size;
}

/* Two loads overlap only if one holds the other's start, so it is enough to keep the highest version at each
 * distinct start. */
static void number_versions(struct jitdump *dump)
{
    size_t count = dump->loads.count, starts = 0;
    uint32_t *at_start = alloc_zeroed(count, sizeof *at_start),
             *highest = alloc_zeroed(count, sizeof *highest);
    uint32_t *start_of = dump->reach; /* not yet in use */
    for (size_t i = 0; i < count; i++) {
        if (!i || sorted(dump, i)->address != sorted(dump, i - 1)->address)
            at_start[starts++] = dump->by_address[i];
        start_of[dump->by_address[i]] = (uint32_t)starts - 1;
    }
    for (size_t i = 0; i < count; i++) {
        struct jit_load *load = &dump->loads.at[i];
        uint32_t version = 1, end = start_of[i];
        for (; end < starts && dump->loads.at[at_start[end]].address < end_of(load); end++)
            version = MAX(version, highest[end] + 1);
        while (end > start_of[i])
            highest[--end] = version;
        load->version = version & ((1U << 22) - 1);
        dump->versions = MAX(dump->versions, version);
    }
    free(at_start);
    free(highest);
}

static void find_overlaps(struct jitdump *dump)
{
    const struct jitdump_excess *excess = &dump->excess;
    uint32_t first = 0;
    for (size_t i = 0; i < dump->loads.count; i++) {
        struct jit_load *load = sorted(dump, i);
        while (end_of(sorted(dump, first)) <= load->address)
            first++;
        dump->reach[i] = first;
        load->overlapped = first < i ||
                           (i + 1 < dump->loads.count && sorted(dump, i + 1)->address < end_of(load)) ||
                           (excess->count && load->address < excess->end && excess->start < end_of(load));
    }
}

static void index_loads(struct jitdump *dump)
{
    dump->by_address = alloc_zeroed(dump->loads.count, sizeof *dump->by_address);
    dump->reach = alloc_zeroed(dump->loads.count, sizeof *dump->reach);
    for (uint32_t i = 0; i < dump->loads.count; i++)
        dump->by_address[i] = i;
    if (dump->loads.count)
        qsort_r(dump->by_address, dump->loads.count, sizeof *dump->by_address, by_address, dump->loads.at);
    number_versions(dump);
    find_overlaps(dump);
}

struct jitdump *jitdump_open(int fd, uint64_t until, struct error *error)
{
    struct indexing work = {.moved.width = 1};
    struct stat status = {0};
    if (!jitdump_reader_begin(&work.reader, fd, error)) {
        close(fd);
        return NULL;
    }
    fstat(fd, &status);
    work.reader.size = MIN(work.reader.size, LONGEST_FILE);
    work.until = until && !work.reader.header.counter_times ? until : UINT64_MAX;
    work.dump = alloc_zeroed(1, sizeof *work.dump);
    *work.dump = (struct jitdump){.users = 1,
                                  .fd = fd,
                                  .header = work.reader.header,
                                  .modified = (uint64_t)status.st_mtim.tv_sec * 1000000000 +
                                              (uint64_t)status.st_mtim.tv_nsec,
                                  .lock = PTHREAD_MUTEX_INITIALIZER,
                                  .named.width = 1};
    read_loads(&work);
    index_loads(work.dump);
    return work.dump;
}

struct jitdump *jitdump_share(struct jitdump *dump)
{
    dump->users++;
    return dump;
}

void jitdump_release(struct jitdump *dump)
{
    if (!dump || --dump->users)
        return;
    VEC_EACH (function, dump->functions)
        free(*function);
    VEC_FREE(dump->functions);
    hash_index_free(&dump->named);
    free(dump->by_address);
    free(dump->reach);
    VEC_FREE(dump->loads);
    close(dump->fd);
    free(dump);
}
