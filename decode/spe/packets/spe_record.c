#include "decode/spe/packets/spe_record.h"

#include "decode/spe/packets/resync.h"

static bool is_sound(struct spe_reader *reader, const struct spe_record *record)
{
    if (reader->state == SPE_IN_STEP)
        return record->seen & ~(1U << SPE_TIMESTAMP);
    return (reader->state == SPE_AT_START ? spe_is_first_record : spe_is_own_record)(reader, record->at);
}

/* The general decoder: one record, packet by packet. Returns whether it was a sound one. */
static bool read_slowly(struct spe_reader *reader, struct spe_record *record, struct spe_layout *layout)
{
    *record = (struct spe_record){.at = (uint32_t)reader->at};
    struct spe_parse parse = spe_parse(reader, reader->at, record, layout);
    bool sound = parse.outcome == SPE_WHOLE && is_sound(reader, record);
    bool next_has_begun = parse.outcome == SPE_REPEATED && parse.repeated == SPE_PC && parse.first == SPE_PC;
    bool only_alignment =
        parse.outcome == SPE_UNFINISHED && !record->seen && reader->data[record->at] >> 2 == 8;
    reader->at = parse.end;
    reader->state = SPE_IN_STEP;
    if (parse.outcome == SPE_WHOLE || parse.outcome == SPE_UNFINISHED || next_has_begun) {
        reader->fragments += !sound && !only_alignment;
        return sound;
    }
    reader->at = spe_resynchronize(reader, parse.end, record);
    reader->bad_packets += spe_records_in(reader, record->at, reader->at);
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

static void put_record(const struct spe_record *record, struct spe_records *records, size_t i)
{
    const uint64_t *fields = record->fields;
    records->pc[i] = fields[SPE_PC];
    records->target[i] = fields[SPE_TARGET];
    records->vaddr[i] = fields[SPE_VADDR];
    records->paddr[i] = fields[SPE_PADDR];
    records->timestamp[i] = fields[SPE_TIMESTAMP];
    records->events[i] = fields[SPE_EVENTS];
    records->context[i] = (uint32_t)fields[spe_context_field(record->seen)];
    records->at[i] = record->at;
    records->total[i] = (uint16_t)fields[SPE_TOTAL];
    records->issue[i] = (uint16_t)fields[SPE_ISSUE];
    records->xlat[i] = (uint16_t)fields[SPE_XLAT];
    records->operation[i] = (uint16_t)fields[SPE_OPERATION];
    records->source[i] = (uint16_t)fields[SPE_SOURCE];
    records->seen[i] = (uint16_t)record->seen;
}

void spe_reader_restart(struct spe_reader *reader, uint64_t position)
{
    reader->size = reader->at = 0;
    reader->position = position;
    reader->last = false;
    reader->state = SPE_AT_START;
}

size_t spe_reader_read(struct spe_reader *reader, struct spe_records *records)
{
    size_t stop = reader->last ? reader->size : reader->size - MIN(reader->size, SPE_LOOKAHEAD);
    size_t fast_stop = MIN(stop, reader->size - MIN(reader->size, SPE_LAYOUT_REACH));
    size_t count = 0;
    while (count < SPE_GROUP && reader->at < stop) {
        if (reader->state == SPE_IN_STEP)
            count = spe_layouts_read(&reader->layouts, reader->data, &reader->at, fast_stop, records, count);
        if (count == SPE_GROUP || reader->at >= stop)
            break;
        struct spe_record record;
        size_t start = reader->furthest = reader->at;
        if (reader->data[reader->at] == 0)
            reader->at += spe_padding(reader->data + reader->at, stop - reader->at);
        else if (read_and_learn(reader, &record))
            put_record(&record, records, count++);
        reader->looked_far |= reader->furthest - start >= SPE_LOOKAHEAD;
    }
    return count;
}
