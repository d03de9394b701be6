#include "decode/jit/jitdump_lines.h"

#include "decode/base/search.h"
#include "decode/base/text.h"
#include "decode/os/file.h"

enum {
    ENTRIES_AT = 32,
    ENTRY_BYTES = 16, /* up to the file's name */
    LONGEST_RECORD = 8 << 20,
    ROWS_KEPT = 1 << 18,
    V8_ADDRESS_EXCESS = 0x40, /* it adds the size of the ELF header that perf inject once put before code */
};

#define SAME_FILE "\xff"

struct debug_record {
    const struct jitdump_header *header;
    const char *bytes; /* followed by a NUL */
    size_t size;
    uint64_t base, code_size;
    const char *function;
    const char *own_script; /* V8: what the first entry has for a file name */
};

static uint64_t offset_at(const struct debug_record *record, size_t entry)
{
    return jitdump_u64(record->header, record->bytes + entry) - record->base;
}

static bool is_text(const char *name)
{
    while (*name)
        if (!text_is_printable(text_next(&name)))
            return false;
    return true;
}

/* Where the entry after that with this name starts. V8's names may hold NULs, so there it is the next place
 * that has an address in the code. */
static size_t next_entry(const struct debug_record *record, size_t name)
{
    size_t next = name;
    do
        next += strlen(record->bytes + next) + 1;
    while (record->header->by_v8 && next + ENTRY_BYTES < record->size &&
           offset_at(record, next) > record->code_size);
    return next;
}

/* From "JS:*name /path/script.js:LINE:COLUMN", if the path has that length; else NULL. */
static char *script_of(const char *function, size_t length)
{
    const char *column = strrchr(function, ':');
    const char *end = column ? memrchr(function, ':', (size_t)(column - function)) : NULL;
    return end && (size_t)(end - function) > length && *(end - length - 1) == ' '
               ? alloc_substring(end - length, length)
               : NULL;
}

/* For a script whose name it holds in pieces, V8 writes as many bytes of its heap instead. Those of the first
 * entry stand for the script in the function's name; others are of scripts that were inlined. */
static char *mend_name(const struct debug_record *record, size_t name)
{
    size_t first = ENTRIES_AT + ENTRY_BYTES, length = next_entry(record, first) - first - 1;
    bool same =
        length <= record->size - name && memcmp(record->bytes + name, record->own_script, length) == 0;
    return same ? script_of(record->function, length) : NULL;
}

static const char *file_at(struct jitdump_lines *lines, const struct debug_record *record, size_t name,
                           size_t next)
{
    const char *text = record->bytes + name;
    bool garbled = record->header->by_v8 && (!is_text(text) || name + strlen(text) + 1 != next);
    char *mended = garbled ? mend_name(record, name) : NULL;
    if (garbled ? !mended : !*text)
        return NULL;
    uint32_t number = string_pool_add(&lines->files, garbled ? mended : text);
    free(mended);
    return string_pool_text(&lines->files, number);
}

static void read_entries(struct jitdump_lines *lines, const struct debug_record *record, uint64_t count)
{
    const char *file = NULL;
    for (size_t at = ENTRIES_AT, order = 0; order < count && at + ENTRY_BYTES < record->size; order++) {
        size_t name = at + ENTRY_BYTES, next = next_entry(record, name);
        if (next > record->size)
            return;
        if (strcmp(record->bytes + name, SAME_FILE) != 0 || record->header->by_v8)
            file = file_at(lines, record, name, next);
        uint32_t line = jitdump_u32(record->header, record->bytes + at + 8);
        VEC_PUSH(lines->rows,
                 (struct jit_line){offset_at(record, at), line && line <= INT32_MAX ? file : NULL, line,
                                   (uint32_t)order});
        at = next;
    }
}

/* V8 gives interpreted (~) and baseline (^) code the table of its bytecode, whose offsets are not the code's.
 */
static bool has_bytecode_offsets(const char *function)
{
    const char *colon = strchr(function, ':');
    return colon && (colon[1] == '~' || colon[1] == '^');
}

static void read_rows(struct jitdump_lines *lines, struct jitdump *dump, const struct jit_load *load)
{
    const char *function = jitdump_function(dump, (size_t)(load - dump->loads.at))->name;
    uint64_t offset = (uint64_t)load->record - load->lines;
    size_t size = jitdump_record_size(dump, offset);
    if (size <= ENTRIES_AT + ENTRY_BYTES || size > LONGEST_RECORD ||
        (dump->header.by_v8 && has_bytecode_offsets(function)))
        return;
    char *bytes = alloc_zeroed(size + 1, 1);
    if (file_read_at(dump->fd, bytes, size, offset)) {
        uint64_t base = jitdump_u64(&dump->header, bytes + 16) + (dump->header.by_v8 ? V8_ADDRESS_EXCESS : 0);
        struct debug_record record = {
            &dump->header, bytes, size, base, load->size, function, bytes + ENTRIES_AT + ENTRY_BYTES};
        read_entries(lines, &record, jitdump_u64(&dump->header, bytes + 24));
    }
    free(bytes);
}

static int by_offset(const void *left, const void *right)
{
    const struct jit_line *a = left, *b = right;
    return a->offset != b->offset ? COMPARE(a->offset, b->offset) : COMPARE(a->order, b->order);
}

static uint32_t table_of(struct jitdump_lines *lines, struct jitdump *dump, const struct jit_load *load)
{
    uint64_t key = load->record;
    lines->loads.width = 1;
    if (lines->rows.count > ROWS_KEPT && hash_index_find(&lines->loads, &key) == HASH_INDEX_NONE) {
        hash_index_reset(&lines->loads);
        lines->rows.count = lines->ends.count = 0;
    }
    uint32_t table = hash_index_add(&lines->loads, &key);
    if (table < lines->ends.count)
        return table;
    size_t first = lines->rows.count;
    read_rows(lines, dump, load);
    if (lines->rows.count > first)
        qsort(lines->rows.at + first, lines->rows.count - first, sizeof *lines->rows.at, by_offset);
    VEC_PUSH(lines->ends, lines->rows.count);
    return table;
}

struct jit_line jitdump_lines_find(struct jitdump_lines *lines, struct jitdump *dump, uint32_t version,
                                   uint64_t address)
{
    const struct jit_load *load = jitdump_code_at(dump, version, address, &(uint64_t){0});
    if (!load || !load->lines)
        return (struct jit_line){0};
    uint32_t table = table_of(lines, dump, load);
    size_t first = table ? lines->ends.at[table - 1] : 0, count = lines->ends.at[table] - first;
    const struct jit_line *rows = count ? lines->rows.at + first : NULL;
    size_t after = rows ? UPPER_BOUND(rows, count, offset, address - load->address) : 0;
    return after && rows[after - 1].file ? rows[after - 1] : (struct jit_line){0};
}

void jitdump_lines_free(struct jitdump_lines *lines)
{
    string_pool_free(&lines->files);
    hash_index_free(&lines->loads);
    VEC_FREE(lines->ends);
    VEC_FREE(lines->rows);
}
