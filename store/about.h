/* What a store was made from, and how: its `about` table. It owns its strings; any may be NULL. */
#pragma once

#include <stdint.h>

struct about {
    char *id;          /* tells this store from one that has replaced it under the same name */
    char *capture;     /* the file's name, without its folder */
    char *content;     /* the same for a copy of the capture */
    char *fingerprint; /* of the capture and of the options that change what is decoded */
    char *format, *host, *arch;
    char *symfs;
    int64_t demangle;
};

struct about about_copy(const struct about *about);
void about_free(struct about *about);
