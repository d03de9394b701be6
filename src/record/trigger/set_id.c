#include "record/trigger/set_id.h"

#include "decode/base/alloc.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/ptrace.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

static bool gains_rights(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    return ((status.st_mode & S_ISUID) && status.st_uid != geteuid()) ||
           ((status.st_mode & S_ISGID) && status.st_gid != getegid()) ||
           getxattr(path, "security.capability", NULL, 0) > 0;
}

bool set_id_is_next(int pid)
{
    struct ptrace_syscall_info call = {0};
    if (syscall(SYS_ptrace, (long)PTRACE_GET_SYSCALL_INFO, (long)pid, sizeof call, &call) <= 0 ||
        call.op != PTRACE_SYSCALL_INFO_ENTRY || call.entry.nr != SYS_execve)
        return false;
    char word[PATH_MAX] = "", *memory = alloc_format("/proc/%d/mem", pid);
    int fd = open(memory, O_RDONLY | O_CLOEXEC);
    free(memory);
    if (fd < 0)
        return false;
    bool was_read = pread(fd, word, sizeof word - 1, (off_t)call.entry.args[0]) > 0;
    close(fd);
    char *path = alloc_format("/proc/%d/%s/%s", pid, word[0] == '/' ? "root" : "cwd", word);
    bool gains = was_read && gains_rights(path);
    free(path);
    return gains;
}

char *set_id_program(int pid)
{
    char *link = alloc_format("/proc/%d/exe", pid), program[PATH_MAX] = "";
    bool gains = gains_rights(link) && readlink(link, program, sizeof program - 1) > 0;
    free(link);
    return gains ? alloc_string(program) : NULL;
}
