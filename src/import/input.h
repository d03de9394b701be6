/* The file that the user named, as something that can be read at any offset. */
#pragma once

#include "base/progress.h"

struct input {
    int fd;
    const char *name; /* for messages */
    bool spooled;     /* copied from a pipe to a temporary file */
};

/* `path` is "-" for standard input, and must outlive the input. */
bool input_open(struct input *input, const char *path, struct progress *progress, struct error *error);
void input_close(struct input *input);
/* Changes when the file does: its size, its time, and a hash of places spread over it. The caller frees it.
 */
char *input_fingerprint(const struct input *input);
