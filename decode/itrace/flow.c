#include "decode/itrace/flow.h"

#include <elf.h>

void *flow_create(struct decoder *decoder)
{
    struct flow *flow = alloc_zeroed(1, sizeof *flow);
    flow->decoder = decoder;
    return flow;
}

void flow_begin(struct flow *flow, struct error *error)
{
    flow->error = error;
    flow->failed = false;
    flow_mute(flow, false);
}

void flow_mute(struct flow *flow, bool muted)
{
    flow->counts = muted ? &flow->ignored : &flow->decoder->counts;
}

static struct site site_at(struct locator *locator, const struct flow_context *context, uint64_t address,
                           uint64_t time)
{
    locator_task(locator, context->tid, time);
    const struct known_map *map = locator_map(locator, address, time);
    uint32_t object = context->timed ? map->object : map->untimed_object;
    return (struct site){map->span.map, object, address - map->bias, map->span.last - address, time, address};
}

/* The time is known only within bounds, and the task may have mapped the code, or left it by an exec,
 * anywhere between them. */
struct site flow_site(struct flow *flow, const struct flow_context *context, uint64_t address)
{
    enum {
        STATES_BACK = 4
    };
    struct locator *locator = &flow->decoder->locator;
    struct site site = site_at(locator, context, address, context->timed ? context->from : context->until);
    if (!site.map && context->timed)
        return site_at(locator, context, address, context->until);
    for (int i = 0; !site.map && i < STATES_BACK && locator->current.from > context->from; i++)
        site = site_at(locator, context, address, locator->current.from - 1);
    return site;
}

static const struct image *image_of(struct flow *flow, uint32_t object)
{
    struct capture *capture = flow->decoder->capture;
    return code_image(&capture->code, &capture->catalog, object);
}

/* A page is read from where it is first wanted, since a segment need not begin with one. */
static const struct code_page *page_with(struct flow *flow, uint32_t object, uint64_t offset)
{
    struct code_page *page = &flow->pages[hash_mix(object, offset / FLOW_PAGE_BYTES) % FLOW_PAGES];
    if (page->object == object && offset - page->start < page->size)
        return page;
    const struct image *image = image_of(flow, object);
    if (!image)
        return NULL;
    page->object = object;
    page->start = offset - offset % FLOW_PAGE_BYTES;
    page->size = (uint32_t)image_read(image, page->start, page->bytes, FLOW_PAGE_BYTES);
    if (offset - page->start >= page->size) {
        page->start = offset;
        page->size =
            (uint32_t)image_read(image, offset, page->bytes, FLOW_PAGE_BYTES - offset % FLOW_PAGE_BYTES);
    }
    if (!page->size)
        return NULL;
    flow->decoder->capture->code.files.at[object].gave_code = true;
    return page;
}

size_t flow_read(struct flow *flow, uint32_t object, uint64_t offset, uint8_t *into, size_t size)
{
    size_t done = 0;
    for (const struct code_page *page; done < size && (page = page_with(flow, object, offset + done));) {
        size_t at = offset + done - page->start, more = MIN(size - done, page->size - at);
        memcpy(into + done, page->bytes + at, more);
        done += more;
    }
    return done;
}

size_t flow_function(struct flow *flow, uint32_t object, uint64_t offset)
{
    const struct image *image = image_of(flow, object);
    return image ? image_find(image, offset) : SIZE_MAX;
}

static bool is_entry_point(struct flow *flow, const struct image *image, struct site site)
{
    uint8_t header[offsetof(Elf64_Ehdr, e_phoff)];
    uint64_t offset;
    if (flow_read(flow, site.object, 0, header, sizeof header) < sizeof header ||
        memcmp(header, ELFMAG, SELFMAG) != 0)
        return false;
    const uint8_t *entry = header + offsetof(Elf64_Ehdr, e_entry);
    return image_offset_of(image, header[EI_CLASS] == ELFCLASS64 ? bytes_u64(entry) : bytes_u32(entry),
                           &offset) &&
           offset == site.offset;
}

/* A cold part counts as no function: its jump tables lead into the middle of another, as longjmp does. */
static void place_block(struct flow *flow, struct site site, struct code_block *block)
{
    const struct image *image = image_of(flow, site.object);
    size_t index = image_find(image, site.offset);
    if (index != SIZE_MAX && !strstr(image_function(image, index)->name, ".cold")) {
        block->function = (uint32_t)index + 1;
        block->beginning = image_find(image, site.offset - 1) != index ? BEGINS_FUNCTION : 0;
    }
    block->beginning |= is_entry_point(flow, image, site) ? BEGINS_PROGRAM : 0;
}

struct code_block *flow_block(struct flow *flow, struct site site, uint32_t variant, bool *fresh)
{
    uint64_t hash = hash_mix((uint64_t)site.object << 32 | variant, site.offset);
    struct code_block *block = &flow->blocks[hash % FLOW_BLOCKS];
    *fresh = block->offset != site.offset || block->object != site.object || block->variant != variant;
    if (!*fresh)
        return block;
    *block = (struct code_block){.offset = site.offset, .object = site.object, .variant = variant};
    uint8_t byte;
    if (!flow_read(flow, site.object, site.offset, &byte, 1))
        return block;
    block->location = location_number(&flow->decoder->capture->numbering.locations, site.object, site.offset);
    place_block(flow, site, block);
    return block;
}

static uint32_t number_op_class(struct capture *capture, unsigned level, unsigned ending)
{
    struct kind kind = KIND_UNKNOWN;
    kind.op = ending & END_BRANCH ? OP_BRANCH : OP_OTHER;
    kind.op_flags =
        (int64_t)((ending & END_CONDITIONAL ? BIT(OP_CONDITIONAL) : 0) |
                  (ending & END_INDIRECT ? BIT(OP_INDIRECT) : 0) | (ending & END_CALL ? BIT(OP_CALL) : 0) |
                  (ending & END_RETURN ? BIT(OP_RETURN) : 0));
    kind.el = level == LEVEL_UNKNOWN ? ABSENT : (int64_t)level;
    kind.has_events = true;
    kind.known_events = BIT(EVENT_NOT_TAKEN);
    kind.events = ending & END_NOT_TAKEN ? kind.known_events : 0;
    return op_classes_number(&capture->op_classes, &kind);
}

void flow_add(struct flow *flow, struct call_track *track, const struct flow_context *context,
              const struct executed_range *range)
{
    struct decoder *decoder = flow->decoder;
    if (flow_is_muted(flow) || flow->failed)
        return;
    decoder->counts.instructions += range->count;
    if (decoder->segments && !call_track_take(track, flow, context, range))
        flow->failed = true;
    if (flow->failed || !decoder_keeps(decoder))
        return;
    uint32_t *kind = &flow->kinds[context->level][range->ending];
    if (!*kind)
        *kind = number_op_class(decoder->capture, context->level, range->ending);

    struct batch *batch = &decoder->batch;
    size_t row = batch->count++;
    decoder_set_task(decoder, row, context->tid, range->time);
    decoder->counts.by_context += context->by_context;
    decoder->counts.untimed += !context->timed;
    batch->values[FIELD_ORIGIN][row] = context->origin;
    batch->values[FIELD_SNAPSHOT][row] = context->snapshot;
    batch->values[FIELD_WEIGHT][row] = range->count * decoder->capture->options.every;
    batch->values[FIELD_KIND][row] = *kind;
    batch->values[FIELD_LOCATION][row] = range->location;
    batch->values[FIELD_MAP][row] = range->map;
    batch->values[FIELD_SPAN][row] = range->span;
    batch->values[FIELD_TARGET][row] = range->target;
    batch->values[FIELD_TIME][row] = batch->values[FIELD_TICKS][row] = context->stamp;
    uint32_t stack = decoder->segments ? call_track_frame(track, flow, range->location) : 0;
    batch->values[FIELD_STACK][row] = stack;
    batch->present[row] = DECODER_FIELDS | (stack ? 1U << FIELD_STACK : 0) | 1U << FIELD_SPAN |
                          (uint32_t)range->has_target << FIELD_TARGET | context->stamp_field;
    if (batch->count == BATCH_ROWS)
        flow->failed = !decoder_flush(decoder, flow->error);
}

void flow_overflow(struct flow *flow, const struct flow_context *context, const struct flow_source *source)
{
    struct capture *capture = flow->decoder->capture;
    flow->counts->overflows++;
    if (flow_is_muted(flow) || !flow->decoder->sink || !context->timed)
        return;
    pthread_mutex_lock(&capture->code.lock);
    capture_add_gap(capture, source->cpu, context->tid, context->from);
    pthread_mutex_unlock(&capture->code.lock);
}

void flow_miss(struct flow *flow, uint32_t object)
{
    if (!flow_is_muted(flow) && flow->decoder->sink)
        flow->decoder->capture->code.files.at[object].misses++;
}
