#include "decode/spe/packets/record_layout.h"

#include "decode/base/bytes.h"
#include "decode/base/hot.h"

enum {
    MISS_COST = 4, /* in hits */
    DEBT_LIMIT = 1024,
    REST_RECORDS = 16384,
};

void spe_layout_add(struct spe_layout *layout, const struct spe_packet *packet, enum spe_field field,
                    const uint8_t *bytes)
{
    size_t at = layout->size, fixed = packet->size - packet->payload_size;
    /* The size of an alignment packet depends on where it is, so its record has no layout. */
    layout->size += packet->type == SPE_PACKET_ALIGNMENT ? SPE_LAYOUT_BYTES + 1 : packet->size;
    if (layout->size > SPE_LAYOUT_BYTES)
        return;
    memset(layout->mask + at, 0xFF, fixed);
    memcpy(layout->expected + at, bytes, fixed);
    if (field == SPE_FIELDS)
        return;
    uint64_t payload_mask = UINT64_MAX >> (64 - 8 * packet->payload_size);
    layout->seen |= (uint16_t)(1U << field);
    layout->field_offsets[field] = (uint8_t)(field == SPE_OPERATION ? at : at + fixed);
    layout->context_offset = layout->field_offsets[spe_context_field(layout->seen)];
    if (field == SPE_OPERATION)
        layout->operation_mask = 0xFF03;
    else if (field == SPE_SOURCE)
        layout->source_mask = (uint16_t)payload_mask;
    else if (field == SPE_EVENTS)
        layout->events_mask = payload_mask;
}

bool spe_layouts_worth_learning(struct spe_layouts *layouts)
{
    if (layouts->resting) {
        layouts->resting--;
        return false;
    }
    layouts->debt = MAX(layouts->debt, -DEBT_LIMIT) + MISS_COST;
    if (layouts->debt < DEBT_LIMIT)
        return true;
    *layouts = (struct spe_layouts){.resting = REST_RECORDS};
    return false;
}

static inline const struct spe_layout *guessed(const struct spe_layouts *layouts, size_t hash)
{
    return (const void *)((const char *)layouts->known + layouts->guessed_places[hash]);
}

void spe_layouts_learn(struct spe_layouts *layouts, const struct spe_layout *layout)
{
    if (layout->size > SPE_LAYOUT_BYTES)
        return;
    layouts->known[layouts->learned++ % SPE_LAYOUTS] = *layout;
    layouts->count = MIN(layouts->learned, SPE_LAYOUTS);
    layouts->probe = layout->field_offsets[SPE_OPERATION];
    for (size_t i = 0; i < LENGTH(layouts->guessed_sizes); i++)
        layouts->guessed_sizes[i] = (uint8_t)guessed(layouts, i)->size;
}

static ALWAYS_INLINE bool matches(const struct spe_layout *layout, const uint8_t *bytes)
{
    typedef uint64_t lanes __attribute__((vector_size(32))); /* AVX2, or two of SSE2 or NEON */
    lanes difference = {0};
#pragma GCC unroll 4
    for (size_t at = 0; at < SPE_LAYOUT_BYTES; at += sizeof(lanes)) {
        lanes found, mask, expected;
        memcpy(&found, bytes + at, sizeof found);
        memcpy(&mask, layout->mask + at, sizeof mask);
        memcpy(&expected, layout->expected + at, sizeof expected);
        difference |= (found & mask) ^ expected;
    }
    typedef uint64_t half_lanes __attribute__((vector_size(16)));
    half_lanes half = (half_lanes){difference[0], difference[1]} | (half_lanes){difference[2], difference[3]};
    return (half[0] | half[1]) == 0;
}

static bool guess_again(struct spe_layouts *layouts, size_t hash, const uint8_t *bytes)
{
    for (size_t i = 0; i < layouts->count; i++) {
        if (matches(&layouts->known[i], bytes)) {
            layouts->guessed_places[hash] = (uint16_t)(i * sizeof *layouts->known);
            layouts->guessed_sizes[hash] = (uint8_t)layouts->known[i].size;
            return true;
        }
    }
    return false;
}

/* Missing fields are copied too, from the record's start, which spares a branch for each. */
static ALWAYS_INLINE void copy_fields(const struct spe_layout *layout, const uint8_t *bytes,
                                      struct spe_records *restrict records, size_t i)
{
    const uint8_t *offsets = layout->field_offsets;
    records->pc[i] = bytes_u64(bytes + offsets[SPE_PC]);
    records->target[i] = bytes_u64(bytes + offsets[SPE_TARGET]);
    records->vaddr[i] = bytes_u64(bytes + offsets[SPE_VADDR]);
    records->paddr[i] = bytes_u64(bytes + offsets[SPE_PADDR]);
    records->timestamp[i] = bytes_u64(bytes + offsets[SPE_TIMESTAMP]);
    records->events[i] = bytes_u64(bytes + offsets[SPE_EVENTS]) & layout->events_mask;
    records->context[i] = bytes_u32(bytes + layout->context_offset);
    records->total[i] = bytes_u16(bytes + offsets[SPE_TOTAL]);
    records->issue[i] = bytes_u16(bytes + offsets[SPE_ISSUE]);
    records->xlat[i] = bytes_u16(bytes + offsets[SPE_XLAT]);
    records->operation[i] = bytes_u16(bytes + offsets[SPE_OPERATION]) & layout->operation_mask;
    records->source[i] = bytes_u16(bytes + offsets[SPE_SOURCE]) & layout->source_mask;
    records->seen[i] = layout->seen;
}

HOT size_t spe_layouts_read(struct spe_layouts *layouts, const uint8_t *data, size_t *at, size_t stop,
                            struct spe_records *restrict records, size_t count)
{
    if (!layouts->count)
        return count;
    const size_t before = count, probe = layouts->probe;
    size_t next = *at;
    while (count < SPE_GROUP && next < stop) {
        const uint8_t *bytes = data + next;
        if (bytes[0] == 0) {
            next += spe_padding(bytes, stop - next);
            continue;
        }
        __builtin_prefetch(bytes + 512);
        size_t hash = bytes_u16(data + probe + next) * 0x9E3779B1U >> 24;
        const struct spe_layout *layout = guessed(layouts, hash);
        if (__builtin_expect(matches(layout, bytes), true)) {
            records->at[count] = (uint32_t)next;
            next += layouts->guessed_sizes[hash];
            copy_fields(layout, bytes, records, count++);
        } else if (!guess_again(layouts, hash, bytes)) {
            break;
        }
    }
    layouts->debt -= (int64_t)(count - before);
    *at = next;
    return count;
}
