/* Replays an SPE capture as if it took an hour to record, with a piece of every CPU's trace in each refresh.
 * Prints the mean CPU seconds of a refresh, from decoding to the profile's rows, after a minute and an hour.
 */
#include "decode/os/file.h"
#include "decode/os/parallel.h"
#include "decode/spe/packets/packet.h"
#include "import/import.h"
#include "import/symbols.h"
#include "store/rollup/rollups.h"
#include "store/rollup/upkeep.h"
#include "store/table/page.h"
#include "store/views/views.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum {
    MINUTE = 150, /* refreshes */
    HOUR = 60 * MINUTE,
};

struct auxtrace {
    struct perf_event_header header;
    uint64_t size, offset, reference;
    uint32_t index, tid, cpu, reserved;
};

struct replayed_ring {
    struct auxtrace record; /* for the next piece */
    VEC(struct cursor) chunks;
    size_t next;
    uint64_t bytes;
};

struct replay {
    int fd;
    struct buffer out;
    VEC(struct replayed_ring) rings;
};

static struct error error;

static void require(bool ok)
{
    if (!ok) {
        fprintf(stderr, "live-refresh: %s\n", error.text);
        exit(1);
    }
}

static void take_chunk(struct replay *replay, const uint8_t *at, struct cursor *data)
{
    struct auxtrace record;
    memcpy(&record, at, sizeof record);
    while (replay->rings.count <= record.index)
        VEC_PUSH(replay->rings, (struct replayed_ring){0});
    struct replayed_ring *ring = &replay->rings.at[record.index];
    if (!ring->chunks.count)
        ring->record = record;
    VEC_PUSH(ring->chunks, (struct cursor){cursor_take(data, record.size), record.size, false});
    ring->bytes += record.size;
}

/* The replay begins with all records but the trace, and with no features, as an unfinished recording has
 * none. */
static void read_capture(struct replay *replay, const char *path)
{
    int fd = open(path, O_RDONLY);
    const uint8_t *file = mmap(NULL, (size_t)lseek(fd, 0, SEEK_END), PROT_READ, MAP_PRIVATE, fd, 0);
    require(file != MAP_FAILED || FAIL_ERRNO(&error, "%s", path));
    uint64_t start = bytes_u64(file + HEADER_DATA_AT);
    struct cursor data = {file + start, bytes_u64(file + HEADER_DATA_AT + 8), false};
    char *header = memcpy(buffer_room(&replay->out, start), file, start);
    replay->out.count = start;
    memset(header + HEADER_DATA_AT + 8, 0, 8);
    memset(header + HEADER_FEATURES_AT, 0, FEATURE_LIMIT / 8);
    while (data.left) {
        uint32_t type = bytes_u32(data.at);
        size_t size = bytes_u16(data.at + offsetof(struct perf_event_header, size));
        const uint8_t *at = cursor_take(&data, size);
        require((at && size) || FAIL(&error, "%s is damaged", path));
        if (type == RECORD_AUXTRACE)
            take_chunk(replay, at, &data);
        else if (type != RECORD_FINISHED_ROUND)
            buffer_add(&replay->out, at, size);
    }
}

/* Whole records, up to the ring's share of so many refreshes. */
static void add_piece(struct replay *replay, struct replayed_ring *ring, uint64_t refreshes)
{
    struct buffer piece = {0};
    for (bool ended = true; ring->next < ring->chunks.count;) {
        struct cursor *chunk = &ring->chunks.at[ring->next];
        if (ended && ring->record.offset + piece.count >= ring->bytes * refreshes / HOUR)
            break;
        struct spe_packet packet =
            spe_packet_parse(chunk->at, chunk->left, ring->record.offset + piece.count);
        buffer_add(&piece, cursor_take(chunk, packet.size), packet.size);
        ended = packet.type == SPE_PACKET_TIMESTAMP || packet.type == SPE_PACKET_END;
        ring->next += !chunk->left;
    }
    if ((ring->record.size = piece.count)) {
        buffer_add(&replay->out, &ring->record, sizeof ring->record);
        buffer_add(&replay->out, piece.at, piece.count);
    }
    ring->record.offset += piece.count;
    buffer_free(&piece);
}

/* Returns the size of the file. */
static uint64_t record_round(struct replay *replay, uint64_t refreshes)
{
    const struct perf_event_header round = {RECORD_FINISHED_ROUND, 0, sizeof round};
    VEC_EACH (ring, replay->rings)
        add_piece(replay, ring, refreshes);
    buffer_add(&replay->out, &round, sizeof round);
    require(file_write(replay->fd, replay->out.at, replay->out.count) || FAIL_ERRNO(&error, "writing"));
    replay->out.count = 0;
    return (uint64_t)lseek(replay->fd, 0, SEEK_CUR);
}

static double cpu_seconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void show_profile(struct import *import, struct rollup_follower *rollups)
{
    struct session *session = session_open(import_read_view(import));
    struct page page;
    rollups_follow(rollups, session, NULL);
    require(page_query(&page, session, &(struct query){&profile_view, .extra = CHEAP_COLUMNS},
                       &(struct window){.limit = 100}, NULL, &error));
    require(page.totals.samples == session->store->samples || FAIL(&error, "the profile lacks samples"));
    page_free(&page);
    session_close(session);
}

int main(int count, char **arguments)
{
    require(count == 2 || FAIL(&error, "usage: live-refresh CAPTURE"));
    struct replay replay = {.fd = file_scratch(NULL, &error)};
    struct import import = {.fd = replay.fd,
                            "replay",
                            {.every = 1, .growing = true},
                            parallel_cpus(),
                            .writer = writer_open_scratch(&error)};
    require(replay.fd >= 0 && import.writer &&
            symbols_choose(&(struct symbol_options){0}, &import.metadata, &error));
    read_capture(&replay, arguments[1]);
    record_round(&replay, 0);
    require(import_begin(&import, &error));
    struct rollup_follower rollups = {0};
    double early = 0, late = 0;
    for (uint64_t refresh = 1; refresh <= HOUR; refresh++) {
        bool is_early = refresh > MINUTE / 2 && refresh <= MINUTE / 2 + MINUTE,
             is_late = refresh > HOUR - 2 * MINUTE;
        uint64_t end = record_round(&replay, refresh);
        double start = cpu_seconds();
        require(import_more(&import, end, &error));
        if (is_early || is_late ||
            refresh % (MINUTE / 2) == 0) /* the rest is not timed, so it need not be shown */
            show_profile(&import, &rollups);
        *(is_early ? &early : &late) += is_early || is_late ? cpu_seconds() - start : 0;
    }
    printf("minute\t%f\nhour\t%f\n", early / MINUTE, late / (2 * MINUTE));
    return 0;
}
