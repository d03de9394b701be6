#include "import/input.h"

#include "decode/base/hash.h"
#include "decode/base/text.h"
#include "decode/os/file.h"
#include "decode/os/parallel.h"
#include "decode/perf/perf_file.h"
#include "decode/unpack/decompress.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

/* The rest of a stream that is no capture may have no end, and is not needed to refuse it. */
static bool is_worth_reading(const struct input *input, const struct spool *spool)
{
    return input->raw || spool->size < sizeof spool->start || perf_file_has_magic(spool->start) ||
           compression_of(spool->start) != COMPRESSION_NONE;
}

/* Waits in short steps, so that a silent pipe does not keep the user from cancelling. */
static bool copy_stream(const struct input *input, struct spool *spool, struct progress *progress,
                        struct error *error)
{
    char bytes[1 << 16];
    progress_begin(progress, "Reading the input", 0);
    while (progress_step(progress, 0, error)) {
        if (poll(&(struct pollfd){.fd = input->fd, .events = POLLIN}, 1, 100) <= 0)
            continue;
        ssize_t got = read(input->fd, bytes, sizeof bytes);
        if (got < 0 && errno != EINTR && errno != EAGAIN)
            return FAIL_ERRNO(error, "cannot read");
        if (got > 0 && !spool_add(spool, bytes, (size_t)got, error))
            return false;
        if (got == 0 || !is_worth_reading(input, spool))
            return true;
    }
    return false;
}

static bool spool_stream(struct input *input, struct progress *progress, struct error *error)
{
    struct spool spool;
    bool ok = spool_open(&spool, UINT64_MAX, error) && copy_stream(input, &spool, progress, error);
    close(input->fd);
    input->fd = spool_finish(&spool, ok, error);
    input->size = spool.size;
    input->spooled = true;
    input->readers.mode = 0;
    input->modified = 0; /* a pipe's time says nothing of what came through it */
    return input->fd >= 0;
}

static void note_file(struct input *input, const struct stat *status)
{
    uint64_t modified = (uint64_t)status->st_mtim.tv_sec * 1000000000 + (uint64_t)status->st_mtim.tv_nsec;
    input->modified = MAX(input->modified, modified);
    input->size += (uint64_t)status->st_size;
    input->readers.mode &= status->st_mode;
}

static bool add_folder(struct input *input, const char *path, struct error *error)
{
    struct stat status;
    if (!folder_read(&input->folder, path, error))
        return false;
    input->path = input->folder.path;
    VEC_EACH (part, input->folder.parts)
        if (stat(*part, &status) == 0)
            note_file(input, &status);
    return true;
}

static bool enter_folder(struct input *input, struct error *error)
{
    struct stat status;
    char *path = alloc_format("%s/data", input->path);
    close(input->fd);
    input->fd = file_open_regular(path);
    int cause = errno;
    free(path);
    errno = cause;
    if (input->fd < 0 && (cause == ENOENT || cause == EINVAL))
        return FAIL(error, "is a folder, and lacks the file 'data' that one from perf record has");
    if (input->fd < 0 || fstat(input->fd, &status) != 0)
        return FAIL_ERRNO(error, "cannot read its file 'data'");
    note_file(input, &status);
    return add_folder(input, input->path, error);
}

/* Naming the file `data` in a capture's folder means the folder. */
static bool add_own_folder(struct input *input, struct error *error)
{
    if (strcmp(text_basename(input->path), "data") != 0 || !perf_file_is_in_folder(input->fd))
        return true;
    size_t length = (size_t)(text_basename(input->path) - input->path);
    char *path = length ? alloc_substring(input->path, length) : alloc_string(".");
    bool ok = add_folder(input, path, error);
    free(path);
    return ok;
}

static bool inspect(struct input *input, const struct stat *status, struct progress *progress,
                    struct error *error)
{
    input->inode = status->st_ino;
    input->readers = (struct readers){status->st_mode, status->st_gid};
    if (S_ISDIR(status->st_mode))
        return enter_folder(input, error);
    note_file(input, status);
    if (S_ISREG(status->st_mode))
        return add_own_folder(input, error);
    if (S_ISFIFO(status->st_mode) || S_ISSOCK(status->st_mode))
        return spool_stream(input, progress, error);
    return FAIL(error, "is a device, not a capture");
}

bool input_find(struct input *input, const char *path, bool raw, struct progress *progress,
                struct error *error)
{
    struct stat status;
    bool standard = strcmp(path, "-") == 0;
    *input = (struct input){
        .name = standard ? "standard input" : path, .path = path, .raw = raw, .spooled = standard};
    input->fd = standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                         : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (input->fd < 0 || fstat(input->fd, &status) != 0)
        error_format_errno(error, "%s", input->name);
    else if (inspect(input, &status, progress, error))
        return true;
    else
        error_prefix(error, input->name);
    input_close(input);
    return false;
}

void input_close(struct input *input)
{
    if (input->fd >= 0)
        close(input->fd);
    input->fd = -1;
    folder_free(&input->folder);
    buffer_free(&input->damage);
}

enum {
    PLACE_BYTES = 16384,
    PLACES_PER_THREAD = 128,
};

struct hashing {
    int fd;
    uint64_t size, places;
    struct place_hash {
        bool read;
        uint64_t hash;
    } * by_place;
};

static bool hash_place(void *context, size_t job, size_t place, struct error *error)
{
    (void)job, (void)error;
    const struct hashing *hashing = context;
    uint8_t bytes[PLACE_BYTES];
    size_t length = MIN(hashing->size, sizeof bytes);
    if (file_read_at(hashing->fd, bytes, length, (hashing->size - length) * place / (hashing->places - 1)))
        hashing->by_place[place] = (struct place_hash){true, hash_bytes(bytes, length)};
    return true;
}

static uint64_t hash_places(uint64_t hash, int fd, uint64_t places, size_t jobs)
{
    struct stat status = {0};
    fstat(fd, &status);
    struct hashing hashing = {fd, (uint64_t)status.st_size, places,
                              alloc_zeroed(places, sizeof(struct place_hash))};
    parallel_run(MAX(MIN(jobs, places / PLACES_PER_THREAD), 1), places, hash_place, &hashing,
                 &(struct error){""});
    for (uint64_t place = 0; place < places; place++)
        if (hashing.by_place[place].read)
            hash = hash_mix(hash, hashing.by_place[place].hash);
    free(hashing.by_place);
    return hash;
}

static uint64_t hash_input(const struct input *input, uint64_t places, uint64_t places_in_a_part)
{
    uint64_t hash = hash_places(0, input->fd, places, input->jobs);
    VEC_EACH (part, input->folder.parts) {
        int fd = file_open_regular(*part);
        if (fd >= 0) {
            hash = hash_places(hash, fd, places_in_a_part, input->jobs);
            close(fd);
        }
    }
    return hash;
}

char *input_content(const struct input *input)
{
    return alloc_format("size=%" PRIu64 " hash=%016" PRIx64, input->size, hash_input(input, 16, 2));
}

uint64_t input_checksum(const struct input *input)
{
    uint64_t places = MIN(input->size, INPUT_CHECKSUM_BYTES) / PLACE_BYTES;
    return hash_input(input, places + 2, places / MAX(input->folder.parts.count, 1) + 2);
}
