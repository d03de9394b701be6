#include "store/table/row_coding.h"

#include "decode/base/hash_index.h"

enum {
    MOST_ROWS = 1 << 15,  /* the sharing view has no more */
    MOST_TEXTS = 1 << 21, /* of all columns, used or not */
};

struct row_encoder {
    const struct table *table;
    uint64_t rows;
    struct hash_index used[TABLE_COLUMNS]; /* the numbers of texts */
    struct coded_word {
        struct buffer bytes;
        uint64_t last;
    } words[];
};

/* Of the words that break ties, most count up. Doubles have their few bits at the top. */
enum word_coding {
    AS_IT_IS,
    AS_DIFFERENCE,
    AS_REVERSED,
};

static enum word_coding coding_of(const struct table *table, size_t word)
{
    if (word <= table->key_words)
        return AS_DIFFERENCE;
    size_t column = word - table->key_words - 1;
    enum cell_type type = column < table->count ? table->columns[column].heading.type : CELL_NUMBER;
    return type == CELL_MEAN || type == CELL_PERCENT ? AS_REVERSED : AS_IT_IS;
}

static bool has_text(const struct table *table, const uint64_t *row, size_t column)
{
    return table->columns[column].heading.type == CELL_TEXT && table_has(table, row, column);
}

struct row_encoder *row_encoder_create(const struct table *table)
{
    struct row_encoder *encoder =
        alloc_zeroed(1, sizeof *encoder + table->row_words * sizeof *encoder->words);
    encoder->table = table;
    for (size_t column = 0; column < table->count; column++)
        encoder->used[column].width = 1;
    return encoder;
}

void row_encoder_destroy(struct row_encoder *encoder)
{
    for (size_t word = 0; word < encoder->table->row_words; word++)
        buffer_free(&encoder->words[word].bytes);
    for (size_t column = 0; column < encoder->table->count; column++)
        hash_index_free(&encoder->used[column]);
    free(encoder);
}

void row_encoder_add(struct row_encoder *encoder, const uint64_t *row)
{
    const struct table *table = encoder->table;
    if (++encoder->rows > MOST_ROWS)
        return;
    for (size_t word = ORDER_WORDS; word < table->row_words; word++) {
        struct coded_word *coded = &encoder->words[word];
        enum word_coding coding = coding_of(table, word);
        buffer_varint(&coded->bytes, coding == AS_REVERSED     ? __builtin_bswap64(row[word])
                                     : coding == AS_DIFFERENCE ? row[word] - coded->last
                                                               : row[word]);
        coded->last = row[word];
    }
    for (size_t column = 0; column < table->count; column++)
        if (has_text(table, row, column))
            hash_index_add(&encoder->used[column], &(uint64_t){table_cell(table, row, column)});
}

static uint64_t count_texts(const struct table *table)
{
    uint64_t count = 0;
    for (size_t column = 0; column < table->count; column++)
        count +=
            table->columns[column].heading.type == CELL_TEXT ? table->columns[column].heading.text_count : 0;
    return count;
}

bool row_encoder_has_all(const struct row_encoder *encoder)
{
    return encoder->rows <= MOST_ROWS && count_texts(encoder->table) <= MOST_TEXTS;
}

static void write_bytes(const void *bytes, size_t size, struct buffer *out)
{
    buffer_varint(out, size);
    if (size)
        buffer_add(out, bytes, size);
}

static void write_texts(const struct row_encoder *encoder, struct buffer *out)
{
    struct buffer scratch = {0};
    for (size_t column = 0; column < encoder->table->count; column++) {
        const struct heading *heading = &encoder->table->columns[column].heading;
        const struct hash_index *used = &encoder->used[column];
        buffer_varint(out, encoder->table->columns[column].lacking);
        if (heading->type != CELL_TEXT)
            continue;
        buffer_varint(out, heading->text_count);
        buffer_varint(out, used->count);
        for (uint32_t i = 0; i < used->count; i++) {
            uint64_t cell = *hash_index_key(used, i);
            buffer_varint(out, cell);
            const char *text = heading_text(heading, cell, &scratch);
            write_bytes(text, strlen(text) + 1, out);
        }
    }
    buffer_free(&scratch);
}

void row_encoder_write(const struct row_encoder *encoder, uint64_t samples, struct buffer *out)
{
    const struct table *table = encoder->table;
    struct buffer texts = {0};
    write_texts(encoder, &texts);
    buffer_varint(out, samples);
    buffer_varint(out, encoder->rows);
    buffer_varint(out, count_texts(table));
    write_bytes(table->note.at, table->note.count, out);
    write_bytes(texts.at, texts.count, out);
    for (size_t word = ORDER_WORDS; word < table->row_words; word++)
        write_bytes(encoder->words[word].bytes.at, encoder->words[word].bytes.count, out);
    buffer_free(&texts);
}

static struct cursor read_bytes(struct cursor *in)
{
    uint64_t size = cursor_varint(in);
    const uint8_t *bytes = cursor_take(in, size);
    return (struct cursor){.at = bytes ? bytes : (const uint8_t *)"", .left = bytes ? size : 0};
}

static bool read_column_texts(struct cursor *in, const char **texts, uint64_t count)
{
    for (uint64_t i = 0; i < count; i++)
        texts[i] = "";
    for (uint64_t used = cursor_varint(in); used; used--) {
        uint64_t cell = cursor_varint(in);
        struct cursor text = read_bytes(in);
        if (cell >= count || !text.left || text.at[text.left - 1])
            return false;
        texts[cell] = (const char *)text.at;
    }
    return true;
}

/* One allocation holds the lists of all columns, and then the texts. */
static bool read_texts(struct table *table, struct cursor in, uint64_t left)
{
    const char **texts =
        (const char **)(table->kept_texts = alloc_zeroed(1, left * sizeof *texts + in.left + 1));
    in.at = memcpy((void *)(texts + left), in.at, in.left);
    for (struct table_column *column = table->columns; column < table->columns + table->count; column++) {
        column->lacking = cursor_varint(&in);
        if (column->heading.type != CELL_TEXT)
            continue;
        uint64_t count = cursor_varint(&in);
        if (count > left || !read_column_texts(&in, texts, count))
            return false;
        column->heading.texts = texts;
        column->heading.text_count = (uint32_t)count;
        texts += count;
        left -= count;
    }
    return !in.overrun;
}

/* `row` holds the one before. */
static bool read_row(const struct table *table, struct cursor *words, uint64_t *row)
{
    bool sound = true;
    for (size_t word = ORDER_WORDS; word < table->row_words; word++) {
        uint64_t number = cursor_varint(&words[word]);
        enum word_coding coding = coding_of(table, word);
        row[word] = coding == AS_REVERSED     ? __builtin_bswap64(number)
                    : coding == AS_DIFFERENCE ? row[word] + number
                                              : number;
        sound &= !words[word].overrun;
    }
    for (size_t column = 0; column < table->count; column++)
        sound &= !has_text(table, row, column) ||
                 table_cell(table, row, column) < table->columns[column].heading.text_count;
    return sound;
}

bool row_decode(struct table *table, struct cursor bytes, uint64_t *samples, row_sink *sink, void *context,
                struct error *error)
{
    *samples = cursor_varint(&bytes);
    uint64_t rows = cursor_varint(&bytes), texts = cursor_varint(&bytes);
    struct cursor note = read_bytes(&bytes), *words = alloc_zeroed(table->row_words, sizeof *words);
    table->note.count = 0;
    buffer_add(&table->note, note.at, note.left);
    bool sound = texts <= MOST_TEXTS && read_texts(table, read_bytes(&bytes), texts), ok = true;
    for (size_t word = ORDER_WORDS; word < table->row_words; word++)
        words[word] = read_bytes(&bytes);
    sound &= !bytes.overrun;
    uint64_t *row = alloc_zeroed(table->row_words, sizeof *row);
    for (; ok && sound && rows; rows--)
        ok = !(sound = read_row(table, words, row)) || sink(context, row, error);
    free(row);
    free(words);
    if (!sound)
        error_format(error, "a result that it keeps is malformed");
    return ok && (sound || store_fail(table->session->store, error));
}
