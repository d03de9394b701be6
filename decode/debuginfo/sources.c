#include "decode/debuginfo/sources.h"

#include "decode/base/shell.h"
#include "decode/base/text.h"
#include "decode/debuginfo/checksums.h"
#include "decode/os/file.h"
#include "decode/symbols/evidence.h"

#include <sys/stat.h>
#include <unistd.h>

enum {
    SIZE_LIMIT = 32 << 20
};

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

/* libiberty's. Not every distribution installs its header. */
void *md5_buffer(const char *bytes, size_t size, void *digest);

static enum check check_checksum(const struct buffer *text, const uint8_t *recorded)
{
    if (!recorded)
        return CHECK_UNKNOWN;
    uint32_t own[CHECKSUM_BYTES / sizeof(uint32_t)];
    md5_buffer(text->at, text->count, own);
    return memcmp(own, recorded, CHECKSUM_BYTES) == 0 ? CHECK_SAME : CHECK_DIFFERENT;
}

static enum source_state judge(const struct buffer *text, const struct stat *status,
                               struct source_origin origin, bool named)
{
    uint64_t modified = (uint64_t)status->st_mtim.tv_sec * 1000000000 + (uint64_t)status->st_mtim.tv_nsec;
    struct evidence evidence = {check_checksum(text, origin.checksum),
                                modified <= origin.built ? CHECK_SAME : CHECK_DIFFERENT, named};
    if (evidence_suffices(evidence))
        return SOURCE_BELIEVED;
    if (evidence.id != CHECK_DIFFERENT)
        return SOURCE_NEWER;
    return named ? SOURCE_NAMED_YET_DIFFERS
                 : SOURCE_DIFFERS; /* it may differ only in a comment, or its line ends */
}

/* Keeps the first file that is there, unless this one is believed. */
static void try_path(struct source_file *file, const char *path, struct source_origin origin, bool named)
{
    int fd = file->state == SOURCE_BELIEVED ? -1 : file_open_regular(path);
    if (fd < 0)
        return;
    struct stat status;
    struct buffer text = {0};
    if (fstat(fd, &status) == 0 && status.st_size > 0 && status.st_size <= SIZE_LIMIT &&
        file_read_at(fd, buffer_room(&text, (size_t)status.st_size), (size_t)status.st_size, 0))
        text.count = (size_t)status.st_size;
    close(fd);
    enum source_state state = text.count ? judge(&text, &status, origin, named) : SOURCE_MISSING;
    if (file->state != SOURCE_MISSING && state != SOURCE_BELIEVED) {
        buffer_free(&text);
        return;
    }
    buffer_free(&file->text);
    file->text = text;
    file->state = state;
}

/* In the folder, each ending of the path is tried, longest first: so it may be the top of a moved tree, or
 * hold the file itself. */
static struct source_file read_source(const char *folder, struct source_origin origin)
{
    struct source_file file = {.path = origin.path};
    for (const char *rest = origin.path; folder && rest; rest = strchr(rest, '/')) {
        rest += strspn(rest, "/");
        char *moved = alloc_format("%s/%s", folder, rest);
        try_path(&file, moved, origin, true);
        free(moved);
    }
    try_path(&file, origin.path, origin, false);
    if (file.state >= SOURCE_BELIEVED)
        split_lines(&file);
    return file;
}

const char *sources_line(struct sources *sources, struct source_origin origin, uint64_t line)
{
    uint64_t key[] = {string_pool_add(&sources->paths, origin.path), origin.built, 0, 0};
    if (origin.checksum)
        memcpy(key + 2, origin.checksum, CHECKSUM_BYTES);
    origin.path = string_pool_text(&sources->paths, key[0]);
    sources->origins.width = LENGTH(key);
    uint32_t number = hash_index_add(&sources->origins, key);
    if (number == sources->files.count)
        VEC_PUSH(sources->files, read_source(sources->folder, origin));
    struct source_file *file = &sources->files.at[number];
    if (file->state >= SOURCE_BELIEVED && !file->starts.count)
        *file = read_source(sources->folder, origin);
    if (!file->text.at || line - 1 >= file->starts.count)
        return NULL;
    const char *text = file->text.at + file->starts.at[line - 1];
    return text + strspn(text, " ");
}

/* Appends "a.c" or "a.c and 2 more", and returns how many files are in that state. */
static size_t name_files(const struct sources *sources, enum source_state state, struct buffer *out)
{
    size_t count = 0;
    VEC_EACH (file, sources->files)
        if (file->state == state && !count++)
            buffer_join(out, " ", text_basename(file->path));
    if (count > 1)
        buffer_format(out, " and %zu more", count - 1);
    return count;
}

/* The deepest folder that holds all the files that were refused; NULL if none was. */
static char *folder_of_refused(const struct sources *sources)
{
    const char *first = NULL;
    size_t length = 0;
    VEC_EACH (file, sources->files) {
        if (file->state != SOURCE_NEWER && file->state != SOURCE_DIFFERS)
            continue;
        length = first ? length : strlen(file->path);
        first = first ? first : file->path;
        while (length && (first[length - 1] != '/' || strncmp(first, file->path, length) != 0))
            length--;
    }
    if (!first)
        return NULL;
    return length ? alloc_substring(first, MAX(length - 1, 1)) : alloc_string(".");
}

void sources_explain(const struct sources *sources, struct buffer *out)
{
    size_t count = name_files(sources, SOURCE_NEWER, out);
    if (count)
        buffer_format(out, " %s newer than the binary.", count > 1 ? "are" : "is");
    if ((count = name_files(sources, SOURCE_DIFFERS, out)))
        buffer_format(out, " %s not what was compiled, by the binary's checksum.", count > 1 ? "are" : "is");
    char *folder = folder_of_refused(sources);
    if (folder) {
        buffer_text(out, " To show the source all the same, add --source-dir ");
        shell_add_word(out, folder);
        buffer_text(out, " (or name a folder with the version that was built).");
    }
    free(folder);
    if ((count = name_files(sources, SOURCE_NAMED_YET_DIFFERS, out)))
        buffer_format(out, " in --source-dir %s the binary's checksum, so lines may be out of step.",
                      count > 1 ? "fail" : "fails");
    if ((count = name_files(sources, SOURCE_MISSING, out)))
        buffer_format(out, " %s not found: name %s folder with --source-dir.", count > 1 ? "were" : "was",
                      count > 1 ? "their" : "its");
}

void sources_drop_texts(struct sources *sources)
{
    VEC_EACH (file, sources->files) {
        buffer_free(&file->text);
        VEC_FREE(file->starts);
    }
}

void sources_free(struct sources *sources)
{
    sources_drop_texts(sources);
    VEC_FREE(sources->files);
    hash_index_free(&sources->origins);
    string_pool_free(&sources->paths);
}
