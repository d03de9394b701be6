/* The kernel's list of its symbols, as in /proc/kallsyms and System.map: lines of "ADDRESS TYPE NAME", with
 * "[MODULE]" after those of modules. */
#pragma once

#include "decode/base/error.h"
#include "decode/elf/functions.h"

struct kallsym {
    uint64_t address;
    uint32_t name;   /* an offset in `names` */
    uint32_t module; /* one in `modules`, where 0 is "", the kernel itself */
    uint32_t size;   /* a guess; 0 for what is not code */
    char type;
};

struct kallsyms {
    struct string_heap names;
    struct buffer modules;
    VEC(struct kallsym) all; /* by address */
};

/* Fills a zeroed list, to be freed even on failure. Lines of any other form are skipped. Errors do not name
 * the file. */
bool kallsyms_parse(struct kallsyms *list, const void *bytes, size_t size, struct error *error);
bool kallsyms_read(struct kallsyms *list, const char *path, struct error *error);
void kallsyms_free(struct kallsyms *list);
/* Of the kernel's own symbol with that name; 0 if there is none. */
uint64_t kallsyms_address(const struct kallsyms *list, const char *name);
/* Where a module's first function is; 0 if it has none. */
uint64_t kallsyms_first(const struct kallsyms *list, const char *module);
/* Adds the variables of the kernel, with `shift` added to their addresses, and those of modules too if asked.
 * Their sizes are guesses. */
void kallsyms_add_data(const struct kallsyms *list, bool with_modules, uint64_t shift,
                       struct functions *data);
/* Adds a module's functions, or those of all modules for NULL, with `shift` added to their addresses. The
 * table gets its own copies of the names. */
void kallsyms_add(const struct kallsyms *list, const char *module, uint64_t shift,
                  struct functions *functions);
