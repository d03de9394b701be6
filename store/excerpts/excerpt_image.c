/* Makes an excerpt look like the file that it was taken from, so that no view needs to know the difference.
 */
#include "store/excerpts/excerpt.h"

#include "decode/elf/image_state.h"

/* An ELF file in memory: a header, the segments' headers, and then the code, which begins at *code_at. */
static struct elf_file *make_file(const struct excerpt *excerpt, uint64_t *code_at)
{
    const Elf64_Ehdr header = {
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_DYN,
        .e_machine = (Elf64_Half)excerpt->machine,
        .e_version = EV_CURRENT,
        .e_phoff = excerpt->segments.count ? sizeof header : 0,
        .e_ehsize = sizeof header,
        .e_phentsize = sizeof(Elf64_Phdr),
        .e_phnum = (Elf64_Half)excerpt->segments.count,
    };
    struct buffer bytes = {0};
    buffer_add(&bytes, &header, sizeof header);
    buffer_add(&bytes, excerpt->segments.at, excerpt->segments.count * sizeof(Elf64_Phdr));
    *code_at = bytes.count;
    buffer_add(&bytes, excerpt->code.at, excerpt->code.count);
    return elf_file_from_memory("the pack", bytes.at, bytes.count);
}

static void add_functions(const struct excerpt *excerpt, struct functions *functions)
{
    VEC_EACH (function, excerpt->functions) {
        VEC_PUSH(functions->all, *function);
        VEC_LAST(functions->all).rank = functions_rank(function->name, true, false, true);
    }
    (excerpt->is_listed ? functions_settle_unranked : functions_settle)(functions);
}

struct image *excerpt_image(const struct excerpt *excerpt)
{
    uint64_t code_at;
    struct elf_file *file = excerpt->has_image ? make_file(excerpt, &code_at) : NULL;
    if (!file)
        return NULL;
    struct image *image = alloc_zeroed(1, sizeof *image);
    VEC_PUSH(image->files, file);
    image->symbols = excerpt->segments.count ? file : NULL;
    image->code = excerpt->code.count ? file : NULL;
    VEC_EACH (range, excerpt->addresses.all)
        VEC_PUSH(image->addresses.all, *range);
    for (size_t i = 0; image->code && i < excerpt->contents.all.count; i++) {
        VEC_PUSH(image->contents.all, excerpt->contents.all.at[i]);
        VEC_LAST(image->contents.all).target += code_at;
    }
    add_functions(excerpt, &image->functions);
    return image;
}
