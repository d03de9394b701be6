#include "store/pack/redactor.h"

#include "decode/base/text.h"

#include <fnmatch.h>

#define FOLDER "/redacted"
#define BEFORE_WORD " \t(:=<[{,@*'\""

/* Views go by these, and they are the same on every machine. */
static bool is_public(const char *path)
{
    return text_starts_with(path, "/rustc/") || strcmp(path, "//anon") == 0 ||
           strcmp(path, "/dev/zero") == 0 || text_starts_with(path, "/dev/zero (");
}

/* A program may have been built on Windows. */
static const char *last_separator(const char *text)
{
    const char *last = NULL;
    for (const char *at = text; (at = strpbrk(at, "/\\")); at++)
        last = at;
    return last;
}

/* A folder's name may have spaces, so all from `start` to the last separator goes. */
static const char *replace_folders(struct redactor *redactor, const char *text, const char *start)
{
    const char *standard = strstr(start, "/include/c++/"), *rest = last_separator(text);
    if (!rest || rest <= start || (start == text && is_public(text)))
        return text;
    rest = standard && start == text ? standard : rest;
    uint32_t number = string_pool_add(&redactor->originals, text);
    for (unsigned attempt = 1; number == redactor->results.texts.count; attempt++) {
        /* Thousands of files can have one name, so not every number is tried. */
        char *folder = attempt == 1 ? alloc_string(FOLDER)
                                    : alloc_format(FOLDER "-%u", attempt + (attempt > 9 ? number : 0));
        char *result = alloc_format("%.*s%s%s", (int)(start - text), text, folder, rest);
        string_pool_add(&redactor->results, result);
        free(result);
        free(folder);
    }
    return string_pool_text(&redactor->results, number);
}

const char *redactor_path(struct redactor *redactor, const char *path)
{
    return redactor->is_on && path ? replace_folders(redactor, path, path) : path;
}

/* As runtimes and compilers write one: view.js:12, or view.py. */
static bool is_place_in_source(const char *text)
{
    char *file = alloc_substring(text, strcspn(text, "(<"));
    bool is_place = fnmatch("*.[a-zA-Z]*:[0-9]*", file, 0) == 0 || fnmatch("*.py", file, 0) == 0;
    free(file);
    return is_place;
}

/* A slash after a letter begins none, as in operator/ and java/lang/String, and nor does a lone backslash, as
 * in the names of PHP's functions. */
static const char *find_absolute_path(const char *name)
{
    for (const char *at = name; (at = strpbrk(at, "/\\")); at++) {
        bool begins_word = at == name || strchr(BEFORE_WORD "~.", at[-1]);
        if (begins_word && (*at == '/' || at[1] == '\\' || (at > name && at[-1] == ':')))
            return at;
    }
    return NULL;
}

const char *redactor_name(struct redactor *redactor, const char *name)
{
    const char *last = redactor->is_on && name ? last_separator(name) : NULL;
    const char *start = last ? find_absolute_path(name) : NULL;
    if (last && is_place_in_source(last)) {
        const char *relative = strchr(name, '/') ? strchr(name, '/') : last;
        if (!start || relative < start)
            for (start = relative; start > name && !strchr(BEFORE_WORD, start[-1]);)
                start--;
    }
    return start ? replace_folders(redactor, name, start) : name;
}

struct type_table redactor_types(struct redactor *redactor, const struct type_table *table)
{
    struct type_table copy = {0};
    VEC_EACH (type, table->types) {
        VEC_PUSH(copy.types, *type);
        VEC_LAST(copy.types).name = redactor_name(redactor, type->name);
        const char *folder_end = redactor->is_on && type->file ? last_separator(type->file) : NULL;
        VEC_LAST(copy.types).file = folder_end ? folder_end + 1 : type->file;
    }
    VEC_EACH (member, table->members) {
        VEC_PUSH(copy.members, *member);
        VEC_LAST(copy.members).name = redactor_name(redactor, member->name);
        VEC_LAST(copy.members).type_name = redactor_name(redactor, member->type_name);
    }
    return copy;
}

void redactor_free(struct redactor *redactor)
{
    string_pool_free(&redactor->originals);
    string_pool_free(&redactor->results);
}
