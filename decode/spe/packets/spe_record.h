/* Gathers SPE packets into records, and finds its feet again after damage. */
#pragma once

#include "decode/spe/packets/record_layout.h"

enum {
    /* Unless the data is `last`, reading stops this far before its end, so that no record is cut by the
     * caller's buffer. The architecture allows records of 2048 bytes. */
    SPE_LOOKAHEAD = 16384,
};

/* Zero it, then call spe_reader_restart before each stretch of trace. */
struct spe_reader {
    const uint8_t *data;
    size_t size, at;
    uint64_t position; /* of data[0] in the ring */
    bool last;         /* nothing follows `data` */

    uint64_t bad_packets; /* records that they cost, at least */
    uint64_t fragments;   /* records without their beginning or their end */
    bool looked_far;      /* a decision has rested on more than the next SPE_LOOKAHEAD bytes */
    size_t furthest;      /* in `data`, that the present decision has read */
    bool reference;       /* never use learned layouts */

    enum {
        SPE_IN_STEP,
        SPE_AT_START,
        SPE_AFTER_DAMAGE,
    } state;
    uint32_t before_damage, after_damage; /* the fields of the last damaged record */
    struct spe_layouts layouts;
};

/* Forgets the data, and keeps the counts and what was learned. */
void spe_reader_restart(struct spe_reader *reader, uint64_t position);
/* For data that may begin inside a record: steps to the first that can be trusted to be whole. */
void spe_reader_find_start(struct spe_reader *reader);
/* Returns how many records it wrote; 0 when it needs more data or has finished. */
size_t spe_reader_read(struct spe_reader *reader, struct spe_records *records);
