#include "store/query/overloads.h"

#include "decode/base/text.h"
#include "decode/elf/demangle.h"

/* For the caller to free; NULL if the symbol has no parameters to go by. */
static char *with_parameters(struct symbol_names names)
{
    char *signature = names.linkage_name ? demangle_signature(names.linkage_name) : NULL;
    char *start = alloc_format("%s(", names.name);
    const char *at = signature ? strstr(signature, start) : NULL; /* a template's return type comes first */
    const char *clone = at ? strstr(at, " [clone ") : NULL;
    char *text = at ? alloc_substring(at, clone ? (size_t)(clone - at) : SIZE_MAX) : NULL;
    free(start);
    free(signature);
    return text;
}

void overloads_list(const struct store *store, const char *name, struct string_pool *overloads)
{
    for (size_t row = 0; row < store->catalog.symbols.count; row++) {
        struct symbol_names names = symbol_names(&store->catalog, row);
        char *text = text_same(names.name, name) ? with_parameters(names) : NULL;
        if (text)
            string_pool_add(overloads, text);
        free(text);
    }
    free(string_pool_sort(overloads));
}

bool overloads_match(const struct store *store, const struct term *term, size_t symbol)
{
    struct symbol_names own = {0};
    struct buffer scratch = {0};
    bool may = false;
    VEC_EACH (value, term->values) {
        if (symbol >= store->catalog.symbols.count || !strchr(*value, '('))
            continue;
        own = symbol_names_read(&store->catalog, symbol, &scratch);
        may |= own.linkage_name && text_starts_with(*value, own.name) && (*value)[strlen(own.name)] == '(';
    }
    char *text = may && term->comparison <= IS_NOT ? with_parameters(own) : NULL;
    bool match = text && term_matches_text(term, text);
    free(text);
    buffer_free(&scratch);
    return match;
}
