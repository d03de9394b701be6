/* Numbers of the perf.data format that <linux/perf_event.h> lacks, or that an old copy of it may lack. */
#pragma once

#include <linux/perf_event.h>

enum {
    RECORD_FIRST_USER_TYPE = 64, /* written by perf, not the kernel: no trailer */
    RECORD_HEADER_ATTR = 64,
    RECORD_HEADER_TRACING_DATA = 66,
    RECORD_HEADER_BUILD_ID = 67,
    RECORD_FINISHED_ROUND = 68,
    RECORD_ID_INDEX = 69,
    RECORD_AUXTRACE_INFO = 70,
    RECORD_AUXTRACE = 71,
    RECORD_TIME_CONV = 79,
    RECORD_HEADER_FEATURE = 80,
    RECORD_COMPRESSED = 81,
    RECORD_FINISHED_INIT = 82,
    RECORD_COMPRESSED2 = 83,
};

enum {
    FEATURE_BUILD_ID = 2,
    FEATURE_HOSTNAME = 3,
    FEATURE_OSRELEASE = 4,
    FEATURE_ARCH = 6,
    FEATURE_NRCPUS = 7,
    FEATURE_CPUID = 9,
    FEATURE_CMDLINE = 11,
    FEATURE_EVENT_DESC = 12,
    FEATURE_NUMA_TOPOLOGY = 14,
    FEATURE_PMU_MAPPINGS = 16,
    FEATURE_AUXTRACE = 18,
    FEATURE_MEM_TOPOLOGY = 22,
    FEATURE_CLOCK_DATA = 29,
    FEATURE_LIMIT = 256,
};

enum aux_kind {
    AUX_NONE = 0,
    AUX_INTEL_PT = 1,
    AUX_CORESIGHT = 3,
    AUX_ARM_SPE = 4,
};

enum {
    FILE_HEADER_SIZE = 104,
    PIPE_HEADER_SIZE = 16,
    RECORD_HEADER_SIZE = 8,
    AUXTRACE_RECORD_SIZE = 48,
    MISC_MMAP_BUILD_ID = 1 << 14,
    MISC_BUILD_ID_SIZE = 1 << 15,
    CPU_LIMIT = 1 << 16,
};

#define SPE_INFO_CPU_MAGIC 0x1010101010101010U
