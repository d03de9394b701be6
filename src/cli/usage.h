/* --help and --version, made from the program's own tables. */
#pragma once

#include "cli/commands.h"

/* `command` is NULL for the whole program. */
void usage_help(const struct command *command, struct buffer *out);
void usage_version(struct buffer *out);
