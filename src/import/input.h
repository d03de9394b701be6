/* The file that the user named, as something that can be read at any offset. */
#pragma once

#include "base/progress.h"

struct input {
    int fd;
    const char *name;  /* for messages */
    uint64_t modified; /* in nanoseconds */
    bool spooled;      /* copied from a pipe to a temporary file */
};

/* `path` is "-" for standard input, and must outlive the input. */
bool input_open(struct input *input, const char *path, struct progress *progress, struct error *error);
void input_close(struct input *input);
/* Stands for what the file holds: its size, and a hash of places spread over it. The caller frees it. */
char *input_content(const struct input *input);
