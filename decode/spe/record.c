#include "decode/spe/record.h"

#include "decode/spe/packet.h"

enum outcome {
    WHOLE,
    BAD_PACKET,
    REPEATED, /* a field came twice, so two records have run together */
    UNFINISHED,
};

struct parse {
    enum outcome outcome;
    size_t end; /* after a whole record, else at the offending packet */
    enum spe_field first, repeated;
};

static enum spe_field field_of(const struct spe_packet *packet)
{
    switch (packet->type) {
    case SPE_PACKET_TIMESTAMP: return SPE_TIMESTAMP;
    case SPE_PACKET_EVENTS: return SPE_EVENTS;
    case SPE_PACKET_SOURCE: return SPE_SOURCE;
    case SPE_PACKET_OPERATION: return SPE_OPERATION;
    case SPE_PACKET_ADDRESS: return packet->index < 4 ? SPE_PC + packet->index : SPE_FIELDS;
    case SPE_PACKET_COUNTER: return packet->index < 3 ? SPE_TOTAL + packet->index : SPE_FIELDS;
    case SPE_PACKET_CONTEXT: return packet->index < 2 ? SPE_CONTEXT_EL1 + packet->index : SPE_FIELDS;
    default: return SPE_FIELDS;
    }
}

/* Adds the packets from `start` to `record`, and to `layout` unless that is NULL. */
static struct parse parse_packets(const struct spe_reader *reader, size_t start, struct spe_record *record,
                                  struct spe_layout *layout)
{
    struct parse parse = {.outcome = UNFINISHED, .end = start, .first = SPE_FIELDS};
    size_t limit = MIN(reader->size, start + SPE_LOOKAHEAD / 4);
    while (parse.end < limit) {
        struct spe_packet packet =
            spe_packet_parse(reader->data + parse.end, limit - parse.end, reader->position + parse.end);
        enum spe_field field = field_of(&packet);
        if (packet.type == SPE_PACKET_BAD || (field != SPE_FIELDS && spe_has(record, field))) {
            parse.outcome = field == SPE_FIELDS ? BAD_PACKET : REPEATED;
            parse.repeated = field;
            break;
        }
        if (field != SPE_FIELDS) {
            parse.first = record->seen ? parse.first : field;
            record->fields[field] =
                field == SPE_OPERATION ? packet.payload << 8 | packet.index : packet.payload;
            record->seen |= 1U << field;
        }
        if (layout)
            spe_layout_add(layout, &packet, field, reader->data + parse.end);
        parse.end += packet.size;
        if (packet.type == SPE_PACKET_END || packet.type == SPE_PACKET_TIMESTAMP) {
            parse.outcome = WHOLE;
            break;
        }
    }
    return parse;
}

static bool record_starts_at(const struct spe_reader *reader, size_t start)
{
    struct spe_record record = {0};
    return parse_packets(reader, start, &record, NULL).outcome == WHOLE && spe_has(&record, SPE_PC);
}

/* The first place before `limit` that follows what looks like an End or a Timestamp, and where a sound record
 * starts; else `limit`. */
static size_t find_record(const struct spe_reader *reader, size_t from, size_t limit)
{
    for (size_t next = from + 1; next < limit; next++) {
        bool after_end = reader->data[next - 1] == 0x01;
        bool after_timestamp = next >= from + 9 && reader->data[next - 9] == 0x71;
        if ((after_end || after_timestamp) && record_starts_at(reader, next))
            return next;
    }
    return limit;
}

static bool could_start_record(const struct spe_reader *reader, size_t at, size_t limit)
{
    at += spe_padding(reader->data + at, limit - at);
    return at == limit || reader->data[at] == 0xB0 || record_starts_at(reader, at);
}

/* Where to go on after damage at `at`: past the damaged record's End or Timestamp. Reading packets on from
 * the damage usually finds it. But that may take payload for headers, and so stop short or run over it. */
static size_t resynchronize(const struct spe_reader *reader, size_t at, struct spe_record *damaged)
{
    size_t limit = MIN(reader->size, at + SPE_LOOKAHEAD / 4);
    bool had_pc = spe_has(damaged, SPE_PC);
    struct parse rest = parse_packets(reader, at + 1, damaged, NULL);
    if (rest.outcome != WHOLE || !could_start_record(reader, rest.end, MAX(limit, rest.end)))
        return find_record(reader, at, limit);
    /* Before the PC has come, a "record" in between could be just the tail of the damaged one. */
    return had_pc ? find_record(reader, at, rest.end) : rest.end;
}

/* Hardware always writes a PC. Where a record may have lost its beginning, one without a PC has. */
static bool is_fragment(const struct spe_reader *reader, const struct spe_record *record)
{
    bool empty = (record->seen & ~(1U << SPE_TIMESTAMP)) == 0;
    return empty || (reader->state != SPE_IN_STEP && !spe_has(record, SPE_PC));
}

/* The general decoder: one record, packet by packet. Returns whether it was a sound one. */
static bool read_slowly(struct spe_reader *reader, struct spe_record *record, struct spe_layout *layout)
{
    *record = (struct spe_record){.at = (uint32_t)reader->at};
    struct parse parse = parse_packets(reader, reader->at, record, layout);
    reader->at = parse.end;
    if (parse.outcome == WHOLE && !is_fragment(reader, record)) {
        reader->state = SPE_IN_STEP;
        return true;
    }
    bool next_has_begun = parse.outcome == REPEATED && parse.repeated == SPE_PC && parse.first == SPE_PC;
    bool counted = reader->state == SPE_AFTER_DAMAGE && !spe_has(record, SPE_PC);
    if (parse.outcome == WHOLE || parse.outcome == UNFINISHED || next_has_begun) {
        bool only_alignment =
            parse.outcome == UNFINISHED && !record->seen && reader->data[record->at] >> 2 == 8;
        reader->fragments += !counted && !only_alignment;
    } else {
        reader->bad_packets += !counted || parse.outcome == BAD_PACKET;
        reader->at = resynchronize(reader, parse.end, record);
    }
    reader->state = SPE_AFTER_DAMAGE;
    return false;
}

static bool read_and_learn(struct spe_reader *reader, struct spe_record *record)
{
    if (reader->reference || !spe_layouts_worth_learning(&reader->layouts))
        return read_slowly(reader, record, NULL);
    struct spe_layout layout = {0};
    bool sound = read_slowly(reader, record, &layout);
    if (sound && spe_has(record, SPE_PC))
        spe_layouts_learn(&reader->layouts, &layout);
    return sound;
}

void spe_reader_restart(struct spe_reader *reader, uint64_t position)
{
    reader->size = reader->at = 0;
    reader->position = position;
    reader->last = false;
    reader->state = SPE_AT_START;
}

size_t spe_reader_read(struct spe_reader *reader, struct spe_record *records, size_t room)
{
    size_t stop = reader->last ? reader->size : reader->size - MIN(reader->size, SPE_LOOKAHEAD);
    size_t fast_stop = MIN(stop, reader->size - MIN(reader->size, SPE_LAYOUT_REACH));
    size_t count = 0;
    while (count < room && reader->at < stop) {
        size_t matched = spe_layouts_read(&reader->layouts, reader->data, &reader->at, fast_stop,
                                          records + count, room - count);
        count += matched;
        if (matched)
            reader->state = SPE_IN_STEP;
        if (count == room || reader->at >= stop)
            break;
        if (reader->data[reader->at] == 0)
            reader->at += spe_padding(reader->data + reader->at, stop - reader->at);
        else
            count += read_and_learn(reader, &records[count]);
    }
    return count;
}
