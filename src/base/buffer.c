#include "base/buffer.h"

#include "base/bytes.h"

void buffer_join(struct buffer *buffer, const char *separator, const char *text)
{
    if (buffer->count)
        buffer_text(buffer, separator);
    buffer_text(buffer, text);
}

void buffer_format(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = alloc_vformat(format, arguments);
    va_end(arguments);
    buffer_text(buffer, text);
    free(text);
}

void buffer_repeat(struct buffer *buffer, const char *text, size_t times)
{
    while (times--)
        buffer_text(buffer, text);
}

enum {
    LONGEST_NUMBER = 32
};

/* Adds the digits that end at the middle of `digits`. Copying a fixed size is much the faster. */
static void add_digits(struct buffer *buffer, const char *digits, size_t start)
{
    memcpy(buffer_room(buffer, LONGEST_NUMBER), digits + start, LONGEST_NUMBER);
    buffer->count += LONGEST_NUMBER - start;
}

void buffer_decimal(struct buffer *buffer, uint64_t value)
{
    char digits[2 * LONGEST_NUMBER] = {0};
    size_t start = LONGEST_NUMBER;
    do
        digits[--start] = (char)('0' + value % 10);
    while (value /= 10);
    add_digits(buffer, digits, start);
}

void buffer_thousands(struct buffer *buffer, uint64_t value)
{
    char digits[2 * LONGEST_NUMBER] = {0};
    size_t start = LONGEST_NUMBER;
    do {
        if (start % 4 == 1)
            digits[--start] = ',';
        digits[--start] = (char)('0' + value % 10);
    } while (value /= 10);
    add_digits(buffer, digits, start);
}

void buffer_hex(struct buffer *buffer, uint64_t value)
{
    char digits[2 * LONGEST_NUMBER] = {0};
    size_t start = LONGEST_NUMBER;
    do
        digits[--start] = "0123456789abcdef"[value & 15];
    while (value >>= 4);
    digits[--start] = 'x';
    digits[--start] = '0';
    add_digits(buffer, digits, start);
}

void buffer_varint(struct buffer *buffer, uint64_t value)
{
    uint8_t *start = buffer_room(buffer, 10);
    buffer->count += (size_t)(bytes_put_varint(start, value) - start);
}

const char *buffer_string(struct buffer *buffer)
{
    *(char *)buffer_room(buffer, 1) = '\0';
    return buffer->at;
}

char *buffer_take(struct buffer *buffer)
{
    buffer_string(buffer);
    char *text = buffer->at;
    *buffer = (struct buffer){0};
    return text;
}

void buffer_free(struct buffer *buffer)
{
    VEC_FREE(*buffer);
}
