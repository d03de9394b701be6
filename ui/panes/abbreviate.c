#include "ui/panes/abbreviate.h"

#include "decode/base/short_name.h"
#include "decode/base/text.h"

static bool fits(const struct span *span, struct buffer *text)
{
    return (int)text_width(buffer_string(text)) <= span_room(span);
}

static void replace(struct buffer *text, struct buffer with)
{
    buffer_free(text);
    *text = with;
}

static void drop_scopes(const struct span *span, struct buffer *text)
{
    struct buffer shorter = {0};
    if (fits(span, text))
        return;
    short_name_without_scopes(&shorter, buffer_string(text));
    replace(text, shorter);
}

static void drop_arguments(const struct span *span, struct buffer *text)
{
    struct buffer shorter = {0};
    if (fits(span, text))
        return;
    short_name_without_arguments(&shorter, buffer_string(text), span_glyph(span, "…", "~"));
    replace(text, shorter);
}

/* Keeps the first `head` cells, and as much of the end as fits. */
static void drop_middle(const struct span *span, size_t head, struct buffer *text)
{
    if (fits(span, text) || (int)head >= span_room(span))
        return;
    const char *whole = buffer_string(text);
    struct buffer shorter = {0};
    buffer_add(&shorter, whole, text_fit(whole, head));
    buffer_text(&shorter, span_glyph(span, "…", "~"));
    buffer_text(&shorter, whole + text_fit(whole, text_width(whole) + head + 1 - (size_t)span_room(span)));
    replace(text, shorter);
}

/* A member's name ends its declaration, and its indentation shows its depth. */
static void shorten_member(const struct span *span, struct buffer *text)
{
    drop_scopes(span, text);
    drop_arguments(span, text);
    if (strstr(buffer_string(text), "(unnamed at ") && text_ends_with(text->at, ")"))
        return;
    const char *whole = buffer_string(text), *last_word = strrchr(whole, ' ');
    int indent = (int)strspn(whole, " "), name = (int)text_width(last_word ? last_word : whole);
    drop_middle(span, (size_t)MAX(indent, span_room(span) - 1 - name), text);
}

void abbreviate_function(const struct span *span, struct buffer *text)
{
    struct buffer shorter = {0};
    short_name_of_function(&shorter, buffer_string(text), (size_t)MAX(span_room(span), 0),
                           span_glyph(span, "…", "~"));
    replace(text, shorter);
}

/* The innermost frames matter most, so the outer ones go. */
static void shorten_stack(const struct span *span, struct buffer *text)
{
    enum {
        FRAME_WIDTH = 32
    };
    struct buffer shorter = {0};
    for (char *rest = text->at, *frame; (frame = strsep(&rest, ";"));) {
        short_name_of_function(&shorter, frame, FRAME_WIDTH, span_glyph(span, "…", "~"));
        buffer_text(&shorter, rest ? ";" : "");
    }
    replace(text, shorter);
    drop_middle(span, 0, text);
}

bool abbreviate_names_function(const char *column)
{
    static const char *const columns[] = {"symbol", "target_symbol", "alloc_site", "inlined", "function"};
    for (size_t i = 0; i < LENGTH(columns); i++)
        if (text_same(column, columns[i]))
            return true;
    return false;
}

void abbreviate(const struct span *span, const char *column, struct buffer *text)
{
    if (fits(span, text))
        return;
    if (text_same(column, "stack"))
        shorten_stack(span, text);
    else if (text_same(column, "data_field"))
        drop_middle(span, (size_t)span_room(span) / 2, text);
    else if (abbreviate_names_function(column))
        abbreviate_function(span, text);
    else if (text_same(column, "object") || text_same(column, "fields"))
        drop_arguments(span, text), drop_scopes(span, text);
    else if (text_same(column, "data_type") || (text_same(column, "declaration") && *text->at != ' '))
        drop_scopes(span, text);
    else if (text_same(column, "declaration"))
        shorten_member(span, text);
}
