#include "decode/base/short_name.h"

#include "decode/base/text.h"

#include <ctype.h>

void short_name_without_arguments(struct buffer *out, const char *name, const char *ellipsis)
{
    size_t start = out->count;
    int depth = 0;
    for (const char *at = name; *at && depth >= 0; at++) {
        depth -= *at == '>';
        if (!depth)
            buffer_char(out, *at);
        if (*at == '<' && !depth++)
            buffer_text(out, ellipsis);
    }
    if (depth) { /* an operator's name may leave the brackets unbalanced */
        out->count = start;
        buffer_text(out, name);
    }
}

/* Of a keyword or a scope at the start of `text`; 0 if there is none. */
static size_t prefix_length(const char *text, size_t word)
{
    static const char *const prefixes[] = {"struct ", "class ", "(anonymous namespace)::"};
    for (size_t i = 0; i < LENGTH(prefixes); i++)
        if (text_starts_with(text, prefixes[i]))
            return strlen(prefixes[i]);
    return word && text_starts_with(text + word, "::") ? word + strlen("::") : 0;
}

void short_name_without_scopes(struct buffer *out, const char *name)
{
    while (*name) {
        size_t word = 0;
        while (isalnum((unsigned char)name[word]) || name[word] == '_' || (unsigned char)name[word] > 127)
            word++;
        size_t dropped = prefix_length(name, word), length = dropped ? dropped : MAX(word, 1);
        if (!dropped)
            buffer_add(out, name, length);
        name += length;
    }
}

/* A part of a name between two "::". */
struct scope {
    const char *at, *end;
};

typedef VEC(struct scope) scope_list;

/* An operator's own brackets open and close nothing, nor does the arrow of a function's type. */
static size_t token_length(const char *name, const char *at)
{
    bool begins_word = at == name || !(isalnum((unsigned char)at[-1]) || at[-1] == '_');
    if (!begins_word || !text_starts_with(at, "operator"))
        return text_starts_with(at, "->") ? 2 : 1;
    static const char *const signs[] = {"()", "[]", "<=>", "<<", ">>", "->", "<", ">"};
    size_t word = strlen("operator");
    for (size_t i = 0; i < LENGTH(signs); i++)
        if (text_starts_with(at + word, signs[i]))
            return word + strlen(signs[i]);
    return word;
}

static bool opens(char character)
{
    return character && strchr("<([{", character);
}

/* Steps over one token, or over brackets with all that they hold. NULL if they are not balanced. */
static const char *skip(const char *name, const char *at)
{
    int depth = 0;
    do {
        if (!*at)
            return NULL;
        depth += opens(*at) - (strchr(">)]}", *at) != NULL);
        at += token_length(name, at);
    } while (depth > 0);
    return depth ? NULL : at;
}

static bool split_scopes(const char *name, scope_list *scopes)
{
    for (const char *at = name, *start = name; at;) {
        /* Rust puts "::" before a function's own arguments. What a conversion gives may have scopes. */
        bool ends = text_starts_with(at, "::") && (at[2] != '<' || text_starts_with(at + 2, "<impl ")) &&
                    !text_starts_with(start, "operator ");
        if (!ends && *at) {
            at = skip(name, at);
            continue;
        }
        if (!text_starts_with(start, "(anonymous namespace)"))
            VEC_PUSH(*scopes, (struct scope){start, at});
        if (!*at)
            return scopes->count > 0;
        start = at += strlen("::");
    }
    return false;
}

/* Of Rust's "<T>", "<T as Trait>", "<impl T>" and "<impl Trait for T>", the T. */
static struct scope self_type(const char *name, struct scope scope)
{
    struct scope type = {scope.at + (text_starts_with(scope.at, "<impl ") ? strlen("<impl ") : 1),
                         scope.end - 1};
    for (const char *at = type.at; at && at < type.end; at = skip(name, at)) {
        if (text_starts_with(at, " as ") || text_starts_with(at, " + "))
            type.end = at;
        else if (text_starts_with(at, " for "))
            type.at = at + strlen(" for ");
        else if (text_starts_with(at, "::"))
            type.at = at + strlen("::");
    }
    return type;
}

/* Without an ellipsis, the brackets go too. */
static void add_scope(struct buffer *out, const char *name, struct scope scope, const char *ellipsis)
{
    enum {
        SHORT_ARGUMENTS = sizeof "<float>" - 1
    };
    if (*scope.at == '<')
        scope = self_type(name, scope);
    for (const char *at = scope.at, *next; at && at < scope.end; at = next) {
        next = *at == '{' || *at == '}' ? at + 1 : skip(name, at); /* a lambda's parameters are within */
        if (text_starts_with(at, "::<"))
            next = at + strlen("::");
        bool arguments = at > scope.at && (*at == '<' || *at == '(');
        if (!next || text_starts_with(at, "[abi:") || text_starts_with(at, "::<") || (arguments && !ellipsis))
            continue;
        if (arguments && next - at > SHORT_ARGUMENTS)
            buffer_format(out, "%c%s%c", *at, ellipsis, next[-1]);
        else
            buffer_add(out, at, (size_t)(next - at));
    }
}

/* Closures and lambdas are known by the function that they are in. */
static bool is_unnamed(struct scope scope)
{
    return *scope.at == '{' || *scope.at == '$' || text_starts_with(scope.at, "operator()");
}

static bool spell(struct buffer *out, const char *name, const scope_list *scopes, size_t first, size_t width,
                  const char *ellipsis)
{
    out->count = 0;
    for (size_t i = first; i < scopes->count; i++) {
        buffer_text(out, i > first ? "::" : "");
        add_scope(out, name, scopes->at[i], ellipsis);
    }
    return text_width(buffer_string(out)) <= width;
}

void short_name_of_function(struct buffer *out, const char *name, size_t width, const char *ellipsis)
{
    enum {
        MOST_SCOPES = 16 /* bounds the number of tries */
    };
    scope_list scopes = {0};
    struct buffer text = {0};
    /* A slash is of a script's path or of a Java class, and what comes before it matters more. */
    bool foreign = name[strcspn(name, "/<")] == '/' && !strstr(name, "operator/");
    if (text_width(name) > width && !foreign && split_scopes(name, &scopes)) {
        size_t own = scopes.count - 1;
        while (own && is_unnamed(scopes.at[own]))
            own--;
        size_t owner = own - (own > 0), first = owner - MIN(owner, MOST_SCOPES);
        while (first <= owner && !spell(&text, name, &scopes, first, width, ellipsis))
            first++;
        if (first > owner && !spell(&text, name, &scopes, owner, width, NULL))
            spell(&text, name, &scopes, own, width, NULL);
    }
    buffer_text(out, text.count ? buffer_string(&text) : name);
    buffer_free(&text);
    VEC_FREE(scopes);
}
