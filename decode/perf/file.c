#include "decode/perf/file.h"

#include "base/file.h"

#include <errno.h>
#include <sys/stat.h>

enum {
    SECTION_SIZE = 16,
    SMALLEST_ATTR = 64,
    LARGEST_ATTR = 4096,
};

struct section {
    uint64_t offset, size;
};

static struct section section_at(const uint8_t *bytes)
{
    return (struct section){bytes_u64(bytes), bytes_u64(bytes + 8)};
}

/* NULL if the section is not wholly in the file. */
static uint8_t *read_section(const struct perf_file *file, struct section section)
{
    if (section.offset > file->size || section.size > file->size - section.offset)
        return NULL;
    uint8_t *bytes = alloc_resize(NULL, section.size, 1);
    if (file_read_at(file->fd, bytes, section.size, section.offset))
        return bytes;
    free(bytes);
    return NULL;
}

void perf_file_add_event(struct perf_file *file, struct cursor attr, struct cursor ids)
{
    struct perf_event_attr copy = {0};
    memcpy(&copy, attr.at, MIN(attr.left, sizeof copy));
    while (ids.left >= 8)
        if (keymap_add(&file->ids, &(uint64_t){cursor_u64(&ids)}) == file->id_attrs.count)
            VEC_PUSH(file->id_attrs, (uint32_t)file->attrs.count);
    VEC_PUSH(file->attrs, copy);
}

static bool read_events(struct perf_file *file, uint64_t entry_size, struct section table,
                        struct error *error)
{
    if (entry_size < SMALLEST_ATTR + SECTION_SIZE || entry_size > LARGEST_ATTR || table.size < entry_size)
        return FAIL(error, "damaged perf.data: the header lists no events");
    uint8_t *entries = read_section(file, table);
    bool ok = entries != NULL;
    uint64_t id_bytes = 0; /* entries that share their ids must not multiply the work */
    for (uint64_t at = 0; ok && at + entry_size <= table.size; at += entry_size) {
        struct section list = section_at(entries + at + entry_size - SECTION_SIZE);
        uint8_t *ids = read_section(file, list);
        ok = ids && (id_bytes += list.size) <= file->size;
        if (ok)
            perf_file_add_event(file, (struct cursor){.at = entries + at, .left = entry_size - SECTION_SIZE},
                                (struct cursor){.at = ids, .left = list.size});
        free(ids);
    }
    free(entries);
    return ok || FAIL(error, "damaged or cut-off perf.data: its list of events lies outside the file");
}

static bool read_feature(struct perf_file *file, unsigned feature, uint64_t slot)
{
    uint8_t entry[SECTION_SIZE];
    if (!file_read_at(file->fd, entry, sizeof entry, file->data_end + slot * SECTION_SIZE))
        return false;
    struct section section = section_at(entry);
    uint8_t *content = section.offset >= file->data_end ? read_section(file, section) : NULL;
    bool ok = content && perf_features_read(&file->features, feature,
                                            (struct cursor){.at = content, .left = section.size});
    free(content);
    return ok;
}

static void read_features(struct perf_file *file, const uint8_t *bitmap)
{
    uint64_t slot = 0;
    for (unsigned feature = 0; feature < FEATURE_LIMIT; feature++) {
        if (!(bitmap[feature / 8] >> feature % 8 & 1))
            continue;
        if (perf_features_wanted(feature) && !read_feature(file, feature, slot))
            file->bad_features++;
        slot++;
    }
    file->has_features = slot > 0;
}

static bool check_magic(const uint8_t *start, uint64_t size, struct error *error)
{
    if (size == 0)
        return FAIL(error, "the file is empty");
    if (memcmp(start, "2ELIFREP", 8) == 0)
        return FAIL(error, "a big-endian perf.data, which spescope does not read");
    if (memcmp(start, "\x1f\x8b", 2) == 0 || memcmp(start, "\x28\xb5\x2f\xfd", 4) == 0)
        return FAIL(error, "compressed with %s; unpack it first", start[0] == 0x1F ? "gzip" : "zstd");
    if (memcmp(start, "PERFILE2", 8) != 0)
        return FAIL(error, "not a perf.data file or a spescope store (for bare SPE packets, add --raw-spe)");
    return true;
}

bool perf_file_open(struct perf_file *file, int fd, struct error *error)
{
    *file = (struct perf_file){.fd = fd, .ids.width = 1};
    struct stat status;
    uint8_t header[FILE_HEADER_SIZE] = {0};
    /* In this order, a file that is still being recorded is never shorter than its header says. */
    if ((!file_read_at(fd, header, sizeof header, 0) && errno != ENODATA) || fstat(fd, &status) != 0)
        return FAIL_ERRNO(error, "cannot read");
    file->size = file->data_end = (uint64_t)status.st_size;
    if (!check_magic(header, file->size, error))
        return false;
    file->pipe = bytes_u64(header + 8) == PIPE_HEADER_SIZE;
    if (file->size < (file->pipe ? PIPE_HEADER_SIZE : FILE_HEADER_SIZE))
        return FAIL(error, "cut-off perf.data: it ends inside its header");
    struct section data = file->pipe ? (struct section){PIPE_HEADER_SIZE, 0} : section_at(header + 40);
    file->data_start = data.offset;
    if (file->pipe)
        return true;
    if (data.offset < FILE_HEADER_SIZE || data.offset > file->size)
        return FAIL(error, "damaged or cut-off perf.data: its records lie outside the file");
    if (data.size == 0) {
        file->unfinished = true;
    } else if (data.size > file->size - data.offset) {
        file->missing = data.size - (file->size - data.offset);
    } else {
        file->data_end = data.offset + data.size;
        read_features(file, header + 72);
    }
    return read_events(file, bytes_u64(header + 16), section_at(header + 24), error);
}

void perf_file_close(struct perf_file *file)
{
    VEC_FREE(file->attrs);
    VEC_FREE(file->id_attrs);
    keymap_free(&file->ids);
    perf_features_free(&file->features);
}

const struct perf_event_attr *perf_file_attr(const struct perf_file *file, uint64_t id)
{
    uint32_t number = keymap_find(&file->ids, &id);
    return number == KEYMAP_NONE ? NULL : &file->attrs.at[file->id_attrs.at[number]];
}

const char *perf_file_event_name(const struct perf_file *file, const struct perf_event_attr *attr)
{
    size_t index = (size_t)(attr - file->attrs.at);
    return index < file->features.event_names.count ? file->features.event_names.at[index] : NULL;
}
