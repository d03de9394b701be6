/* What spescope's recorder tells spescope's decoder. Each item of metadata is the payload of a FINISHED_ROUND
 * record, which perf reads past; it would abort on a record type of our own. It is the magic, a type, and its
 * content. */
#pragma once

#include <stdint.h>

#define META_MAGIC 0x45504F4353455053U /* "SPESCOPE" */

/* The path of an MMAP2 record that says that its addresses are no longer mapped. */
#define META_UNMAPPED "[unmapped]"

enum meta_type {
    META_FLAGS = 1,
    META_FEATURE,  /* its number and content, so that a recording that is never closed still has it */
    META_SNAPSHOT, /* all trace and samples since the last one make the next snapshot; a struct recorder_hit
                      may follow */
    META_FEATURE_PART,  /* bytes that go before the content of the next META_FEATURE, for which it is too long
                         */
    META_IDENTITY,      /* a struct recorder_identity */
    META_SNAPSHOT_NAME, /* a snapshot's number, and the name that the user gave it; the last holds */
    META_PAGE_SIZE,     /* in bytes; perf has no feature for it */
    META_TRIGGER,       /* the hits that were skipped so far, 1 if there were more, and the function's name */
};

enum recorder_flag {
    RECORDER_IS_SPESCOPE = 1,  /* the file is our recorder's */
    RECORDER_FOREIGN_TIDS = 2, /* context packets number threads as another PID namespace does */
    RECORDER_CPUS_ALIKE = 4,   /* the header's MIDR holds for the CPUs of every PMU */
    RECORDER_NO_TRACE_PMU = 8, /* ordinary sampling was a fallback */
    RECORDER_KEEPS_ALL = 16,   /* it was no flight recorder, so its snapshots only divide it */
};

/* Each is a UUID as text, or empty. They name what the recorder kept in the build-ID cache. */
struct recorder_identity {
    char boot[40], recording[40];
};

/* The call of the trigger function for which a snapshot was taken. */
struct recorder_hit {
    uint64_t time, pid, tid, delay;
};
