/* Reads records by their layouts. AVX-512 VBMI shuffles all the bytes of a record into a row at once. Other
 * CPUs load each field by itself: NEON's table lookups and a transposition take more instructions than that.
 */
#include "decode/spe/packets/record_layout.h"

#include "decode/base/bytes.h"
#include "decode/base/hot.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

/* The records at `at` to `stop` of `data` are to follow the `count` that there are. */
struct reading {
    struct spe_layouts *layouts;
    const uint8_t *data;
    size_t at, stop, count;
    struct spe_records *records;
};

/* Writes the record's fields to place `i` of `out`, unless it does not match the layout. */
typedef bool field_reader(const struct spe_layout *layout, const uint8_t *bytes, void *out, size_t i);

static ALWAYS_INLINE bool matches(const struct spe_layout *layout, const uint8_t *bytes)
{
    typedef uint64_t lanes __attribute__((vector_size(32))); /* AVX2, or two of SSE2 or NEON */
    lanes difference = {0};
#pragma GCC unroll 4
    for (size_t at = 0; at < SPE_LAYOUT_BYTES; at += sizeof(lanes)) {
        lanes found, mask, expected;
        memcpy(&found, bytes + at, sizeof found);
        memcpy(&mask, layout->mask + at, sizeof mask);
        memcpy(&expected, layout->expected + at, sizeof expected);
        difference |= (found & mask) ^ expected;
    }
    typedef uint64_t half_lanes __attribute__((vector_size(16)));
    half_lanes half = (half_lanes){difference[0], difference[1]} | (half_lanes){difference[2], difference[3]};
    return (half[0] | half[1]) == 0;
}

static bool guess_again(struct spe_layouts *layouts, size_t hash, const uint8_t *bytes)
{
    for (size_t i = 0; i < layouts->count; i++) {
        if (matches(&layouts->known[i], bytes)) {
            layouts->guessed_places[hash] = (uint16_t)(i * sizeof *layouts->known);
            layouts->guessed_sizes[hash] = (uint8_t)layouts->known[i].size;
            return true;
        }
    }
    return false;
}

/* With a `stride`, where a record starts does not wait for the layout of the one before. */
static ALWAYS_INLINE void read_by(struct reading *reading, size_t stride, field_reader *read_fields,
                                  void *out)
{
    struct spe_layouts *layouts = reading->layouts;
    struct spe_records *records = reading->records;
    const uint8_t *data = reading->data, *bytes = data + reading->at, *stop = data + reading->stop;
    const size_t probe = layouts->probe;
    size_t count = reading->count;
    while (count < SPE_GROUP && bytes < stop) {
        if (__builtin_expect(bytes[0] == 0, false)) {
            bytes += spe_padding(bytes, (size_t)(stop - bytes));
            continue;
        }
        __builtin_prefetch(bytes + 512);
        size_t hash = (uint8_t)(bytes[probe] + 4 * bytes[probe + 1]); /* the class has two bits */
        const struct spe_layout *layout = spe_layouts_guess(layouts, hash);
        size_t size = stride ? stride : layouts->guessed_sizes[hash];
        if (__builtin_expect(read_fields(layout, bytes, out, count), true)) {
            records->seen[count] = layout->seen;
            records->at[count++] = (uint32_t)(bytes - data);
            bytes += size;
        } else if (!guess_again(layouts, hash, bytes)) {
            break;
        }
    }
    reading->at = (size_t)(bytes - data);
    reading->count = count;
}

static ALWAYS_INLINE void read_with(struct reading *reading, field_reader *read_fields, void *out)
{
    if (reading->layouts->stride)
        read_by(reading, reading->layouts->stride, read_fields, out);
    else
        read_by(reading, 0, read_fields, out);
}

/* Missing fields are copied too, from the record's start, which spares a branch for each. */
static inline bool load_fields(const struct spe_layout *layout, const uint8_t *bytes, void *out, size_t i)
{
    if (!matches(layout, bytes))
        return false;
    struct spe_records *restrict records = out;
    const uint8_t *offsets = layout->field_offsets;
    records->pc[i] = bytes_u64(bytes + offsets[SPE_PC]);
    records->target[i] = bytes_u64(bytes + offsets[SPE_TARGET]);
    records->vaddr[i] = bytes_u64(bytes + offsets[SPE_VADDR]);
    records->paddr[i] = bytes_u64(bytes + offsets[SPE_PADDR]);
    records->timestamp[i] = bytes_u64(bytes + offsets[SPE_TIMESTAMP]);
    records->events[i] = bytes_u64(bytes + offsets[SPE_EVENTS]) & layout->events_mask;
    records->context[i] = bytes_u32(bytes + layout->context_offset);
    records->total[i] = bytes_u16(bytes + offsets[SPE_TOTAL]);
    records->issue[i] = bytes_u16(bytes + offsets[SPE_ISSUE]);
    records->xlat[i] = bytes_u16(bytes + offsets[SPE_XLAT]);
    records->operation[i] = bytes_u16(bytes + offsets[SPE_OPERATION]) & layout->operation_mask;
    records->source[i] = bytes_u16(bytes + offsets[SPE_SOURCE]) & layout->source_mask;
    return true;
}

HOT static void read_by_loads(struct reading *reading)
{
    read_with(reading, load_fields, reading->records);
}

#ifdef __x86_64__
#define SHUFFLES __attribute__((target("avx512vbmi,avx512bw,avx512vl")))

SHUFFLES static inline bool shuffle_fields(const struct spe_layout *layout, const uint8_t *bytes, void *rows,
                                           size_t i)
{
    __m512i record = _mm512_loadu_si512(bytes), sources = _mm512_loadu_si512(layout->sources);
    __mmask64 present = _mm512_cmpge_epi8_mask(sources, _mm512_setzero_si512());
    _mm512_storeu_si512((struct spe_row *)rows + i, _mm512_maskz_permutexvar_epi8(present, sources, record));
    return !_mm512_cmpneq_epi32_mask(record & _mm512_loadu_si512(layout->mask),
                                     _mm512_loadu_si512(layout->expected));
}

/* Rows are read as whole words, which lets the compiler transpose them in vectors. */
SHUFFLES static void read_by_shuffles(struct reading *reading)
{
#define FIELD(member)                                                                                        \
    (rows[i][offsetof(struct spe_row, member) / 8] >> offsetof(struct spe_row, member) % 8 * 8)
    _Alignas(64) uint64_t rows[SPE_GROUP][sizeof(struct spe_row) / 8];
    struct spe_records *records = reading->records;
    size_t first = reading->count;
    read_with(reading, shuffle_fields, rows);
    for (size_t i = first, end = reading->count; i < end; i++) {
        /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): shuffle_fields wrote the row */
        records->pc[i] = FIELD(pc);
        records->target[i] = FIELD(target);
        records->vaddr[i] = FIELD(vaddr);
        records->paddr[i] = FIELD(paddr);
        records->timestamp[i] = FIELD(timestamp);
        records->events[i] = FIELD(events);
        records->context[i] = (uint32_t)FIELD(context);
        records->total[i] = (uint16_t)FIELD(total);
        records->issue[i] = (uint16_t)FIELD(issue);
        records->xlat[i] = (uint16_t)FIELD(xlat);
        records->operation[i] = (uint16_t)FIELD(operation) & SPE_OPERATION_BITS;
        records->source[i] = (uint16_t)FIELD(source);
    }
#undef FIELD
}
#endif

static void read_records(struct reading *reading)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512vbmi") && __builtin_cpu_supports("avx512vl") &&
        !reading->layouts->no_shuffles) {
        read_by_shuffles(reading);
        return;
    }
#endif
    read_by_loads(reading);
}

size_t spe_layouts_read(struct spe_layouts *layouts, const uint8_t *data, size_t *at, size_t stop,
                        struct spe_records *records, size_t count)
{
    if (!layouts->count)
        return count;
    struct reading reading = {layouts, data, *at, stop, count, records};
    read_records(&reading);
    layouts->debt -= (int64_t)(reading.count - count);
    *at = reading.at;
    return reading.count;
}
