#include "decode/base/intern.h"

enum {
    LARGE_SLOTS = 1 << 20
};

static void place(struct intern_table *table, struct intern_key key, size_t number)
{
    size_t at = intern_home(table, key);
    while (atomic_load_explicit(&table->slots[at].tag_and_number, memory_order_relaxed))
        at = (at + 1) & table->mask;
    table->slots[at].word = key.word;
    atomic_store_explicit(&table->slots[at].tag_and_number, key.tag << INTERN_NUMBER_BITS | (number + 1),
                          memory_order_release);
}

static struct intern_table *grow(struct intern *intern, struct intern_table *older)
{
    size_t slots = older ? 2 * (older->mask + 1) : 4096;
    struct intern_table *table = alloc_scattered(sizeof *table + slots * sizeof table->slots[0]);
    table->mask = slots - 1;
    table->older = older;
    for (size_t at = 0; older && at <= older->mask; at++) {
        uint64_t held = atomic_load_explicit(&older->slots[at].tag_and_number, memory_order_relaxed);
        if (held)
            place(table, (struct intern_key){older->slots[at].word, held >> INTERN_NUMBER_BITS},
                  (held & INTERN_LIMIT) - 1);
    }
    atomic_store_explicit(&intern->table, table, memory_order_release);
    return table;
}

void intern_init(struct intern *intern, struct intern_key first)
{
    *intern = (struct intern){.lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP};
    grow(intern, NULL);
    intern_place(intern, first, intern_append(intern, first));
}

void intern_trim(struct intern *intern)
{
    struct intern_table *newest = intern->table;
    while (newest && newest->older) {
        struct intern_table *older = newest->older;
        newest->older = older->older;
        free(older);
    }
}

void intern_free(struct intern *intern)
{
    intern_trim(intern);
    free(intern->table);
    intern->table = NULL;
    VEC_FREE(intern->keys);
}

uint32_t intern_append(struct intern *intern, struct intern_key key)
{
    if (intern->keys.count == INTERN_LIMIT) {
        intern->overflowed = true;
        return 0;
    }
    VEC_PUSH(intern->keys, key);
    return (uint32_t)intern->keys.count - 1;
}

void intern_place(struct intern *intern, struct intern_key key, uint32_t number)
{
    struct intern_table *table = intern->table;
    /* A large table trades some speed for memory. */
    if (intern->placed++ > (table->mask < LARGE_SLOTS - 1 ? table->mask / 2 : table->mask / 4 * 3))
        table = grow(intern, table);
    place(table, key, number);
}

uint32_t intern_add_locked(struct intern *intern, struct intern_key key)
{
    pthread_mutex_lock(&intern->lock);
    uint32_t found = intern_find(intern, key), number = found ? found - 1 : intern_append(intern, key);
    if (!found && number)
        intern_place(intern, key, number);
    pthread_mutex_unlock(&intern->lock);
    return number;
}

void intern_add_all(struct intern *intern, const uint64_t *words, const uint64_t *tags, size_t count,
                    uint64_t *restrict numbers)
{
    const struct intern_table *table = atomic_load_explicit(&intern->table, memory_order_acquire);
    const size_t mask = table->mask;
    for (size_t i = 0; i < count; i++) {
        const struct intern_key key = {words[i], tags[i]};
        const struct intern_slot *slot = &table->slots[intern_hash(key) & mask];
        uint64_t number = atomic_load_explicit(&slot->tag_and_number, memory_order_acquire) -
                          (key.tag << INTERN_NUMBER_BITS) - 1;
        bool found = number < INTERN_LIMIT && slot->word == key.word;
        numbers[i] = __builtin_expect(found, true) ? number : intern_add(intern, key);
    }
}
