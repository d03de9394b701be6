/* Finds what names an object of the capture, and the file that it was mapped from; refuses look-alikes. */
#pragma once

#include "decode/elf/image.h"
#include "decode/model/catalog.h"
#include "decode/os/progress.h"

/* The search ends when it has these, and only they are asked of a debuginfod server. */
enum search_need {
    NEED_NAMES = 1,
    NEED_CODE = 2,
    NEED_DWARF = 4,
    NEED_LINKED_CODE = 8, /* no code is better than code whose branches do not lead where they did */
    NEED_NO_DOWNLOAD = 16,
};

/* Stores hold these numbers. See reach.h. */
enum search_reach {
    REACH_ANYWHERE,     /* for a capture, and for the user's own store */
    REACH_NAMED_PLACES, /* only symfs, vmlinux and kallsyms */
    REACH_CACHE,        /* those, and the build-ID cache */
};

struct file_symbols;

/* Borrows all that it points to; any may be NULL. */
struct symbol_search {
    const char *symfs; /* folders, one a line, in the order of searching */
    const char *vmlinux, *kallsyms, *kcore_dir;
    enum search_reach reach;
    bool symfs_given;       /* in this run, rather than remembered */
    bool takes_corrections; /* a file that the user named may be another than gave the object its names */

    /* Of the recording machine. */
    const char *host, *arch, *release; /* as uname gives them */
    const char *kernel_id;             /* the kernel's build ID */
    const char *anchor;                /* a symbol of the kernel that was at `anchor_address` */
    uint64_t anchor_address;
    const char *boot_id;
    const char *recording_id; /* under which our recorder kept files */
    uint64_t began, ended; /* the recording, in nanoseconds since 1970: exact or too late; 0 if not known */
    const struct file_symbols *in_capture;

    unsigned needs;
    struct progress *progress;      /* to cancel a download by */
    struct search_memory *memory;   /* spares repeated work, where one thread searches for many objects */
    struct jitdump_cache *jitdumps; /* in place of the memory's, where several threads do */
};

/* Changes when a file appears, goes or changes in the places that the object's path and build ID lead to,
 * and with the options. Neither searching nor what is known of the machine changes it. Never 0. */
uint64_t search_stamp(const struct object *object, const struct symbol_search *search);
/* Sets the object's state and note, and no more. Returns its image, loaded, or NULL. An image may lack
 * symbols, or code. */
struct image *search_object(struct object *object, const struct symbol_search *search);

/* All that a search learned, as struct object keeps it. It owns its strings. */
struct search_result {
    enum object_state state;
    char *note, *gaps, *identity, *searched, *unanswered;
    uint64_t stamp;
    bool whole; /* its names are from a full table of symbols, or from a list */
};

/* Like search_object, and leaves the object as it is. */
struct image *search_find(const struct object *object, const struct symbol_search *search,
                          struct search_result *result);
/* Fills a zeroed table, unsettled, with the variables that a kallsyms gives, at the capture's addresses.
 * Needs `memory`. */
void search_kernel_data(const struct symbol_search *search, struct functions *data);
void search_result_free(struct search_result *result);
/* Whether searching again could find something else than what the object keeps. Needs `memory`. */
bool search_is_stale(const struct object *object, const struct symbol_search *search);

struct search_memory *search_memory_create(void);
/* Forgets what may change, and what is large. */
void search_memory_trim(struct search_memory *memory);
void search_memory_destroy(struct search_memory *memory);
