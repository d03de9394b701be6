/* One search for one object: what it has found, where it has looked, and why it has refused what was there.
 * Functions that take a path as `char *` free it, and accept NULL. */
#pragma once

#include "decode/base/buffer.h"
#include "decode/elf/image_state.h"
#include "decode/elf/kallsyms.h"
#include "decode/symbols/debuginfod.h"
#include "decode/symbols/evidence.h"
#include "decode/symbols/search.h"

#define DEBUG_FOLDER "/usr/lib/debug"
#define LOOKUP_CAPTURE "the capture" /* as a listing */

struct read_kallsyms {
    char *path, *failure;
    struct kallsyms list;
};

struct search_memory {
    struct downloader downloader;
    VEC(struct read_kallsyms *) kallsyms;
    VEC(struct shared_functions *) perf_maps; /* the last few, latest last */
    struct jitdump_cache *jitdumps;           /* NULL until one is read */
    struct buffer *places;                    /* optional and borrowed: gets every place that is looked at */
};

struct lookup {
    const struct object *object;
    const struct symbol_search *search;
    struct search_memory *memory;
    struct image *image;
    struct build_id id; /* the recorded one, or else that of the first file */

    enum object_state refusal; /* of the first thing that was there and would not do; else OBJECT_MISSING */
    char *reason;
    bool unproved; /* a file is at the recorded path, and only the user can vouch for it */
    char *listing; /* the text file that gave names */
    bool named;    /* what gave names rests on the user's word alone */
    bool asked;    /* a debuginfod server */
    char **symfs;  /* from lookup_symfs_folders */
    struct buffer searched;
    uint64_t stamp;
};

/* Why a place is tried, which matters if no build ID is known. */
enum place {
    PLACE_GUESSED,
    PLACE_RECORDED,  /* the file there may be the recorded inode */
    PLACE_NAMED,     /* by the user */
    PLACE_AMBIGUOUS, /* the user may have meant it for another object of the same file name */
};

/* The --symfs folders, in a list that ends with NULL. One call of free releases it all. */
char **lookup_symfs_folders(const struct symbol_search *search);
/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define SYMFS_EACH(folder, folders) for (char **next = (folders), *folder; (folder = *next); next++)

/* What `stamp` starts as. */
uint64_t lookup_first_stamp(const struct object *object, const struct symbol_search *search);
/* Changes with the file, and is 0 if there is none. It opens nothing, so the path may be a stranger's. */
uint64_t lookup_status_stamp(const char *path);
/* The same, but another while the file cannot be opened. */
uint64_t lookup_file_stamp(const char *path);
/* Appends the path, a NUL, and the 8 bytes of its stamp, which it returns. */
uint64_t lookup_add_place(struct buffer *places, const char *path);
/* Notes the place, and says whether anything is there. */
bool lookup_look(struct lookup *lookup, const char *path);
PRINTF(4, 5)
void lookup_refuse(struct lookup *lookup, enum object_state state, const char *path, const char *format, ...);
/* Whether the image's ELF files have all that the search needs. */
bool lookup_done(const struct lookup *lookup);
/* The ELF file that is there, or NULL. */
struct elf_file *lookup_open(struct lookup *lookup, char *path);
/* Takes over the file, which may be NULL, and gives it to the image if the evidence suffices. */
void lookup_offer(struct lookup *lookup, struct elf_file *file, enum place place);
/* Both of those, unless the lookup is done and has the file that ran. */
void lookup_try(struct lookup *lookup, char *path, enum place place);
/* Tries the caches and folders of debug files, by build ID. `name` is the file's in perf's cache. */
void lookup_by_build_id(struct lookup *lookup, const char *name);
/* Asks debuginfod for what is still lacking. */
void lookup_download(struct lookup *lookup, bool names_lacking);

/* Each completes the image for its kind of object. */
void lookup_program(struct lookup *lookup);
void lookup_vdso(struct lookup *lookup);
void lookup_kernel(struct lookup *lookup);
void lookup_module(struct lookup *lookup);
void lookup_jit(struct lookup *lookup);
void lookup_ksymbol(struct lookup *lookup);
/* Part of lookup_jit: gives the image the process's dump, if that is found. */
void lookup_jitdump(struct lookup *lookup, const struct jit_process *process);
/* Changes when a file appears, goes or changes where the object's dump may be. 0 if it has none. */
uint64_t lookup_jitdump_stamp(const struct object *object, const struct symbol_search *search);
/* After any of those. */
void lookup_capture(struct lookup *lookup);

/* As the kernel spells it, from "[name]" or the path of its file. The caller frees it. */
char *lookup_module_name(const char *path);

/* Parts of those: the places that the object's path leads to, and those that a file found there points to. */
void lookup_by_path(struct lookup *lookup, const char *path);
void lookup_debug_file(struct lookup *lookup, const char *path);
void lookup_shared_dwarf(struct lookup *lookup);
