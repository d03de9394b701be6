#include "store/query/filter_names.h"

#include "decode/base/string_pool.h"
#include "decode/base/text.h"
#include "decode/base/typed.h"
#include "store/query/event_units.h"
#include "store/query/overloads.h"

#include <ctype.h>
#include <stdio.h>
#include <wctype.h>

enum {
    COMM_BYTES = 15, /* the kernel keeps no more of a thread's name */
    LISTED = 4,
};

struct resolving {
    const struct store *store;
    const struct term *term;
    struct heading heading;
    struct string_pool found;
    bool accepts_absent;
    struct name_notes *notes;
};

/* Whether the text is nothing but suffixes of GCC's or LLVM's, as .part.0.cold is. */
static bool is_clone_suffix(const char *text)
{
    static const char *const words[] = {".constprop", ".isra",        ".part",       ".cold",
                                        ".llvm",      ".lto_priv",    ".localalias", ".__uniq",
                                        ".__part",    ".specialized", ".argprom",    ".clone"};
    for (size_t i = 0; *text && i < LENGTH(words);) {
        if (!text_starts_with(text, words[i])) {
            i++;
            continue;
        }
        for (text += strlen(words[i]), i = 0; text[0] == '.' && isdigit((uint8_t)text[1]);)
            text += 1 + strspn(text + 1, "0123456789");
    }
    return !*text;
}

size_t symbol_stem_length(const char *name)
{
    const char *dot = *name ? strchr(name + 1, '.') : NULL;
    while (dot && !is_clone_suffix(dot))
        dot = strchr(dot + 1, '.');
    return dot ? (size_t)(dot - name) : strlen(name);
}

/* The first of the column's texts, which are in order, that is not below this one. */
static size_t first_text_from(const struct heading *heading, const char *text)
{
    size_t low = 0;
    for (size_t high = heading->text_count; low < high;) {
        size_t middle = (low + high) / 2;
        if (strcmp(heading->texts[middle], text) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool is_name(const struct heading *heading, const char *text)
{
    size_t at = first_text_from(heading, text);
    return at < heading->text_count && strcmp(heading->texts[at], text) == 0;
}

static bool same_character(const char **name, const char **value, bool any_case)
{
    char first = **name, other = **value;
    uint32_t one = text_next(name), two = text_next(value);
    if (one == TEXT_INVALID || two == TEXT_INVALID)
        return one == two && first == other;
    return one == two || (any_case && towlower(one) == towlower(two));
}

/* Steps over as much as the two have in common. A byte of the name may be spelled \xNN, as on the screen. */
static void skip_common(const char **name, const char **value, bool any_case, bool any_spacing)
{
    for (;;) {
        *name += any_spacing ? typed_space(*name) : 0;
        *value += any_spacing ? typed_space(*value) : 0;
        const char *one = *name, *two = *value;
        if (!*one || !*two)
            return;
        if (!same_character(&one, &two, any_case)) {
            char escape[5];
            if (**value != '\\' || snprintf(escape, sizeof escape, "\\x%02x", (uint8_t) * *name) < 0 ||
                !text_starts_with(*value, escape))
                return;
            one = *name + 1, two = *value + 4;
        }
        *name = one, *value = two;
    }
}

/* As gdb and c++filt put after a function's name, and perf script after its symbol. */
static bool is_parameters_or_offset(const char *text)
{
    const char *end = strrchr(text, ')');
    uint64_t offset;
    if (*text == '+')
        return text_starts_with(text, "+0x") && text_to_number(text + 1, &offset);
    return *text == '(' && end && !strstr(end, "::");
}

/* As a perf map may have them in a name. */
static bool is_parameters(const char *text)
{
    const char *end = strrchr(text, ')'), *dot = end ? strchr(end, '.') : NULL;
    return *text == '(' && is_parameters_or_offset(text) && (!dot || is_clone_suffix(dot));
}

/* If the value stands for the name: the length of the part that it spells. Otherwise 0. */
static size_t spelled_length(enum name_style style, const char *value, const char *name, bool any_case)
{
    const char *rest = name + typed_space(name);
    skip_common(&rest, &value, any_case, style == NAMES_FUNCTIONS || style == NAMES_TYPES);
    bool whole = !rest[typed_space(rest)], matches = whole && !*value;
    if (style == NAMES_FUNCTIONS)
        matches = *value ? is_clone_suffix(rest) && is_parameters_or_offset(value)
                         : is_clone_suffix(rest) || is_parameters(rest);
    else if (style == NAMES_EVENTS)
        matches = !*value && (whole || *rest == ':' || *rest == '/');
    else if (style == NAMES_THREADS)
        matches = whole && (!*value || strlen(name) == COMM_BYTES);
    return matches ? (size_t)(rest - name) : 0;
}

static const char *without_keyword(const char *type)
{
    static const char *const keywords[] = {"struct ", "class ", "union ", "enum "};
    for (size_t i = 0; i < LENGTH(keywords); i++)
        if (text_starts_with(type, keywords[i]))
            return type + strlen(keywords[i]);
    return type;
}

/* Adds the names that the value stands for, and to `spellings` how they spell it. */
static void find_names(const struct resolving *resolving, const char *value, bool any_case,
                       struct string_pool *names, struct string_pool *spellings)
{
    enum name_style style = column_at(resolving->term->column)->names;
    bool is_path = style == NAMES_SOURCE_FILES || style == NAMES_PATHS;
    value = style == NAMES_BINARIES ? text_basename(value) : value;
    for (size_t i = 0; i < resolving->heading.text_count; i++) {
        const char *name = string_heap_touch(resolving->heading.heap, resolving->heading.texts[i]),
                   *part = name;
        size_t length = spelled_length(style, value, part, any_case);
        while (!length && is_path && (part = strchr(part, '/')))
            length = spelled_length(style, value, ++part, any_case);
        if (!length && style == NAMES_TYPES && spelled_length(style, value, without_keyword(name), any_case))
            length = strlen(name);
        if (style == NAMES_EVENTS && event_is_called(name, value))
            part = value, length = strlen(value); /* all of an event's names count as one spelling */
        if (!length)
            continue;
        char *spelling = alloc_substring(style == NAMES_SOURCE_FILES ? name : part,
                                         style == NAMES_SOURCE_FILES ? SIZE_MAX : length);
        string_pool_add(spellings, spelling);
        string_pool_add(names, name);
        free(spelling);
    }
}

/* Whether the value is names with spaces between them, which are then added. */
static bool find_words(struct resolving *resolving, const char *value)
{
    size_t words = 0;
    for (int adding = 0; adding < 2; adding++) {
        const char *rest = value;
        for (char *word; (word = typed_next_word(&rest)); words++) {
            bool known = is_name(&resolving->heading, word);
            if (adding)
                string_pool_add(&resolving->found, word);
            free(word);
            if (!known)
                return false;
        }
    }
    return words;
}

static void list_some(const struct string_pool *names, const char *separator, struct buffer *out)
{
    for (size_t i = 0; i < MIN(names->texts.count, LISTED); i++)
        buffer_join(out, separator, string_pool_text(names, i));
    if (names->texts.count > LISTED)
        buffer_format(out, "%s%zu more", separator, names->texts.count - LISTED);
}

static void note_clones(const struct resolving *resolving, const char *name)
{
    const struct heading *heading = &resolving->heading;
    char *prefix = alloc_format("%s.", name);
    struct string_pool clones = {0};
    struct buffer list = {0};
    for (size_t i = first_text_from(heading, prefix);
         i < heading->text_count && text_starts_with(heading->texts[i], prefix); i++)
        if (is_clone_suffix(heading->texts[i] + strlen(name)) &&
            !term_matches_text(resolving->term, heading->texts[i]))
            string_pool_add(&clones, heading->texts[i]);
    list_some(&clones, ",", &list);
    if (list.count)
        VEC_PUSH(resolving->notes->left_out,
                 alloc_format(
                     "%s means that symbol alone; add %s for the code that the compiler split off or cloned.",
                     name, buffer_string(&list)));
    buffer_free(&list);
    string_pool_free(&clones);
    free(prefix);
}

/* Whether a name has parameters after just what the value has before its own. foo(long) is then not Foo. */
static bool has_namesake(const struct heading *heading, const char *value)
{
    char *start = alloc_substring(value, strcspn(value, "(") + 1);
    size_t at = first_text_from(heading, start);
    bool found =
        strchr(start, '(') && at < heading->text_count && text_starts_with(heading->texts[at], start);
    free(start);
    return found;
}

/* Adds the function, or that overload of it whose parameters the value gives. */
static bool add_function(struct resolving *resolving, const char *name, const char *value,
                         struct error *error)
{
    const char *rest = name, *parameters = value, *meant = NULL;
    struct string_pool overloads = {0};
    skip_common(&rest, &parameters, true, true);
    if (*parameters == '(')
        overloads_list(resolving->store, name, &overloads);
    VEC_EACH (overload, overloads.texts) {
        const char *own = *overload + strlen(name), *typed = parameters;
        skip_common(&own, &typed, false, true);
        meant = !*typed && (!*own || (!meant && *own != ')' && typed[-1] == ')')) ? *overload : meant;
    }
    size_t count = overloads.texts.count;
    struct buffer list = {0};
    list_some(&overloads, " or ", &list);
    if (!meant && count == 1 && resolving->notes)
        VEC_PUSH(resolving->notes->left_out, alloc_format("'%s' is taken for %s, the only %s in the capture.",
                                                          value, buffer_string(&list), name));
    string_pool_add(&resolving->found, meant && count > 1 ? meant : name);
    bool ok = meant || count <= 1 ||
              FAIL(error, "the capture has no symbol '%s'; try %s", value, buffer_string(&list));
    buffer_free(&list);
    string_pool_free(&overloads);
    return ok;
}

static bool resolve_whole(struct resolving *resolving, const char *value, struct error *error)
{
    const struct column_definition *column = column_at(resolving->term->column);
    bool is_call = resolving->term->column == COLUMN_UNDER && strchr(value, ';');
    if (is_call || is_name(&resolving->heading, value)) {
        string_pool_add(&resolving->found, value);
        if (resolving->notes && column->names == NAMES_FUNCTIONS)
            note_clones(resolving, value);
        return true;
    }
    struct string_pool names = {0}, spellings = {0};
    struct buffer list = {0};
    char *trimmed = typed_trim(value);
    bool functions = column->names == NAMES_FUNCTIONS;
    find_names(resolving, trimmed, false, &names, &spellings);
    if (!names.texts.count && !(functions && has_namesake(&resolving->heading, trimmed)))
        find_names(resolving, trimmed, true, &names, &spellings);
    if (!spellings.texts.count && !column->always && strcasecmp(trimmed, FILTER_NONE) == 0) {
        resolving->accepts_absent = true;
        string_pool_add(&resolving->found, FILTER_NONE);
    } else if (!spellings.texts.count && !find_words(resolving, trimmed)) {
        string_pool_add(&resolving->found, value);
        if (resolving->notes)
            VEC_PUSH(resolving->notes->unknown,
                     alloc_format("The capture has no %s '%s'.", column->heading.name, value));
    }
    list_some(&spellings, " or ", &list);
    bool ok = spellings.texts.count <= 1 ||
              FAIL(error, "the %s '%s' could be %s", column->heading.name, value, buffer_string(&list));
    VEC_EACH (name, names.texts) {
        if (functions)
            ok = ok && add_function(resolving, *name, trimmed, error);
        else
            string_pool_add(&resolving->found, *name);
    }
    buffer_free(&list);
    string_pool_free(&names);
    string_pool_free(&spellings);
    free(trimmed);
    return ok;
}

/* A part of a name that no name has in this letter case stands for each way in which they spell it. */
static void resolve_part(struct resolving *resolving, const char *value)
{
    const struct heading *heading = &resolving->heading;
    struct buffer scratch = {0};
    bool spelled = false, any = false;
    for (size_t i = 0; !spelled && i < heading->text_count; i++)
        spelled = strstr(heading_text(heading, i, &scratch), value);
    for (size_t i = 0; !spelled && i < heading->text_count; i++) {
        const char *at = strcasestr(heading_text(heading, i, &scratch), value);
        char *part = at ? alloc_substring(at, strlen(value)) : NULL;
        if (part)
            string_pool_add(&resolving->found, part);
        any |= part != NULL;
        free(part);
    }
    buffer_free(&scratch);
    if (!any)
        string_pool_add(&resolving->found, value);
}

/* How many values, from `first` on, are one name that its own commas had split. That name is added. */
static size_t join_values(struct resolving *resolving, size_t first)
{
    const struct heading *heading = &resolving->heading;
    char *const *values = resolving->term->values.at + first;
    size_t left = resolving->term->values.count - first, most = 0;
    if (left < 2 || (is_name(heading, values[0]) && is_name(heading, values[1])))
        return 0;
    char *prefix = alloc_format("%s,", values[0]);
    const char *best = NULL;
    for (size_t i = first_text_from(heading, prefix);
         i < heading->text_count && text_starts_with(heading->texts[i], prefix); i++) {
        const char *rest = heading->texts[i] + strlen(values[0]);
        size_t count = 1;
        for (; count < left && *rest == ',' && text_starts_with(rest + strspn(rest, ", "), values[count]);
             count++)
            rest += strspn(rest, ", ") + strlen(values[count]);
        if (!*rest && count > most)
            best = heading->texts[i], most = count;
    }
    if (best)
        string_pool_add(&resolving->found, best);
    free(prefix);
    return most;
}

bool term_resolve_names(struct session *session, struct term *term, struct name_notes *notes,
                        struct progress *progress, struct error *error)
{
    const struct heading *heading = &column_at(term->column)->heading;
    if (term->exact || heading->type != CELL_TEXT || heading->texts ||
        (column_at(term->column)->names == NAMES_CALL_PATHS && term->comparison <= IS_NOT))
        return true;
    if (!column_prepare(session, term->column, progress, error))
        return false;
    struct resolving resolving = {session->store, term, column_heading(session, term->column),
                                  .notes = notes};
    bool ok = true;
    for (size_t i = 0, joined; ok && i < term->values.count; i += MAX(joined, 1)) {
        const char *value = term->values.at[i];
        joined = term->comparison <= IS_NOT ? join_values(&resolving, i) : 0;
        if (term->comparison >= CONTAINS)
            resolve_part(&resolving, value);
        else if (term->accepts_absent && strcmp(value, FILTER_NONE) == 0)
            string_pool_add(&resolving.found, value);
        else if (!joined)
            ok = resolve_whole(&resolving, value, error);
    }
    if (ok) {
        VEC_EACH (value, term->values)
            free(*value);
        term->values.count = 0;
        VEC_EACH (name, resolving.found.texts)
            VEC_PUSH(term->values, alloc_string(*name));
        term->accepts_absent |= resolving.accepts_absent;
        term->exact = true;
    }
    string_pool_free(&resolving.found);
    return ok;
}

void name_notes_free(struct name_notes *notes)
{
    VEC_EACH (note, notes->unknown)
        free(*note);
    VEC_EACH (note, notes->left_out)
        free(*note);
    VEC_FREE(notes->unknown);
    VEC_FREE(notes->left_out);
}
