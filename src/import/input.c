#include "import/input.h"

#include "base/file.h"
#include "base/hash.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Waits in short steps, so that a silent pipe does not keep the user from cancelling. */
static bool copy_stream(const struct input *input, int to, struct progress *progress, struct error *error)
{
    char bytes[1 << 16];
    progress_begin(progress, "Reading the input", 0);
    while (progress_step(progress, 0, error)) {
        if (poll(&(struct pollfd){.fd = input->fd, .events = POLLIN}, 1, 100) <= 0)
            continue;
        ssize_t got = read(input->fd, bytes, sizeof bytes);
        if (got == 0)
            return true;
        if (got < 0 && errno != EINTR && errno != EAGAIN)
            return FAIL_ERRNO(error, "%s: cannot read", input->name);
        if (got > 0 && !file_write(to, bytes, (size_t)got))
            return FAIL_ERRNO(error, "cannot copy %s to a temporary file (TMPDIR says where)", input->name);
    }
    return false;
}

static bool spool(struct input *input, struct progress *progress, struct error *error)
{
    int copy = file_scratch(NULL, error);
    bool ok = copy >= 0 && copy_stream(input, copy, progress, error);
    close(input->fd);
    input->fd = copy;
    return ok;
}

bool input_open(struct input *input, const char *path, struct progress *progress, struct error *error)
{
    bool standard = strcmp(path, "-") == 0;
    *input = (struct input){.name = standard ? "standard input" : path};
    input->fd = standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                         : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    struct stat status;
    bool ok = (input->fd >= 0 && fstat(input->fd, &status) == 0) || FAIL_ERRNO(error, "%s", input->name);
    if (ok)
        input->modified = (uint64_t)status.st_mtim.tv_sec * 1000000000 + (uint64_t)status.st_mtim.tv_nsec;
    if (ok && S_ISREG(status.st_mode))
        input->spooled = standard;
    else if (ok && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)))
        ok = input->spooled = spool(input, progress, error);
    else if (ok)
        ok = FAIL(error, "%s: is a %s, not a capture", input->name,
                  S_ISDIR(status.st_mode) ? "folder" : "device");
    if (!ok)
        input_close(input);
    return ok;
}

void input_close(struct input *input)
{
    if (input->fd >= 0)
        close(input->fd);
    input->fd = -1;
}

char *input_content(const struct input *input)
{
    enum {
        PLACES = 16,
        PLACE_BYTES = 16384
    };
    struct stat status = {0};
    fstat(input->fd, &status);
    uint64_t size = (uint64_t)status.st_size, hash = 0;
    size_t length = MIN(size, PLACE_BYTES);
    uint8_t bytes[PLACE_BYTES];
    for (uint64_t place = 0; place < PLACES; place++)
        if (file_read_at(input->fd, bytes, length, (size - length) * place / (PLACES - 1)))
            hash = hash_mix(hash, hash_bytes(bytes, length));
    return alloc_format("size=%" PRIu64 " hash=%016" PRIx64, size, hash);
}
