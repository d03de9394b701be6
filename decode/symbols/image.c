#include "decode/symbols/image.h"

#include "base/bytes.h"
#include "base/file.h"
#include "base/vec.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <gelf.h>
#include <unistd.h>

struct image {
    int fd;
    uint64_t size;
    Elf *elf;
    GElf_Ehdr header;
    VEC(GElf_Phdr) segments;
    uint64_t unwind_header; /* its address, or 0 */
    Dwarf *dwarf;
    Dwarf_CFI *frame_rules;
    VEC(uint8_t *) pages;           /* of the file, read as unwinding needs them */
    VEC(struct function) functions; /* by address */
    uint64_t *reach;                /* the furthest end of each function and those before it */
};

/* What makes one alias a better name than another, weightiest first. */
enum {
    RANK_SIZED = 1 << 10,
    RANK_NOT_WEAK = 1 << 9,
    RANK_GLOBAL = 1 << 8,
    RANK_PLAIN = 255, /* less one for each leading underscore */
};

struct image *image_open(const char *path, struct error *error)
{
    struct image *image = alloc_zeroed(1, sizeof *image);
    elf_version(EV_CURRENT);
    image->fd = file_open_regular(path);
    if (image->fd < 0 && errno == EINVAL)
        error_format(error, "is not a regular file");
    else if (image->fd < 0)
        error_format_errno(error, "cannot be read");
    else if (!(image->elf = elf_begin(image->fd, ELF_C_READ, NULL)) ||
             !gelf_getehdr(image->elf, &image->header))
        error_format(error, "is not an ELF file");
    else if (image->header.e_type != ET_EXEC && image->header.e_type != ET_DYN)
        error_format(error, "is not a program or a shared library");
    else
        return image;
    image_close(image);
    return NULL;
}

void image_close(struct image *image)
{
    if (!image)
        return;
    if (image->frame_rules)
        dwarf_cfi_end(image->frame_rules);
    dwarf_end(image->dwarf);
    VEC_EACH (page, image->pages)
        free(*page);
    VEC_FREE(image->pages);
    elf_end(image->elf);
    if (image->fd >= 0)
        close(image->fd);
    VEC_FREE(image->segments);
    VEC_FREE(image->functions);
    free(image->reach);
    free(image);
}

struct build_id image_build_id(const struct image *image)
{
    const void *bytes;
    ssize_t size = dwelf_elf_gnu_build_id(image->elf, &bytes);
    return size > 0 ? build_id_from_bytes(bytes, (size_t)size) : (struct build_id){{0}};
}

unsigned image_machine_of_arch(const char *arch)
{
    if (arch && (strcmp(arch, "aarch64") == 0 || strcmp(arch, "arm64") == 0))
        return EM_AARCH64;
    return arch && strcmp(arch, "x86_64") == 0 ? EM_X86_64 : EM_NONE;
}

bool image_runs_on(const struct image *image, const char *arch)
{
    unsigned machine = image_machine_of_arch(arch), own = image->header.e_machine;
    return machine == EM_NONE || own == machine || own == (machine == EM_AARCH64 ? EM_ARM : EM_386);
}

static int rank_of(const GElf_Sym *symbol, const char *name)
{
    unsigned binding = GELF_ST_BIND(symbol->st_info);
    return (symbol->st_size ? RANK_SIZED : 0) + (binding != STB_WEAK ? RANK_NOT_WEAK : 0) +
           (binding == STB_GLOBAL ? RANK_GLOBAL : 0) + RANK_PLAIN - (int)MIN(strspn(name, "_"), RANK_PLAIN);
}

/* Assembly often leaves its routines without a type or a size. Names with $ only mark code and data. */
static void add_symbol(struct image *image, const GElf_Sym *symbol, const char *name)
{
    unsigned type = GELF_ST_TYPE(symbol->st_info);
    bool label = type == STT_NOTYPE && name[0] != '$' && name[0] != '.';
    GElf_Shdr section;
    if (!(type == STT_FUNC || type == STT_GNU_IFUNC || label) || symbol->st_shndx == SHN_UNDEF ||
        !gelf_getshdr(elf_getscn(image->elf, symbol->st_shndx), &section) ||
        !(section.sh_flags & SHF_EXECINSTR))
        return;
    uint64_t address = symbol->st_value & (image->header.e_machine == EM_ARM ? ~UINT64_C(1) : UINT64_MAX);
    if (address - section.sh_addr >= section.sh_size)
        return;
    uint64_t size = symbol->st_size ? symbol->st_size : section.sh_addr + section.sh_size - address;
    VEC_PUSH(image->functions, (struct function){address, size, name, rank_of(symbol, name)});
}

static void read_symbols(struct image *image)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
        if (!gelf_getshdr(section, &header) || (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
            continue;
        Elf_Data *data = elf_getdata(section, NULL);
        GElf_Sym symbol;
        for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
            const char *name = elf_strptr(image->elf, header.sh_link, symbol.st_name);
            if (name && *name)
                add_symbol(image, &symbol, name);
        }
    }
}

static int best_first(const void *left, const void *right)
{
    const struct function *a = left, *b = right;
    if (a->address != b->address)
        return COMPARE(a->address, b->address);
    if (a->rank != b->rank)
        return COMPARE(b->rank, a->rank);
    int longer = COMPARE(strcspn(b->name, "@"), strcspn(a->name, "@"));
    return longer ? longer : strcmp(a->name, b->name);
}

/* Keeps one name for each address. A symbol without a size runs up to the next, unless it is only a label
 * inside a function. */
static void tidy_functions(struct image *image)
{
    struct function *all = image->functions.at;
    size_t kept = 0;
    uint64_t sized_reach = 0;
    VEC_SORT(image->functions, best_first);
    for (size_t i = 0; i < image->functions.count; i++) {
        struct function *before = kept ? &all[kept - 1] : NULL;
        bool sized = all[i].rank >= RANK_SIZED;
        if (before && (before->address == all[i].address || (!sized && all[i].address < sized_reach)))
            continue;
        if (before && before->rank < RANK_SIZED)
            before->size = MIN(before->size, all[i].address - before->address);
        if (sized)
            sized_reach = MAX(sized_reach, all[i].address + all[i].size);
        all[kept++] = all[i];
    }
    image->functions.count = kept;
    image->reach = alloc_zeroed(kept, sizeof *image->reach);
    for (size_t i = 0; i < kept; i++)
        image->reach[i] = MAX(i ? image->reach[i - 1] : 0, all[i].address + all[i].size);
}

size_t image_load(struct image *image)
{
    GElf_Phdr segment;
    image->size = (uint64_t)MAX(lseek(image->fd, 0, SEEK_END), 0);
    for (int i = 0; gelf_getphdr(image->elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD)
            VEC_PUSH(image->segments, segment);
        else if (segment.p_type == PT_GNU_EH_FRAME)
            image->unwind_header = segment.p_vaddr;
    read_symbols(image);
    tidy_functions(image);
    return image->functions.count;
}

static size_t find_address(const struct image *image, uint64_t address)
{
    const struct function *all = image->functions.at;
    size_t first = 0;
    for (size_t count = image->functions.count; count > 1; count -= count / 2)
        first += all[first + count / 2].address <= address ? count / 2 : 0;
    /* A function may lie inside another. */
    for (size_t i = first; i < image->functions.count && image->reach[i] > address; i--)
        if (address - all[i].address < all[i].size)
            return i;
    return SIZE_MAX;
}

bool image_address_of(const struct image *image, uint64_t offset, uint64_t *address)
{
    VEC_EACH (segment, image->segments) {
        *address = offset - segment->p_offset + segment->p_vaddr;
        if (offset - segment->p_offset < segment->p_filesz)
            return true;
    }
    return false;
}

size_t image_find(const struct image *image, uint64_t offset)
{
    uint64_t address;
    return image_address_of(image, offset, &address) ? find_address(image, address) : SIZE_MAX;
}

const struct function *image_function(const struct image *image, size_t index)
{
    return &image->functions.at[index];
}

size_t image_read(const struct image *image, uint64_t offset, void *into, size_t size)
{
    size = offset < image->size ? MIN(size, image->size - offset) : 0;
    return file_read_at(image->fd, into, size, offset) ? size : 0;
}

Elf *image_elf(struct image *image)
{
    return image->elf;
}

Elf *image_symbols_elf(struct image *image)
{
    return image->elf;
}

Dwarf *image_dwarf(struct image *image)
{
    if (!image->dwarf)
        image->dwarf = dwarf_begin_elf(image->elf, DWARF_C_READ, NULL);
    return image->dwarf;
}

/* Pages overlap by a word, so that none is read from two. */
static const uint8_t *bytes_at(struct image *image, uint64_t offset)
{
    enum {
        PAGE = 16384
    };
    while (image->pages.count <= offset / PAGE)
        VEC_PUSH(image->pages, NULL);
    uint8_t **page = &image->pages.at[offset / PAGE];
    if (!*page) {
        *page = alloc_zeroed(PAGE + 8, 1);
        file_read_at(image->fd, *page, PAGE + 8, offset / PAGE * PAGE); /* the last is short */
    }
    return *page + offset % PAGE;
}

bool image_read_word(struct image *image, uint64_t address, uint64_t *word)
{
    VEC_EACH (segment, image->segments) {
        uint64_t offset = address - segment->p_vaddr + segment->p_offset;
        if (address - segment->p_vaddr < segment->p_filesz && offset < image->size) {
            *word = bytes_u64(bytes_at(image, offset));
            return true;
        }
    }
    return false;
}

bool image_unwind_index(struct image *image, struct unwind_index *index)
{
    /* Version 1, and the encodings that linkers use: a 4-byte pointer, a 4-byte count, 4-byte offsets. */
    const uint32_t usual = 0x3B031B01;
    uint64_t start, count;
    if (!image->unwind_header || !image_read_word(image, image->unwind_header, &start) ||
        (uint32_t)start != usual || !image_read_word(image, image->unwind_header + 8, &count))
        return false;
    *index = (struct unwind_index){image->unwind_header, image->unwind_header + 12, (uint32_t)count};
    return true;
}

Dwarf_CFI *image_frame_rules(struct image *image)
{
    if (!image->frame_rules)
        image->frame_rules = dwarf_getcfi_elf(image->elf);
    return image->frame_rules;
}
