#include "store/sql/tokens.h"

#include "decode/base/text.h"

#include <ctype.h>
#include <sqlite3.h>

static bool is_word_character(char character)
{
    return isalnum((uint8_t)character) || character == '_' || character == '$' || (uint8_t)character >= 0x80;
}

static const char *past(const char *at, const char *end)
{
    const char *found = strstr(at, end);
    return found ? found + strlen(end) : at + strlen(at);
}

static const char *token_end(const char *at)
{
    const char *start = at;
    if (*at == '[')
        return past(at, "]");
    if (strchr("'\"`", *at)) {
        while (*at == *start) /* doubled, a quote is itself */
            at = past(at + 1, (char[]){*start, '\0'});
        return at;
    }
    while (is_word_character(*at) || (*at == '.' && isdigit((uint8_t)*start)))
        at++;
    return at > start ? at : at + MAX(strspn(at, "<>=!"), 1);
}

struct tokens tokens_split(const char *sql)
{
    struct tokens tokens = {0};
    for (const char *at = sql; *at;) {
        const char *start = at;
        if (isspace((uint8_t)*at))
            at++;
        else if (text_starts_with(at, "--") || text_starts_with(at, "/*"))
            at = past(at + 2, *at == '-' ? "\n" : "*/");
        else
            at = token_end(at), VEC_PUSH(tokens, (struct token){start, (size_t)(at - start)});
    }
    return tokens;
}

struct token token_at(const struct tokens *tokens, size_t index)
{
    return index < tokens->count ? tokens->at[index] : (struct token){"", 0};
}

static bool has_text(struct token token, const char *text, size_t length)
{
    return token.length == length && sqlite3_strnicmp(token.text, text, (int)length) == 0;
}

bool token_is(const struct tokens *tokens, size_t index, const char *text)
{
    return has_text(token_at(tokens, index), text, strlen(text));
}

bool token_is_any(const struct tokens *tokens, size_t index, const char *words)
{
    for (size_t length; (length = strcspn(words, " ")); words += length + (words[length] == ' '))
        if (has_text(token_at(tokens, index), words, length))
            return true;
    return false;
}

bool token_is_keyword(const struct tokens *tokens, size_t index)
{
    struct token token = token_at(tokens, index);
    return token.length && sqlite3_keyword_check(token.text, (int)token.length);
}

bool token_is_name(const struct tokens *tokens, size_t index)
{
    char first = *token_at(tokens, index).text;
    return first && (strchr("\"`[", first) || (is_word_character(first) && !isdigit((uint8_t)first) &&
                                               !token_is_keyword(tokens, index)));
}

char *token_unquote(const struct tokens *tokens, size_t index)
{
    struct token token = token_at(tokens, index);
    if (token.length < 2 || !strchr("'\"`[", *token.text))
        return alloc_substring(token.text, token.length);
    struct buffer text = {0};
    for (size_t i = 1; i < token.length - 1; i += 1U + (token.text[i] == *token.text && *token.text != '['))
        buffer_char(&text, token.text[i]);
    return buffer_take(&text);
}

bool token_spells(const struct tokens *tokens, size_t index, const char *name)
{
    char *text = token_unquote(tokens, index);
    bool same = sqlite3_stricmp(text, name) == 0;
    free(text);
    return same;
}

bool token_integer(const struct tokens *tokens, size_t index, int64_t *value)
{
    struct token token = token_at(tokens, index);
    char *text = alloc_substring(token.text, token.length);
    uint64_t number = 0;
    bool ok = text_to_number(text, &number) && (number <= INT64_MAX || strpbrk(text, "xX"));
    free(text);
    *value = (int64_t)number;
    return ok;
}

size_t token_skip(const struct tokens *tokens, size_t index)
{
    size_t depth = *token_at(tokens, index++).text == '(';
    for (; depth && index < tokens->count; index++)
        depth = depth + (*tokens->at[index].text == '(') - (*tokens->at[index].text == ')');
    return index;
}

size_t span_find(const struct tokens *tokens, struct span span, const char *words)
{
    while (span.first < span.end && !token_is_any(tokens, span.first, words))
        span.first = token_skip(tokens, span.first);
    return MIN(span.first, span.end);
}

bool span_has(const struct tokens *tokens, struct span span, const char *words)
{
    while (span.first < span.end && !token_is_any(tokens, span.first, words))
        span.first++;
    return span.first < span.end;
}

void span_write(const struct tokens *tokens, struct span span, struct buffer *out)
{
    struct token first = token_at(tokens, span.first), last = token_at(tokens, span.end - 1);
    if (span.first < span.end)
        buffer_add(out, first.text, (size_t)(last.text - first.text) + last.length);
}
