/* The diff command, which returns its exit status, and its options. */
#pragma once

#include "cli/handlers.h"

HANDLER(take_versus);
HANDLER(take_fail_above);

int diff_run(struct options *options);
