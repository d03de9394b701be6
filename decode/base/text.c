#include "decode/base/text.h"

#include <ctype.h>
#include <errno.h>
#include <wchar.h>

uint32_t text_next(const char **text)
{
    static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};
    const uint8_t *at = (const uint8_t *)(*text)++;
    if (at[0] < 0x80)
        return at[0];
    if (at[0] < 0xC0 || at[0] > 0xF4)
        return TEXT_INVALID;
    unsigned more = 1U + (at[0] >= 0xE0) + (at[0] >= 0xF0);
    uint32_t character = at[0] & 0x3FU >> more;
    for (unsigned i = 1; i <= more; i++) {
        if ((at[i] & 0xC0) != 0x80)
            return TEXT_INVALID;
        character = character << 6 | (at[i] & 0x3FU);
    }
    if (character < least[more] || character > 0x10FFFF || (character >= 0xD800 && character <= 0xDFFF))
        return TEXT_INVALID;
    *text += more;
    return character;
}

bool text_is_printable(uint32_t character)
{
    bool control = character < 0x20 || (character >= 0x7F && character < 0xA0);
    bool reorders =
        (character >= 0x2028 && character <= 0x202E) || (character >= 0x2066 && character <= 0x2069);
    return !control && !reorders && character != TEXT_INVALID;
}

static bool is_valid(uint32_t character)
{
    return character != TEXT_INVALID;
}

/* Steps over printable ASCII, which is nearly all that names have. */
static const char *skip_plain(const char *text)
{
    while ((uint8_t)(*text - ' ') <= '~' - ' ')
        text++;
    return text;
}

static void escape_unless(bool (*keep)(uint32_t character), struct buffer *out, const char *text)
{
    while (*text) {
        const char *start = text;
        text = skip_plain(text);
        if (text > start || keep(text_next(&text)))
            buffer_add(out, start, (size_t)(text - start));
        else
            for (; start < text; start++)
                buffer_format(out, "\\x%02x", (uint8_t)*start);
    }
}

void text_escape(struct buffer *out, const char *text)
{
    escape_unless(text_is_printable, out, text);
}

bool text_is_utf8(const char *text)
{
    while (*(text = skip_plain(text)))
        if (!is_valid(text_next(&text)))
            return false;
    return true;
}

void text_make_utf8(struct buffer *out, const char *text)
{
    escape_unless(is_valid, out, text);
}

char *text_format_escaped(const char *format, va_list arguments)
{
    char *raw = alloc_vformat(format, arguments);
    struct buffer escaped = {0};
    text_escape(&escaped, raw);
    free(raw);
    return buffer_take(&escaped);
}

size_t text_character_width(uint32_t character)
{
    int width = character < 0x80 ? 1 : wcwidth((wchar_t)character);
    return width < 0 ? 1 : (size_t)width;
}

size_t text_width(const char *text)
{
    size_t width = 0;
    while (*text)
        width += text_character_width(text_next(&text));
    return width;
}

size_t text_fit(const char *text, size_t width)
{
    const char *end = text;
    for (const char *next = text; *next; end = next) {
        size_t cells = text_character_width(text_next(&next));
        if (cells > width)
            break;
        width -= cells;
    }
    return (size_t)(end - text);
}

size_t text_wrap(const char *text, size_t width)
{
    size_t fits = text_fit(text, MAX(width, 2));
    if (!text[fits])
        return fits;
    for (size_t at = fits; at > 0; at--)
        if (text[at] == ' ')
            return at;
    return fits;
}

bool text_to_number(const char *text, uint64_t *value)
{
    bool hex = text[0] == '0' && (text[1] == 'x' || text[1] == 'X');
    if (!isdigit((uint8_t)text[0]))
        return false;
    char *end;
    errno = 0;
    *value = strtoull(text, &end, hex ? 16 : 10);
    return errno == 0 && *end == '\0';
}

bool text_same(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text), ending = strlen(suffix);
    return length >= ending && strcmp(text + length - ending, suffix) == 0;
}

const char *text_basename(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *text_list_next(const char **list)
{
    const char *start = *list + strspn(*list, ", ");
    size_t length = strcspn(start, ",");
    *list = start + length;
    while (length && start[length - 1] == ' ')
        length--;
    return length ? alloc_substring(start, length) : NULL;
}

const char *text_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}
