#include "store/file/write_behind.h"

#include "decode/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sqlite3.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    EXTENT_BYTES = 256 << 10, /* aligned writes of this size get large folios */
    RING_BYTES = 8 * EXTENT_BYTES,
    OPEN_BYTES = 3 * EXTENT_BYTES, /* a b-tree's leaf is written after the overflow pages that follow it */
    RESERVE_LIMIT = 16 << 20,
};

/* Bytes before `written` are in the file, and the rest in the ring. Those before `closed` no longer change
 * there. */
struct write_behind {
    sqlite3_vfs vfs, *base;
    char *name;
    int fd;
    uint8_t *ring;
    uint64_t size;
    bool finished;
    _Atomic uint64_t closed, written;
    atomic_int failure;   /* an errno */
    pthread_mutex_t lock; /* over writing the ring out, and `reserved` */
    uint64_t reserved;
};

struct handle {
    sqlite3_file base;
    struct write_behind *file;
};

static void write_at(struct write_behind *file, const uint8_t *bytes, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size && !file->failure;) {
        ssize_t put = pwrite(file->fd, bytes + done, size - done, (off_t)(offset + done));
        if (put >= 0)
            done += (size_t)put;
        else if (errno != EINTR)
            file->failure = errno;
    }
}

/* Writing to space that is already allocated takes half the time. Failing to get it is harmless. */
static void reserve(struct write_behind *file)
{
    uint64_t more = MIN(file->written, RESERVE_LIMIT);
    if (file->written < file->reserved || !more)
        return;
    fallocate(file->fd, 0, (off_t)file->written, (off_t)more);
    file->reserved = file->written + more;
}

static void write_closed(struct write_behind *file)
{
    for (uint64_t end = file->closed, size; file->written < end; file->written += size) {
        size = MIN(end - file->written, EXTENT_BYTES);
        reserve(file);
        write_at(file, file->ring + file->written % RING_BYTES, size, file->written);
    }
}

/* `end` is at most `closed`. */
static void wait_until_written(struct write_behind *file, uint64_t end)
{
    if (file->written >= end)
        return;
    pthread_mutex_lock(&file->lock);
    write_closed(file);
    pthread_mutex_unlock(&file->lock);
}

void write_behind_drain(struct write_behind *file)
{
    if (file->written == file->closed || pthread_mutex_trylock(&file->lock) != 0)
        return;
    write_closed(file);
    pthread_mutex_unlock(&file->lock);
}

/* One extent at a time, since SQLite may skip pages. */
static void grow(struct write_behind *file, uint64_t size)
{
    while (file->size < size) {
        uint64_t extent_end = file->size / EXTENT_BYTES * EXTENT_BYTES + EXTENT_BYTES;
        file->closed = extent_end - MIN(extent_end, OPEN_BYTES);
        wait_until_written(file, extent_end - MIN(extent_end, RING_BYTES));
        file->size = MIN(size, extent_end);
    }
}

/* Where a page, or a part of one, is in the ring: none spans two extents. NULL once it is in the file. */
static uint8_t *find_page(struct write_behind *file, uint64_t offset)
{
    if (file->finished)
        return NULL;
    if (offset >= file->closed)
        return file->ring + offset % RING_BYTES;
    wait_until_written(file, offset + 1);
    return NULL;
}

static int result(const struct write_behind *file)
{
    errno = file->failure; /* SQLite asks for it */
    return !errno ? SQLITE_OK : errno == ENOSPC ? SQLITE_FULL : SQLITE_IOERR_WRITE;
}

static int write_page(sqlite3_file *handle, const void *bytes, int size, sqlite3_int64 offset)
{
    struct write_behind *file = ((struct handle *)handle)->file;
    uint64_t end = (uint64_t)(offset + size);
    if (file->finished)
        file->size = MAX(file->size, end);
    grow(file, end);
    uint8_t *page = find_page(file, (uint64_t)offset);
    if (page)
        memcpy(page, bytes, (size_t)size);
    else
        write_at(file, bytes, (size_t)size, (uint64_t)offset);
    return result(file);
}

static int read_page(sqlite3_file *handle, void *into, int size, sqlite3_int64 offset)
{
    struct write_behind *file = ((struct handle *)handle)->file;
    if ((uint64_t)(offset + size) > file->size) {
        memset(into, 0, (size_t)size);
        return SQLITE_IOERR_SHORT_READ;
    }
    const uint8_t *page = find_page(file, (uint64_t)offset);
    if (page)
        memcpy(into, page, (size_t)size);
    else if (!file->failure && !file_read_at(file->fd, into, (size_t)size, (uint64_t)offset))
        return SQLITE_IOERR_READ;
    return result(file);
}

static int tell_size(sqlite3_file *handle, sqlite3_int64 *size)
{
    *size = (sqlite3_int64)((struct handle *)handle)->file->size;
    return SQLITE_OK;
}

/* Only a rollback asks, and the file is then of no use. */
static int refuse_truncation(sqlite3_file *handle, sqlite3_int64 size)
{
    return (uint64_t)size == ((struct handle *)handle)->file->size ? SQLITE_OK : SQLITE_IOERR_TRUNCATE;
}

static int answer_zero(sqlite3_file *handle)
{
    (void)handle;
    return 0;
}

static int ignore(sqlite3_file *handle, int level)
{
    (void)handle, (void)level;
    return SQLITE_OK;
}

static int tell_reserved(sqlite3_file *handle, int *reserved)
{
    (void)handle;
    *reserved = 0;
    return SQLITE_OK;
}

static int control(sqlite3_file *handle, int operation, void *argument)
{
    (void)handle, (void)operation, (void)argument;
    return SQLITE_NOTFOUND;
}

static int open_file(sqlite3_vfs *vfs, const char *path, sqlite3_file *handle, int flags, int *granted)
{
    static const sqlite3_io_methods methods = {
        .iVersion = 1,
        .xClose = answer_zero,
        .xRead = read_page,
        .xWrite = write_page,
        .xTruncate = refuse_truncation,
        .xSync = ignore,
        .xFileSize = tell_size,
        .xLock = ignore,
        .xUnlock = ignore,
        .xCheckReservedLock = tell_reserved,
        .xFileControl = control,
        .xSectorSize = answer_zero,
        .xDeviceCharacteristics = answer_zero,
    };
    struct write_behind *file = (struct write_behind *)vfs;
    if (!(flags & SQLITE_OPEN_MAIN_DB))
        return file->base->xOpen(file->base, path, handle, flags, granted);
    *(struct handle *)handle = (struct handle){{&methods}, file};
    if (granted)
        *granted = flags;
    return SQLITE_OK;
}

struct write_behind *write_behind_create(int fd)
{
    struct write_behind *file = alloc_zeroed(1, sizeof *file);
    *file = (struct write_behind){.base = sqlite3_vfs_find("unix-none"),
                                  .name = alloc_format("write-behind-%p", (void *)file),
                                  .fd = fd,
                                  .ring = alloc_zeroed(RING_BYTES, 1),
                                  .lock = PTHREAD_MUTEX_INITIALIZER};
    file->vfs = *file->base;
    file->vfs.zName = file->name;
    file->vfs.xOpen = open_file;
    sqlite3_vfs_register(&file->vfs, 0);
    return file;
}

void write_behind_destroy(struct write_behind *file)
{
    if (!file)
        return;
    sqlite3_vfs_unregister(&file->vfs);
    free(file->name);
    free(file->ring);
    free(file);
}

const char *write_behind_vfs(const struct write_behind *file)
{
    return file->name;
}

bool write_behind_finish(struct write_behind *file, struct error *error)
{
    file->closed = file->size;
    wait_until_written(file, file->size);
    file->finished = true;
    if (!file->failure && file->reserved > file->size && ftruncate(file->fd, (off_t)file->size) != 0)
        file->failure = errno;
    int code = result(file);
    return code == SQLITE_OK || FAIL_ERRNO(error, "%s", sqlite3_errstr(code));
}
