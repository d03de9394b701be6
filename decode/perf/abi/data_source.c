#include "decode/perf/abi/data_source.h"

#include "decode/model/sample.h"

#include <linux/perf_event.h>

/* The numbers of mem_lvl_num. */
enum level {
    LEVEL_NONE,
    LEVEL_L1,
    LEVEL_L2,
    LEVEL_L3,
    LEVEL_L4,
    LEVEL_L2_MISS_BUFFER,
    LEVEL_MEMORY_SIDE_CACHE,
    LEVEL_L0,
    LEVEL_UNCACHED,
    LEVEL_CXL,
    LEVEL_IO,
    LEVEL_ANY_CACHE,
    LEVEL_LFB,
    LEVEL_RAM,
    LEVEL_PERSISTENT,
    LEVEL_NOT_AVAILABLE,
};

/* Old copies of <linux/perf_event.h> lack these. */
enum {
    SNOOPX_PEER = 2,
    HOPS_SHIFT = 43,
    HOPS_SAME_NODE = 1,
};

struct memory_access {
    enum level level;
    bool missed;    /* there, and where the data came from is not said */
    bool elsewhere; /* the level is not this core's own */
    bool remote;    /* nor in its NUMA node */
    bool peer;
};

static uint64_t bits_at(uint64_t data_src, unsigned shift, unsigned width)
{
    return data_src >> shift & (BIT(width) - 1);
}

/* Older kernels give only these flags. Of several, the nearest counts. */
static void read_level_flags(struct memory_access *access, uint64_t flags)
{
    static const struct {
        uint64_t flags;
        enum level level;
        bool elsewhere;
    } levels[] = {
        {PERF_MEM_LVL_L1, LEVEL_L1, false},
        {PERF_MEM_LVL_LFB, LEVEL_LFB, false},
        {PERF_MEM_LVL_L2, LEVEL_L2, false},
        {PERF_MEM_LVL_L3, LEVEL_L3, false},
        {PERF_MEM_LVL_LOC_RAM, LEVEL_RAM, false},
        {PERF_MEM_LVL_REM_RAM1 | PERF_MEM_LVL_REM_RAM2, LEVEL_RAM, true},
        {PERF_MEM_LVL_REM_CCE1 | PERF_MEM_LVL_REM_CCE2, LEVEL_ANY_CACHE, true},
        {PERF_MEM_LVL_IO | PERF_MEM_LVL_UNC, LEVEL_IO, false},
    };
    access->level = LEVEL_NONE;
    for (size_t i = 0; access->level == LEVEL_NONE && i < LENGTH(levels); i++) {
        if (flags & levels[i].flags) {
            access->level = levels[i].level;
            access->elsewhere |= levels[i].elsewhere;
        }
    }
}

static struct memory_access read_access(uint64_t data_src)
{
    uint64_t flags = bits_at(data_src, PERF_MEM_LVL_SHIFT, 14);
    struct memory_access access = {
        .level = (enum level)bits_at(data_src, PERF_MEM_LVLNUM_SHIFT, 4),
        .missed = (flags & PERF_MEM_LVL_MISS) && !(flags & PERF_MEM_LVL_HIT),
        .elsewhere = bits_at(data_src, PERF_MEM_REMOTE_SHIFT, 1),
        .peer = (data_src >> PERF_MEM_SNOOP_SHIFT & PERF_MEM_SNOOP_HITM) ||
                (data_src >> PERF_MEM_SNOOPX_SHIFT & SNOOPX_PEER),
    };
    if (access.level == LEVEL_NONE || access.level == LEVEL_NOT_AVAILABLE)
        read_level_flags(&access, flags);
    access.remote = access.elsewhere && bits_at(data_src, HOPS_SHIFT, 3) != HOPS_SAME_NODE;
    return access;
}

static enum source source_of_miss(enum level level)
{
    static const enum source sources[LEVEL_NOT_AVAILABLE] = {
        [LEVEL_L1] = SOURCE_L1_MISS,  [LEVEL_LFB] = SOURCE_L1_MISS, [LEVEL_L2] = SOURCE_L2_MISS,
        [LEVEL_L3] = SOURCE_LLC_MISS, [LEVEL_L4] = SOURCE_LLC_MISS, [LEVEL_ANY_CACHE] = SOURCE_LLC_MISS,
    };
    return sources[level];
}

static enum source source_of(struct memory_access access)
{
    /* Persistent and CXL memory are not DRAM, so only the miss is reported. */
    static const enum source own[LEVEL_NOT_AVAILABLE] = {
        [LEVEL_L0] = SOURCE_L1,
        [LEVEL_L1] = SOURCE_L1,
        [LEVEL_LFB] = SOURCE_LFB,
        [LEVEL_L2] = SOURCE_L2,
        [LEVEL_L2_MISS_BUFFER] = SOURCE_L2_MISS,
        [LEVEL_L3] = SOURCE_L3,
        [LEVEL_L4] = SOURCE_SYSTEM_CACHE,
        [LEVEL_MEMORY_SIDE_CACHE] = SOURCE_SYSTEM_CACHE,
        [LEVEL_RAM] = SOURCE_DRAM,
        [LEVEL_PERSISTENT] = SOURCE_LLC_MISS,
        [LEVEL_CXL] = SOURCE_LLC_MISS,
        [LEVEL_UNCACHED] = SOURCE_IO,
        [LEVEL_IO] = SOURCE_IO,
    };
    bool snoopable = access.level == LEVEL_L2 || access.level == LEVEL_L3 || access.level == LEVEL_ANY_CACHE;
    /* Intel flags a miss beside the memory that served it. */
    if (access.missed && access.level != LEVEL_RAM)
        return source_of_miss(access.level);
    if (access.remote && own[access.level] != SOURCE_IO)
        return access.level == LEVEL_RAM ? SOURCE_REMOTE_DRAM : SOURCE_REMOTE;
    if (snoopable && access.elsewhere)
        return access.level == LEVEL_L2 ? SOURCE_PEER_CORE : SOURCE_PEER_CLUSTER;
    return snoopable && access.peer ? SOURCE_PEER_CORE : own[access.level];
}

static void note_event(struct kind *kind, enum event event, bool happened)
{
    kind->known_events |= (int64_t)BIT(event);
    kind->events |= happened ? (int64_t)BIT(event) : 0;
}

/* An access that got as far as one cache missed those before it. */
static void add_cache_events(struct kind *kind, struct memory_access access)
{
    enum source source = (enum source)kind->source;
    if (source == SOURCE_UNKNOWN || source == SOURCE_IO)
        return;
    bool past_l1 = source != SOURCE_L1, at_l2 = past_l1 && source != SOURCE_LFB;
    bool past_l2 = at_l2 && source != SOURCE_L2;
    bool past_llc = past_l2 && source != SOURCE_L3 && source != SOURCE_PEER_CORE;
    note_event(kind, EVENT_L1D_ACCESS, true);
    note_event(kind, EVENT_L1D_MISS, past_l1);
    if (source == SOURCE_L1_MISS)
        return;
    note_event(kind, EVENT_LFB, source == SOURCE_LFB);
    note_event(kind, EVENT_L2D_ACCESS, at_l2);
    note_event(kind, EVENT_L2D_MISS, past_l2);
    if (source == SOURCE_L2_MISS)
        return;
    note_event(kind, EVENT_LLC_ACCESS, past_l2);
    note_event(kind, EVENT_LLC_MISS, past_llc);
    if (source != SOURCE_LLC_MISS || !access.missed)
        note_event(kind, EVENT_REMOTE_ACCESS, access.remote);
}

static void add_other_events(struct kind *kind, uint64_t data_src)
{
    uint64_t tlb = bits_at(data_src, PERF_MEM_TLB_SHIFT, 7),
             snoop = bits_at(data_src, PERF_MEM_SNOOP_SHIFT, 5);
    uint64_t snoopx = bits_at(data_src, PERF_MEM_SNOOPX_SHIFT, 2);
    if (tlb & (PERF_MEM_TLB_HIT | PERF_MEM_TLB_MISS)) {
        note_event(kind, EVENT_TLB_ACCESS, true);
        note_event(kind, EVENT_TLB_MISS, !(tlb & PERF_MEM_TLB_HIT));
    }
    if (snoop & ~(uint64_t)PERF_MEM_SNOOP_NA)
        note_event(kind, EVENT_HITM, snoop & PERF_MEM_SNOOP_HITM);
    if ((snoop & ~(uint64_t)PERF_MEM_SNOOP_NA) || snoopx)
        note_event(kind, EVENT_SNOOPED, (snoop & (PERF_MEM_SNOOP_HIT | PERF_MEM_SNOOP_HITM)) || snoopx);
}

struct kind data_source_describe(uint64_t data_src)
{
    struct kind kind = KIND_UNKNOWN;
    struct memory_access access = read_access(data_src);
    if (data_src & (PERF_MEM_OP_LOAD | PERF_MEM_OP_STORE))
        kind.op = data_src & PERF_MEM_OP_LOAD ? OP_LOAD : OP_STORE;
    else if (data_src & (PERF_MEM_OP_PFETCH | PERF_MEM_OP_EXEC))
        kind.op = OP_OTHER;
    if (kind.op != OP_LOAD && kind.op != OP_STORE)
        return kind;
    kind.op_flags = data_src >> PERF_MEM_LOCK_SHIFT & PERF_MEM_LOCK_LOCKED ? (int64_t)BIT(OP_ATOMIC) : 0;
    kind.source_raw = (int64_t)(data_src & INT64_MAX);
    kind.source = source_of(access);
    kind.inferred = kind.source >= SOURCE_L1_MISS && kind.source <= SOURCE_LLC_MISS;
    kind.peer = kind.op == OP_LOAD ? access.peer : ABSENT;
    kind.known_events = 0;
    add_cache_events(&kind, access);
    add_other_events(&kind, data_src);
    kind.has_events = kind.known_events != 0;
    return kind;
}
