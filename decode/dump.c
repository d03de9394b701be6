#include "decode/dump.h"

#include "base/file.h"
#include "base/text.h"
#include "decode/perf/notes.h"
#include "decode/perf/sample.h"
#include "decode/spe/packet.h"

#include <inttypes.h>
#include <sys/stat.h>

enum {
    WINDOW_BYTES = 64 * 1024,
    LONGEST_PACKET = 16,
};

struct dump {
    int fd;
    uint32_t aux_kind;
    struct output *output;
    struct buffer text;
};

static bool flush(struct dump *dump, size_t threshold, struct error *error)
{
    if (dump->text.count < threshold)
        return true;
    size_t size = dump->text.count;
    dump->text.count = 0;
    return output_write(dump->output, dump->text.at, size, error);
}

static void list_packet(struct buffer *text, uint64_t offset, const uint8_t *bytes,
                        const struct spe_packet *packet)
{
    enum {
        SHOWN = 10
    };
    size_t shown = MIN(packet->size, SHOWN);
    buffer_format(text, "  %08" PRIx64 ":  ", offset);
    for (size_t i = 0; i < shown; i++)
        buffer_add(text, (char[]){"0123456789abcdef"[bytes[i] >> 4], "0123456789abcdef"[bytes[i] & 15], ' '},
                   3);
    buffer_repeat(text, "   ", SHOWN - shown);
    buffer_char(text, ' ');
    spe_packet_describe(packet, text);
    buffer_char(text, '\n');
}

static bool list_packets(struct dump *dump, uint64_t offset, uint64_t size, uint64_t position,
                         struct error *error)
{
    uint8_t window[WINDOW_BYTES];
    for (uint64_t done = 0; done < size;) {
        size_t held = MIN(sizeof window, size - done), at = 0;
        if (!file_read_at(dump->fd, window, held, offset + done))
            return FAIL_ERRNO(error, "cannot read the trace");
        for (size_t stop = done + held == size ? held : held - LONGEST_PACKET; at < stop;) {
            struct spe_packet packet = spe_packet_parse(window + at, held - at, position + done + at);
            list_packet(&dump->text, offset + done + at, window + at, &packet);
            at += packet.size;
        }
        done += at;
        if (!flush(dump, WINDOW_BYTES, error))
            return false;
    }
    return true;
}

static void list_task(struct buffer *text, const char *role, struct perf_task task)
{
    buffer_format(text, " %s=%d/%d", role, task.pid, task.tid);
}

static void list_name(struct buffer *text, struct perf_record *record)
{
    char *name = perf_read_text(record);
    buffer_char(text, ' ');
    text_escape(text, name);
    free(name);
}

static void list_mmap(struct buffer *text, struct perf_record *record)
{
    struct perf_mmap map = perf_read_mmap(record);
    list_task(text, "task", map.task);
    buffer_format(text, " start=0x%" PRIx64 " length=0x%" PRIx64 " offset=0x%" PRIx64, map.start, map.length,
                  map.file_offset);
    if (build_id_known(&map.build_id))
        buffer_format(text, " build_id=%s", build_id_to_text(&map.build_id).text);
    list_name(text, record);
}

static void list_aux(struct buffer *text, struct perf_aux aux)
{
    static const char *const flags[] = {" truncated", " overwrite", " partial", " collision"};
    buffer_format(text, " offset=0x%" PRIx64 " bytes=%" PRIu64, aux.offset, aux.size);
    for (size_t i = 0; i < LENGTH(flags); i++)
        buffer_text(text, aux.flags >> i & 1 ? flags[i] : "");
}

static void list_body(struct dump *dump, struct perf_record *record)
{
    struct buffer *text = &dump->text;
    uint32_t type = record->type;
    if (type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2) {
        list_mmap(text, record);
    } else if (type == PERF_RECORD_COMM) {
        list_task(text, record->misc & PERF_RECORD_MISC_COMM_EXEC ? "exec" : "task", perf_read_task(record));
        list_name(text, record);
    } else if (type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT) {
        struct perf_fork fork = perf_read_fork(record);
        list_task(text, "task", fork.task);
        list_task(text, "parent", fork.parent);
    } else if (type == PERF_RECORD_SWITCH || type == PERF_RECORD_SWITCH_CPU_WIDE) {
        bool out = record->misc & PERF_RECORD_MISC_SWITCH_OUT;
        list_task(text, out ? "out" : "in", (struct perf_task){record->trailer.pid, record->trailer.tid});
        if (type == PERF_RECORD_SWITCH_CPU_WIDE)
            list_task(text, out ? "next" : "previous", perf_read_task(record));
    } else if (type == PERF_RECORD_ITRACE_START) {
        list_task(text, "task", perf_read_task(record));
    } else if (type == PERF_RECORD_AUX) {
        list_aux(text, perf_read_aux(record));
    } else if (type == PERF_RECORD_LOST || type == PERF_RECORD_LOST_SAMPLES) {
        buffer_format(text, " count=%" PRIu64, perf_read_lost(record));
    } else if (type == PERF_RECORD_SAMPLE && record->attr) {
        struct perf_sample sample = perf_read_sample(record);
        buffer_format(text, " time=%" PRIu64 " cpu=%d ip=0x%" PRIx64 " period=%" PRIu64, sample.time,
                      sample.cpu, sample.ip, sample.period);
        list_task(text, "task", sample.task);
    } else if (type == RECORD_FINISHED_ROUND && record->body.left >= 16 &&
               cursor_u64(&record->body) == NOTE_MAGIC) {
        buffer_text(text, cursor_u64(&record->body) == NOTE_SNAPSHOT ? " snapshot" : " note");
    } else if (type == RECORD_TIME_CONV) {
        struct clock clock = perf_read_time_conv(record);
        buffer_format(text, " shift=%u mult=%" PRIu64 " zero=%" PRIu64, clock.shift, clock.mult, clock.zero);
    } else if (type == RECORD_AUXTRACE_INFO) {
        dump->aux_kind = (uint32_t)cursor_u64(&record->body);
        buffer_format(text, " kind=%u", dump->aux_kind);
    }
}

static bool list_record(struct dump *dump, struct perf_record *record, struct error *error)
{
    struct buffer *text = &dump->text;
    const char *name = perf_record_name(record->type);
    buffer_format(text, "%08" PRIx64 ": ", record->offset);
    if (name)
        buffer_format(text, "%s size=%u", name, record->size);
    else
        buffer_format(text, "UNKNOWN type=%u size=%u", record->type, record->size);
    if (record->trailer.timed)
        buffer_format(text, " time=%" PRIu64, record->trailer.time);
    if (record->trailer.cpu >= 0)
        buffer_format(text, " cpu=%d", record->trailer.cpu);
    list_body(dump, record);
    if (record->type == RECORD_AUXTRACE) {
        struct perf_auxtrace trace = perf_read_auxtrace(record);
        buffer_format(text, " ring=%u cpu=%d tid=%d offset=0x%" PRIx64 " bytes=%" PRIu64 "\n", trace.ring,
                      trace.cpu, trace.tid, trace.ring_offset, record->payload_size);
        return dump->aux_kind != AUX_ARM_SPE || list_packets(dump, record->offset + record->size,
                                                             record->payload_size, trace.ring_offset, error);
    }
    buffer_text(text, record->body.overrun ? " (too short)\n" : "\n");
    return flush(dump, WINDOW_BYTES, error);
}

static bool list_records(struct dump *dump, const char **damage, struct error *error)
{
    struct perf_file file;
    bool ok = perf_file_open(&file, dump->fd, error);
    if (ok) {
        struct perf_records records;
        struct perf_record record;
        perf_records_begin(&records, &file);
        while (ok && perf_records_next(&records, &record))
            ok = list_record(dump, &record, error);
        *damage =
            !records.damage && file.missing ? "the file is shorter than its header says" : records.damage;
        ok = perf_records_end(&records, error) && ok;
    }
    perf_file_close(&file);
    return ok;
}

bool dump_capture(int fd, bool raw_spe, struct output *output, const char **damage, struct error *error)
{
    struct dump dump = {.fd = fd, .output = output};
    struct stat status;
    *damage = NULL;
    if (fstat(fd, &status) != 0)
        return FAIL_ERRNO(error, "cannot read");
    bool ok = raw_spe ? list_packets(&dump, 0, (uint64_t)status.st_size, 0, error)
                      : list_records(&dump, damage, error);
    ok = ok && flush(&dump, 1, error);
    buffer_free(&dump.text);
    return ok;
}
