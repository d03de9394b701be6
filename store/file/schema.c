#include "store/file/schema.h"

#include "decode/base/buffer.h"
#include "decode/base/bytes.h"
#include "decode/model/sample.h"
#include "store/file/code_rows.h"
#include "store/file/frame_rows.h"
#include "store/file/seal.h"

/* A table mirrors a struct: each column is a member, either a string or an integer. */
struct table_def {
    const char *table;
    size_t row_size;
    struct member {
        const char *name;
        size_t offset;
        enum {
            WORD,
            OPTIONAL, /* ABSENT is stored as NULL */
            TEXT,
        } type;
    } members[40];
};

/* clang-format off */
#define MEMBER(row, name, type) {#name, offsetof(struct row, name), type}

static const struct table_def metadata_rows = {"about", sizeof(struct metadata), {
    {"store_id", offsetof(struct metadata, id), TEXT}, MEMBER(metadata, capture, TEXT), MEMBER(metadata, content, TEXT),
    MEMBER(metadata, fingerprint, TEXT),
    MEMBER(metadata, format, TEXT), MEMBER(metadata, host, TEXT), MEMBER(metadata, arch, TEXT), MEMBER(metadata, symfs, TEXT),
    MEMBER(metadata, demangle, WORD), MEMBER(metadata, times_agree, WORD), MEMBER(metadata, wall_clock, WORD),
    MEMBER(metadata, vmlinux, TEXT), MEMBER(metadata, kallsyms, TEXT), MEMBER(metadata, kcore_dir, TEXT),
    MEMBER(metadata, release, TEXT), MEMBER(metadata, kernel_id, TEXT), MEMBER(metadata, boot_id, TEXT),
    MEMBER(metadata, recording_id, TEXT), MEMBER(metadata, anchor, TEXT), MEMBER(metadata, anchor_address, WORD),
    MEMBER(metadata, began, WORD), MEMBER(metadata, ended, WORD), MEMBER(metadata, modified, WORD), MEMBER(metadata, inode, WORD),
    MEMBER(metadata, checksum, WORD),
    MEMBER(metadata, line_bytes, WORD), MEMBER(metadata, page_bytes, WORD),
    MEMBER(metadata, reach, WORD), MEMBER(metadata, seal, TEXT)}};
static const struct table_def origins = {"origins", sizeof(struct origin), {
    MEMBER(origin, cpu, OPTIONAL), MEMBER(origin, trace_id, OPTIONAL), MEMBER(origin, event, TEXT),
    MEMBER(origin, pmu, TEXT), MEMBER(origin, model, TEXT), MEMBER(origin, node, OPTIONAL),
    MEMBER(origin, latency_limit, OPTIONAL), MEMBER(origin, period, WORD), MEMBER(origin, is_member, WORD),
    MEMBER(origin, precise, OPTIONAL), MEMBER(origin, levels, WORD), MEMBER(origin, config, WORD),
    MEMBER(origin, config1, WORD), MEMBER(origin, config2, WORD), MEMBER(origin, every, WORD)}};
static const struct table_def tasks = {"tasks", sizeof(struct task), {
    MEMBER(task, pid, OPTIONAL), MEMBER(task, tid, OPTIONAL), MEMBER(task, since, WORD), MEMBER(task, comm, TEXT),
    MEMBER(task, cgroup, TEXT), MEMBER(task, space, WORD)}};
static const struct table_def kinds = {"kinds", sizeof(struct kind), {
    MEMBER(kind, op, OPTIONAL), MEMBER(kind, op_flags, OPTIONAL), MEMBER(kind, vector_bits, OPTIONAL),
    MEMBER(kind, el, OPTIONAL), MEMBER(kind, has_events, WORD), MEMBER(kind, events, WORD),
    MEMBER(kind, source, OPTIONAL), MEMBER(kind, inferred, OPTIONAL), MEMBER(kind, source_raw, OPTIONAL),
    MEMBER(kind, known_events, OPTIONAL), MEMBER(kind, peer, OPTIONAL)}};
static const struct table_def maps = {"maps", sizeof(struct map), {
    MEMBER(map, pid, OPTIONAL), MEMBER(map, time, WORD), MEMBER(map, start, WORD), MEMBER(map, length, WORD),
    MEMBER(map, file_offset, WORD), MEMBER(map, object, WORD), MEMBER(map, space, WORD), MEMBER(map, shared, WORD),
    MEMBER(map, device, OPTIONAL), MEMBER(map, inode, OPTIONAL), MEMBER(map, executable, WORD)}};
static const struct table_def address_spaces = {"spaces", sizeof(struct address_space), {
    MEMBER(address_space, parent, WORD), MEMBER(address_space, born, WORD), MEMBER(address_space, inherited_code, WORD)}};
static const struct table_def memory_ranges = {"memory_ranges", sizeof(struct memory_range), {
    MEMBER(memory_range, start, WORD), MEMBER(memory_range, size, WORD), MEMBER(memory_range, node, WORD)}};
static const struct table_def gaps = {"gaps", sizeof(struct gap), {
    MEMBER(gap, cpu, OPTIONAL), MEMBER(gap, tid, OPTIONAL), MEMBER(gap, time, WORD)}};
static const struct table_def objects = {"objects", sizeof(struct object), {
    MEMBER(object, path, TEXT), MEMBER(object, build_id, TEXT), MEMBER(object, state, WORD),
    MEMBER(object, note, TEXT), MEMBER(object, stamp, WORD), MEMBER(object, kind, WORD),
    MEMBER(object, gaps, TEXT), MEMBER(object, base, WORD), MEMBER(object, identity, TEXT),
    MEMBER(object, searched, TEXT), MEMBER(object, unanswered, TEXT), MEMBER(object, code_stamp, WORD),
    MEMBER(object, device, WORD), MEMBER(object, inode, WORD), MEMBER(object, generation, WORD),
    MEMBER(object, mapped_at, WORD), MEMBER(object, mapped_by, WORD),
    MEMBER(object, processes, TEXT), MEMBER(object, code_offset, WORD), MEMBER(object, code_length, WORD),
    MEMBER(object, has_namesake, WORD), MEMBER(object, lacked_frames, WORD)}};
static const struct table_def facts = {"facts", sizeof(struct diagnostic), {
    MEMBER(diagnostic, item, TEXT), MEMBER(diagnostic, count, WORD), MEMBER(diagnostic, warning, WORD), MEMBER(diagnostic, detail, TEXT),
    MEMBER(diagnostic, advice, TEXT)}};
static const struct table_def alloc_sites = {"alloc_sites", sizeof(struct alloc_site), {
    MEMBER(alloc_site, caller, WORD), MEMBER(alloc_site, location, WORD), MEMBER(alloc_site, bytes, WORD),
    MEMBER(alloc_site, blocks, WORD)}};
static const struct table_def hits = {"hits", sizeof(struct trigger_hit), {
    MEMBER(trigger_hit, snapshot, WORD), MEMBER(trigger_hit, time, WORD), MEMBER(trigger_hit, pid, WORD),
    MEMBER(trigger_hit, tid, WORD), MEMBER(trigger_hit, delay, WORD)}};
static const struct table_def snapshot_rows = {"snapshots", sizeof(struct snapshot), {
    MEMBER(snapshot, name, TEXT), MEMBER(snapshot, filter, TEXT)}};
/* clang-format on */

/* `format` takes the table's name and its columns, each as `each` makes it from a name and a type. */
static sqlite3_stmt *prepare(sqlite3 *db, const struct table_def *def, const char *format, const char *each,
                             struct error *error)
{
    struct buffer list = {0};
    for (const struct member *member = def->members; member->name; member++)
        buffer_format(&list, each, member->name, member->type == TEXT ? "TEXT" : "INTEGER");
    char *sql = alloc_format(format, def->table, buffer_string(&list));
    sqlite3_stmt *statement = db_prepare(db, sql, error);
    free(sql);
    buffer_free(&list);
    return statement;
}

static bool create(sqlite3 *db, const struct table_def *def, struct error *error)
{
    sqlite3_stmt *statement = prepare(db, def, "CREATE TABLE %s(id INTEGER PRIMARY KEY%s)", ", %s %s", error);
    bool ok = statement && db_insert(statement, error);
    sqlite3_finalize(statement);
    return ok;
}

bool schema_create(sqlite3 *db, struct error *error)
{
    static const struct table_def *const all[] = {
        &metadata_rows, &origins,        &tasks,         &kinds, &maps,        &objects, &facts,
        &snapshot_rows, &address_spaces, &memory_ranges, &gaps,  &alloc_sites, &hits};
    for (size_t i = 0; i < LENGTH(all); i++)
        if (!create(db, all[i], error))
            return false;
    return symbol_rows_create(db, error) && locations_create(db, error) && frame_rows_create(db, error);
}

static void bind_member(sqlite3_stmt *insert, int parameter, const struct member *member, const char *row)
{
    if (member->type == TEXT)
        db_bind_name(insert, parameter, *(char *const *)(row + member->offset));
    else if (member->type == OPTIONAL)
        db_bind_optional(insert, parameter, (int64_t)bytes_u64(row + member->offset));
    else
        sqlite3_bind_int64(insert, parameter, (int64_t)bytes_u64(row + member->offset));
}

static bool save(sqlite3 *db, const struct table_def *def, const void *rows, size_t count,
                 struct error *error)
{
    sqlite3_stmt *insert = prepare(db, def, "INSERT INTO %s VALUES(?%s)", ", :%s", error);
    bool ok = insert != NULL;
    for (size_t id = 0; ok && id < count; id++) {
        sqlite3_bind_int64(insert, 1, (int64_t)id);
        for (int i = 0; def->members[i].name; i++)
            bind_member(insert, i + 2, &def->members[i], (const char *)rows + id * def->row_size);
        ok = db_insert(insert, error);
    }
    sqlite3_finalize(insert);
    return ok;
}

#define SAVE(table) save(db, &(table), catalog->table.at, catalog->table.count, error)

bool schema_save_symbols(sqlite3 *db, const struct catalog *catalog, const struct metadata *metadata,
                         struct error *error)
{
    struct metadata sealed = *metadata;
    sealed.seal = seal_make(db, catalog, metadata);
    bool ok = db_run(db, "DROP TABLE about; DROP TABLE objects; DROP TABLE symbols", error) &&
              create(db, &metadata_rows, error) && create(db, &objects, error) &&
              symbol_rows_create(db, error) && save(db, &metadata_rows, &sealed, 1, error) && SAVE(objects) &&
              symbol_rows_save(db, catalog, error) && locations_save(db, catalog, error);
    free(sealed.seal);
    return ok;
}

bool schema_save_snapshots(sqlite3 *db, const struct snapshots *snapshots, struct error *error)
{
    return db_run(db, "DELETE FROM snapshots", error) &&
           save(db, &snapshot_rows, snapshots->all.at, snapshots->all.count, error);
}

bool schema_save(sqlite3 *db, const struct catalog *catalog, const struct metadata *metadata,
                 struct error *error)
{
    return SAVE(origins) && SAVE(tasks) && SAVE(kinds) && SAVE(maps) && SAVE(facts) &&
           frame_rows_save(db, catalog, error) && SAVE(address_spaces) && SAVE(memory_ranges) && SAVE(gaps) &&
           SAVE(alloc_sites) && SAVE(hits) && schema_save_snapshots(db, &catalog->snapshots, error) &&
           schema_save_symbols(db, catalog, metadata, error);
}

/* A column that the store is too old to have is -1, and reads as absent, or as 0 if it cannot be. */
static void read_member(sqlite3_stmt *select, int column, const struct member *member, char *row)
{
    bool null = column < 0 || sqlite3_column_type(select, column) == SQLITE_NULL;
    if (member->type == TEXT)
        *(char **)(row + member->offset) = null ? NULL : db_text(select, column);
    else if (null)
        *(int64_t *)(row + member->offset) = member->type == OPTIONAL ? ABSENT : 0;
    else
        *(int64_t *)(row + member->offset) = sqlite3_column_int64(select, column);
}

static int find_column(sqlite3_stmt *select, const char *name)
{
    int column = sqlite3_column_count(select) - 1;
    while (column >= 0 && strcmp(sqlite3_column_name(select, column), name) != 0)
        column--;
    return column;
}

/* Returns the rows that it read, even when it clears *ok. A table that is not there has none. */
static void *load(sqlite3 *db, const struct table_def *def, size_t *count, size_t *capacity, bool *ok,
                  struct error *error)
{
    if (!*ok || sqlite3_table_column_metadata(db, NULL, def->table, NULL, NULL, NULL, NULL, NULL, NULL) ==
                    SQLITE_ERROR)
        return NULL;
    char *rows = NULL;
    sqlite3_stmt *select = prepare(db, def, "SELECT id, * FROM %s ORDER BY id%s", "", error);
    int places[LENGTH(def->members)] = {0};
    for (int i = 0; select && def->members[i].name; i++)
        places[i] = find_column(select, def->members[i].name);
    bool in_order = true;
    uint64_t room = db_size(db);
    while (select && in_order && sqlite3_step(select) == SQLITE_ROW) {
        in_order = sqlite3_column_int64(select, 0) == (int64_t)*count && db_row_fits(select, &room);
        rows = vec_room(rows, capacity, ++*count, def->row_size);
        memset(rows + (*count - 1) * def->row_size, 0, def->row_size); /* not every member is stored */
        for (int i = 0; def->members[i].name; i++)
            read_member(select, places[i], &def->members[i], rows + (*count - 1) * def->row_size);
    }
    *ok = select && db_finish(select, error) && (in_order || FAIL(error, "%s lacks a row", def->table));
    return rows;
}

static bool is_below(int64_t value, size_t limit)
{
    return value == ABSENT || (uint64_t)value < limit;
}

static bool is_consistent(const struct catalog *catalog)
{
    bool ok = catalog->origins.count && catalog->tasks.count && catalog->kinds.count && catalog->maps.count &&
              catalog->objects.count && catalog->symbols.count && catalog->locations.count &&
              catalog->frames.count;
    VEC_EACH (kind, catalog->kinds)
        ok &= is_below(kind->op, OP_UNKNOWN) && is_below(kind->source, SOURCE_COUNT);
    size_t spaces = MAX(catalog->address_spaces.count, 1);
    VEC_EACH (map, catalog->maps)
        ok &= map->object < catalog->objects.count && (uint64_t)map->space < spaces;
    VEC_EACH (task, catalog->tasks)
        ok &= (uint64_t)task->space < spaces;
    VEC_EACH (address_space, catalog->address_spaces)
        ok &= address_space->parent < MAX((size_t)(address_space - catalog->address_spaces.at), 1) &&
              address_space->inherited_code < catalog->objects.count;
    VEC_EACH (object, catalog->objects)
        ok &= object->path || object == catalog->objects.at;
    VEC_EACH (symbol, catalog->symbols)
        ok &= symbol->object < catalog->objects.count;
    VEC_EACH (location, catalog->locations)
        ok &= location->object < catalog->objects.count && location->symbol < catalog->symbols.count;
    VEC_EACH (diagnostic, catalog->facts)
        ok &= diagnostic->item && diagnostic->detail;
    VEC_EACH (site, catalog->alloc_sites)
        ok &= site->caller < MAX((size_t)(site - catalog->alloc_sites.at), 1) &&
              site->location < catalog->locations.count;
    return ok;
}

#define LOAD(table)                                                                                          \
    (catalog->table.at = load(db, &(table), &catalog->table.count, &catalog->table.capacity, &ok, error))

bool schema_load_snapshots(sqlite3 *db, struct snapshots *snapshots, struct error *error)
{
    bool ok = true;
    snapshots->all.at = load(db, &snapshot_rows, &snapshots->all.count, &snapshots->all.capacity, &ok, error);
    return ok;
}

bool schema_load_metadata(sqlite3 *db, struct metadata *metadata, struct error *error)
{
    bool ok = true;
    VEC(struct metadata) rows = {0};
    rows.at = load(db, &metadata_rows, &rows.count, &rows.capacity, &ok, error);
    VEC_EACH (row, rows) {
        metadata_free(metadata);
        *metadata = *row;
    }
    VEC_FREE(rows);
    return ok;
}

bool schema_load(sqlite3 *db, struct catalog *catalog, struct metadata *metadata, struct error *error)
{
    bool ok = schema_load_metadata(db, metadata, error);
    LOAD(origins);
    LOAD(tasks);
    LOAD(kinds);
    LOAD(maps);
    LOAD(objects);
    ok = ok && symbol_rows_load(db, catalog, error);
    LOAD(facts);
    LOAD(address_spaces);
    LOAD(memory_ranges);
    LOAD(gaps);
    LOAD(hits);
    LOAD(alloc_sites);
    if (!catalog->alloc_sites.count) /* an older store has no such table */
        VEC_PUSH(catalog->alloc_sites, (struct alloc_site){0});
    ok = ok && schema_load_snapshots(db, &catalog->snapshots, error);
    VEC_EACH (snapshot, catalog->snapshots.all)
        catalog->recorded_snapshots += !snapshot->filter;
    seal_check(db, catalog, metadata);
    return ok && locations_load(db, catalog, error) && frame_rows_load(db, catalog, error) &&
           ((metadata->id && is_consistent(catalog)) || FAIL(error, "its tables contradict each other"));
}
