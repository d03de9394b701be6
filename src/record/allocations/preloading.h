/* Where the preloaded library is, and whether a program will load it. The caller frees what these return. */
#pragma once

#include "decode/base/error.h"

#define PRELOADING_LIBRARY "libspescope-alloc.so"

char *preloading_find_library(struct error *error);
/* Where execvp would find it; failing that, the name itself. */
char *preloading_find_program(const char *name);
/* A sentence on why the program, named as for execvp, will not load it; NULL if it seems that it will. */
char *preloading_obstacle(const char *program);
