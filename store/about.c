#include "store/about.h"

#include <stdlib.h>

void about_free(struct about *about)
{
    free(about->id);
    free(about->capture);
    free(about->fingerprint);
    free(about->format);
    free(about->host);
    free(about->symfs);
    *about = (struct about){0};
}
