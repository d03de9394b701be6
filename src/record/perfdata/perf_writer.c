#include "record/perfdata/perf_writer.h"

#include "decode/os/file.h"
#include "decode/os/stopwatch.h"
#include "decode/spe/packets/packet.h"
#include "record/perfdata/preamble.h"
#include "record/synth/record_builder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    DATA_SIZE_AT = 48,
    FEATURE_BITS_AT = 72,
};

static bool fail(const struct perf_writer *writer, struct error *error)
{
    return FAIL_ERRNO(error, "cannot write %s", writer->path);
}

static bool append(struct perf_writer *writer, const void *bytes, size_t size, struct error *error)
{
    writer->size += size;
    return file_write(writer->fd, bytes, size) || fail(writer, error);
}

static bool flush(struct perf_writer *writer, struct error *error)
{
    size_t size = writer->records.count;
    writer->records.count = 0;
    return append(writer, writer->records.at, size, error);
}

static bool patch(const struct perf_writer *writer, off_t offset, uint64_t word, struct error *error)
{
    return pwrite(writer->fd, &word, sizeof word, offset) == sizeof word || fail(writer, error);
}

static void add_header(struct perf_writer *writer)
{
    const struct events *events = writer->events;
    struct buffer *out = &writer->records, ids = {0};
    uint64_t entry = perf_header_attr_size(events) + 16, table = entry * events->plan->events.count;
    writer->data_start = FILE_HEADER_SIZE + table + 8 * events->event_fds.count;
    buffer_text(out, "PERFILE2");
    buffer_add(out, (uint64_t[12]){FILE_HEADER_SIZE, entry, FILE_HEADER_SIZE, table, writer->data_start},
               FILE_HEADER_SIZE - 8);
    for (size_t event = 0; event < events->plan->events.count; event++) {
        perf_header_attr(events, event, out);
        record_builder_u64(out, FILE_HEADER_SIZE + table + ids.count);
        record_builder_u64(out, 8 * perf_header_ids(events, event, &ids));
    }
    buffer_add(out, ids.at, ids.count);
    buffer_free(&ids);
}

static bool is_being_recorded(const char *path)
{
    int fd = file_open_regular(path);
    bool locked = fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    if (fd >= 0)
        close(fd);
    return locked;
}

bool perf_writer_has_its_name(const struct perf_writer *writer)
{
    return file_is_named(writer->fd, writer->path);
}

bool perf_writer_create(struct perf_writer *writer, const char *path, struct perf_header *header,
                        struct error *error)
{
    *writer = (struct perf_writer){.events = header->events, .header = header, .path = path, .fd = -1};
    struct stat status;
    if (strcmp(path, "-") == 0 || (stat(path, &status) == 0 && !S_ISREG(status.st_mode)))
        return FAIL(error, "cannot record to %s: it must be a regular file", path);
    if (is_being_recorded(path))
        return FAIL(error, "another spescope is recording to %s; choose another name with -o", path);
    writer->temporary = alloc_format("%s.XXXXXX", path);
    writer->fd = mkostemp(writer->temporary, O_CLOEXEC);
    if (writer->fd < 0)
        return fail(writer, error);
    flock(writer->fd, LOCK_EX);
    add_header(writer);
    bool ok = flush(writer, error);
    preamble_records(header, &writer->records);
    writer->info_at = writer->size + writer->records.count;
    if (writer->events->plan->traces)
        aux_info_write(writer->events, NULL, &writer->records);
    return ok;
}

static bool set_aside(const char *path, const char *ending)
{
    char *from = alloc_format("%s%s", path, ending), *to = alloc_format("%s.old%s", path, ending);
    bool ok = rename(from, to) == 0 || errno == ENOENT;
    free(from);
    free(to);
    return ok;
}

bool perf_writer_publish(struct perf_writer *writer, struct error *error)
{
    if (!set_aside(writer->path, "") || rename(writer->temporary, writer->path) != 0)
        return fail(writer, error);
    set_aside(writer->path, ".log");
    free(writer->temporary);
    writer->temporary = NULL;
    return true;
}

/* perf refuses context packets in a thread's ring if there are times. They only repeat the ring's tid. */
static void add_without_contexts(struct buffer *out, const struct iovec parts[2], uint64_t position)
{
    size_t start = out->count;
    buffer_add(out, parts[0].iov_base, parts[0].iov_len); /* the ring itself cannot be written to */
    buffer_add(out, parts[1].iov_base, parts[1].iov_len);
    for (size_t at = start; at < out->count;) {
        struct spe_packet packet =
            spe_packet_parse((const uint8_t *)out->at + at, out->count - at, position + at - start);
        if (packet.type == SPE_PACKET_CONTEXT)
            memset(out->at + at, 0, packet.size);
        at += packet.size;
    }
}

bool perf_writer_add_trace(struct perf_writer *writer, size_t ring, uint64_t position,
                           const struct iovec parts[2], struct error *error)
{
    const struct event_ring *owner = &writer->events->rings.at[ring];
    struct buffer *out = &writer->records;
    uint64_t size = parts[0].iov_len + parts[1].iov_len, filler = -size % 8;
    VEC_PUSH(writer->traces, writer->size + out->count);
    size_t record = record_builder_begin(out, RECORD_AUXTRACE, 0);
    buffer_add(out, (uint64_t[]){size + filler, position, writer->traces.count}, 24);
    buffer_add(out, (int32_t[]){(int32_t)ring, owner->tid, owner->cpu, 0}, 16);
    record_builder_end(out, record);
    bool edited = owner->cpu < 0 && writer->events->plan->traces == AUX_ARM_SPE;
    if (edited)
        add_without_contexts(out, parts, position);
    bool ok = flush(writer, error);
    for (size_t i = 0; !edited && i < 2; i++)
        ok = ok && append(writer, parts[i].iov_base, parts[i].iov_len, error);
    buffer_add(out, &(uint64_t){0}, filler);
    return ok;
}

void perf_writer_add_build_ids(struct perf_writer *writer)
{
    const struct buffer *all = &writer->header->build_ids;
    if (all->count > writer->build_ids_written)
        buffer_add(&writer->records, all->at + writer->build_ids_written,
                   all->count - writer->build_ids_written);
    writer->build_ids_written = all->count;
}

void perf_writer_take_trace_id(struct perf_writer *writer, int cpu, uint8_t id)
{
    while (cpu >= 0 && writer->trace_ids.by_cpu.count <= (size_t)cpu)
        VEC_PUSH(writer->trace_ids.by_cpu, 0);
    if (cpu >= 0)
        writer->trace_ids.by_cpu.at[cpu] = id;
}

static bool rewrite_info(const struct perf_writer *writer, struct error *error)
{
    struct buffer info = {0};
    aux_info_write(writer->events, &writer->trace_ids, &info);
    bool ok = pwrite(writer->fd, info.at, info.count, (off_t)writer->info_at) == (ssize_t)info.count ||
              fail(writer, error);
    buffer_free(&info);
    return ok;
}

/* NTP steers CLOCK_MONOTONIC away from perf's clock. The note ends a round, as all notes do. */
static bool note_clocks_if_due(struct perf_writer *writer)
{
    const double every_seconds = 5;
    struct wall_clock_moment *moment = &writer->header->moment;
    if (!moment->monotonic || stopwatch_now() - (double)moment->monotonic / 1e9 < every_seconds ||
        !wall_clock_measure(moment))
        return false;
    perf_header_note_feature(writer->header, FEATURE_CLOCK_DATA, &writer->records);
    return true;
}

void perf_writer_end_round(struct perf_writer *writer, bool ends_snapshot)
{
    struct buffer *out = &writer->records;
    if (!ends_snapshot && note_clocks_if_due(writer))
        return;
    record_builder_end(out, ends_snapshot ? record_builder_begin_note(out, META_SNAPSHOT)
                                          : record_builder_begin(out, RECORD_FINISHED_ROUND, 0));
}

bool perf_writer_commit(struct perf_writer *writer, struct error *error)
{
    if (!flush(writer, error) || !patch(writer, DATA_SIZE_AT, writer->size - writer->data_start, error))
        return false;
    writer->committed = writer->size;
    return true;
}

static bool add_feature(const struct perf_writer *writer, unsigned feature, struct buffer *out)
{
    if (feature != FEATURE_AUXTRACE || !writer->traces.count)
        return perf_header_feature(writer->header, feature, true, out);
    record_builder_u64(out, writer->traces.count);
    VEC_EACH (offset, writer->traces)
        buffer_add(out, (uint64_t[]){*offset, AUXTRACE_RECORD_SIZE}, 16);
    return true;
}

bool perf_writer_finish(struct perf_writer *writer, struct error *error)
{
    if (!perf_writer_commit(writer, error) ||
        (writer->trace_ids.by_cpu.count && !rewrite_info(writer, error)))
        return false;
    struct buffer contents = {0};
    uint64_t ends[FEATURE_CLOCK_DATA + 2] = {0}, bits = 0, count = 0;
    for (unsigned feature = 0; feature <= FEATURE_CLOCK_DATA; feature++) {
        if (add_feature(writer, feature, &contents)) {
            bits |= UINT64_C(1) << feature;
            ends[++count] = contents.count;
        }
    }
    for (size_t i = 0; i < count; i++)
        buffer_add(&writer->records, (uint64_t[]){writer->size + 16 * count + ends[i], ends[i + 1] - ends[i]},
                   16);
    buffer_add(&writer->records, contents.at, contents.count);
    buffer_free(&contents);
    return flush(writer, error) && patch(writer, FEATURE_BITS_AT, bits, error);
}

void perf_writer_close(struct perf_writer *writer)
{
    if (writer->fd >= 0 && writer->temporary)
        unlink(writer->temporary);
    if (writer->fd >= 0)
        close(writer->fd);
    free(writer->temporary);
    buffer_free(&writer->records);
    VEC_FREE(writer->traces);
    VEC_FREE(writer->trace_ids.by_cpu);
}
