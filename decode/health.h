/* Says in words how far a capture can be trusted, as facts in its catalog. */
#pragma once

#include "decode/sampler.h"

/* `by_ring` has one entry for each of the capture's rings. Call after capture_publish; it replaces the facts.
 */
void health_describe(struct capture *capture, const struct decode_counts *by_ring);
/* A part of that. */
void health_describe_file(struct capture *capture, const struct decode_counts *counts);
