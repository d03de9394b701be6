#include "decode/elf/elf_symbols.h"

#include "decode/elf/segments.h"

enum {
    PIECE_SYMBOLS = 2048,
    PIECE_BYTES = 32 << 10,
};

/* Walks both tables of symbols. libelf would read a whole section and keep it, so large ones are read here.
 */
struct symbol_cursor {
    const struct elf_file *file;
    Elf_Scn *table;
    GElf_Shdr header;
    unsigned seen;   /* a bit for each type of table: a file has only one of each */
    uint64_t unread; /* bytes at the end of the table */
    VEC(GElf_Sym) piece;
    size_t index;
    Elf_Data *data; /* instead of pieces */
    GElf_Sym symbol;
    struct functions *owner;         /* of the heaps */
    const struct string_heap *names; /* NULL if libelf has them */
    struct buffer scratch;
};

static bool is_large(const struct elf_file *file, const GElf_Shdr *header, uint64_t size)
{
    return header->sh_size > size && !(header->sh_flags & SHF_COMPRESSED) &&
           header->sh_offset <= file->size && header->sh_size <= file->size - header->sh_offset;
}

/* What follows the last NUL is no string, and is left out. */
static struct string_heap read_strings(const struct elf_file *file, const GElf_Shdr *header)
{
    struct string_heap heap = {0};
    struct buffer piece = {0};
    for (uint64_t done = 0, size; done < header->sh_size; done += size) {
        char *room = buffer_room(&piece, PIECE_BYTES);
        size = elf_file_read(file, header->sh_offset + done, room, MIN(header->sh_size - done, PIECE_BYTES));
        if (!size)
            break;
        piece.count += size;
        const char *last = memrchr(room, 0, size);
        if (!last)
            continue;
        size_t whole = (size_t)(last + 1 - piece.at);
        string_heap_add(&heap, piece.at, whole);
        memmove(piece.at, last + 1, piece.count -= whole);
    }
    buffer_free(&piece);
    return heap;
}

static void begin_table(struct symbol_cursor *cursor)
{
    const struct elf_file *file = cursor->file;
    GElf_Shdr strings;
    if (file->header.e_ident[EI_CLASS] == ELFCLASS64 && file->header.e_ident[EI_DATA] == ELFDATA2LSB &&
        is_large(file, &cursor->header, PIECE_SYMBOLS * sizeof(GElf_Sym)))
        cursor->unread = cursor->header.sh_size;
    else
        cursor->data = elf_getdata(cursor->table, NULL);
    cursor->names = NULL;
    if (gelf_getshdr(elf_getscn(file->elf, cursor->header.sh_link), &strings) &&
        strings.sh_type == SHT_STRTAB && is_large(file, &strings, STRING_HEAP_IN_MEMORY)) {
        VEC_PUSH(cursor->owner->heaps, read_strings(file, &strings));
        cursor->names = &VEC_LAST(cursor->owner->heaps);
    }
}

static bool next_in_table(struct symbol_cursor *cursor)
{
    if (cursor->data)
        return gelf_getsym(cursor->data, (int)cursor->index++, &cursor->symbol);
    if (cursor->index == cursor->piece.count && cursor->unread) {
        size_t size = MIN(cursor->unread, PIECE_SYMBOLS * sizeof(GElf_Sym));
        cursor->index = cursor->piece.count = 0;
        VEC_RESERVE(cursor->piece, PIECE_SYMBOLS);
        uint64_t offset = cursor->header.sh_offset + cursor->header.sh_size - cursor->unread;
        cursor->piece.count = elf_file_read(cursor->file, offset, cursor->piece.at, size) / sizeof(GElf_Sym);
        cursor->unread -= size;
    }
    if (cursor->index == cursor->piece.count)
        return false;
    cursor->symbol = cursor->piece.at[cursor->index++];
    return true;
}

static bool next_symbol(struct symbol_cursor *cursor)
{
    while (!next_in_table(cursor)) {
        cursor->table = elf_nextscn(cursor->file->elf, cursor->table);
        if (!cursor->table || !gelf_getshdr(cursor->table, &cursor->header))
            return false;
        unsigned type = cursor->header.sh_type == SHT_SYMTAB   ? 1
                        : cursor->header.sh_type == SHT_DYNSYM ? 2
                                                               : 0;
        cursor->data = NULL;
        cursor->index = cursor->piece.count = cursor->unread = 0;
        if (type & ~cursor->seen)
            begin_table(cursor);
        cursor->seen |= type;
    }
    return true;
}

static void end_cursor(struct symbol_cursor *cursor)
{
    VEC_FREE(cursor->piece);
    buffer_free(&cursor->scratch);
}

static const char *lasting_name(const struct symbol_cursor *cursor)
{
    size_t offset = cursor->symbol.st_name;
    if (cursor->names)
        return offset < string_heap_size(cursor->names) ? string_heap_at(cursor->names, offset) : "";
    const char *name = elf_strptr(cursor->file->elf, cursor->header.sh_link, offset);
    return name ? name : "";
}

static const char *read_name(struct symbol_cursor *cursor)
{
    return string_heap_read(cursor->names, lasting_name(cursor), 1, &cursor->scratch);
}

/* Assembly often leaves its routines without a type or a size. Names with $ only mark code and data. */
static void add_symbol(struct symbol_cursor *cursor, const struct placement *section,
                       struct functions *functions)
{
    const GElf_Sym *symbol = &cursor->symbol;
    const GElf_Ehdr *header = &cursor->file->header;
    const char *name = read_name(cursor);
    unsigned type = GELF_ST_TYPE(symbol->st_info), binding = GELF_ST_BIND(symbol->st_info);
    bool label = type == STT_NOTYPE && name[0] != '$' && name[0] != '.';
    uint64_t address = (symbol->st_value & (header->e_machine == EM_ARM ? ~UINT64_C(1) : UINT64_MAX)) +
                       (header->e_type == ET_REL ? section->address : 0);
    if (!(type == STT_FUNC || type == STT_GNU_IFUNC || label) || !name[0] ||
        address - section->address >= section->size)
        return;
    uint64_t size = symbol->st_size ? symbol->st_size : section->address + section->size - address;
    /* An indirect function shares its address with the routine that chooses its variant, and names its stub.
     */
    int rank = functions_rank(name, symbol->st_size, binding == STB_WEAK,
                              binding == STB_GLOBAL || type == STT_GNU_IFUNC);
    VEC_PUSH(functions->all, (struct function){address, size, lasting_name(cursor), rank, false});
}

void elf_symbols_add(const struct elf_file *file, uint64_t base, struct functions *functions)
{
    struct placements places = segments_sections(file, base);
    struct symbol_cursor cursor = {.file = file, .owner = functions};
    while (next_symbol(&cursor)) {
        size_t section = cursor.symbol.st_shndx;
        if (section < MIN(places.by_section.count, SHN_LORESERVE) && places.by_section.at[section].size)
            add_symbol(&cursor, &places.by_section.at[section], functions);
    }
    end_cursor(&cursor);
    VEC_FREE(places.by_section);
}

void elf_symbols_add_variables(const struct elf_file *file, struct functions *variables)
{
    struct functions owner = {0};
    struct symbol_cursor cursor = {.file = file, .owner = &owner};
    while (next_symbol(&cursor)) {
        const GElf_Sym *symbol = &cursor.symbol;
        bool is_variable =
            GELF_ST_TYPE(symbol->st_info) == STT_OBJECT && symbol->st_shndx != SHN_UNDEF && symbol->st_size;
        const char *name = is_variable ? read_name(&cursor) : "";
        if (!*name)
            continue;
        VEC_PUSH(variables->texts, alloc_string(name));
        VEC_PUSH(variables->all, (struct function){.address = symbol->st_value,
                                                   .size = symbol->st_size,
                                                   .name = VEC_LAST(variables->texts)});
    }
    end_cursor(&cursor);
    functions_free(&owner);
}

uint64_t elf_symbols_address(const struct elf_file *file, const char *name)
{
    struct functions owner = {0};
    struct symbol_cursor cursor = {.file = file, .owner = &owner};
    bool found = false;
    while (!found && next_symbol(&cursor))
        found = cursor.symbol.st_shndx != SHN_UNDEF && strcmp(read_name(&cursor), name) == 0;
    end_cursor(&cursor);
    functions_free(&owner);
    return found ? cursor.symbol.st_value : 0;
}
