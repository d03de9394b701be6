#include "store/rollup/row_table.h"

#include "decode/base/hash.h"

/* Both tables probe linearly. A table is written before any of these bit fields can overflow. */
enum {
    COUNT_BITS = 24, /* of samples, below the 40 bits that a sum of their latencies needs */
    NUMBER_AT = 40,  /* a latency's slot has its row's number, then its complement, then its count */
    LEAST_BITS = 15, /* a table of this size takes a block */
    STRETCH = 128,   /* samples whose slots are fetched together */
    DIGIT_BITS = 11,
    SHORT_LATENCIES = 64,
    SPARSE_BITS =
        17, /* up to this size rows are kept far apart, as a second probe costs a mispredicted branch */
};

#define COUNT_MASK (BIT(COUNT_BITS) - 1)
#define TAKEN BIT(KEY_END)

struct row_slot {
    uint64_t key; /* with TAKEN */
    uint64_t weight;
    uint64_t issue_and_number, translation_and_samples;
};

struct short_counts {
    uint8_t counts[SHORT_LATENCIES];
};

static inline size_t home_of(uint64_t key, unsigned bits)
{
    return (key ^ key >> 29) * HASH_MULTIPLIER >> (64 - bits);
}

static inline struct row_slot *find_row(struct row_slot *rows, unsigned bits, size_t at, uint64_t key)
{
    while (__builtin_expect(rows[at].key != key, 0) && rows[at].key)
        at = (at + 1) & (BIT(bits) - 1);
    return &rows[at];
}

static inline uint64_t *find_latency(uint64_t *slots, unsigned bits, size_t at, uint64_t key)
{
    while (__builtin_expect(slots[at] >> COUNT_BITS != key, 0) && slots[at])
        at = (at + 1) & (BIT(bits) - 1);
    return &slots[at];
}

size_t row_table_bytes(const struct row_table *table)
{
    return (sizeof *table->rows << table->row_bits) + (sizeof *table->latencies << table->latency_bits) +
           table->row_room * sizeof *table->shorts;
}

static void resize_rows(struct row_table *table, unsigned bits)
{
    struct row_slot *rows = alloc_scattered(sizeof *rows << bits);
    for (size_t at = 0; table->row_count && at < BIT(table->row_bits); at++) {
        uint64_t key = table->rows[at].key;
        if (key)
            *find_row(rows, bits, home_of(key, bits), key) = table->rows[at];
    }
    free(table->rows);
    table->rows = rows;
    table->row_bits = bits;
}

static void resize_latencies(struct row_table *table, unsigned bits)
{
    uint64_t *slots = alloc_scattered(sizeof *slots << bits);
    for (size_t at = 0; table->latency_count && at < BIT(table->latency_bits); at++) {
        uint64_t key = table->latencies[at] >> COUNT_BITS;
        if (key)
            *find_latency(slots, bits, home_of(key, bits), key) = table->latencies[at];
    }
    free(table->latencies);
    table->latencies = slots;
    table->latency_bits = bits;
}

static void resize_shorts(struct row_table *table, size_t room)
{
    struct short_counts *shorts = alloc_scattered(room * sizeof *shorts);
    if (table->row_count)
        memcpy(shorts, table->shorts, (table->row_count + 1) * sizeof *shorts);
    free(table->shorts);
    table->shorts = shorts;
    table->row_room = room;
}

/* The latencies fill at most half of their slots, since sorting them takes the other half. */
bool row_table_reserve(struct row_table *table, size_t limit)
{
    if (!table->rows) {
        resize_rows(table, LEAST_BITS);
        resize_shorts(table, BIT(LEAST_BITS) / 2);
        resize_latencies(table, LEAST_BITS);
    }
    size_t rows = table->row_count + BLOCK_ROWS + 1, latencies = table->latency_count + BLOCK_ROWS;
    size_t spare = limit - MIN(limit, row_table_bytes(table));
    size_t more_shorts = MIN(table->row_room, spare / sizeof *table->shorts);
    bool crowded = table->row_bits < SPARSE_BITS ? 4 * table->row_count > BIT(table->row_bits)
                                                 : 4 * rows > 3 * BIT(table->row_bits);
    if (rows > table->row_room && more_shorts >= BLOCK_ROWS)
        resize_shorts(table, table->row_room + more_shorts);
    if (crowded && row_table_bytes(table) + (sizeof *table->rows << table->row_bits) <= limit)
        resize_rows(table, table->row_bits + 1);
    if (2 * latencies > BIT(table->latency_bits) &&
        row_table_bytes(table) + (sizeof *table->latencies << table->latency_bits) <= limit)
        resize_latencies(table, table->latency_bits + 1);
    return rows <= table->row_room && 4 * rows <= 3 * BIT(table->row_bits) &&
           2 * latencies <= BIT(table->latency_bits) && table->samples + BLOCK_ROWS < COUNT_MASK;
}

/* Gives each sample its row's number, counting from 1 so that no latency's key is 0. */
static inline void add_rows(struct row_table *table, const struct row_input *input, size_t first,
                            size_t count, uint64_t *restrict numbers)
{
    struct row_slot *rows = table->rows;
    const struct short_counts *shorts = table->shorts;
    const unsigned bits = table->row_bits;
    const uint64_t *keys = input->keys + first, *weights = input->weights + first,
                   *issue = input->issue + first, *translation = input->translation + first;
    for (size_t i = 0; i < count; i++) {
        numbers[i] = home_of(keys[i] | TAKEN, bits);
        __builtin_prefetch(&rows[numbers[i]], 1);
    }
    for (size_t i = 0; i < count; i++) {
        struct row_slot *slot = find_row(rows, bits, numbers[i], keys[i] | TAKEN);
        if (__builtin_expect(!slot->key, 0))
            *slot = (struct row_slot){keys[i] | TAKEN, .issue_and_number = ++table->row_count};
        slot->weight += weights[i];
        slot->translation_and_samples += translation[i] << COUNT_BITS | 1;
        numbers[i] = (slot->issue_and_number += issue[i] << COUNT_BITS) & COUNT_MASK;
        __builtin_prefetch(&shorts[numbers[i]], 1);
    }
}

/* Each word is as a slot would be with only this count. */
static inline void add_to_slots(struct row_table *table, const uint64_t *words, size_t count)
{
    uint64_t *slots = table->latencies;
    const unsigned bits = table->latency_bits;
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(&slots[home_of(words[i] >> COUNT_BITS, bits)], 1);
    for (size_t i = 0; i < count; i++) {
        uint64_t key = words[i] >> COUNT_BITS, *slot = find_latency(slots, bits, home_of(key, bits), key);
        table->latency_count += !*slot;
        *slot = (*slot & COUNT_MASK) + words[i];
    }
}

/* Nothing here branches on a sample: a long latency adds 0 to a byte, and a word is kept only if it counts.
 */
static inline void add_latencies(struct row_table *table, const uint64_t *cycles, size_t count,
                                 const uint64_t *numbers)
{
    struct short_counts *shorts = table->shorts;
    uint64_t words[STRETCH];
    uint8_t rest[STRETCH];
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        uint8_t *byte = &shorts[numbers[i]].counts[cycles[i] % SHORT_LATENCIES];
        bool is_short = cycles[i] < SHORT_LATENCIES;
        uint8_t sum = *byte = (uint8_t)(*byte + is_short);
        rest[kept] = (uint8_t)i;
        kept += !is_short | !sum;
    }
    for (size_t k = 0; k < kept; k++)
        words[k] = numbers[rest[k]] << NUMBER_AT | (uint64_t)(uint16_t)~cycles[rest[k]] << COUNT_BITS |
                   (cycles[rest[k]] < SHORT_LATENCIES ? UINT8_MAX + 1 : 1);
    add_to_slots(table, words, kept);
}

HOT void row_table_add(struct row_table *table, const struct row_input *input)
{
    uint64_t numbers[STRETCH];
    for (size_t first = 0; first < input->count; first += STRETCH) {
        size_t count = MIN(input->count - first, STRETCH);
        add_rows(table, input, first, count, numbers);
        if (input->cycles)
            add_latencies(table, input->cycles + first, count, numbers);
    }
    table->samples += input->count;
}

/* A stable radix sort by the bits from `lowest` up. Returns whichever of the two arrays has the result. */
static uint64_t *sort_words(uint64_t *words, uint64_t *spare, size_t count, unsigned lowest)
{
    uint64_t varying = 0;
    for (size_t i = 0; i < count; i++)
        varying |= words[i] ^ words[0];
    for (varying &= -BIT(lowest); varying;) {
        unsigned shift = (unsigned)__builtin_ctzll(varying);
        uint32_t places[1 << DIGIT_BITS] = {0};
        for (size_t i = 0; i < count; i++)
            places[(words[i] >> shift) % LENGTH(places)]++;
        for (uint32_t digit = 0, sum = 0; digit < LENGTH(places); digit++) {
            sum += places[digit];
            places[digit] = sum - places[digit];
        }
        for (size_t i = 0; i < count; i++)
            spare[places[(words[i] >> shift) % LENGTH(places)]++] = words[i];
        uint64_t *sorted = spare;
        spare = words;
        words = sorted;
        varying &= ~((LENGTH(places) - 1) << shift);
    }
    return words;
}

/* The low half of each word is a row's slot. Keys are sorted by their low halves and then their high ones. */
static uint64_t *order_rows(const struct row_table *table, uint64_t *words, uint64_t *spare)
{
    size_t count = 0;
    for (size_t at = 0; count < table->row_count; at++) {
        words[count] = table->rows[at].key << 32 | at;
        count += table->rows[at].key != 0;
    }
    uint64_t *order = sort_words(words, spare, count, 32);
    for (size_t i = 0; i < count; i++)
        order[i] = (table->rows[(uint32_t)order[i]].key & -BIT(32)) | (uint32_t)order[i];
    return sort_words(order, order == words ? spare : words, count, 32);
}

/* Replaces each row's number with its rank. `ranks` has room for all numbers. */
static const uint64_t *order_latencies(struct row_table *table, const uint64_t *order, uint64_t *ranks)
{
    uint64_t *slots = table->latencies;
    size_t count = 0;
    for (size_t rank = 0; rank < table->row_count; rank++)
        ranks[table->rows[(uint32_t)order[rank]].issue_and_number & COUNT_MASK] = rank;
    for (size_t at = 0; count < table->latency_count; at++) {
        slots[count] = slots[at];
        count += slots[count] != 0;
    }
    for (size_t i = 0; i < count; i++)
        slots[i] = ranks[slots[i] >> NUMBER_AT] << NUMBER_AT | slots[i] % BIT(NUMBER_AT);
    return sort_words(slots, slots + count, count, COUNT_BITS);
}

/* Takes the row's slots from `next` on, and returns the first that is another row's. */
static const uint64_t *list_latencies(const struct short_counts *shorts, size_t rank, const uint64_t *next,
                                      const uint64_t *end, struct latency_list *list)
{
    uint64_t carried[SHORT_LATENCIES], has_carry = 0, used = 0;
    for (; next < end && *next >> NUMBER_AT == rank; next++) {
        uint16_t latency = (uint16_t) ~(*next >> COUNT_BITS);
        if (latency >= SHORT_LATENCIES) {
            latency_list_add(list, latency, *next & COUNT_MASK);
        } else {
            carried[latency] = *next & COUNT_MASK;
            has_carry |= BIT(latency);
        }
    }
    for (size_t first = 0; first < SHORT_LATENCIES; first += 8) {
        /* Sets the top bit of each byte that is not 0, and gathers those eight. */
        const uint64_t lows = 0x7F7F7F7F7F7F7F7F, bytes = bytes_u64(shorts->counts + first);
        used |= ((((bytes & lows) + lows) | bytes) & ~lows) * UINT64_C(0x0002040810204081) >> 56 << first;
    }
    for (used |= has_carry; used;) {
        unsigned latency = 63 - (unsigned)__builtin_clzll(used);
        latency_list_add(list, latency,
                         shorts->counts[latency] + (has_carry >> latency & 1 ? carried[latency] : 0));
        used ^= BIT(latency);
    }
    return next;
}

bool row_table_write(struct row_table *table, struct rollup_writer *writer, struct error *error)
{
    if (!table->row_count)
        return true;
    uint64_t *words = alloc_resize(NULL, 2 * (table->row_count + 1), sizeof *words);
    uint64_t *spare = words + table->row_count + 1;
    const uint64_t *order = order_rows(table, words, spare);
    const uint64_t *next = order_latencies(table, order, order == words ? spare : words);
    const uint64_t *end = next + table->latency_count;
    struct latency_list list = {0};
    bool ok = true;
    for (size_t rank = 0; ok && rank < table->row_count; rank++) {
        const struct row_slot *soon = &table->rows[(uint32_t)order[MIN(rank + 4, table->row_count - 1)]];
        __builtin_prefetch(&table->rows[(uint32_t)order[MIN(rank + 12, table->row_count - 1)]]);
        __builtin_prefetch(&table->shorts[soon->issue_and_number & COUNT_MASK]);
        const struct row_slot *slot = &table->rows[(uint32_t)order[rank]];
        struct rollup_row row = {slot->key & ~TAKEN, slot->translation_and_samples & COUNT_MASK, slot->weight,
                                 .issue = slot->issue_and_number >> COUNT_BITS,
                                 .translation = slot->translation_and_samples >> COUNT_BITS};
        next = list_latencies(&table->shorts[slot->issue_and_number & COUNT_MASK], rank, next, end, &list);
        latency_list_finish(&list, &row);
        ok = rollup_writer_add(writer, &row, error);
    }
    memset(table->rows, 0, sizeof *table->rows << table->row_bits);
    memset(table->latencies, 0, sizeof *table->latencies << table->latency_bits);
    memset(table->shorts, 0, (table->row_count + 1) * sizeof *table->shorts);
    table->row_count = table->latency_count = table->samples = 0;
    buffer_free(&list.bytes);
    free(words);
    return ok;
}

void row_table_free(struct row_table *table)
{
    free(table->rows);
    free(table->shorts);
    free(table->latencies);
    *table = (struct row_table){0};
}
