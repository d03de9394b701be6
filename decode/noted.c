#include "decode/noted.h"

enum {
    LONGEST_FEATURE = 64 << 20
};

static void take_feature(struct notes *notes, struct perf_features *features, struct cursor content)
{
    uint64_t feature = cursor_u64(&content);
    if (notes->feature.count) {
        buffer_add(&notes->feature, content.at, content.left);
        content = (struct cursor){.at = (const uint8_t *)notes->feature.at, .left = notes->feature.count};
    }
    perf_features_read(features, feature, content);
    buffer_free(&notes->feature);
}

static void take_uuid(char *text, size_t size, struct cursor *content)
{
    const uint8_t *bytes = cursor_take(content, size);
    if (bytes)
        memcpy(text, bytes, size - 1);
    if (text[strspn(text, "0123456789abcdef-")])
        text[0] = '\0';
}

void notes_take(struct notes *notes, struct perf_features *features, uint64_t kind, struct cursor content)
{
    if (kind == NOTE_FEATURE) {
        take_feature(notes, features, content);
    } else if (kind == NOTE_FEATURE_PART && notes->feature.count < LONGEST_FEATURE) {
        buffer_add(&notes->feature, content.at, content.left);
    } else if (kind == NOTE_IDENTITY) {
        take_uuid(notes->identity.boot, sizeof notes->identity.boot, &content);
        take_uuid(notes->identity.recording, sizeof notes->identity.recording, &content);
    }
}

void notes_free(struct notes *notes)
{
    buffer_free(&notes->feature);
}
