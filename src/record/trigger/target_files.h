/* The programs and libraries that a target has mapped, or is going to. */
#pragma once

#include "decode/perf/record_parse.h"
#include "record/host/request.h"

/* Zeroed, it is empty. */
struct target_files {
    VEC(char *) paths; /* by which we can open them */
    VEC(char *) names; /* as maps give them, without the folder */
    bool incomplete;   /* the command may well run others, as a script does */
};

/* Adds the program that a word of a command names, if any, and the libraries that its loader would map. */
void target_files_of_word(struct target_files *files, const char *word);
/* Of a process or a thread. */
bool target_files_of_task(struct target_files *files, int tid, struct error *error);
/* False if there is no such file. */
bool target_files_add(struct target_files *files, const char *path);
void target_files_free(struct target_files *files);

/* These two are for the caller to free. A path to the very file of a map, which may be a container's or have
 * been deleted; or NULL. */
char *target_files_reach(const struct perf_mmap *map, const char *path);
char *target_files_name(const char *path);
/* Whether a program is a shell or one such as env, which only starts others. */
bool target_files_is_launcher(const char *path);
