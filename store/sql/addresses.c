#include "store/sql/addresses.h"

#include "decode/base/text.h"
#include "store/query/columns.h"
#include "store/sql/tokens.h"

#include <inttypes.h>

#define SIGN (UINT64_C(1) << 63)

struct rewriting {
    struct tokens tokens;
    const char *copied; /* up to here */
    struct buffer out;
};

static bool is(const struct rewriting *rewriting, size_t index, const char *text)
{
    return token_is(&rewriting->tokens, index, text);
}

/* Whether the token would take an operand away from a comparison beside it. */
static bool binds_tightly(const struct rewriting *rewriting, size_t index)
{
    struct token token = token_at(&rewriting->tokens, index);
    return (token.length && strchr("+-*/%&|~<>=!", *token.text)) || is(rewriting, index, "collate");
}

/* A whole number, or hex in quotes as our output has it. */
static bool read_constant(const struct rewriting *rewriting, size_t index, uint64_t *value)
{
    struct token token = token_at(&rewriting->tokens, index);
    bool quoted = token.length > 4 && text_starts_with(token.text, "'0x");
    char *text = alloc_substring(token.text + quoted, token.length - 2 * (size_t)quoted);
    bool ok = text_to_number(text, value);
    free(text);
    return ok;
}

static bool names_address(const struct rewriting *rewriting, size_t index)
{
    struct token token = token_at(&rewriting->tokens, index);
    bool quoted = token.length > 2 && strchr("\"`[", *token.text);
    char *name = alloc_substring(token.text + quoted, token.length - 2 * (size_t)quoted);
    bool found = false;
    for (enum column column = 0; column < COLUMN_COUNT; column++)
        found |= column_at(column)->heading.type == CELL_ADDRESS &&
                 strcasecmp(column_at(column)->heading.name, name) == 0;
    free(name);
    return found;
}

/* Whether the operand that ends with this token is just a column of addresses. */
static bool ends_address(const struct rewriting *rewriting, size_t last)
{
    size_t first = last;
    while (is(rewriting, first - 1, "."))
        first -= 2;
    return names_address(rewriting, last) && !binds_tightly(rewriting, first - 1);
}

/* Leaves the output ready for what takes the place of the tokens from `first` to `last`. */
static void replace(struct rewriting *rewriting, size_t first, size_t last)
{
    buffer_add(&rewriting->out, rewriting->copied,
               (size_t)(token_at(&rewriting->tokens, first).text - rewriting->copied));
    rewriting->copied = token_at(&rewriting->tokens, last).text + token_at(&rewriting->tokens, last).length;
}

/* Tests for an unsigned range. One that crosses the sign bit is all but the signed range between its ends. */
static void write_range(uint64_t low, uint64_t high, bool negated, struct buffer *out)
{
    if (low > high || (low == 0 && high == UINT64_MAX)) {
        negated ^= low <= high;
        low = 1, high = 0;
    } else if (low < SIGN && high >= SIGN) {
        uint64_t after = high + 1;
        negated = !negated;
        high = low - 1, low = after;
    }
    buffer_format(out, " %sBETWEEN 0x%" PRIx64 " AND 0x%" PRIx64 " ", negated ? "NOT " : "", low, high);
}

/* No unsigned number is below 0, so `pc < 0` can only be meant as a test of the sign. */
static void write_comparison(bool below, bool inclusive, uint64_t bound, struct buffer *out)
{
    if (below && !inclusive && !bound)
        write_range(SIGN, UINT64_MAX, false, out);
    else if (below == inclusive)
        write_range(0, bound, !below, out);
    else
        write_range(bound, UINT64_MAX, below, out);
}

/* These return the last token that they have dealt with. A constant with the top bit set can only be an
 * address, whatever it is compared with. */
static size_t rewrite_between(struct rewriting *rewriting, size_t at)
{
    bool negated = is(rewriting, at - 1, "not");
    uint64_t low, high;
    if (!read_constant(rewriting, at + 1, &low) || !is(rewriting, at + 2, "and") ||
        !read_constant(rewriting, at + 3, &high) || binds_tightly(rewriting, at + 4) ||
        (high < SIGN && !ends_address(rewriting, at - 1 - negated)))
        return at;
    replace(rewriting, at - negated, at + 3);
    write_range(low, high, negated, &rewriting->out);
    return at + 3;
}

static size_t rewrite_order(struct rewriting *rewriting, size_t at)
{
    struct token sign = token_at(&rewriting->tokens, at);
    uint64_t bound;
    if (read_constant(rewriting, at + 1, &bound) && !binds_tightly(rewriting, at + 2) &&
        (bound >= SIGN || ends_address(rewriting, at - 1))) {
        replace(rewriting, at, at + 1);
        write_comparison(*sign.text == '<', sign.length == 2, bound, &rewriting->out);
        return at + 1;
    }
    size_t last = at + 1;
    while (is(rewriting, last + 1, "."))
        last += 2;
    if (!read_constant(rewriting, at - 1, &bound) || binds_tightly(rewriting, at - 2) ||
        !names_address(rewriting, last) || binds_tightly(rewriting, last + 1) ||
        token_at(&rewriting->tokens, at - 1).text < rewriting->copied)
        return at;
    const char *column = token_at(&rewriting->tokens, at + 1).text;
    replace(rewriting, at - 1, last);
    buffer_format(&rewriting->out, " %.*s", (int)(rewriting->copied - column), column);
    write_comparison(*sign.text == '>', sign.length == 2, bound, &rewriting->out);
    return last;
}

/* An address as a string or as a large decimal, which SQLite would take for text or round. */
static size_t rewrite_equality(struct rewriting *rewriting, size_t at)
{
    uint64_t address;
    if (!read_constant(rewriting, at + 1, &address) || binds_tightly(rewriting, at + 2) ||
        !ends_address(rewriting, at - 1))
        return at;
    replace(rewriting, at + 1, at + 1);
    buffer_format(&rewriting->out, " 0x%" PRIx64 " ", address);
    return at + 1;
}

char *addresses_rewrite(const char *sql)
{
    struct rewriting all = {tokens_split(sql), .copied = sql}, *rewriting = &all;
    for (size_t at = 0; at < all.tokens.count; at++) {
        if (is(rewriting, at, "between"))
            at = rewrite_between(rewriting, at);
        else if (is(rewriting, at, "<") || is(rewriting, at, "<=") || is(rewriting, at, ">") ||
                 is(rewriting, at, ">="))
            at = rewrite_order(rewriting, at);
        else if (is(rewriting, at, "=") || is(rewriting, at, "==") || is(rewriting, at, "!=") ||
                 is(rewriting, at, "<>"))
            at = rewrite_equality(rewriting, at);
    }
    buffer_text(&all.out, all.copied);
    VEC_FREE(all.tokens);
    return buffer_take(&all.out);
}
