#include "decode/spe/packets/resync.h"

enum {
    TIMESTAMP_BYTES = 8,
    LONGEST_PACKET = 16,
};

struct record_outline {
    uint32_t seen; /* without the timestamp; 0 if there is no whole record */
    enum spe_field first;
    size_t size, end;
};

static struct record_outline outline_at(struct spe_reader *reader, size_t start)
{
    struct spe_record record = {0};
    start += spe_padding(reader->data + start, reader->size - start);
    struct spe_parse parse = spe_parse(reader, start, &record, NULL);
    reader->furthest = MAX(reader->furthest, MIN(parse.end + LONGEST_PACKET, reader->size));
    uint32_t seen = parse.outcome == SPE_WHOLE ? record.seen & ~(1U << SPE_TIMESTAMP) : 0;
    return (struct record_outline){seen, parse.first, parse.end - start, parse.end};
}

static bool has_pc(struct record_outline outline)
{
    return outline.seen >> SPE_PC & 1;
}

/* A tail hardly has the same fields and size as a whole record that follows. */
static bool has_matching_record(struct spe_reader *reader, struct record_outline outline)
{
    enum {
        MATCH_LOOKAHEAD = 200
    };
    struct record_outline later = outline;
    for (size_t i = 0; i < MATCH_LOOKAHEAD && later.seen; i++) {
        later = outline_at(reader, later.end);
        if (later.seen == outline.seen && later.first == outline.first && later.size == outline.size)
            return true;
    }
    return false;
}

/* What the next few records have in common. */
struct common_layout {
    size_t records;
    uint32_t seen;
    enum spe_field first; /* SPE_FIELDS if they differ */
};

enum {
    LOOKAHEAD = 4
};

static struct common_layout common_layout_from(struct spe_reader *reader, size_t start)
{
    struct record_outline later = outline_at(reader, start);
    struct common_layout common = {0, later.seen, later.seen ? later.first : SPE_FIELDS};
    for (; common.records < LOOKAHEAD && later.seen; later = outline_at(reader, later.end)) {
        common.records++;
        common.seen &= later.seen;
        common.first = later.first == common.first ? common.first : SPE_FIELDS;
    }
    return common;
}

static bool is_own(struct spe_reader *reader, struct record_outline outline)
{
    if (!has_pc(outline))
        return has_matching_record(reader, outline);
    /* A tail has none of the fields that its head had. What was read after the damage is less sure. */
    bool repeats = (outline.seen & reader->before_damage) ||
                   __builtin_popcount(outline.seen & reader->after_damage) >= 3;
    struct common_layout common = common_layout_from(reader, outline.end);
    bool conforms = common.records ? outline.first == common.first || !(common.seen & ~outline.seen)
                                   : outline.first == SPE_PC;
    return repeats || conforms || has_matching_record(reader, outline);
}

bool spe_is_own_record(struct spe_reader *reader, size_t start)
{
    return is_own(reader, outline_at(reader, start));
}

/* Hardware always writes a PC, and begins its records alike: a tail lacks the packet that they begin with. */
bool spe_is_first_record(struct spe_reader *reader, size_t start)
{
    struct record_outline outline = outline_at(reader, start);
    struct common_layout common = common_layout_from(reader, outline.end);
    bool lacks_beginning =
        common.records == LOOKAHEAD && common.first != SPE_FIELDS && !(outline.seen >> common.first & 1);
    return (has_pc(outline) && !lacks_beginning) || has_matching_record(reader, outline);
}

/* The first place before `limit` that follows what looks like an End or a Timestamp, and where a record of
 * its own starts; else `limit`. */
static size_t find_record(struct spe_reader *reader, size_t from, size_t limit)
{
    for (size_t next = from + 1; next < limit; next++) {
        bool after_end = reader->data[next - 1] == 0x01;
        bool after_timestamp =
            next > from + TIMESTAMP_BYTES && reader->data[next - 1 - TIMESTAMP_BYTES] == 0x71;
        if ((after_end || after_timestamp) && spe_is_own_record(reader, next))
            return next;
    }
    return limit;
}

/* Reading packets on from the damage usually finds its record's end, but may stop short or run over it. */
size_t spe_resynchronize(struct spe_reader *reader, size_t at, struct spe_record *damaged)
{
    size_t limit = MIN(reader->size, at + SPE_RECORD_REACH);
    reader->before_damage = damaged->seen;
    reader->after_damage = 0;
    struct spe_parse rest = spe_parse(reader, at + 1, damaged, NULL);
    if (rest.outcome != SPE_WHOLE)
        return find_record(reader, at, limit);
    size_t overrun = reader->before_damage >> SPE_PC & 1 ? find_record(reader, at, rest.end) : rest.end;
    if (overrun < rest.end)
        return overrun;
    reader->after_damage = damaged->seen;
    size_t next = rest.end + spe_padding(reader->data + rest.end, reader->size - rest.end);
    reader->furthest = MAX(reader->furthest, next);
    /* What follows may be damaged too, and is then a record to be counted. */
    bool credible = next == reader->size || spe_is_own_record(reader, next) ||
                    (reader->data[next] == 0xB0 && !outline_at(reader, next).seen);
    return credible ? rest.end : find_record(reader, at, limit);
}

uint64_t spe_records_in(const struct spe_reader *reader, size_t start, size_t end)
{
    enum {
        USUAL_SIZE = 64,
        LONG_PADDING = 32
    };
    size_t bytes = 0;
    while (start < end) {
        size_t zeros = spe_padding(reader->data + start, end - start), step = MAX(zeros, 1);
        bytes += zeros < LONG_PADDING ? step : 0;
        start += step;
    }
    return MAX(bytes / USUAL_SIZE, 1);
}

void spe_reader_find_start(struct spe_reader *reader)
{
    reader->at = spe_padding(reader->data, reader->size);
    reader->before_damage = reader->after_damage = 0;
    size_t from = reader->at, limit = MIN(reader->size, from + SPE_RECORD_REACH);
    /* A cut inside a timestamp leaves no sign of where its record ended. */
    for (; reader->at < limit && reader->at <= MAX(from, TIMESTAMP_BYTES); reader->at++)
        if (has_matching_record(reader, outline_at(reader, reader->at)))
            return;
    /* Where no two records match, the lack of a match says nothing. */
    struct record_outline first = outline_at(reader, from);
    bool plausible = is_own(reader, first) && !has_matching_record(reader, outline_at(reader, first.end));
    reader->at = plausible ? from : find_record(reader, from, limit);
}
