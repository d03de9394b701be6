#include "ui/preferences.h"

#include "base/file.h"
#include "base/output.h"
#include "base/text.h"

#include <unistd.h>

#define SPACE " \t\r"

char *preferences_path(const char *name)
{
    const char *config = getenv("XDG_CONFIG_HOME"), *home = getenv("HOME");
    if (config && config[0] == '/')
        return alloc_format("%s/spescope/%s", config, name);
    return home && *home ? alloc_format("%s/.config/spescope/%s", home, name) : NULL;
}

/* Returns the value of `name`, and appends every other line to `others`. */
static char *read_all(const char *path, const char *name, struct buffer *others)
{
    char text[1 << 16], *value = NULL, *rest;
    int fd = path ? file_open_regular(path) : -1;
    if (fd < 0)
        return NULL;
    ssize_t size = read(fd, text, sizeof text - 1);
    close(fd);
    text[MAX(size, 0)] = '\0';
    for (char *line = strtok_r(text, "\r\n", &rest); line; line = strtok_r(NULL, "\r\n", &rest)) {
        const char *start = line + (text_starts_with(line, "\xEF\xBB\xBF") ? 3 : 0),
                   *equals = strchr(line, '=');
        start += strspn(start, SPACE);
        if (!equals || strcspn(start, SPACE "=") != strlen(name) || !text_starts_with(start, name)) {
            buffer_format(others, "%s\n", line);
            continue;
        }
        free(value);
        value = alloc_string(equals + 1 + strspn(equals + 1, SPACE));
        for (size_t end = strlen(value); end && strchr(SPACE, value[end - 1]);)
            value[--end] = '\0';
    }
    return value;
}

char *preferences_get(const char *name)
{
    struct buffer others = {0};
    char *path = preferences_path("preferences"), *value = read_all(path, name, &others);
    buffer_free(&others);
    free(path);
    return value;
}

bool preferences_set(const char *name, const char *value, struct error *error)
{
    struct buffer text = {0};
    struct output output;
    char *path = preferences_path("preferences");
    if (!path)
        return FAIL(error, "neither XDG_CONFIG_HOME nor HOME is set");
    free(read_all(path, name, &text));
    if (value)
        buffer_format(&text, "%s = %s\n", name, value);
    bool ok = (file_make_parents(path) || FAIL_ERRNO(error, "cannot write %s", path)) &&
              output_open(&output, path, error);
    if (ok) {
        ok = output_write(&output, text.at, text.count, error) && output_commit(&output, error);
        output_close(&output);
    }
    buffer_free(&text);
    free(path);
    return ok;
}
