/* The one rule for whether a file may give names, lines or code, and the checks that it rests on. */
#pragma once

#include "decode/elf/elf_file.h"
#include "decode/jit/jit_processes.h"
#include "decode/symbols/search.h"

enum check {
    CHECK_UNKNOWN, /* there is nothing to compare */
    CHECK_SAME,
    CHECK_DIFFERENT,
};

struct evidence {
    enum check id;   /* its build ID or checksum, against the recorded one */
    enum check file; /* whether it is the very file that was used then, and unchanged since */
    bool named;      /* by the user */
};

/* An ID decides, either way. Without one the file must be the recorded one, or else named. */
bool evidence_suffices(struct evidence evidence);
/* Whether the capture gives this machine's name as its host's. */
bool evidence_same_host(const struct symbol_search *search);

/* How an open file compares with the inode that an object was mapped from. */
enum inode_check {
    INODE_NOT_RECORDED,
    INODE_OF_OTHER_HOST,
    INODE_OTHER,
    INODE_CHANGED, /* since it was mapped */
    INODE_MAYBE_CHANGED,
    INODE_SAME,
};

/* Whether it is that inode, whatever has been written to it since. */
bool evidence_is_mapped_inode(int fd, const struct object *object, const struct symbol_search *search);
enum inode_check evidence_of_inode(const struct elf_file *file, const struct object *object,
                                   const struct symbol_search *search);
/* Part of that: whether the recorded inode, whose ctime is later than the map, still has the same contents.
 */
bool evidence_unchanged(const struct elf_file *file, const struct object *object);

/* A perf map has no build ID and is never mapped, so the evidence is when it was written: at a time when no
 * other process can have had the pid. NULL if the file at `path` is the process's own. Otherwise why it may
 * not be, as a clause. */
const char *evidence_against_perf_map(const char *path, const struct jit_process *process,
                                      const struct symbol_search *search);
bool evidence_still_runs(const struct jit_process *process, const struct symbol_search *search);
/* Where the process writes its map, if it still runs and has another /tmp or pid than we see: in a container,
 * say. Otherwise NULL. The caller frees it. */
char *evidence_private_perf_map(const struct jit_process *process, const struct symbol_search *search);
