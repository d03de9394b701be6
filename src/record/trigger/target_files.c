#include "record/trigger/target_files.h"

#include "decode/base/text.h"
#include "decode/elf/elf_file.h"
#include "decode/os/file.h"
#include "record/allocations/preloading.h"
#include "record/synth/process.h"

#include <fcntl.h>
#include <inttypes.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define DELETED " (deleted)"

static bool is_among(const char *name, const char *list)
{
    bool found = false;
    for (char *item; !found && (item = text_list_next(&list)); free(item))
        found = strcmp(item, name) == 0;
    return found;
}

static bool is_shell(const char *path)
{
    return is_among(text_basename(path), "sh,bash,dash,ash,ksh,zsh,fish,busybox");
}

bool target_files_is_launcher(const char *path)
{
    return is_shell(path) ||
           is_among(text_basename(path), "env,taskset,numactl,chrt,nice,ionice,nohup,setsid,"
                                         "setarch,setpriv,stdbuf,time,timeout,unshare");
}

char *target_files_name(const char *path)
{
    const char *name = text_basename(path);
    return alloc_substring(name, strlen(name) - (text_ends_with(name, DELETED) ? strlen(DELETED) : 0));
}

/* Takes over the path. */
static void add(struct target_files *files, char *path, const char *mapped_as)
{
    VEC_EACH (other, files->paths)
        if (file_same(*other, path)) {
            free(path);
            return;
        }
    VEC_PUSH(files->names, target_files_name(mapped_as));
    VEC_PUSH(files->paths, path);
}

bool target_files_add(struct target_files *files, const char *path)
{
    char *real = realpath(path, NULL);
    bool found = real;
    if (found)
        add(files, real, real);
    return found;
}

void target_files_free(struct target_files *files)
{
    for (size_t i = 0; i < files->paths.count; i++) {
        free(files->paths.at[i]);
        free(files->names.at[i]);
    }
    VEC_FREE(files->paths);
    VEC_FREE(files->names);
}

/* NULL for a static program. */
static char *loader_of(const struct elf_file *file)
{
    GElf_Phdr segment;
    char path[PATH_MAX] = "";
    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++)
        if (segment.p_type == PT_INTERP)
            elf_file_read(file, segment.p_offset, path, MIN(segment.p_filesz, sizeof path - 1));
    return *path ? alloc_string(path) : NULL;
}

/* Lines read "NAME => PATH (ADDRESS)" or "PATH (ADDRESS)". */
static void read_listing(struct target_files *files, int fd)
{
    FILE *listing = fdopen(fd, "r");
    for (char line[2 * PATH_MAX]; listing && fgets(line, sizeof line, listing);) {
        char *arrow = strstr(line, " => "), *path = arrow ? arrow + 4 : line + strspn(line, " \t"),
             *end = strrchr(path, '(');
        if (end && end > path)
            end[-1] = '\0';
        if (strchr(path, '/'))
            target_files_add(files, path);
    }
    if (listing)
        fclose(listing);
}

/* Only the loader knows all the rules of its search. With --list it runs nothing of the program. */
static bool add_libraries(struct target_files *files, char *loader, char *program)
{
    int ends[2], status = 0;
    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    pid_t pid;
    char option[] = "--list";
    bool ran =
        posix_spawn(&pid, loader, &actions, NULL, (char *[]){loader, option, program, NULL}, environ) == 0;
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    read_listing(files, ends[0]);
    if (ran)
        waitpid(pid, &status, 0);
    return ran && status == 0;
}

void target_files_of_word(struct target_files *files, const char *word)
{
    char *found = preloading_find_program(word), *path = realpath(found, NULL);
    struct stat status;
    bool runs = path && stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
    struct elf_file *file = runs ? elf_file_open(path, false, &(struct error){0}) : NULL;
    files->incomplete |= runs && (!file || is_shell(found));
    if (file && !target_files_is_launcher(found)) {
        char *loader = loader_of(file);
        target_files_add(files, path);
        files->incomplete |= loader && !add_libraries(files, loader, path);
        free(loader);
    }
    elf_file_close(file);
    free(path);
    free(found);
}

/* Overlayfs may put a layer's number in the high bits of an inode's. */
char *target_files_reach(const struct perf_mmap *map, const char *path)
{
    int pid = map->task.pid;
    char *places[] = {
        alloc_format("/proc/%d/root%s", pid, path), alloc_format("/proc/%d/exe", pid),
        alloc_format("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, map->start, map->start + map->length)};
    char *found = NULL;
    for (size_t i = 0; i < LENGTH(places); i++) {
        struct stat status;
        if (!found && map->inode && stat(places[i], &status) == 0 &&
            (uint32_t)status.st_ino == (uint32_t)map->inode)
            found = alloc_string(file_same(places[i], path) ? path : places[i]);
        free(places[i]);
    }
    return found;
}

bool target_files_of_task(struct target_files *files, int tid, struct error *error)
{
    struct process_maps maps;
    process_maps_begin(&maps, tid);
    if (!maps.file)
        return FAIL_ERRNO(error, "cannot read the maps of task %d", tid);
    while (process_maps_next(&maps)) {
        char *path = maps.map.mmap.executable ? target_files_reach(&maps.map.mmap, maps.path) : NULL;
        if (path)
            add(files, path, maps.path);
    }
    return true;
}
