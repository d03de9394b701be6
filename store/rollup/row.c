#include "store/rollup/row.h"

void rollup_row_write(const struct rollup_row *row, uint64_t last_key, struct buffer *out)
{
    size_t size = row->key & KEY_HAS_LATENCY ? (size_t)(row->end - row->latencies) : 0;
    uint8_t *start = buffer_room(out, ROLLUP_SLACK + size), *at = start;
    at = bytes_put_varint(at, row->key - last_key);
    at = bytes_put_varint(at, row->samples);
    at = bytes_put_varint(at, row->weight - row->samples);
    if (row->key & KEY_HAS_ISSUE)
        at = bytes_put_varint(at, row->issue);
    if (row->key & KEY_HAS_TRANSLATION)
        at = bytes_put_varint(at, row->translation);
    if (row->key & KEY_HAS_LATENCY) {
        at = bytes_put_varint(at, row->cycles);
        at = bytes_put_varint(at, row->longest);
        at = bytes_put_varint(at, size);
    }
    out->count += (size_t)(at - start);
    buffer_add(out, row->latencies, size);
}

bool rollup_row_read(struct rollup_row *row, const uint8_t **at, const uint8_t *end)
{
    const uint8_t *next = *at;
    uint64_t key = row->key += rollup_varint(&next), size = 0;
    row->samples = rollup_varint(&next);
    row->weight = row->samples + rollup_varint(&next);
    row->issue = key & KEY_HAS_ISSUE ? rollup_varint(&next) : 0;
    row->translation = key & KEY_HAS_TRANSLATION ? rollup_varint(&next) : 0;
    row->cycles = row->longest = 0;
    if (key & KEY_HAS_LATENCY) {
        row->cycles = rollup_varint(&next);
        row->longest = rollup_varint(&next);
        size = rollup_varint(&next);
    }
    if (next > end || size > (size_t)(end - next) || !row->samples)
        return false;
    row->latencies = next;
    row->end = *at = next + size;
    return true;
}

void latency_list_finish(struct latency_list *list, struct rollup_row *row)
{
    row->latencies = (const uint8_t *)list->bytes.at;
    row->end = list->bytes.count ? row->latencies + list->bytes.count : row->latencies;
    row->longest = list->longest;
    row->cycles = list->cycles;
    list->bytes.count = list->longest = list->cycles = list->count = 0;
}
