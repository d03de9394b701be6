/* Searching a cached table: in the rows that it has, and in the store from where those end. */
#include "store/cache/cached_table.h"

#include "store/table/row_search.h"

enum {
    CHUNK_ROWS = 64 /* rows that are tested together, as they lie together */
};

struct searching {
    struct cached_table *cached;
    const struct query *query;
    struct row_finding *finding;
    struct row_search *search;
    struct tested_chunk {
        bool is_tested;
        uint64_t matches;
    } * chunks;
    uint64_t *rows;
    bool converts; /* else they can be tested as they are stored */
};

static bool moves_cells(const struct projection *projection)
{
    bool moves = projection->table.row_words != projection->set->table->row_words;
    for (size_t i = 0; i < projection->table.chosen; i++)
        moves |= projection->from[i] != i;
    return moves;
}

static bool test_chunk(struct searching *searching, uint64_t number, struct error *error)
{
    const struct projection *projection = &searching->cached->projection;
    uint64_t first = number * CHUNK_ROWS, row[ROW_WORDS_LIMIT];
    size_t count = MIN(result_set_stored(projection->set) - first, CHUNK_ROWS);
    if (!result_set_copy(projection->set, first, count, searching->rows, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        const uint64_t *stored = searching->rows + i * projection->set->table->row_words;
        if (searching->converts)
            projection_convert(projection, stored, row);
        searching->chunks[number].matches |=
            (uint64_t)row_search_matches(searching->search, searching->converts ? row : stored) << i;
    }
    searching->chunks[number].is_tested = true;
    return true;
}

/* `passed` is the position of the last row that was tested, if any. */
static bool search_store(struct searching *searching, uint64_t passed, struct progress *progress,
                         struct error *error)
{
    const struct projection *projection = &searching->cached->projection;
    struct row_finding *finding = searching->finding;
    uint64_t key[ROW_WORDS_LIMIT];
    struct window window = {passed == RESULT_SET_ABSENT ? NULL : key, true, finding->backwards, 1,
                            finding->text};
    struct page page = {0};
    bool ok = (!window.from || result_set_copy(projection->set, passed, 1, key, error)) &&
              page_query(&page, searching->cached->session, searching->query, &window, progress, error) &&
              (!page.count || result_set_seek(projection->set, searching->query, page_row(&page, 0),
                                              &finding->index, progress, error));
    finding->found = page.count;
    page_free(&page);
    return ok;
}

/* As far as the end of the table. */
static bool search_from(struct searching *searching, uint64_t index, bool skips_first,
                        struct progress *progress, struct error *error)
{
    const struct projection *projection = &searching->cached->projection;
    struct row_finding *finding = searching->finding;
    uint64_t step = finding->backwards ? UINT64_MAX : 1, passed = RESULT_SET_ABSENT;
    for (; index < projection->set->totals.rows; index += step, skips_first = false) {
        uint64_t position = projection_position(projection, index);
        if (position == RESULT_SET_ABSENT)
            return search_store(searching, passed, progress, error);
        const struct tested_chunk *chunk = &searching->chunks[position / CHUNK_ROWS];
        if (!chunk->is_tested && !test_chunk(searching, position / CHUNK_ROWS, error))
            return false;
        if (!skips_first && chunk->matches >> position % CHUNK_ROWS & 1) {
            finding->found = true;
            finding->index = index;
            break;
        }
        passed = position;
    }
    return true;
}

bool cached_table_search(struct cached_table *cached, const struct query *query, struct row_finding *finding,
                         struct progress *progress, struct error *error)
{
    const struct result_set *set = cached->projection.set;
    struct searching searching = {
        cached,
        query,
        finding,
        row_search_create(&cached->projection.table, finding->text),
        alloc_zeroed(result_set_stored(set) / CHUNK_ROWS + 1, sizeof *searching.chunks),
        alloc_resize(NULL, CHUNK_ROWS, 8 * set->table->row_words),
        moves_cells(&cached->projection)};
    bool ok = search_from(&searching, finding->index, finding->skips_first, progress, error);
    finding->wrapped = ok && !finding->found;
    if (finding->wrapped)
        ok = search_from(&searching, finding->backwards ? set->totals.rows - 1 : 0, false, progress, error);
    row_search_destroy(searching.search);
    free(searching.chunks);
    free(searching.rows);
    return ok;
}
