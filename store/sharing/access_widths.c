#include "store/sharing/access_widths.h"

#include "decode/base/bytes.h"
#include "decode/instructions/access_size.h"
#include "store/dimensions/binary_cache.h"
#include "store/excerpts/excerpt.h"

#include <elf.h>

enum {
    FORM_VECTOR_LOG = 15, /* the logarithm of an SVE vector's bytes, or 0 */
    FORM_WHOLE = 16,      /* its predicate had every element active */
    FORM_ATOMIC = 32,
    FORM_LONG = 64, /* of a class that can reach past WIDEST_ACCESS */
    FORM_SCATTERED = 128,
};

enum {
    ATOMIC_BLOCK = 16,  /* an atomic or exclusive access lies within an aligned block of this size */
    WIDEST_ACCESS = 64, /* ST4, ST64B, DC ZVA and AVX-512 */
    LONGEST_X86_INSTRUCTION = 15,
};

uint8_t access_form(const struct kind *kind)
{
    uint64_t flags = kind->op_flags == ABSENT ? 0 : (uint64_t)kind->op_flags;
    bool whole = kind->has_events && (flags & BIT(OP_SVE)) &&
                 !((uint64_t)kind->events & (BIT(EVENT_PARTIAL_PREDICATE) | BIT(EVENT_EMPTY_PREDICATE)));
    uint64_t vector_bytes =
        kind->vector_bits >= 128 && kind->vector_bits <= 2048 ? (uint64_t)kind->vector_bits / 8 : 1;
    return (
        uint8_t)(__builtin_ctzll(vector_bytes) | (whole ? FORM_WHOLE : 0) |
                 (flags & (BIT(OP_ATOMIC) | BIT(OP_EXCLUSIVE)) ? FORM_ATOMIC : 0) |
                 (flags & (BIT(OP_SVE) | BIT(OP_SME) | BIT(OP_UNSPECIFIED)) ? FORM_LONG : 0) |
                 (flags & (BIT(OP_GATHER_SCATTER) | BIT(OP_MEMCPY) | BIT(OP_MEMSET)) ? FORM_SCATTERED : 0));
}

struct width access_width_at(struct binary *binary, uint64_t offset, uint8_t form)
{
    if (binary->excerpt)
        return excerpt_width(binary->excerpt, offset, form);
    uint8_t code[LONGEST_X86_INSTRUCTION];
    size_t size = binary->image ? image_read(binary->image, offset, code, sizeof code) : 0;
    unsigned log = form & FORM_VECTOR_LOG;
    if (binary->machine == EM_AARCH64 && size >= 4)
        return access_size_of_a64(bytes_u32(code),
                                  (struct vector_use){log ? 1U << log : 0, form & FORM_WHOLE});
    struct error ignored;
    bool is_x86 = size && (binary->machine == EM_X86_64 || binary->machine == EM_386);
    struct disassembler *disassembler = is_x86 ? binary_disassembler(binary, &ignored) : NULL;
    char text[256];
    return disassembler && disassembler_as_intel(disassembler, code, size, text, sizeof text)
               ? access_size_of_x86(text)
               : (struct width){0};
}

static struct width read_width(struct session *session, const struct access *access)
{
    const struct location *location = &session->store->catalog.locations.at[access->location];
    return access_width_at(binary_cache_binary(session->binary_cache, location->object), location->offset,
                           access->form);
}

static struct width bound_width(const struct access *access)
{
    unsigned most = access->form & (FORM_LONG | FORM_SCATTERED) ? WIDTH_UNBOUNDED
                    : access->form & FORM_ATOMIC                ? ATOMIC_BLOCK - access->offset % ATOMIC_BLOCK
                                                                : WIDEST_ACCESS;
    return (struct width){1, (uint16_t)most, access->form & FORM_SCATTERED};
}

static struct byte_range cover(unsigned offset, unsigned width, bool surrounds, unsigned line_bytes)
{
    unsigned first = surrounds ? offset - offset % width : offset;
    return (struct byte_range){(uint16_t)first, (uint16_t)MIN(first + width, line_bytes)};
}

bool access_widths_find(struct session *session, struct contention *contention, struct progress *progress,
                        struct error *error)
{
    if (!binary_cache_enter(session->binary_cache, progress, error))
        return false;
    struct hash_index seen = {.width = 1};
    VEC(struct width) widths = {0};
    VEC_EACH (access, contention->accesses) {
        uint32_t number = hash_index_add(&seen, &(uint64_t){(uint64_t)access->location << 8 | access->form});
        if (number >= widths.count)
            VEC_PUSH(widths, read_width(session, access));
        struct width width = widths.at[number].most ? widths.at[number] : bound_width(access);
        access->certain =
            cover(access->offset, width.least, width.surrounds, granule_of_line(session->store));
        access->possible =
            cover(access->offset, width.most, width.surrounds, granule_of_line(session->store));
    }
    binary_cache_leave(session->binary_cache);
    hash_index_free(&seen);
    VEC_FREE(widths);
    return true;
}
