#include "store/about.h"

#include "base/alloc.h"

#include <stdlib.h>

struct about about_copy(const struct about *about)
{
    struct about copy = *about;
    char **texts[] = {&copy.id,     &copy.capture, &copy.content, &copy.fingerprint,
                      &copy.format, &copy.host,    &copy.arch,    &copy.symfs};
    for (size_t i = 0; i < LENGTH(texts); i++)
        *texts[i] = alloc_optional(*texts[i]);
    return copy;
}

struct symbol_search about_symbol_search(const struct about *about)
{
    return (struct symbol_search){about->symfs, about->arch};
}

void about_free(struct about *about)
{
    free(about->id);
    free(about->capture);
    free(about->fingerprint);
    free(about->format);
    free(about->host);
    free(about->arch);
    free(about->content);
    free(about->symfs);
    *about = (struct about){0};
}
