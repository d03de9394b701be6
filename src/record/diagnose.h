/* Puts the cause of a failure to record, and its fix, into words. */
#pragma once

#include "base/buffer.h"
#include "record/host.h"

struct refusal {
    enum {
        REFUSED_OPEN,
        REFUSED_MAP,
        REFUSED_JOIN,
    } step;
    int code; /* errno */
    bool cpu_wide, kernel, trace;
    int cpu, tid;
};

/* Why the machine has no SPE unit. */
const char *diagnose_no_spe(const struct host *host);
void diagnose_refusal(const struct host *host, const char *event, const struct refusal *refusal,
                      struct error *error);
/* Fails if two units claim one CPU. */
bool diagnose_masks(const struct host *host, struct error *error);
