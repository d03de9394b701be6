#include "store/cache/keyed_records.h"

enum {
    RUN_WORDS = 1 << 17
};

static size_t entry_bytes(const struct keyed_records *records)
{
    return 8 * records->key_words + sizeof(struct record_place);
}

bool keyed_records_write(struct keyed_records *records, const void *bytes, size_t size, struct error *error)
{
    return temp_buffer_add(&records->bytes, bytes, size, error);
}

bool keyed_records_end(struct keyed_records *records, const uint64_t *key, struct error *error)
{
    uint64_t end = temp_buffer_size(&records->bytes);
    for (size_t i = 0; i < records->key_words; i++)
        VEC_PUSH(records->entries, key[i]);
    VEC_PUSH(records->entries, records->start);
    VEC_PUSH(records->entries, end - records->start);
    records->start = end;
    return records->entries.count < RUN_WORDS || keyed_records_commit(records, error);
}

static int by_key(const void *left, const void *right, void *records)
{
    return memcmp(left, right, 8 * ((const struct keyed_records *)records)->key_words);
}

bool keyed_records_commit(struct keyed_records *records, struct error *error)
{
    struct record_place run = {temp_buffer_size(&records->bytes), 8 * records->entries.count};
    size_t each = entry_bytes(records);
    bool ok = true;
    if (run.size)
        qsort_r(records->entries.at, run.size / each, each, by_key, records);
    for (size_t at = 0; ok && at < run.size; at += each)
        ok = temp_buffer_add(&records->bytes, (const char *)records->entries.at + at, each, error);
    if (ok)
        VEC_PUSH(records->runs, run);
    keyed_records_abandon(records);
    return ok;
}

void keyed_records_abandon(struct keyed_records *records)
{
    VEC_FREE(records->entries);
    temp_buffer_trim(&records->bytes);
    records->start = temp_buffer_size(&records->bytes);
}

bool keyed_records_find(const struct keyed_records *records, const uint64_t *key, struct record_place *place,
                        struct error *error)
{
    size_t each = entry_bytes(records), key_bytes = 8 * records->key_words;
    char *entry = alloc_zeroed(each, 1);
    bool ok = true;
    int order = 1;
    VEC_EACH (run, records->runs) {
        for (uint64_t low = 0, high = run->size / each; ok && order && low < high;) {
            uint64_t middle = (low + high) / 2;
            ok = temp_buffer_read(&records->bytes, run->offset + middle * each, each, entry, error);
            order = memcmp(entry, key, key_bytes);
            low = order < 0 ? middle + 1 : low;
            high = order > 0 ? middle : high;
        }
    }
    memcpy(place, entry + key_bytes, sizeof *place);
    free(entry);
    return ok && (!order || FAIL(error, "no such record is kept"));
}

void keyed_records_clear(struct keyed_records *records)
{
    temp_buffer_free(&records->bytes);
    VEC_FREE(records->entries);
    VEC_FREE(records->runs);
    records->start = 0;
}
