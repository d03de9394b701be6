#include "record/allocations/preloading.h"

#include "decode/base/hash.h"
#include "decode/base/text.h"
#include "decode/os/file.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

/* Only the self-contained program has these. */
extern const char preload_image[] __attribute__((weak)), preload_image_end[] __attribute__((weak));

/* It must outlast the recorder, since the command's processes may. Others may be loading the same file. */
static char *unpack_library(struct error *error)
{
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    bool has_cache = cache && cache[0] == '/';
    if (!has_cache && !(home && home[0] == '/')) {
        error_format(error,
                     "--allocations needs a folder for " PRELOADING_LIBRARY "; set HOME or XDG_CACHE_HOME");
        return NULL;
    }
    size_t size = (uintptr_t)preload_image_end - (uintptr_t)preload_image;
    char *path = alloc_format("%s%s/spescope/%016" PRIx64 "/" PRELOADING_LIBRARY, has_cache ? cache : home,
                              has_cache ? "" : "/.cache", hash_bytes(preload_image, size)),
         *temporary = alloc_format("%s.XXXXXX", path);
    int fd = file_make_parents(path) ? mkostemp(temporary, O_CLOEXEC) : -1;
    if (fd < 0 || !file_write(fd, preload_image, size) || rename(temporary, path) != 0) {
        error_format_errno(error, "--allocations: cannot write %s", path);
        unlink(temporary);
        free(path);
        path = NULL;
    }
    if (fd >= 0)
        close(fd);
    free(temporary);
    return path;
}

/* Beside the program in a build folder, or where `make install` puts it. */
static char *find_installed(struct error *error)
{
    static const char *const folders[] = {"", "../lib/spescope/"};
    char *self = realpath("/proc/self/exe", NULL), *found = NULL;
    int length = self ? (int)(text_basename(self) - self) : 0;
    for (size_t i = 0; self && !found && i < LENGTH(folders); i++) {
        char *path = alloc_format("%.*s%s" PRELOADING_LIBRARY, length, self, folders[i]);
        found = realpath(path, NULL);
        free(path);
    }
    if (!found)
        error_format(error,
                     "--allocations needs " PRELOADING_LIBRARY ", which is neither in %.*s nor in %.*s%s",
                     length, self ? self : "", length, self ? self : "", folders[1]);
    free(self);
    return found;
}

char *preloading_find_library(struct error *error)
{
    char *path = preload_image ? unpack_library(error) : find_installed(error);
    if (!path || !strpbrk(path, " :"))
        return path;
    error_format(error, "--allocations: LD_PRELOAD cannot name %s, since that has a space or a colon", path);
    free(path);
    return NULL;
}

char *preloading_find_program(const char *name)
{
    if (strchr(name, '/'))
        return alloc_string(name);
    const char *folders = getenv("PATH");
    for (folders = folders ? folders : "/bin:/usr/bin";; folders++) {
        int length = (int)strcspn(folders, ":");
        char *path = alloc_format("%.*s%s%s", length, folders, length ? "/" : "", name);
        if (access(path, X_OK) == 0)
            return path;
        free(path);
        if (!*(folders += length))
            return alloc_string(name);
    }
}

/* The loader ignores LD_PRELOAD for a program that gains rights. */
static const char *describe_rights(const char *path)
{
    struct stat status;
    struct statvfs mount;
    if (stat(path, &status) != 0 || (statvfs(path, &mount) == 0 && (mount.f_flag & ST_NOSUID)))
        return NULL;
    if ((status.st_mode & S_ISUID) && status.st_uid != getuid())
        return "is set-uid";
    if ((status.st_mode & S_ISGID) && status.st_gid != getgid())
        return "is set-gid";
    return getuid() && getxattr(path, "security.capability", NULL, 0) > 0 ? "has file capabilities" : NULL;
}

static const char *describe_linking(int fd)
{
    Elf64_Ehdr header;
    Elf64_Phdr segment;
    if (!file_read_at(fd, &header, sizeof header, 0) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return NULL;
    if (header.e_ident[EI_CLASS] != ELFCLASS64)
        return "is a 32-bit program";
    for (size_t i = 0; i < header.e_phnum; i++)
        if (!file_read_at(fd, &segment, sizeof segment, header.e_phoff + i * sizeof segment) ||
            segment.p_type == PT_INTERP)
            return NULL;
    return "is statically linked";
}

char *preloading_obstacle(const char *program)
{
    char *path = preloading_find_program(program);
    int fd = file_open_regular(path);
    const char *why = describe_rights(path);
    why = why || fd < 0 ? why : describe_linking(fd);
    if (fd >= 0)
        close(fd);
    free(path);
    return why ? alloc_format(
                     "%s %s, so no library can be preloaded into it, and its allocations are not logged.",
                     program, why)
               : NULL;
}
