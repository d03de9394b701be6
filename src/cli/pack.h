/* The pack command. */
#pragma once

#include "cli/options.h"

int pack_run(struct options *options);
