#include "decode/instructions/disassembler.h"

#include "decode/base/bytes.h"
#include "decode/os/linking.h"

#include <dlfcn.h>
#include <elf.h>
#include <inttypes.h>

enum {
    OLDEST_LLVM = 11,
    NEWEST_LLVM = 30,
    REFERENCE_IS_BRANCH = 1, /* these three are llvm-c/Disassembler.h's */
    OPTION_HEX_IMMEDIATES = 2,
    OPTION_OTHER_SYNTAX = 4,
};

typedef const char *symbol_lookup(void *context, uint64_t value, uint64_t *kind, uint64_t pc,
                                  const char **name);

struct disassembler {
    void *context, *intel; /* the second only for x86 */
    size_t (*decode)(void *context, uint8_t *bytes, uint64_t size, uint64_t pc, char *text, size_t room);
    void (*dispose)(void *context);
    struct instruction last;
};

static const struct architecture {
    unsigned machine;
    const char *target, *triple;
} architectures[] = {
    {EM_AARCH64, "AArch64", "aarch64-linux-gnu"},
    {EM_X86_64, "X86", "x86_64-linux-gnu"},
    {EM_386, "X86", "i686-linux-gnu"},
};

/* LLVM complains on standard error of a feature that it does not know, and has "+all" only from 15 on. */
static const char *features_for(unsigned machine, int version)
{
    if (machine != EM_AARCH64)
        return "";
    if (version == 14)
        return "+v9.3a,+sve2,+sve2-aes,+sve2-sha3,+sve2-sm4,+sve2-bitperm,+sme,+sme-f64,+sme-i64,+mte,+ls64,"
               "+spe,+crypto,+sha3,+sm4,+fullfp16,+fp16fml,+bf16,+i8mm,+f32mm,+f64mm,+tme,+rand,+mops,+hbc";
    return version > 14 ? "+all" : "+v8.6a,+sve2,+mte,+spe,+crypto,+sha3,+sm4,+fullfp16";
}

/* It is never unloaded: LLVM does not support that. */
static void *load_llvm(int *version)
{
    static const char *const spellings[] = {"libLLVM-%d.so.1", "libLLVM.so.%d.1", "libLLVM-%d.so"};
    for (*version = NEWEST_LLVM; *version >= OLDEST_LLVM; --*version) {
        for (size_t i = 0; i < LENGTH(spellings); i++) {
            char *name = alloc_format(spellings[i], *version);
            void *library = dlopen(name, RTLD_LAZY | RTLD_LOCAL);
            free(name);
            if (library)
                return library;
        }
    }
    return NULL;
}

static bool initialize(void *library, const char *target)
{
    static const char *const parts[] = {"TargetInfo", "TargetMC", "Disassembler"};
    for (size_t i = 0; i < LENGTH(parts); i++) {
        char *name = alloc_format("LLVMInitialize%s%s", target, parts[i]);
        void (*run)(void) = (void (*)(void))dlsym(library, name);
        free(name);
        if (!run)
            return false;
        run();
    }
    return true;
}

/* Being there to be asked is what makes LLVM print a branch's target instead of its distance. */
static const char *note_reference(void *context, uint64_t value, uint64_t *kind, uint64_t pc,
                                  const char **name)
{
    (void)pc;
    struct disassembler *disassembler = context;
    if (*kind == REFERENCE_IS_BRANCH)
        disassembler->last = (struct instruction){.has_target = true, .target = value};
    *kind = 0;
    *name = NULL;
    return NULL;
}

static bool connect(struct disassembler *self, void *library, const struct architecture *architecture,
                    int version)
{
    typedef void *creator(const char *triple, const char *cpu, const char *features, void *context, int tag,
                          void *operand_info, symbol_lookup *lookup);
    creator *create = (creator *)dlsym(library, "LLVMCreateDisasmCPUFeatures");
    int (*set_options)(void *, uint64_t) = (int (*)(void *, uint64_t))dlsym(library, "LLVMSetDisasmOptions");
    self->decode = (__typeof__(self->decode))dlsym(library, "LLVMDisasmInstruction");
    self->dispose = (void (*)(void *))dlsym(library, "LLVMDisasmDispose");
    if (!create || !set_options || !self->decode || !self->dispose ||
        !initialize(library, architecture->target))
        return false;
    self->context = create(architecture->triple, "", features_for(architecture->machine, version), self, 0,
                           NULL, note_reference);
    if (self->context && architecture->machine != EM_AARCH64) {
        set_options(self->context, OPTION_HEX_IMMEDIATES);
        self->intel = create(architecture->triple, "", "", NULL, 0, NULL, NULL);
    }
    if (self->intel)
        set_options(self->intel, OPTION_OTHER_SYNTAX);
    return self->context != NULL;
}

struct disassembler *disassembler_open(unsigned machine, struct error *error)
{
    const struct architecture *architecture = NULL;
    for (size_t i = 0; i < LENGTH(architectures); i++)
        architecture = architectures[i].machine == machine ? &architectures[i] : architecture;
    int version = 0;
    void *library = architecture ? load_llvm(&version) : NULL;
    struct disassembler *disassembler = alloc_zeroed(1, sizeof *disassembler);
    if (library && connect(disassembler, library, architecture, version))
        return disassembler;
    free(disassembler);
    if (!architecture)
        error_format(error, "Only AArch64 and x86 code can be disassembled.");
    else if (!library && linking_is_static())
        error_format(error, "The self-contained spescope cannot load LLVM to disassemble; open the recording "
                            "with an installed one.");
    else if (!library)
        error_format(
            error,
            "Disassembly needs LLVM's library: install the package llvm-runtime (llvm-libs with dnf).");
    else
        error_format(error, "This machine's LLVM %d cannot disassemble %s.", version, architecture->target);
    return NULL;
}

void disassembler_close(struct disassembler *disassembler)
{
    if (disassembler)
        disassembler->dispose(disassembler->context);
    if (disassembler && disassembler->intel)
        disassembler->dispose(disassembler->intel);
    free(disassembler);
}

size_t disassembler_fixed_size(unsigned machine)
{
    return machine == EM_AARCH64 ? 4 : 0;
}

/* With single spaces, and without LLVM's comment. */
static void add_tidied(const char *raw, unsigned machine, struct buffer *text)
{
    const char *comment = machine == EM_AARCH64 ? strstr(raw, "//") : strchr(raw, '#');
    const char *end = comment ? comment : raw + strlen(raw);
    for (const char *separator = ""; (raw += strspn(raw, " \t\n")) < end; separator = " ") {
        size_t length = MIN(strcspn(raw, " \t\n"), (size_t)(end - raw));
        buffer_format(text, "%s%.*s", separator, (int)length, raw);
        raw += length;
    }
}

/* ADR and ADRP, whose operand LLVM leaves relative. */
static bool add_relative_address(uint32_t word, uint64_t address, struct instruction *instruction,
                                 struct buffer *text)
{
    if ((word & 0x1F000000) != 0x10000000 || (word & 31) == 31)
        return false;
    bool page = word >> 31;
    uint64_t distance = (uint64_t)((word >> 5 & 0x7FFFF) << 2 | (word >> 29 & 3));
    distance -= (distance & 0x100000) << 1;
    uint64_t target = page ? (address & ~UINT64_C(0xFFF)) + (distance << 12) : address + distance;
    *instruction = (struct instruction){4, !page, target};
    buffer_format(text, "adr%s x%u, 0x%" PRIx64, page ? "p" : "", word & 31, target);
    return true;
}

/* LLVM takes LOCK, and a prefix that is out of its usual place, for an instruction of its own. */
static bool is_only_prefixes(unsigned machine, const uint8_t *bytes, size_t size)
{
    static const uint8_t prefixes[] = {X86_LOCK, 0xF2, 0xF3, 0x26, 0x2E, 0x36, 0x3E, 0x64, 0x65, 0x66, 0x67};
    bool only = size && machine != EM_AARCH64;
    for (size_t i = 0; only && i < size; i++)
        only = memchr(prefixes, bytes[i], sizeof prefixes) || (machine == EM_X86_64 && bytes[i] >> 4 == 4);
    return only;
}

/* Returns its size, or 0. */
static size_t decode_whole(struct disassembler *disassembler, unsigned machine, const uint8_t *bytes,
                           size_t size, uint64_t address, char *text, size_t room)
{
    size_t used = 0, more;
    do {
        size_t length = strlen(text);
        more = disassembler->decode(disassembler->context, (uint8_t *)bytes + used, size - used,
                                    address + used, text + length, room - length);
        used += more;
    } while (more && used < size && is_only_prefixes(machine, bytes, used));
    return used;
}

struct instruction disassembler_decode(struct disassembler *disassembler, unsigned machine,
                                       const uint8_t *bytes, size_t size, uint64_t address,
                                       struct buffer *text)
{
    bool is_word = machine == EM_AARCH64 && size >= 4;
    struct instruction instruction = {0};
    if (disassembler && is_word && add_relative_address(bytes_u32(bytes), address, &instruction, text))
        return instruction;
    char raw[256] = "";
    if (disassembler) {
        disassembler->last = instruction;
        size_t used = decode_whole(disassembler, machine, bytes, size, address, raw, sizeof raw);
        instruction = disassembler->last;
        instruction.size = used;
    }
    if (instruction.size)
        add_tidied(raw, machine, text);
    else if (is_word)
        buffer_format(text, ".inst 0x%08" PRIx32, bytes_u32(bytes));
    else
        buffer_format(text, ".byte 0x%02x", bytes[0]);
    return instruction.size ? instruction : (struct instruction){.size = is_word ? 4 : 1};
}

size_t disassembler_as_intel(struct disassembler *disassembler, const uint8_t *bytes, size_t size, char *text,
                             size_t room)
{
    if (!disassembler->intel)
        return 0;
    size_t used = disassembler->decode(disassembler->intel, (uint8_t *)bytes, size, 0, text, room);
    if (used != 1 || bytes[0] != X86_LOCK) /* LLVM takes LOCK for an instruction of its own */
        return used;
    used = disassembler->decode(disassembler->intel, (uint8_t *)bytes + 1, size - 1, 0, text, room);
    return used ? 1 + used : 0;
}
