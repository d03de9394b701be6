/* The diff command. It returns its exit status. */
#pragma once

#include "cli/options.h"

int diff_run(struct options *options);
