#include "store/pack/pack_listing.h"

#include "decode/base/text.h"
#include "store/excerpts/excerpt.h"
#include "store/excerpts/shared_memory.h"
#include "store/file/pack.h"
#include "store/types/type_storage.h"

#include <inttypes.h>
#include <sys/stat.h>

enum section {
    HOST,
    THREADS,
    CGROUPS,
    SNAPSHOTS,
    CODE,
    MAPPED,
    SOURCE_TEXT,
    SOURCE_NAMES,
    VARIABLES,
    TYPES,
    SECTIONS,
};

static const char *const titles[SECTIONS] = {
    [HOST] = "Host name",
    [THREADS] = "Processes and the names of their threads",
    [CGROUPS] = "Control groups",
    [SNAPSHOTS] = "Snapshot names and saved filters",
    [CODE] = "Machine code and function names",
    [MAPPED] = "Other mappings, by name only",
    [SOURCE_TEXT] = "Source text",
    [SOURCE_NAMES] = "Other source files, by name and line number only",
    [VARIABLES] = "Variables, by name and never by value",
    [TYPES] = "Structs and unions, with their members",
};

struct listing {
    const struct store *store;
    struct string_pool sections[SECTIONS];
    struct string_pool files;
    struct hash_index lines; /* (file, line) of those with text */
};

PRINTF(3, 4) static void add_item(struct listing *listing, enum section section, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *item = text_format_escaped(format, arguments);
    va_end(arguments);
    string_pool_add(&listing->sections[section], item);
    free(item);
}

static void list_tasks(struct listing *listing)
{
    const struct catalog *catalog = &listing->store->catalog;
    if (listing->store->metadata.host)
        add_item(listing, HOST, "%s", listing->store->metadata.host);
    VEC_EACH (task, catalog->tasks) {
        if (task->pid != ABSENT)
            add_item(listing, THREADS, "%7" PRId64 " %s", task->pid, task->comm ? task->comm : "");
        else if (task->comm)
            add_item(listing, THREADS, "%7s %s", "-", task->comm);
        if (task->cgroup)
            add_item(listing, CGROUPS, "%s", task->cgroup);
    }
    VEC_EACH (snapshot, catalog->snapshots.all) {
        if (snapshot->name)
            add_item(listing, SNAPSHOTS, "%s", snapshot->name);
        if (snapshot->filter)
            add_item(listing, SNAPSHOTS, "%s", snapshot->filter);
    }
}

static void list_types(struct listing *listing, const struct type_table *table)
{
    VEC_EACH (type, table->types) {
        if (type->members)
            add_item(listing, TYPES, "%s", type->name);
        if (type->file)
            string_pool_add(&listing->files, type->file);
    }
}

static void list_excerpt(struct listing *listing, const struct excerpt *excerpt)
{
    VEC_EACH (call, excerpt->lines.calls)
        if (call->call.line.file)
            string_pool_add(&listing->files, call->call.line.file);
    VEC_EACH (row, excerpt->lines.rows) {
        struct source_line line = excerpt->lines.calls.at[row->call].call.line;
        if (row->text)
            hash_index_add(
                &listing->lines,
                (uint64_t[]){string_pool_add(&listing->files, line.file ? line.file : "?"), line.line});
    }
    VEC_EACH (variable, excerpt->variables)
        add_item(listing, VARIABLES, "%s", variable->name);
    list_types(listing, &excerpt->types);
}

/* `bytes` gets how much code it has. False if the part is there, and damaged. */
static bool list_part(struct listing *listing, enum part_kind kind, size_t object, size_t *bytes)
{
    struct cursor part = pack_part(listing->store->pack, kind, object);
    struct excerpt *excerpt = excerpt_decode(part);
    *bytes = excerpt ? excerpt->code.count : 0;
    if (excerpt)
        list_excerpt(listing, excerpt);
    excerpt_free(excerpt);
    return excerpt || !part.left;
}

static bool list_objects(struct listing *listing)
{
    const struct catalog *catalog = &listing->store->catalog;
    size_t *functions = alloc_zeroed(catalog->objects.count, sizeof *functions), bytes;
    VEC_EACH (symbol, catalog->symbols)
        functions[symbol->object]++;
    bool ok = list_part(listing, PART_KERNEL_DATA, 0, &bytes);
    for (size_t row = 1; ok && row < catalog->objects.count; row++) {
        ok = list_part(listing, PART_BINARY, row, &bytes);
        struct buffer size = {0};
        if (bytes)
            buffer_thousands(&size, bytes);
        if (bytes || functions[row])
            add_item(listing, CODE, "%s: %s of code, %zu function%s", catalog->objects.at[row].path,
                     bytes ? (buffer_text(&size, " bytes"), buffer_string(&size)) : "no bytes",
                     functions[row], text_plural(functions[row]));
        else
            add_item(listing, MAPPED, "%s", catalog->objects.at[row].path);
        buffer_free(&size);
    }
    free(functions);
    return ok;
}

static bool list_data(struct listing *listing)
{
    const struct store *store = listing->store;
    struct type_facts facts = {0};
    struct shared_memory memory = {0};
    bool ok = type_storage_decode(pack_part(store->pack, PART_TYPES, 0), &store->catalog, &facts) &&
              shared_memory_decode(pack_part(store->pack, PART_SHARED_MEMORY, 0), store->catalog.maps.count,
                                   &memory);
    list_types(listing, &facts.table);
    for (size_t i = 0; ok && i < memory.all.count; i++)
        if (memory.all.at[i].map)
            add_item(listing, MAPPED, "%s", memory.all.at[i].name);
    type_facts_free(&facts);
    shared_memory_free(&memory);
    return ok;
}

static void list_sources(struct listing *listing)
{
    size_t *counts = alloc_zeroed(listing->files.texts.count + 1, sizeof *counts);
    for (uint32_t i = 0; i < listing->lines.count; i++)
        counts[hash_index_key(&listing->lines, i)[0]]++;
    for (size_t file = 0; file < listing->files.texts.count; file++) {
        const char *path = string_pool_text(&listing->files, file);
        if (counts[file])
            add_item(listing, SOURCE_TEXT, "%s: %zu line%s", path, counts[file], text_plural(counts[file]));
        else
            add_item(listing, SOURCE_NAMES, "%s", path);
    }
    free(counts);
}

static void add_headline(const struct store *store, struct buffer *out)
{
    struct stat status = {0};
    stat(store->path, &status);
    text_escape(out, store->path);
    buffer_text(out, store->pack->is_redacted ? ": a redacted pack of " : ": a pack of ");
    buffer_thousands(out, (uint64_t)status.st_size / 1024);
    buffer_text(out, " KiB, with ");
    buffer_thousands(out, store->samples);
    buffer_text(out, " of the ");
    buffer_thousands(out, store->pack->capture_samples);
    buffer_text(out, " samples of ");
    text_escape(out, store->metadata.capture && !store->pack->is_redacted ? store->metadata.capture
                                                                          : "its capture");
    buffer_text(
        out, ".\nSamples have their times and their addresses of code and data. No command line is kept.\n");
    if (store_has(store, FIELD_STATE))
        buffer_text(
            out,
            "Beside those, it has each thread's time off the CPU, with any stacks at which it waited.\n");
}

/* Variables and types are many and short, so they share lines. */
static void add_section(enum section section, struct string_pool *items, struct buffer *out)
{
    enum {
        WIDTH = 100
    };
    free(string_pool_sort(items));
    buffer_format(out, "%s:%s", titles[section], items->texts.count ? "" : " none");
    size_t used = WIDTH;
    VEC_EACH (item, items->texts) {
        bool fits = section >= VARIABLES && used + 2 + strlen(*item) <= WIDTH;
        buffer_format(out, "%s%s", fits ? ", " : "\n  ", *item);
        used = (fits ? used : 0) + 2 + strlen(*item);
    }
    buffer_char(out, '\n');
}

bool pack_list(const struct store *store, struct buffer *out, struct error *error)
{
    struct listing listing = {store, .lines.width = 2};
    list_tasks(&listing);
    bool ok = list_objects(&listing) && list_data(&listing);
    list_sources(&listing);
    add_headline(store, out);
    for (enum section section = 0; section < SECTIONS; section++) {
        add_section(section, &listing.sections[section], out);
        string_pool_free(&listing.sections[section]);
    }
    string_pool_free(&listing.files);
    hash_index_free(&listing.lines);
    return ok || FAIL(error, "%s: one of the pack's parts is damaged", store->path);
}
