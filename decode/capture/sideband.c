#include "decode/capture/sideband.h"

#include "decode/perf/sample_record.h"

/* Whether the record says enough to place it in a CPU's schedule. */
static bool on_schedule(const struct perf_record *record)
{
    return record->trailer.cpu >= 0 && record->trailer.cpu < CPU_LIMIT && !record->body.overrun;
}

static void take_comm(struct capture *capture, struct perf_record *record)
{
    struct perf_task task = perf_read_task(record);
    char *name = perf_read_text(record);
    struct history_event event = {.pid = task.pid, .tid = task.tid, .time = perf_record_time(record)};
    event.change = record->misc & PERF_RECORD_MISC_COMM_EXEC ? HISTORY_EXEC : HISTORY_COMM;
    event.comm = string_pool_add(&capture->history.comms, name);
    if (!record->body.overrun)
        history_add(&capture->history, event);
    free(name);
}

static void take_fork(struct capture *capture, struct perf_record *record)
{
    struct perf_fork fork = perf_read_fork(record);
    struct history_event event = {
        .change = HISTORY_FORK,
        .pid = fork.task.pid,
        .tid = fork.task.tid,
        .parent_pid = fork.parent.pid,
        .parent_tid = fork.parent.tid,
        .inherits_maps = !(record->misc & PERF_RECORD_MISC_FORK_EXEC),
        .time = perf_record_time(record),
    };
    if (!record->body.overrun)
        history_add(&capture->history, event);
}

static void take_exit(struct capture *capture, struct perf_record *record)
{
    struct perf_task task = perf_read_fork(record).task;
    if (!record->body.overrun)
        history_exit(&capture->history, task.pid, task.tid, perf_record_time(record));
}

static void take_timeslice(struct capture *capture, const struct perf_record *record, struct perf_task task,
                           enum timeslice_cause cause)
{
    if (!record->body.overrun)
        history_see(&capture->history, task.pid, task.tid, perf_record_time(record));
    if (on_schedule(record))
        schedule_add(&capture->schedule, record->trailer.cpu,
                     (struct timeslice){perf_record_time(record), task.tid, cause});
}

static void take_switch(struct capture *capture, struct perf_record *record)
{
    struct perf_task self = {record->trailer.pid, record->trailer.tid};
    bool out = record->misc & PERF_RECORD_MISC_SWITCH_OUT;
    if (record->type == PERF_RECORD_SWITCH) {
        take_timeslice(capture, record, self, out ? TIMESLICE_OUT : TIMESLICE_IN);
        return;
    }
    struct perf_task other = perf_read_task(record);
    if (!on_schedule(record))
        return;
    history_see(&capture->history, self.pid, self.tid, perf_record_time(record));
    history_see(&capture->history, other.pid, other.tid, perf_record_time(record));
    schedule_switch(&capture->schedule, record->trailer.cpu, perf_record_time(record),
                    out ? self.tid : other.tid, out ? other.tid : self.tid, out);
}

static void add_gap(struct capture *capture, const struct perf_record *record)
{
    if (record->trailer.timed)
        capture_add_gap(capture, record->trailer.cpu, record->trailer.tid, record->trailer.time);
}

static void take_aux(struct capture *capture, struct perf_record *record)
{
    struct perf_aux aux = perf_read_aux(record);
    bool overwrites = aux.flags & PERF_AUX_FLAG_OVERWRITE;
    capture->counts.truncated += (aux.flags & PERF_AUX_FLAG_TRUNCATED) != 0;
    capture->counts.collisions += (aux.flags & PERF_AUX_FLAG_COLLISION) != 0;
    capture->counts.partial += (aux.flags & PERF_AUX_FLAG_PARTIAL) != 0;
    if (aux.flags & (PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL))
        add_gap(capture, record);
    capture->counts.streamed_bytes += overwrites ? 0 : aux.size;
    if (aux.size)
        ++*(overwrites ? &capture->counts.overwriting_aux_spans : &capture->counts.streamed_aux_spans);
    /* An overwriting ring that reuses its positions cannot say by them which AUX span holds a byte. */
    if (overwrites && !(capture->format && capture->format->positions_count_up))
        return;
    uint64_t start = overwrites ? aux.offset - MIN(aux.size, aux.offset) : aux.offset;
    uint64_t end = overwrites ? aux.offset : aux.offset + aux.size;
    if (start < end || (start == end && (aux.flags & PERF_AUX_FLAG_TRUNCATED)))
        rings_add_aux_span(&capture->rings,
                           (struct aux_span){start, end, perf_record_time(record), record->trailer.cpu,
                                             record->trailer.tid, (uint32_t)aux.flags});
}

static struct chunk chunk_here(const struct capture *capture, uint64_t file_offset, uint64_t size)
{
    return (struct chunk){.file_offset = file_offset,
                          .size = size,
                          .snapshot = capture->snapshots + 1,
                          .round = capture->rounds};
}

static void take_sample(struct capture *capture, const struct perf_record *record)
{
    capture->counts.ordinary_samples++;
    if (!record->attr)
        return;
    struct perf_record copy = *record; /* a damaged sample is counted when it is decoded */
    struct perf_sample sample = perf_read_sample(&copy);
    uint64_t time = record->attr->sample_type & PERF_SAMPLE_TIME ? sample.time : record->offset;
    capture->latest_time = MAX(capture->latest_time, time);
    capture->counts.user_code_of_tid_0 |=
        !copy.body.overrun && sample.task.tid == 0 && (record->attr->sample_type & PERF_SAMPLE_TID) &&
        (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER;
    uint64_t chunk = rings_add_sample(&capture->rings, chunk_here(capture, record->offset, record->size));
    if (copy.body.overrun)
        return;
    history_see(&capture->history, sample.task.pid, sample.task.tid, time);
    if (sample.counts.left)
        counter_log_add(&capture->counter_log, &capture->file, record, sample, chunk);
}

static void take_round(struct capture *capture, struct cursor payload)
{
    capture->rounds++;
    VEC_PUSH(capture->round_times, capture->latest_time);
    uint64_t kind = cursor_u64(&payload) == META_MAGIC ? cursor_u64(&payload) : 0;
    if (kind == META_SNAPSHOT) {
        recorder_meta_take_hit(&capture->recorder_meta, ++capture->snapshots, payload);
    } else if (kind == META_FLAGS) {
        capture->recorder_flags = cursor_u64(&payload);
    } else {
        recorder_meta_take(&capture->recorder_meta, &capture->file.features, kind, payload);
    }
}

static void take_auxtrace(struct capture *capture, struct perf_record *record)
{
    struct perf_auxtrace trace = perf_read_auxtrace(record);
    struct chunk chunk = chunk_here(capture, record->offset + record->size, record->payload_size);
    chunk.position = trace.ring_offset;
    if (trace.cpu < -1 || trace.cpu >= CPU_LIMIT)
        record->body.overrun = true;
    if (!record->body.overrun && chunk.size)
        rings_add_chunk(&capture->rings, trace.ring, trace.cpu, MAX(trace.tid, -1), chunk);
}

/* ID_INDEX may come before or after the record that says what the format is. */
static void pass_on_id_index(struct capture *capture)
{
    struct buffer *entries = &capture->id_index;
    if (capture->format->take_id_index)
        capture->format->take_id_index(
            capture, (struct cursor){.at = (const uint8_t *)entries->at, .left = entries->count});
    buffer_free(entries);
}

static void take_id_index(struct capture *capture, struct cursor body)
{
    uint64_t count = cursor_u64(&body);
    buffer_add(&capture->id_index, body.at,
               ID_INDEX_ENTRY_BYTES * MIN(count, body.left / ID_INDEX_ENTRY_BYTES));
    if (capture->format)
        pass_on_id_index(capture);
}

static void take_info(struct capture *capture, struct perf_record *record)
{
    uint32_t kind = (uint32_t)cursor_u64(&record->body);
    if (capture->format || kind == AUX_NONE) /* a file holds one kind */
        return;
    capture->format = formats_find(kind);
    if (!capture->format->decode)
        return;
    capture->hardware = capture->format->create_hardware();
    pass_on_id_index(capture);
    capture->bad_info = !capture->format->read_info(capture, record->body);
}

static void take_hardware_id(struct capture *capture, struct perf_record *record)
{
    if (capture->format && capture->format->take_hardware_id)
        capture->format->take_hardware_id(capture, record);
}

static void take_lost(struct capture *capture, struct perf_record *record)
{
    capture->counts.lost_records += perf_read_lost(record);
    add_gap(capture, record);
    if (on_schedule(record))
        schedule_add(&capture->schedule, record->trailer.cpu,
                     (struct timeslice){perf_record_time(record), TID_UNKNOWN, TIMESLICE_LOST});
}

void sideband_take(struct capture *capture, struct perf_record *record)
{
    struct scan_counts *counts = &capture->counts;
    switch (record->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2: mappings_take(capture, record); break;
    case PERF_RECORD_KSYMBOL: mappings_take_ksymbol(capture, record); break;
    case PERF_RECORD_COMM: take_comm(capture, record); break;
    case PERF_RECORD_FORK: take_fork(capture, record); break;
    case PERF_RECORD_EXIT: take_exit(capture, record); break;
    case PERF_RECORD_CGROUP: cgroups_take(&capture->history, record); break;
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE: take_switch(capture, record); break;
    case PERF_RECORD_ITRACE_START:
        take_timeslice(capture, record, perf_read_task(record), TIMESLICE_START);
        break;
    case PERF_RECORD_AUX: take_aux(capture, record); break;
    case PERF_RECORD_LOST: take_lost(capture, record); break;
    case PERF_RECORD_LOST_SAMPLES: counts->lost_samples += perf_read_lost(record); break;
    case PERF_RECORD_SAMPLE: take_sample(capture, record); break;
    case RECORD_CALLCHAIN_DEFERRED: deferred_take(&capture->deferred, record); break;
    case RECORD_FINISHED_ROUND: take_round(capture, record->body); break;
    case RECORD_HEADER_EVENT_TYPE: alloc_log_take(&capture->alloc_log, record); break;
    case RECORD_AUXTRACE: take_auxtrace(capture, record); break;
    case RECORD_AUXTRACE_INFO: take_info(capture, record); break;
    case RECORD_ID_INDEX: take_id_index(capture, record->body); break;
    case PERF_RECORD_AUX_OUTPUT_HW_ID: take_hardware_id(capture, record); break;
    case RECORD_TIME_CONV: capture->clock = perf_read_time_conv(record); break;
    case RECORD_COMPRESSED:
    case RECORD_COMPRESSED2: capture->compressed = true; break;
    default: counts->unknown_records += !perf_record_name(record->type); break;
    }
    counts->bad_records += record->body.overrun;
    capture->latest_time = MAX(capture->latest_time, record->trailer.time);
}

void sideband_settle(struct capture *capture, uint64_t until)
{
    mappings_settle(capture);
    history_settle(&capture->history, until);
    mappings_settle_anonymous(capture);
    schedule_settle(&capture->schedule);
    deferred_settle(&capture->deferred);
}
