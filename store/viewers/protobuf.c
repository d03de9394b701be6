#include "store/viewers/protobuf.h"

#include "decode/base/text.h"

enum {
    WIRE_VARINT = 0,
    WIRE_LENGTH = 2,
    WIRE_BITS = 3,
};

void protobuf_number(struct buffer *out, unsigned field, uint64_t value)
{
    buffer_varint(out, field << WIRE_BITS | WIRE_VARINT);
    buffer_varint(out, value);
}

/* It leaves one byte for the length, which is enough for most. */
size_t protobuf_begin(struct buffer *out, unsigned field)
{
    buffer_varint(out, field << WIRE_BITS | WIRE_LENGTH);
    buffer_char(out, 0);
    return out->count;
}

void protobuf_end(struct buffer *out, size_t begun)
{
    size_t size = out->count - begun, more = 0;
    for (size_t rest = size >> 7; rest; rest >>= 7)
        more++;
    if (more) {
        buffer_room(out, more);
        memmove(out->at + begun + more, out->at + begun, size);
        out->count += more;
    }
    for (size_t i = 0; i <= more; i++, size >>= 7)
        out->at[begun - 1 + i] = (char)((size & 0x7f) | (i < more ? 0x80 : 0));
}

void protobuf_string(struct buffer *out, unsigned field, const char *text)
{
    size_t begun = protobuf_begin(out, field);
    text_make_utf8(out, text);
    protobuf_end(out, begun);
}

void protobuf_bytes(struct buffer *out, unsigned field, const struct buffer *bytes)
{
    size_t begun = protobuf_begin(out, field);
    buffer_add(out, bytes->at, bytes->count);
    protobuf_end(out, begun);
}
