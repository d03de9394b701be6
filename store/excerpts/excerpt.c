#include "store/excerpts/excerpt.h"

#include "decode/base/search.h"
#include "store/file/codec.h"

enum {
    SEGMENTS_LIMIT = 256 /* placing an image takes time that grows with their square */
};

/* A number that is usually a little more than the one before it. */
static void code_step(struct codec *codec, uint64_t *place, uint64_t *before)
{
    *before += codec_number(codec, *place - *before, UINT64_MAX);
    if (!codec->out)
        *place = *before;
}

static void code_required_name(struct codec *codec, const char **name)
{
    codec_name(codec, name);
    codec->in.overrun |= !*name;
}

static void code_segments(struct codec *codec, struct excerpt *excerpt)
{
    CODE_COUNT(excerpt->segments);
    codec->in.overrun |= excerpt->segments.count > SEGMENTS_LIMIT;
    VEC_EACH (segment, excerpt->segments) {
        CODE(segment->p_type, UINT32_MAX);
        CODE(segment->p_flags, UINT32_MAX);
        CODE(segment->p_offset, UINT64_MAX);
        CODE(segment->p_vaddr, UINT64_MAX);
        CODE(segment->p_filesz, UINT64_MAX);
        CODE(segment->p_memsz, UINT64_MAX);
    }
    CODE_COUNT(excerpt->addresses.all);
    VEC_EACH (range, excerpt->addresses.all) {
        CODE(range->offset, UINT64_MAX);
        CODE(range->size, UINT64_MAX);
        CODE(range->target, UINT64_MAX);
    }
}

static void code_functions(struct codec *codec, struct excerpt *excerpt)
{
    uint64_t address = 0;
    CODE_COUNT(excerpt->functions);
    VEC_EACH (function, excerpt->functions) {
        code_step(codec, &function->address, &address);
        CODE(function->size, UINT64_MAX);
        code_required_name(codec, &function->name);
        CODE(function->verbatim, 1);
    }
}

/* Each range's bytes follow those of the one before. */
static void code_contents(struct codec *codec, struct excerpt *excerpt)
{
    uint64_t offset = 0;
    CODE_COUNT(excerpt->contents.all);
    VEC_EACH (range, excerpt->contents.all) {
        code_step(codec, &range->offset, &offset);
        CODE(range->size, codec->in.left);
        if (codec->out) {
            buffer_add(codec->out, excerpt->code.at + range->target, range->size);
            continue;
        }
        const uint8_t *bytes = cursor_take(&codec->in, range->size);
        range->target = excerpt->code.count;
        buffer_add(&excerpt->code, bytes, bytes ? range->size : 0);
    }
}

static void code_lines(struct codec *codec, struct line_table *table)
{
    CODE(table->is_known, 1);
    CODE_COUNT(table->calls);
    codec->in.overrun |= !table->calls.count;
    for (size_t i = 1; i < table->calls.count; i++) {
        struct line_call *row = &table->calls.at[i];
        codec_name(codec, &row->call.name);
        codec_name(codec, &row->call.linkage_name);
        codec_name(codec, &row->call.line.file);
        CODE(row->call.line.line, UINT64_MAX);
        CODE(row->caller, i - 1);
    }
    uint64_t address = 0;
    CODE_COUNT(table->rows);
    VEC_EACH (row, table->rows) {
        code_step(codec, &row->address, &address);
        CODE(row->size, UINT64_MAX);
        CODE(row->call, table->calls.count - 1);
        codec_name(codec, &row->inlined);
        codec_name(codec, &row->text);
    }
}

static void code_data(struct codec *codec, struct excerpt *excerpt)
{
    uint64_t offset = 0, last_type = excerpt->types.types.count - 1;
    CODE_COUNT(excerpt->accesses);
    VEC_EACH (access, excerpt->accesses) {
        code_step(codec, &access->offset, &offset);
        CODE(access->field.type, last_type);
        CODE(access->field.offset, UINT64_MAX);
        code_required_name(codec, &access->field.path);
        CODE(access->is_exact, 1);
        CODE(access->is_element, 1);
    }
    CODE_COUNT(excerpt->variables);
    VEC_EACH (variable, excerpt->variables) {
        CODE(variable->address, UINT64_MAX);
        CODE(variable->size, UINT64_MAX);
        code_required_name(codec, &variable->name);
        CODE(variable->type, last_type);
        CODE(variable->ordinal, UINT32_MAX);
    }
}

static void code_widths(struct codec *codec, struct excerpt *excerpt)
{
    uint64_t offset = 0;
    CODE_COUNT(excerpt->widths);
    VEC_EACH (row, excerpt->widths) {
        code_step(codec, &row->offset, &offset);
        CODE(row->form, UINT8_MAX);
        CODE(row->width.most, UINT16_MAX);
        CODE(row->width.least, row->width.most);
        CODE(row->width.surrounds, row->width.least > 0);
    }
}

static bool code_excerpt(struct codec *codec, struct excerpt *excerpt)
{
    codec_names(codec);
    if (!codec_types(codec, &excerpt->types))
        return false;
    CODE(excerpt->machine, UINT16_MAX);
    CODE(excerpt->has_image, 1);
    CODE(excerpt->is_listed, 1);
    codec_name(codec, &excerpt->trouble);
    code_segments(codec, excerpt);
    code_functions(codec, excerpt);
    code_contents(codec, excerpt);
    code_lines(codec, &excerpt->lines);
    code_data(codec, excerpt);
    code_widths(codec, excerpt);
    return !codec->in.overrun;
}

void excerpt_encode(struct excerpt *excerpt, struct buffer *out)
{
    code_excerpt(&(struct codec){&excerpt->types.names, out, {0}}, excerpt);
}

struct excerpt *excerpt_decode(struct cursor bytes)
{
    struct excerpt *excerpt = alloc_zeroed(1, sizeof *excerpt);
    if (bytes.left && code_excerpt(&(struct codec){&excerpt->types.names, NULL, bytes}, excerpt))
        return excerpt;
    excerpt_free(excerpt);
    return NULL;
}

void excerpt_free(struct excerpt *excerpt)
{
    if (!excerpt)
        return;
    VEC_FREE(excerpt->segments);
    VEC_FREE(excerpt->addresses.all);
    VEC_FREE(excerpt->functions);
    VEC_FREE(excerpt->contents.all);
    buffer_free(&excerpt->code);
    VEC_FREE(excerpt->lines.rows);
    VEC_FREE(excerpt->lines.calls);
    VEC_FREE(excerpt->accesses);
    VEC_FREE(excerpt->widths);
    VEC_FREE(excerpt->variables);
    type_table_free(&excerpt->types);
    free(excerpt);
}

bool excerpt_access(const struct excerpt *excerpt, uint64_t offset, struct typed_access *access)
{
    size_t at = LOWER_BOUND(excerpt->accesses.at, excerpt->accesses.count, offset, offset);
    if (at == excerpt->accesses.count || excerpt->accesses.at[at].offset != offset)
        return false;
    const struct excerpt_access *found = &excerpt->accesses.at[at];
    *access = (struct typed_access){ACCESS_TYPED, .field = found->field, .is_exact = found->is_exact,
                                    .is_element = found->is_element};
    return true;
}

struct width excerpt_width(const struct excerpt *excerpt, uint64_t offset, uint8_t form)
{
    const struct excerpt_width *all = excerpt->widths.at;
    for (size_t at = LOWER_BOUND(all, excerpt->widths.count, offset, offset);
         at < excerpt->widths.count && all[at].offset == offset; at++)
        if (all[at].form == form)
            return all[at].width;
    return (struct width){0};
}
