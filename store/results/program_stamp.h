/* Tells this build of the program from any other, so that nobody has to remember to raise a version number
 * when a rule changes. */
#pragma once

#include <stdint.h>

/* It also changes with the libraries that are installed, some of which are loaded only when needed. 0 if the
 * program cannot be identified. */
uint64_t program_stamp(void);
