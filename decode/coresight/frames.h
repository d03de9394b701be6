/* Takes apart the 16-byte frames in which a sink mixes the bytes of several trace IDs. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    FRAME_BYTES = 16,
    FRAME_NO_ID = 0xFF, /* before the first */
};

struct frame_data {
    size_t count;
    uint8_t bytes[FRAME_BYTES], ids[FRAME_BYTES];
};

/* The driver puts one where trace was lost. */
bool frame_is_barrier(const uint8_t *frame);
/* *id is the one in force, before and after. */
void frame_unpack(const uint8_t *frame, uint8_t *id, struct frame_data *data);
