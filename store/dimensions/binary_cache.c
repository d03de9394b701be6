#include "store/dimensions/binary_cache.h"

#include "decode/debuginfo/display_name.h"
#include "decode/debuginfo/sources.h"
#include "decode/elf/split_units.h"
#include "decode/os/lock.h"
#include "decode/symbols/advice.h"
#include "decode/symbols/lookup.h"
#include "decode/symbols/reach.h"
#include "store/excerpts/excerpt.h"
#include "store/file/pack.h"

#include <inttypes.h>

enum {
    PLACES_LIMIT = 4 << 20 /* bytes */
};

struct binary_cache {
    const struct catalog *catalog;
    const struct metadata *metadata;
    const struct pack *pack;
    pthread_mutex_t lock;
    struct progress *progress; /* of whoever is inside */
    struct search_memory *memory;
    VEC(struct binary *) binaries; /* by object; NULL until asked for */
    struct functions kernel_list;
    struct binary *kernel_data; /* has nothing but variables */
    struct buffer places;       /* see lookup_add_place; `memory` lets go of them if they get too many */
    VEC(struct image *) unread; /* whose DWARF has not been opened, and may lead to more places */
};

struct binary_cache *binary_cache_create(const struct store *store)
{
    struct binary_cache *binary_cache = alloc_zeroed(1, sizeof *binary_cache);
    *binary_cache = (struct binary_cache){.catalog = &store->catalog,
                                          .metadata = &store->metadata,
                                          .pack = store->pack,
                                          .lock = PTHREAD_MUTEX_INITIALIZER,
                                          .memory = search_memory_create()};
    binary_cache->memory->places = &binary_cache->places;
    return binary_cache;
}

void binary_trim(struct binary *binary)
{
    disassembler_close(binary->disassembler);
    if (binary->types)
        type_tracker_close(binary->types);
    binary->disassembler = NULL;
    binary->types = NULL;
}

static void binary_close(struct binary *binary)
{
    if (!binary)
        return;
    source_lines_close(binary->lines);
    variables_free(binary->variables);
    binary_trim(binary);
    image_close(binary->image);
    excerpt_free(binary->excerpt);
    free(binary->trouble);
    free(binary);
}

void binary_cache_destroy(struct binary_cache *binary_cache)
{
    VEC_EACH (binary, binary_cache->binaries)
        binary_close(*binary);
    VEC_FREE(binary_cache->binaries);
    binary_close(binary_cache->kernel_data);
    functions_free(&binary_cache->kernel_list);
    search_memory_destroy(binary_cache->memory);
    buffer_free(&binary_cache->places);
    VEC_FREE(binary_cache->unread);
    free(binary_cache);
}

bool binary_cache_enter(struct binary_cache *binary_cache, struct progress *progress, struct error *error)
{
    if (!lock_unless_cancelled(&binary_cache->lock, progress, error))
        return false;
    binary_cache->progress = progress;
    return true;
}

static void add_place(void *context, const char *path)
{
    const struct binary_cache *binary_cache = context;
    if (binary_cache->memory->places)
        lookup_add_place(binary_cache->memory->places, path);
}

static void note_split_units(struct binary_cache *binary_cache)
{
    size_t left = 0;
    VEC_EACH (image, binary_cache->unread)
        if (binary_cache->memory->places && !split_units_list_places(*image, add_place, binary_cache))
            binary_cache->unread.at[left++] = *image;
    binary_cache->unread.count = left;
}

void binary_cache_leave(struct binary_cache *binary_cache)
{
    note_split_units(binary_cache);
    bool cancelled = binary_cache->progress && binary_cache->progress->cancelled;
    for (size_t i = 0; cancelled && i < binary_cache->binaries.count; i++) {
        if (binary_cache->binaries.at[i] &&
            !binary_cache->binaries.at[i]->image) { /* its download may have been cut */
            binary_close(binary_cache->binaries.at[i]);
            binary_cache->binaries.at[i] = NULL;
        }
    }
    VEC_EACH (binary, binary_cache->binaries)
        if (*binary && (*binary)->image)
            image_drop_pages((*binary)->image);
    pthread_mutex_unlock(&binary_cache->lock);
}

/* The path is only for messages. */
static struct binary *binary_unpack(const struct binary_cache *binary_cache, struct cursor part,
                                    const char *path)
{
    struct binary *binary = alloc_zeroed(1, sizeof *binary);
    const struct excerpt *excerpt = binary->excerpt = part.left ? excerpt_decode(part) : NULL;
    binary->demangle = binary_cache->metadata->demangle;
    binary->machine =
        excerpt ? (unsigned)excerpt->machine : image_machine_of_arch(binary_cache->metadata->arch);
    if (!excerpt) {
        binary->trouble = alloc_format(part.left ? "What the pack holds of %s is damaged."
                                                 : "The pack holds nothing of %s.",
                                       path ? path : "these addresses");
        return binary;
    }
    binary->trouble = alloc_optional(excerpt->trouble);
    binary->image = excerpt_image(excerpt);
    binary->lines = source_lines_of_table(&excerpt->lines);
    binary->variables = variables_of_table(excerpt->variables.at, excerpt->variables.count, &excerpt->types);
    return binary;
}

static char *explain_absence(const struct object *object, const struct symbol_search *search)
{
    if (!object->path)
        return alloc_string("The capture does not say what code was at these addresses.");
    if (search->reach != REACH_ANYWHERE && !search->symfs && catalog_object_is_file(object))
        return alloc_format("%s: not read, as the store is not known to be yours. Add --symfs DIR.",
                            object->path);
    return alloc_format("%s: %s", object->path, object->note ? object->note : "not found.");
}

static struct binary *binary_open(const struct binary_cache *binary_cache, struct object object)
{
    struct binary *binary = alloc_zeroed(1, sizeof *binary);
    struct symbol_search search = metadata_symbol_search(binary_cache->metadata);
    search.progress = binary_cache->progress;
    search.memory = binary_cache->memory;
    binary->demangle = binary_cache->metadata->demangle;
    if (advice_tells_of_lack_on_server(&object))
        search.needs = NEED_CODE;
    object.note = NULL;
    binary->image = object.path ? search_object(&object, &search) : NULL;
    if (binary->image)
        image_move_to_file(binary->image);
    binary->machine = binary->image ? image_machine(binary->image) : 0;
    binary->machine = binary->machine ? binary->machine : image_machine_of_arch(search.arch);
    if (!binary->image)
        binary->trouble = explain_absence(&object, &search);
    else if (!image_has_code(binary->image))
        binary->trouble = advice_for_code(&object);
    free(object.note);
    return binary;
}

struct binary *binary_cache_binary(struct binary_cache *binary_cache, uint64_t object)
{
    while (binary_cache->binaries.count <= object)
        VEC_PUSH(binary_cache->binaries, NULL);
    const struct object *row = &binary_cache->catalog->objects.at[object];
    if (binary_cache->binaries.at[object])
        return binary_cache->binaries.at[object];
    struct binary *binary = binary_cache->binaries.at[object] =
        binary_cache->pack
            ? binary_unpack(binary_cache, pack_part(binary_cache->pack, PART_BINARY, object), row->path)
            : binary_open(binary_cache, *row);
    if (binary->image && binary->image->debug)
        VEC_PUSH(binary_cache->unread, binary->image);
    if (binary_cache->places.count > PLACES_LIMIT) {
        buffer_free(&binary_cache->places);
        binary_cache->memory->places = NULL;
    }
    return binary;
}

enum {
    HAS_CODE = 1,
    HAS_DWARF = 2,
    HAS_SHARED_DWARF = 4, /* or needs none */
    HAS_ALL = 7,
};

static unsigned parts_of(const struct binary *binary)
{
    const struct image *image = binary->image;
    if (!image)
        return 0;
    bool has_shared =
        image->debug && (image->shared_debug || !elf_file_shared_dwarf(image->debug, &(struct build_id){0}));
    return (image->mapped ? HAS_CODE : 0U) | (image->debug ? HAS_DWARF : 0U) |
           (has_shared ? HAS_SHARED_DWARF : 0U);
}

/* A server has no stamp, so the binaries that it may yet complete are listed with the parts that they have.
 * What it has given does not change. */
bool binary_cache_list_places(struct binary_cache *binary_cache, struct buffer *out)
{
    buffer_varint(out, binary_cache->places.count);
    if (binary_cache->places.count)
        buffer_add(out, binary_cache->places.at, binary_cache->places.count);
    for (size_t object = 1; debuginfod_servers() && object < binary_cache->binaries.count; object++) {
        const struct binary *binary = binary_cache->binaries.at[object];
        if (binary && parts_of(binary) != HAS_ALL) {
            buffer_varint(out, object);
            buffer_varint(out, parts_of(binary));
        }
    }
    buffer_varint(out, 0);
    return binary_cache->memory->places != NULL;
}

static bool files_hold(struct cursor *in)
{
    uint64_t size = cursor_varint(in);
    struct cursor places = {.at = cursor_take(in, size), .left = size};
    bool holds = !in->overrun;
    while (holds && places.left) {
        const char *path =
            (const char *)cursor_take(&places, strnlen((const char *)places.at, places.left) + 1);
        holds = path && cursor_u64(&places) == lookup_file_stamp(path) && !places.overrun;
    }
    return holds;
}

bool binary_cache_places_hold(struct binary_cache *binary_cache, struct cursor *in, struct progress *progress)
{
    bool holds = files_hold(in);
    for (uint64_t object; holds && (object = cursor_varint(in));) {
        if (object >= binary_cache->catalog->objects.count ||
            !binary_cache_enter(binary_cache, progress, &(struct error){""}))
            return false;
        holds = parts_of(binary_cache_binary(binary_cache, object)) == cursor_varint(in);
        binary_cache_leave(binary_cache);
    }
    return holds && !in->overrun;
}

const struct variables *binary_cache_kernel_data(struct binary_cache *binary_cache)
{
    if (binary_cache->kernel_data)
        return binary_cache->kernel_data->variables;
    struct symbol_search search = metadata_symbol_search(binary_cache->metadata);
    search.memory = binary_cache->memory;
    reach_restrict(NULL, &search);
    if (!binary_cache->pack)
        search_kernel_data(&search, &binary_cache->kernel_list);
    struct binary *data = binary_cache->kernel_data =
        binary_cache->pack
            ? binary_unpack(binary_cache, pack_part(binary_cache->pack, PART_KERNEL_DATA, 0), NULL)
            : alloc_zeroed(1, sizeof *data);
    if (!data->variables)
        data->variables = variables_of_list(&binary_cache->kernel_list);
    return data->variables;
}

uint64_t binary_address(const struct binary *binary, uint64_t offset)
{
    uint64_t address;
    return binary->image && image_address_of(binary->image, offset, &address) ? address : offset;
}

void binary_name_code(const struct binary *binary, uint64_t offset, struct buffer *out)
{
    size_t index = binary->image ? image_find(binary->image, offset) : SIZE_MAX;
    if (index == SIZE_MAX)
        return;
    const struct function *function = image_function(binary->image, index);
    uint64_t within = binary_address(binary, offset) - function->address;
    display_name_add(function->name, binary->demangle, out);
    if (within)
        buffer_format(out, "+0x%" PRIx64, within);
}

struct lines_index *binary_lines(struct binary *binary)
{
    if (!binary->lines)
        binary->lines = source_lines_of_image(binary->image);
    return binary->lines;
}

struct source_line binary_line(struct binary *binary, uint64_t offset)
{
    uint64_t address;
    if (!binary->image || !image_address_of(binary->image, offset, &address))
        return (struct source_line){0};
    return source_lines_find(binary_lines(binary), address);
}

const struct variables *binary_variables(struct binary *binary, struct progress *progress,
                                         struct error *error)
{
    if (!binary->variables)
        binary->variables = variables_read(binary->image, progress, error);
    return binary->variables;
}

struct type_tracker *binary_types(struct binary *binary)
{
    if (!binary->types && binary->image)
        binary->types = type_tracker_open(binary->image);
    return binary->types;
}

bool binary_access(struct binary *binary, uint64_t offset, struct typed_access *access,
                   const struct type_table **types)
{
    if (binary->excerpt) {
        *types = &binary->excerpt->types;
        return excerpt_access(binary->excerpt, offset, access);
    }
    struct type_tracker *tracker = binary_types(binary);
    if (!tracker)
        return false;
    *access = type_tracker_access(tracker, offset);
    *types = type_tracker_table(tracker);
    return access->outcome == ACCESS_TYPED;
}

const char *binary_source_text(struct binary *binary, uint64_t offset, struct sources *sources)
{
    struct source_line line = binary_line(binary, offset);
    uint64_t address = binary_address(binary, offset);
    if (!line.file)
        return NULL;
    if (binary->excerpt)
        return line_table_find(&binary->excerpt->lines, address)->text;
    struct source_origin origin = {line.file, source_lines_checksum(binary_lines(binary), address),
                                   image_modified(binary->image)};
    return sources_line(sources, origin, line.line);
}

struct disassembler *binary_disassembler(struct binary *binary, struct error *error)
{
    if (!binary->disassembler)
        binary->disassembler = disassembler_open(binary->machine, error);
    return binary->disassembler;
}
