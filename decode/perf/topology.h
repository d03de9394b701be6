/* Which NUMA node each CPU and each stretch of physical memory belongs to. Zeroed, it knows nothing. */
#pragma once

#include "base/bytes.h"
#include "decode/catalog.h"

struct node_cpus {
    uint64_t first, last, node;
};

struct topology {
    VEC(struct node_cpus) cpus;
    VEC(struct memory_range) memory;
};

/* The NUMA_TOPOLOGY and MEM_TOPOLOGY features. Each replaces what an earlier one said. */
void topology_read_cpus(struct topology *topology, struct cursor *in);
void topology_read_memory(struct topology *topology, struct cursor *in);
/* Gives each origin its node, and the catalog its memory ranges. */
void topology_publish(const struct topology *topology, struct catalog *catalog);
void topology_free(struct topology *topology);
