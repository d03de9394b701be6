#include "decode/tasks/location_table.h"

#include <sys/mman.h>

enum {
    DIRECTORIES = 512, /* of which a small object touches one page of memory */
    PAGES = 1 << 16,   /* 16 MiB */
    HUGE_PAGE = 2 << 20,
};

void location_table_init(struct location_table *table)
{
    *table = (struct location_table){
        .directories = alloc_zeroed((size_t)DIRECTORIES * CODE_SEGMENT_PAGES, sizeof *table->directories),
        .numbers = alloc_zeroed((size_t)PAGES * CODE_PAGE_INSTRUCTIONS, sizeof *table->numbers),
        .directory_count = 1,
        .page_count = 1,
    };
    /* Numbers are read at random. The first stay in small pages, and a small capture needs no more. */
    char *start = (char *)table->numbers, *huge = start + HUGE_PAGE / 4;
    huge += -(uintptr_t)huge % HUGE_PAGE;
    madvise(huge, (size_t)(start + (size_t)PAGES * CODE_PAGE_BYTES - huge) / HUGE_PAGE * HUGE_PAGE,
            MADV_HUGEPAGE);
    intern_init(&table->hashed, (struct intern_key){0, 0});
    intern_init(&table->segments, (struct intern_key){0, 0});
}

void location_table_free(struct location_table *table)
{
    intern_free(&table->hashed);
    intern_free(&table->segments);
    free(table->directories);
    free(table->numbers);
    table->directories = NULL;
    table->numbers = NULL;
}

static struct intern_key segment_of(struct intern_key key)
{
    return (struct intern_key){key.word / CODE_SEGMENT_BYTES, key.tag};
}

uint32_t location_table_directory(const struct location_table *table, struct intern_key key)
{
    uint32_t found = intern_find(&table->segments, segment_of(key));
    return found ? (found - 1) * CODE_SEGMENT_INSTRUCTIONS : 0;
}

/* Where the page table keeps the key's number, or would: in page 0 if it has no page for it. */
static size_t place_of(const struct location_table *table, struct intern_key key)
{
    if (key.word % CODE_INSTRUCTION_BYTES)
        return 0;
    return location_place(table->directories,
                          location_instruction(location_table_directory(table, key), key.word));
}

static bool has_page(size_t place)
{
    return place >= CODE_PAGE_INSTRUCTIONS;
}

static bool can_get_page(const struct location_table *table, struct intern_key key)
{
    return !(key.word % CODE_INSTRUCTION_BYTES) && table->page_count < PAGES &&
           (table->directory_count < DIRECTORIES || location_table_directory(table, key));
}

static void add_page(struct location_table *table, struct intern_key key)
{
    uint32_t directory = intern_add(&table->segments, segment_of(key));
    table->directory_count = (uint32_t)table->segments.keys.count;
    size_t page = table->page_count++;
    /* Memory that is read before it is written faults twice, and interrupts the other threads. */
    atomic_store_explicit(&table->numbers[page * CODE_PAGE_INSTRUCTIONS], 0, memory_order_relaxed);
    atomic_store_explicit(&table->numbers[(page + 1) * CODE_PAGE_INSTRUCTIONS - 1], 0, memory_order_relaxed);
    uint32_t instruction = location_instruction(directory * CODE_SEGMENT_INSTRUCTIONS, key.word);
    table->directories[instruction / CODE_PAGE_INSTRUCTIONS] = (uint16_t)page;
}

/* The lock is held. */
static uint32_t add(struct location_table *table, struct intern_key key, bool paged)
{
    size_t place = place_of(table, key);
    if (paged && !has_page(place) && can_get_page(table, key)) {
        add_page(table, key);
        place = place_of(table, key);
    }
    uint32_t hashed = intern_find(&table->hashed, key), number = hashed ? hashed - 1 : table->numbers[place];
    if (!number && !(number = intern_append(&table->hashed, key)))
        return 0;
    if (paged && has_page(place))
        atomic_store_explicit(&table->numbers[place], number, memory_order_relaxed);
    else if (!hashed)
        intern_place(&table->hashed, key, number);
    return number;
}

uint32_t location_table_add_hashed(struct location_table *table, struct intern_key key)
{
    pthread_mutex_lock(&table->hashed.lock);
    uint32_t number = add(table, key, false);
    pthread_mutex_unlock(&table->hashed.lock);
    return number;
}

void location_table_add_paged(struct location_table *table, const struct intern_key *keys, size_t count,
                              uint32_t *numbers)
{
    for (size_t i = 0; i < count; i++)
        intern_prefetch(&table->hashed, keys[i]);
    bool any_new = false;
    for (size_t i = 0; i < count; i++) {
        uint32_t found = intern_find(&table->hashed, keys[i]);
        bool stays = found && !can_get_page(table, keys[i]) && !has_page(place_of(table, keys[i]));
        numbers[i] = stays ? found - 1 : 0;
        any_new |= !stays;
    }
    if (!any_new)
        return;
    pthread_mutex_lock(&table->hashed.lock);
    for (size_t i = 0; i < count; i++)
        numbers[i] = numbers[i] ? numbers[i] : add(table, keys[i], true);
    pthread_mutex_unlock(&table->hashed.lock);
}
