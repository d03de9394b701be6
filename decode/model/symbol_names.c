#include "decode/model/symbol_names.h"

#include <stdio.h>

enum {
    TEXT_UNIT = 8 /* a symbol's `text`, less one, counts these */
};

/* The linkage name follows the name, and is empty if there is none. */
static uint32_t add_names(struct string_heap *heap, struct symbol_names names)
{
    const char *second = names.linkage_name ? names.linkage_name : "";
    size_t first_size = strlen(names.name) + 1, second_size = strlen(second) + 1;
    size_t size = (first_size + second_size + TEXT_UNIT - 1) / TEXT_UNIT * TEXT_UNIT;
    char usual[1024], *both = size <= sizeof usual ? usual : alloc_resize(NULL, size, 1);
    memset(both + size - TEXT_UNIT, 0, TEXT_UNIT);
    memcpy(mempcpy(both, names.name, first_size), second, second_size);
    size_t text = string_heap_add(heap, both, size) / TEXT_UNIT + 1;
    if (both != usual)
        free(both);
    if (text > UINT32_MAX) {
        fputs("spescope: out of memory for the names of symbols\n", stderr);
        abort();
    }
    return (uint32_t)text;
}

uint32_t symbol_add(struct catalog *catalog, uint32_t object, uint64_t address, struct symbol_names names)
{
    uint32_t text = names.name ? add_names(&catalog->symbol_names, names) : 0;
    VEC_PUSH(catalog->symbols, (struct symbol){address, object, text});
    return (uint32_t)catalog->symbols.count - 1;
}

static const char *text_of(const struct catalog *catalog, size_t row)
{
    size_t text = catalog->symbols.at[row].text;
    return text ? string_heap_at(&catalog->symbol_names, (text - 1) * TEXT_UNIT) : NULL;
}

static struct symbol_names split(const char *text)
{
    const char *second = text ? text + strlen(text) + 1 : "";
    return (struct symbol_names){text, *second ? second : NULL};
}

struct symbol_names symbol_names(const struct catalog *catalog, size_t row)
{
    return split(string_heap_touch(&catalog->symbol_names, text_of(catalog, row)));
}

struct symbol_names symbol_names_read(const struct catalog *catalog, size_t row, struct buffer *scratch)
{
    return split(string_heap_read(&catalog->symbol_names, text_of(catalog, row), 2, scratch));
}

const char *symbol_names_keep(const struct catalog *catalog, size_t row, struct symbol_names read,
                              const char *name)
{
    return text_of(catalog, row) + (name - read.name);
}
