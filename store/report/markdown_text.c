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

/* The punctuation around a word stays outside its code span. The caller frees what is left. */
static char *without_punctuation(const char *start, size_t length, size_t *opening)
{
    size_t end = length;
    *opening = *start == '(' && length > 1;
    while (end > *opening + 1 && strchr(",.;:)", start[end - 1]) &&
           !(start[end - 1] == ')' && start[end - 2] == '('))
        end--;
    return alloc_substring(start + *opening, end - *opening);
}

static void add_word(struct buffer *out, const char *start, size_t length, bool is_first, bool in_table)
{
    size_t opening;
    char *word = without_punctuation(start, length, &opening);
    size_t end = opening + strlen(word);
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

static bool starts_with_type_keyword(const char *text)
{
    static const char *const keywords[] = {"struct ",   "union ",  "enum ", "class ", "const ",
                                           "volatile ", "signed ", "long ", "short ", "unsigned "};
    for (size_t i = 0; i < LENGTH(keywords); i++)
        if (text_starts_with(text, keywords[i]))
            return true;
    return false;
}

/* Spaces between template arguments do not end a word. */
static size_t word_length(const char *text)
{
    size_t length = 0, depth = 0;
    for (; text[length] && (depth || text[length] != ' '); length++)
        if (text[length] == '<' && length)
            depth++;
        else if (text[length] == '>' && depth)
            depth--;
    return depth ? strcspn(text, " ") : length;
}

/* A name such as "struct node.next" or "char *[]" is one word. */
static size_t name_length(const char *text)
{
    const char *last = text + (*text == '(');
    while (starts_with_type_keyword(last))
        last = strchr(last, ' ') + 1;
    while (*last && text_starts_with(last + word_length(last), " *"))
        last += word_length(last) + 1;
    size_t length = word_length(last), opening;
    char *word = without_punctuation(last, length, &opening);
    bool is_name = !opening && !is_ordinary(word);
    free(word);
    return is_name ? (size_t)(last - text) + length : word_length(text);
}

void markdown_prose(struct buffer *out, const char *text, bool in_table)
{
    for (bool is_first = true; *(text += strspn(text, " ")); is_first = false) {
        size_t length = name_length(text);
        buffer_text(out, is_first ? "" : " ");
        add_word(out, text, length, is_first, in_table);
        text += length;
    }
}
