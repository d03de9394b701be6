#include "record/cache/jit.h"

#include "decode/base/text.h"
#include "decode/os/file.h"
#include "decode/symbols/buildid_paths.h"
#include "decode/symbols/running_kernel.h"
#include "record/host/host.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LONGEST_MAP = 1 << 30, /* no more would be read */
    TAIL_BYTES = 256,
    START_TIME_FIELD = 22,
    CLOCK_SLACK_SECONDS = 2,
};

struct jit_map {
    int pid;
    int fd;           /* of a perf map's folder, or of a jitdump itself */
    char *name;       /* in that folder; NULL for a jitdump */
    uint64_t inode;   /* of a jitdump, as its map gave it */
    uint64_t started; /* in clock ticks since the boot */
    bool failed;
    struct stat copied; /* the map as it was at the last update */
    char tail[TAIL_BYTES];
};

/* 0 once it has gone. Its name, the second field, may hold anything. */
static uint64_t start_of(int pid)
{
    char *line = host_read("/proc/%d/stat", pid), *at = line ? strrchr(line, ')') : NULL;
    for (int field = 2; at && field < START_TIME_FIELD; field++)
        at = strchr(at + 1, ' ');
    uint64_t started = at ? strtoull(at, NULL, 10) + 1 : 0;
    free(line);
    return started;
}

/* The last of its pids is the one in its own namespace. */
static long own_pid(int pid)
{
    char *pids = host_find("NSpid:", "/proc/%d/status", pid), *own = pids ? strrchr(pids, '\t') : NULL;
    long number = own ? strtol(own, NULL, 10) : pid;
    free(pids);
    return number;
}

/* No link is followed: one in a container would lead to a file of ours. */
void jit_follow(struct jit_maps *maps, int pid)
{
    VEC_EACH (map, maps->all)
        if (map->pid == pid && map->name)
            return;
    char *path = alloc_format("/proc/%d/root/tmp", pid);
    int folder = open(path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    free(path);
    if (folder >= 0)
        VEC_PUSH(maps->all, (struct jit_map){.pid = pid,
                                             .fd = folder,
                                             .name = alloc_format("perf-%ld.map", own_pid(pid)),
                                             .started = start_of(pid)});
}

static int open_if_mapped(const char *place, const struct perf_mmap *map)
{
    struct stat status;
    bool same = stat(place, &status) == 0 && (uint32_t)status.st_ino == (uint32_t)map->inode;
    return same ? file_open_regular(place) : -1;
}

/* A dump that has been deleted is still among the descriptors of the process that writes it. */
static int open_dump(const struct perf_mmap *map, const char *path, int through)
{
    char *place = alloc_format("/proc/%d/root%s", through, path);
    int fd = open_if_mapped(place, map);
    free(place);
    if (fd >= 0 || through != map->task.pid)
        return fd;
    place = alloc_format("/proc/%d/fd/0", through);
    char **descriptors = file_list_folder_of(place);
    for (char **next = descriptors; *next; free(*next++)) {
        char target[PATH_MAX] = "";
        if (fd < 0 && readlink(*next, target, sizeof target - 1) > 0 && text_starts_with(target, path))
            fd = open_if_mapped(*next, map);
    }
    free(descriptors);
    free(place);
    return fd;
}

/* A forked child has its parent's map of the dump. One that a process begins anew takes the old one's place.
 */
bool jit_follow_dump(struct jit_maps *maps, const struct perf_mmap *map, const char *path, int through)
{
    int pid = map->task.pid;
    bool named_for_it = strtol(text_basename(path) + strlen("jit-"), NULL, 10) == own_pid(pid);
    struct jit_map *earlier = NULL;
    VEC_EACH (other, maps->all) {
        if (!other->name && other->inode == map->inode && (other->pid == pid || !named_for_it))
            return true;
        earlier = !other->name && other->pid == pid ? other : earlier;
    }
    if (earlier && !named_for_it)
        return true;
    struct jit_map dump = {pid, open_dump(map, path, through), .inode = map->inode, .started = start_of(pid)};
    if (dump.fd < 0)
        return false;
    if (earlier) {
        close(earlier->fd);
        *earlier = dump;
    } else {
        VEC_PUSH(maps->all, dump);
    }
    return true;
}

static bool has_changed(const struct jit_map *map, const struct stat *status)
{
    return status->st_size != map->copied.st_size ||
           memcmp(&status->st_mtim, &map->copied.st_mtim, sizeof status->st_mtim) != 0;
}

/* -1 if there is nothing new. A map from before the process began is that of an earlier one with its pid. */
static int open_if_changed(const struct jit_map *map, struct stat *status)
{
    if (!map->name)
        return fstat(map->fd, status) == 0 && has_changed(map, status) ? fcntl(map->fd, F_DUPFD_CLOEXEC, 0)
                                                                       : -1;
    int64_t born =
        running_kernel_boot_time() + (int64_t)map->started / sysconf(_SC_CLK_TCK) - CLOCK_SLACK_SECONDS;
    if (fstatat(map->fd, map->name, status, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISREG(status->st_mode) ||
        status->st_mtime < born || !has_changed(map, status))
        return -1;
    int fd = openat(map->fd, map->name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0 || (fstat(fd, status) == 0 && S_ISREG(status->st_mode)))
        return fd;
    close(fd);
    return -1;
}

static bool read_tail(int fd, uint64_t size, char *tail)
{
    memset(tail, 0, TAIL_BYTES);
    return file_read_at(fd, tail, MIN(size, TAIL_BYTES), size - MIN(size, TAIL_BYTES));
}

/* Most compilers append to their map, and some write it afresh. */
static bool copy_news(struct jit_map *map, int from, const struct stat *status, int to)
{
    char bytes[64 << 10];
    uint64_t size = (uint64_t)status->st_size, at = (uint64_t)map->copied.st_size;
    errno = EFBIG;
    if (map->name && size > LONGEST_MAP)
        return false;
    if (size <= at || !read_tail(from, at, bytes) || memcmp(bytes, map->tail, TAIL_BYTES) != 0)
        at = 0;
    if (ftruncate(to, (off_t)at) != 0)
        return false;
    for (ssize_t got; at < size && (got = pread(from, bytes, MIN(sizeof bytes, size - at), (off_t)at)) > 0;
         at += (uint64_t)got)
        if (!file_write(to, bytes, (size_t)got))
            return false;
    map->copied = *status;
    map->copied.st_size = (off_t)at;
    read_tail(from, at, map->tail);
    return true;
}

static void update(struct jit_map *map, const char *recording_id, struct buildid_cache *cache)
{
    struct stat status;
    int from = map->failed ? -1 : open_if_changed(map, &status);
    if (from < 0)
        return;
    char *name = alloc_format(map->name ? "perf-%d.map" : "jit-%d.dump", map->pid),
         *path = buildid_path_jit_map(recording_id, name);
    int to = file_make_parents(path) ? open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600) : -1;
    cache->added -= (uint64_t)map->copied.st_size;
    map->failed = to < 0 || !copy_news(map, from, &status, to);
    cache->added += (uint64_t)map->copied.st_size;
    if (map->failed) {
        struct error error;
        error_format_errno(&error, "cannot write %s", path);
        buildid_cache_fail(cache, &error);
    }
    if (to >= 0)
        close(to);
    close(from);
    free(path);
    free(name);
}

static void release(struct jit_map *map)
{
    close(map->fd);
    free(map->name);
}

void jit_update(struct jit_maps *maps, struct buildid_cache *cache)
{
    size_t kept = 0;
    VEC_EACH (map, maps->all) {
        bool alive = start_of(map->pid) == map->started; /* asked first, since a map may be its last act */
        update(map, maps->recording_id, cache);
        if (alive && map->started)
            maps->all.at[kept++] = *map;
        else
            release(map);
    }
    maps->all.count = kept;
}

void jit_free(struct jit_maps *maps)
{
    VEC_EACH (map, maps->all)
        release(map);
    VEC_FREE(maps->all);
}
