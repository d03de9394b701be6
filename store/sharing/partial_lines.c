#include "store/sharing/partial_lines.h"

#include "decode/base/hash.h"
#include "store/file/pack.h"
#include "store/query/columns.h"

/* In the part, a line is a hash of its key, and a word with its verdict below these flags. */
enum {
    VERDICT_MASK = 7,
    IS_POOLED = 8,
    IS_PARTIAL = 16,
};

_Static_assert(VERDICTS <= VERDICT_MASK + 1, "packs hold verdicts in three bits");

bool partial_lines_has(const struct contended_line *line)
{
    uint64_t samples = 0;
    for (size_t i = 0; i < line->access_count; i++)
        samples += line->accesses[i].samples;
    return line->lacks_users || samples > line->samples;
}

const char *partial_lines_mapping(struct session *session, const struct contended_line *line)
{
    return line->key[0] & 2 ? column_heading(session, COLUMN_MAPPING).texts[line->key[2]] : NULL;
}

static uint64_t hash_line(const struct contended_line *line, const char *mapping)
{
    const uint64_t words[] = {line->key[0], line->key[0] & 1 ? line->key[1] : 0,
                              mapping ? hash_bytes(mapping, strlen(mapping)) : 0, line->key[3]};
    return hash_words(words, LENGTH(words));
}

void partial_lines_encode(const struct contended_line *line, const char *mapping, struct buffer *out)
{
    buffer_varint(out, hash_line(line, mapping));
    buffer_varint(out, (uint64_t)line->verdict | (line->pooled || line->was_contended ? IS_POOLED : 0) |
                           (partial_lines_has(line) ? IS_PARTIAL : 0));
}

/* The capture's verdict is for all the time that the pack has. */
static bool chooses_times(const struct filter *filter)
{
    VEC_EACH (term, filter->terms)
        if (term->column == COLUMN_TIME || term->column == COLUMN_WALL_TIME ||
            term->column == COLUMN_SNAPSHOT)
            return true;
    return false;
}

static void overrule(struct contended_line *line, uint64_t word, bool keeps_verdict)
{
    enum verdict verdict =
        (word & VERDICT_MASK) < VERDICTS ? (enum verdict)(word & VERDICT_MASK) : VERDICT_UNCLEAR;
    line->was_contended = verdict || word & IS_POOLED;
    verdict = keeps_verdict ? verdict : VERDICT_UNCLEAR;
    line->lacks_users = true;
    line->sparse = line->in_turns = false;
    if (verdict && verdict == line->verdict)
        return;
    line->verdict = verdict;
    line->is_overruled = true;
    line->why = verdict ? "The capture's verdict; the pack lacks some who use the line."
                        : "The pack lacks some who use the line.";
    for (size_t i = 0; i < line->access_count; i++)
        line->accesses[i].evidence = VERDICT_UNCLEAR;
}

void partial_lines_overrule(struct session *session, const struct filter *filter,
                            struct contention *contention)
{
    const struct pack *pack = session->store->pack;
    struct cursor part = pack ? pack_part(pack, PART_LINE_VERDICTS, 0) : (struct cursor){0};
    if (!part.left)
        return;
    struct hash_index hashes = {.width = 1};
    VEC_EACH (line, contention->lines)
        hash_index_add(&hashes, &(uint64_t){hash_line(line, partial_lines_mapping(session, line))});
    /* Of a line that was not among the capture's busiest, nothing is known. */
    uint8_t *words = alloc_zeroed(hashes.count + 1, 1);
    memset(words, IS_PARTIAL, hashes.count);
    while (part.left && !part.overrun) {
        uint32_t number = hash_index_find(&hashes, &(uint64_t){cursor_varint(&part)});
        words[number == HASH_INDEX_NONE ? hashes.count : number] = (uint8_t)cursor_varint(&part);
    }
    VEC_EACH (line, contention->lines) {
        uint8_t word = words[hash_index_find(
            &hashes, &(uint64_t){hash_line(line, partial_lines_mapping(session, line))})];
        if (word & IS_PARTIAL)
            overrule(line, word, !chooses_times(filter));
    }
    free(words);
    hash_index_free(&hashes);
}
