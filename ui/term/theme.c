#include "ui/term/theme.h"

#include "decode/base/text.h"
#include "decode/base/typed.h"
#include "decode/os/file.h"
#include "ui/term/preferences.h"

#include <curses.h>
#include <dirent.h>
#include <unistd.h>

#define ENDING ".theme"

static const struct {
    const char *name, *text;
} built_in[] = {
#include "themes.inc"
};

static const char *const style_names[STYLE_COUNT] = {
    "text",        "quiet",    "name",     "title",         "tab",         "tab_shown",
    "filter",      "heading",  "sorted",   "selected",      "bar",         "key",
    "key_label",   "frame",    "notice",   "warning",       "error",       "flame_selected",
    "flame_match", "flame_l1", "flame_l2", "flame_unknown", "flame_cache", "flame_memory",
    "l1",          "l2",       "unknown",  "cache",         "memory",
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

static bool parse_style(const char *words, struct style_def *style, struct error *error)
{
    static const char *const names[] = {"bold", "dim", "reverse", "underline"};
    static const unsigned attributes[] = {A_BOLD, A_DIM, A_REVERSE, A_UNDERLINE};
    *style = (struct style_def){-1, -1, 0};
    bool ok = true, background = false, given[2] = {false};
    for (char *word; ok && (word = typed_next_word(&words)); free(word)) {
        size_t attribute = find(names, LENGTH(names), word);
        bool on = strcasecmp(word, "on") == 0;
        if (!background && attribute < LENGTH(names)) {
            style->attributes |= attributes[attribute];
        } else if (background || !on) {
            ok = (parse_colour(word, background ? &style->background : &style->foreground) ||
                  FAIL(error, "'%s' is not a colour%s", word, background ? "" : " or an attribute")) &&
                 (!given[background] || FAIL(error, "'%s' is a second colour; write COLOUR on COLOUR", word));
            given[background] = true;
        }
        background = on;
    }
    return ok && (!background || FAIL(error, "a colour must follow 'on'"));
}

static bool parse_line(struct theme *theme, char *line, bool *given, struct error *error)
{
    line += typed_space(line);
    if (!*line || *line == '#')
        return true;
    char *equals = strchr(line, '=');
    if (!equals)
        return FAIL(error, "expected STYLE = COLOURS");
    *equals = '\0';
    char *name = typed_keyword(line, '_'), *comment = strstr(equals + 1, "# ");
    size_t style = find(style_names, STYLE_COUNT, name);
    if (comment)
        *comment = '\0';
    bool ok = style < STYLE_COUNT ? parse_style(equals + 1, &theme->styles[style], error)
                                  : FAIL(error, "no style is called '%s'", name);
    if (ok)
        given[style] = true;
    free(name);
    return ok;
}

/* A theme that says nothing of the flame graph gets one in its own colours. */
static void derive_flame_styles(struct theme *theme, const bool *given)
{
    struct style_def *styles = theme->styles;
    if (!given[STYLE_FLAME_SELECTED])
        styles[STYLE_FLAME_SELECTED] = styles[STYLE_NAME];
    if (!given[STYLE_FLAME_MATCH])
        styles[STYLE_FLAME_MATCH] = styles[STYLE_FILTER];
    for (size_t style = STYLE_FLAME; style < STYLE_DISTANCE; style++) {
        if (!given[style]) {
            styles[style] = styles[style - STYLE_FLAME + STYLE_DISTANCE];
            styles[style].attributes |= A_REVERSE;
        }
    }
}

static bool parse(struct theme *theme, const char *name, const char *text, struct error *error)
{
    bool given[STYLE_COUNT] = {false};
    for (size_t style = 0; style < STYLE_COUNT; style++)
        theme->styles[style] = (struct style_def){-1, -1, 0};
    for (size_t number = 1; *text; number++) {
        size_t length = strcspn(text, "\r\n");
        char *line = alloc_substring(text, length);
        bool ok = parse_line(theme, line, given, error);
        free(line);
        if (!ok)
            return FAIL(error, "%s:%zu: %s", name, number, error->text);
        text += length + (text_starts_with(text + length, "\r\n") ? 2 : text[length] != '\0');
    }
    derive_flame_styles(theme, given);
    return true;
}

static void append_names(struct error *error, const char *introduction)
{
    struct buffer names = {0};
    struct string_pool all = theme_names();
    VEC_EACH (name, all.texts)
        buffer_join(&names, ", ", *name);
    string_pool_free(&all);
    error_format(error, "%s%s: %s", error->text, introduction, buffer_string(&names));
    buffer_free(&names);
}

static bool load_file(struct theme *theme, const char *path, struct error *error)
{
    int fd = file_open_regular(path);
    if (fd < 0) {
        error_format_errno(error, "%s", path);
        append_names(error, "; a theme is a file, or one of");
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

static const char *built_in_text(const char *name)
{
    for (size_t i = 0; i < LENGTH(built_in); i++)
        if (strcmp(built_in[i].name, name) == 0)
            return built_in[i].text;
    return NULL;
}

bool theme_is_built_in(const char *name)
{
    return built_in_text(name) != NULL;
}

/* The user's own comes first, so that a built-in theme can be adjusted. */
bool theme_load(struct theme *theme, const char *name, struct error *error)
{
    char *within = alloc_format("themes/%s" ENDING, name),
         *own = strchr(name, '/') ? NULL : preferences_path(within);
    struct theme loaded = {0};
    snprintf(loaded.name, sizeof loaded.name, "%s", name);
    bool ok = own && access(own, F_OK) == 0 ? load_file(&loaded, own, error)
              : built_in_text(name)         ? parse(&loaded, name, built_in_text(name), error)
                                            : load_file(&loaded, name, error);
    if (ok)
        *theme = loaded;
    free(within);
    free(own);
    return ok;
}

struct string_pool theme_names(void)
{
    struct string_pool names = {0};
    struct dirent **entries = NULL;
    for (size_t i = 0; i < LENGTH(built_in); i++)
        string_pool_add(&names, built_in[i].name);
    char *folder = preferences_path("themes");
    for (int i = 0, count = folder ? scandir(folder, &entries, NULL, alphasort) : 0; i < count;
         free(entries[i++])) {
        char *name = entries[i]->d_name;
        if (name[0] != '.' && text_ends_with(name, ENDING)) {
            name[strlen(name) - strlen(ENDING)] = '\0';
            string_pool_add(&names, name);
        }
    }
    free(entries);
    free(folder);
    return names;
}

/* The theme that has this name, or else has it in another letter case. NULL if there is none. */
static const char *find_name(const struct string_pool *all, const char *name)
{
    const char *found = NULL;
    VEC_EACH (each, all->texts)
        if (strcmp(*each, name) == 0 || (!found && strcasecmp(*each, name) == 0))
            found = *each;
    return found;
}

bool theme_choose(struct theme *theme, const char *name, struct error *error)
{
    const char *no_color = getenv("NO_COLOR");
    if (!name && no_color && *no_color)
        name = "monochrome";
    char *remembered = name ? NULL : preferences_get("theme");
    struct string_pool all = theme_names();
    const char *wanted = name ? name : remembered, *known = wanted ? find_name(&all, wanted) : NULL;
    bool is_file = name && access(name, F_OK) == 0;
    bool ok = theme_load(theme, known && !is_file ? known : name ? name : built_in->name, error);
    if (ok && remembered && *remembered && !known) {
        error_format(&theme->warning,
                     "The preferences name the theme '%s', which does not exist, so this is %s.", remembered,
                     theme->name);
        append_names(&theme->warning, " F8 chooses among");
    }
    string_pool_free(&all);
    free(remembered);
    return ok;
}

bool theme_next(struct theme *theme, struct error *error)
{
    struct string_pool all = theme_names();
    const char *name =
        string_pool_text(&all, (uint32_t)(string_pool_find(&all, theme->name) + 1) % all.texts.count);
    snprintf(theme->name, sizeof theme->name, "%s", name);
    bool ok = theme_load(theme, name, error);
    string_pool_free(&all);
    return ok;
}

/* Of the 256, the first 16 are the eight twice over; then come a cube of 6 by 6 by 6, and greys. */
short theme_fit_colour(short colour, int count)
{
    if (colour < count || colour < 16)
        return (short)(colour < count ? colour : colour - 8);
    if (colour >= 232)
        return colour >= 240 ? COLOR_WHITE : COLOR_BLACK;
    int red = (colour - 16) / 36, green = (colour - 16) / 6 % 6, blue = (colour - 16) % 6;
    int half = MAX(MAX(red, green), MAX(blue, 1));
    return (short)((2 * red > half ? COLOR_RED : 0) | (2 * green > half ? COLOR_GREEN : 0) |
                   (2 * blue > half ? COLOR_BLUE : 0));
}
