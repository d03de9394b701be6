#include "decode/inspect/sources.h"

#include "base/file.h"

#include <unistd.h>

enum {
    SIZE_LIMIT = 32 << 20
};

/* In the folder, the longest ending of the path that exists: so it may be the top of a moved tree, or hold
 * the file itself. */
static int open_source(const char *folder, const char *path)
{
    int fd = -1;
    for (const char *rest = path; folder && rest && fd < 0; rest = strchr(rest, '/')) {
        rest += strspn(rest, "/");
        char *moved = alloc_format("%s/%s", folder, rest);
        fd = file_open_regular(moved);
        free(moved);
    }
    return fd >= 0 ? fd : file_open_regular(path);
}

static void split_lines(struct source_file *file)
{
    char *text = (char *)buffer_string(&file->text);
    for (size_t i = 0, start = strncmp(text, "\xEF\xBB\xBF", 3) ? 0 : 3; i <= file->text.count; i++) {
        if (text[i] == '\n' || i == file->text.count) {
            VEC_PUSH(file->starts, start);
            start = i + 1;
        }
        if (text[i] == '\n' || text[i] == '\r')
            text[i] = '\0';
        else if (text[i] == '\t')
            text[i] = ' ';
    }
}

static struct source_file read_source(const char *folder, const char *path)
{
    struct source_file file = {0};
    int fd = open_source(folder, path);
    if (fd < 0)
        return file;
    off_t size = lseek(fd, 0, SEEK_END);
    if (size > 0 && size <= SIZE_LIMIT &&
        file_read_at(fd, buffer_room(&file.text, (size_t)size), (size_t)size, 0)) {
        file.text.count = (size_t)size;
        split_lines(&file);
    }
    close(fd);
    return file;
}

const char *sources_line(struct sources *sources, const char *path, uint64_t line)
{
    uint32_t number = names_add(&sources->paths, path);
    if (number == sources->files.count)
        VEC_PUSH(sources->files, read_source(sources->folder, path));
    const struct source_file *file = &sources->files.at[number];
    if (line - 1 >= file->starts.count)
        return NULL;
    const char *text = file->text.at + file->starts.at[line - 1];
    return text + strspn(text, " ");
}

void sources_free(struct sources *sources)
{
    VEC_EACH (file, sources->files) {
        buffer_free(&file->text);
        VEC_FREE(file->starts);
    }
    VEC_FREE(sources->files);
    names_free(&sources->paths);
}
