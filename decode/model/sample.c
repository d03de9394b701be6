#include "decode/model/sample.h"

const char *const op_names[OP_UNKNOWN] = {"load", "store", "branch", "other"};

const char *const thread_state_names[THREAD_RUNNING] = {"blocked", "preempted"};

const char *const source_names[SOURCE_COUNT] = {
    "unknown",      "l1",     "lfb",  "l2",          "l3", "peer-core", "local-cluster", "system-cache",
    "peer-cluster", "remote", "dram", "remote-dram", "io", "l1-miss",   "l2-miss",       "llc-miss",
};

const char *const op_flag_names[64] = {
    "conditional", "indirect", "call",    "return", "atomic", "exclusive",  "acquire-release",
    "simd",        "float",    "simd-fp", "sve",    "sme",    "predicated", "gather-scatter",
    "unspecified", "mte-tag",  "memcpy",  "memset", "sysreg", "gcs",
};

const char *const event_names[64] = {
    "exception",
    "retired",
    "l1d-access",
    "l1d-miss",
    "tlb-access",
    "tlb-miss",
    "not-taken",
    "mispredict",
    "llc-access",
    "llc-miss",
    "remote-access",
    "misaligned",
    [16] = "transaction",
    "sve-partial-pred",
    "sve-empty-pred",
    "l2d-access",
    "l2d-miss",
    "hitm",
    "lfb",
    "snooped",
    "streaming-sve",
    "smcu",
};
