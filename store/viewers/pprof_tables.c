#include "store/viewers/pprof_tables.h"

#include "decode/base/text.h"
#include "store/viewers/protobuf.h"

/* clang-format off */
enum { PROFILE_MAPPING = 3, PROFILE_LOCATION, PROFILE_FUNCTION, PROFILE_STRING };
enum { MAPPING_ID = 1, MAPPING_START, MAPPING_LIMIT, MAPPING_OFFSET, MAPPING_FILE, MAPPING_BUILD_ID,
       MAPPING_HAS_FUNCTIONS, MAPPING_HAS_FILES, MAPPING_HAS_LINES, MAPPING_HAS_INLINING };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_SYSTEM_NAME, FUNCTION_FILE };
/* clang-format on */

/* An object has one mapping, wherever each process had it, since a location is an offset in the object. */
struct pprof_mapping {
    const struct object *object;
    const struct map *map; /* that gives its addresses; NULL if they are the offsets */
    uint64_t low, high;    /* the offsets that it covers, inclusive */
    uint64_t id;           /* 0 until it is used */
    uint64_t samples;      /* whose innermost frame is in it */
    bool has_lines;
};

static bool is_better_map(const struct map *map, const struct map *other)
{
    return !other                                 ? true
           : map->executable != other->executable ? map->executable > other->executable
           : map->time != other->time             ? map->time < other->time
                                                  : map->start < other->start;
}

struct pprof_tables pprof_tables_create(const struct frame_table *frames, struct buffer *out)
{
    const struct catalog *catalog = frames->catalog;
    struct pprof_tables tables = {frames, out, .functions.width = 3,
                                  .location_ids = alloc_zeroed(catalog->locations.count, sizeof(uint32_t)),
                                  .mappings = alloc_zeroed(catalog->objects.count, sizeof *tables.mappings)};
    VEC_EACH (map, catalog->maps)
        if (map->object && map->length && is_better_map(map, tables.mappings[map->object].map))
            tables.mappings[map->object].map = map;
    for (size_t row = 0; row < catalog->objects.count; row++) {
        struct pprof_mapping *mapping = &tables.mappings[row];
        mapping->object = &catalog->objects.at[row];
        mapping->low = mapping->map ? mapping->map->file_offset : UINT64_MAX;
        mapping->high = mapping->map ? mapping->low + mapping->map->length - 1 : 0;
    }
    pprof_tables_string(&tables, "");
    return tables;
}

void pprof_tables_free(struct pprof_tables *tables)
{
    string_pool_free(&tables->strings);
    hash_index_free(&tables->functions);
    free(tables->location_ids);
    free(tables->mappings);
    VEC_FREE(tables->path.all);
    VEC_FREE(tables->inlined.all);
}

uint64_t pprof_tables_string(struct pprof_tables *tables, const char *text)
{
    size_t known = tables->strings.texts.count;
    uint32_t index = string_pool_add(&tables->strings, text ? text : "");
    if (index == known)
        protobuf_string(tables->out, PROFILE_STRING, string_pool_text(&tables->strings, index));
    return index;
}

/* pprof shortens a name that is the same as its system name, which would merge overloads and templates. */
static uint64_t function_id(struct pprof_tables *tables, struct path_frame frame,
                            const struct frame_details *details)
{
    const char *name = tables->frames->functions.at[frame.function].label;
    uint64_t key[3];
    key[0] = pprof_tables_string(tables, name);
    key[1] = pprof_tables_string(tables, text_same(name, details->linkage_name) ? "" : details->linkage_name);
    key[2] = pprof_tables_string(tables, details->file);
    uint32_t known = tables->functions.count, number = hash_index_add(&tables->functions, key);
    if (number == known) {
        size_t function = protobuf_begin(tables->out, PROFILE_FUNCTION);
        protobuf_number(tables->out, FUNCTION_ID, number + 1);
        protobuf_number(tables->out, FUNCTION_NAME, key[0]);
        protobuf_number(tables->out, FUNCTION_SYSTEM_NAME, key[1]);
        protobuf_number(tables->out, FUNCTION_FILE, key[2]);
        protobuf_end(tables->out, function);
    }
    return number + 1;
}

static uint64_t address_of(const struct pprof_mapping *mapping, uint64_t offset)
{
    return mapping->map ? offset + mapping->map->start - mapping->map->file_offset : offset;
}

static void write_location(struct pprof_tables *tables, uint32_t row)
{
    const struct location *location = &tables->frames->catalog->locations.at[row];
    struct pprof_mapping *mapping = &tables->mappings[location->object];
    if (location->object && !mapping->id)
        mapping->id = ++tables->last_mapping;
    tables->location_ids[row] = ++tables->last_location;
    mapping->low = MIN(mapping->low, location->offset);
    mapping->high = MAX(mapping->high, location->offset);
    struct buffer fields = {0};
    protobuf_number(&fields, LOCATION_ID, tables->location_ids[row]);
    protobuf_number(&fields, LOCATION_MAPPING, mapping->id);
    protobuf_number(&fields, LOCATION_ADDRESS, address_of(mapping, location->offset));
    tables->inlined.all.count = 0;
    frame_table_add_location(tables->frames, row, &tables->inlined);
    VEC_EACH (frame, tables->inlined.all) {
        struct frame_details details = frame_table_describe(tables->frames, *frame);
        size_t line = protobuf_begin(&fields, LOCATION_LINE);
        protobuf_number(&fields, LINE_FUNCTION, function_id(tables, *frame, &details));
        protobuf_number(&fields, LINE_NUMBER, details.line);
        protobuf_end(&fields, line);
        mapping->has_lines |= details.file != NULL;
    }
    protobuf_bytes(tables->out, PROFILE_LOCATION, &fields);
    buffer_free(&fields);
}

void pprof_tables_path(struct pprof_tables *tables, size_t path, uint64_t samples, struct buffer *ids)
{
    frame_table_expand(tables->frames, path, &tables->path);
    VEC_EACH (frame, tables->path.all) {
        if (frame->inlined)
            continue;
        if (!tables->location_ids[frame->location])
            write_location(tables, frame->location);
        buffer_varint(ids, tables->location_ids[frame->location]);
    }
    uint32_t innermost = tables->path.all.at[0].location;
    tables->mappings[tables->frames->catalog->locations.at[innermost].object].samples += samples;
}

static bool is_program(const struct object *object)
{
    return object->kind == OBJECT_PLAIN && catalog_object_is_file(object) &&
           !text_ends_with(object->path, ".so") && !strstr(text_basename(object->path), ".so.");
}

/* pprof takes the first mapping for the main program. */
static int by_importance(const void *left, const void *right)
{
    const struct pprof_mapping *a = left, *b = right;
    int order = COMPARE(is_program(b->object), is_program(a->object));
    order = order ? order : COMPARE(b->samples, a->samples);
    return order ? order : COMPARE(a->id, b->id);
}

/* Every mapping claims to have functions, or pprof would name its code by whatever file is at its path. */
static void write_mapping(struct pprof_tables *tables, const struct pprof_mapping *mapping)
{
    uint64_t file = pprof_tables_string(tables, mapping->object->path);
    uint64_t build_id = pprof_tables_string(tables, mapping->object->build_id);
    uint64_t last = address_of(mapping, mapping->high);
    struct buffer *out = tables->out;
    size_t begun = protobuf_begin(out, PROFILE_MAPPING);
    protobuf_number(out, MAPPING_ID, mapping->id);
    protobuf_number(out, MAPPING_START, address_of(mapping, mapping->low));
    protobuf_number(out, MAPPING_LIMIT, last + (last < UINT64_MAX));
    protobuf_number(out, MAPPING_OFFSET, mapping->low);
    protobuf_number(out, MAPPING_FILE, file);
    protobuf_number(out, MAPPING_BUILD_ID, build_id);
    protobuf_number(out, MAPPING_HAS_FUNCTIONS, true);
    for (unsigned field = MAPPING_HAS_FILES; field <= MAPPING_HAS_INLINING; field++)
        protobuf_number(out, field, mapping->has_lines);
    protobuf_end(out, begun);
}

void pprof_tables_write_mappings(struct pprof_tables *tables)
{
    size_t count = tables->frames->catalog->objects.count;
    qsort(tables->mappings, count, sizeof *tables->mappings, by_importance);
    for (size_t i = 0; i < count; i++)
        if (tables->mappings[i].id)
            write_mapping(tables, &tables->mappings[i]);
}
