#include "record/trigger/function_name.h"

#include "decode/base/text.h"
#include "decode/elf/demangle.h"
#include "store/query/filter_names.h"

char *function_name_stem(const char *symbol)
{
    char *stem = alloc_substring(symbol, strcspn(symbol, "@"));
    stem[symbol_stem_length(stem)] = '\0';
    return stem;
}

/* Drops what is in angle brackets, and ABI tags. */
static char *without_arguments(const char *name)
{
    struct buffer out = {0};
    for (int depth = 0; *name; name++) {
        depth += *name == '<' || *name == '[';
        if (!depth)
            buffer_char(&out, *name);
        depth -= depth && (*name == '>' || *name == ']');
    }
    return buffer_take(&out);
}

char *function_name_identifier(const char *wanted)
{
    char *name = alloc_string(strstr(wanted, "operator") ? "" : wanted);
    if (strchr(name, '('))
        demangle_drop_signature(name);
    char *bare = without_arguments(name);
    const char *last = strrchr(bare, ':') ? strrchr(bare, ':') + 1 : bare;
    char *identifier = function_name_stem(last + (*last == '~'));
    free(bare);
    free(name);
    return identifier;
}

static bool ends_with_scoped(const char *name, const char *wanted)
{
    size_t before = strlen(name) - strlen(wanted);
    return text_ends_with(name, wanted) && (!before || name[before - 1] == ':');
}

static enum name_match match_demangled(const char *stem, const char *wanted)
{
    char *name = demangle_name(stem);
    if (!name)
        return MATCH_NONE;
    char *signature = demangle_signature(stem), *bare = without_arguments(name);
    enum name_match match = MATCH_NONE;
    if (text_same(name, wanted) || text_same(signature, wanted))
        match = MATCH_FULL;
    else if (ends_with_scoped(name, wanted) || ends_with_scoped(bare, wanted) ||
             (signature && strchr(wanted, '(') && ends_with_scoped(signature, wanted)))
        match = MATCH_SHORT;
    free(name);
    free(signature);
    free(bare);
    return match;
}

enum name_match function_name_match(const char *symbol, const char *wanted)
{
    char *stem = function_name_stem(symbol);
    enum name_match match =
        text_same(symbol, wanted) || text_same(stem, wanted) ? MATCH_FULL : match_demangled(stem, wanted);
    free(stem);
    return match;
}
