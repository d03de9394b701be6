#include "store/results/program_stamp.h"

#include "decode/base/hash.h"
#include "decode/symbols/lookup.h"

#include <link.h>

static uint64_t hash_build_id(struct cursor notes, uint64_t alignment)
{
    while (notes.left && !notes.overrun) {
        uint64_t name_bytes = cursor_u32(&notes), size = cursor_u32(&notes), type = cursor_u32(&notes);
        uint64_t header = sizeof(ElfW(Nhdr));
        const uint8_t *name =
            cursor_take(&notes, ((header + name_bytes + alignment - 1) & -alignment) - header);
        const uint8_t *id = cursor_take(&notes, (size + alignment - 1) & -alignment);
        if (name && id && type == NT_GNU_BUILD_ID && name_bytes == sizeof "GNU" &&
            memcmp(name, "GNU", sizeof "GNU") == 0)
            return hash_bytes(id, size) | 1;
    }
    return 0;
}

/* The program comes first. */
static int stamp_first(struct dl_phdr_info *loaded, size_t size, void *context)
{
    (void)size;
    uint64_t *stamp = context;
    for (const ElfW(Phdr) *segment = loaded->dlpi_phdr;
         !*stamp && segment < loaded->dlpi_phdr + loaded->dlpi_phnum; segment++) {
        /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        const uint8_t *start = (const uint8_t *)(loaded->dlpi_addr + segment->p_vaddr);
        if (segment->p_type == PT_NOTE)
            *stamp = hash_build_id((struct cursor){.at = start, .left = segment->p_memsz},
                                   segment->p_align == 8 ? 8 : 4);
    }
    return 1;
}

static uint64_t hash_variable(const char *name)
{
    const char *value = getenv(name);
    return value ? hash_bytes(value, strlen(value)) : 0;
}

uint64_t program_stamp(void)
{
    uint64_t program = 0;
    dl_iterate_phdr(stamp_first, &program);
    program = program ? program : lookup_file_stamp("/proc/self/exe");
    const uint64_t words[] = {program, lookup_file_stamp("/etc/ld.so.cache"),
                              hash_variable("LD_LIBRARY_PATH"), hash_variable("LD_PRELOAD")};
    return program ? hash_words(words, LENGTH(words)) | 1 : 0;
}
