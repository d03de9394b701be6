#include "decode/allocations/replay.h"

#include "decode/os/file.h"

/* More than the recorder's pool, which is all that can overlap in time. */
enum {
    OPEN_BYTES_LIMIT = 48 << 20
};

struct open_chunk {
    struct alloc_chunk header; /* its ticks are those of the next event */
    struct cursor in;
    unsigned kind;   /* of the next event */
    bool is_filling; /* the next event is instead the return of `last` */
    bool knows_space;
    struct alloc_event last;
    uint32_t sites[ALLOC_STACK_SLOTS];
    uint8_t bytes[];
};

struct alloc_replay {
    struct alloc_source source;
    struct alloc_clock clock;
    struct locator locator;
    struct hash_index sites; /* (caller, location), by row less one */
    size_t next_record, next_loss;
    VEC(struct open_chunk *) heap; /* the earliest first */
    uint64_t open_bytes, blocks, lossy_until;
    bool damaged, owes_loss;
};

struct alloc_replay *alloc_replay_create(struct alloc_source source)
{
    struct alloc_replay *replay = alloc_zeroed(1, sizeof *replay);
    replay->source = source;
    replay->clock = (struct alloc_clock){.log = source.log, .kernels = source.clock};
    replay->sites.width = 2;
    return replay;
}

void alloc_replay_rewind(struct alloc_replay *replay)
{
    VEC_EACH (chunk, replay->heap)
        free(*chunk);
    VEC_FREE(replay->heap);
    replay->next_record = replay->next_loss = replay->open_bytes = replay->blocks = replay->lossy_until = 0;
    replay->damaged = replay->owes_loss = false;
}

void alloc_replay_destroy(struct alloc_replay *replay)
{
    alloc_replay_rewind(replay);
    hash_index_free(&replay->sites);
    free(replay);
}

static int by_ticks(const void *left, const void *right)
{
    const struct alloc_record *a = left, *b = right;
    return a->ticks != b->ticks ? COMPARE(a->ticks, b->ticks) : COMPARE(a->offset, b->offset);
}

static int by_start(const void *a, const void *b)
{
    return COMPARE(((const struct alloc_loss *)a)->from, ((const struct alloc_loss *)b)->from);
}

void alloc_replay_follow(struct alloc_replay *replay)
{
    const struct alloc_source *source = &replay->source;
    struct alloc_log *log = source->log;
    if (log->records.count > replay->next_record)
        qsort(log->records.at + replay->next_record, log->records.count - replay->next_record,
              sizeof *log->records.at, by_ticks);
    if (log->losses.count > replay->next_loss)
        qsort(log->losses.at + replay->next_loss, log->losses.count - replay->next_loss,
              sizeof *log->losses.at, by_start);
    locator_init(&replay->locator, source->history, source->catalog, source->numbering);
}

bool alloc_replay_met_damage(const struct alloc_replay *replay)
{
    return replay->damaged;
}

static void note_damage(struct alloc_replay *replay)
{
    replay->owes_loss |= !replay->damaged;
    replay->damaged = true;
    replay->lossy_until = UINT64_MAX;
}

/* A counter may tick more slowly than a thread allocates, so ties keep each thread's own order. */
static bool comes_before(const struct open_chunk *one, const struct open_chunk *other)
{
    const struct alloc_chunk *a = &one->header, *b = &other->header;
    if (a->ticks != b->ticks)
        return a->ticks < b->ticks;
    if (a->tid != b->tid)
        return a->tid < b->tid;
    return a->sequence != b->sequence ? a->sequence < b->sequence : a->size < b->size;
}

static void sift_down(struct alloc_replay *replay)
{
    struct open_chunk **heap = replay->heap.at;
    for (size_t at = 0, child; (child = 2 * at + 1) < replay->heap.count; at = child) {
        child += child + 1 < replay->heap.count && comes_before(heap[child + 1], heap[child]);
        if (!comes_before(heap[child], heap[at]))
            break;
        struct open_chunk *later = heap[at];
        heap[at] = heap[child];
        heap[child] = later;
    }
}

static void read_time(struct open_chunk *chunk)
{
    uint64_t word = cursor_varint(&chunk->in);
    chunk->kind = word % (1 << ALLOC_KIND_BITS);
    chunk->header.ticks += word >> ALLOC_KIND_BITS;
}

static void open_chunk(struct alloc_replay *replay, struct alloc_chunk header, const uint8_t *events)
{
    struct open_chunk *chunk = alloc_resize(NULL, 1, sizeof *chunk + header.size);
    *chunk = (struct open_chunk){.header = header, .in = {.at = chunk->bytes, .left = header.size}};
    memcpy(chunk->bytes, events, header.size);
    replay->open_bytes += sizeof *chunk + header.size;
    read_time(chunk);
    VEC_PUSH(replay->heap, chunk);
    struct open_chunk **heap = replay->heap.at;
    size_t at = replay->heap.count - 1;
    for (; at && comes_before(chunk, heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = chunk;
}

static void open_record(struct alloc_replay *replay, const struct alloc_record *record)
{
    uint8_t bytes[UINT16_MAX];
    struct cursor in = {.at = bytes, .left = record->size};
    in.overrun = replay->open_bytes > OPEN_BYTES_LIMIT ||
                 !file_read_at(replay->source.fd, bytes, record->size, record->offset);
    while (in.left && !in.overrun) {
        struct alloc_chunk header = {0};
        const uint8_t *start = cursor_take(&in, sizeof header);
        if (start)
            memcpy(&header, start, sizeof header);
        const uint8_t *events = cursor_take(&in, ((uint64_t)header.size + 7) / 8 * 8);
        if (events && header.size)
            open_chunk(replay, header, events);
    }
    if (in.overrun)
        note_damage(replay);
}

/* A return address is past its call, and may be past its function too. */
static uint32_t number_site(struct alloc_replay *replay, const uint64_t *addresses, size_t count,
                            const struct alloc_event *event)
{
    uint64_t site = 0;
    while (count--) {
        uint64_t address = addresses[count] - 1;
        const struct known_map *map = locator_map_in(&replay->locator, event->space, address, event->time);
        uint64_t key[] = {
            site, location_number(&replay->source.numbering->locations, map->object, address - map->bias)};
        site = (uint64_t)hash_index_add(&replay->sites, key) + 1;
        if (site == replay->source.catalog->alloc_sites.count)
            VEC_PUSH(replay->source.catalog->alloc_sites,
                     (struct alloc_site){.caller = key[0], .location = key[1]});
    }
    return (uint32_t)site;
}

static uint32_t read_site(struct alloc_replay *replay, struct open_chunk *chunk)
{
    uint64_t byte = cursor_integer(&chunk->in, 1), addresses[ALLOC_STACK_DEPTH];
    uint32_t *site = &chunk->sites[byte % ALLOC_STACK_SLOTS];
    if (byte & ALLOC_STACK_IS_NEW) {
        uint64_t count = cursor_varint(&chunk->in);
        chunk->in.overrun |= count > ALLOC_STACK_DEPTH;
        for (size_t i = 0; i < count && !chunk->in.overrun; i++)
            addresses[i] = cursor_varint(&chunk->in);
        *site = chunk->in.overrun ? 0 : number_site(replay, addresses, count, &chunk->last);
    }
    chunk->in.overrun |= !*site;
    return *site;
}

/* A chunk is of one address space, since a fork and an exec each begin a new one. */
static void find_space(const struct history *history, struct open_chunk *chunk)
{
    uint32_t state = history_thread(history, (int32_t)chunk->header.tid, chunk->last.time).state;
    chunk->last.space = state == HISTORY_NONE ? SPACE_EMPTY : history->states.at[state].space;
    chunk->knows_space = true;
}

/* Reads the rest of an event into chunk->last, and returns whether it is news. */
static bool read_event(struct alloc_replay *replay, struct open_chunk *chunk)
{
    static const enum alloc_change changes[] = {ALLOC_FREED, ALLOC_RETURNED, ALLOC_FILLING, ALLOC_UNMAPPED};
    struct alloc_event *event = &chunk->last;
    if (!chunk->knows_space)
        find_space(replay->source.history, chunk);
    uint64_t step = cursor_varint(&chunk->in);
    event->change = changes[chunk->kind];
    event->address += step >> 1 ^ -(step & 1);
    event->size = chunk->kind == ALLOC_EVENT_FREE ? 0 : cursor_varint(&chunk->in);
    if (chunk->kind == ALLOC_EVENT_ALLOCATE || chunk->kind == ALLOC_EVENT_FILL) {
        event->site = read_site(replay, chunk);
        event->id = ++replay->blocks;
    }
    if (chunk->kind == ALLOC_EVENT_FILL)
        chunk->header.ticks += cursor_varint(&chunk->in);
    chunk->in.overrun |= event->address + event->size < event->address;
    bool news = !chunk->in.overrun && chunk->header.size - chunk->in.left > chunk->header.repeated;
    chunk->is_filling = news && chunk->kind == ALLOC_EVENT_FILL;
    return news;
}

static bool take_first(struct alloc_replay *replay, uint64_t time, struct alloc_event *event)
{
    struct open_chunk *chunk = replay->heap.at[0];
    bool news = true;
    chunk->last.time = time;
    chunk->last.amid_loss = replay->lossy_until && chunk->header.ticks <= replay->lossy_until;
    if (chunk->is_filling) {
        chunk->last.change = ALLOC_RETURNED;
        chunk->is_filling = false;
    } else {
        news = read_event(replay, chunk);
    }
    *event = chunk->last;
    if (chunk->in.overrun)
        note_damage(replay);
    if (chunk->in.overrun || (!chunk->is_filling && !chunk->in.left)) {
        replay->open_bytes -= sizeof *chunk + chunk->header.size;
        replay->heap.at[0] = replay->heap.at[--replay->heap.count];
        free(chunk);
    } else if (!chunk->is_filling) {
        read_time(chunk);
    }
    sift_down(replay);
    return news;
}

bool alloc_replay_next(struct alloc_replay *replay, uint64_t until, struct alloc_event *event)
{
    const struct alloc_log *log = replay->source.log;
    while (!replay->owes_loss) {
        uint64_t ticks = replay->heap.count ? replay->heap.at[0]->header.ticks : UINT64_MAX;
        bool opens =
            replay->next_record < log->records.count && log->records.at[replay->next_record].ticks <= ticks;
        ticks = opens ? log->records.at[replay->next_record].ticks : ticks;
        bool loses = replay->next_loss < log->losses.count && log->losses.at[replay->next_loss].from <= ticks;
        ticks = loses ? log->losses.at[replay->next_loss].from : ticks;
        if (!opens && !loses && !replay->heap.count)
            return false;
        uint64_t time = alloc_clock_ns(&replay->clock, ticks);
        if (time > until)
            return false;
        if (loses) {
            replay->lossy_until = MAX(replay->lossy_until, log->losses.at[replay->next_loss].until);
            replay->next_loss++;
            replay->owes_loss = true;
        } else if (opens) {
            open_record(replay, &log->records.at[replay->next_record++]);
        } else if (take_first(replay, time, event)) {
            return true;
        }
    }
    replay->owes_loss = false;
    *event = (struct alloc_event){.change = ALLOC_LOST};
    return true;
}
