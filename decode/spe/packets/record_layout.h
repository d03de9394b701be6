/* The fast path of SPE decoding. A CPU writes its records in a handful of layouts. Once the general decoder
 * has met one, later records are compared with it under a mask, and their fields read at known offsets. */
#pragma once

#include "decode/spe/packets/packet.h"

#include <stdbool.h>

/* Addresses, counters and contexts stand in the order of their packet indices. */
enum spe_field {
    SPE_PC,
    SPE_TARGET,
    SPE_VADDR,
    SPE_PADDR,
    SPE_TOTAL,
    SPE_ISSUE,
    SPE_XLAT,
    SPE_CONTEXT_EL1,
    SPE_CONTEXT_EL2,
    SPE_OPERATION, /* the class, and the payload from bit 8 */
    SPE_EVENTS,
    SPE_SOURCE,
    SPE_TIMESTAMP,
    SPE_FIELDS,
};

/* One sampled operation, as raw payloads. Fields that are missing are 0. */
struct spe_record {
    uint64_t fields[SPE_FIELDS];
    uint32_t seen; /* 1 << field */
    uint32_t at;   /* where it starts in the reader's data */
};

static inline bool spe_has(const struct spe_record *record, enum spe_field field)
{
    return record->seen >> field & 1;
}

enum {
    SPE_GROUP = 256,
    SPE_COLUMN = SPE_GROUP + 8, /* the 8 keep one record's fields in different cache sets */
};

/* Consecutive records, by column. A missing operation, source or set of events is 0. The value of any other
 * missing field means nothing. */
struct spe_records {
    uint64_t pc[SPE_COLUMN], target[SPE_COLUMN], vaddr[SPE_COLUMN], paddr[SPE_COLUMN];
    uint64_t timestamp[SPE_COLUMN], events[SPE_COLUMN];
    uint32_t context[SPE_COLUMN];
    uint32_t at[SPE_COLUMN];
    uint16_t total[SPE_COLUMN], issue[SPE_COLUMN], xlat[SPE_COLUMN];
    uint16_t operation[SPE_COLUMN], source[SPE_COLUMN];
    uint16_t seen[SPE_COLUMN];
};

static inline bool spe_records_have(const struct spe_records *records, size_t index, enum spe_field field)
{
    return records->seen[index] >> field & 1;
}

/* A host's tid is in EL2's register if that is recorded at all. */
static inline enum spe_field spe_context_field(uint32_t seen)
{
    return seen >> SPE_CONTEXT_EL2 & 1 ? SPE_CONTEXT_EL2 : SPE_CONTEXT_EL1;
}

enum {
    SPE_LAYOUT_BYTES = 64,
    SPE_LAYOUT_REACH = SPE_LAYOUT_BYTES + 8, /* how far from a record's start the fast path may load */
    SPE_LAYOUTS = 16,
    SPE_OPERATION_BITS = 0xFF03, /* of its packet's two bytes */
    SPE_NO_SOURCE = 0xFF,
};

/* A record's fields, where one shuffle of its bytes puts them. */
struct spe_row {
    uint64_t pc, target, vaddr, paddr, timestamp, events;
    uint32_t context;
    uint16_t total, issue, xlat, operation, source, unused;
};

_Static_assert(sizeof(struct spe_row) == SPE_LAYOUT_BYTES, "a row is as long as the longest record");

struct spe_layout {
    uint8_t mask[SPE_LAYOUT_BYTES]; /* covers headers and padding */
    uint8_t expected[SPE_LAYOUT_BYTES];
    uint8_t sources[SPE_LAYOUT_BYTES]; /* for each byte of a row, its place in the record */
    uint64_t events_mask;              /* these three are 0 if the field is missing */
    uint16_t source_mask, operation_mask;
    uint16_t seen;
    uint8_t field_offsets[SPE_FIELDS], context_offset;
    size_t size;
};

/* Zeroed, it knows none. */
struct spe_layouts {
    struct spe_layout known[SPE_LAYOUTS];
    size_t count, learned;
    size_t stride; /* the size of all of them, or 0 */
    size_t probe;  /* where records have their operation packet, which tends to settle the layout */
    /* By a hash of the two bytes there. With the size at hand, the next record need not wait for a layout. */
    uint16_t guessed_places[256]; /* in `known`, in bytes */
    uint8_t guessed_sizes[256];
    int64_t debt;     /* misses against hits */
    size_t resting;   /* records to leave to the general decoder */
    bool no_shuffles; /* read as on a CPU that has none */
};

static inline const struct spe_layout *spe_layouts_guess(const struct spe_layouts *layouts, size_t hash)
{
    return (const void *)((const char *)layouts->known + layouts->guessed_places[hash]);
}

/* Appends a packet, which lies at `bytes`. `field` is SPE_FIELDS for one that carries none. */
void spe_layout_add(struct spe_layout *layout, const struct spe_packet *packet, enum spe_field field,
                    const uint8_t *bytes);
/* Call once for each record that matched none. False while layouts are not repeating. */
bool spe_layouts_worth_learning(struct spe_layouts *layouts);
void spe_layouts_learn(struct spe_layouts *layouts, const struct spe_layout *layout);
/* Adds to the `count` records those that start before `stop`, until one matches no layout or there is no more
 * room. Returns the new count. */
size_t spe_layouts_read(struct spe_layouts *layouts, const uint8_t *data, size_t *at, size_t stop,
                        struct spe_records *records, size_t count);
