#include "decode/spe/packets/record_layout.h"

#include "decode/base/bytes.h"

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
        layout->operation_mask = SPE_OPERATION_BITS;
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
    *layouts = (struct spe_layouts){.resting = REST_RECORDS, .no_shuffles = layouts->no_shuffles};
    return false;
}

/* `mask` covers the bytes of the member that the record has. */
static void add_sources(struct spe_layout *layout, size_t member, size_t size, uint8_t offset, uint64_t mask)
{
    for (size_t i = 0; i < size; i++)
        layout->sources[member + i] = (uint8_t)(mask >> 8 * i) ? (uint8_t)(offset + i) : SPE_NO_SOURCE;
}

static void find_sources(struct spe_layout *layout)
{
    const uint8_t *offsets = layout->field_offsets;
#define ADD(member, offset, mask)                                                                            \
    add_sources(layout, offsetof(struct spe_row, member), sizeof((struct spe_row){0}).member, offset, mask)
    ADD(pc, offsets[SPE_PC], UINT64_MAX);
    ADD(target, offsets[SPE_TARGET], UINT64_MAX);
    ADD(vaddr, offsets[SPE_VADDR], UINT64_MAX);
    ADD(paddr, offsets[SPE_PADDR], UINT64_MAX);
    ADD(timestamp, offsets[SPE_TIMESTAMP], UINT64_MAX);
    ADD(events, offsets[SPE_EVENTS], layout->events_mask);
    ADD(context, layout->context_offset, UINT64_MAX);
    ADD(total, offsets[SPE_TOTAL], UINT64_MAX);
    ADD(issue, offsets[SPE_ISSUE], UINT64_MAX);
    ADD(xlat, offsets[SPE_XLAT], UINT64_MAX);
    ADD(operation, offsets[SPE_OPERATION], layout->operation_mask);
    ADD(source, offsets[SPE_SOURCE], layout->source_mask);
#undef ADD
}

void spe_layouts_learn(struct spe_layouts *layouts, const struct spe_layout *layout)
{
    if (layout->size > SPE_LAYOUT_BYTES)
        return;
    struct spe_layout *known = &layouts->known[layouts->learned++ % SPE_LAYOUTS];
    *known = *layout;
    find_sources(known);
    layouts->count = MIN(layouts->learned, SPE_LAYOUTS);
    layouts->probe = layout->field_offsets[SPE_OPERATION];
    layouts->stride = layout->size;
    for (size_t i = 0; i < layouts->count; i++)
        layouts->stride = layouts->known[i].size == layout->size ? layouts->stride : 0;
    for (size_t hash = 0; hash < LENGTH(layouts->guessed_sizes); hash++)
        layouts->guessed_sizes[hash] = (uint8_t)spe_layouts_guess(layouts, hash)->size;
}
