#include "decode/jit/jit_processes.h"

#include "decode/base/text.h"

#include <ctype.h>
#include <inttypes.h>

#define DELETED " (deleted)"

void jit_process_write(const struct jit_process *process, struct buffer *text)
{
    buffer_format(text, "%" PRId32 " %" PRIu64 " %" PRIu64 " %d", process->pid, process->started,
                  process->ended, process->pid_reused);
    const struct jit_dump_map *dump = &process->dump;
    if (dump->path) {
        size_t length = strlen(dump->path) - (text_ends_with(dump->path, DELETED) ? strlen(DELETED) : 0);
        buffer_format(text, " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %.*s", dump->device,
                      dump->inode, dump->generation, dump->from, dump->until, (int)length, dump->path);
    }
    buffer_text(text, "\n");
}

/* Returns the end of the line. */
static char *read_dump(char *at, struct jit_dump_map *dump)
{
    uint64_t *numbers[] = {&dump->device, &dump->inode, &dump->generation, &dump->from, &dump->until};
    for (size_t i = 0; i < LENGTH(numbers) && at[0] == ' ' && isdigit((unsigned char)at[1]); i++)
        *numbers[i] = strtoull(at, &at, 10);
    size_t length = strcspn(at, "\n");
    char *path = alloc_substring(at, length);
    dump->path = path[0] == ' ' && jit_process_is_dump(path + 1) ? at + 1 : NULL;
    free(path);
    return at + length;
}

bool jit_process_read(const char **text, struct jit_process *process)
{
    char *at;
    process->pid = (int32_t)strtol(*text, &at, 10);
    process->started = strtoull(at, &at, 10);
    process->ended = strtoull(at, &at, 10);
    process->pid_reused = strtol(at, &at, 10);
    process->dump = (struct jit_dump_map){0};
    if (*at == ' ')
        at = read_dump(at, &process->dump);
    *text = at + (*at == '\n');
    return *at == '\n';
}

bool jit_process_with_dump(const char *text, struct jit_process *process)
{
    while (text && jit_process_read(&text, process))
        if (process->dump.path)
            return true;
    return false;
}

char *jit_process_dump_path(const struct jit_process *process)
{
    return alloc_substring(process->dump.path, strcspn(process->dump.path, "\n"));
}

bool jit_process_is_dump(const char *path)
{
    const char *name = text_basename(path);
    return path[0] == '/' && !strchr(path, '\n') && text_starts_with(name, "jit-") &&
           isdigit((unsigned char)name[4]) &&
           (text_ends_with(name, ".dump") || text_ends_with(name, ".dump" DELETED));
}
