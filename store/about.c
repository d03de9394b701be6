#include "store/about.h"

#include "base/alloc.h"

#include <stdlib.h>

struct about about_copy(const struct about *about)
{
    return (struct about){
        alloc_optional(about->id),          alloc_optional(about->capture), alloc_optional(about->content),
        alloc_optional(about->fingerprint), alloc_optional(about->format),  alloc_optional(about->host),
        alloc_optional(about->arch),        alloc_optional(about->symfs),   about->demangle};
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
