#include "decode/symbols/evidence.h"

#include "decode/symbols/running_kernel.h"

#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>

bool evidence_suffices(struct evidence evidence)
{
    if (evidence.id != CHECK_UNKNOWN)
        return evidence.id == CHECK_SAME;
    return evidence.file == CHECK_SAME || evidence.named;
}

bool evidence_same_host(const struct symbol_search *search)
{
    return search->host && running_kernel_is_named(search->host);
}

/* Of those that stat gives. Overlayfs may put a layer's number in the high bits. */
static bool is_same_number(uint64_t own, uint64_t recorded, bool overlaid)
{
    return own == recorded || (overlaid && (uint32_t)own == (uint32_t)recorded);
}

/* It tells a file from an earlier one whose inode number it took over. Not every file system has it. */
static enum check check_generation(int fd, uint64_t recorded)
{
    union {
        long declared;
        uint32_t written;
    } own = {0};
    if (!recorded || ioctl(fd, FS_IOC_GETVERSION, &own) != 0 || !own.written)
        return CHECK_UNKNOWN;
    return own.written == recorded ? CHECK_SAME : CHECK_DIFFERENT;
}

/* Devices are numbered anew at each boot, and on overlayfs and btrfs stat gives another than a map does. */
bool evidence_is_mapped_inode(int fd, const struct object *object, const struct symbol_search *search)
{
    struct stat status;
    struct statfs system;
    if (!object->inode || fstat(fd, &status) != 0 || fstatfs(fd, &system) != 0)
        return false;
    bool overlaid = system.f_type == OVERLAYFS_SUPER_MAGIC, same_host = evidence_same_host(search);
    enum check generation = check_generation(fd, object->generation);
    bool same_device = object->device == (major(status.st_dev) | (uint64_t)minor(status.st_dev) << 32) ||
                       generation == CHECK_SAME ||
                       (same_host && (overlaid || (uint32_t)system.f_type == BTRFS_SUPER_MAGIC));
    return same_device && is_same_number(status.st_ino, object->inode, overlaid) &&
           generation != CHECK_DIFFERENT;
}

enum inode_check evidence_of_inode(const struct elf_file *file, const struct object *object,
                                   const struct symbol_search *search)
{
    struct stat status;
    if (!object->inode || fstat(file->fd, &status) != 0)
        return INODE_NOT_RECORDED;
    if (!evidence_is_mapped_inode(file->fd, object, search))
        return evidence_same_host(search) || !search->host ? INODE_OTHER : INODE_OF_OTHER_HOST;
    if (running_kernel_nanoseconds(status.st_ctim) <= object->mapped_at || evidence_unchanged(file, object))
        return INODE_SAME;
    return running_kernel_nanoseconds(status.st_mtim) > object->mapped_at ? INODE_CHANGED
                                                                          : INODE_MAYBE_CHANGED;
}
