#include "decode/perf/topology.h"

#include <ctype.h>

/* A list such as "0-3,8". */
static void add_cpus(struct topology *topology, char *list, uint64_t node)
{
    while (isdigit((uint8_t)*list)) {
        uint64_t first = strtoull(list, &list, 10);
        uint64_t last = *list == '-' ? strtoull(list + 1, &list, 10) : first;
        VEC_PUSH(topology->cpus, (struct node_cpus){first, last, node});
        list += *list == ',';
    }
}

static int by_first_cpu(const void *a, const void *b)
{
    return COMPARE(((const struct node_cpus *)a)->first, ((const struct node_cpus *)b)->first);
}

void topology_read_cpus(struct topology *topology, struct cursor *in)
{
    topology->cpus.count = 0;
    for (uint32_t count = cursor_u32(in); count && !in->overrun; count--) {
        uint32_t node = cursor_u32(in);
        cursor_take(in, 16); /* its total and free memory */
        uint32_t size = cursor_u32(in);
        const uint8_t *text = cursor_take(in, size);
        char *list = text ? alloc_substring((const char *)text, size) : NULL;
        if (list)
            add_cpus(topology, list, node);
        free(list);
    }
    VEC_SORT(topology->cpus, by_first_cpu);
}

static int by_start(const void *a, const void *b)
{
    const struct memory_range *one = a, *other = b;
    return one->start != other->start ? COMPARE(one->start, other->start) : COMPARE(one->node, other->node);
}

/* A block on the border of two nodes is listed under both, and then neither can be told. */
static void drop_overlaps(struct topology *topology)
{
    size_t kept = 0;
    uint64_t covered = 0;
    VEC_EACH (next, topology->memory) {
        struct memory_range range = *next, *before = kept ? &topology->memory.at[kept - 1] : NULL;
        uint64_t end = range.start + range.size;
        if (before && before->start + before->size > range.start)
            before->size = range.start - MIN(range.start, before->start);
        range.start = MAX(range.start, covered);
        range.size = end - MIN(end, range.start);
        covered = MAX(covered, end);
        if (range.size)
            topology->memory.at[kept++] = range;
    }
    topology->memory.count = kept;
}

/* A version, the size of a block and a count of nodes. Each has its number and a bitmap of its blocks. */
void topology_read_memory(struct topology *topology, struct cursor *in)
{
    enum {
        RANGE_LIMIT = 1 << 20
    };
    uint64_t version = cursor_u64(in), block = cursor_u64(in), count = cursor_u64(in);
    topology->memory.count = 0;
    for (; version == 1 && block && count && !in->overrun; count--) {
        uint64_t node = cursor_u64(in);
        cursor_u64(in); /* the bitmap's length, which follows again */
        uint64_t bits = cursor_u64(in);
        const uint8_t *bitmap = cursor_take(in, (bits / 64 + (bits % 64 != 0)) * 8);
        bool in_range = false;
        for (uint64_t i = 0; bitmap && i < MIN(bits, UINT64_MAX / block); i++) {
            bool set = bitmap[i / 8] >> i % 8 & 1;
            if (set && in_range)
                VEC_LAST(topology->memory).size += block;
            else if (set && (set = topology->memory.count < RANGE_LIMIT))
                VEC_PUSH(topology->memory, (struct memory_range){i * block, block, node});
            in_range = set;
        }
    }
    VEC_SORT(topology->memory, by_start);
    drop_overlaps(topology);
}

static int holds_cpu(const void *key, const void *item)
{
    uint64_t cpu = (uint64_t)(*(const int64_t *)key);
    const struct node_cpus *cpus = item;
    return cpu < cpus->first ? -1 : cpu > cpus->last;
}

void topology_publish(const struct topology *topology, struct catalog *catalog)
{
    VEC_EACH (origin, catalog->origins) {
        const struct node_cpus *cpus = NULL;
        if (origin->cpu != ABSENT && topology->cpus.count)
            cpus = bsearch(&origin->cpu, topology->cpus.at, topology->cpus.count, sizeof *cpus, holds_cpu);
        origin->node = cpus ? (int64_t)cpus->node : ABSENT;
    }
    catalog->memory_ranges.count = 0;
    VEC_EACH (range, topology->memory)
        VEC_PUSH(catalog->memory_ranges, *range);
}

void topology_free(struct topology *topology)
{
    VEC_FREE(topology->cpus);
    VEC_FREE(topology->memory);
}
