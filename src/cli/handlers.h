/* What the files that implement options share. */
#pragma once

#include "cli/options.h"

#define UNUSED __attribute__((unused))

/* Every option's handler has this signature, and most ignore part of it. */
#define HANDLER(name)                                                                                        \
    bool name(UNUSED struct options *options, UNUSED const struct option_definition *option,                 \
              UNUSED const char *value, UNUSED struct error *error)

HANDLER(take_event);
HANDLER(take_period);
HANDLER(take_frequency);
HANDLER(take_cpus);
HANDLER(take_pids);
HANDLER(take_tids);
HANDLER(take_ring_sizes);
HANDLER(take_duration);
HANDLER(take_trigger_delay);
HANDLER(take_trigger_interval);
HANDLER(take_max_snapshots);
HANDLER(take_max_size);
HANDLER(take_call_graph);

bool options_number(const char *value, uint64_t least, uint64_t most, uint64_t *number, struct error *error);
bool options_check_target(const struct request *request, struct error *error);
