/* The samples that a finding about instructions stands on: the filter for them, and their pages. */
#include "store/analysis/findings.h"

#include "decode/base/short_name.h"
#include "decode/base/text.h"
#include "store/dimensions/binary_cache.h"
#include "store/query/dictionary.h"

#include <inttypes.h>

static const char *symbol_of(struct session *session, const struct location *location)
{
    const char *name = dictionary_symbol_name(session->dictionary, location->symbol);
    return name ? name : UNKNOWN_NAME;
}

static const char *path_of(struct session *session, const struct location *location)
{
    const char *path = session->store->catalog.objects.at[location->object].path;
    return path ? path : UNKNOWN_NAME;
}

char *findings_shorten(const char *name)
{
    enum {
        LONG_NAME = 80
    };
    struct buffer text = {0};
    if (strlen(name) > LONG_NAME)
        short_name_without_arguments(&text, name, "...");
    else
        buffer_text(&text, name);
    return buffer_take(&text);
}

static bool is_in_standard_library(struct source_line line)
{
    return line.file && (strstr(line.file, "/include/c++/") || text_starts_with(line.file, "/rustc/"));
}

/* Nobody changes <atomic>, so inlined standard code goes by the line that called it. */
static struct source_line own_line(struct binary *binary, uint64_t offset)
{
    struct source_line line = binary_line(binary, offset);
    struct source_calls calls = {0};
    if (is_in_standard_library(line))
        source_lines_list_calls(binary_lines(binary), binary_address(binary, offset), &calls);
    VEC_EACH (call, calls.all)
        if (is_in_standard_library(line) && call->line.file && !is_in_standard_library(call->line))
            line = call->line;
    VEC_FREE(calls.all);
    return line;
}

/* clang gives line 0 to an instruction that it has merged or moved. The nearest line before it has to do. */
static struct source_line line_before(const struct catalog *catalog, struct binary *binary,
                                      const struct location *place)
{
    enum {
        STEP = 4, /* bytes; a line can be looked up at any byte of an instruction */
        FARTHEST = 64,
    };
    uint64_t room = place->symbol
                        ? binary_address(binary, place->offset) - catalog->symbols.at[place->symbol].address
                        : 0;
    struct source_line line = {0};
    for (uint64_t back = STEP; !line.file && back <= MIN(room, FARTHEST); back += STEP)
        line = own_line(binary, place->offset - back);
    return line;
}

bool findings_name_code(struct session *session, uint32_t location, struct finding *finding,
                        struct buffer *text)
{
    const struct catalog *catalog = &session->store->catalog;
    const struct location *place = &catalog->locations.at[location];
    struct binary *binary = binary_cache_binary(session->binary_cache, place->object);
    struct source_line exact = own_line(binary, place->offset),
                       line = exact.file ? exact : line_before(catalog, binary, place);
    if (!finding->symbol) {
        finding->symbol = alloc_string(symbol_of(session, place));
        finding->file = alloc_optional(line.file);
        finding->line = line.line;
        finding->offset = place->offset;
    }
    const char *file = catalog_object_name(&catalog->objects.at[place->object]);
    char *function = findings_shorten(place->symbol ? symbol_of(session, place) : file);
    buffer_text(text, function);
    free(function);
    if (line.file)
        buffer_format(text, " %s %s:%" PRIu64, exact.file ? "at" : "near", text_basename(line.file),
                      line.line);
    return line.file != NULL;
}

void findings_place(struct session *session, uint32_t location, struct finding *finding, struct buffer *text)
{
    const struct location *place = &session->store->catalog.locations.at[location];
    buffer_text(text, "In ");
    if (!findings_name_code(session, location, finding, text))
        buffer_format(
            text, " at 0x%" PRIx64,
            binary_address(binary_cache_binary(session->binary_cache, place->object), place->offset));
    buffer_text(text, ", ");
}

/* Adds a term for any of the values, in order, and empties them. */
static void add_term(struct filter *filter, enum column column, struct string_pool *values)
{
    free(string_pool_sort(values));
    filter_remove(filter, column);
    for (size_t i = 0; i < values->texts.count; i++)
        filter_add_name(filter, column, string_pool_text(values, i), i > 0);
    string_pool_free(values);
    *values = (struct string_pool){0};
}

static int ascending(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

bool findings_select_code(struct session *session, const uint32_t *locations, size_t count,
                          struct filter *filter)
{
    struct string_pool symbols = {0}, paths = {0};
    struct hash_index wanted = {.width = 1};
    bool ambiguous = false;
    for (size_t i = 0; i < count; i++) {
        const struct location *location = &session->store->catalog.locations.at[locations[i]];
        string_pool_add(&symbols, symbol_of(session, location));
        string_pool_add(&paths, path_of(session, location));
        hash_index_add(&wanted, &location->offset);
        ambiguous |= !location->symbol;
    }
    size_t matched = 0;
    VEC_EACH (other, session->store->catalog.locations) {
        if (hash_index_find(&wanted, &other->offset) == HASH_INDEX_NONE ||
            string_pool_find(&symbols, symbol_of(session, other)) == HASH_INDEX_NONE)
            continue;
        bool same_path = string_pool_find(&paths, path_of(session, other)) != HASH_INDEX_NONE;
        ambiguous |= !same_path;
        matched += same_path;
    }
    add_term(filter, COLUMN_SYMBOL, &symbols);
    if (ambiguous)
        add_term(filter, COLUMN_PATH, &paths);
    filter_remove(filter, COLUMN_FILE_OFFSET);
    VEC_SORT(wanted.words, ascending); /* it is not searched again */
    for (size_t i = 0; i < wanted.count; i++)
        filter_add_range(filter, COLUMN_FILE_OFFSET, IS, wanted.words.at[i], wanted.words.at[i], i > 0);
    string_pool_free(&paths);
    hash_index_free(&wanted);
    return matched == count;
}

struct walks {
    uint64_t samples, pages;
};

static bool count_page(void *context, const uint64_t *key, const struct measured *group, struct error *error)
{
    (void)key, (void)error;
    struct walks *walks = context;
    walks->samples += group->aggregate->weight.count;
    walks->pages++;
    return true;
}

bool findings_count_pages(struct findings *findings, struct finding *finding, struct progress *progress,
                          struct error *error)
{
    enum {
        FEW_PAGES = 32,   /* that even a first-level TLB holds */
        WALKS_A_PAGE = 4, /* with fewer, there are likely more pages than were sampled */
    };
    struct filter filter = {0};
    struct walks walks = {0};
    struct grouping grouping = {&filter, {COLUMN_MAPPING, COLUMN_PAGE}, .key_count = 2};
    bool ok = filter_parse(&filter, finding->filter, error) &&
              filter_parse(&filter, "events=tlb-miss vaddr!=none", error) &&
              groups_run(findings->session, &grouping, count_page, &walks, progress, error);
    filter_free(&filter);
    if (walks.samples != finding->samples) {
        finding->view = "profile"; /* the pages view has only the samples with an address */
    } else if (walks.pages <= FEW_PAGES && walks.samples >= WALKS_A_PAGE * walks.pages) {
        char *pages =
            walks.pages == 1 ? alloc_string("one page") : alloc_format("%" PRIu64 " pages", walks.pages);
        finding->advice =
            alloc_format("They are all on %s, so look for what empties the TLB: other code that "
                         "touches many pages, or calls such as munmap, mprotect and madvise.",
                         pages);
        finding->merged_by = UINT64_MAX; /* the cause lies elsewhere, and is the same for all such */
        free(pages);
    }
    return ok;
}
