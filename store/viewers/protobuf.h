/* Appends fields in the wire format of Protocol Buffers. */
#pragma once

#include "decode/base/buffer.h"

/* Any field of a varint type, but the zigzag ones. */
void protobuf_number(struct buffer *out, unsigned field, uint64_t value);
/* Bytes that are not UTF-8, which a string must be, are spelled \xNN. */
void protobuf_string(struct buffer *out, unsigned field, const char *text);
void protobuf_bytes(struct buffer *out, unsigned field, const struct buffer *bytes);
/* What is appended between these two is a message, or a packed list of varints. They nest. */
size_t protobuf_begin(struct buffer *out, unsigned field);
void protobuf_end(struct buffer *out, size_t begun);
