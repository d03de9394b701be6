#include "store/rollup/row_table.h"

/* Both tables probe linearly. A table is written before any of its bit fields can overflow. */
enum {
    COUNT_BITS = 24, /* a latency's slot has its row's number, then its complement, then its count */
    NUMBER_AT = 40,
    LEAST_BITS = 15, /* a table of this size takes a block */
    SPARSE_BITS =
        17, /* up to this size rows are kept far apart, as a second probe costs a mispredicted branch */
    FIRST_ROWS = 3 << 14,
    AHEAD = 32, /* samples whose slots are being fetched */
    DIGIT_BITS = 11,
    SHORT_LATENCIES = 63,
};

#define COUNT_MASK (BIT(COUNT_BITS) - 1)

struct row_slot {
    uint64_t key;
    uint64_t stages;       /* the cycles of translation, above the 32 bits of those of issue */
    uint64_t extra_weight; /* beyond the usual one of each sample */
    uint64_t number;       /* from 1, so that no latency's key is 0 */
};

/* They count a row's samples too. The last byte takes all longer latencies and means nothing. */
struct short_counts {
    uint8_t counts[SHORT_LATENCIES + 1];
};

/* In products of 32 bits, which vectors have. */
static inline uint32_t home_of(uint64_t key, unsigned bits)
{
    uint32_t sum = (uint32_t)key * 0x9E3779B1U + (uint32_t)(key >> 32) * 0x85EBCA6BU;
    return (sum ^ sum >> 15) * 0xC2B2AE35U >> (32 - bits);
}

HOT void row_input_prepare(struct row_input *restrict input)
{
    const uint64_t *cycles = input->cycles, *issue = input->issue, *translation = input->translation;
    const size_t count = input->count;
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++) {
        input->stages[i] = translation[i] << 32 | issue[i];
        sum += translation[i] + issue[i];
    }
    for (size_t i = 0; i < count; i++)
        input->places[i] = (uint8_t)MIN((uint32_t)cycles[i], SHORT_LATENCIES);
    memset(input->places + count, 0, 8);
    size_t longs = 0;
    for (size_t first = 0; first < count; first += 64) {
        uint64_t flags = 0;
        for (size_t i = first; i < MIN(count, first + 64); i += 8) {
            uint64_t at_limit = (bytes_u64(input->places + i) + 0x0101010101010101) >> 6 & 0x0101010101010101;
            flags |= at_limit * 0x0102040810204080 >> 56 << (i - first);
        }
        for (; flags; flags &= flags - 1)
            input->longs[longs++] = (uint16_t)(first + (size_t)__builtin_ctzll(flags));
    }
    input->long_count = longs;
    input->stage_cycles = sum;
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
    for (size_t at = 0; table->rows && at < BIT(table->row_bits); at++) {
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
    for (size_t at = 0; table->latencies && at < BIT(table->latency_bits); at++) {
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
    memcpy(shorts, table->shorts, (table->row_count + 1) * sizeof *shorts);
    free(table->shorts);
    table->shorts = shorts;
    table->row_room = room;
}

/* The latencies fill at most half of their slots, since sorting them takes the other half. */
bool row_table_reserve(struct row_table *table, const struct row_input *input, size_t limit)
{
    if (!table->rows) {
        resize_rows(table, LEAST_BITS);
        table->shorts = alloc_zeroed(table->row_room = FIRST_ROWS, sizeof *table->shorts);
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
           2 * latencies <= BIT(table->latency_bits) && table->samples + BLOCK_ROWS < COUNT_MASK &&
           table->stage_cycles + input->stage_cycles <= UINT32_MAX;
}

static inline uint64_t word_of(uint64_t number, uint64_t latency, uint64_t count)
{
    return number << NUMBER_AT | (uint64_t)(uint16_t)~latency << COUNT_BITS | count;
}

static inline void add_word(struct row_table *table, uint64_t word)
{
    uint64_t key = word >> COUNT_BITS;
    uint64_t *slot =
        find_latency(table->latencies, table->latency_bits, home_of(key, table->latency_bits), key);
    table->latency_count += !*slot;
    *slot = (*slot & COUNT_MASK) + word;
}

__attribute__((noinline)) static struct row_slot *claim_row(struct row_table *table, size_t at, uint64_t key)
{
    struct row_slot *slot = find_row(table->rows, table->row_bits, at, key);
    if (!slot->key)
        *slot = (struct row_slot){key, .number = ++table->row_count};
    return slot;
}

__attribute__((noinline)) static void carry(struct row_table *table, uint64_t number, uint8_t place)
{
    if (place < SHORT_LATENCIES)
        add_word(table, word_of(number, place, UINT8_MAX + 1));
}

/* Every sample of a capture passes through this loop, so it is as short as can be. It replaces each sample's
 * home with its slot. */
static ALWAYS_INLINE void add_samples(struct row_table *table, const struct row_input *input,
                                      const uint64_t *keys, uint32_t *homes)
{
    struct row_slot *rows = table->rows;
    struct short_counts *shorts = table->shorts;
    for (size_t i = 0, count = input->count; i < count; i++) {
        __builtin_prefetch(&rows[homes[i + AHEAD]], 1);
        __builtin_prefetch(&shorts[rows[homes[i + AHEAD / 2]].number], 1);
        struct row_slot *slot = &rows[homes[i]];
        if (__builtin_expect(slot->key != keys[i], 0)) {
            slot = claim_row(table, homes[i], keys[i]);
            homes[i] = (uint32_t)(slot - rows);
        }
        slot->stages += input->stages[i];
        if (__builtin_expect(!++shorts[slot->number].counts[input->places[i]], 0))
            carry(table, slot->number, input->places[i]);
    }
}

static ALWAYS_INLINE void add_long_latencies(struct row_table *table, const struct row_input *input,
                                             const uint32_t *slots)
{
    uint64_t words[2 * AHEAD];
    for (size_t first = 0; first < input->long_count; first += LENGTH(words)) {
        size_t count = MIN(input->long_count - first, LENGTH(words));
        for (size_t k = 0; k < count; k++) {
            size_t i = input->longs[first + k];
            words[k] = word_of(table->rows[slots[i]].number, input->cycles[i], 1);
            __builtin_prefetch(&table->latencies[home_of(words[k] >> COUNT_BITS, table->latency_bits)], 1);
        }
        for (size_t k = 0; k < count; k++)
            add_word(table, words[k]);
    }
}

HOT void row_table_add(struct row_table *table, const struct row_input *input, const uint64_t *keys)
{
    uint32_t slots[BLOCK_ROWS + AHEAD];
    const size_t count = input->count;
    const unsigned bits = table->row_bits;
    for (size_t i = 0; i < count; i++)
        slots[i] = home_of(keys[i], bits);
    memset(slots + count, 0, AHEAD * sizeof *slots);
    add_samples(table, input, keys, slots);
    add_long_latencies(table, input, slots);
    if (!table->samples)
        table->usual_weight = input->weights[0];
    if (!input->has_one_weight || input->weights[0] != table->usual_weight)
        for (size_t i = 0; i < count; i++)
            table->rows[slots[i]].extra_weight +=
                input->weights[input->has_one_weight ? 0 : i] - table->usual_weight;
    table->samples += count;
    table->stage_cycles += input->stage_cycles;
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
        ranks[table->rows[(uint32_t)order[rank]].number] = rank;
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
    for (size_t first = 0; first < sizeof shorts->counts; first += 8) {
        /* Sets the top bit of each byte that is not 0, and gathers those eight. */
        const uint64_t lows = 0x7F7F7F7F7F7F7F7F, bytes = bytes_u64(shorts->counts + first);
        used |= ((((bytes & lows) + lows) | bytes) & ~lows) * UINT64_C(0x0002040810204081) >> 56 << first;
    }
    for (used = (used | has_carry) % BIT(SHORT_LATENCIES); used;) {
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
        __builtin_prefetch(&table->shorts[soon->number]);
        const struct row_slot *slot = &table->rows[(uint32_t)order[rank]];
        struct rollup_row row = {slot->key & ~ROW_TABLE_MARK, .issue = (uint32_t)slot->stages,
                                 .translation = slot->stages >> 32};
        next = list_latencies(&table->shorts[slot->number], rank, next, end, &list);
        row.samples = list.count;
        row.weight = row.samples * table->usual_weight + slot->extra_weight;
        latency_list_finish(&list, &row);
        ok = rollup_writer_add(writer, &row, error);
    }
    memset(table->rows, 0, sizeof *table->rows << table->row_bits);
    memset(table->latencies, 0, sizeof *table->latencies << table->latency_bits);
    memset(table->shorts, 0, (table->row_count + 1) * sizeof *table->shorts);
    table->row_count = table->latency_count = table->samples = table->stage_cycles = 0;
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
