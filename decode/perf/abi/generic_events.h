/* The events that have the same name on every machine. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct generic_event {
    const char *name;
    uint32_t type;
    uint64_t config;
};

/* Counts from 0; NULL past the last. Of two names for one event, the usual comes first. */
const struct generic_event *generic_event_at(size_t index);
