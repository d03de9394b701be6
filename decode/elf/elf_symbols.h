/* The names that an ELF file gives its code. They may point into the file, which must outlive the table. */
#pragma once

#include "decode/elf/elf_file.h"
#include "decode/elf/functions.h"

/* Adds those of .symtab and .dynsym. `base` is where a kernel module was loaded. */
void elf_symbols_add(const struct elf_file *file, uint64_t base, struct functions *functions);
/* Adds its variables that have a size, with copies of their names. */
void elf_symbols_add_variables(const struct elf_file *file, struct functions *variables);
/* The value of any symbol in .symtab; 0 if there is none of that name. */
uint64_t elf_symbols_address(const struct elf_file *file, const char *name);
/* Fills and settles a table of the file's PLT stubs, each as "name@plt". `known` are its settled functions.
 */
void elf_symbols_stubs(const struct elf_file *file, const struct functions *known, struct functions *stubs);
