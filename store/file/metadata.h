/* What a store was made from, and how: its `about` table. It owns its strings; any may be NULL. */
#pragma once

#include "decode/symbols/search.h"

struct metadata {
    char *id;          /* tells this store from one that has replaced it under the same name */
    char *capture;     /* the file's name, without its folder */
    char *content;     /* the same for a copy of the capture */
    char *fingerprint; /* of the capture and of the options that change what is decoded */
    uint64_t modified, inode, checksum; /* of the capture, as in struct input */
    char *format, *host, *arch;
    char *symfs, *vmlinux, *kallsyms, *kcore_dir;
    char *release, *kernel_id, *boot_id, *recording_id, *anchor; /* as in struct symbol_search */
    uint64_t anchor_address, began, ended;
    char *seal;     /* as it was read; see seal.h */
    char *unheeded; /* the symbol options of a store that is not the user's, as they are typed; not stored */
    uint64_t reach; /* an enum search_reach */
    int64_t demangle;
    bool symfs_given;    /* in this run; not stored */
    bool temporary;      /* nobody will open it again; not stored */
    int64_t times_agree; /* 1 if samples' times can be compared with those of maps */
    uint64_t wall_clock; /* added to a time, it gives nanoseconds since 1970; 0 if that is not known */
    uint64_t line_bytes, page_bytes; /* of the recording machine; 0 if not known. See granules.h */
};

struct metadata metadata_copy(const struct metadata *metadata);
/* Also true for a copy, and for one of our recordings that has grown since. */
bool metadata_same_capture(const struct metadata *a, const struct metadata *b);
/* Where to look for the files that were mapped. It borrows the strings. */
struct symbol_search metadata_symbol_search(const struct metadata *metadata);
/* Borrows what a search knows of the recording machine. */
void metadata_borrow_machine(struct metadata *metadata, struct symbol_search search);
void metadata_free(struct metadata *metadata);
