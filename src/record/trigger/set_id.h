/* Programs that gain rights when they start: set-uid, set-gid, or with file capabilities. Linux withholds
 * those from a process that an ordinary user traces. */
#pragma once

#include <stdbool.h>

/* Whether a tracee that has stopped at a system call is about to exec one. */
bool set_id_is_next(int pid);
/* The path of the process's program if it is one, for the caller to free; else NULL. */
char *set_id_program(int pid);
