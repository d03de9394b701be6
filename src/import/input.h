/* The capture that the user named, in whatever form, as one plain file that can be read at any offset. */
#pragma once

#include "decode/base/buffer.h"
#include "decode/os/output.h"
#include "decode/os/progress.h"
#include "import/folder.h"

enum {
    INPUT_CHECKSUM_BYTES = 32 << 20
};

struct input {
    size_t jobs; /* that input_checksum may use; the caller may set it after input_find */
    int fd;
    const char *name;  /* for messages */
    const char *path;  /* of the file or folder, to name a store after */
    uint64_t modified; /* in nanoseconds */
    uint64_t size;     /* as it came, with its parts */
    uint64_t inode;
    struct readers readers;
    bool raw;      /* it need not be a perf.data */
    bool spooled;  /* it came through a pipe, or on standard input */
    bool unpacked; /* `fd` is a copy in plain form */
    struct folder folder;
    struct buffer damage; /* sentences about what unpacking had to leave out */
};

/* Only looks at a file, so `fd` may be compressed; a pipe is read to its end. `path` is "-" for standard
 * input, and must outlive the input. */
bool input_find(struct input *input, const char *path, bool raw, struct progress *progress,
                struct error *error);
/* Stands for what was found: its size, and a hash of places spread over it. The caller frees it. */
char *input_content(const struct input *input);
/* A closer look than input_content: a hash of all of a single file of up to INPUT_CHECKSUM_BYTES, and else of
 * that many bytes spread over the input. Call it before input_unpack. */
uint64_t input_checksum(const struct input *input);
/* Replaces `fd` with a temporary copy in plain form, unless it has that form. Call it once. */
bool input_unpack(struct input *input, struct progress *progress, struct error *error);
/* Whether `fd` is a perf.data, and not compressed as a whole. */
bool input_is_perf_data(const struct input *input);
/* The PERF_SAMPLE_ bits that any event of such a file has. */
uint64_t input_sample_fields(const struct input *input);
void input_close(struct input *input);
