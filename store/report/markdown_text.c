#include "store/report/markdown_text.h"

#include "decode/base/text.h"

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

enum {
    SHORTEST_COMMIT_ID = 7
};

static bool has_backtick_run(const char *text, size_t length)
{
    for (size_t run; (text = strchr(text, '`')); text += run)
        if ((run = strspn(text, "`")) == length)
            return true;
    return false;
}

void markdown_code(struct buffer *out, const char *text, bool in_table)
{
    if (!*text)
        return;
    /* The shortest that will do: cmark-gfm does not look for the end of one that is over 80 long. */
    size_t fence = 1;
    while (has_backtick_run(text, fence))
        fence++;
    bool padded = strchr("` ", text[0]) || strchr("` ", text[strlen(text) - 1]);
    buffer_repeat(out, "`", fence);
    buffer_text(out, padded ? " " : "");
    for (; *text; text++) {
        buffer_text(out, in_table && *text == '|' ? "\\" : "");
        buffer_char(out, *text);
    }
    buffer_text(out, padded ? " " : "");
    buffer_repeat(out, "`", fence);
}

static bool has_only(const char *word, const char *characters)
{
    return !word[strspn(word, characters)];
}

/* Such as "-1,204.5%" or "4.35G". */
static bool is_number(const char *word)
{
    word += *word == '+' || *word == '-';
    const char *rest = word + strspn(word, DIGITS ",.");
    return strspn(word, DIGITS) && (!*rest || (!rest[1] && strchr("%kMGTPE", *rest)));
}

static bool is_ordinary(const char *word)
{
    if (strlen(word) >= SHORTEST_COMMIT_ID && has_only(word, DIGITS "abcdefABCDEF"))
        return false;
    if (has_only(word, LETTERS DIGITS) || is_number(word))
        return true;
    /* No digits beside a hyphen, as in GH-12. */
    return strspn(word, LETTERS) && has_only(word, LETTERS "-'");
}

/* The punctuation around a word stays outside its code span. */
static void add_word(struct buffer *out, const char *start, size_t length, bool is_first, bool in_table)
{
    size_t opening = *start == '(' && length > 1, end = length;
    while (end > opening + 1 && strchr(",.;:)", start[end - 1]) &&
           !(start[end - 1] == ')' && start[end - 2] == '('))
        end--;
    char *word = alloc_substring(start + opening, end - opening);
    buffer_add(out, start, opening);
    if (is_ordinary(word))
        buffer_text(out, word);
    else
        markdown_code(out, word, in_table);
    /* "1." would begin a list. */
    buffer_text(out, is_first && end < length && has_only(word, DIGITS) ? "\\" : "");
    buffer_add(out, start + end, length - end);
    free(word);
}

void markdown_prose(struct buffer *out, const char *text, bool in_table)
{
    for (bool is_first = true; *(text += strspn(text, " ")); is_first = false) {
        size_t length = strcspn(text, " ");
        buffer_text(out, is_first ? "" : " ");
        add_word(out, text, length, is_first, in_table);
        text += length;
    }
}
