/* The typed cells of a table. A cell is one word, and cells of one type compare as their words do. */
#pragma once

#include "decode/base/buffer.h"

#include <stdbool.h>

enum cell_type {
    CELL_COUNT,  /* an amount */
    CELL_NUMBER, /* a label, such as a pid */
    CELL_TIME,   /* nanoseconds */
    CELL_ADDRESS,
    CELL_TEXT,    /* the number of one of the column's texts, which are in sorting order */
    CELL_FLAGS,   /* the column's 64 texts name the bits */
    CELL_MEAN,    /* the bits of a double, never negative */
    CELL_PERCENT, /* the same */
    CELL_MIX,     /* a share in thousandths for each distance */
    CELL_DATE,    /* nanoseconds, which the column's `shift` makes those since 1970 */
    CELL_CHANGE,  /* a double of either sign: see cell_from_change */
};

/* How far a load's data travelled. */
enum distance {
    DISTANCE_L1,
    DISTANCE_L2,
    DISTANCE_UNKNOWN,
    DISTANCE_CACHE, /* shared, or another core's */
    DISTANCE_MEMORY,
    DISTANCES,
};

enum {
    MIX_BITS = 10,
    LOWEST_LIMIT = 0xFFF, /* latency counters stop at one of these two */
    HIGHEST_LIMIT = 0xFFFF,
};

/* What is to be said of a row's numbers. They share a word with the bits that say which cells it has. */
#define ROW_SATURATED (UINT64_C(1) << 63)
#define ROW_FEW_LATENCIES (UINT64_C(1) << 62)
#define ROW_FEW_SAMPLES (UINT64_C(1) << 61)
#define ROW_FEW_FROM_MEMORY (UINT64_C(1) << 60)
#define ROW_SAME_WEIGHT (UINT64_C(1) << 59) /* in a diff, within noise */
#define ROW_SAME_COST (UINT64_C(1) << 58)   /* likewise */

/* Which of those bear on a column. */
enum heading_kind {
    PLAIN,
    RATE,
    LATENCY_SUM,
    LATENCY_MEAN,
    MEMORY_MEAN,
    LATENCY_VALUE, /* one that a sample had */
    LATENCY_EDGE,  /* of a bucket */
    WEIGHT_CHANGE,
    COST_CHANGE,
    FOOTNOTE, /* it says for programs what marks say for people */
};

enum caveat {
    CAVEAT_AT_LEAST = 1,
    CAVEAT_THIN = 2,
};

/* What names a column and says how to read its cells. */
struct heading {
    const char *name;
    const char *title; /* shorter, for the screen */
    enum cell_type type;
    const char *help;
    const char *const *texts;
    uint32_t text_count;
    enum heading_kind kind;
    uint64_t shift;
    const struct stack_texts *stacks; /* in place of `texts`, for call paths: see heading_text */
    const struct string_heap *heap;   /* that holds the texts, for symbols: likewise */
};

/* The text of a CELL_TEXT. Call paths are too long to keep, so they are put together in `scratch`. Symbols
 * may be too many for memory, and be copied there: look at more than a few only through this. */
const char *heading_text(const struct heading *heading, uint64_t cell, struct buffer *scratch);
/* Whether someone who typed `name` could mean this column: it is its title, or its name cut short. */
bool heading_resembles(const struct heading *heading, const char *name);
/* For programs: no units and no separators. Text is added raw. */
void cell_write(const struct heading *heading, uint64_t cell, struct buffer *out);
/* For people. Text is escaped. */
void cell_show(const struct heading *heading, uint64_t cell, struct buffer *out);
/* As enum caveat, given the row's ROW_ flags. */
unsigned cell_caveats(const struct heading *heading, uint64_t cell, uint64_t row_flags);
/* Whether cells of this type are written as numbers, and so are aligned to the right. */
bool cell_is_numeric(enum cell_type type);

static inline uint64_t cell_from_real(double value)
{
    uint64_t cell;
    memcpy(&cell, &value, sizeof cell);
    return cell;
}

static inline double cell_real(uint64_t cell)
{
    double value;
    memcpy(&value, &cell, sizeof value);
    return value;
}

static inline uint64_t cell_from_change(double value)
{
    return value < 0 ? ~cell_from_real(value) : cell_from_real(value) | UINT64_C(1) << 63;
}

static inline double cell_change(uint64_t cell)
{
    return cell_real(cell >> 63 ? cell << 1 >> 1 : ~cell);
}

static inline unsigned cell_share(uint64_t mix, enum distance distance)
{
    return mix >> (MIX_BITS * distance) & ((1 << MIX_BITS) - 1);
}
