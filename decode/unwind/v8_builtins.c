#include "decode/unwind/v8_builtins.h"

#include "decode/base/text.h"

#include <gelf.h>

/* They lie together. */
struct v8_builtins v8_builtins_find(struct image *image)
{
    struct v8_builtins found = {UINT64_MAX, 0};
    Elf *elf = image_elf(image);
    for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        GElf_Sym symbol;
        Elf_Data *data = gelf_getshdr(section, &header) && header.sh_type == SHT_SYMTAB
                             ? elf_getdata(section, NULL)
                             : NULL;
        for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
            const char *name = GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF
                                   ? elf_strptr(elf, header.sh_link, symbol.st_name)
                                   : NULL;
            if (name && text_starts_with(name, "Builtins_"))
                found = (struct v8_builtins){MIN(found.start, symbol.st_value),
                                             MAX(found.end, symbol.st_value + symbol.st_size)};
        }
    }
    return found;
}
