/* The tokens of an SQL statement, enough for rewriting it. They point into its text, and leave out comments.
 * Any text can be split, but only that of a statement that SQLite accepts has a meaning. */
#pragma once

#include "decode/base/buffer.h"

#include <stdbool.h>
#include <stdint.h>

struct token {
    const char *text;
    size_t length;
};

/* Release it with VEC_FREE. */
struct tokens {
    struct token *at;
    size_t count, capacity;
};

/* Tokens from `first`, up to but not including `end`. */
struct span {
    size_t first, end;
};

struct tokens tokens_split(const char *sql);
/* Empty beyond either end. */
struct token token_at(const struct tokens *tokens, size_t index);
/* In any letter case. */
bool token_is(const struct tokens *tokens, size_t index, const char *text);
/* `words` has a space between each two. */
bool token_is_any(const struct tokens *tokens, size_t index, const char *words);
bool token_is_keyword(const struct tokens *tokens, size_t index);
/* Whether it is in an identifier's quotes, or is a word other than a keyword or a number. */
bool token_is_name(const struct tokens *tokens, size_t index);
/* Its text without any quotes, for the caller to free. */
char *token_unquote(const struct tokens *tokens, size_t index);
/* Whether that text is `name`, in any letter case. */
bool token_spells(const struct tokens *tokens, size_t index, const char *name);
/* A literal that SQLite takes for an integer. Only one in hex can be negative. */
bool token_integer(const struct tokens *tokens, size_t index, int64_t *value);
/* The next token, or the one after the matching parenthesis if this opens one. */
size_t token_skip(const struct tokens *tokens, size_t index);
/* The first of the words in a span, outside any parentheses; or else the span's end. */
size_t span_find(const struct tokens *tokens, struct span span, const char *words);
/* The same, at any depth. */
bool span_has(const struct tokens *tokens, struct span span, const char *words);
/* Adds its text, with the comments between its tokens. */
void span_write(const struct tokens *tokens, struct span span, struct buffer *out);
