#include "ui/theme.h"

#include "base/file.h"
#include "base/text.h"

#include <curses.h>
#include <unistd.h>

#define SPACE " \t\r"

static const struct {
    const char *name, *text;
} built_in[] = {
#include "themes.inc"
};

static const char *const style_names[STYLE_COUNT] = {
    "text",   "quiet",    "name", "title",   "tab",       "tab_shown", "filter", "heading",
    "sorted", "selected", "bar",  "key",     "key_label", "frame",     "notice", "warning",
    "error",  "l1",       "l2",   "unknown", "cache",     "memory",
};

static size_t find(const char *const *names, size_t count, const char *name)
{
    size_t i = 0;
    while (i < count && strcasecmp(names[i], name) != 0)
        i++;
    return i;
}

static bool parse_colour(const char *word, short *colour)
{
    static const char *const names[] = {"default", "black",   "red",  "green", "yellow",
                                        "blue",    "magenta", "cyan", "white"};
    size_t named = find(names, LENGTH(names), word);
    uint64_t number = 0;
    bool ok = named < LENGTH(names) || (text_to_number(word, &number) && number < 256);
    *colour = (short)(named < LENGTH(names) ? (int)named - 1 : (int)number);
    return ok;
}

static bool parse_look(char *words, struct look *look, struct error *error)
{
    static const char *const names[] = {"bold", "dim", "reverse", "underline"};
    static const unsigned attributes[] = {A_BOLD, A_DIM, A_REVERSE, A_UNDERLINE};
    *look = (struct look){-1, -1, 0};
    char *rest;
    for (char *word = strtok_r(words, SPACE, &rest); word; word = strtok_r(NULL, SPACE, &rest)) {
        size_t attribute = find(names, LENGTH(names), word);
        bool background = strcasecmp(word, "on") == 0;
        if (background && !(word = strtok_r(NULL, SPACE, &rest)))
            return FAIL(error, "a colour must follow 'on'");
        if (attribute < LENGTH(names))
            look->attributes |= attributes[attribute];
        else if (!parse_colour(word, background ? &look->background : &look->foreground))
            return FAIL(error, "'%s' is not a colour or an attribute", word);
    }
    return true;
}

static bool parse_line(struct theme *theme, char *line, struct error *error)
{
    line += strspn(line, SPACE);
    if (!*line || *line == '#')
        return true;
    char *equals = strchr(line, '=');
    if (!equals)
        return FAIL(error, "expected STYLE = COLOURS");
    line[strcspn(line, SPACE "=")] = '\0';
    size_t style = find(style_names, STYLE_COUNT, line);
    if (style == STYLE_COUNT)
        return FAIL(error, "no style is called '%s'", line);
    char *comment = strstr(equals + 1, "# ");
    if (comment)
        *comment = '\0';
    return parse_look(equals + 1, &theme->looks[style], error);
}

static bool parse(struct theme *theme, const char *name, const char *text, struct error *error)
{
    for (size_t style = 0; style < STYLE_COUNT; style++)
        theme->looks[style] = (struct look){-1, -1, 0};
    text += text_starts_with(text, "\xEF\xBB\xBF") ? 3 : 0;
    for (size_t number = 1; *text; number++) {
        size_t length = strcspn(text, "\r\n");
        char *line = alloc_substring(text, length);
        bool ok = parse_line(theme, line, error);
        free(line);
        if (!ok)
            return FAIL(error, "%s:%zu: %s", name, number, error->text);
        text += length + (text_starts_with(text + length, "\r\n") ? 2 : text[length] != '\0');
    }
    return true;
}

static bool load_file(struct theme *theme, const char *path, struct error *error)
{
    int fd = file_open_regular(path);
    if (fd < 0) {
        error_format_errno(error, "%s", path);
        struct buffer names = {0};
        for (size_t i = 0; i < LENGTH(built_in); i++)
            buffer_join(&names, ", ", built_in[i].name);
        error_format(error, "%s; a theme is a file, or one of: %s", error->text, buffer_string(&names));
        buffer_free(&names);
        return false;
    }
    char text[1 << 16];
    ssize_t size = read(fd, text, sizeof text);
    close(fd);
    if (size < 0 || (size_t)size == sizeof text || memchr(text, 0, (size_t)size))
        return FAIL(error, "%s: not a theme, which is a short text in UTF-8", path);
    text[size] = '\0';
    return parse(theme, path, text, error);
}

bool theme_load(struct theme *theme, const char *name, struct error *error)
{
    for (theme->index = 0; theme->index < LENGTH(built_in); theme->index++)
        if (strcmp(built_in[theme->index].name, name) == 0)
            return parse(theme, name, built_in[theme->index].text, error);
    theme->index = SIZE_MAX;
    return load_file(theme, name, error);
}

const char *theme_next(struct theme *theme)
{
    struct error cannot_fail;
    const char *name = built_in[(theme->index + 1) % LENGTH(built_in)].name;
    theme_load(theme, name, &cannot_fail);
    return name;
}
