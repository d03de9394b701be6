/* Numbers the places in objects that samples refer to, for many threads at once. Finding a known one takes no
 * lock.
 *
 * A number is kept in a hash table, in a page table, or in both. The page table is for SPE, whose
 * instructions are four bytes long: a directory for each segment of an object leads to pages with a number
 * for each instruction. So neighbouring instructions share a cache line, where the hash table scatters them.
 * Once the page table is full, the hash table takes the rest. */
#pragma once

#include "decode/base/intern.h"

enum {
    CODE_SEGMENT_BYTES = 8 << 20,
    CODE_PAGE_BYTES = 256,
    CODE_INSTRUCTION_BYTES = 4,
    CODE_SEGMENT_PAGES = CODE_SEGMENT_BYTES / CODE_PAGE_BYTES,
    CODE_SEGMENT_INSTRUCTIONS = CODE_SEGMENT_BYTES / CODE_INSTRUCTION_BYTES,
    CODE_PAGE_INSTRUCTIONS = CODE_PAGE_BYTES / CODE_INSTRUCTION_BYTES,
};

/* Directory 0 and page 0 stay empty, so that a search needs no branch. */
struct location_table {
    struct intern hashed;          /* its keys and its lock are those of the whole table */
    struct intern segments;        /* (segment, object + 1), numbered as their directories */
    _Atomic uint16_t *directories; /* of pages */
    _Atomic uint32_t *numbers;
    atomic_uint directory_count, page_count;
};

static inline struct intern_key location_key(uint32_t object, uint64_t offset)
{
    return (struct intern_key){offset, (uint64_t)object + 1};
}

void location_table_init(struct location_table *table);
void location_table_free(struct location_table *table);
uint32_t location_table_add_hashed(struct location_table *table, struct intern_key key);
/* Numbers the keys, and puts those in the page table that it can take. */
void location_table_add_paged(struct location_table *table, const struct intern_key *keys, size_t count,
                              uint32_t *numbers);
/* The first instruction of the directory for the segment that holds the key; 0 if there is none yet. */
uint32_t location_table_directory(const struct location_table *table, struct intern_key key);

static inline uint32_t location_number(struct location_table *table, uint32_t object, uint64_t offset)
{
    struct intern_key key = location_key(object, offset);
    uint32_t found = intern_find(&table->hashed, key);
    return found ? found - 1 : location_table_add_hashed(table, key);
}

/* Numbers the instructions of all directories. The offset is aligned. */
static inline uint32_t location_instruction(uint32_t directory, uint64_t offset)
{
    return directory + (uint32_t)(offset % CODE_SEGMENT_BYTES / CODE_INSTRUCTION_BYTES);
}

/* Where in `numbers` that instruction is. 0 there stands for "not known". */
static inline uint32_t location_place(const _Atomic uint16_t *directories, uint32_t instruction)
{
    uint32_t page =
        atomic_load_explicit(&directories[instruction / CODE_PAGE_INSTRUCTIONS], memory_order_relaxed);
    return page * CODE_PAGE_INSTRUCTIONS + instruction % CODE_PAGE_INSTRUCTIONS;
}
