#include "store/pack/redactor.h"

#include "decode/base/text.h"

#define FOLDER "/redacted"

/* Views go by these, and they are the same on every machine. */
static bool is_public(const char *path)
{
    return text_starts_with(path, "/rustc/") || strcmp(path, "//anon") == 0 ||
           strcmp(path, "/dev/zero") == 0 || text_starts_with(path, "/dev/zero (");
}

/* A folder's name may have spaces, so all from `start` to the last slash goes. */
static const char *replace_folders(struct redactor *redactor, const char *text, const char *start)
{
    const char *standard = strstr(start, "/include/c++/"), *rest = strrchr(text, '/');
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

/* A slash after a letter begins no path, as in operator/ and java/lang/String. */
const char *redactor_name(struct redactor *redactor, const char *name)
{
    for (const char *slash = name; redactor->is_on && slash && (slash = strchr(slash, '/')); slash++)
        if (slash == name || strchr(" \t(:=<[{,@*~.'\"", slash[-1]))
            return replace_folders(redactor, name, slash);
    return name;
}

struct type_table redactor_types(struct redactor *redactor, const struct type_table *table)
{
    struct type_table copy = {0};
    VEC_EACH (type, table->types) {
        VEC_PUSH(copy.types, *type);
        VEC_LAST(copy.types).name = redactor_name(redactor, type->name);
        VEC_LAST(copy.types).file = redactor->is_on && type->file ? text_basename(type->file) : type->file;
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
