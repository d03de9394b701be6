/* What the parts that turn an ordinary sample into rows share. */
#pragma once

#include "decode/capture/decoder_state.h"
#include "decode/perf/sample_record.h"

bool ordinary_samples_decode(struct decoder *decoder, const struct decode_unit *unit, struct error *error);

/* Each of these looks addresses up in the locator's current task, at `time`. */

/* The row of the sample's innermost frame; 0 if it has no stack. */
uint32_t callchain_number(struct decoder *decoder, const struct perf_event_attr *attr,
                          const struct perf_sample *sample, bool kernel, uint64_t time);
/* Adds a row for each entry of the branch stack. They take after the newest row of the decoder's batch. A
 * guest's addresses are not `mapped`. */
bool branch_stack_add(struct decoder *decoder, struct cursor entries, bool mapped, uint64_t time,
                      struct error *error);
bool branch_stack_flush(struct decoder *decoder, struct error *error);
/* For a sample of an event that off_cpu_is_event accepts. */
bool off_cpu_samples_add(struct decoder *decoder, const struct perf_record *record,
                         struct perf_sample *sample, uint32_t snapshot, struct error *error);
bool off_cpu_samples_flush(struct decoder *decoder, struct error *error);

static inline uint32_t decoder_locate(struct decoder *decoder, uint64_t address, uint64_t time, bool kernel,
                                      uint64_t *map_row)
{
    struct locator *locator = &decoder->locator;
    const struct known_map *map =
        locator_map_in(locator, kernel ? SPACE_KERNEL : locator->current.space, address, time);
    *map_row = map->span.map;
    return location_number(&decoder->capture->numbering.locations, map->object, address - map->bias);
}

/* Returns the field's bit if it is present. */
static inline uint32_t batch_set_if(struct batch *batch, size_t row, enum field field, uint64_t value,
                                    bool present)
{
    batch->values[field][row] = value;
    return present ? 1U << field : 0;
}

/* For an address that nothing says the level of. */
static inline bool decoder_is_kernel_address(struct decoder *decoder, uint64_t address, uint64_t time)
{
    return address >> 63 || (decoder->capture->narrow_kernel && address >= NARROW_KERNEL_USUAL_START &&
                             !locator_map(&decoder->locator, address, time)->span.map);
}
