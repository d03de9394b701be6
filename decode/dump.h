/* Lists a capture's records and SPE packets with their file offsets. */
#pragma once

#include "base/output.h"

/* Errors about the capture do not name it. *damage is why the listing ended early, or NULL. */
bool dump_capture(int fd, bool raw_spe, struct output *output, const char **damage, struct error *error);
