#include "harness.h"

#include "decode/model/symbol_names.h"
#include "decode/os/file.h"
#include "store/excerpts/excerpt.h"
#include "store/export/export.h"
#include "store/file/db.h"
#include "store/file/pack.h"
#include "store/file/writer.h"
#include "store/pack/pack_listing.h"
#include "store/pack/pack_writer.h"
#include "store/types/type_storage.h"

#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    CATALOG_ROWS = 4,
    BLOCKS = 2,
    ROWS = 24,
};

_Noreturn void harness_failed(const char *file, int line, const char *what)
{
    fprintf(stderr, "%s:%d: failed: %s\n", file, line, what);
    abort();
}

struct memory_file harness_file(const uint8_t *data, size_t size)
{
    struct memory_file file = {.fd = memfd_create("fuzz", MFD_CLOEXEC)};
    REQUIRE(file.fd >= 0 && file_write(file.fd, data, size));
    snprintf(file.path, sizeof file.path, "/proc/self/fd/%d", file.fd);
    return file;
}

static void remove_folder(void)
{
    rmdir(harness_empty_folder());
}

const char *harness_empty_folder(void)
{
    static char *path;
    struct error error;
    if (!path) {
        close(file_scratch(&path, &error));
        REQUIRE(path && unlink(path) == 0 && mkdir(path, 0700) == 0);
        setenv("HOME", path, 1);
        unsetenv("DEBUGINFOD_URLS");
        atexit(remove_folder);
    }
    return path;
}

static void add_catalog_row(struct catalog *catalog, int64_t n)
{
    uint64_t row = (uint64_t)n;
    struct kind kind = KIND_UNKNOWN;
    kind.op = n - 1;
    kind.source = kind.events = kind.op_flags = 3 * n;
    kind.has_events = kind.peer = 1;
    VEC_PUSH(catalog->kinds, kind);
    VEC_PUSH(catalog->origins, (struct origin){.cpu = n, .trace_id = n, .event = alloc_string("cycles")});
    VEC_PUSH(catalog->tasks,
             (struct task){.pid = n, .tid = n, .space = n, .comm = alloc_format("task %d", (int)n)});
    VEC_PUSH(catalog->objects,
             (struct object){.path = alloc_format("[lib%d]", (int)n), .state = OBJECT_RESOLVED});
    VEC_PUSH(catalog->maps, (struct map){.pid = n,
                                         .start = row << 20,
                                         .length = 4096,
                                         .object = row,
                                         .space = n,
                                         .executable = 1,
                                         .shared = n == 3});
    VEC_PUSH(catalog->address_spaces, (struct address_space){.parent = row - 1, .born = row});
    VEC_PUSH(catalog->memory_ranges, (struct memory_range){row, 1, row});
    VEC_PUSH(catalog->gaps, (struct gap){n, n, row});
    char *name = alloc_format("alloc%d", (int)n);
    symbol_add(catalog, (uint32_t)row, 0, (struct symbol_names){name, NULL});
    free(name);
    VEC_PUSH(catalog->locations,
             (struct location){.offset = 4 * row, .object = (uint32_t)n, .symbol = (uint32_t)n});
    frame_list_add(&catalog->frames,
                   (struct frame){.caller = (uint32_t)row - 1, .location = (uint32_t)row, .innermost = 1});
}

static void add_block(struct writer *writer, uint64_t position)
{
    struct error error;
    struct buffer scratch = {0};
    struct batch *batch = alloc_zeroed(1, sizeof *batch);
    for (; batch->count < ROWS; batch->count++) {
        size_t row = batch->count;
        batch->present[row] = (1U << FIELD_BRANCH_INDEX) - 1 - (row % 3 ? 0 : 1U << FIELD_TOTAL_LAT);
        for (size_t field = 0; field < FIELD_COUNT; field++)
            batch->values[field][row] = (position + row / (1 + field % 5)) % CATALOG_ROWS;
        batch->values[FIELD_SNAPSHOT][row] = 1;
        batch->values[FIELD_VADDR][row] += row % CATALOG_ROWS << 20;
        batch->values[FIELD_TIME][row] = 1000 * position + 10 * row;
    }
    REQUIRE(writer_add(writer, batch, position, &scratch, &error));
    buffer_free(&scratch);
    free(batch);
}

static struct session *create_store(void)
{
    struct error error;
    struct catalog catalog;
    char *path = NULL;
    close(file_scratch(&path, &error));
    REQUIRE(path);
    struct writer *writer = writer_open(path, NULL, &error);
    REQUIRE(writer);
    catalog_init(&catalog);
    VEC_PUSH(catalog.address_spaces, (struct address_space){0});
    for (int64_t n = 1; n < CATALOG_ROWS; n++)
        add_catalog_row(&catalog, n);
    VEC_PUSH(catalog.facts,
             (struct diagnostic){alloc_string("events"), 1, 1, alloc_string("Some detail."), NULL});
    VEC_PUSH(catalog.snapshots.all, (struct snapshot){0});
    VEC_PUSH(catalog.snapshots.all, (struct snapshot){alloc_string("saved"), alloc_string("pid=1")});
    for (uint64_t position = 0; position < BLOCKS; position++)
        add_block(writer, position);
    REQUIRE(writer_commit(writer, &catalog, &(struct metadata){.id = "fuzz", .content = "fuzz"}, &error));
    struct session *session = session_open(store_open(path, 1, &error));
    REQUIRE(session);
    writer_close(writer);
    catalog_free(&catalog);
    free(path);
    return session;
}

static void remove_store(void)
{
    unlink(harness_store()->store->path);
}

struct session *harness_store(void)
{
    static struct session *session;
    if (!session) {
        session = create_store();
        atexit(remove_store);
    }
    return session;
}

char *harness_write_pack(struct session *session, bool redact)
{
    struct error error;
    struct buffer notes = {0};
    char *path = NULL;
    close(file_scratch(&path, &error));
    REQUIRE(path);
    bool ok = pack_write(session, &(struct pack_request){"", path, &(struct filter){0}, NULL, redact}, &notes,
                         NULL, &error);
    buffer_free(&notes);
    if (ok)
        return path;
    unlink(path);
    free(path);
    return NULL;
}

/* Returns the number of an array of a struct, which is the type before it. */
static uint32_t make_types(struct type_table *table)
{
    struct type types[] = {
        {0},
        {TYPE_INTEGER, 4, "int", .size = 4},
        {TYPE_STRUCT, 4, "struct pair", 8, .file = "/a/b.h", .members = 2, .is_complete = true},
        {TYPE_ARRAY, 4, "struct pair[4]", 32, 4, .target = 2}};
    struct type_member members[] = {{"low", "int", 1, .size = 4}, {"high", "int", 1, .offset = 4, .size = 4}};
    const struct type_table from = {.types = {types, LENGTH(types), 0}, {members, LENGTH(members), 0}};
    struct type_copier copier = type_copier_begin(table);
    uint32_t array = type_copier_copy(&copier, &from, 3);
    type_copier_free(&copier);
    return array;
}

static void make_excerpt(struct buffer *out)
{
    struct excerpt *excerpt = alloc_zeroed(1, sizeof *excerpt);
    *excerpt = (struct excerpt){EM_AARCH64, true, .lines.is_known = true};
    uint32_t array = make_types(&excerpt->types);
    const char *name = excerpt->types.members.at->name, *file = type_at(&excerpt->types, array - 1)->file;
    VEC_PUSH(excerpt->segments, (Elf64_Phdr){PT_LOAD, PF_X, .p_filesz = 4096, .p_memsz = 4096});
    VEC_PUSH(excerpt->addresses.all, (struct offset_range){0, 4096, 0});
    VEC_PUSH(excerpt->functions, (struct function){.size = 16, .name = name});
    VEC_PUSH(excerpt->contents.all, (struct offset_range){0, 16, 0});
    buffer_repeat(&excerpt->code, "\x21\x04\x40\xb9", 4);
    VEC_PUSH(excerpt->lines.calls, (struct line_call){0});
    VEC_PUSH(excerpt->lines.calls, (struct line_call){{.line = {file, 9}}, 0});
    VEC_PUSH(excerpt->lines.calls, (struct line_call){{name, name, {file, 3}}, 1});
    VEC_PUSH(excerpt->lines.rows, (struct line_row){0, 16, 2, name, name});
    for (uint64_t offset = 4; offset < 16; offset += 4) {
        VEC_PUSH(excerpt->accesses, (struct excerpt_access){offset, {array - 1, 0, name}, true, false});
        VEC_PUSH(excerpt->widths, (struct excerpt_width){offset, 0, {4, 4, false}});
    }
    VEC_PUSH(excerpt->variables, (struct variable){0, 32, name, array, 1});
    excerpt_encode(excerpt, out);
    excerpt_free(excerpt);
}

static void make_facts(const struct catalog *catalog, struct buffer *out)
{
    struct type_facts facts = {0};
    uint32_t array = make_types(&facts.table), path = string_pool_add(&facts.table.names, "low");
    for (uint32_t row = 0; row < CATALOG_ROWS; row++) {
        VEC_PUSH(facts.sources, (struct type_source){.has_dwarf = true});
        VEC_PUSH(facts.instructions,
                 (struct typed_instruction){row, row == 2, 4, .field = {row ? array - 1 : 0, path, 0}});
    }
    VEC_PUSH(facts.calls, (struct helper_call){BIT(32), 1});
    VEC_PUSH(facts.globals.all, (struct typed_object){2, array, 2 << 20, 32, .last = UINT64_MAX});
    VEC_PUSH(facts.inferred.all, (struct typed_object){3, array - 1, 3 << 20, 8, .last = UINT64_MAX});
    type_storage_encode(&facts, catalog, out);
    type_facts_free(&facts);
}

static void remove_pack(void)
{
    unlink(harness_pack());
}

const char *harness_pack(void)
{
    static char *path;
    if (path)
        return path;
    struct error error;
    struct buffer excerpt = {0}, facts = {0};
    harness_empty_folder();
    REQUIRE((path = harness_write_pack(harness_store(), false)));
    atexit(remove_pack);
    make_excerpt(&excerpt);
    make_facts(&harness_store()->store->catalog, &facts);
    sqlite3 *db = db_open(path, NULL, &error);
    REQUIRE(db && db_run(db, "DELETE FROM pack_parts WHERE kind IN (0, 2)", &error) &&
            pack_add_part(db, PART_TYPES, 0, &facts, &error));
    for (uint64_t object = 1; object < CATALOG_ROWS; object++)
        REQUIRE(pack_add_part(db, PART_BINARY, object, &excerpt, &error));
    sqlite3_close(db);
    buffer_free(&excerpt);
    buffer_free(&facts);
    struct store *store = store_open(path, 1, &error);
    REQUIRE(store && pack_list(store, &facts, &error) && strstr(buffer_string(&facts), "struct pair"));
    buffer_free(&facts);
    store_close(store);
    return path;
}

bool harness_export(struct session *session, const struct query *query, const struct export_format *format,
                    struct totals *totals)
{
    struct error error;
    struct output output;
    struct table *table = table_create(query, &error);
    if (!table)
        return false;
    REQUIRE(output_open(&output, "/dev/null", &error));
    table_attach(table, session);
    bool ok = export_table(table, format, 100, &output, totals, NULL, &error);
    output_close(&output);
    table_destroy(table);
    return ok;
}

void harness_query(struct session *session, uint8_t choice, const struct export_format *format)
{
    struct error error;
    struct totals totals;
    struct filter filter = {0};
    size_t views = 1;
    while (view_at(views))
        views++;
    harness_empty_folder();
    REQUIRE(
        filter_parse(&filter, choice & 128 ? "pid=1,2 total_lat>1 symbol=alloc1,alloc2 pc>4" : "", &error));
    struct query query = {.view = view_at(choice % 128U % views), .filter = &filter, .extra = EVERY_COLUMN};
    harness_export(session, &query, format, &totals);
    filter_free(&filter);
}
