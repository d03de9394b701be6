/* Structures as bytes, for the blobs of a store. One function describes a format in both directions. Every
 * number is a varint, and reading checks each against its limit. */
#pragma once

#include "decode/base/bytes.h"
#include "decode/debuginfo/type_table.h"

struct codec {
    struct string_pool *names; /* that all texts are in */
    struct buffer *out;        /* NULL when reading */
    struct cursor in;          /* `overrun` also marks a number out of range */
};

uint64_t codec_number(struct codec *codec, uint64_t value, uint64_t most);

/* Writing only reads the place, since queries may be using it. */
#define CODE(place, most)                                                                                    \
    (codec->out ? (void)codec_number(codec, place, most)                                                     \
                : (void)((place) = (__typeof__(place))codec_number(codec, 0, most)))

/* The count of a VEC. Reading makes room for zeroed items, of which each takes a byte or more. */
#define CODE_COUNT(vec)                                                                                      \
    (CODE((vec).count, codec->in.left),                                                                      \
     codec->out ? (void)0                                                                                    \
                : (void)((vec).at = alloc_zeroed((vec).capacity = (vec).count + 1, sizeof *(vec).at)))

/* The whole pool, which is not empty. It comes before any of its texts. */
void codec_names(struct codec *codec);
/* One of those, or NULL. */
void codec_name(struct codec *codec, const char **name);
/* A table that a type_copier made, whose names are the codec's. False if what was read is of no use. */
bool codec_types(struct codec *codec, struct type_table *table);
