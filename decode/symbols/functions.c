#include "decode/symbols/functions.h"

#include <string.h>

/* It lasts until the next one starts. */
struct function_span {
    uint64_t start;
    size_t function; /* or SIZE_MAX */
};

/* Weightiest first. */
enum {
    RANK_SIZED = 1 << 10,
    RANK_NOT_WEAK = 1 << 9,
    RANK_GLOBAL = 1 << 8,
    RANK_PLAIN = 255, /* less one for each leading underscore */
};

int functions_rank(const char *name, bool sized, bool weak, bool global)
{
    /* On x86-64 a system call often has one entry for programs of both widths, under two names. */
    bool for_compatibility = name[0] == '_' && strncmp(name, "__ia32_", 7) == 0;
    return (sized ? RANK_SIZED : 0) + (weak ? 0 : RANK_NOT_WEAK) + (global ? RANK_GLOBAL : 0) + RANK_PLAIN -
           (int)MIN(strspn(name, "_") + for_compatibility, RANK_PLAIN);
}

static int best_first(const void *left, const void *right)
{
    const struct function *a = left, *b = right;
    if (a->address != b->address)
        return COMPARE(a->address, b->address);
    if (a->rank != b->rank)
        return COMPARE(b->rank, a->rank);
    int longer = COMPARE(strcspn(b->name, "@"), strcspn(a->name, "@"));
    return longer ? longer : strcmp(a->name, b->name);
}

static uint64_t end_of(const struct function *function)
{
    return function->address + MIN(function->size, UINT64_MAX - function->address);
}

/* The functions that have begun, as a heap with the one that counts on top. */
struct contenders {
    const struct function *all;
    bool by_rank;
    VEC(size_t) heap;
};

static bool beats(const struct contenders *open, size_t a, size_t b)
{
    return open->by_rank ? open->all[a].rank > open->all[b].rank : a > b;
}

static void enter(struct contenders *open, size_t function)
{
    size_t at = open->heap.count;
    VEC_PUSH(open->heap, function);
    for (; at && beats(open, function, open->heap.at[(at - 1) / 2]); at = (at - 1) / 2)
        open->heap.at[at] = open->heap.at[(at - 1) / 2];
    open->heap.at[at] = function;
}

static void drop_top(struct contenders *open)
{
    size_t *heap = open->heap.at, count = --open->heap.count, at = 0;
    for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
        child += child + 1 < count && beats(open, heap[child + 1], heap[child]);
        if (!beats(open, heap[child], heap[count]))
            break;
        heap[at] = heap[child];
    }
    heap[at] = heap[count];
}

/* Cuts the sorted functions into stretches that do not overlap, so that no file can make a lookup slow. */
static void make_spans(struct functions *functions, bool by_rank)
{
    const struct function *all = functions->all.at;
    struct contenders open = {all, by_rank, {0}};
    size_t next = 0, count = functions->all.count;
    for (uint64_t at = 0; next < count || open.heap.count;) {
        while (open.heap.count && end_of(&all[open.heap.at[0]]) <= at)
            drop_top(&open);
        for (; next < count && all[next].address <= at; next++)
            if (end_of(&all[next]) > at)
                enter(&open, next);
        size_t top = open.heap.count ? open.heap.at[0] : SIZE_MAX;
        VEC_PUSH(functions->spans, (struct function_span){at, top});
        at = next < count ? all[next].address : UINT64_MAX;
        if (top != SIZE_MAX)
            at = MIN(at, end_of(&all[top]));
    }
    VEC_FREE(open.heap);
}

void functions_settle(struct functions *functions)
{
    struct function *all = functions->all.at;
    size_t kept = 0;
    uint64_t sized_reach = 0;
    VEC_SORT(functions->all, best_first);
    for (size_t i = 0; i < functions->all.count; i++) {
        struct function *before = kept ? &all[kept - 1] : NULL;
        bool sized = all[i].rank >= RANK_SIZED;
        if (before && (before->address == all[i].address || (!sized && all[i].address < sized_reach)))
            continue;
        if (before && before->rank < RANK_SIZED)
            before->size = MIN(before->size, all[i].address - before->address);
        if (sized)
            sized_reach = MAX(sized_reach, end_of(&all[i]));
        all[kept++] = all[i];
    }
    functions->all.count = kept;
    make_spans(functions, false);
}

void functions_settle_by_rank(struct functions *functions)
{
    VEC_SORT(functions->all, best_first);
    make_spans(functions, true);
}

size_t functions_find(const struct functions *functions, uint64_t address)
{
    const struct function_span *spans = functions->spans.at;
    size_t first = 0;
    for (size_t count = functions->spans.count; count > 1; count -= count / 2)
        first += spans[first + count / 2].start <= address ? count / 2 : 0;
    return spans ? spans[first].function : SIZE_MAX;
}

void functions_free(struct functions *functions)
{
    VEC_EACH (text, functions->texts)
        free(*text);
    VEC_FREE(functions->texts);
    VEC_FREE(functions->all);
    VEC_FREE(functions->spans);
}
