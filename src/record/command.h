/* The command that is recorded: started held, so that events can be attached, and never left running. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

/* Zeroed, there is none. */
struct command_process {
    char **words;
    pid_t pid, guardian;
    bool own_group, ended;
    int status;
    int go, report, lifeline; /* our ends of pipes */
};

/* Call while the program has one thread. With `log` not -1, the command's output goes there, and it is kept
 * away from the terminal. */
bool command_prepare(struct command_process *command, char **words, int log, struct error *error);
/* Returns once it has become the program, or has failed to. */
bool command_release(struct command_process *command, struct error *error);
/* Never waits. */
bool command_has_ended(struct command_process *command);
/* Ends it and its process group, unless it has ended by itself: politely, and after a second by force. */
void command_stop(struct command_process *command);
