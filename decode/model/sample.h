/* The one kind of sample that every trace format fills, in batches of columns. Stores hold the numbers of
 * these enums, so new members go at the end. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define BIT(n) (UINT64_C(1) << (n))

/* Blocks hold fields in this order, and a query reads only as far as it needs: the most asked come first.
 * ORIGIN, TASK, KIND, LOCATION, MAP and STACK are row numbers in the catalog. */
enum field {
    FIELD_ORIGIN,
    FIELD_TASK,
    FIELD_SNAPSHOT, /* the one being filled, which may never be taken */
    FIELD_WEIGHT,
    FIELD_KIND,
    FIELD_TOTAL_LAT,
    FIELD_LOCATION,
    FIELD_TIME,
    FIELD_ISSUE_LAT,
    FIELD_XLAT_LAT,
    FIELD_MAP,
    FIELD_VADDR,
    FIELD_PADDR,
    FIELD_TARGET,
    FIELD_TICKS, /* a timestamp that the capture gives no way to convert */
    FIELD_STACK,
    /* Only a traced range has this: the bytes from its first instruction, which is its location, to its last.
     * Its weight counts the instructions, and its kind and target are those of the last. */
    FIELD_SPAN,
    /* Only an entry of a sample's branch stack has this: its place there, 0 for the newest. Such a row is no
     * sample, and shares no batch with samples. */
    FIELD_BRANCH_INDEX,
    /* A sample has all of these or none: the heap block that held its data address at its time. The first is
     * a row of the catalog's alloc_sites, and the last is different for each allocation of a capture. */
    FIELD_ALLOC_SITE,
    FIELD_BLOCK_OFFSET,
    FIELD_BLOCK_SIZE,
    FIELD_BLOCK_ID,
    /* Only an interval of a thread's time has this, an enum thread_activity. Its time is its start, and its
     * weight its length. Such a row shares no batch with other samples. */
    FIELD_STATE,
    FIELD_COUNT,
};

#define OFF_CPU_EVENT "off-cpu"

enum thread_activity {
    THREAD_BLOCKED,
    THREAD_PREEMPTED,
    THREAD_RUNNING, /* only for the timeline: such a row is no sample */
};

enum {
    BATCH_ROWS = 8192
};

struct batch {
    size_t count;
    uint32_t present[BATCH_ROWS];                 /* 1 << field; the value of an absent field means nothing */
    uint64_t values[FIELD_COUNT][BATCH_ROWS + 8]; /* the 8 keep one row's fields in different cache sets */
};

enum op {
    OP_LOAD,
    OP_STORE,
    OP_BRANCH,
    OP_OTHER,
    OP_UNKNOWN,
};

enum op_flag {
    OP_CONDITIONAL,
    OP_INDIRECT,
    OP_CALL,
    OP_RETURN,
    OP_ATOMIC,
    OP_EXCLUSIVE,
    OP_ACQUIRE_RELEASE,
    OP_SIMD,
    OP_FLOAT,
    OP_SIMD_FP,
    OP_SVE,
    OP_SME,
    OP_PREDICATED,
    OP_GATHER_SCATTER,
    OP_UNSPECIFIED,
    OP_MTE_TAG,
    OP_MEMCPY,
    OP_MEMSET,
    OP_SYSREG,
    OP_GCS,
    OP_FLAG_COUNT,
};

enum source {
    SOURCE_UNKNOWN,
    SOURCE_L1,
    SOURCE_LFB,
    SOURCE_L2,
    SOURCE_L3,
    SOURCE_PEER_CORE,
    SOURCE_LOCAL_CLUSTER,
    SOURCE_SYSTEM_CACHE,
    SOURCE_PEER_CLUSTER,
    SOURCE_REMOTE,
    SOURCE_DRAM,
    SOURCE_REMOTE_DRAM,
    SOURCE_IO,
    SOURCE_L1_MISS,
    SOURCE_L2_MISS,
    SOURCE_LLC_MISS,
    SOURCE_COUNT,
};

/* Bit numbers, which are SPE's. Only those that the program itself tests are listed. */
enum event {
    EVENT_RETIRED = 1,
    EVENT_L1D_ACCESS = 2,
    EVENT_L1D_MISS = 3,
    EVENT_TLB_ACCESS = 4,
    EVENT_TLB_MISS = 5,
    EVENT_NOT_TAKEN = 6,
    EVENT_MISPREDICT = 7,
    EVENT_LLC_ACCESS = 8,
    EVENT_LLC_MISS = 9,
    EVENT_REMOTE_ACCESS = 10,
    EVENT_PARTIAL_PREDICATE = 17, /* or empty */
    EVENT_EMPTY_PREDICATE = 18,
    EVENT_L2D_ACCESS = 19,
    EVENT_L2D_MISS = 20,
    EVENT_HITM = 21,
    EVENT_LFB = 22,
    EVENT_SNOOPED = 23,
};

/* The names that users see, by number. A NULL among the flags is a bit without a name. */
extern const char *const op_names[OP_UNKNOWN];
extern const char *const thread_state_names[THREAD_RUNNING];
extern const char *const source_names[SOURCE_COUNT];
extern const char *const op_flag_names[64];
extern const char *const event_names[64];
