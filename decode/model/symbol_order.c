/* An external merge sort. Rows lie in their heap in order, so a stretch of rows is sorted where it lies. */
#include "decode/model/symbol_order.h"

enum {
    RUN_BYTES = 2 << 20, /* less than a string heap keeps resident */
    READ_BYTES = 16 << 10,
};

struct named_row {
    const char *name;
    uint32_t row;
};

/* In a run, the name and the linkage name follow it, with their NULs. */
struct record {
    uint32_t row, name_size, linkage_size;
};

struct run {
    size_t next, end; /* what has not been read of it */
    struct buffer read;
    size_t used; /* of that */
    uint32_t row;
    struct symbol_names names;
    const char *name;
};

struct sorting {
    const struct catalog *catalog;
    bool demangle;
    VEC(struct named_row) stretch;
    struct string_heap records;
    VEC(struct run) runs;
};

static int by_name(const void *left, const void *right)
{
    const struct named_row *a = left, *b = right;
    int order = strcmp(a->name, b->name);
    return order ? order : COMPARE(a->row, b->row);
}

/* Returns the row after the stretch. */
static uint32_t sort_stretch(struct sorting *sorting, uint32_t row, size_t limit)
{
    sorting->stretch.count = 0;
    for (size_t bytes = 0; row < sorting->catalog->symbols.count && bytes < limit; row++) {
        struct symbol_names names = symbol_names(sorting->catalog, row);
        if (!names.name)
            continue;
        VEC_PUSH(sorting->stretch, (struct named_row){symbol_names_choose(names, sorting->demangle), row});
        bytes += sizeof(struct named_row) + strlen(names.name) +
                 (names.linkage_name ? strlen(names.linkage_name) : 0);
    }
    VEC_SORT(sorting->stretch, by_name);
    return row;
}

static const char *take_bytes(const struct sorting *sorting, struct run *run, size_t size)
{
    if (run->read.count - run->used < size) {
        size_t more = MIN(MAX(size, READ_BYTES), run->end - run->next);
        if (run->used)
            memmove(run->read.at, run->read.at + run->used, run->read.count -= run->used);
        string_heap_get(&sorting->records, run->next, buffer_room(&run->read, more), more);
        run->read.count += more;
        run->next += more;
        run->used = 0;
    }
    run->used += size;
    return run->read.at + run->used - size;
}

static void read_record(const struct sorting *sorting, struct run *run)
{
    struct record record;
    memcpy(&record, take_bytes(sorting, run, sizeof record), sizeof record);
    const char *name = take_bytes(sorting, run, (size_t)record.name_size + record.linkage_size);
    run->row = record.row;
    run->names = (struct symbol_names){name, record.linkage_size ? name + record.name_size : NULL};
    run->name = symbol_names_choose(run->names, sorting->demangle);
}

static void write_run(struct sorting *sorting, struct buffer *bytes)
{
    bytes->count = 0;
    VEC_EACH (named, sorting->stretch) {
        struct symbol_names names = symbol_names(sorting->catalog, named->row);
        struct record record = {named->row, (uint32_t)strlen(names.name) + 1,
                                names.linkage_name ? (uint32_t)strlen(names.linkage_name) + 1 : 0};
        buffer_add(bytes, &record, sizeof record);
        buffer_add(bytes, names.name, record.name_size);
        buffer_add(bytes, names.linkage_name, record.linkage_size);
    }
    size_t start = string_heap_add(&sorting->records, bytes->at, bytes->count);
    if (!bytes->count)
        return;
    struct run run = {.next = start, .end = start + bytes->count};
    read_record(sorting, &run);
    VEC_PUSH(sorting->runs, run);
}

static bool precedes(const struct run *a, const struct run *b)
{
    return by_name(&(struct named_row){a->name, a->row}, &(struct named_row){b->name, b->row}) < 0;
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

static void merge_runs(struct sorting *sorting, symbol_visitor *visit, void *context)
{
    struct run *heap = sorting->runs.at;
    size_t count = sorting->runs.count;
    for (size_t i = count; i--;)
        sift_down(heap, count, i);
    for (; count; sift_down(heap, count, 0)) {
        visit(context, heap->row, heap->names);
        if (heap->next < heap->end || heap->used < heap->read.count) {
            read_record(sorting, heap);
        } else {
            buffer_free(&heap->read);
            *heap = heap[--count];
        }
    }
}

void symbols_in_name_order(const struct catalog *catalog, bool demangle, symbol_visitor *visit, void *context)
{
    struct sorting sorting = {.catalog = catalog, .demangle = demangle};
    if (catalog->symbol_names.written) {
        struct buffer bytes = {0};
        for (uint32_t row = 0; row < catalog->symbols.count; write_run(&sorting, &bytes))
            row = sort_stretch(&sorting, row, RUN_BYTES);
        buffer_free(&bytes);
        merge_runs(&sorting, visit, context);
    } else {
        sort_stretch(&sorting, 0, SIZE_MAX);
        VEC_EACH (named, sorting.stretch)
            visit(context, named->row, symbol_names(catalog, named->row));
    }
    VEC_FREE(sorting.stretch);
    VEC_FREE(sorting.runs);
    string_heap_free(&sorting.records);
}

struct renumbering {
    const struct catalog *catalog;
    struct catalog sorted; /* has only symbols */
    uint32_t *moved;
};

static void move_symbol(void *context, uint32_t row, struct symbol_names names)
{
    struct renumbering *renumbering = context;
    const struct symbol *symbol = &renumbering->catalog->symbols.at[row];
    renumbering->moved[row] = symbol_add(&renumbering->sorted, symbol->object, symbol->address, names);
}

void symbols_sort(struct catalog *catalog)
{
    struct renumbering renumbering = {catalog,
                                      .moved = alloc_zeroed(catalog->symbols.count, sizeof(uint32_t))};
    VEC_RESERVE(renumbering.sorted.symbols, catalog->symbols.count + 1);
    symbol_add(&renumbering.sorted, 0, 0, (struct symbol_names){0});
    symbols_in_name_order(catalog, true, move_symbol, &renumbering);
    VEC_EACH (location, catalog->locations)
        location->symbol = renumbering.moved[location->symbol];
    free(renumbering.moved);
    VEC_FREE(catalog->symbols);
    string_heap_free(&catalog->symbol_names);
    catalog->symbols = renumbering.sorted.symbols;
    catalog->symbol_names = renumbering.sorted.symbol_names;
}
