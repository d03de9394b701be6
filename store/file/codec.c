#include "store/file/codec.h"

uint64_t codec_number(struct codec *codec, uint64_t value, uint64_t most)
{
    if (codec->out) {
        buffer_varint(codec->out, value);
        return value;
    }
    value = cursor_varint(&codec->in);
    codec->in.overrun |= value > most;
    return value > most ? 0 : value;
}

void codec_names(struct codec *codec)
{
    struct string_pool *names = codec->names;
    uint64_t count = codec_number(codec, names->texts.count, codec->in.left);
    for (uint64_t i = 0; i < count && !codec->in.overrun; i++) {
        if (codec->out) {
            buffer_add(codec->out, names->texts.at[i], strlen(names->texts.at[i]) + 1);
            continue;
        }
        const uint8_t *text =
            cursor_take(&codec->in, strnlen((const char *)codec->in.at, codec->in.left) + 1);
        codec->in.overrun |= !text || string_pool_add(names, (const char *)text) != i;
    }
    codec->in.overrun |= !count;
}

void codec_name(struct codec *codec, const char **name)
{
    const struct string_pool *names = codec->names;
    uint64_t number = codec_number(codec, *name ? string_pool_find(names, *name) + 1 : 0, names->texts.count);
    if (!codec->out && number)
        *name = string_pool_text(names, number - 1);
}

static void code_member(struct codec *codec, struct type_member *member, uint32_t last_type)
{
    codec_name(codec, &member->name);
    codec_name(codec, &member->type_name);
    CODE(member->type, last_type);
    CODE(member->stored, last_type);
    CODE(member->offset, UINT64_MAX);
    CODE(member->size, UINT64_MAX);
    CODE(member->bit_offset, UINT16_MAX);
    CODE(member->bit_size, UINT16_MAX);
    CODE(member->is_base, 1);
}

/* A type may refer only to earlier ones, so none contains itself. */
static void code_type(struct codec *codec, struct type_table *table, uint32_t number, uint32_t *members)
{
    struct type *type = &table->types.at[number];
    uint32_t last_type = number - (number > 0);
    CODE(type->kind, number ? TYPE_UNION : TYPE_VOID);
    codec_name(codec, &type->name);
    codec_name(codec, &type->file);
    CODE(type->line, UINT32_MAX);
    CODE(type->size, UINT64_MAX);
    CODE(type->alignment, UINT32_MAX);
    CODE(type->target, last_type);
    CODE(type->elements, UINT64_MAX);
    CODE(type->first_index, UINT64_MAX);
    CODE(type->goes_first, 1);
    CODE(type->is_complete, 1);
    CODE(type->is_flexible, 1);
    CODE(type->members, number ? table->members.count - *members : 0);
    if (!codec->out)
        type->first_member = *members;
    codec->in.overrun |= !type->name;
    for (uint32_t i = 0; i < type->members; i++)
        code_member(codec, &table->members.at[(*members)++], last_type);
}

bool codec_types(struct codec *codec, struct type_table *table)
{
    CODE_COUNT(table->members);
    CODE_COUNT(table->types);
    for (uint32_t type = 0, members = 0; type < table->types.count && !codec->in.overrun; type++)
        code_type(codec, table, type, &members);
    return table->types.count && !codec->in.overrun;
}
