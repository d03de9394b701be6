/* For each place: its distance from the last, its file and line, how many outer calls it shares with the
 * last, and how many follow, each as a name, a file and a line. Numbers are varints. A text is its number,
 * and is spelled out where it first appears. */
#include "store/paths/inlining_record.h"

enum {
    DEPTH_LIMIT = 2048 /* above what decode/debuginfo/inlining.c follows */
};

struct inlining_writer {
    struct buffer *out;
    struct string_pool texts;
    struct source_calls last;
};

static void write_text(struct inlining_writer *writer, const char *text)
{
    size_t known = writer->texts.texts.count, number = text ? string_pool_add(&writer->texts, text) + 1 : 0;
    buffer_varint(writer->out, number);
    if (text && number > known)
        buffer_add(writer->out, text, strlen(text) + 1);
}

static void write_line(struct inlining_writer *writer, struct source_line line)
{
    write_text(writer, line.file);
    buffer_varint(writer->out, MIN(line.line, UINT32_MAX));
}

/* Counting from the outermost. The line of a call is that of the function around it, which comes next. */
static struct source_call call_at(const struct source_calls *calls, size_t depth)
{
    const struct source_call *call = &calls->all.at[calls->all.count - 2 - depth];
    return (struct source_call){call->linkage_name ? call->linkage_name : call->name, .line = call[1].line};
}

/* Texts last as long as the image, so equal pointers will do. */
static bool is_same_call(struct source_call one, struct source_call other)
{
    return one.name == other.name && one.line.file == other.line.file && one.line.line == other.line.line;
}

static void write_calls(struct inlining_writer *writer, const struct source_calls *calls)
{
    size_t depth = calls->all.count - 1, shared = 0;
    while (shared < depth && shared + 1 < writer->last.all.count &&
           is_same_call(call_at(calls, shared), call_at(&writer->last, shared)))
        shared++;
    buffer_varint(writer->out, shared);
    buffer_varint(writer->out, depth - shared);
    for (size_t i = shared; i < depth; i++) {
        write_text(writer, call_at(calls, i).name);
        write_line(writer, call_at(calls, i).line);
    }
}

static bool lacks_split_unit(struct binary *binary, uint64_t address)
{
    struct buffer ignored = {0};
    bool is_known = source_lines_describe_inlining(binary_lines(binary), address, &ignored);
    buffer_free(&ignored);
    return !is_known;
}

bool inlining_record_write(struct binary *binary, const struct code_location *places, size_t count,
                           struct buffer *out, bool *is_partial, struct progress *progress,
                           struct error *error)
{
    if (!source_lines_are_known(binary_lines(binary)))
        return progress_step(progress, count, error);
    struct inlining_writer writer = {.out = out};
    bool ok = true;
    for (size_t i = 0; i < count && (ok = progress_step(progress, 1, error)); i++) {
        struct source_calls calls = {0};
        uint64_t address;
        if (image_address_of(binary->image, places[i].offset, &address)) {
            source_lines_list_calls(binary_lines(binary), address, &calls);
            /* A unit begins with another file, so once for each is enough. */
            if (!i || calls.all.at[0].line.file != writer.last.all.at[0].line.file)
                *is_partial |= calls.all.count == 1 && lacks_split_unit(binary, address);
        } else {
            VEC_PUSH(calls.all, (struct source_call){0});
        }
        buffer_varint(out, places[i].offset - (i ? places[i - 1].offset : 0));
        write_line(&writer, calls.all.at[0].line);
        write_calls(&writer, &calls);
        VEC_FREE(writer.last.all);
        writer.last = calls;
    }
    VEC_FREE(writer.last.all);
    string_pool_free(&writer.texts);
    return ok;
}

static uint32_t read_number(struct inlining_reader *reader, uint64_t most)
{
    uint64_t number = cursor_varint(&reader->in);
    reader->in.overrun |= number > most;
    return reader->in.overrun ? 0 : (uint32_t)number;
}

static uint32_t read_text(struct inlining_reader *reader)
{
    struct cursor *in = &reader->in;
    uint32_t number = read_number(reader, reader->texts.count + 1);
    if (number > reader->texts.count)
        VEC_PUSH(reader->texts, (const char *)cursor_take(in, strnlen((const char *)in->at, in->left) + 1));
    return number;
}

bool inlining_record_next(struct inlining_reader *reader)
{
    if (!reader->in.left)
        return false;
    reader->offset += cursor_varint(&reader->in);
    reader->file = read_text(reader);
    reader->line = read_number(reader, UINT32_MAX);
    reader->calls.count = reader->shared = read_number(reader, reader->calls.count);
    for (uint32_t more = read_number(reader, DEPTH_LIMIT - reader->shared); more; more--) {
        struct recorded_call call = {.name = read_text(reader)};
        call.file = read_text(reader);
        call.line = read_number(reader, UINT32_MAX);
        VEC_PUSH(reader->calls, call);
    }
    return !reader->in.overrun;
}

void inlining_reader_free(struct inlining_reader *reader)
{
    VEC_FREE(reader->texts);
    VEC_FREE(reader->calls);
}

bool inlining_record_describes(const struct buffer *record, const struct code_location *places, size_t count)
{
    struct inlining_reader reader = {.in = {.at = (const uint8_t *)record->at, .left = record->count}};
    size_t found = 0;
    while (found < count && inlining_record_next(&reader) && reader.offset == places[found].offset)
        found++;
    inlining_reader_free(&reader);
    return !record->count || (found == count && !reader.in.left);
}
