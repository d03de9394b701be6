#include "store/export/export_format.h"

#include "decode/base/text.h"

#include <strings.h>

#define EACH_FORMAT(X)                                                                                       \
    X(format_table)                                                                                          \
    X(format_csv)                                                                                            \
    X(format_json)                                                                                           \
    X(format_folded)                                                                                         \
    X(format_markdown)                                                                                       \
    X(format_html)                                                                                           \
    X(format_bolt)                                                                                           \
    X(format_llvm)                                                                                           \
    X(format_sqlite)                                                                                         \
    X(format_pprof)                                                                                          \
    X(format_perfetto)

#define DECLARE(format) extern const struct export_format format;
#define ADDRESS_OF(format) &(format),

EACH_FORMAT(DECLARE)
static const struct export_format *const formats[] = {EACH_FORMAT(ADDRESS_OF)};

const struct export_format *export_format_at(size_t index)
{
    return index < LENGTH(formats) ? formats[index] : NULL;
}

const struct export_format *export_format_named(const char *name)
{
    for (size_t i = 0; i < LENGTH(formats); i++)
        if (strcmp(formats[i]->name, name) == 0)
            return formats[i];
    return NULL;
}

const struct export_format *export_format_of_path(const char *path)
{
    const char *first = strchr(text_basename(path), '.');
    for (const char *ending = first; ending; ending = strchr(ending + 1, '.'))
        for (size_t i = 0; i < LENGTH(formats); i++)
            if (strcasecmp(formats[i]->ending, ending) == 0)
                return formats[i];
    return first ? NULL : &format_csv;
}

static char *list_formats(bool endings)
{
    struct buffer list = {0};
    for (size_t i = 0; i < LENGTH(formats); i++)
        buffer_join(&list, i + 1 < LENGTH(formats) ? ", " : " or ",
                    endings ? formats[i]->ending : formats[i]->name);
    return buffer_take(&list);
}

char *export_format_names(void)
{
    return list_formats(false);
}

char *export_format_endings(void)
{
    return list_formats(true);
}

void formatter_free(struct formatter *formatter)
{
    if (formatter->format->release)
        formatter->format->release(formatter->state);
    free(formatter->state);
    buffer_free(&formatter->text);
}
