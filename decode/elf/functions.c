#include "decode/elf/functions.h"

#include "decode/base/search.h"
#include "decode/os/file.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define NO_FUNCTION SIZE_MAX
#define SEVERAL_FUNCTIONS (SIZE_MAX - 1)

/* A stretch in which functions overlap, and the last one to start does not count. It lasts until the next
 * span or function starts, or its own function ends. */
struct function_span {
    uint64_t start;
    size_t function; /* or SEVERAL_FUNCTIONS */
};

enum {
    SORTED_AT_ONCE = 16,
    FUNCTIONS_PER_BUCKET = 2,
    LARGE_TABLE_BYTES = 4 << 20,
    WRITE_BYTES = 64 << 10, /* a larger write makes a larger folio, which a fault maps whole */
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

void functions_adopt_names(struct functions *functions, size_t first, struct string_heap heap)
{
    for (size_t i = first, offset = 0; i < functions->all.count; i++) {
        functions->all.at[i].name = string_heap_touch(&heap, string_heap_at(&heap, offset));
        offset += strlen(functions->all.at[i].name) + 1;
    }
    VEC_PUSH(functions->heaps, heap);
}

static const struct string_heap *own_heap_of(const struct functions *functions, const char *name)
{
    VEC_EACH (heap, functions->heaps)
        if (string_heap_maps(heap, name))
            return heap;
    return NULL;
}

const struct string_heap *functions_heap_of(const struct functions *functions, const char *name)
{
    const struct string_heap *heap = own_heap_of(functions, name);
    for (size_t i = 0; !heap && i < functions->fallbacks.count; i++)
        heap = own_heap_of(&functions->fallbacks.at[i]->functions, name);
    return heap;
}

struct comparing {
    const struct functions *functions;
    struct buffer scratch[2];
};

static const char *read_name(struct comparing *comparing, const struct function *function, size_t side)
{
    return string_heap_read(own_heap_of(comparing->functions, function->name), function->name, 1,
                            &comparing->scratch[side]);
}

static void end_comparing(struct comparing *comparing)
{
    buffer_free(&comparing->scratch[0]);
    buffer_free(&comparing->scratch[1]);
}

static int best_first(const void *left, const void *right, void *comparing)
{
    const struct function *a = left, *b = right;
    if (a->address != b->address)
        return COMPARE(a->address, b->address);
    if (a->rank != b->rank)
        return COMPARE(b->rank, a->rank);
    const char *one = read_name(comparing, a, 0), *other = read_name(comparing, b, 1);
    size_t length = strcspn(one, "@"), other_length = strcspn(other, "@");
    int order = length != other_length ? COMPARE(other_length, length) : strcmp(one, other);
    return order ? order : COMPARE(b->size, a->size);
}

/* Moves those at or below the middle of the addresses to the front, and returns how many they are. */
static size_t partition(struct function *all, size_t count)
{
    uint64_t least = UINT64_MAX, greatest = 0;
    for (size_t i = 0; i < count; i++) {
        least = MIN(least, all[i].address);
        greatest = MAX(greatest, all[i].address);
    }
    size_t low = 0;
    for (size_t i = 0; i < count; i++) {
        struct function function = all[i];
        all[i] = all[low];
        all[low] = function;
        low += function.address <= least + (greatest - least) / 2;
    }
    return low;
}

/* qsort gets only small parts, since it makes a copy of what it sorts. */
static void sort(struct comparing *comparing, struct function *all, size_t count)
{
    size_t sorted = 1;
    while (sorted < count && best_first(&all[sorted - 1], &all[sorted], comparing) <= 0)
        sorted++;
    if (sorted >= count)
        return;
    size_t low = count > SORTED_AT_ONCE ? partition(all, count) : count;
    if (low == count) {
        qsort_r(all, count, sizeof *all, best_first, comparing);
        return;
    }
    sort(comparing, all, low);
    sort(comparing, all + low, count - low);
}

static uint64_t end_of(const struct function *function)
{
    return function->address + MIN(function->size, UINT64_MAX - function->address);
}

/* Cuts the sorted functions into ranges that do not overlap, so that no file can make a lookup slow. */
static void make_spans(struct functions *functions)
{
    const struct function *all = functions->all.at;
    VEC(size_t) begun = {0}; /* the last one counts */
    size_t next = 0, count = functions->all.count;
    for (uint64_t at = 0; next < count || begun.count;) {
        for (; next < count && all[next].address <= at; next++)
            VEC_PUSH(begun, next);
        while (begun.count && end_of(&all[VEC_LAST(begun)]) <= at)
            begun.count--;
        size_t inner = begun.count ? VEC_LAST(begun) : NO_FUNCTION;
        if (inner != NO_FUNCTION && all[inner].address != at)
            VEC_PUSH(functions->spans, (struct function_span){at, inner});
        at = next < count ? all[next].address : UINT64_MAX;
        if (inner != NO_FUNCTION)
            at = MIN(at, end_of(&all[inner]));
    }
    VEC_FREE(begun);
}

/* They spare a search most of its cache misses. */
static void make_buckets(struct functions *functions)
{
    const struct function *all = functions->all.at;
    size_t count = functions->all.count;
    uint64_t extent = count ? all[count - 1].address - all->address : 0;
    for (functions->bucket_bits = 0; extent >> functions->bucket_bits > count / FUNCTIONS_PER_BUCKET + 1;)
        functions->bucket_bits++;
    functions->buckets.count = 0;
    for (size_t i = 0; i < count; i++)
        while (functions->buckets.count <= (all[i].address - all->address) >> functions->bucket_bits)
            VEC_PUSH(functions->buckets, (uint32_t)i);
    VEC_PUSH(functions->buckets, (uint32_t)count);
}

/* How many functions start at the address or before it. */
static size_t count_started(const struct functions *functions, uint64_t address)
{
    if (functions->buckets.count < 2 || address < functions->all.at->address)
        return 0;
    uint64_t bucket = (address - functions->all.at->address) >> functions->bucket_bits;
    const uint32_t *bounds = &functions->buckets.at[MIN(bucket, functions->buckets.count - 2)];
    const struct function *first = functions->all.at + bounds[0];
    return bounds[0] + UPPER_BOUND(first, bounds[1] - bounds[0], address, address);
}

void functions_settle(struct functions *functions)
{
    struct function *all = functions->all.at;
    size_t kept = 0;
    uint64_t sized_reach = 0;
    struct comparing comparing = {.functions = functions};
    sort(&comparing, all, functions->all.count);
    end_comparing(&comparing);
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
    make_spans(functions);
    make_buckets(functions);
}

/* Of spans with one start, the last counts. */
static void add_span(struct functions *functions, uint64_t start, size_t function)
{
    functions->spans.count -= functions->spans.count && VEC_LAST(functions->spans).start == start;
    VEC_PUSH(functions->spans, (struct function_span){start, function});
}

void functions_settle_unranked(struct functions *functions)
{
    struct comparing comparing = {.functions = functions};
    sort(&comparing, functions->all.at, functions->all.count);
    const struct function *all = functions->all.at;
    size_t count = functions->all.count, furthest = 0;
    uint64_t reach = 0, others_reach = 0; /* of `furthest`, and of those with another name than it */
    for (size_t i = 0; i < count; i++) {
        uint64_t at = all[i].address, end = end_of(&all[i]),
                 next = i + 1 < count ? all[i + 1].address : UINT64_MAX;
        if (reach > at &&
            strcmp(read_name(&comparing, &all[i], 0), read_name(&comparing, &all[furthest], 1)) != 0)
            others_reach = MAX(others_reach, MIN(reach, end));
        if (end > reach) {
            furthest = i;
            reach = end;
        }
        functions->conflicts |= others_reach > at;
        add_span(functions, at, SEVERAL_FUNCTIONS);
        if (MAX(at, others_reach) < next)
            add_span(functions, MAX(at, others_reach), furthest);
        if (VEC_LAST(functions->spans).start == at && VEC_LAST(functions->spans).function == i)
            functions->spans.count--;
    }
    end_comparing(&comparing);
    make_buckets(functions);
}

void functions_fall_back(struct functions *functions, struct shared_functions *shared)
{
    shared->users++;
    VEC_PUSH(functions->fallbacks, shared);
    functions->conflicts |= shared->functions.conflicts;
}

void functions_move_to_file(struct functions *functions)
{
    size_t size = functions->all.count * sizeof *functions->all.at;
    int fd = size < LARGE_TABLE_BYTES ? -1 : file_scratch(NULL, &(struct error){""});
    if (fd < 0)
        return;
    bool ok = true;
    for (size_t done = 0; ok && done < size; done += WRITE_BYTES)
        ok = file_write(fd, (const char *)functions->all.at + done, MIN(size - done, WRITE_BYTES));
    void *mapped = ok ? mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0) : MAP_FAILED;
    close(fd);
    if (mapped == MAP_FAILED)
        return;
    free(functions->all.at);
    functions->all.at = mapped;
    functions->is_mapped = true;
}

void functions_drop_pages(const struct functions *functions)
{
    if (functions->is_mapped)
        madvise(functions->all.at, functions->all.count * sizeof *functions->all.at, MADV_DONTNEED);
}

static void free_own(struct functions *functions)
{
    VEC_EACH (text, functions->texts)
        free(*text);
    VEC_FREE(functions->texts);
    VEC_EACH (heap, functions->heaps)
        string_heap_free(heap);
    VEC_FREE(functions->heaps);
    if (functions->is_mapped) {
        munmap(functions->all.at, functions->all.count * sizeof *functions->all.at);
        functions->all.at = NULL;
        functions->is_mapped = false;
    }
    VEC_FREE(functions->all);
    VEC_FREE(functions->spans);
    VEC_FREE(functions->buckets);
}

void functions_release(struct shared_functions *shared)
{
    if (--shared->users)
        return;
    free_own(&shared->functions);
    free(shared);
}

size_t functions_count(const struct functions *functions)
{
    size_t count = functions->all.count;
    VEC_EACH (shared, functions->fallbacks)
        count += (*shared)->functions.all.count;
    return count;
}

const struct function *functions_at(const struct functions *functions, size_t index)
{
    const struct functions *table = functions;
    for (size_t next = 0; index >= table->all.count; table = &functions->fallbacks.at[next++]->functions)
        index -= table->all.count;
    return &table->all.at[index];
}

static size_t find_own(const struct functions *functions, uint64_t address)
{
    size_t started = count_started(functions, address), found = started - 1;
    size_t spans = UPPER_BOUND(functions->spans.at, functions->spans.count, start, address);
    if (!started)
        return NO_FUNCTION;
    if (spans && functions->spans.at[spans - 1].start >= functions->all.at[found].address)
        found = functions->spans.at[spans - 1].function;
    return found == SEVERAL_FUNCTIONS || address < end_of(&functions->all.at[found]) ? found : NO_FUNCTION;
}

size_t functions_find(const struct functions *functions, uint64_t address)
{
    const struct functions *table = functions;
    size_t found = find_own(table, address), before = 0;
    for (size_t next = 0; found == NO_FUNCTION && next < functions->fallbacks.count; next++) {
        before += table->all.count;
        table = &functions->fallbacks.at[next]->functions;
        found = find_own(table, address);
    }
    return found < table->all.count ? before + found : SIZE_MAX;
}

void functions_free(struct functions *functions)
{
    free_own(functions);
    VEC_EACH (shared, functions->fallbacks)
        functions_release(*shared);
    VEC_FREE(functions->fallbacks);
    functions->conflicts = false;
}
