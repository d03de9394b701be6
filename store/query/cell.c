#include "store/query/cell.h"

#include "decode/base/date.h"
#include "decode/base/text.h"
#include "decode/os/string_heap.h"
#include "store/frames/stack_texts.h"

#include <inttypes.h>

static void write_flags(const struct heading *heading, uint64_t flags, struct buffer *out)
{
    for (; flags; flags &= flags - 1) {
        unsigned bit = (unsigned)__builtin_ctzll(flags);
        buffer_text(out, heading->texts[bit] ? heading->texts[bit] : "bit");
        if (!heading->texts[bit])
            buffer_decimal(out, bit);
        if (flags & (flags - 1))
            buffer_char(out, '|');
    }
}

/* By hand, so that no locale can make the point a comma. */
static void write_fixed(double value, unsigned decimals, struct buffer *out)
{
    uint64_t scale = 1;
    while (decimals--)
        scale *= 10;
    uint64_t scaled = (uint64_t)(MIN(value, 1e14) * (double)scale + 0.5);
    buffer_decimal(out, scaled / scale);
    if (scale > 1)
        buffer_char(out, '.');
    while (scale /= 10)
        buffer_char(out, (char)('0' + scaled / scale % 10));
}

static void write_change(double value, unsigned decimals, const char *plus, struct buffer *out)
{
    buffer_text(out, value < 0 ? "-" : plus);
    write_fixed(value < 0 ? -value : value, decimals, out);
}

static void write_mix(uint64_t mix, struct buffer *out)
{
    static const char *const names[DISTANCES] = {"l1", "l2", "unknown", "cache", "memory"};
    const char *separator = "";
    for (enum distance distance = 0; distance < DISTANCES; distance++) {
        unsigned share = cell_share(mix, distance);
        if (share) {
            buffer_format(out, "%s%s:%u.%u", separator, names[distance], share / 10, share % 10);
            separator = "|";
        }
    }
}

const char *heading_text(const struct heading *heading, uint64_t cell, struct buffer *scratch)
{
    if (heading->texts)
        return string_heap_read(heading->heap, heading->texts[cell], 1, scratch);
    scratch->count = 0;
    stack_texts_write(heading->stacks, cell, scratch);
    return buffer_string(scratch);
}

static void write_text(const struct heading *heading, uint64_t cell,
                       void (*add)(struct buffer *out, const char *text), struct buffer *out)
{
    struct buffer scratch = {0};
    add(out, heading_text(heading, cell, &scratch));
    buffer_free(&scratch);
}

void cell_write(const struct heading *heading, uint64_t cell, struct buffer *out)
{
    switch (heading->type) {
    case CELL_COUNT:
    case CELL_NUMBER:
    case CELL_TIME: buffer_decimal(out, cell); break;
    case CELL_ADDRESS: buffer_hex(out, cell); break;
    case CELL_TEXT: write_text(heading, cell, buffer_text, out); break;
    case CELL_FLAGS: write_flags(heading, cell, out); break;
    case CELL_MEAN: write_fixed(cell_real(cell), 2, out); break;
    case CELL_PERCENT: write_fixed(cell_real(cell), 4, out); break;
    case CELL_MIX: write_mix(cell, out); break;
    case CELL_DATE: date_write(cell + heading->shift, out); break;
    case CELL_CHANGE: write_change(cell_change(cell), 4, "", out); break;
    }
}

void cell_show(const struct heading *heading, uint64_t cell, struct buffer *out)
{
    switch (heading->type) {
    case CELL_COUNT: buffer_thousands(out, cell); break;
    case CELL_TIME: buffer_format(out, "%" PRIu64 ".%09" PRIu64, cell / 1000000000, cell % 1000000000); break;
    case CELL_DATE: date_write_time_of_day(cell + heading->shift, out); break;
    case CELL_CHANGE: write_change(cell_change(cell), 1, "+", out); break;
    case CELL_TEXT: write_text(heading, cell, text_escape, out); break;
    case CELL_MEAN: write_fixed(cell_real(cell), 1, out); break;
    case CELL_PERCENT:
        write_fixed(cell_real(cell), 1, out);
        buffer_char(out, '%');
        break;
    default: cell_write(heading, cell, out); break;
    }
}

unsigned cell_caveats(const struct heading *heading, uint64_t cell, uint64_t row_flags)
{
    static const uint64_t thin_if[FOOTNOTE + 1] = {[RATE] = ROW_FEW_SAMPLES,
                                                   [LATENCY_MEAN] = ROW_FEW_LATENCIES,
                                                   [MEMORY_MEAN] = ROW_FEW_FROM_MEMORY,
                                                   [LATENCY_VALUE] = ROW_FEW_LATENCIES,
                                                   [WEIGHT_CHANGE] = ROW_SAME_WEIGHT,
                                                   [COST_CHANGE] = ROW_SAME_COST};
    enum heading_kind kind = heading->kind;
    bool at_limit =
        (kind == LATENCY_VALUE || kind == LATENCY_EDGE) && (cell == LOWEST_LIMIT || cell == HIGHEST_LIMIT);
    bool at_least = (row_flags & ROW_SATURATED) && (at_limit || (kind >= LATENCY_SUM && kind <= MEMORY_MEAN));
    return (at_least ? CAVEAT_AT_LEAST : 0) | (row_flags & thin_if[kind] ? CAVEAT_THIN : 0);
}

bool cell_is_numeric(enum cell_type type)
{
    return type != CELL_TEXT && type != CELL_FLAGS && type != CELL_MIX;
}

bool heading_resembles(const struct heading *heading, const char *name)
{
    return strcasecmp(heading->title, name) == 0 ||
           (strlen(name) > 2 && strncasecmp(heading->name, name, strlen(name)) == 0);
}
