#include "base/alloc.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *checked(void *memory)
{
    if (!memory) {
        fputs("spescope: out of memory\n", stderr);
        abort();
    }
    return memory;
}

void *alloc_zeroed(size_t count, size_t size)
{
    return checked(calloc(MAX(count, 1), MAX(size, 1)));
}

void *alloc_resize(void *old, size_t count, size_t size)
{
    return checked(reallocarray(old, MAX(count, 1), MAX(size, 1)));
}

void *alloc_copy(const void *from, size_t count, size_t size)
{
    void *copy = alloc_resize(NULL, count, size);
    if (count)
        memcpy(copy, from, count * size);
    return copy;
}

char *alloc_string(const char *text)
{
    return checked(strdup(text));
}

char *alloc_substring(const char *text, size_t limit)
{
    return checked(strndup(text, limit));
}

char *alloc_vformat(const char *format, va_list arguments)
{
    char *text = NULL;
    return checked(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *alloc_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = alloc_vformat(format, arguments);
    va_end(arguments);
    return text;
}
