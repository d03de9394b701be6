/* The commands, and the exit status that each gives. */
#pragma once

#include "cli/options.h"

enum {
    EXIT_DONE = 0,
    EXIT_FAILED = 1,
    EXIT_USAGE = 2,
    EXIT_WORSE = 3, /* than --fail-above allows */
};

struct command {
    const char *name, *arguments, *summary;
    unsigned groups; /* of the options that it takes */
    int (*run)(struct options *options);
};

int commands_main(int argc, char **argv);
/* Counts from 0, the default; NULL past the last. */
const struct command *command_at(size_t index);
