#include "decode/model/symbol_names.h"

#include <stdio.h>

enum {
    TEXT_UNIT = 8, /* a symbol's `text`, less one, counts these */
    RUN_BYTES = 4 << 20,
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

/* A merge sort, since the names need not fit in memory. A run is a stretch of `rows` that is in order. */
struct run {
    size_t next, end;
    const char *name; /* of the next row */
    struct buffer scratch;
};

struct sorting {
    const struct catalog *catalog;
    bool demangle;
    uint32_t *rows;
    VEC(struct run) runs;
};

struct named_row {
    uint32_t name, row; /* the first is an offset */
};

static const char *read_name(const struct sorting *sorting, size_t row, struct buffer *scratch)
{
    const char *name =
        symbol_names_choose(symbol_names_read(sorting->catalog, row, scratch), sorting->demangle);
    return name ? name : "";
}

static int by_name(const void *left, const void *right, void *names)
{
    const struct named_row *a = left, *b = right;
    int order = strcmp((const char *)names + a->name, (const char *)names + b->name);
    return order ? order : COMPARE(a->row, b->row);
}

static void make_runs(struct sorting *sorting)
{
    struct buffer names = {0}, scratch = {0};
    VEC(struct named_row) named = {0};
    for (size_t row = 1, count = sorting->catalog->symbols.count; row < count; row++) {
        const char *name = read_name(sorting, row, &scratch);
        VEC_PUSH(named, (struct named_row){(uint32_t)names.count, (uint32_t)row});
        buffer_add(&names, name, strlen(name) + 1);
        if (names.count + named.count * sizeof *named.at < RUN_BYTES && row + 1 < count)
            continue;
        size_t first = row + 1 - named.count;
        qsort_r(named.at, named.count, sizeof *named.at, by_name, names.at);
        for (size_t i = 0; i < named.count; i++)
            sorting->rows[first + i] = named.at[i].row;
        VEC_PUSH(sorting->runs, (struct run){.next = first, .end = row + 1});
        names.count = named.count = 0;
    }
    VEC_FREE(named);
    buffer_free(&names);
    buffer_free(&scratch);
}

static bool precedes(const struct run *a, const struct run *b)
{
    int order = strcmp(a->name, b->name);
    return order ? order < 0 : a->next < b->next;
}

static void sift_down(struct run *heap, size_t count, size_t at)
{
    struct run moving = heap[at];
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && precedes(&heap[child + 1], &heap[child]);
        if (!precedes(&heap[child], &moving))
            break;
        heap[at] = heap[child];
    }
    heap[at] = moving;
}

static uint32_t *merge_runs(struct sorting *sorting)
{
    uint32_t *merged = alloc_zeroed(sorting->catalog->symbols.count, sizeof *merged);
    struct run *heap = sorting->runs.at;
    size_t count = sorting->runs.count;
    for (size_t i = count; i--;) {
        heap[i].name = read_name(sorting, sorting->rows[heap[i].next], &heap[i].scratch);
        sift_down(heap, count, i);
    }
    for (size_t done = 1; count; sift_down(heap, count, 0)) {
        merged[done++] = sorting->rows[heap->next++];
        if (heap->next < heap->end) {
            heap->name = read_name(sorting, sorting->rows[heap->next], &heap->scratch);
        } else {
            buffer_free(&heap->scratch);
            *heap = heap[--count];
        }
    }
    free(sorting->rows);
    return merged;
}

uint32_t *symbols_in_name_order(const struct catalog *catalog, bool demangle)
{
    struct sorting sorting = {catalog, demangle,
                              .rows = alloc_zeroed(catalog->symbols.count, sizeof(uint32_t))};
    make_runs(&sorting);
    uint32_t *rows = sorting.runs.count > 1 ? merge_runs(&sorting) : sorting.rows;
    VEC_FREE(sorting.runs);
    return rows;
}

void symbols_sort(struct catalog *catalog)
{
    size_t count = catalog->symbols.count;
    uint32_t *order = symbols_in_name_order(catalog, true), *moved = alloc_zeroed(count, sizeof *moved);
    struct symbol *sorted = alloc_resize(NULL, count, sizeof *sorted);
    for (uint32_t row = 0; row < count; row++) {
        sorted[row] = catalog->symbols.at[order[row]];
        moved[order[row]] = row;
    }
    VEC_EACH (location, catalog->locations)
        location->symbol = moved[location->symbol];
    free(catalog->symbols.at);
    catalog->symbols.at = sorted;
    catalog->symbols.capacity = count;
    free(moved);
    free(order);
}
