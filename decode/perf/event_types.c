#include "decode/perf/event_types.h"

#include "decode/perf/abi/format.h"

static void add_event_type(struct event_types *types, uint64_t type, uint64_t config, const char *name,
                           size_t length)
{
    types->keys.width = 2;
    if (types->names.count < EVENT_LIMIT &&
        hash_index_add(&types->keys, (uint64_t[]){type, config}) == types->names.count)
        VEC_PUSH(types->names, alloc_substring(name, length));
}

/* An entry has no type, so its config is sure to mean one event only among tracepoints. */
void event_types_read_list(struct event_types *types, struct cursor content)
{
    enum {
        NAME_BYTES = 64
    };
    while (content.left > 8) {
        uint64_t config = cursor_u64(&content);
        size_t size = MIN(content.left, NAME_BYTES);
        add_event_type(types, PERF_TYPE_TRACEPOINT, config, (const char *)cursor_take(&content, size), size);
    }
}

/* Lines of NAME,TYPE,CONFIG. */
static void read_event_lines(struct event_types *types, char *lines)
{
    for (char *rest, *line = strtok_r(lines, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        char *end = strchr(line, ',');
        size_t length = strcspn(line, ",");
        uint64_t type = end ? strtoull(end + 1, &end, 10) : 0;
        if (end && *end == ',')
            add_event_type(types, type, strtoull(end + 1, NULL, 10), line, length);
    }
}

static char *read_terminated(struct cursor *in)
{
    char *text = alloc_substring((const char *)in->at, in->left);
    cursor_take(in, strlen(text) + 1);
    return text;
}

void event_types_read_meta_info(struct event_types *types, struct cursor *in)
{
    while (in->left && *in->at) {
        char *key = read_terminated(in), *value = read_terminated(in);
        if (strcmp(key, "event_type_info") == 0)
            read_event_lines(types, value);
        free(key);
        free(value);
    }
}

const char *event_types_find(const struct event_types *types, uint32_t type, uint64_t config)
{
    uint32_t number =
        types->names.count ? hash_index_find(&types->keys, (uint64_t[]){type, config}) : HASH_INDEX_NONE;
    return number == HASH_INDEX_NONE ? NULL : types->names.at[number];
}

void event_types_free(struct event_types *types)
{
    hash_index_free(&types->keys);
    VEC_EACH (name, types->names)
        free(*name);
    VEC_FREE(types->names);
}
