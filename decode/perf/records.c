#include "decode/perf/records.h"

#include "decode/os/file.h"
#include "decode/perf/events.h"

#include <errno.h>

enum {
    SMALLEST_READ = 4096,
    LARGEST_READ = 256 * 1024,
};

void perf_records_begin(struct perf_records *records, struct perf_file *file)
{
    *records = (struct perf_records){.file = file, .next = file->data_start, .end = file->data_end};
    records->window = alloc_resize(NULL, LARGEST_READ, 1);
}

void perf_records_begin_again(struct perf_records *records, struct perf_file *file, uint64_t start,
                              uint64_t end)
{
    perf_records_begin(records, file);
    records->again = true;
    records->next = start;
    records->end = end;
}

bool perf_records_end(struct perf_records *records, struct error *error)
{
    free(records->window);
    records->window = NULL;
    if (!records->again && records->file->too_many_events)
        return FAIL(error, "has more than %d events", EVENT_LIMIT);
    if (!records->again)
        perf_events_name(records->file);
    errno = records->failure;
    return !records->failure || FAIL_ERRNO(error, "cannot read");
}

/* The next `size` bytes. Reads grow while records follow each other, and start small again after a jump. */
static const uint8_t *peek(struct perf_records *records, size_t size)
{
    uint64_t left = records->end - records->next;
    uint64_t window_end = records->window_start + records->window_size;
    if (size > left) {
        records->damage = "the file ends inside a record";
        return NULL;
    }
    if (records->next + size > window_end) {
        size_t wanted = records->next <= window_end ? MIN(2 * records->window_size, LARGEST_READ) : 0;
        records->window_start = records->next;
        records->window_size = MIN(MAX(MAX(wanted, size), SMALLEST_READ), left);
        if (!file_read_at(records->file->fd, records->window, records->window_size, records->next)) {
            records->failure = errno;
            return NULL;
        }
    }
    return records->window + (records->next - records->window_start);
}

/* Where an event's id stands in a record's body, or SIZE_MAX. Without IDENTIFIER, perf requires all events
 * to have it in the same place. */
static size_t id_place(uint64_t fields, const struct perf_record *record)
{
    bool sample = record->type == PERF_RECORD_SAMPLE;
    uint64_t passed = sample ? PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR
                             : PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
    size_t distance = fields & PERF_SAMPLE_IDENTIFIER ? 0 : 8 * (size_t)__builtin_popcountll(fields & passed);
    if (!(fields & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)) || distance + 8 > record->body.left)
        return SIZE_MAX;
    return sample ? distance : record->body.left - 8 - distance;
}

/* What perf makes up itself has the id 0. A sample with any other that is not listed is of no known event. */
static const struct perf_event_attr *find_attr(struct perf_records *records, const struct perf_record *record)
{
    const struct perf_file *file = records->file;
    size_t place = file->attrs.count > 1 ? id_place(file->attrs.at[0].sample_type, record) : SIZE_MAX;
    uint64_t id = place == SIZE_MAX ? 0 : bytes_u64(record->body.at + place);
    if (place != SIZE_MAX && (!records->last_attr || records->last_id != id)) {
        records->last_id = id;
        records->last_attr = perf_file_attr(file, id);
    }
    const struct perf_event_attr *found = place == SIZE_MAX ? NULL : records->last_attr;
    return found || (id && record->type == PERF_RECORD_SAMPLE) ? found : file->attrs.at;
}

static void split_trailer(struct perf_record *record, uint64_t fields)
{
    fields &= PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU |
              PERF_SAMPLE_IDENTIFIER;
    size_t size = 8 * (size_t)__builtin_popcountll(fields);
    if (size > record->body.left) {
        cursor_take(&record->body, size);
        return;
    }
    record->body.left -= size;
    struct cursor in = {.at = record->body.at + record->body.left, .left = size};
    struct perf_trailer *trailer = &record->trailer;
    if (fields & PERF_SAMPLE_TID) {
        trailer->pid = cursor_i32(&in);
        trailer->tid = cursor_i32(&in);
    }
    trailer->timed = fields & PERF_SAMPLE_TIME;
    if (trailer->timed)
        trailer->time = cursor_u64(&in);
    cursor_take(&in, (fields & PERF_SAMPLE_ID ? 8U : 0) + (fields & PERF_SAMPLE_STREAM_ID ? 8U : 0));
    if (fields & PERF_SAMPLE_CPU)
        trailer->cpu = cursor_i32(&in);
}

static void take_description(struct perf_file *file, const struct perf_record *record)
{
    struct cursor in = record->body;
    if (record->type == RECORD_HEADER_ATTR && in.left >= 8) {
        size_t size = bytes_u32(in.at + 4);
        const uint8_t *attr = cursor_take(&in, size);
        if (attr)
            perf_file_add_event(file, (struct cursor){.at = attr, .left = size}, in);
    } else if (record->type == RECORD_HEADER_FEATURE) {
        uint64_t feature = cursor_u64(&in);
        file->bad_features += in.left && !perf_features_read(&file->features, feature, in);
    } else if (record->type == RECORD_HEADER_BUILD_ID) {
        struct cursor whole = {.at = record->bytes, .left = record->size};
        file->bad_features += !perf_features_read(&file->features, FEATURE_BUILD_ID, whole);
    } else {
        perf_events_take(file, record->type, in);
    }
}

static uint64_t payload_size(const struct perf_record *record)
{
    struct cursor in = record->body;
    if (record->type == RECORD_AUXTRACE)
        return cursor_u64(&in);
    /* Older versions of simpleperf keep the tracing data inside the record. */
    return record->type == RECORD_HEADER_TRACING_DATA && in.left <= 8 ? cursor_u32(&in) : 0;
}

bool perf_records_next(struct perf_records *records, struct perf_record *record)
{
    const uint8_t *bytes = records->next < records->end ? peek(records, RECORD_HEADER_SIZE) : NULL;
    if (!bytes)
        return false;
    uint16_t size = bytes_u16(bytes + 6);
    if (size < RECORD_HEADER_SIZE) {
        records->damage = "a record has an impossible size";
        return false;
    }
    bytes = peek(records, size);
    if (!bytes)
        return false;
    *record = (struct perf_record){
        .type = bytes_u32(bytes),
        .misc = bytes_u16(bytes + 4),
        .size = size,
        .offset = records->next,
        .bytes = bytes,
        .body = {.at = bytes + RECORD_HEADER_SIZE, .left = size - (size_t)RECORD_HEADER_SIZE},
        .trailer = {.pid = -1, .tid = -1, .cpu = -1},
    };
    if (record->type < RECORD_FIRST_USER_TYPE) {
        record->attr = find_attr(records, record);
    } else if (!records->again) {
        take_description(records->file, record);
        records->last_attr = NULL; /* the events may have moved */
    }
    if (record->type == PERF_RECORD_SAMPLE)
        record->body.overrun = !record->attr; /* which has it counted as bad */
    else if (record->attr && record->attr->sample_id_all)
        split_trailer(record, record->attr->sample_type);

    records->next += size;
    record->payload_size = payload_size(record);
    if (record->payload_size > records->end - records->next) {
        record->payload_size = records->end - records->next;
        records->damage = "the file ends inside trace data";
    }
    records->next += record->payload_size;
    return true;
}
