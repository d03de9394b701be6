#include "store/pack/pack_writer.h"

#include "decode/os/file.h"
#include "store/dimensions/hit_columns.h"
#include "store/file/writer.h"
#include "store/pack/packing.h"
#include "store/query/times.h"
#include "store/scan/intervals.h"
#include "store/sharing/partial_lines.h"
#include "store/table/summary.h"

struct copying {
    const struct selection *selection;
    struct writer *writer;
    struct buffer scratch;
    struct batch batch, pieces;
};

/* The writer takes over the first of the other two names, and removes the second. */
static bool check_output(const struct store *store, const struct pack_request *request, struct error *error)
{
    static const char *const endings[] = {"", ".importing", "-journal"};
    bool is_input = false;
    for (size_t i = 0; i < LENGTH(endings); i++) {
        char *path = alloc_format("%s%s", request->output, endings[i]);
        is_input |= file_same(path, request->input) || file_same(path, store->path);
        free(path);
    }
    if (is_input)
        return FAIL(error, "%s would overwrite what is being read; choose another name", request->output);
    return store_identify(request->output) == STORE_ABSENT || pack_is_at(request->output) ||
           FAIL(error,
                "%s exists and is not a pack, so it is not overwritten; choose another name, or remove it",
                request->output);
}

static bool write_batch(struct copying *copying, const struct batch *batch, const struct scan *scan,
                        struct error *error)
{
    return writer_add(copying->writer, batch, scan->session->store->blocks.at[scan->id].position,
                      &copying->scratch, error);
}

/* Each piece that a filter on time leaves of an interval becomes a sample. */
static bool write_pieces(struct copying *copying, const struct scan *scan, struct error *error)
{
    const struct batch *from = &copying->batch;
    struct batch *to = &copying->pieces;
    to->count = 0;
    for (size_t i = 0; i < from->count; i++) {
        struct interval rest = {from->values[FIELD_TIME][i], from->values[FIELD_WEIGHT][i]}, piece;
        do {
            if (to->count == BATCH_ROWS && !write_batch(copying, to, scan, error))
                return false;
            size_t at = to->count % BATCH_ROWS;
            intervals_next_piece(from->present[i] >> FIELD_TIME & 1 ? scan_allowed_times(scan)
                                                                    : &(struct time_set){0},
                                 &rest, &piece);
            for (enum field field = 0; field < FIELD_COUNT; field++)
                to->values[field][at] = from->values[field][i];
            to->values[FIELD_TIME][at] = piece.start;
            to->values[FIELD_WEIGHT][at] = piece.length;
            to->present[at] = from->present[i];
            to->count = at + 1;
        } while (rest.length);
    }
    return write_batch(copying, to, scan, error);
}

/* Blocks stay apart and keep their positions, so that samples of one time keep their order. */
static bool copy_block(void *context, struct scan *scan, struct error *error)
{
    struct copying *copying = context;
    struct batch *batch = &copying->batch;
    batch->count = scan->count;
    memset(batch->present, 0, sizeof batch->present);
    for (enum field field = 0; field < FIELD_COUNT; field++) {
        const struct row_numbers *numbers = selection_numbers(copying->selection, field);
        struct vector from = scan_field(scan, field);
        for (size_t i = 0; i < scan->count; i++) {
            batch->values[field][i] = numbers ? numbers->of[from.values[i]] : from.values[i];
            batch->present[i] |= (uint32_t)(from.present[i] != 0) << field;
        }
    }
    return scan_check(scan, error) &&
           (scan->block.fields >> FIELD_STATE & 1 ? write_pieces(copying, scan, error)
                                                  : write_batch(copying, batch, scan, error));
}

static bool copy_samples(const struct packing *packing, struct writer *writer, struct error *error)
{
    struct copying *copying = alloc_zeroed(1, sizeof *copying);
    copying->selection = &packing->selection;
    copying->writer = writer;
    bool ok = selection_scan(&packing->selection, copy_block, copying, packing->progress, error);
    buffer_free(&copying->scratch);
    free(copying);
    return ok;
}

static bool add_shared_memory(struct packing *packing, struct error *error)
{
    struct shared_memory memory = {0};
    struct buffer bytes = {0};
    VEC_EACH (place, packing->selection.shared.all)
        shared_memory_add(&memory, (struct shared_place){packing->selection.maps.of[place->map], place->page,
                                                         redactor_name(&packing->redactor, place->name),
                                                         place->shift});
    shared_memory_encode(&memory, &bytes);
    bool ok = pack_add_part(packing->db, PART_SHARED_MEMORY, 0, &bytes, error);
    buffer_free(&bytes);
    shared_memory_free(&memory);
    return ok;
}

/* A hit's unusual stretch was found among all the samples of its thread. */
static bool add_hit_windows(struct packing *packing, const struct catalog *packed, struct error *error)
{
    if (!packed->hits.count)
        return true;
    if (!column_prepare(packing->session, COLUMN_HIT, packing->progress, error))
        return false;
    struct buffer bytes = {0};
    hit_windows_encode(packing->session, packed, &bytes);
    bool ok = pack_add_part(packing->db, PART_HIT_WINDOWS, 0, &bytes, error);
    buffer_free(&bytes);
    return ok;
}

/* Counts the contended lines that lose some of their users, and lists all lines if any does. */
static bool list_verdicts(struct packing *packing, struct buffer *verdicts, struct error *error)
{
    struct contention_request request = {packing->selection.filter, CONTENTION_LINES,
                                         .keeps_uncontended = true};
    struct contention contention = {0};
    bool ok = !packing->summary.is_filtered || !store_has(packing->session->store, FIELD_VADDR) ||
              contention_read(packing->session, request, &contention, packing->progress, error);
    bool any = false;
    for (size_t i = 0; ok && i < contention.lines.count; i++) {
        const struct contended_line *line = &contention.lines.at[i];
        const char *mapping = partial_lines_mapping(packing->session, line);
        partial_lines_encode(line, redactor_name(&packing->redactor, mapping), verdicts);
        any |= partial_lines_has(line);
        packing->summary.partial_lines +=
            partial_lines_has(line) &&
            (line->transfers.samples[PEER_LOAD] || line->verdict || line->pooled || line->was_contended);
    }
    contention_free(&contention);
    verdicts->count = any ? verdicts->count : 0;
    if (packing->summary.partial_lines)
        buffer_join(packing->notes, " ", pack_sharing_caveat(&packing->summary));
    return ok;
}

static bool write_selection(struct packing *packing, struct writer *writer, struct error *error)
{
    struct catalog catalog = {0};
    struct metadata metadata = packing_make_metadata(packing);
    struct buffer verdicts = {0};
    struct time_span span = times_span(packing->session, packing->selection.filter);
    packing->db = writer_connection(writer);
    bool ok = packing_make_catalog(packing, &catalog, error) && copy_samples(packing, writer, error) &&
              list_verdicts(packing, &verdicts, error) &&
              pack_create(packing->db, &packing->summary, span.start, span.end, error) &&
              (!verdicts.count || pack_add_part(packing->db, PART_LINE_VERDICTS, 0, &verdicts, error)) &&
              packing_add_binaries(packing, error) && packing_add_types(packing, &catalog, error) &&
              add_shared_memory(packing, error) && add_hit_windows(packing, &catalog, error) &&
              writer_commit(writer, &catalog, &metadata, error);
    buffer_free(&verdicts);
    catalog_free(&catalog);
    metadata_free(&metadata);
    return ok;
}

static bool check_samples(const struct selection *selection, struct error *error)
{
    const char *why = selection->rows ? NULL : summary_why_none(selection->session, selection->filter);
    return selection->rows ||
           FAIL(error, "there is nothing to pack. %s", why ? why : "No sample matches the filter.");
}

bool pack_write(struct session *session, const struct pack_request *request, struct buffer *notes,
                struct progress *progress, struct error *error)
{
    const struct pack before = session->store->pack ? *session->store->pack : (struct pack){0};
    struct packing packing = {session,
                              .redactor.is_on = request->redact,
                              .summary = {.capture_samples = pack_capture_samples(session->store),
                                          .is_filtered = before.is_filtered || request->filter->terms.count,
                                          .is_redacted = before.is_redacted || request->redact},
                              .source_dir = request->source_dir,
                              .notes = notes,
                              .progress = progress};
    struct writer *writer = check_output(session->store, request, error)
                                ? writer_open_small(request->output, progress, error)
                                : NULL;
    bool ok = writer && selection_make(&packing.selection, session, request->filter, progress, error) &&
              check_samples(&packing.selection, error) && write_selection(&packing, writer, error);
    writer_close(writer);
    selection_free(&packing.selection);
    redactor_free(&packing.redactor);
    return ok;
}
