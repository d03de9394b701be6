/* How an event was set up, as far as it decides what the samples stand for. */
#pragma once

#include "decode/capture/capture.h"

/* Fills in an origin's `levels`, configs and `every`. It has its event and its PMU already. */
void event_settings_describe(const struct capture *capture, struct origin *origin);
