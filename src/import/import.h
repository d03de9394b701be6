/* Decodes a capture into a store, on several threads. */
#pragma once

#include "decode/capture.h"
#include "store/writer.h"

struct import {
    int fd;
    const char *name; /* of the capture, for messages */
    struct capture_options options;
    size_t jobs;
    struct about about; /* borrowed; the import adds what the capture says of itself */
};

/* Commits the writer. */
bool import_capture(const struct import *import, struct writer *writer, struct progress *progress,
                    struct error *error);
