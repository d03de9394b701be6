/* Numbers distinct keys for many threads at once. Finding a known key takes no lock, which is what makes
 * it usable once per sample. Numbers depend on the threads' timing, so no result may be ordered by them. */
#pragma once

#include "decode/base/hash.h"
#include "decode/base/vec.h"

#include <pthread.h>
#include <stdatomic.h>

enum {
    INTERN_NUMBER_BITS = 28,
    INTERN_LIMIT = (1 << INTERN_NUMBER_BITS) - 1,
};

struct intern_key {
    uint64_t word;
    uint64_t tag; /* at most 36 bits */
};

struct intern_table {
    size_t mask;
    struct intern_table *older; /* a reader may still be in it */
    struct intern_slot {
        uint64_t word;
        _Atomic uint64_t tag_and_number; /* the number plus one; 0 is a free slot */
    } slots[];
};

struct intern {
    _Atomic(struct intern_table *) table;
    pthread_mutex_t lock;
    VEC(struct intern_key) keys; /* by number; read it under the lock while threads may add */
    size_t placed;               /* keys in the table */
    bool overflowed;             /* keys past INTERN_LIMIT were given the number 0 */
};

/* `first` gets the number 0. */
void intern_init(struct intern *intern, struct intern_key first);
/* Frees the tables that it has outgrown. No other thread may be using it. */
void intern_trim(struct intern *intern);
void intern_free(struct intern *intern);
uint32_t intern_add_locked(struct intern *intern, struct intern_key key);
/* The two halves of adding a new key, for a caller that holds the lock and keeps some numbers elsewhere: the
 * first gives the key a number, and the second lets intern_find see it. */
uint32_t intern_append(struct intern *intern, struct intern_key key);
void intern_place(struct intern *intern, struct intern_key key, uint32_t number);
/* intern_add for each of `count` keys, and quicker while they are few enough for the cache. */
void intern_add_all(struct intern *intern, const uint64_t *words, const uint64_t *tags, size_t count,
                    uint64_t *numbers);

static inline size_t intern_hash(struct intern_key key)
{
    return hash_mix(key.tag * 0xD6E8FEB86659FD93U, key.word);
}

static inline size_t intern_home(const struct intern_table *table, struct intern_key key)
{
    return intern_hash(key) & table->mask;
}

/* The key's number plus one, or 0. */
static inline uint32_t intern_find(const struct intern *intern, struct intern_key key)
{
    const struct intern_table *table = atomic_load_explicit(&intern->table, memory_order_acquire);
    for (size_t at = intern_home(table, key);; at = (at + 1) & table->mask) {
        uint64_t held = atomic_load_explicit(&table->slots[at].tag_and_number, memory_order_acquire);
        if (!held || (held >> INTERN_NUMBER_BITS == key.tag && table->slots[at].word == key.word))
            return held & INTERN_LIMIT;
    }
}

static inline uint32_t intern_add(struct intern *intern, struct intern_key key)
{
    uint32_t found = intern_find(intern, key);
    return found ? found - 1 : intern_add_locked(intern, key);
}

static inline void intern_prefetch(struct intern *intern, struct intern_key key)
{
    const struct intern_table *table = atomic_load_explicit(&intern->table, memory_order_acquire);
    __builtin_prefetch(&table->slots[intern_home(table, key)]);
}
