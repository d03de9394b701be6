#include "decode/elf/symbol_lines.h"

#include "decode/os/file.h"

#include <errno.h>
#include <iconv.h>
#include <sys/stat.h>
#include <unistd.h>

#define BLANKS " \t"

enum {
    SIZE_LIMIT = 1 << 30,
    READ_BYTES = 1 << 16,
};

static int open_list(const char *path, struct error *error)
{
    struct stat status = {0};
    int fd = file_open_regular(path);
    if (fd < 0 && errno == EINVAL)
        error_format(error, "is not a regular file");
    else if (fd < 0)
        error_format_errno(error, "cannot be read");
    if (fd < 0 || fstat(fd, &status) != 0 || status.st_size <= SIZE_LIMIT)
        return fd;
    error_format(error, "is larger than 1 GiB");
    close(fd);
    return -1;
}

/* Adds nothing only at the end of the file. *total counts the bytes. */
static bool read_more(int fd, struct buffer *bytes, size_t *total, struct error *error)
{
    ssize_t got;
    while ((got = read(fd, buffer_room(bytes, READ_BYTES), READ_BYTES)) < 0)
        if (errno != EINTR)
            return FAIL_ERRNO(error, "cannot be read");
    bytes->count += (size_t)got;
    return (*total += (size_t)got) <= SIZE_LIMIT || FAIL(error, "is larger than 1 GiB");
}

bool lines_read(const char *path, struct buffer *bytes, struct error *error)
{
    int fd = open_list(path, error);
    bool ok = fd >= 0;
    for (size_t total = 0, before = 1; ok && total != before;) {
        before = total;
        ok = read_more(fd, bytes, &total, error);
    }
    if (fd >= 0)
        close(fd);
    return ok;
}

/* PowerShell saves a command's output so. Conversion stops at anything invalid. */
static void add_from_utf16(struct buffer *text, const void *bytes, size_t size)
{
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        return;
    size_t room = 2 * size;
    char *in = (char *)bytes, *out = buffer_room(text, room);
    iconv(converter, &in, &size, &out, &room);
    text->count = (size_t)(out - text->at);
    iconv_close(converter);
}

static char *cut(char **at, const char *ends, const char *between)
{
    char *start = *at, *end = start + strcspn(start, ends);
    *at = end + strspn(end, between);
    *end = '\0';
    return start;
}

static bool is_utf16(const void *bytes, size_t size)
{
    return size >= 2 && (memcmp(bytes, "\xFF\xFE", 2) == 0 || memcmp(bytes, "\xFE\xFF", 2) == 0);
}

static size_t utf8_mark_size(const void *bytes, size_t size)
{
    return size >= 3 && memcmp(bytes, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
}

/* There is a NUL at `end`. */
static void visit_text(char *at, const char *end, line_visitor *visit, void *context)
{
    while (at < end) {
        char *line = at + strspn(at, BLANKS), *stop = line + strcspn(line, "\r\n");
        at = stop + 1;
        while (stop > line && (stop[-1] == ' ' || stop[-1] == '\t'))
            stop--;
        *stop = '\0';
        if (*line)
            visit(context, line);
    }
}

void lines_visit(const void *bytes, size_t size, line_visitor *visit, void *context)
{
    struct buffer text = {0};
    size_t mark = utf8_mark_size(bytes, size);
    if (is_utf16(bytes, size))
        add_from_utf16(&text, bytes, size);
    else if (size)
        buffer_add(&text, (const char *)bytes + mark, size - mark);
    buffer_char(&text, '\0');
    visit_text(text.at, &VEC_LAST(text), visit, context);
    buffer_free(&text);
}

bool lines_visit_file(const char *path, line_visitor *visit, void *context, size_t *size, struct error *error)
{
    struct buffer text = {0};
    int fd = open_list(path, error);
    bool ok = fd >= 0, begun = false;
    for (*size = 0; ok;) {
        size_t held = text.count;
        if (!(ok = read_more(fd, &text, size, error)) || text.count == held)
            break;
        char *end = memrchr(text.at + held, '\n', text.count - held);
        if (!end || (!begun && is_utf16(text.at, text.count))) /* that is converted all at once */
            continue;
        *end = '\0';
        visit_text(text.at + (begun ? 0 : utf8_mark_size(text.at, text.count)), end, visit, context);
        text.count -= (size_t)(end + 1 - text.at);
        memmove(text.at, end + 1, text.count);
        begun = true;
    }
    if (ok && begun) {
        buffer_char(&text, '\0');
        visit_text(text.at, &VEC_LAST(text), visit, context);
    } else if (ok) {
        lines_visit(text.at, text.count, visit, context);
    }
    if (fd >= 0)
        close(fd);
    buffer_free(&text);
    return ok;
}

char *lines_word(char **at)
{
    return cut(at, BLANKS, BLANKS);
}

bool lines_hex(char **at, uint64_t *value)
{
    const char *digit = lines_word(at);
    if (digit[0] == '0' && (digit[1] | 0x20) == 'x')
        digit += 2;
    *value = 0;
    do {
        unsigned decimal = (unsigned)(*digit - '0'), letter = (unsigned)((*digit | 0x20) - 'a');
        if ((decimal > 9 && letter > 5) || *value >> 60)
            return false;
        *value = *value << 4 | (decimal <= 9 ? decimal : letter + 10);
    } while (*++digit);
    return true;
}
