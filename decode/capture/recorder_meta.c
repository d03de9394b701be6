#include "decode/capture/recorder_meta.h"

enum {
    LONGEST_FEATURE = 64 << 20
};

struct snapshot_naming {
    uint64_t snapshot;
    char *name; /* NULL takes the name away */
};

static void take_feature(struct recorder_meta *meta, struct perf_features *features, struct cursor content)
{
    uint64_t feature = cursor_u64(&content);
    if (meta->feature.count) {
        buffer_add(&meta->feature, content.at, content.left);
        content = (struct cursor){.at = (const uint8_t *)meta->feature.at, .left = meta->feature.count};
    }
    perf_features_read(features, feature, content);
    buffer_free(&meta->feature);
}

static void take_uuid(char *text, size_t size, struct cursor *content)
{
    const uint8_t *bytes = cursor_take(content, size);
    if (bytes)
        memcpy(text, bytes, size - 1);
    if (text[strspn(text, "0123456789abcdef-")])
        text[0] = '\0';
}

static void take_name(struct recorder_meta *meta, struct cursor content)
{
    struct snapshot_naming entry = {.snapshot = cursor_u64(&content)};
    if (content.overrun)
        return;
    if (content.left && content.at[0])
        entry.name = alloc_substring((const char *)content.at, content.left);
    VEC_PUSH(meta->names, entry);
}

static void take_trigger(struct recorder_meta *meta, struct cursor content)
{
    uint64_t skipped = cursor_u64(&content), more = cursor_u64(&content);
    if (content.overrun)
        return;
    free(meta->trigger);
    meta->trigger = alloc_substring((const char *)content.at, content.left);
    meta->skipped_hits = skipped;
    meta->skipped_more = more;
}

void recorder_meta_take_hit(struct recorder_meta *meta, uint64_t snapshot, struct cursor content)
{
    struct recorder_hit hit;
    if (content.left < sizeof hit)
        return;
    memcpy(&hit, content.at, sizeof hit);
    VEC_PUSH(meta->hits, (struct trigger_hit){snapshot, hit.time, hit.pid, hit.tid, hit.delay});
}

void recorder_meta_take(struct recorder_meta *meta, struct perf_features *features, uint64_t type,
                        struct cursor content)
{
    if (type == META_FEATURE) {
        take_feature(meta, features, content);
    } else if (type == META_FEATURE_PART && meta->feature.count < LONGEST_FEATURE) {
        buffer_add(&meta->feature, content.at, content.left);
    } else if (type == META_PAGE_SIZE) {
        features->topology.page_bytes = cursor_u64(&content);
    } else if (type == META_IDENTITY) {
        take_uuid(meta->identity.boot, sizeof meta->identity.boot, &content);
        take_uuid(meta->identity.recording, sizeof meta->identity.recording, &content);
    } else if (type == META_SNAPSHOT_NAME) {
        take_name(meta, content);
    } else if (type == META_TRIGGER) {
        take_trigger(meta, content);
    }
}

void recorder_meta_name_snapshots(struct recorder_meta *meta, struct snapshots *snapshots)
{
    VEC_EACH (entry, meta->names) {
        if (entry->snapshot && entry->snapshot <= snapshots->all.count) {
            free(snapshots->all.at[entry->snapshot - 1].name);
            snapshots->all.at[entry->snapshot - 1].name = entry->name;
        } else {
            free(entry->name);
        }
    }
    meta->names.count = 0;
}

void recorder_meta_free(struct recorder_meta *meta)
{
    VEC_EACH (entry, meta->names)
        free(entry->name);
    VEC_FREE(meta->names);
    VEC_FREE(meta->hits);
    free(meta->trigger);
    buffer_free(&meta->feature);
}

uint64_t recorder_meta_map_time(const struct perf_record *record)
{
    struct cursor rest = record->body;
    uint64_t time = perf_record_time(record);
    if (rest.overrun)
        return time;
    cursor_take(&rest, (strnlen((const char *)rest.at, rest.left) / 8 + 1) * 8);
    if (rest.overrun || rest.left != 16 || cursor_u64(&rest) != META_MAGIC)
        return time;
    uint64_t earlier = cursor_u64(&rest);
    return MIN(earlier, time);
}
