#include "store/viewers/perfetto_packets.h"

#include "store/viewers/protobuf.h"

/* clang-format off */
enum { TRACE_PACKET = 1 };
enum { PACKET_TIME = 8, PACKET_SEQUENCE = 10, PACKET_EVENT, PACKET_INTERNED, PACKET_FLAGS, PACKET_TRACK = 60 };
enum { TRACK_UUID = 1, TRACK_NAME, TRACK_PROCESS, TRACK_THREAD, TRACK_PARENT };
enum { TASK_PID = 1, THREAD_TID, THREAD_NAME = 5, PROCESS_NAME };
enum { EVENT_ARGUMENT = 4, EVENT_TYPE = 9, EVENT_NAME_IID, EVENT_TRACK, EVENT_NAME = 23, EVENT_STACK_IID = 56 };
enum { ARGUMENT_NAME_IID = 1, ARGUMENT_UNSIGNED = 3, ARGUMENT_POINTER = 7, ARGUMENT_TEXT_IID = 17 };
enum { INTERNED_EVENT_NAME = 2, INTERNED_ARGUMENT_NAME, INTERNED_FUNCTION = 5, INTERNED_FRAME, INTERNED_STACK,
       INTERNED_SOURCE_FILE = 18, INTERNED_ARGUMENT_TEXT = 29 };
enum { ENTRY_IID = 1, ENTRY_TEXT, STACK_FRAME = 2, FRAME_FUNCTION = 2, FRAME_FILE = 5, FRAME_LINE };
enum { ONLY_SEQUENCE = 1, NEEDS_INTERNED_STATE = 2 };
/* clang-format on */

struct perfetto_packets perfetto_packets_create(struct document *document, const struct frame_table *frames)
{
    buffer_text(&document->text, PERFETTO_MAGIC);
    return (struct perfetto_packets){document, frames, PERFETTO_CAPTURE_TRACK, .known.width = 3,
                                     .has_stack = alloc_zeroed(frame_table_path_count(frames), sizeof(bool))};
}

void perfetto_packets_free(struct perfetto_packets *packets)
{
    buffer_free(&packets->event);
    buffer_free(&packets->interned);
    buffer_free(&packets->text);
    hash_index_free(&packets->known);
    free(packets->has_stack);
    VEC_FREE(packets->path.all);
}

/* The descriptor's other fields are in `text`. */
static uint64_t write_track(struct perfetto_packets *packets)
{
    struct buffer *out = &packets->document->text;
    protobuf_number(&packets->text, TRACK_UUID, ++packets->tracks);
    size_t packet = protobuf_begin(out, TRACE_PACKET);
    protobuf_number(out, PACKET_SEQUENCE, ONLY_SEQUENCE);
    protobuf_bytes(out, PACKET_TRACK, &packets->text);
    protobuf_end(out, packet);
    return packets->tracks;
}

uint64_t perfetto_track(struct perfetto_packets *packets, uint64_t parent, const char *name)
{
    packets->text.count = 0;
    protobuf_string(&packets->text, TRACK_NAME, name);
    protobuf_number(&packets->text, TRACK_PARENT, parent);
    return write_track(packets);
}

static uint64_t write_task_track(struct perfetto_packets *packets, int64_t pid, int64_t tid, const char *name)
{
    struct buffer *fields = &packets->text;
    fields->count = 0;
    size_t task = protobuf_begin(fields, tid == ABSENT ? TRACK_PROCESS : TRACK_THREAD);
    protobuf_number(fields, TASK_PID, (uint64_t)pid);
    if (tid != ABSENT)
        protobuf_number(fields, THREAD_TID, (uint64_t)tid);
    if (name)
        protobuf_string(fields, tid == ABSENT ? PROCESS_NAME : THREAD_NAME, name);
    protobuf_end(fields, task);
    return write_track(packets);
}

uint64_t perfetto_process_track(struct perfetto_packets *packets, int64_t pid, const char *name)
{
    return write_task_track(packets, pid, ABSENT, name);
}

uint64_t perfetto_thread_track(struct perfetto_packets *packets, int64_t pid, int64_t tid, const char *name)
{
    return write_task_track(packets, pid, tid, name);
}

/* Gives the iid of a key, and returns whether the key is new. */
static bool number_entry(struct perfetto_packets *packets, unsigned field, uint64_t one, uint64_t other,
                         uint64_t *iid)
{
    uint32_t known = packets->known.count;
    *iid = 1 + (uint64_t)hash_index_add(&packets->known, (uint64_t[]){field, one, other});
    return *iid > known;
}

static void write_text_entry(struct perfetto_packets *packets, unsigned field, uint64_t iid, const char *text)
{
    size_t entry = protobuf_begin(&packets->interned, field);
    protobuf_number(&packets->interned, ENTRY_IID, iid);
    protobuf_string(&packets->interned, ENTRY_TEXT, text);
    protobuf_end(&packets->interned, entry);
}

/* The text outlasts the export, so its address stands for it. */
static uint64_t intern_text(struct perfetto_packets *packets, unsigned field, const char *text)
{
    uint64_t iid;
    if (number_entry(packets, field, (uintptr_t)text, 0, &iid))
        write_text_entry(packets, field, iid, text);
    return iid;
}

static uint64_t intern_frame(struct perfetto_packets *packets, struct path_frame frame)
{
    struct frame_details details = frame_table_describe(packets->frames, frame);
    uint64_t function =
        intern_text(packets, INTERNED_FUNCTION, packets->frames->functions.at[frame.function].label);
    uint64_t iid, file = details.file ? intern_text(packets, INTERNED_SOURCE_FILE, details.file) : 0;
    if (!number_entry(packets, INTERNED_FRAME, function, file << 32 | details.line, &iid))
        return iid;
    size_t entry = protobuf_begin(&packets->interned, INTERNED_FRAME);
    protobuf_number(&packets->interned, ENTRY_IID, iid);
    protobuf_number(&packets->interned, FRAME_FUNCTION, function);
    if (file) {
        protobuf_number(&packets->interned, FRAME_FILE, file);
        protobuf_number(&packets->interned, FRAME_LINE, details.line);
    }
    protobuf_end(&packets->interned, entry);
    return iid;
}

void perfetto_start(struct perfetto_packets *packets, enum perfetto_event_type type, uint64_t track,
                    uint64_t time)
{
    packets->event.count = packets->interned.count = 0;
    packets->time = time;
    protobuf_number(&packets->event, EVENT_TYPE, type);
    protobuf_number(&packets->event, EVENT_TRACK, track);
}

void perfetto_name(struct perfetto_packets *packets, const char *name)
{
    protobuf_string(&packets->event, EVENT_NAME, name);
}

void perfetto_name_function(struct perfetto_packets *packets, uint32_t function)
{
    protobuf_number(&packets->event, EVENT_NAME_IID,
                    intern_text(packets, INTERNED_EVENT_NAME, packets->frames->functions.at[function].label));
}

/* Perfetto has the outermost frame first. */
void perfetto_stack(struct perfetto_packets *packets, size_t path)
{
    protobuf_number(&packets->event, EVENT_STACK_IID, path);
    if (packets->has_stack[path])
        return;
    packets->has_stack[path] = true;
    packets->text.count = 0;
    protobuf_number(&packets->text, ENTRY_IID, path);
    frame_table_expand(packets->frames, path, &packets->path);
    for (size_t i = packets->path.all.count; i--;)
        protobuf_number(&packets->text, STACK_FRAME, intern_frame(packets, packets->path.all.at[i]));
    protobuf_bytes(&packets->interned, INTERNED_STACK, &packets->text);
}

void perfetto_argument(struct perfetto_packets *packets, enum column column, const struct heading *heading,
                       uint64_t cell)
{
    unsigned field = heading->type == CELL_ADDRESS    ? ARGUMENT_POINTER
                     : cell_is_numeric(heading->type) ? ARGUMENT_UNSIGNED
                                                      : ARGUMENT_TEXT_IID;
    uint64_t value = cell;
    if (field == ARGUMENT_TEXT_IID && number_entry(packets, INTERNED_ARGUMENT_TEXT, column, cell, &value)) {
        packets->text.count = 0;
        cell_write(heading, cell, &packets->text);
        write_text_entry(packets, INTERNED_ARGUMENT_TEXT, value, buffer_string(&packets->text));
    }
    size_t argument = protobuf_begin(&packets->event, EVENT_ARGUMENT);
    protobuf_number(&packets->event, ARGUMENT_NAME_IID,
                    intern_text(packets, INTERNED_ARGUMENT_NAME, heading->name));
    protobuf_number(&packets->event, field, value);
    protobuf_end(&packets->event, argument);
}

bool perfetto_finish(struct perfetto_packets *packets, struct error *error)
{
    struct buffer *out = &packets->document->text;
    size_t packet = protobuf_begin(out, TRACE_PACKET);
    protobuf_number(out, PACKET_TIME, packets->time);
    protobuf_number(out, PACKET_SEQUENCE, ONLY_SEQUENCE);
    protobuf_number(out, PACKET_FLAGS, NEEDS_INTERNED_STATE);
    if (packets->interned.count)
        protobuf_bytes(out, PACKET_INTERNED, &packets->interned);
    protobuf_bytes(out, PACKET_EVENT, &packets->event);
    protobuf_end(out, packet);
    packets->events++;
    return document_flush(packets->document, error);
}

bool perfetto_end_slice(struct perfetto_packets *packets, uint64_t track, uint64_t time, struct error *error)
{
    perfetto_start(packets, PERFETTO_END, track, time);
    return perfetto_finish(packets, error);
}
