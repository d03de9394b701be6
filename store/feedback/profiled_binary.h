/* The one binary that a profile for a compiler or for BOLT describes, and the samples that it is made from.
 */
#pragma once

#include "decode/instructions/effects.h"
#include "store/dimensions/binary_cache.h"
#include "store/export/document.h"
#include "store/scan/scan.h"

/* What a row says about how often code ran. The best comes first. */
enum evidence {
    EVIDENCE_TRACE,
    EVIDENCE_BRANCH_STACK,
    EVIDENCE_SPE_BRANCH,
    EVIDENCE_SAMPLE,
    /* These say nothing, but tell what to advise. */
    EVIDENCE_SPE_FILTERED, /* by events or latency, in the hardware */
    EVIDENCE_SPE_OTHER,
    EVIDENCE_OTHER_EVENT,
};

enum {
    EVIDENCE_FIELDS =
        1U << FIELD_ORIGIN | 1U << FIELD_KIND | 1U << FIELD_LOCATION | 1U << FIELD_WEIGHT | 1U << FIELD_SPAN,
};

struct profiled_binary {
    struct document *document;
    uint32_t object;
    const char *name;
    struct binary *binary;
    struct effects_decoder *decoder;
    enum evidence evidence;
    enum evidence *of_origin; /* as if each row were a branch that is in no branch stack */
    uint64_t *scales;         /* by origin: what a weight is multiplied by; 0 leaves the origin out */
    uint64_t unit;            /* the scaled weight that is written as 1 */
    const char *event;        /* of plain samples */
    /* The user's filter without its terms on code: a function is entered by branches that lie elsewhere. */
    struct filter filter;
    bool *chosen; /* by function of the image: those terms select some of it. NULL if they select all */
};

/* Fails with what to record or give. profiled_binary_close is due either way. `binary` may be used only
 * inside the session's binary cache. */
bool profiled_binary_choose(struct profiled_binary *profiled, struct document *document, bool needs_lines,
                            struct error *error);
void profiled_binary_close(struct profiled_binary *profiled);
/* Whether the block holds entries of branch stacks. */
bool evidence_is_stacked(const struct scan *scan);
/* Of each selected row, once EVIDENCE_FIELDS are loaded. */
void evidence_of_rows(const struct profiled_binary *profiled, struct scan *scan, uint8_t *evidence);
