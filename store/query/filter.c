#include "store/query/filter.h"

#include "decode/base/date.h"
#include "decode/base/text.h"
#include "decode/base/typed.h"

#include <ctype.h>

#define DIGITS "0123456789"

static void term_free(struct term *term)
{
    VEC_EACH (value, term->values)
        free(*value);
    VEC_FREE(term->values);
    VEC_FREE(term->ranges);
}

static bool fail_with_choices(const struct heading *heading, const char *value, struct error *error)
{
    struct buffer choices = {0};
    for (size_t i = 0; i < heading->text_count; i++)
        if (heading->texts[i])
            buffer_join(&choices, ", ", heading->texts[i]);
    error_format(error, "'%s' is not a value of %s; there are: %s", value, heading->name,
                 buffer_string(&choices));
    buffer_free(&choices);
    return false;
}

/* `text_count` if the column has no such text. */
static size_t find_text(const struct heading *heading, const char *text)
{
    size_t i = 0;
    while (i < heading->text_count && !(heading->texts[i] && strcmp(heading->texts[i], text) == 0))
        i++;
    return i;
}

/* A number is the exact set of flags. Names joined by | must all be set, among any others. */
static bool parse_flags(const struct heading *heading, const char *value, struct range *range,
                        struct error *error)
{
    uint64_t flags = 0;
    if (text_to_number(value, &flags)) {
        *range = (struct range){UINT64_MAX, flags, flags};
        return true;
    }
    for (const char *at = value;; at++) {
        char *name = alloc_substring(at, strcspn(at, "|"));
        uint64_t bit = find_text(heading, name);
        bool ok = bit < 64 || (text_starts_with(name, "bit") && text_to_number(name + 3, &bit) && bit < 64) ||
                  fail_with_choices(heading, name, error);
        at += strlen(name);
        free(name);
        if (!ok)
            return false;
        flags |= BIT(bit);
        if (!*at)
            break;
    }
    *range = (struct range){flags, flags, flags};
    return true;
}

struct unit {
    const char *name;
    uint64_t scale;
};

/* Digits, perhaps with a point, and then one of the units. The first two of those are for none, without and
 * with a point. *inexact is set if a fraction was cut off. */
static bool parse_scaled(const char *text, const struct unit *units, uint64_t *number, bool *inexact)
{
    size_t whole = strspn(text, DIGITS);
    bool point = text[whole] == '.';
    const char *fraction = text + whole + point, *end = fraction + strspn(fraction, DIGITS);
    uint64_t scale = *end ? 0 : units[point].scale;
    for (const struct unit *unit = units + 2; *end && unit->name; unit++)
        scale = strcasecmp(end + typed_space(end), unit->name) == 0 ? unit->scale : scale;
    if ((!whole && end == fraction) || !scale)
        return false;
    __uint128_t sum = 0;
    for (size_t i = 0; i < whole && sum <= UINT64_MAX; i++)
        sum = sum * 10 + (unsigned)(text[i] - '0');
    for (sum *= scale; fraction < end; fraction++) {
        sum += (__uint128_t)(scale /= 10) * (unsigned)(*fraction - '0');
        *inexact |= !scale && *fraction != '0';
    }
    *number = (uint64_t)sum;
    return sum <= UINT64_MAX;
}

/* A whole number is nanoseconds, until times_choose_unit. With a point it is seconds, as perf prints them. A
 * unit overrides either. */
bool filter_parse_time(const char *text, uint64_t *ns)
{
    static const struct unit units[] = {{"", 1},         {"", 1000000000},  {"ns", 1},
                                        {"us", 1000},    {"µs", 1000},      {"μs", 1000},
                                        {"ms", 1000000}, {"s", 1000000000}, {0}};
    return parse_scaled(text, units, ns, &(bool){false});
}

/* 1.000 is a thousand in many countries, so it is not read at all. */
static bool parse_amount(const char *text, uint64_t *number, bool *inexact)
{
    static const struct unit units[] = {{"", 1},        {"", 1},           {"k", 1000},
                                        {"M", 1000000}, {"G", 1000000000}, {0}};
    const char *point = strchr(text, '.');
    return !(point && strspn(point + 1, DIGITS) == 3 && !point[4]) &&
           parse_scaled(text, units, number, inexact);
}

/* Without 0x, as perf and objdump print it. Digits alone are decimal. */
static bool parse_bare_hex(const char *text, uint64_t *number)
{
    char *prefixed = alloc_format("0x%s", text);
    bool ok = isxdigit((uint8_t)*text) && text[strspn(text, DIGITS)] && text_to_number(prefixed, number);
    free(prefixed);
    return ok;
}

static bool parse_number(const struct heading *heading, const char *text, uint64_t *number, bool *inexact)
{
    if (heading->type == CELL_TIME)
        return filter_parse_time(text, number);
    return text_to_number(text, number) ||
           (heading->type == CELL_COUNT && parse_amount(text, number, inexact)) ||
           (heading->type == CELL_ADDRESS && parse_bare_hex(text, number));
}

/* N, or LOW-HIGH. */
static bool parse_span(const struct heading *heading, const char *value, bool may_span, struct range *range,
                       bool *inexact)
{
    const char *dash = may_span ? strchr(value, '-') : NULL;
    char *low = alloc_substring(value, dash ? (size_t)(dash - value) : SIZE_MAX);
    bool ok = parse_number(heading, low, &range->low, inexact) &&
              parse_number(heading, dash ? dash + 1 : low, &range->high, inexact);
    free(low);
    return ok && range->low <= range->high && !(may_span && *inexact);
}

/* Only = and != have a `high` that differs from `low`. */
static void add_bounds(struct term *term, enum comparison comparison, uint64_t low, uint64_t high)
{
    if ((comparison == BELOW && low == 0) || (comparison == ABOVE && low == UINT64_MAX))
        return;
    struct range range = {UINT64_MAX, low, high};
    if (comparison == BELOW || comparison == AT_MOST)
        range = (struct range){UINT64_MAX, 0, low - (comparison == BELOW)};
    else if (comparison == ABOVE || comparison == AT_LEAST)
        range = (struct range){UINT64_MAX, low + (comparison == ABOVE), UINT64_MAX};
    VEC_PUSH(term->ranges, range);
}

static bool add_numbers(struct term *term, const struct heading *heading, const char *value,
                        struct error *error)
{
    enum comparison comparison = term->comparison;
    struct range range = {.mask = UINT64_MAX};
    bool inexact = false;
    if (!parse_span(heading, value, comparison <= IS_NOT, &range, &inexact))
        return FAIL(error, "%s needs %s, not '%s'", heading->name,
                    heading->type == CELL_TIME      ? "a time (such as 1500000000, 1.5 or 1500ms)"
                    : heading->type == CELL_ADDRESS ? "an address (such as 0x4005d0)"
                                                    : "a whole number",
                    value);
    if (inexact) /* as a mean is: no sample has that value */
        comparison = comparison <= AT_MOST ? AT_MOST : ABOVE;
    add_bounds(term, comparison, range.low, range.high);
    return true;
}

static bool add_meaning(struct term *term, const char *value, struct error *error)
{
    const struct heading *heading = &column_at(term->column)->heading;
    bool equality = term->comparison <= IS_NOT, substring = term->comparison >= CONTAINS;
    if (equality && !column_at(term->column)->always && strcmp(value, FILTER_NONE) == 0) {
        term->accepts_absent = true;
        return true;
    }
    uint64_t ns, precision;
    if (column_at(term->column)->filter_instead)
        return FAIL(error, "%s is for grouping; filter on %s", heading->name,
                    column_at(term->column)->filter_instead);
    if (heading->type == CELL_DATE && !substring) /* what it means depends on the store: see times.h */
        return date_parse(value, 0, &ns, &precision) ||
               FAIL(error, "'%s' is not a wall-clock time, such as 14:05:09.5 or 2026-03-01T14:05:09Z",
                    value);
    if (cell_is_numeric(heading->type))
        return substring ? FAIL(error, "%s is a number: compare it with = != < <= > or >=", heading->name)
                         : add_numbers(term, heading, value, error);
    if (!equality && !(substring && heading->type == CELL_TEXT))
        return FAIL(error, "%s can be tested only with %s", heading->name,
                    heading->type == CELL_TEXT ? "= != ~ or !~" : "= or !=");
    if (heading->type == CELL_TEXT)
        return substring || !heading->texts || find_text(heading, value) < heading->text_count ||
               fail_with_choices(heading, value, error);
    struct range range;
    if (!parse_flags(heading, value, &range, error))
        return false;
    VEC_PUSH(term->ranges, range);
    return true;
}

/* The column's own spelling of a value that is no name from the capture. */
static char *normalize(const struct heading *heading, const char *value)
{
    if (heading->type == CELL_TEXT && !heading->texts)
        return alloc_string(value);
    char *word = typed_keyword(value, '-');
    if (heading->texts || strcmp(word, FILTER_NONE) == 0)
        return word;
    free(word);
    char *text = typed_trim(value);
    for (char *at = text; heading->type == CELL_DATE && *at; at++)
        *at = (char)toupper((uint8_t)*at);
    return text;
}

/* A new term, unless `widen` finds one that is alike. */
static struct term *term_for(struct filter *filter, enum column column, enum comparison comparison,
                             bool widen)
{
    for (size_t i = filter->terms.count; widen && i--;)
        if (filter->terms.at[i].column == column && filter->terms.at[i].comparison == comparison)
            return &filter->terms.at[i];
    VEC_PUSH(filter->terms, (struct term){.column = column, .comparison = comparison});
    return &VEC_LAST(filter->terms);
}

bool filter_add(struct filter *filter, enum column column, enum comparison comparison, const char *value,
                bool widen, struct error *error)
{
    if (column == COLUMN_TIME && strchr(value, ':'))
        column = COLUMN_WALL_TIME;
    size_t before = filter->terms.count;
    struct term *term = term_for(filter, column, comparison, widen);
    char *normal = normalize(&column_at(column)->heading, value);
    if (!add_meaning(term, normal, error)) {
        free(normal);
        filter->terms.count = before;
        return false;
    }
    VEC_PUSH(term->values, normal);
    return true;
}

void filter_add_range(struct filter *filter, enum column column, enum comparison comparison, uint64_t low,
                      uint64_t high, bool widen)
{
    const struct heading *heading = &column_at(column)->heading;
    struct term *term = term_for(filter, column, comparison, widen);
    /* Times read as on the screen, in seconds. */
    void (*write)(const struct heading *, uint64_t, struct buffer *) =
        heading->type == CELL_TIME ? cell_show : cell_write;
    struct buffer text = {0};
    write(heading, low, &text);
    if (high != low) {
        buffer_char(&text, '-');
        write(heading, high, &text);
    }
    add_bounds(term, comparison, low, high);
    VEC_PUSH(term->values, buffer_take(&text));
}

void filter_add_name(struct filter *filter, enum column column, const char *name, bool widen)
{
    struct term *term = term_for(filter, column, IS, widen);
    term->exact |= !term->values.count;
    VEC_PUSH(term->values, alloc_string(name));
}

void filter_add_absent(struct filter *filter, enum column column, enum comparison comparison, bool widen)
{
    struct term *term = term_for(filter, column, comparison, widen);
    term->exact |= !term->values.count;
    term->accepts_absent = true;
    VEC_PUSH(term->values, alloc_string(FILTER_NONE));
}

void filter_add_cell(struct filter *filter, enum column column, const struct heading *heading, uint64_t cell,
                     bool present)
{
    if (!present) {
        filter_add_absent(filter, column, IS, false);
        return;
    }
    struct buffer value = {0};
    if (heading->type == CELL_FLAGS)
        buffer_hex(&value, cell);
    else
        cell_write(heading, cell, &value);
    /* A date stays text, since what it means depends on the store. */
    column = heading->type == CELL_DATE ? COLUMN_WALL_TIME : column;
    filter_add_name(filter, column, buffer_string(&value), false);
    if (heading->type != CELL_TEXT && heading->type != CELL_DATE)
        add_bounds(&VEC_LAST(filter->terms), IS, cell, cell);
    buffer_free(&value);
}

void filter_append_term(struct filter *filter, const struct term *term)
{
    struct term copy = {term->column, term->comparison, .accepts_absent = term->accepts_absent,
                        .exact = term->exact};
    VEC_EACH (value, term->values)
        VEC_PUSH(copy.values, alloc_string(*value));
    VEC_EACH (range, term->ranges)
        VEC_PUSH(copy.ranges, *range);
    VEC_PUSH(filter->terms, copy);
}

void filter_append(struct filter *filter, const struct filter *more)
{
    filter->off_cpu = more->off_cpu ? more->off_cpu : filter->off_cpu;
    VEC_EACH (term, more->terms)
        filter_append_term(filter, term);
}

static void remove_terms(struct filter *filter, enum column column, bool negated_too)
{
    size_t kept = 0;
    VEC_EACH (term, filter->terms) {
        if (term->column == column && (negated_too || !term_is_negated(term)))
            term_free(term);
        else
            filter->terms.at[kept++] = *term;
    }
    filter->terms.count = kept;
}

void filter_remove(struct filter *filter, enum column column)
{
    remove_terms(filter, column, true);
}

void filter_remove_positive(struct filter *filter, enum column column)
{
    remove_terms(filter, column, false);
}

const struct term *filter_find(const struct filter *filter, enum column column)
{
    VEC_EACH (term, filter->terms)
        if (term->column == column)
            return term;
    return NULL;
}

void filter_free(struct filter *filter)
{
    filter->off_cpu = OFF_CPU_UNSAID;
    VEC_EACH (term, filter->terms)
        term_free(term);
    VEC_FREE(filter->terms);
}

bool term_matches_number(const struct term *term, uint64_t cell)
{
    VEC_EACH (range, term->ranges)
        if ((cell & range->mask) - range->low <= range->high - range->low)
            return true;
    return false;
}

bool term_matches_text(const struct term *term, const char *text)
{
    VEC_EACH (value, term->values)
        if (term->comparison >= CONTAINS ? strstr(text, *value) != NULL : strcmp(text, *value) == 0)
            return true;
    return false;
}
